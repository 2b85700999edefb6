"""An earlier release stored no choice of history, so the upgrade reads it from the traces of the builds."""

from datetime import date

import pytest
from psycopg.types.json import Jsonb

from tickerbook.areas import our_schemas
from tickerbook.warehouse import migrate, pulls
from tickerbook.warehouse.connection import connect

BUILD, UPDATE = "universe_history_build", "universe_history_update"
IN_2022, IN_2024 = date(2022, 4, 15), date(2024, 1, 1)


def receipt(table, run_id="first", job=BUILD, since=None, degraded=None):
    return lambda conn: conn.execute(
        """INSERT INTO ops.receipts (table_name, job, run_id, fetch_began_at, landed_at, window_start, sources_read,
               left_out, degraded, rows_added, rows_changed, rows_ended, duration, is_complete, pull_ids)
           VALUES (%s, %s, %s, now(), now(), %s, '{sec_fails}', '{}', %s, 0, 0, 0, '0', true, '{}')""",
        [f"universe.{table}", job, run_id, since, Jsonb(degraded or {})],
    )


def unread(table, job=BUILD):
    return lambda conn: conn.execute(
        """INSERT INTO ops.issues (kind, key, severity, table_name, detail, evidence, opened_at, last_seen_at)
           VALUES ('unread', %(table)s, 'error', %(table)s, '', %(evidence)s, now(), now())""",
        {"table": f"universe.{table}", "evidence": Jsonb({"job": job, "run_id": "first"})},
    )


def file(period):
    return lambda conn: pulls.archive(conn, "sec_fails", f"files/data/cnsfails{period}.zip", b"")


CUT_SHORT = receipt("cusips", degraded={"sec_fails": "HTTP 403"})
TRACES = {
    "never asked": ([receipt("issuers", job=UPDATE), unread("coverage", job=UPDATE)], {}),
    "whole": ([file("202205a"), file("202204b_0"), receipt("cusips")], {"fails": IN_2022}),
    "throttled": ([file("202205a"), CUT_SHORT, receipt("cusips", "night", UPDATE)], {"fails": None}),
    "throttled, beside the archives": (
        [receipt("coverage", since=IN_2022), file("202205a"), CUT_SHORT],
        {"archives": IN_2022, "fails": IN_2022},
    ),
    "killed": ([file("202205a")], {"fails": None}),
    "whole, and a wider one killed": ([file("202401a"), receipt("cusips"), file("202312a")], {"fails": None}),
    "two builds": (
        [receipt("coverage", since=IN_2022), receipt("coverage", "second", since=IN_2024), receipt("index_coverage")],
        {"archives": IN_2022, "members": None},
    ),
    "unread": ([unread("coverage"), unread("cusips")], {"archives": None, "fails": None}),
}


@pytest.mark.parametrize(("traces", "choices"), TRACES.values(), ids=TRACES)
def test_the_choice_is_inferred(traces, choices, new_database):
    with connect(url := new_database("template0")) as conn, migrate.migrating(conn, our_schemas()) as migrate_to:
        migrate_to("0014")
    with connect(url) as conn:
        for leave in traces:
            leave(conn)
        migrate.upgrade(url, our_schemas())
        assert dict(conn.execute("SELECT source, since FROM universe.history_choices").fetchall()) == choices
