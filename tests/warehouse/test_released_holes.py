"""The holes that a released version left in a warehouse are filled by its next nights."""

from pathlib import Path

from tests.faults.lacks import real_lacks
from tests.faults.nights import Nights
from tests.faults.nights_world import DAY, LEAVER, PAID_ON, STOCKS, NightVendors
from tests.warehouse.released.make_holes import ALWAYS_FAILING, NEXT_NIGHTS, TRUTH
from tests.warehouse.test_released_formats import warehouse_of
from tickerbook.book import warehouse_health
from tickerbook.core.health import FAILING
from tickerbook.warehouse.connection import connect

TICKERS = "(SELECT DISTINCT security_id, ticker FROM universe.eras) e"
SOUND = {row.ticker for row in STOCKS[24:-1]}


def holes(conn, vendors):
    """The name of each kind of hole that the warehouse has."""
    lacks = {count.words: count.missing for counts in real_lacks(conn, vendors).values() for count in counts}
    paid = set(conn.execute(f"SELECT ticker, ex_date FROM prices.actions JOIN {TICKERS} USING (security_id)"))
    query = f"SELECT day, close FROM prices.daily JOIN {TICKERS} USING (security_id) WHERE ticker = %s"
    reports = {accession for (accession,) in conn.execute("SELECT accession FROM filings.reports")}
    kinds = {
        "fails files": lacks["fails files are missing"],
        "FINRA days": lacks["FINRA days are missing"],
        "directories": lacks["trading days lack their directory"],
        "a dead company": dict(conn.execute(query, [LEAVER.ticker]).fetchall()) != TRUTH.traded[LEAVER.ticker].closes,
        "first dividends": {(ticker, PAID_ON[0]) for ticker in SOUND} - paid,
        "dividends behind failing tickers": {(ticker, PAID_ON[1]) for ticker in SOUND} - paid,
        "reports": {each.accession for each in TRUTH.reports} - reports,
        "closes": any(missing for words, missing in lacks.items() if words.startswith("securities")),
    }
    return {kind for kind, is_missing in kinds.items() if is_missing}, set(kinds)


def test_the_next_nights_fill_them(new_database, run_dag, cli, monkeypatch, tmp_path):
    url = warehouse_of(Path(__file__).parent / "released/a8f17d7", new_database, "holes.sql.xz")
    with NightVendors(TRUTH, tmp_path / "github", [ALWAYS_FAILING]) as vendors, connect(url) as conn:
        monkeypatch.setenv("TICKERBOOK_DATABASE_URL", url)
        monkeypatch.setenv("TICKERBOOK_SOURCES_URL", vendors.url)
        monkeypatch.setenv("TICKERBOOK_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("EODHD_API_KEY", "made-up-key")
        nights = Nights(vendors, run_dag, monkeypatch.setenv)
        nights.turn_to(NEXT_NIGHTS[0], 11)
        cli("db", "upgrade")
        found, every_kind = holes(conn, vendors)
        assert found == every_kind
        tables = list(real_lacks(conn, vendors))
        lines = [line for line in warehouse_health(conn) if line.name in tables]
        assert {line.name for line in lines if line.state in FAILING} >= set(tables) - {"universe.issuers"}
        nights.night(NEXT_NIGHTS[0])
        assert holes(conn, vendors)[0] == set()  # Though most charts still fail.
        for day in NEXT_NIGHTS[1:]:
            nights.night(day)
        nights.turn_to(day + DAY, 11)
        assert holes(conn, vendors)[0] == set()
        assert {line.state for line in warehouse_health(conn) if line.name in tables} == {"fresh"}
