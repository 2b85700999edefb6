"""An upgrade applies the present rules to what an earlier release stored."""

from datetime import date

import pytest

from tickerbook import clock
from tickerbook.areas import our_schemas
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.universe.history.importing import import_history
from tickerbook.universe.history.upgrading import rederive
from tickerbook.warehouse import migrate
from tickerbook.warehouse.connection import connect

TABLES = (
    *("ops.bodies", "ops.pulls", "ops.receipts", "ops.issues", "universe.captures", "universe.observed_days"),
    *("universe.sightings", "universe.coverage", "universe.securities", "universe.era_rows", "universe.beliefs"),
)
AS_THE_FIRST_RULES_DECIDED = """
    UPDATE universe.era_rows SET kind = 'preferred' WHERE ticker = 'HPI';
    UPDATE universe.era_rows SET earlier = (
        SELECT jsonb_agg(was - '{kind,is_spac,is_when_issued}'::text[]) FROM jsonb_array_elements(earlier) was);
    UPDATE universe.era_rows SET end_basis = 'seen_after_gap', ended_by = 'delisting' WHERE ended_by = 'unknown';
    UPDATE universe.securities SET successor_id = 1 WHERE anchor_ticker = 'TWTR';
    UPDATE ops.issues SET detail = 'TWTR was delisted on 2022-06-07' WHERE kind = 'delisting'"""
READS = (
    "SELECT * FROM universe.eras ORDER BY security_id, valid_from",
    "SELECT * FROM universe.era_details ORDER BY security_id, valid_from",
    "SELECT * FROM universe.delistings",
    "SELECT * FROM universe.securities ORDER BY security_id",
    "SELECT * FROM universe.beliefs ORDER BY security_id, known_from",
    "SELECT to_jsonb(r) - 'pull_ids' FROM ops.receipts r ORDER BY receipt_id",
    "SELECT key, detail FROM ops.issues ORDER BY issue_id",
    "SELECT universe.resolve(ticker, valid_from, known_from), universe.last_observed(known_from) FROM universe.beliefs"
    " ORDER BY security_id, known_from",
    "SELECT universe.last_observed(at) FROM unnest('{2022-01-03, 2022-01-05, 2022-06-07, 2022-06-09}'::date[]) at",
)


@pytest.fixture
def old(market, run, conn, evening, new_database, tmp_path):
    """An archived day and a live one, in the tables of revision 0005. `conn` has the same under the present rules."""
    market.add(
        DirectoryRow("HPI", "Acme Preferred Income Fund", "N"),
        DirectoryRow("ACME", "Acme Acquisition Corp. - ADS", cik=7),
    )
    market.archive(tmp_path / "archive", date(2022, 1, 3))
    import_history(run, tmp_path / "archive")
    market.remove("TWTR")
    market.add(DirectoryRow("ACME", "Rocket Inc. - Common Stock", cik=7))
    evening("2022-06-07")
    url = new_database("template0")
    with connect(url) as target, migrate.migrating(target, our_schemas()) as migrate_to:
        migrate_to("0005")
        for table in TABLES:
            rows = conn.execute(f"SELECT jsonb_agg(t)::text FROM {table} t").fetchone()
            target.execute(f"INSERT INTO {table} SELECT * FROM jsonb_populate_recordset(NULL::{table}, %s)", rows)
        target.execute("SELECT setval(oid, 1000) FROM pg_class WHERE relkind = 'S'")
        target.execute(AS_THE_FIRST_RULES_DECIDED)
    return url


@pytest.mark.parametrize("is_restored", [False, True])
def test_the_present_rules_hold_straight_after_an_upgrade(is_restored, old, conn, new_database, cli, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_DATABASE_URL", url := old)
    monkeypatch.setenv("TICKERBOOK_SOURCES_URL", "http://127.0.0.1:9")
    if is_restored:
        cli("db", "backup", "old.zip")
        monkeypatch.setenv("TICKERBOOK_DATABASE_URL", url := new_database("template0"))
    cli("db", *(["restore", "old.zip"] if is_restored else ["upgrade"]))
    with connect(url) as upgraded:
        for query in READS:
            assert upgraded.execute(query).fetchall() == conn.execute(query).fetchall(), query
        query = "SELECT universe.resolve('TWTR', '2022-01-10', %s) IS NOT NULL"
        assert upgraded.execute(query, [clock.end_of(date(2022, 1, 3))]).fetchone() == (True,)


def test_an_upgrade_parts_two_companies_that_shared_an_id(built, evening, conn, rows, resolve, monkeypatch):
    with monkeypatch.context() as earlier_rules:
        earlier_rules.setattr("tickerbook.universe.identity.handovers.filer_changes", lambda *_: ())
        built.add(DirectoryRow("TWTR", "Quite Other Mining Corp. Common Stock", "N", cik=777))
        evening("2022-07-18")
    shared_id = resolve("TWTR", "2022-06-06")
    assert resolve("TWTR", "2022-07-18") == shared_id
    rederive(conn)
    assert resolve("TWTR", "2022-06-06") == shared_id
    changes = rows("SELECT change, old_id, new_id FROM universe.id_changes")
    assert changes == [("split", shared_id, resolve("TWTR", "2022-07-18"))]
