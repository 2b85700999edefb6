import warnings

import pandas as pd
import pytest

import tickerbook
from tickerbook.sandbox.market import DirectoryRow


@pytest.fixture
def book(market, land, evening):
    """META is an ETF on Monday 2022-06-06, and the company that was FB on Thursday."""
    market.add(
        DirectoryRow("T", "AT&T Inc.", "N", cik=732717),
        DirectoryRow("COP", "ConocoPhillips Common Stock", "N", cik=1163165),
        DirectoryRow("MRK", "Merck & Company, Inc. Common Stock (new)", "N", cik=310158),
        DirectoryRow("AZN", "AstraZeneca PLC - American Depositary Shares", cik=901832),
        DirectoryRow("ACN", "Accenture plc Class A Ordinary Shares (Ireland)", "N", cik=1467373),
        DirectoryRow("CASH", "Meta Financial Group, Inc. - Common Stock", cik=907471),
        DirectoryRow("SYM", "Symbotic Inc. - Class A Common Stock", cik=1837240),
        DirectoryRow("ABR", "Arbor Realty Trust Common Stock", "N", cik=1253986),
        DirectoryRow("BND", "Vanguard Total Bond Market ETF", fund=1),
        DirectoryRow("QYLD", "Global X NASDAQ 100 Covered Call ETF", fund=2),
        DirectoryRow("USD", "ProShares Ultra Semiconductors", fund=3),
        DirectoryRow("META", "Roundhill Ball Metaverse ETF", fund=4),
    )
    land("etf_universe", "equity_universe", is_build=True)
    market.rename("META", "METV")
    evening("2022-06-07")
    evening("2022-06-08")
    market.rename("FB", "META")
    evening("2022-06-09")
    with tickerbook.connect() as book:
        yield book


@pytest.fixture
def read(book, tmp_path):
    """Resolves a file, given as its text or its path."""

    def resolve_file(file, **options):
        if isinstance(file, str):
            (tmp_path / "file.csv").write_text(file, encoding="utf-8")
        with warnings.catch_warnings(action="ignore"):
            return book.resolve_file(tmp_path / "file.csv" if isinstance(file, str) else file, **options)

    return resolve_file


@pytest.fixture
def outcomes(read, rows):
    """For each row, the latest ticker of the security that it got, or its reason without the detail."""
    latest = dict(rows("SELECT security_id, ticker FROM universe.eras ORDER BY valid_from"))

    def tickers_or_reasons(file, **options):
        frame = read(file, **options)
        assert list(frame["security_id"].isna()) == list(frame["reason"].notna()) == list(frame["matched_name"].isna())
        pairs = zip(frame["security_id"], frame["reason"], strict=True)
        return [reason.partition(":")[0] if pd.isna(found) else latest[found] for found, reason in pairs]

    return tickers_or_reasons
