import pytest

from tickerbook.core.fetch import fetch
from tickerbook.core.source import Source
from tickerbook.errors import SourceError, TickerbookError, UnreadError
from tickerbook.transport.messages import Answer
from tickerbook.warehouse import pulls


def test_a_body_is_stored_once_and_pruned_unless_it_is_kept(conn, rows, travel):
    travel("2022-01-03T18:00")
    body = b"rows\n" * 10_000
    bulky, copy = (pulls.archive(conn, "list", "request", body) for _ in range(2))
    kept = pulls.archive(conn, "directory", "request", b"today only", keep_forever=True)
    assert rows("SELECT count(*), max(length(gzipped)) < 1000 FROM ops.bodies") == [(2, True)]
    assert (pulls.prune(conn), pulls.load(conn, copy).body) == (0, body)
    travel("2022-02-03T18:00")
    assert (pulls.prune(conn), pulls.load(conn, kept).body) == (1, b"today only")
    with pytest.raises(TickerbookError, match="no longer in the archive"):
        pulls.load(conn, bulky)


def test_a_source_that_never_lands_does_not_fill_the_archive(run, rows, travel):
    def ask(*_):
        yield Answer(f"<html>Down on {day}</html>".encode())
        raise SourceError("expected JSON")

    for day in ("2022-01-03", "2022-02-03", "2022-03-07"):
        travel(day)
        with pytest.raises(UnreadError):
            fetch(run, ["rates.boc"], [Source("boc", "vendor", ask, lambda *_: None)])
    assert rows("SELECT count(*) FROM ops.bodies") == [(1,)]
