"""Why each security left, what its holders got, and how a panel's forward returns end."""

import json
import lzma
from datetime import timedelta

import pandas as pd
import pytest

from tests.prices.conftest import archive, build  # noqa: F401
from tests.prices.traded import days, evenings, many, on, stock, traded
from tickerbook.book import warehouse_health
from tickerbook.errors import ParamError
from tickerbook.sandbox.history import TradedCusip, serve_fails
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.screener import Stock
from tickerbook.sandbox.server import Reply
from tickerbook.sandbox.submissions import DOCUMENTS, SUBMISSIONS, Filer, Sent, serve_filers
from tickerbook.universe.exits.notices import kinds_named, read_notice

FIRST, LAST_TRADE, LEFT, LAST = "2024-01-02", "2024-02-14", "2024-02-15", "2024-04-30"
DEAL = "1.02,2.01,3.01,3.03,5.01,9.01"


def sent(form, days_after_leaving, items="", **notice):
    return Sent(form, on(LEFT) + timedelta(days=days_after_leaving), items, **notice)


@pytest.fixture
def market(list_on, archive, build, sandbox, read_sec):  # noqa: F811
    """KEEP stays. Each other stock has its prices from the screener, its filings, and leaves on one day."""

    def play(histories, filings=None, left=LEFT, rows=()):
        listed = {ticker: stock(ticker) for ticker in ("KEEP", *histories)} | {row.ticker: row for row in rows}
        for day in (FIRST, days(FIRST, left)[-2]):
            list_on(day, *listed.values())
        for day in (left, LAST):
            list_on(day, *(row for ticker, row in listed.items() if ticker not in histories))
        stocks = {ticker: Stock(history) for ticker, history in histories.items()}
        # The archive's files are dated by most of their rows, so most must go on trading.
        stocks |= {ticker: Stock(traded()) for ticker in ("KEEP", *many(5 * len(histories)))}
        archive(evenings("2024-01-29", "2024-04-05", stocks))
        build(LAST)
        if filings is not None:
            ciks = {row.cik: filings.get(ticker, []) for ticker, row in reversed(listed.items())}
            serve_filers(sandbox, [Filer(cik, f"Filer {cik}", filings=own) for cik, own in ciks.items()])
            read_sec()

    return play


def forward(book, day="2024-01-31", field="forward_price_return_1m", **options):
    """By ticker: the return to three places or why it is null, its basis, and the reason of its exit."""
    frame = book.panel(day, "listed", field, **options).astype(object).set_index("ticker").drop("KEEP")
    frame = frame.where(frame.notna(), None)
    return {
        ticker: (row[f"{field}_reason"] or round(row[field], 3), row[f"{field}_basis"], row[f"{field}_exit"])
        for ticker, row in frame.iterrows()
    }


CASES = {
    "DEAL": ("acquired", [sent("8-K", 0, DEAL), sent("25-NSE", 0)]),
    "FRGN": ("acquired", [sent("20-F", -200), sent("25-NSE", 1, paragraph="(a)(3)", of_class="Ordinary Shares")]),
    "BUST": ("failed", [sent("8-K", -8, "1.03,2.04"), sent("25", 20)]),
    "PLAN": (
        "failed",
        [sent("8-K", -60, "1.03"), sent("8-K", 0, f"1.03,{DEAL}"), sent("25-NSE", 0, paragraph="(a)(3)")],
    ),
    "DROP": ("failed", [sent("25-NSE", 46, paragraph="(b)")]),
    "MUTE": ("failed", [sent("8-K", 4, "3.01"), sent("25-NSE", 15)]),
    "FORE": ("failed", [sent("8-K", 0, "2.01,2.04,3.01"), sent("25-NSE", 20, paragraph="(b)")]),
    "SUBS": ("acquired", [sent("8-K", -70, "1.03"), sent("8-K", 0, DEAL)]),
    "TWOK": ("acquired", [sent("8-K", 0, "2.01,5.01"), sent("8-K", 1, "3.01"), sent("25", 1)]),
    "DARK": ("withdrew", [sent("8-K", -20, "3.01"), sent("25", -10)]),
    "PAID": ("redeemed", [sent("25-NSE", 0, paragraph="(a)(1)")]),
    # The traps: a warning alone, another class's form, a deal and a transfer long before, a later bankruptcy.
    "WARN": ("unknown", [sent("8-K", -3, "3.01")]),
    "NOTE": ("unknown", [sent("25-NSE", 0, paragraph="(a)(2)", of_class="5% Notes due 2024")]),
    "PAST": ("unknown", [sent("8-K", -200, DEAL), sent("25-NSE", -200, paragraph="(a)(3)"), sent("25", -100)]),
    "LATE": ("unknown", [sent("8-K", 60, "1.03")]),
    "BIDS": ("unknown", [sent("8-K", -2, "2.01"), sent("SC TO-T", -30), sent("DEFM14A", -30)]),
}


def test_each_reason_and_each_trap(market, book, rows):
    market(dict.fromkeys(CASES, traded(last=LAST_TRADE)), {ticker: filings for ticker, (_, filings) in CASES.items()})
    exits = book.sql("SELECT * FROM universe.exits").set_index("ticker")
    assert exits["reason"].to_dict() == {ticker: reason for ticker, (reason, _) in CASES.items()}
    assert set(exits["last_day"]) == {pd.Timestamp(LAST_TRADE)}
    assert exits["known_on"][["BUST", "DEAL", "DROP"]].astype(str).tolist() == [LEFT, LEFT, "2024-04-01"]
    link = f"https://{DOCUMENTS}{stock('DEAL').cik}/{sent('8-K', 0, DEAL).accession.replace('-', '')}/"
    assert exits["link"]["DEAL"].startswith(link) and exits["link"]["DEAL"] in exits["evidence"]["DEAL"]
    assert set(rows("SELECT exit_reason, delisting_return, delisting_return_basis FROM prices.last_bars")) == {
        *(("acquired", 0, "last close"), ("redeemed", 0, "last close"), ("failed", -0.3, "assumed")),
        *(("withdrew", None, None), ("unknown", None, None), (None, None, None)),
    }
    returns = forward(book)
    assert [returns[ticker] for ticker in ("DEAL", "BUST", "WARN")] == [
        (0.001, None, "acquired"),
        (-0.299, "assumed loss", "failed"),
        (0.001, None, "unknown"),
    ]
    assert forward(book, assumed_loss=0.55)["BUST"][0] == forward(book, assumed_loss=-0.55)["BUST"][0] == -0.55
    frame = book.panel("2024-01-31", "listed", "forward_price_return_1m")
    counted = {"day": "2024-01-31", "field": "forward_price_return_1m", "basis": "assumed loss", "rows": 5}
    assert counted in frame.attrs["estimated"]
    assert "no known reason (forward_price_return_1m: 5)" in " ".join(frame.attrs["notes"])
    for wrong in (30, float("nan"), "0.3"):
        with pytest.raises(ParamError, match="a fraction from 0 to 1"):
            forward(book, assumed_loss=wrong)


def test_without_a_filing_the_price_decides_and_a_filing_outranks_it(market, book):
    fall = {"2024-02-05": 0.6, "2024-02-08": 0.7}
    sunk, shell = (
        traded(4, last=LAST_TRADE, moves=fall),
        DirectoryRow("SPAC", "Shell Acquisition Corp - Class A Ordinary Shares", cik=5),
    )
    histories = {
        "SUNK": sunk,
        "SOLD": sunk,
        "DEAR": traded(100, last=LAST_TRADE, moves=fall),
        "HIDE": traded(0.8, last=LAST_TRADE, moves={"2024-02-05": 0.6, "2024-02-08": 0.6}, splits={"2024-02-12": 0.1}),
        "SPLT": traded(12, last=LAST_TRADE, splits={"2024-02-05": 4}),
        "SPAC": traded(10, last=LAST_TRADE),
        "SUNKW": sunk,
    }
    market(
        histories,
        {"SOLD": [sent("8-K", 0, DEAL)]},
        rows=[shell, DirectoryRow("SUNKW", "Sunkward Inc. - Warrant", cik=6)],
    )
    exits = book.exits().set_index("ticker")
    assert exits["reason"].to_dict() == {
        **{"SUNK": "failed", "HIDE": "failed", "SOLD": "acquired", "SPAC": "redeemed"},
        **dict.fromkeys(("DEAR", "SPLT", "SUNKW"), "unknown"),
    }
    assert "after a fall of 5" in exits["evidence"]["SUNK"]


def test_a_stock_that_was_halted_and_failed_loses_once_in_the_span_of_its_last_trade(market, book):
    halted = traded(last="2024-02-09")
    market({"BANK": halted, "GONE": halted}, {"BANK": [Sent("8-K", on("2024-02-20"), "1.03")]}, left="2024-03-20")
    assert forward(book) == {"BANK": (-0.3, "assumed loss", "failed"), "GONE": ("no close at the end", None, None)}
    daily = book.panel(days("2024-02-07", "2024-03-19"), "listed", "forward_return_1d return_1d").query(
        "ticker == 'BANK'"
    )
    losses = daily[daily["forward_return_1d"] < -0.01]
    assert (losses["day"].astype(str).tolist(), losses["forward_return_1d"].tolist()) == (["2024-02-09"], [-0.3])
    assert daily["return_1d"].min() >= 0


def test_a_failure_ends_at_its_first_other_price_over_the_counter(market, sandbox, read_sec, book, rows):
    histories = {
        "BUST": traded(1.7, last=LAST_TRADE),
        "BANK": traded(69.7, last=LAST_TRADE),
        "DEAL": traded(last=LAST_TRADE),
    }
    market(histories, {"BUST": [sent("8-K", -1, "1.03")], "DEAL": [sent("8-K", 0, DEAL)]})
    listed = [
        TradedCusip(
            f"{ticker}00100",
            ticker,
            f"{ticker}WARD INC",
            on(FIRST),
            on("2024-02-20"),
            price=history.closes[on(LAST_TRADE)],
        )
        for ticker, history in histories.items()
    ]
    later = {"BUST": ("BUSTQ", 0.5), "BANK": ("BANK", 0.14), "DEAL": ("DEAL", 101)}
    unlisted = [
        TradedCusip(f"{ticker}00100", symbol, f"{ticker}WARD INC", on("2024-02-22"), on("2024-02-22"), False, price)
        for ticker, (symbol, price) in later.items()
    ]
    serve_fails(sandbox, [*listed, *unlisted], on("2024-01-03"), on("2024-03-28"), with_finra=False)
    read_sec("cusips", "exits")
    query = "SELECT ticker, exit_reason, delisting_return_basis, delisting_return FROM prices.last_bars ORDER BY 1"
    assert rows(query)[:3] == [
        ("BANK", "failed", "over the counter", pytest.approx(-0.998)),
        ("BUST", "failed", "over the counter", pytest.approx(-0.75)),
        ("DEAL", "acquired", "last close", 0),
    ]
    assert forward(book, LAST_TRADE, "forward_return_1d")["BUST"] == (-0.75, "over the counter", "failed")


@pytest.mark.parametrize(
    ("close", "prices", "expected"),
    [(0.08, (0.08, 0.07, 0.2), (-0.125, "over the counter")), (0.03, (0.03, 0.02, 0.09), (-0.3, "assumed"))],
)
def test_a_penny_stocks_next_price_is_not_picked_for_having_risen(
    close, prices, expected, market, sandbox, read_sec, rows
):
    penny = traded(last=LAST_TRADE)
    penny.closes = dict.fromkeys(penny.closes, close)
    penny.volumes = {day: 10**6 * (2 + number % 2) for number, day in enumerate(penny.closes)}
    market({"BUST": penny}, {"BUST": [sent("8-K", -1, "1.03")]})
    seen = [TradedCusip("BUST00100", "BUST", "BUSTWARD INC", on(FIRST), on("2024-02-09"), price=0.5)]
    for day, price in zip(("2024-02-16", "2024-02-21", "2024-02-23"), prices, strict=True):
        seen.append(TradedCusip("BUST00100", "BUSTQ", "BUSTWARD INC", on(day), on(day), False, price))
    serve_fails(sandbox, seen, on("2024-01-04"), on("2024-03-28"), with_finra=False)
    read_sec("cusips", "exits")
    query = "SELECT round(delisting_return::numeric, 3)::float8, delisting_return_basis FROM prices.exit_returns"
    assert rows(f"{query} ORDER BY left_on")[0] == expected


def test_a_bar_on_the_day_of_leaving_counts_once(list_on, yahoo, evening, sandbox, read_sec, book, rows):
    """Yahoo goes on over the counter, and a takeover's last trade can come on the day that the directory drops it."""
    yahoo["KEEP"], yahoo["DROP"], yahoo["DEAL"] = (
        traded(),
        traded(moves={LEFT: 0.6}),
        traded(last=LEFT, moves={LEFT: 1.02}),
    )
    yahoo["BANK"] = traded(moves={LEFT: 0.002})
    yahoo["BANK"].closes = {
        day: close for day, close in yahoo["BANK"].closes.items() if not "2024-02-02" < str(day) < LEFT
    }
    for day in ("2024-01-31", LAST_TRADE):
        list_on(day, *yahoo)
        evening(day)
    for day in (LEFT, "2024-03-01"):
        list_on(day, "KEEP")
        evening(day)
    filings = {"DROP": [sent("25-NSE", 10, paragraph="(b)")], "DEAL": [sent("8-K", 0, DEAL)]}
    serve_filers(sandbox, [Filer(stock(ticker).cik, ticker, filings=own) for ticker, own in filings.items()])
    read_sec(day="2024-03-01")
    assert forward(book) == {
        "BANK": (-0.998, "over the counter", "failed"),
        "DEAL": (0.021, None, "acquired"),
        "DROP": (-0.399, "over the counter", "failed"),
    }
    daily = forward(book, LAST_TRADE, "forward_return_1d")
    assert (daily["DROP"][0], daily["DEAL"][0]) == (-0.4, 0.02)
    assert rows("SELECT ticker, day::text FROM prices.last_bars WHERE exit_reason IS NOT NULL ORDER BY 1") == [
        *(("BANK", "2024-02-02"), ("DEAL", LEFT), ("DROP", LAST_TRADE))
    ]


def test_a_takeover_during_a_long_outage_has_no_delisting_return(list_on, yahoo, evening, sandbox, read_sec, book):
    yahoo["KEEP"] = yahoo["DEAL"] = traded()
    list_on("2024-02-09", "KEEP", "DEAL")
    evening("2024-02-09")
    del yahoo["DEAL"]
    list_on("2024-03-27", "KEEP")
    evening("2024-03-27")
    serve_filers(sandbox, [Filer(stock("DEAL").cik, "Deal", filings=[sent("8-K", 29, DEAL)])])
    read_sec(day="2024-03-27")
    (row,) = book.exits().to_dict("records")
    assert row["reason"] == "acquired" and pd.isna(row["delisting_return"])
    assert forward(book, "2024-02-09")["DEAL"][0] == "last days missed"


@pytest.mark.parametrize("is_off", [True, False])
def test_days_that_we_missed_are_not_days_without_trading(is_off, list_on, yahoo, evening, sandbox, read_sec, book):
    yahoo["KEEP"] = traded()
    yahoo["FALL"] = yahoo["DEAL"] = (
        traded(last="2024-02-13", moves={"2024-02-13": 0.09}) if is_off else traded(last="2024-02-09")
    )
    for day in ("2024-02-09", *(() if is_off else days("2024-02-12", LAST_TRADE))):
        list_on(day, "KEEP", "FALL", "DEAL")
        evening(day)
    del yahoo["FALL"], yahoo["DEAL"]
    for day in (LEFT, "2024-02-16"):
        list_on(day, "KEEP")
        evening(day)
    serve_filers(sandbox, [Filer(stock("DEAL").cik, "Deal", filings=[sent("8-K", -1, DEAL)])])
    read_sec(day="2024-02-16")
    missed = {"FALL": ("last days missed", None, None), "DEAL": (0, "last trade", "acquired")}
    watched = {"FALL": (0, None, "unknown"), "DEAL": (0, None, "acquired")}
    assert forward(book, "2024-02-09", "forward_return_5d") == (missed if is_off else watched)


def test_an_operator_rules_otherwise_and_takes_it_back(market, book, cli):
    market({"GONE": traded(last=LAST_TRADE)})
    assert "rule-exit --undo 1" in cli("rule-exit", "gone", "FAILED", "--note", "Seized by its lenders").stderr
    assert "Ruling 1. Seized by its lenders" in cli("exits", "--reason", "failed", "--format", "csv").stdout
    assert forward(book)["GONE"] == (-0.299, "assumed loss", "failed")
    cli("rule-exit", "--undo", 1)
    assert book.exits("GONE")["reason"].tolist() == ["unknown"] and book.exits(start=LEFT).empty
    assert "no day on which KEEP left" in cli("rule-exit", "KEEP", "failed", code=1).stderr


def test_a_form_25_that_fails_is_asked_for_again_and_can_be_retracted(market, sandbox, run_dag, book, conn, rows, cli):
    def state():
        (line,) = (line for line in warehouse_health(conn) if line.name == "universe.exits")
        return line.state, book.exits()["reason"].tolist()

    sandbox.fail(DOCUMENTS, "html")
    market({"DROP": traded(last=LAST_TRADE)}, {"DROP": CASES["DROP"][1]})
    assert state() == ("stale", ["unknown"])
    sandbox.heal()
    assert run_dag("universe_history_update").states["land_exits"] == "success"
    assert state() == ("fresh", ["failed"])
    cli("retract", rows("SELECT pull_id FROM universe.removal_notices")[0][0], "--note", "wrong", "--yes")
    assert state()[1] == ["unknown"]


@pytest.mark.parametrize(
    ("description", "kinds"),
    [
        ("Common Stock, par value $0.01 per share", ["stock"]),
        ("Class A Common Stock, Warrant, Unit", ["warrant", "unit", "stock"]),
        ("Warrants, each exercisable for one share of Class A common stock", ["warrant"]),
        ("Common Stock Purchase Warrants", ["warrant"]),
        ("Units, each consisting of one share and one-half of one warrant; Class A Ordinary Shares", ["unit", "stock"]),
        ("American Depositary Shares, each representing two ordinary shares", ["stock"]),
        ("Depositary Shares, each representing 1/40th of a share of Series A Preferred Stock", ["preferred"]),
        ("6.25% Preferred Shares of Beneficial Interest", ["preferred"]),
        ("Common Units representing limited partner interests", ["unit", "stock"]),
        ("Common Stock and Preferred Stock Purchase Rights", ["stock"]),
        ("Units of Beneficial Interest", ["unit", "stock"]),
        ("Class B Shares", ["stock"]),
        ("7.5% Senior Notes due 2026", ["note"]),
    ],
)
def test_the_classes_that_a_form_25_names(description, kinds):
    assert kinds_named(description) == kinds


def test_the_recorded_forms_25(recorded):
    aetna, spirit = (recorded(f"delistings/form25/0000876661-{name}.txt") for name in ("18-001269", "24-001142"))
    assert [read_notice(body)[::2] for body in (aetna, spirit)] == [("(a)(3)", ["stock"]), ("(b)", ["stock"])]


def test_four_recorded_filers(recorded, list_on, sandbox, read_sec, book):
    """Their Forms 25 are not recorded. The days of leaving are those of their suspensions."""
    filers = {"SUNE": 945436, "CGI": 865941, "NKLA": 1731289, "HRI": 1364479}
    listed = {
        ticker: DirectoryRow(ticker, f"{ticker.title()}ward Inc. Common Stock", "N", cik=cik)
        for ticker, cik in filers.items()
    }
    for cik in filers.values():
        body = lzma.decompress(recorded(f"delistings/submissions/CIK{cik:010d}.json.xz"))
        sandbox.serve(f"{SUBMISSIONS}CIK{cik:010d}.json", Reply(body))
        assert json.loads(body)["filings"]["files"] == []
    for ticker, last_day, left_on in (
        ("SUNE", "2016-04-20", "2016-04-21"),
        ("CGI", "2018-04-02", "2018-04-03"),
        ("NKLA", "2025-02-25", "2025-02-26"),
    ):
        list_on(last_day, *listed.values())
        del listed[ticker]
        list_on(left_on, *listed.values())
    read_sec(day="2026-01-02")
    exits = book.exits()
    assert list(zip(exits["ticker"], exits["reason"], exits["known_on"].astype(str), strict=True)) == [
        ("SUNE", "failed", "2016-04-27"),
        ("CGI", "failed", "2018-04-18"),
        ("NKLA", "failed", "2025-02-26"),
    ]
