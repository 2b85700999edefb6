"""Each row's SIC code and sector, as we knew them on its day."""

import numpy as np
import pandas as pd

from tickerbook.panel.rows import PanelRows
from tickerbook.timelines import EVER, NOT_FOUND, Timeline
from tickerbook.universe.reads.spells import industry_codes
from tickerbook.warehouse.connection import Connection


def read_industry(conn: Connection, rows: PanelRows) -> pd.DataFrame:
    """The `sic` and `sector` of each row, from its filer's code as we had last read it. A fund has no sector.

    The SEC dates no code, so on the days before our first reading, that first code stands.
    """
    codes = industry_codes(conn, list(rows.details["cik"].dropna().unique()))
    ciks = codes["cik"].to_numpy("int64")
    known_from = np.where(codes["cik"].duplicated(), codes["known_from"].to_numpy("M8[D]"), EVER)
    places = Timeline(ciks, known_from).last_until(rows.ciks, rows.close_days)
    of_the_field = {"sic": places, "sector": np.where(rows.details["kind"] == "fund", NOT_FOUND, places)}
    return pd.DataFrame(
        {
            name: pd.Categorical(codes[name].astype("string")).take(own, allow_fill=True)
            for name, own in of_the_field.items()
        }
    )
