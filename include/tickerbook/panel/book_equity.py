"""Book equity as Fama and French define it: stockholders' equity, plus deferred taxes, less preferred stock."""

import numpy as np

from tickerbook.panel.column import Column
from tickerbook.panel.fields import FiledField
from tickerbook.panel.filed import Filings
from tickerbook.timelines import Array

EQUITY = FiledField("book_equity", "equity", "annual")
ITEMS = {"equity", "deferred_taxes", "preferred_stock"}


def book_equity(equity: Column, filings: Filings) -> Column:
    """Adjust the latest fiscal year's `equity`. A part that the same balance sheet lacks counts as zero."""
    sheet = filings.latest("equity", "annual")

    def part(item: str) -> Array:
        figures = filings.latest(item, "annual")
        is_of_the_sheet = (figures["period_end"] == sheet["period_end"]) & (figures["currency"] == sheet["currency"])
        return np.where(is_of_the_sheet, np.nan_to_num(figures["value"]), 0)

    deferred_taxes = part("deferred_taxes")
    values = equity.values + deferred_taxes - part("preferred_stock")
    return Column(values, equity.reasons, {**equity.beside, "deferred_taxes": deferred_taxes})
