"""Tickers as Yahoo spells them."""

import re
from typing import NamedTuple

from tickerbook.errors import ParamError

_TICKER = re.compile(r"\^?[A-Z0-9][A-Z0-9.&=^_+$-]{0,19}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")  # What a spreadsheet makes of a ticker such as MAR1.


class Candidate(NamedTuple):
    """A ticker to ask about, with what its list says of it."""

    ticker: str
    name: str | None = None
    exchange: str | None = None
    category_name: str | None = None
    country: str | None = None


def as_ticker(text: str) -> str | None:
    ticker = text.strip().upper()
    return ticker if _TICKER.fullmatch(ticker) and not _DATE.fullmatch(ticker) else None


def named_tickers(text: str) -> list[str]:
    """The entries of a list such as `AAPL, brk.b`, as they are written."""
    if not (entries := [entry.strip() for entry in text.split(",") if entry.strip()]):
        raise ParamError(f"{text!r} is not a ticker. Write them like AAPL,BRK.B,0522.HK")
    return entries
