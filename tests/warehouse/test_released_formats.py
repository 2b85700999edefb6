"""What a released version stored opens whole, as a warehouse and as a backup."""

import lzma
from pathlib import Path

import pytest

from tickerbook.areas import our_schemas
from tickerbook.warehouse.connection import connect, scalar
from tickerbook.warehouse.moving.snapshots import lines_of, next_values, our_tables

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("released/*/backup.zip"))
# An upgrade decides these again from the evidence. `ANSWERS` checks that they still say the same.
DERIVED = {"universe.era_rows", "universe.event_rows", "ops.issues"}
# An upgrade may keep for ever an answer that would have been pruned, and never the reverse.
MAY_BE_RAISED, KEPT_PULLS = ("ops.pulls", "is_kept_forever"), "SELECT pull_id FROM ops.pulls WHERE is_kept_forever"
# It may also empty a digest, which only makes the next night work its tables out again.
MAY_BE_EMPTIED = ("universe.cusip_span_inputs", "digest")
DAYS = "generate_series('2022-01-03'::date, '2022-10-28', '3 days') day"
ANSWERS = (
    "SELECT security_id, universe.current_id(security_id) FROM universe.securities",
    "SELECT security_id, catalog, ticker, name, valid_from, valid_to, cik, figi FROM universe.eras",
    f"""SELECT ticker, day, universe.resolve(ticker, day::date), universe.resolve(ticker, day::date, day + '23:59')
        FROM (SELECT DISTINCT ticker FROM universe.eras) tickers, {DAYS}""",
    f"SELECT day, ticker, security_id FROM {DAYS}, universe.members_on('sp500', day::date)",
    "SELECT event_date, old_ticker, new_ticker, security_id FROM universe.symbol_changes",
    "SELECT issue_id, kind, key, security_id, closed_at FROM ops.issues",
    "SELECT ticker, security_id, metric, report_date, value, currency, version FROM finance.versions",
    "SELECT ticker, security_id, metric, report_date FROM finance.statements",
    "SELECT series_id, business_date, value, version, published_at FROM rates.versions",
    "SELECT subject, business_date, kind, tenor, value FROM rates.preferred",
)
# The first release had no prices, filings or history.
LATER_ANSWERS = (
    "SELECT security_id, day, open, high, low, close, volume, source, is_provisional FROM prices.daily",
    "SELECT security_id, ex_date, kind, value, source FROM prices.actions",
    "SELECT security_id, day, close, volume FROM prices.adjusted",
    "SELECT * FROM prices.returns",
    """SELECT security_id, ticker, day, close, is_provisional, valid_to, ended_by, end_basis, successor_id
       FROM prices.last_bars""",
    "SELECT * FROM filings.versions",
    "SELECT * FROM filings.reports",
    "SELECT * FROM filings.security_statements",
    "SELECT * FROM filings.security_statements_on('2022-07-25')",
    "SELECT * FROM filings.security_trailing_on('2022-07-26')",
    "SELECT first_day, last_day, days, kind FROM universe.coverage",
    "SELECT security_id, ticker, cusip, valid_from, valid_to FROM universe.cusips",
    "SELECT cik, name, sic, sector, former_names::text, read_on FROM universe.issuers",
    "SELECT ticker, security_id FROM universe.listed_on('2021-07-01')",
)


def warehouse_of(release, new_database, dump="warehouse.sql.xz"):
    url = new_database("template0")
    with connect(url) as conn:
        conn.execute(lzma.decompress((release / dump).read_bytes()))
    return url


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@pytest.mark.parametrize("saved_as", ["warehouse", "backup"])
def test_every_row_and_id_survives(release, saved_as, new_database, cli, monkeypatch):
    url = warehouse_of(release, new_database) if saved_as == "warehouse" else new_database("template0")
    monkeypatch.setenv("TICKERBOOK_DATABASE_URL", url)
    cli("db", *(["upgrade"] if saved_as == "warehouse" else ["restore", release / "backup.zip"]))
    with connect(warehouse_of(release, new_database)) as old, connect(url) as new:
        assert scalar(old, "SELECT array_agg(DISTINCT change) FROM universe.id_changes") == ["merged", "split"]
        for table, columns in our_tables(old, our_schemas()).items():
            if table not in DERIVED:
                lines = lines_of(
                    table, [each for each in columns if (table, each) not in (MAY_BE_RAISED, MAY_BE_EMPTIED)]
                )
                assert set(old.execute(lines)) <= set(new.execute(lines)), table
        assert set() != set(old.execute(KEPT_PULLS)) <= set(new.execute(KEPT_PULLS))
        for query in ANSWERS + (LATER_ANSWERS if "prices.bars" in our_tables(old, our_schemas()) else ()):
            assert set() != set(old.execute(query)) == set(new.execute(query)), query
        assert all(
            next_values(new, our_schemas())[sequence] >= value
            for sequence, value in next_values(old, our_schemas()).items()
        )


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_users_views_on_ours_survive(release, new_database, cli, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_DATABASE_URL", url := warehouse_of(release, new_database))
    with connect(url) as conn:
        ours = scalar(
            conn,
            """SELECT array_agg(schemaname || '.' || viewname) FROM pg_views
               WHERE schemaname IN ('universe', 'finance', 'rates', 'prices', 'filings')""",
        )
        ours += ["universe.listed_on('2022-06-08')", "universe.members_on('sp500', '2022-06-08')"]
        ours += ["finance.statements_on('2022-10-29')", "rates.series('SOFR')", "rates.curve('UST_PAR')"]
        counts = [f"SELECT count(*) FROM public.mine_{number}" for number in range(len(ours))]
        for number, relation in enumerate(ours):
            conn.execute(f"CREATE VIEW public.mine_{number} AS SELECT * FROM {relation}")
        before = [scalar(conn, query) for query in counts]
    cli("db", "upgrade")
    with connect(url) as conn:
        assert [scalar(conn, query) for query in counts] == before
