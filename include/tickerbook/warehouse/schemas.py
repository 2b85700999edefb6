"""The schemas that are tickerbook's: `ops`, which all areas share, and one for each."""

from tickerbook.areas import AREAS


def our_schemas() -> list[str]:
    return [*(area.schema for area in AREAS), "ops"]


def readable_columns() -> dict[str, tuple[str, ...]]:
    """The tables that a reader's role sees only in part. A raw answer may hold data whose licence is off."""
    return {"ops.bodies": ("sha256",)} | {table: of for area in AREAS for table, of in area.readable_columns.items()}
