"""A table is as fresh as its data, and an issue follows its cause."""

from datetime import timedelta

import pytest

from tickerbook import clock
from tickerbook.core.fetch import fetch
from tickerbook.core.health import table_health, why_check_fails
from tickerbook.core.issues import Issue, close_by_id, open_keys, reconcile_issues
from tickerbook.core.landing import landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.source import Source
from tickerbook.errors import KeyRejectedError, LeftOutError, SourceError, UnreadError
from tickerbook.transport.messages import Answer

TABLE = "example.table"
GOOD = Source("good", "vendor", lambda *_: [Answer(b"rows")], lambda *_: None)


def failing(error):
    def ask(*_):
        raise error

    return Source("list", "vendor", ask, lambda *_: None)


def land(run, fetched):
    with landing(run, TABLE) as work:
        work.file_receipt(TABLE, RowCounts(), fetched)


def health(run):
    return table_health(run.conn, TABLE, clock.now() - timedelta(days=2), "example_update")


def outage(run):
    with pytest.raises(UnreadError):
        fetch(run, [TABLE], [failing(SourceError("down"))])


def test_closing_an_outage_does_not_end_it(new_run, rows, travel):
    travel("2022-06-06T18:00")
    land(run := new_run("good_job"), fetch(run, [TABLE], [GOOD]))
    outage(failed := new_run("failed_job"))
    close_by_id(run.conn, [1], "ann", "seen")
    outage(failed)
    line = health(run)
    assert (line.state, line.job, line.run_id) == ("unread", "failed_job", failed.run_id)
    assert "list: down (since 2022-06-06 18:00 EDT). The stored rows stay." in line.note
    assert rows("SELECT closed_by, resolution FROM ops.issues") == [("ann", "closed by ann: seen")]
    land(run, fetch(run, [TABLE], [GOOD]))
    assert health(run).state == "fresh"
    outage(failed)
    assert open_keys(run.conn, "unread") == [TABLE]


def test_an_old_fetch_that_lands_late_makes_nothing_fresh(run, travel):
    travel("2022-06-06T18:00")
    old = fetch(run, [TABLE], [GOOD])
    travel("2022-06-27T18:00")
    land(run, old)
    assert health(run).state == "stale"
    assert health(run).note.startswith("last read 2022-06-06 18:00 EDT: example_update is overdue")


@pytest.mark.parametrize("was_ever_read", [True, False])
def test_a_rejected_key_turns_its_table_stale(was_ever_read, run, travel):
    rejected = [GOOD, failing(KeyRejectedError("the key is rejected"))]
    travel("2022-06-06T18:00")
    land(run, fetch(run, [TABLE], [GOOD] if was_ever_read else rejected))
    for day, state in (("07", "degraded"), ("09", "stale")):
        travel(f"2022-06-{day}T18:00")
        land(run, fetch(run, [TABLE], rejected))
        assert health(run).state == state
    assert "the key is rejected" in health(run).note and "overdue" not in health(run).note


def test_a_landing_that_asked_nobody_is_not_a_first_landing(run):
    land(run, fetch(run, [TABLE], [failing(LeftOutError("no key"))]))
    assert (health(run).state, why_check_fails([health(run)])) == ("no source", "Nothing has landed yet.")


def test_an_issue_returns_with_its_cause_unless_a_person_closed_it(conn, rows):
    def present(*keys):
        reconcile_issues(conn, "odd", [Issue("odd", key, "warning", "It is odd.") for key in keys], "it is even")
        return sorted(open_keys(conn, "odd"))

    assert present("mended", "known") == ["known", "mended"]
    close_by_id(conn, [rows("SELECT issue_id FROM ops.issues WHERE key = 'known'")[0][0]], "ann")
    assert (present("mended", "known"), present(), present("mended", "known")) == (["mended"], [], ["mended"])
    assert rows("SELECT key, closed_by FROM ops.issues WHERE closed_at IS NOT NULL ORDER BY 1") == [
        ("known", "ann"),
        ("mended", None),
    ]
