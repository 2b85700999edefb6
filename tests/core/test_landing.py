import pytest

from tickerbook.core.fetch import fetch
from tickerbook.core.health import table_health
from tickerbook.core.landing import landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.source import Source
from tickerbook.errors import KeyRejectedError, LeftOutError, SourceError, UnreadError
from tickerbook.transport.messages import Answer

TABLE = "example.table"
GOOD = Source("good", "vendor", lambda *_: [Answer(b"rows")], lambda *_: None)


def failing(name, error, **options):
    def ask(*_):
        raise error

    return Source(name, "vendor", ask, lambda *_: None, **options)


def land(run, step):
    with landing(run, TABLE) as work:
        work.file_receipt(TABLE, RowCounts(added=1), step)
    return table_health(run.conn, TABLE, due=None).state


def test_each_source_is_read_left_out_or_degraded(new_run, rows, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "Off, other")
    run = new_run()
    sources = [
        GOOD,
        failing("off_list", AssertionError()),
        failing("keyless", LeftOutError("no key")),
        failing("detail", SourceError("down"), is_required=False),
        failing("rejected", KeyRejectedError("bad key")),
    ]
    assert land(run, fetch(run, [TABLE], sources)) == "degraded"
    assert rows("SELECT sources_read, left_out, degraded FROM ops.receipts") == [
        (["good"], {"off_list": "switched off", "keyless": "no key"}, {"detail": "down", "rejected": "bad key"})
    ]
    assert (
        land(
            run,
            fetch(
                run, [TABLE], [Source(name, "vendor", GOOD.request, lambda *_: None) for name in ("detail", "rejected")]
            ),
        )
        == "fresh"
    )


def test_only_a_fetch_newer_than_the_outage_closes_it_and_it_can_recur(run, rows):
    def outage():
        with pytest.raises(UnreadError):
            fetch(run, [TABLE], [failing("list", SourceError("down"))])

    outage()
    between = fetch(run, [TABLE], [GOOD])
    outage()
    assert land(run, between) == "unread"
    assert land(run, fetch(run, [TABLE], [GOOD])) == "fresh"
    outage()
    assert rows("SELECT closed_at IS NULL FROM ops.issues ORDER BY issue_id") == [(False,), (True,)]


def test_a_landing_is_all_or_nothing(run, rows):
    with pytest.raises(ZeroDivisionError), landing(run, TABLE) as work:
        work.file_receipt(TABLE, RowCounts())
        raise ZeroDivisionError
    assert rows("TABLE ops.receipts") == []
