"""How a run tells the user that it is moving."""


class Progress:
    """Is told how many calls are planned and done. It shows nothing, so a subclass does that."""

    def say(self, text: str) -> None:
        """What the user should know before the run ends. It is safe in a log."""

    def expect(self, calls: int) -> None:
        """That many more calls are now planned."""

    def advance(self) -> None:
        """One planned call has ended."""

    def finish(self) -> None:
        """No more calls are coming."""
