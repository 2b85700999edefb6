"""Observing again the days of a retracted or restored directory, or SEC file."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import pairwise
from typing import Any

from tickerbook.core.landing import Landing
from tickerbook.errors import SourceError
from tickerbook.universe.identity.evidence import DIRECTORY, Evidence
from tickerbook.universe.listed import captures, sec
from tickerbook.universe.listed.grace import apply_grace
from tickerbook.universe.listed.tables import decide_again
from tickerbook.universe.store.evidence import (
    DirectoryOrigin,
    drop_eve,
    forget,
    load_evidence,
    observe,
    store_first_file_as_eve,
)
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, scalar


def replay_directories(work: Landing, pull_ids: Sequence[int]) -> None:
    conn, evidence = work.run.conn, load_evidence(work.run.conn)
    drop_eve(conn, evidence)
    # A directory that came after a later-dated one was dropped, and counts once that one is gone.
    query = "SELECT array_agg(DISTINCT day) FROM universe.standing_captures WHERE NOT is_pending AND day <> ALL(%s)"
    for day in sorted({*_days_of(conn, pull_ids), *(scalar(conn, query, [evidence.directory.days]) or ())}):
        origin = _origin(conn, DIRECTORY, day)
        if not (landed := captures.landed_on(conn, day)):
            forget(conn, evidence, DIRECTORY, day)
            conn.execute("DELETE FROM universe.screener_absences WHERE since = %s", [day])
            continue
        listings = captures.load(conn, landed[-1]).continuing(evidence.directory.snapshot(day))
        if landed[-1].source != DIRECTORY:
            listings = apply_grace(evidence, listings, {}, day).listings
        observe(
            conn, evidence, DIRECTORY, day, listings, origin, is_partial=captures.is_partial(conn, landed[-1].pull_id)
        )
    _restore_eve(conn, evidence)
    work.file_changes(decide_again(conn, evidence))


def replay_sec_files(source: str, work: Landing, pull_ids: Sequence[int]) -> None:
    conn, evidence = work.run.conn, load_evidence(work.run.conn)
    for day in _days_of(conn, pull_ids):
        snapshot: dict[str, Any] = {}
        for pull_id in pulls.standing(conn, source, day):
            pull = pulls.load(conn, pull_id)
            with suppress(SourceError):  # A bad answer is archived too, and never landed.
                snapshot |= sec.read(source, pull.request, pull.body)
        if snapshot:
            observe(conn, evidence, source, day, snapshot, _origin(conn, source, day))
        else:
            forget(conn, evidence, source, day)
    work.file_changes(decide_again(conn, evidence))


def _days_of(conn: Connection, pull_ids: Sequence[int]) -> list[date]:
    return list(scalar(conn, "SELECT array_agg(DISTINCT day) FROM ops.pulls WHERE pull_id = ANY(%s)", [list(pull_ids)]))


def _origin(conn: Connection, source: str, day: date) -> DirectoryOrigin:
    query = "SELECT origin FROM universe.known_days WHERE (source, day) = (%s, %s) ORDER BY known_to DESC LIMIT 1"
    return scalar(conn, query, [source, day]) or "live"


def _restore_eve(conn: Connection, evidence: Evidence) -> None:
    """The first day may now be another, or have other directories."""
    drop_eve(conn, evidence)
    first = [each for day in evidence.directory.days[:1] for each in captures.landed_on(conn, day)]
    whole = (each for each in first if not captures.is_partial(conn, each.pull_id))
    for earlier, later in pairwise(captures.load(conn, each).listings for each in whole):
        if earlier.keys() != later.keys():
            store_first_file_as_eve(conn, evidence, earlier)
            return
