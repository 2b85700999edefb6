"""As-of look-ups for many owners at once, such as each security's last event until each day."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]  # Days are `datetime64[D]`.
NOT_FOUND = -1  # The place of no event.
EVER, NEVER = np.datetime64("1900-01-01"), np.datetime64("9999-12-31")  # Before and after every event.
_DAY_BITS = 24
_DAY_ZERO = 1 << _DAY_BITS - 1


class Timeline:
    """Events, each with an owner and a day, sorted by both. A look-up takes an owner and a day for each row.

    It gives the place of the event that it finds, or `NOT_FOUND`.
    """

    def __init__(self, owners: Array, days: Array) -> None:
        self._keys = np.append(_keys(owners, days), NOT_FOUND)
        self._is_empty = not len(owners)

    def last_until(self, owners: Array, days: Array) -> Array:
        """The owner's last event on or before the day."""
        if self._is_empty:
            return np.full(len(owners), NOT_FOUND)
        places = np.searchsorted(self._keys[:-1], _keys(owners, days), side="right") - 1
        return np.where(self._keys[places] >> _DAY_BITS == owners, places, NOT_FOUND)

    def first_from(self, owners: Array, days: Array) -> Array:
        """The owner's first event on or after the day."""
        places = np.searchsorted(self._keys[:-1], _keys(owners, days))
        return np.where((self._keys[places] >> _DAY_BITS == owners) & ~np.isnat(days), places, NOT_FOUND)

    def on(self, owners: Array, days: Array) -> Array:
        """The owner's event on that very day."""
        places = np.searchsorted(self._keys[:-1], keys := _keys(owners, days))
        return np.where(self._keys[places] == keys, places, NOT_FOUND)

    def has_any(self, owners: Array, after: Array, until: Array) -> Array:
        """Whether an event lies after one day and on or before another. A missing first day is before them all."""
        if self._is_empty:
            return np.zeros(len(owners), bool)
        last = self._keys[np.searchsorted(self._keys[:-1], end := _keys(owners, until), side="right") - 1]
        return np.asarray((last > _keys(owners, after)) & (last <= end) & (last != NOT_FOUND))


def in_order(records: Array, *fields: str) -> Array:
    """The records sorted by some fields. They mostly come from an index in order already, and are then not copied."""
    is_tied = np.ones(max(len(records) - 1, 0), bool)
    for name in fields:
        earlier, later = records[name][:-1], records[name][1:]
        if (is_tied & (later < earlier)).any():
            return np.take(records, np.lexsort([records[name] for name in reversed(fields)]))
        is_tied &= later == earlier
    return records


def with_blank(records: Array) -> Array:
    """The records and a blank one after them, which is what the place `NOT_FOUND` picks."""
    blank = np.zeros(1, records.dtype)
    for name in records.dtype.names or ():
        blank[name] = {"f": np.nan, "M": np.datetime64("NaT", "D")}.get(blank[name].dtype.kind, blank[name])
    # numpy copies records field by field, which is several times slower than copying them as bytes.
    as_bytes = f"V{records.itemsize}"
    return np.concatenate([records.view(as_bytes), blank.view(as_bytes)]).view(records.dtype)


def _keys(owners: Array, days: Array) -> Array:
    """Pack each owner and day into one sortable number. A missing day counts as its owner's earliest."""
    numbers = np.maximum(np.asarray(days, "M8[D]").view("int64"), -_DAY_ZERO)
    return np.asarray((owners << _DAY_BITS) + _DAY_ZERO + numbers)
