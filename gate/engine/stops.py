"""The reasons for which a suite's calls end early."""


class Stop(Exception):
    """The suite's calls end early. The message says why."""


class HeadFailed(Stop):
    """The head's code can't answer at all, where the base's can."""


class BaseFailed(Stop):
    """The base can't be set up or run, whatever the head does."""
