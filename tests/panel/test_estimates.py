"""Where a null would bias a backtest, the panel gives an estimate, and marks and counts it."""

from dataclasses import replace

import pytest

from tests.filings.reports import per_share, quarter, report
from tests.panel.test_fields import cells, year
from tests.prices.conftest import archive, build  # noqa: F401
from tests.prices.test_checks import answer
from tests.prices.traded import evenings, stock, traded
from tickerbook import disk
from tickerbook.errors import UnreadError
from tickerbook.prices.jobs.importing import PriceImportOptions, import_prices
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.prices import CHART
from tickerbook.sandbox.screener import Stock
from tickerbook.sandbox.server import json_reply

FIRST, LAST = "2024-01-02", "2024-03-28"


def bases(frame, field):
    return {
        key: basis for key, basis in zip(cells(frame, field), frame[f"{field}_basis"], strict=True) if basis == basis
    }


def test_a_dead_stock_with_unknown_dividends_keeps_its_price_return(list_on, archive, build, book):  # noqa: F811
    history = traded(last="2024-02-15", moves={"2024-02-05": 0.5}, dividends={"2024-02-07": 1})
    archive(evenings(FIRST, LAST, {"KEEP": Stock(traded()), "QQ": Stock(history), "NY": Stock(history, "nyse")}))
    for day in (FIRST, "2024-02-15"):
        list_on(day, "KEEP", "QQ", "NY")
    for day in ("2024-02-16", LAST):
        list_on(day, "KEEP")
    fields = ["forward_return_1m", "forward_price_return_1m", "return_5d"]
    assert "5.6 points a year" in book.panel("2024-01-31", "listed", fields).attrs["notes"][-1]
    build(LAST)
    frame = book.panel("2024-01-31", "listed", fields)
    total, price = cells(frame, "forward_return_1m"), cells(frame, "forward_price_return_1m")
    assert total["NY"] == price["NY"] == pytest.approx(-0.5, abs=0.01) and total["QQ"] > price["QQ"] + 0.005
    assert [bases(frame, field) for field in fields] == [{"NY": "price only"}, {}, {"NY": "price only"}]
    assert {"day": "2024-01-31", "field": "return_5d", "basis": "price only", "rows": 1} in frame.attrs["estimated"]
    (note,) = (note for note in frame.attrs["notes"] if "price alone" in note or "survivor" in note)
    assert "forward_return_1m: 1" in note


def test_only_the_spans_that_touch_a_file_without_dividends_are_price_only(load, yahoo, run, book, tmp_path):
    whole = traded(dividends={"2024-03-05": 1})
    yahoo["AA"] = replace(whole, closes={day: close for day, close in whole.closes.items() if str(day) >= "2024-02-01"})
    load([FIRST, LAST], "AA")
    lines = [f"{day},{close}" for day, close in whole.closes.items() if str(day) < "2024-02-01"]
    (path := tmp_path / "own.csv").write_text("\n".join(["Date,Close", *lines]))
    import_prices(run, path, PriceImportOptions("no", "AA"))
    frame = book.panel(["2024-01-10", "2024-01-30", "2024-01-31", "2024-03-01"], "listed", "forward_return_5d")
    assert bases(frame, "forward_return_5d") == {"01-10": "price only", "01-30": "price only"}
    assert frame["forward_return_5d"].notna().all() and not any("crashes" in note for note in frame.attrs["notes"])


def test_the_screeners_count_stands_in_once_for_each_company(load, filed, archive, build, book):  # noqa: F811
    berkshire = [DirectoryRow(f"BRK.{each}", f"Berkshire Class {each} Common Stock", "N", cik=5) for each in "AB"]
    depositary = DirectoryRow("TSM", "Taiwan Semiconductor - American Depositary Shares", "N", cik=6)
    stocks = {ticker: Stock(traded(), shares=lambda _: 5e7) for ticker in ("AA", "NONE", "SLIP", "TSM")}
    stocks["BRK/A"] = Stock(traded(450_000), "nyse", lambda _: 1.5e6)
    stocks["BRK/B"] = Stock(traded(300), "nyse", lambda _: 1.5e6 * 1500)
    archive(evenings(FIRST, LAST, stocks))
    filed += [year(stock("AA").cik, 4.9e7), year(stock("SLIP").cik, 1000), year(5, 1.5e6), year(6, 2.5e8, form="20-F")]
    load([FIRST, LAST], "AA", "NONE", "SLIP", depositary, *berkshire)
    build(LAST)
    frame = book.panel("2024-03-15", "listed", "market_value")
    assert cells(frame, "market_value") == pytest.approx(
        {"AA": 4.9e7 * 100.51, "BRK.A": 1.5e6 * 450_000.51, "BRK.B": "counted under another class"}
        | dict.fromkeys(("NONE", "SLIP", "TSM"), 5e7 * 100.51)
    )
    assert bases(frame, "market_value") == dict.fromkeys(("BRK.A", "NONE", "SLIP", "TSM"), "screener")


def test_a_split_that_only_the_filings_show_gives_no_market_value_before_it(load, filed, sandbox, book):
    history, cik = traded(first="2023-01-03", splits={"2024-03-05": 10}), stock("AA").cik
    history.closes = {day: round(close, 1) for day, close in history.closes.items()}  # Else its ticks would show it.
    earlier = {quarter(2023, 1): per_share(5e6, 1e6)}
    filed += [report("2023-04-28", earlier, "10-Q", cik), year(cik, 1e6)]
    filed += [
        report("2024-04-26", dict.fromkeys((quarter(2023, 1), quarter(2024, 1)), per_share(5e6, 1e7)), "10-Q", cik)
    ]
    sandbox.serve(f"{CHART}AA", lambda _: json_reply(answer(history, events={})))
    load([FIRST, LAST, "2024-05-31"], "AA")
    frame = book.panel(["2024-03-01", "2024-05-01"], "listed", "market_value")
    assert cells(frame, "market_value") == {"03-01": "split missing from the prices", "05-01": "split in doubt"}


def test_a_close_in_dispute_is_withheld_and_its_returns_are_not(load, sandbox, archive, build, book):  # noqa: F811
    archive(evenings(FIRST, LAST, {"AA": Stock(history := traded())}))
    sandbox.serve(f"{CHART}AA", lambda _: json_reply(answer(history, factor=0.9, before="2024-03-01")))
    load([FIRST, LAST], "AA")
    build(LAST)
    frame = book.panel(["2024-02-15", "2024-03-15"], "listed", "close market_value return_5d")
    assert cells(frame, "close") == {"02-15": "close in dispute", "03-15": 100.51}
    assert cells(frame, "market_value")["02-15"] == "close in dispute" and frame["return_5d"].notna().all()


def test_a_thin_stock_is_valued_at_its_last_trade_but_not_on_a_day_that_we_missed(list_on, archive, build, book):  # noqa: F811
    whole = traded(moves={"2024-01-29": 1.1, "2024-02-02": 1.1})
    thin = replace(whole, closes={day: close for day, close in whole.closes.items() if str(day) != "2024-01-31"})
    stocks = {"KEEP": Stock(traded()), "THIN": Stock(thin)}
    archive(
        evenings(FIRST, "2024-01-30", stocks | {"LOST": Stock(whole)}) + evenings("2024-01-31", "2024-01-31", stocks)
    )
    archive(evenings("2024-02-01", LAST, stocks | {"LOST": Stock(whole)}))
    for day in (FIRST, LAST):
        list_on(day, *stocks, "LOST")
    build(LAST)
    frame = book.panel("2024-01-31", "listed", "close return_5d forward_return_5d")
    for field in ("return_5d", "forward_return_5d"):
        assert (cells(frame, field)["THIN"], cells(frame, field)["LOST"]) == (pytest.approx(0.1, abs=0.001), "no close")
        assert bases(frame, field) == {"THIN": "last trade"}
    assert cells(frame, "close")["THIN"] == "no close"


def test_each_tracking_stock_of_an_issuer_has_its_own_value(list_on, archive, build, book):  # noqa: F811
    counts = {"ONEA": 2e8, "ONEK": 2e8, "TWOA": 3e8, "TWOK": 3e8}
    archive(evenings(FIRST, LAST, {each: Stock(traded(), shares=lambda _, n=n: n) for each, n in counts.items()}))
    for day in (FIRST, LAST):
        list_on(day, *(DirectoryRow(each, f"Liberty Series {each} Common Stock", cik=5) for each in counts))
    build(LAST)
    minor = "counted under another class"
    assert cells(book.panel("2024-03-15", "listed", "market_value"), "market_value") == pytest.approx(
        {"ONEA": 2e8 * 100.51, "ONEK": minor, "TWOA": 3e8 * 100.51, "TWOK": minor}
    )


def test_a_panel_warns_while_a_load_of_the_screener_is_unfinished(list_on, archive, build, book, rows, monkeypatch):  # noqa: F811
    archive(evenings(FIRST, LAST, {"AA": Stock(traded())}))
    for day in (FIRST, LAST):
        list_on(day, "AA")
    with monkeypatch.context() as full, pytest.raises(UnreadError):
        full.setattr(disk, "free_mb", lambda _: 0 if rows("TABLE prices.series") else 10**6)
        build(LAST)
    assert any("unfinished: 1 securities" in note for note in book.panel(LAST, "listed", "close").attrs["notes"])
    build(LAST)
    assert book.panel(LAST, "listed", "close").attrs["notes"] == []
