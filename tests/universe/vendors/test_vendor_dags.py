"""Every universe DAG, through `dag.test()`, with all keys, with none, and with plans that lack endpoints."""

import gzip
import logging
from urllib.parse import quote, quote_plus

import pytest

from tests.keyed.eodhd import EODHD
from tests.keyed.fmp import FMP
from tickerbook.sandbox.bitstamp import BITSTAMP
from tickerbook.sandbox.market import ADDS_DELETES, DIRECTORY
from tickerbook.sandbox.openfigi import OPENFIGI
from tickerbook.sandbox.server import Reply
from tickerbook.settings import load_settings
from tickerbook.warehouse.connection import connect

BUILDS = ("universe_build", "universe_changes_build", "universe_delisted_build")
UPDATES = ("universe_changes_update", "universe_update", "listed_universe_update")
REPAIRS = ("universe_changes_repair", "universe_repair", "listed_universe_repair")
SIZES = "SELECT catalog, count(*) FROM universe.eras GROUP BY catalog"


@pytest.mark.parametrize(
    ("setup", "sizes", "members"),
    [
        ("all keys", {"equity": 8, "etf": 2, "index": 3, "crypto": 6, "commodity": 2}, 3),
        ("no keys", {"equity": 6, "etf": 1, "crypto": 3}, 0),
        ("small plans", {"equity": 8, "etf": 2, "index": 3, "crypto": 6, "commodity": 2}, 0),
    ],
)
def test_every_dag_runs(
    setup, sizes, members, vendors, market, sandbox, keys, run_dag, travel, rows, resolve, open_issues
):
    keys(*(() if setup == "no keys" else ("fmp", "eodhd", "openfigi")))
    if setup == "small plans":
        vendors.fmp.plan, vendors.eodhd.lacking = "free", {"symbol-change-history", "id-mapping"}
    for dag_id in BUILDS:
        assert set(run_dag(dag_id).states.values()) == {"success"}
    travel("2022-06-09T18:00")
    market.rename("FB", "META", is_filed=False, name="Another Name - Class A Common Stock")
    for outage in (ADDS_DELETES, BITSTAMP, DIRECTORY):
        sandbox.fail(outage)
    for dag_id in UPDATES:
        assert not run_dag(dag_id).failed
    # The other vendors' coins land, where there are any.
    kind, key = (
        ("unread", "universe.crypto_universe")
        if setup == "no keys"
        else ("degraded", "universe.crypto_universe:bitstamp")
    )
    assert key in open_issues(kind)
    sandbox.heal()
    for dag_id in REPAIRS:
        assert set(run_dag(dag_id).states.values()) == {"success"}

    assert open_issues("unread") == open_issues("degraded") == []
    assert resolve("META", "2022-06-09") == resolve("FB", "2022-06-06") is not None
    assert dict(rows(SIZES)) == sizes
    assert rows("SELECT count(security_id) FROM universe.memberships") == [(members,)]


def test_failing_calls_leave_no_key_anywhere(vendors, all_keys, sandbox, run_dag, conn, rows, capfd, caplog):
    from airflow.configuration import conf

    secrets = [load_settings().key(vendor) for vendor in ("fmp", "eodhd", "openfigi")]
    spellings = [spell(secret) for secret in secrets for spell in (str, quote, quote_plus)]
    echo = " ".join(spellings)
    caplog.set_level(logging.DEBUG, "urllib3")
    sandbox.fail(f"{FMP}profile", Reply(f"no such key {echo}", 500))
    sandbox.fail(f"{FMP}index-list", Reply(f'{{"Error Message": "{echo}"}}'))
    sandbox.fail(f"{FMP}commodities-list", Reply(f"<html>{echo}</html>"))
    sandbox.fail(f"{EODHD}exchange-symbol-list/CC", "cut")
    sandbox.fail(f"{EODHD}id-mapping", Reply(echo, 401))
    sandbox.fail(OPENFIGI, Reply(echo, 400))
    assert not run_dag("universe_build").failed
    assert run_dag("universe_repair").failed == ["fail_if_still_unread"]

    stored = [rows(f"SELECT t::text FROM ops.{table} t") for table in ("pulls", "receipts", "issues")]
    bodies = [gzip.decompress(body) for (body,) in rows("SELECT gzipped FROM ops.bodies")]
    with connect(conf.get("database", "sql_alchemy_conn")) as metadata:
        xcoms = metadata.execute("SELECT value::text FROM xcom").fetchall()
    everything = repr([stored, bodies, xcoms, capfd.readouterr(), caplog.text])
    assert "no such key ***" in everything
    assert "unanswered" in repr(xcoms)
    assert sandbox.calls_to(EODHD)[0].query["api_token"] == secrets[1]
    assert [spelling for spelling in spellings if spelling in everything] == []
