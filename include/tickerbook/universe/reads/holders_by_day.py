"""Looking up many pairs of a key and a day at once."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from tickerbook.array_types import Numbers

NO_ID = 0  # No id is zero.

_EPOCH = date(1970, 1, 1).toordinal()
_DAY_BITS = 22  # Holds any ordinal, so a key and a day fit in one sortable number.


class HoldersByDay:
    """Who held each key when. One key's holders do not overlap."""

    def __init__(self, rows: Sequence[tuple[str, int, date, date | None]]) -> None:
        self.codes: dict[str, int] = {}
        packed = sorted(
            (
                self.codes.setdefault(key, len(self.codes) + 1) << _DAY_BITS | start.toordinal(),
                self.codes[key] << _DAY_BITS | (end or date.max).toordinal(),
                security_id,
            )
            for key, security_id, start, end in rows
        )
        self._starts, self._ends, self._ids = np.array([(-1, -1, NO_ID), *packed], dtype=np.int64).T.copy()

    def holders(self, codes: Numbers, days: Numbers) -> Numbers:
        """The id for each code and day since 1970, or `NO_ID`. An unknown key has the code zero."""
        asked = codes << _DAY_BITS | np.clip(days + _EPOCH, 0, date.max.toordinal())
        index = np.searchsorted(self._starts, asked, side="right") - 1
        return np.where(asked < self._ends[index], self._ids[index], NO_ID)
