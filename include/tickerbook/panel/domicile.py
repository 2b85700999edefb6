"""Each row's country, and whether its company is of the United States, as we knew them on its day."""

import numpy as np
import pandas as pd

from tickerbook.panel.column import Column
from tickerbook.panel.filed import Filings
from tickerbook.panel.rows import PanelRows
from tickerbook.prices.reads.countries import screener_countries
from tickerbook.timelines import NOT_FOUND, Timeline
from tickerbook.warehouse.connection import Connection

UNITED_STATES = "United States"


def read_countries(conn: Connection, rows: PanelRows) -> pd.Categorical:
    """The last one that the screener gave. It leaves the country empty at times, which changes nothing."""
    found = screener_countries(conn, rows.securities)
    known = Timeline(found["security_id"].to_numpy("int64"), found["known_from"].to_numpy("M8[D]"))
    places = known.last_until(rows.ids, rows.closes)
    codes, countries = pd.factorize(found["country"])
    return pd.Categorical.from_codes(np.append(codes, NOT_FOUND)[places], pd.Index(countries, dtype=object))


def are_domestic(rows: PanelRows, countries: pd.Categorical, filings: Filings) -> Column:
    """A depositary share never is. Without a country, form 10-K or 10-Q says yes, and 20-F or 40-F no."""
    is_depositary, has_country = rows.details["kind"].isin(["adr"]).to_numpy(), ~pd.isna(countries)
    is_domestic = np.where(has_country, countries == UNITED_STATES, filings.forms == b"10") & ~is_depositary
    return Column(is_domestic, {"no country": ~is_depositary & ~has_country & (filings.forms == b"")})
