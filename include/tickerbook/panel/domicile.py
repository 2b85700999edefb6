"""Each row's country, and whether its company is of the United States, as we knew them on its day."""

import numpy as np
import pandas as pd

from tickerbook.panel.column import Column
from tickerbook.panel.filed import DOMESTIC_FORM, NO_FORM, Filings
from tickerbook.panel.rows import PanelRows
from tickerbook.prices.reads.countries import screener_countries
from tickerbook.timelines import NOT_FOUND, Timeline
from tickerbook.warehouse.connection import Connection

UNITED_STATES = "United States"


def read_countries(conn: Connection, rows: PanelRows) -> pd.Categorical:
    """For each row, the last country that Nasdaq's screener had given. A later empty cell does not erase it."""
    found = screener_countries(conn, rows.securities)
    known = Timeline(found["security_id"].to_numpy("int64"), found["known_from"].to_numpy("M8[D]"))
    places = known.last_until(rows.ids, rows.close_days)
    codes, countries = pd.factorize(found["country"])
    return pd.Categorical.from_codes(np.append(codes, NOT_FOUND)[places], pd.Index(countries, dtype=object))


def are_domestic(rows: PanelRows, countries: pd.Categorical, filings: Filings) -> Column:
    """Whether each row's company is of the United States, by its country. A depositary share never is.

    Without a country, the last report decides: form 10-K or 10-Q says yes, and 20-F or 40-F says no.
    """
    is_depositary = rows.details["kind"].isin(["adr"]).to_numpy()
    has_country = ~pd.isna(countries)
    is_domestic = np.where(has_country, countries == UNITED_STATES, filings.forms == DOMESTIC_FORM) & ~is_depositary
    return Column(is_domestic, {"no country": ~is_depositary & ~has_country & (filings.forms == NO_FORM)})
