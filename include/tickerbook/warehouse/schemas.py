"""The schemas that are tickerbook's: `ops`, which all areas share, and one for each area.

The warehouse knows no area, so whoever upgrades, copies or shares it passes these in. `areas.our_schemas` makes them.
"""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Schemas:
    names: list[str]
    # By table, the only columns that a reader's role may see. It sees all of any other table.
    readable_columns: Mapping[str, tuple[str, ...]]
