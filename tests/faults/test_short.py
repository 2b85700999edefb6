"""The plays that CI runs, and proof that the comparison can fail."""

import pytest

from tests.faults.comparison import differences, snapshot
from tests.faults.disturbances import VENDORS, five_missed_days, mixed
from tests.faults.world import World
from tickerbook.sandbox.server import FAULTS
from tickerbook.warehouse.connection import connect

pytestmark = pytest.mark.long

WORLD = World(seed=1)
MISSED = five_missed_days(WORLD, first=1)


def test_an_undisturbed_play_ends_with_the_world_as_it_is(theatre):
    tables = snapshot(theatre.undisturbed(WORLD))
    eras = [era for era in tables["universe.eras"] if era["catalog"] in ("equity", "etf")]
    for day in WORLD.trading_days:
        held = {e["ticker"]: e["cik"] for e in eras if (e["valid_from"] or day.max) <= day < (e["valid_to"] or day.max)}
        assert held == {ticker: f"{row.cik:010}" for ticker, row in WORLD.rows_on(day).items()}
    for event in (event for event in WORLD.events if event.old and event.new):
        assert len({era["security_id"] for era in eras if era["cik"] == f"{event.old.cik:010}"}) == 1
        assert event.new.ticker in {row["ticker"] for row in tables["finance.income_stmt"]}
    assert {row["ticker"] for row in tables["finance.versions"] if row["version"] == 2} == {"AAPL"}
    assert {row["tenor"] for row in tables["rates.versions"] if row["version"] == 2} == {"10Y"}
    assert len({row["accession"] for row in tables["filings.versions"]}) == len(WORLD.reports)
    assert len(tables["prices.daily"]) == sum(len(traded.closes) for traded in WORLD.traded.values())
    assert not {issue["kind"] for issue in tables["open issues"]} & {"unread", "degraded", "ambiguous_identity"}


def test_a_week_of_outages_kills_crashes_a_crowd_and_cleared_runs(theatre):
    play = theatre.play(WORLD, mixed(WORLD))
    assert {vendor for vendor, _ in play.vendors.served} == set(VENDORS)
    assert {fault for _, fault in play.vendors.served} == set(FAULTS)
    struck = {(blow.kind, blow.is_in_landing) for blow in play.struck}
    assert struck >= {("kill", False), ("kill", True), ("restart", False), ("restart", True), ("stop", True)}


def test_five_missed_days(theatre):
    theatre.play(WORLD, MISSED)


@pytest.mark.parametrize(
    ("damage", "table"),
    [
        (
            "UPDATE universe.event_rows SET event_date = event_date + 1 WHERE kind = 'listing' AND ticker = 'AAA'",
            "universe.listings",
        ),
        ("UPDATE universe.era_rows SET valid_to = valid_to - 1 WHERE ticker = 'AAH'", "universe.eras"),
        ("UPDATE universe.era_rows SET valid_from = valid_from + 2 WHERE ticker = 'CN6'", "universe.crypto_universe"),
        ("UPDATE universe.era_rows SET figi = NULL WHERE ticker = 'AAPL'", "universe.equity_universe"),
        ("UPDATE universe.event_rows SET security_id = 1 WHERE kind = 'symbol_change'", "universe.symbol_changes"),
        ("UPDATE finance.figures SET value = value + 1 WHERE fetch_id = 1", "finance.versions"),
        ("UPDATE filings.figures SET value = value + 1 WHERE version = 2", "filings.versions"),
        ("UPDATE prices.bars SET base = base + 1 WHERE series_id = 1", "prices.returns"),
        ("DELETE FROM rates.points WHERE version = 2", "rates.observations"),
        ("UPDATE ops.issues SET kind = 'unread' WHERE kind = 'rename'", "open issues"),
    ],
)
def test_the_comparison_sees_damage_even_across_missed_days(theatre, damage, table):
    whole = theatre.undisturbed(WORLD)
    damaged = theatre.server.url(theatre.copy(whole.rpartition("/")[2]))
    with connect(damaged) as conn:
        assert conn.execute(damage).rowcount
    found = differences(snapshot(whole), snapshot(damaged), WORLD, MISSED)
    assert any(line.startswith(f"{table} ") for line in found)
