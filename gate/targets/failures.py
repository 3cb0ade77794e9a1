"""The ways in which a call can end without an answer."""


class CallFailed(Exception):
    """The message is for the user."""


class Transient(CallFailed):
    """The same call may work later. `wait` is how long the server asked us to wait, in seconds."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class RateLimited(Transient):
    """The server asks for fewer calls."""


class TimedOut(Transient):
    """The server gave no answer in time."""


class Rejected(CallFailed):
    """This request will never work, though others may."""


class Unusable(CallFailed):
    """No request with this key, model or parameters will work."""
