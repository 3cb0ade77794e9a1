"""How a run tells the user that it is moving."""

from typing import Protocol


class Progress(Protocol):
    """Shows the user how many calls are planned and done."""

    def say(self, text: str) -> None:
        """What the user should know before the run ends. It is safe in a log."""

    def expect(self, calls: int) -> None:
        """That many more calls are now planned."""

    def advance(self) -> None:
        """One planned call has ended."""

    def finish(self) -> None: ...


class Silent:
    """Shows no progress."""

    def say(self, text: str) -> None:
        pass

    def expect(self, calls: int) -> None:
        pass

    def advance(self) -> None:
        pass

    def finish(self) -> None:
        pass
