"""Putting a panel's pieces together, each straight into its rows of the frame."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tickerbook.timelines import NOT_FOUND, Array


class Assembly:
    """The frame's columns, each allocated once at its full length and then filled piece by piece."""

    def __init__(self, row_count: int) -> None:
        self._row_count = row_count
        self._arrays: dict[str, Array] = {}
        self._words: dict[str, dict[Any, int]] = {}  # For a categorical column, the code of each of its values.

    def put(self, positions: Array, columns: Mapping[str, Array | pd.Categorical]) -> None:
        """Write one piece's columns into the frame's rows at `positions`."""
        for name, values in columns.items():
            cells = self._coded(name, values) if isinstance(values, pd.Categorical) else values
            if name not in self._arrays:
                self._arrays[name] = np.empty(self._row_count, cells.dtype)
            self._arrays[name][positions] = cells

    def columns(self) -> dict[str, Any]:
        """Hand the finished columns over and forget them, so that no array is held twice."""
        columns: dict[str, Any] = {}
        for name in list(self._arrays):
            cells = self._arrays.pop(name)
            if name in self._words:
                columns[name] = pd.Categorical.from_codes(cells, pd.Index(list(self._words[name]), dtype="str"))
            else:
                columns[name] = cells
        return columns

    def _coded(self, name: str, values: pd.Categorical) -> Array:
        """A piece numbers its categories in its own way. Give its values the codes that the whole column uses."""
        words = self._words.setdefault(name, {})
        codes = [words.setdefault(word, len(words)) for word in values.categories]
        # A null has the code -1, which picks the last entry, and so stays a null.
        return np.take(np.array([*codes, NOT_FOUND], "int16"), values.codes)
