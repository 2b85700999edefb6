"""With an EODHD key: the day in bulk, and the dead by their codes."""

import pytest

from tests.keyed.eodhd import EODHD, symbol
from tests.prices.traded import closes_of, traded
from tests.universe.pipelines import TABLES
from tickerbook.errors import LeftOutError
from tickerbook.prices.jobs.histories import load_due_histories
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.prices import QUOTE
from tickerbook.sandbox.server import Reply
from tickerbook.universe.options import Options


def load_dead(run, seconds):
    return len(load_due_histories(run, seconds)["eodhd_history"].answered)


def test_the_day_comes_in_bulk_with_the_missed_ones_and_yahoo_quotes_the_rest(
    list_on, eodhd, yahoo, evening, sandbox, series
):
    yahoo["BB"], eodhd.by_code["AA"] = traded(7), traded()
    list_on("2024-03-01", "AA", "BB")
    evening("2024-03-01", charts=False)
    evening("2024-03-06", charts=False)
    assert [call.query["symbols"] for call in sandbox.calls_to(QUOTE)] == ["BB", "BB"]
    assert series("AA", "source, is_provisional") == dict.fromkeys(
        ["2024-03-01", "2024-03-04", "2024-03-05", "2024-03-06"], ("eodhd", True)
    )


def test_the_dead_come_by_their_own_codes_and_never_by_their_tickers_new_holders(
    list_on, eodhd, new_run, rows, series, sandbox
):
    for day in ("2024-02-29", "2024-03-01"):
        list_on(day, "KEEP", "AA", "BB", "CC")
    list_on("2024-03-04", "KEEP")
    list_on(
        "2024-03-05",
        "KEEP",
        *(DirectoryRow(ticker, f"Zenith {ticker} Mining Corp. - Common Stock", cik=77) for ticker in ("BB", "CC")),
    )
    eodhd.lists["US"] = [symbol("BB_old", "Bbward Inc"), symbol("LEH", "Lehman Brothers Holdings Inc")]
    table = TABLES["equity_delisted"]
    table.land(run := new_run(), table.fetch(run, Options(is_build=True, lookup_minutes=0)))
    eodhd.by_code |= {
        "AA": traded(last="2024-03-01", splits={"2024-02-05": 2}, dividends={"2024-01-10": 1}),
        "BB_old": traded(20, last="2024-03-01"),
        "LEH": traded(30, first="2008-09-02", last="2008-09-12"),
        **{ticker: traded(900) for ticker in ("BB", "CC")},
    }
    assert (load_dead(run, 600), load_dead(run, 600)) == (3, 0)
    assert rows("SELECT ticker, day::text FROM prices.last_bars ORDER BY 1") == [
        ("AA", "2024-03-01"),
        ("BB", "2024-03-01"),
        ("LEH", "2008-09-12"),
    ]
    assert series("AA") == closes_of(eodhd.by_code["AA"], "2024-03-01") and set(series("AA", "volume").values()) == {
        10**6
    }
    assert set(series("AA", "reason", "returns").values()) == {"first bar", None}
    assert rows("SELECT max(close) < 900 FROM prices.daily") == [(True,)]
    assert not rows("SELECT FROM ops.pulls WHERE request LIKE '%secret%'")


def test_a_spent_allowance_degrades_and_the_next_run_goes_on(list_on, eodhd, new_run, sandbox, rows):
    list_on("2024-03-01", "KEEP", "AA", "BB")
    list_on("2024-03-04", "KEEP")
    eodhd.by_code |= {ticker: traded(last="2024-03-01") for ticker in ("AA", "BB")}
    sandbox.fail(f"{EODHD}eod/", Reply("Payment Required", 402))
    troubles = (
        "SELECT detail FROM ops.issues WHERE kind = 'degraded' AND table_name = 'prices.daily' AND closed_at IS NULL"
    )
    assert (
        load_dead(new_run(), 600) == 0
        and len(sandbox.calls_to(f"{EODHD}eod/")) == 1
        and "allowance" in rows(troubles)[0][0]
    )
    sandbox.heal()
    assert (load_dead(new_run(), 600), rows(troubles)) == (2, [])


def test_without_a_key_the_dead_are_left_out(run):
    with pytest.raises(LeftOutError, match="EODHD_API_KEY"):
        load_dead(run, 600)


def test_the_command_asks_for_a_history_that_is_resting_after_a_miss(
    list_on, eodhd, yahoo, new_run, travel, cli, series
):
    yahoo["KEEP"] = traded()
    list_on("2024-03-01", "KEEP", "AA")
    list_on("2024-03-04", "KEEP")
    for day in ("2024-03-04", "2024-04-15"):
        travel(f"{day} 19:00")
        assert load_dead(new_run(), 600) == 0
    eodhd.by_code["AA"] = traded(last="2024-03-01")
    assert load_dead(new_run(), 600) == 0
    cli("load-prices")
    assert series("AA") == closes_of(eodhd.by_code["AA"], "2024-03-01")
