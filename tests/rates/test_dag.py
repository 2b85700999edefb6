import pytest

from tickerbook.core.health import area_health
from tickerbook.rates.sources.registry import BUILT_IN
from tickerbook.rates.spec import RATES


def states(outcome, task):
    return sorted(state for name, state in outcome.states.items() if name.startswith(task))


def test_a_first_run_loads_everything_and_the_next_has_nothing_due(run_dag, publishers, travel, conn, rows):
    travel("2022-01-20 19:00")
    first = run_dag("rates_update")
    assert states(first, "update.land") == ["success"] * len(BUILT_IN)
    assert first.states["verify"] == "success"
    assert {line.state for line in area_health(conn, RATES)} == {"fresh"}
    assert rows("SELECT kind, detail FROM ops.issues") == []
    assert rows("SELECT subject FROM rates.subjects EXCEPT SELECT subject FROM rates.observations") == []

    publishers.calls.clear()
    second = run_dag("rates_update")
    assert (second.failed, second.states["verify"], publishers.calls) == ([], "skipped", [])


def test_one_publishers_failure_stops_no_other(run_dag, publishers, travel, conn, rows):
    travel("2022-01-20 19:00")
    publishers.fail("www.bankofengland.co.uk", "html")
    conn.execute("ALTER TABLE rates.series_keys ADD CHECK (dataset <> 'boc')")
    outcome = run_dag("rates_update", datasets=["boe", "boc", "nyfed"], start="2022-01-10", end="2022-01-14")
    assert [outcome.states[f"update.land[{label}]"] for label in (0, "boc", "nyfed")] == [
        "skipped",
        "failed",
        "success",
    ]
    assert (outcome.states["verify"], outcome.states["none_failed"]) == ("success", "upstream_failed")
    assert rows("SELECT table_name FROM ops.issues WHERE kind = 'unread' ORDER BY 1") == [
        ("rates.boc",),
        ("rates.boe",),
    ]
    stored = rows("SELECT dataset, min(business_date)::text, max(business_date)::text FROM rates.versions GROUP BY 1")
    assert stored == [("nyfed", "2022-01-10", "2022-01-14")]


@pytest.mark.parametrize(("task", "needed"), [("plan", "wants"), ("verify", "observations")])
def test_a_failed_plan_or_verify_is_unread_until_a_run_gets_through(
    task, needed, run_dag, publishers, travel, conn, monkeypatch
):
    travel("2022-01-20 19:00")
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "ust,nyfed,ecb,boe,fred")
    if task == "plan":
        run_dag("rates_update")
    conn.execute(f"ALTER TABLE rates.{needed} RENAME TO away")
    assert run_dag("rates_update").failed == [task]
    conn.execute(f"ALTER TABLE rates.away RENAME TO {needed}")
    assert [line.name for line in area_health(conn, RATES) if line.state == "unread"] == ["rates.observations"]
    publishers.calls.clear()
    assert (run_dag("rates_update").states["verify"], publishers.calls) == ("success", [])
    assert [line.name for line in area_health(conn, RATES) if line.state == "unread"] == []


@pytest.mark.parametrize("conf", [{"datasets": ["libor"]}, {"start": "2022-02-01", "end": "2022-01-01"}])
def test_bad_params_fail_the_plan_and_ask_nobody(run_dag, publishers, conf):
    assert run_dag("rates_update", **conf).failed == ["plan"]
    assert publishers.calls == []


def test_a_runs_conf_does_not_reach_the_next_run(run_dag, publishers, travel, rows):
    travel("2022-01-20 19:00")
    run_dag("rates_update", datasets=["boc"], end="2022-01-05")
    run_dag("rates_update", datasets=["boc"])
    assert rows("SELECT max(business_date)::text FROM rates.versions") == [("2022-01-19",)]
