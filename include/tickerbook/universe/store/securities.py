"""Giving the decided securities their ids, and making the stored eras equal to theirs.

An *era* is the time for which a security had one ticker, and its *catalog* is its family, such as equities, ETFs or
coins. In a *space*, a ticker has one holder at a time. Equities and ETFs share one, and the coins have another, so BTC
can be both a fund and a coin.

The rules decide securities without ids. Each id has an *anchor*, the ticker and day for which it was minted, and
belongs to whichever security now holds that ticker on that day. `universe.beliefs` keeps every era that we ever held,
with when.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core.receipts import RowCounts
from tickerbook.universe.identity.securities import LISTED, Anchor, Era, Holders, Security, assign_ids
from tickerbook.universe.identity.spelling import all_spellings
from tickerbook.universe.store.era_rows import replace_eras, stored_eras
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

Owned = tuple[int, Era]  # A security's id, and one of its eras.
MANY_ERAS = 1000  # After adding more than this many, the table's statistics are renewed at once.


class _IdLinks(NamedTuple):
    """The other ids that an id's row in `universe.securities` points to."""

    merged_into: int | None = None  # For a retired id, the one that lives on.
    successor_id: int | None = None  # The security that took its place when it ended.


class _IdChange(NamedTuple):
    """A row of `universe.id_changes`, without its time: some days of a ticker have passed from one id to another."""

    change: str  # `merged` if the old id is retired, and `split` if it lives on.
    old_id: int
    new_id: int
    ticker: str
    valid_from: date | None
    valid_to: date | None
    evidence: str | None


def write_securities(
    conn: Connection,
    space: str,
    securities: Sequence[Security],
    *,
    tickers: Collection[str] | None = None,
    known_at: datetime | None = None,
) -> dict[str, RowCounts]:
    """Store the securities' eras, writing only those that differ. Return the changes, counted by catalog.

    `securities` must be the whole space, ended ones included, or all that ever held any of `tickers`.
    """
    known_at = after_all_known(conn, space, known_at or clock.now())
    ids, leads_to = _give_ids(conn, space, securities, tickers, known_at)
    stored = stored_eras(conn, space, tickers)
    wanted = {(ids[index], era) for index, security in enumerate(securities) for era in security.eras}
    gone = sorted(stored.keys() - wanted, key=_by_id_and_start)
    new = sorted(wanted - stored.keys(), key=_by_id_and_start)
    if gone or new:
        replace_eras(conn, space, [stored[owned] for owned in gone], new)
        _revise_beliefs(conn, space, gone, new, known_at)
        _log_id_changes(conn, gone, new, leads_to, known_at)
        if space == LISTED:
            _add_spellings(conn, (era for _, era in new))
    if len(new) > MANY_ERAS:
        # Until autovacuum comes by, the planner would join thousands of new eras as if they were a handful.
        conn.execute("ANALYZE universe.era_rows")
    return _count(gone, new)


def _by_id_and_start(owned: Owned) -> tuple[int, date, str]:
    security_id, era = owned
    return security_id, era.valid_from or date.min, era.ticker


def latest_knowledge(conn: Connection, space: str) -> datetime | None:
    """The last moment at which a belief about a space's eras began or ended. None if there has never been one."""
    query = "SELECT max(greatest(known_from, known_to)) FROM universe.beliefs WHERE space = %s"
    latest: datetime | None = scalar(conn, query, [space])
    return latest


def after_all_known(conn: Connection, space: str, moment: datetime) -> datetime:
    """The moment, or one just after the last change of belief if that is later.

    No change may be dated before an earlier one, or an answer that was given with `known_at` would change.
    """
    latest = latest_knowledge(conn, space)
    return max(moment, latest + timedelta(microseconds=1)) if latest else moment


def _give_ids(
    conn: Connection, space: str, securities: Sequence[Security], tickers: Collection[str] | None, known_at: datetime
) -> tuple[dict[int, int], dict[int, int | None]]:
    """Give each security the oldest id that is anchored in it, or a new one, and retire the other ids anchored there.

    Return the ids by position in `securities`, and for each stored id the one that it now leads to, if any.
    """
    anchors, stored_links = _stored_ids(conn, space, tickers)
    holders = Holders(securities)
    anchors |= _move_sighted_anchors(conn, holders, anchors)
    ids, leads_to = assign_ids(holders, anchors)
    without_id = {index: security.anchor for index, security in enumerate(securities) if index not in ids}
    ids |= _mint(conn, space, without_id, known_at)

    links = {
        security_id: _IdLinks(merged_into=_survivor_of(security_id, stored.merged_into, leads_to))
        for security_id, stored in stored_links.items()
    }
    for index, security in enumerate(securities):
        successor_index = holders.of(security.successor) if security.successor else None
        if successor_index is not None:
            links[ids[index]] = _IdLinks(successor_id=ids[successor_index])
    conn.cursor().executemany(
        "UPDATE universe.securities SET merged_into = %s, successor_id = %s WHERE security_id = %s",
        [(*wanted, security_id) for security_id, wanted in links.items() if wanted != stored_links.get(security_id)],
    )
    return ids, leads_to


def _stored_ids(
    conn: Connection, space: str, tickers: Collection[str] | None
) -> tuple[dict[int, Anchor], dict[int, _IdLinks]]:
    """The anchor and the links of each id in a space, or of each that is anchored to one of some tickers."""
    rows = conn.execute(
        """SELECT security_id, anchor_ticker, anchor_day, anchor_key, merged_into, successor_id FROM universe.securities
           WHERE space = %s AND (%s OR anchor_ticker = ANY(%s))""",
        [space, tickers is None, list(tickers or ())],
        prepare=False,
    )
    anchors = {}
    links = {}
    for security_id, ticker, day, key, merged_into, successor_id in rows.fetchall():
        anchors[security_id] = Anchor(ticker, day, key)
        links[security_id] = _IdLinks(merged_into, successor_id)
    return anchors, links


def _survivor_of(security_id: int, was_merged_into: int | None, leads_to: Mapping[int, int | None]) -> int | None:
    """The id into which an id is now merged, or None if it is not retired.

    A retired id whose anchor no security holds any more goes on following the id that it was merged into.
    """
    survivor = leads_to[security_id]
    if survivor is None and was_merged_into is not None:
        survivor = leads_to.get(was_merged_into) or was_merged_into
    return None if survivor == security_id else survivor


def _move_sighted_anchors(conn: Connection, holders: Holders, anchors: Mapping[int, Anchor]) -> dict[int, Anchor]:
    """Move the anchors that fall on a day which FINRA's files now show as unlisted. Return the new anchors, by id.

    An id can be minted for a day on which only the fails-to-deliver files showed its security. So that the id
    survives, its anchor moves to a day of its stored eras that still has a holder: the day of the first directory that
    had the era, or else the era's last day.
    """
    adrift = [security_id for security_id, anchor in anchors.items() if anchor.day and holders.of(anchor) is None]
    if not adrift:
        return {}
    query = """SELECT security_id, ticker::text, coalesce(first_seen, valid_to - 1) FROM universe.era_rows
               WHERE security_id IN (SELECT security_id FROM universe.era_rows
                                     WHERE security_id = ANY(%s) AND date_basis = 'sighted')
               ORDER BY valid_from"""
    moved: dict[int, Anchor] = {}
    for security_id, ticker, day in conn.execute(query, [adrift]).fetchall():
        if day and holders.of(Anchor(ticker, day)) is not None:
            moved.setdefault(security_id, Anchor(ticker, day))
    conn.cursor().executemany(
        "UPDATE universe.securities SET anchor_ticker = %s, anchor_day = %s WHERE security_id = %s",
        [(anchor.ticker, anchor.day, security_id) for security_id, anchor in moved.items()],
    )
    return moved


def _mint(conn: Connection, space: str, anchors: Mapping[int, Anchor], known_at: datetime) -> dict[int, int]:
    """Store a new id for each anchor, and return the ids under the anchors' keys. Earlier days get lower ids."""
    if not anchors:
        return {}
    rows = conn.execute(
        "SELECT nextval(pg_get_serial_sequence('universe.securities', 'security_id')) FROM generate_series(1, %s)",
        [len(anchors)],
    )
    new_ids = sorted(security_id for (security_id,) in rows)

    def by_day(index: int) -> tuple[date, str, str]:
        anchor = anchors[index]
        return anchor.day or date.max, anchor.ticker, anchor.key or ""

    ids = dict(zip(sorted(anchors, key=by_day), new_ids, strict=True))
    columns = ("security_id", "space", "anchor_ticker", "anchor_day", "anchor_key", "minted_at")
    new_rows = ((security_id, space, *anchors[index], known_at) for index, security_id in ids.items())
    copy_rows(conn, "universe.securities", columns, new_rows)
    return ids


def _revise_beliefs(conn: Connection, space: str, gone: list[Owned], new: list[Owned], known_at: datetime) -> None:
    """End our belief in the eras that are gone, and begin it in the new. A change of details alone alters no belief."""
    before = _beliefs_in(gone)
    after = _beliefs_in(new)
    conn.cursor().executemany(
        """UPDATE universe.beliefs SET known_to = %s WHERE known_to IS NULL
           AND ticker = %s AND security_id = %s AND valid_from = %s AND valid_to IS NOT DISTINCT FROM %s""",
        [(known_at, *belief) for belief in before - after],
    )
    columns = ("ticker", "security_id", "valid_from", "valid_to", "space", "known_from")
    copy_rows(conn, "universe.beliefs", columns, ((*belief, space, known_at) for belief in after - before))


def _beliefs_in(eras: list[Owned]) -> set[tuple[str, int, date, date | None]]:
    """What `universe.beliefs` keeps of each dated era: its ticker, its security and its days."""
    return {(era.ticker, security_id, era.valid_from, era.valid_to) for security_id, era in eras if era.valid_from}


def _log_id_changes(
    conn: Connection, gone: list[Owned], new: list[Owned], leads_to: Mapping[int, int | None], known_at: datetime
) -> None:
    """Log the days of a ticker that have passed from one id to another, for users who have stored the old id."""
    changes = _days_that_changed_id(gone, new, leads_to)
    logged = {change.old_id for change in changes}
    # An undated era can merge into a security that has no era of its ticker, so that no days show the merge.
    for old_id, era in gone:
        survivor = leads_to.get(old_id)
        if old_id not in logged and survivor is not None and survivor != old_id:
            changes.append(_IdChange("merged", old_id, survivor, era.ticker, era.valid_from, era.valid_to, None))
    columns = ("changed_at", *_IdChange._fields)
    copy_rows(conn, "universe.id_changes", columns, [(known_at, *change) for change in changes])


def _days_that_changed_id(gone: list[Owned], new: list[Owned], leads_to: Mapping[int, int | None]) -> list[_IdChange]:
    """A change for each era that is gone and each new one that has some of its days and ticker under another id."""
    new_by_ticker: dict[str, list[Owned]] = defaultdict(list)
    for new_id, era in new:
        new_by_ticker[era.ticker].append((new_id, era))
    changes = []
    for old_id, old in gone:
        for new_id, era in new_by_ticker[old.ticker]:
            start = max(old.valid_from or date.min, era.valid_from or date.min)
            end = min(old.valid_to or date.max, era.valid_to or date.max)
            if old_id == new_id or start >= end:
                continue
            is_merged = leads_to.get(old_id) == new_id
            # An undated era seems to share days with every other, so it can show a merge but no split.
            if is_merged or (old.valid_from and era.valid_from):
                change = "merged" if is_merged else "split"
                valid_from = None if start == date.min else start
                valid_to = None if end == date.max else end
                changes.append(_IdChange(change, old_id, new_id, era.ticker, valid_from, valid_to, era.evidence))
    return changes


def _add_spellings(conn: Connection, eras: Iterable[Era]) -> None:
    """Store how each vendor spells the eras' tickers that have a suffix, so that a read finds BRK.B as BRK-B."""
    rows = {
        (vendor, spelling, era.ticker)
        for era in eras
        if not era.ticker.isalpha()
        for vendor, spelling in all_spellings(era.ticker, era.details.kind)
    }
    if rows:
        conn.execute(
            """INSERT INTO universe.spellings (vendor, spelling, ticker)
               SELECT * FROM unnest(%s::text[], %s::text[], %s::text[]) ON CONFLICT DO NOTHING""",
            [list(column) for column in zip(*rows, strict=True)],
        )


def _count(gone: list[Owned], new: list[Owned]) -> dict[str, RowCounts]:
    """By catalog, how many eras were added, changed and ended. A new row that starts as a gone one did is that era."""
    before = {_ticker_and_start(era): era for _, era in gone}
    counts: dict[str, RowCounts] = defaultdict(RowCounts)
    for _, era in new:
        old = before.get(_ticker_and_start(era))
        if old is None:
            counts[era.catalog].added += 1
        elif old.valid_to is None and era.valid_to is not None:
            counts[era.catalog].ended += 1
        else:
            counts[era.catalog].changed += 1
    for removed in before.keys() - {_ticker_and_start(era) for _, era in new}:
        counts[before[removed].catalog].ended += 1
    return counts


def _ticker_and_start(era: Era) -> tuple[str, date | None]:
    return era.ticker, era.first_seen or era.valid_from
