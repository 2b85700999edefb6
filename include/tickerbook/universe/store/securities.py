"""Giving decided securities their ids, and making the stored eras of a ticker space equal to theirs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta

from tickerbook import clock
from tickerbook.core.receipts import RowCounts
from tickerbook.universe.identity.securities import LISTED, Anchor, Era, Holders, Security, assign_ids
from tickerbook.universe.identity.spelling import all_spellings
from tickerbook.universe.store.era_rows import replace_eras, stored_eras
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

Owned = tuple[int, Era]
MANY_ERAS = 1000


def write_securities(
    conn: Connection,
    space: str,
    securities: Sequence[Security],
    *,
    tickers: Collection[str] | None = None,
    known_at: datetime | None = None,
) -> dict[str, RowCounts]:
    """Write only what differs, and count it by catalog.

    `securities` must be the whole space, ended ones included, or all that ever held any of `tickers`.
    """
    known_at = after_all_known(conn, space, known_at or clock.now())
    ids, leads_to = _give_ids(conn, space, securities, tickers, known_at)
    stored = stored_eras(conn, space, tickers)
    wanted = {(ids[index], era) for index, security in enumerate(securities) for era in security.eras}
    gone, new = sorted(stored.keys() - wanted, key=_order), sorted(wanted - stored.keys(), key=_order)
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


def _order(owned: Owned) -> tuple[int, date, str]:
    return owned[0], owned[1].valid_from or date.min, owned[1].ticker


def latest_knowledge(conn: Connection, space: str) -> datetime | None:
    query = "SELECT max(greatest(known_from, known_to)) FROM universe.beliefs WHERE space = %s"
    latest: datetime | None = scalar(conn, query, [space])
    return latest


def after_all_known(conn: Connection, space: str, moment: datetime) -> datetime:
    """Knowledge only moves forward, so that an answer given with `known_at` never changes."""
    latest = latest_knowledge(conn, space)
    return max(moment, latest + timedelta(microseconds=1)) if latest else moment


def _give_ids(
    conn: Connection, space: str, securities: Sequence[Security], tickers: Collection[str] | None, known_at: datetime
) -> tuple[dict[int, int], dict[int, int | None]]:
    rows = conn.execute(
        """SELECT security_id, anchor_ticker, anchor_day, anchor_key, merged_into, successor_id FROM universe.securities
           WHERE space = %s AND (%s OR anchor_ticker = ANY(%s))""",
        [space, tickers is None, list(tickers or ())],
        prepare=False,
    ).fetchall()
    holders = Holders(securities)
    anchors = {id_: Anchor(ticker, day, key) for id_, ticker, day, key, *_ in rows}
    anchors |= _move_sighted_anchors(conn, holders, anchors)
    ids, leads_to = assign_ids(holders, anchors)
    ids |= _mint(conn, space, {i: s.anchor for i, s in enumerate(securities) if i not in ids}, known_at)
    stored = {id_: (merged_into, successor_id) for id_, *_, merged_into, successor_id in rows}
    wanted: dict[int, tuple[int | None, int | None]] = {}
    for security_id, (merged_into, _) in stored.items():
        survivor = leads_to[security_id] or leads_to.get(merged_into) or merged_into
        wanted[security_id] = (None if survivor == security_id else survivor, None)
    for index, security in enumerate(securities):
        if security.successor and (heir := holders.of(security.successor)) is not None:
            wanted[ids[index]] = (None, ids[heir])
    conn.cursor().executemany(
        "UPDATE universe.securities SET merged_into = %s, successor_id = %s WHERE security_id = %s",
        [(*links, security_id) for security_id, links in wanted.items() if links != stored.get(security_id)],
    )
    return ids, leads_to


def _move_sighted_anchors(conn: Connection, holders: Holders, anchors: Mapping[int, Anchor]) -> dict[int, Anchor]:
    """An id that was minted for a sighted day survives where FINRA's files then show that day as unlisted.

    Its anchor moves to a later day of its stored eras: the first directory that had it, or else its last sighting.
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
    if not anchors:
        return {}
    fresh = conn.execute(
        "SELECT nextval(pg_get_serial_sequence('universe.securities', 'security_id')) FROM generate_series(1, %s)",
        [len(anchors)],
    )
    oldest_first = sorted(anchors, key=lambda i: (anchors[i].day or date.max, anchors[i].ticker, anchors[i].key or ""))
    ids = dict(zip(oldest_first, sorted(security_id for (security_id,) in fresh), strict=True))
    columns = ("security_id", "space", "anchor_ticker", "anchor_day", "anchor_key", "minted_at")
    copy_rows(conn, "universe.securities", columns, ((ids[i], space, *anchors[i], known_at) for i in oldest_first))
    return ids


def _revise_beliefs(conn: Connection, space: str, gone: list[Owned], new: list[Owned], known_at: datetime) -> None:
    before, after = (
        {(era.ticker, security_id, era.valid_from, era.valid_to) for security_id, era in side if era.valid_from}
        for side in (gone, new)
    )
    conn.cursor().executemany(
        """UPDATE universe.beliefs SET known_to = %s WHERE known_to IS NULL
           AND ticker = %s AND security_id = %s AND valid_from = %s AND valid_to IS NOT DISTINCT FROM %s""",
        [(known_at, *belief) for belief in before - after],
    )
    columns = ("ticker", "security_id", "valid_from", "valid_to", "space", "known_from")
    copy_rows(conn, "universe.beliefs", columns, ((*belief, space, known_at) for belief in after - before))


def _log_id_changes(
    conn: Connection, gone: list[Owned], new: list[Owned], leads_to: Mapping[int, int | None], known_at: datetime
) -> None:
    arrived: dict[str, list[Owned]] = defaultdict(list)
    for owned in new:
        arrived[owned[1].ticker].append(owned)
    changes: list[tuple[object, ...]] = []
    for old_id, old in gone:
        for new_id, era in arrived[old.ticker]:
            start = max(old.valid_from or date.min, era.valid_from or date.min)
            end = min(old.valid_to or date.max, era.valid_to or date.max)
            is_merged = leads_to.get(old_id) == new_id
            if old_id != new_id and start < end and (is_merged or (old.valid_from and era.valid_from)):
                days = (start if start > date.min else None, end if end < date.max else None)
                changes.append(
                    (known_at, "merged" if is_merged else "split", old_id, new_id, era.ticker, *days, era.evidence)
                )
    logged = {change[2] for change in changes}
    for old_id, old in gone:  # An undated era can merge into a security that has no era of its ticker.
        if old_id not in logged and leads_to.get(old_id) not in (old_id, None):
            changes.append(
                (known_at, "merged", old_id, leads_to[old_id], old.ticker, old.valid_from, old.valid_to, None)
            )
    columns = ("changed_at", "change", "old_id", "new_id", "ticker", "valid_from", "valid_to", "evidence")
    copy_rows(conn, "universe.id_changes", columns, changes)


def _add_spellings(conn: Connection, eras: Iterable[Era]) -> None:
    rows = {
        (*spelt, era.ticker)
        for era in eras
        if not era.ticker.isalpha()
        for spelt in all_spellings(era.ticker, era.details.kind)
    }
    if rows:
        conn.execute(
            """INSERT INTO universe.spellings (vendor, spelling, ticker)
               SELECT * FROM unnest(%s::text[], %s::text[], %s::text[]) ON CONFLICT DO NOTHING""",
            [list(column) for column in zip(*rows, strict=True)],
        )


def _count(gone: list[Owned], new: list[Owned]) -> dict[str, RowCounts]:
    before = {(era.ticker, era.first_seen or era.valid_from): era for _, era in gone}
    counts: dict[str, RowCounts] = defaultdict(RowCounts)
    for _, era in new:
        old = before.get((era.ticker, era.first_seen or era.valid_from))
        has_ended = old is not None and old.valid_to is None and era.valid_to is not None
        counts[era.catalog] += (
            RowCounts(added=1) if old is None else RowCounts(ended=1) if has_ended else RowCounts(changed=1)
        )
    for key in before.keys() - {(era.ticker, era.first_seen or era.valid_from) for _, era in new}:
        counts[before[key].catalog] += RowCounts(ended=1)
    return counts
