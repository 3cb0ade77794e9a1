"""The ways in which a call can end without an answer."""


class CallFailed(Exception):
    """The message is for the user."""


class Transient(CallFailed):
    """The same call may work later. `wait` is how long the server asked us to wait, in seconds."""

    cost = 1  # how many of the call's tries it uses up

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class RateLimited(Transient):
    """The server asks for fewer calls."""

    cost = 0


class TimedOut(Transient):
    """The server gave no answer in time."""

    cost = 3


class TooLarge(Transient):
    """The reply passed the size limit."""

    cost = 3


class Rejected(CallFailed):
    """This request will never work, though others may."""


class Unusable(CallFailed):
    """No request with this key, model or parameters will work."""
