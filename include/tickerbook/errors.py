"""The failures that tickerbook explains in one message."""


class TickerbookError(Exception):
    """A failure whose message tells the user what is wrong and what to do."""


class ParamError(TickerbookError):
    """A run was asked for something that makes no sense. That says nothing of any table's health."""


class PrunedError(TickerbookError):
    """An old fetch cannot land, since its answers are no longer in the archive."""


class SourceError(TickerbookError):
    """A source gave no whole, plausible answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class TransientError(SourceError):
    """A failure that may pass, so the client tries again."""


class ThrottledError(TransientError):
    """The vendor asked us to slow down."""


class KeyRejectedError(SourceError):
    """The vendor refused our key."""


class AllowanceSpentError(SourceError):
    """The key has no calls left today."""


class AbsentError(SourceError):
    """The vendor says that it has no such file."""


class NoRoomError(SourceError):
    """Going on would take the room on the disk that the database needs."""


class LeftOutError(TickerbookError):
    """A source is not asked: it has no key, is not in the key's plan, or is switched off."""


class UnreadError(TickerbookError):
    """A list that a table is made from could not be read. The `unread` issue is already open."""
