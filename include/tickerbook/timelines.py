"""As-of look-ups for many owners at once, such as each security's last event until each day."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]  # Days are `datetime64[D]`.
NONE = -1  # The place of no event.
EVER, NEVER = np.datetime64("1900-01-01"), np.datetime64("9999-12-31")  # Before and after every event.
_DAY_BITS = 24


class Timeline:
    """Events that are sorted by owner and day. A look-up gives their places."""

    def __init__(self, owners: Array, days: Array) -> None:
        self._keys = np.append(_keys(owners, days), NONE)

    def last_until(self, owners: Array, days: Array) -> Array:
        places = np.searchsorted(self._keys[:-1], _keys(owners, days), side="right") - 1
        return np.where((self._keys[places] >> _DAY_BITS == owners) & ~np.isnat(days), places, NONE)

    def first_from(self, owners: Array, days: Array) -> Array:
        places = np.searchsorted(self._keys[:-1], _keys(owners, days))
        return np.where((self._keys[places] >> _DAY_BITS == owners) & ~np.isnat(days), places, NONE)

    def on(self, owners: Array, days: Array) -> Array:
        places = self.last_until(owners, days)
        return np.where(self._keys[places] == _keys(owners, days), places, NONE)

    def has_any(self, owners: Array, after: Array, until: Array) -> Array:
        return np.greater(self.last_until(owners, until), self.last_until(owners, after))


def in_order(records: Array, *fields: str) -> Array:
    return records[np.lexsort([records[name] for name in reversed(fields)])]


def with_blank(records: Array) -> Array:
    """The records and a blank one after them, which is what the place `NONE` picks."""
    blank = np.zeros(1, records.dtype)
    for name in records.dtype.names or ():
        blank[name] = {"f": np.nan, "M": np.datetime64("NaT", "D")}.get(blank[name].dtype.kind, blank[name])
    return np.concatenate([records, blank])


def _keys(owners: Array, days: Array) -> Array:
    numbers = np.where(np.isnat(days), 0, days.astype("int64") + (1 << _DAY_BITS - 1))
    return np.asarray((owners << _DAY_BITS) + numbers)
