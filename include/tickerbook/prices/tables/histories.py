"""Loading securities' histories, and writing what has changed in them. A replaced bar or action is kept apart."""

from collections.abc import Mapping, Sequence
from datetime import date
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from tickerbook import clock
from tickerbook.core.receipts import RowCounts
from tickerbook.prices.rules.agreement import are_same, are_same_price
from tickerbook.prices.rules.bars import (
    BAR,
    DAY_ZERO,
    STORED_BAR,
    Action,
    ActionKey,
    ActionKind,
    Actions,
    Bars,
    History,
    Mark,
    PriceDoubt,
    Rank,
    as_date,
    day_number,
    is_split,
    no_bars,
    shared_places,
)
from tickerbook.prices.rules.returns import USUAL_VOLUME_BARS, payouts
from tickerbook.prices.tables.copying import copy_by_series
from tickerbook.prices.tables.sources import load_origins
from tickerbook.warehouse.connection import Connection, copy_rows

BEFORE_EVERY_DAY = -100_000  # As a day's number, it loads a whole history.
_STORED_FIELDS = STORED_BAR.names or ()
_STORED_COLUMNS = ", ".join((*_STORED_FIELDS, "series_id"))


class SeriesChange(NamedTuple):
    series_id: int
    old: History
    new: History


class Written(NamedTuple):
    bars: RowCounts
    actions: RowCounts


def load_histories(conn: Connection, since: Mapping[int, int]) -> dict[int, History]:
    """Load each series' history from its day in `since` on, with enough earlier bars to judge the first move."""
    params = {
        "ids": list(since),
        "days": [as_date(day) for day in since.values()],
        "context": USUAL_VOLUME_BARS + 1,
        "zero": DAY_ZERO,
    }
    wanted = "unnest(%(ids)s::int[], %(days)s::date[]) AS wanted (id, since)"
    rows = conn.execute(
        f"""SELECT {_STORED_COLUMNS.replace("day", "day - %(zero)s")} FROM {wanted}, LATERAL (
                (SELECT * FROM prices.bars WHERE series_id = id AND day < since ORDER BY day DESC LIMIT %(context)s)
                UNION ALL SELECT * FROM prices.bars WHERE series_id = id AND day >= since) b ORDER BY series_id, day""",
        params,
        binary=True,
    ).fetchall()
    found = np.array(rows, dtype=[*STORED_BAR.descr, ("series_id", "i4")])
    origins = load_origins(conn)
    all_bars = no_bars(len(found))
    all_bars[list(_STORED_FIELDS)] = found[list(_STORED_FIELDS)]
    origins.describe(all_bars)
    ids, starts = np.unique(found["series_id"], return_index=True)
    bars = dict(zip(ids.tolist(), np.split(all_bars, starts[1:]), strict=False))
    # The actions reach as far back as the bars do.
    first_days = {each: min(day, bars[each]["day"][0]) if each in bars else day for each, day in since.items()}
    actions = load_actions(conn, first_days)
    doubts = _load_doubts(conn, list(since), "doubt")
    disputes = _load_doubts(conn, list(since), "dispute")
    return {
        each: History(bars.get(each, no_bars()), actions[each], doubts.get(each), disputes.get(each)) for each in since
    }


def load_actions(conn: Connection, since: Mapping[int, int]) -> dict[int, dict[ActionKey, Action]]:
    """Load each series' present actions, from its day in `since` on."""
    actions = {each: dict[ActionKey, Action]() for each in since}
    origins = load_origins(conn)
    for series_id, day, kind, value, source, pull_id in conn.execute(
        """SELECT series_id, ex_date - %s, kind, value, source, pull_id
           FROM unnest(%s::int[], %s::date[]) AS wanted (id, since)
           JOIN prices.action_rows ON series_id = id AND ex_date >= since WHERE replaced_at IS NULL""",
        [DAY_ZERO, list(since), [as_date(day) for day in since.values()]],
    ):
        if kind in ("split", "price_factor"):  # The rules know both as ratios.
            kind = "ratio"
        actions[series_id][day, kind] = Action(value, source, pull_id, origins.by_id[source].rank)
    return actions


def _load_doubts(conn: Connection, series_ids: list[int], column: str) -> dict[int, PriceDoubt]:
    """By series, the text and day in one pair of columns of `prices.series`: "doubt" or "dispute"."""
    query = f"SELECT series_id, {column}_day, {column} FROM prices.series WHERE series_id = ANY(%s) AND {column} > ''"
    return {series_id: PriceDoubt(day_number(day), what) for series_id, day, what in conn.execute(query, [series_ids])}


def write_histories(conn: Connection, changes: Sequence[SeriesChange]) -> Written:
    """Write the difference between each series' old history and its new one, and count the bars and actions."""
    # In the index's order, which fills its pages.
    changes = sorted((change for change in changes if change.new is not change.old), key=attrgetter("series_id"))
    written = Written(_write_bars(conn, changes), _write_actions(conn, changes))
    _write_payouts(conn, changes)
    _write_unknown_dividend_ends(conn, changes)
    _write_series(conn, changes)
    return written


def _write_series(conn: Connection, changes: Sequence[SeriesChange]) -> None:
    """Update each series' first day, its doubts, and the last day that a vendor's history has given it.

    That last day is looked for only among the bars that were loaded. A series may have no vendor's bar at all, and a
    search would then read all its bars.
    """
    doubts = [change.new.doubt for change in changes]
    disputes = [change.new.dispute for change in changes]
    loaded_from = [min([*change.old.bars["day"][:1], *change.new.bars["day"][:1]], default=0) for change in changes]
    conn.execute(
        """UPDATE prices.series s SET
                first_day = (SELECT min(day) FROM prices.bars WHERE series_id = id),
                settled_until = coalesce(
                    (SELECT max(day) FROM prices.bars WHERE series_id = id AND day >= loaded_from
                     AND source = ANY(ARRAY(SELECT source_id FROM prices.sources
                                            WHERE rank >= prices.rank_history() AND rank < prices.rank_users_file()))),
                    CASE WHEN settled_until < loaded_from THEN settled_until END),
                (doubt_day, doubt, dispute_day, dispute) = (new.doubt_day, new.doubt, new.dispute_day, new.dispute)
            FROM unnest(%s::int[], %s::date[], %s::date[], %s::text[], %s::date[], %s::text[])
                 AS new (id, loaded_from, doubt_day, doubt, dispute_day, dispute) WHERE s.series_id = id""",
        [
            [change.series_id for change in changes],
            list(map(as_date, loaded_from)),
            [as_date(doubt.day) if doubt else None for doubt in doubts],
            [doubt.what if doubt else None for doubt in doubts],
            [as_date(dispute.day) if dispute else None for dispute in disputes],
            [dispute.what if dispute else None for dispute in disputes],
        ],
        prepare=False,
    )


def _write_bars(conn: Connection, changes: Sequence[SeriesChange]) -> RowCounts:
    """Delete the bars that have changed or gone, and copy in those that have changed or are new."""
    counts = RowCounts()
    to_delete: list[tuple[int, int, bool]] = []  # A series, a day, and whether the bar is kept as an old version.
    to_add: dict[int, Bars] = {}
    for series_id, before, after in changes:
        if not len(before.bars):
            to_add[series_id] = after.bars
            counts.added += len(after.bars)
            continue
        in_before, in_after = shared_places(before.bars["day"], after.bars["day"])
        old = before.bars[in_before]
        new = after.bars[in_after]
        differs = old.view(f"V{BAR.itemsize}") != new.view(f"V{BAR.itemsize}")  # As bytes, a NaN equals a NaN.
        # An old version is worth keeping if a figure was corrected. For a quote or the screener, only the close counts.
        is_uncorrected = np.where(
            old["rank"] <= Rank.SCREENER, are_same_price(old["close"], new["close"]), are_same(old, new, scale=0)
        )
        gone_days = np.delete(before.bars["day"], in_before).tolist()
        changed = zip(old["day"][differs].tolist(), (~is_uncorrected[differs]).tolist(), strict=True)
        to_delete += [(series_id, day, True) for day in gone_days]
        to_delete += [(series_id, day, is_kept) for day, is_kept in changed]
        to_add[series_id] = np.delete(after.bars, in_after[~differs])
        counts += RowCounts(len(after.bars) - len(in_before), int(differs.sum()), len(gone_days))
    if to_delete:
        series_ids, days, are_kept = map(list, zip(*to_delete, strict=True))
        conn.execute(
            """WITH gone AS (
                   DELETE FROM prices.bars b USING unnest(%s::int[], %s::int[], %s::bool[]) AS old (id, number, is_kept)
                   WHERE b.series_id = id AND b.day = %s::date + number RETURNING b, is_kept)
               INSERT INTO prices.replaced_bars SELECT (b).*, %s FROM gone WHERE is_kept""",
            [series_ids, days, are_kept, DAY_ZERO, clock.now()],
            prepare=False,
        )
    copy_by_series(conn, "prices.bars", to_add, _STORED_FIELDS)
    return counts


class _ActionRow(NamedTuple):
    series_id: int
    ex_date: date
    kind: str
    value: float
    source: int
    pull_id: int


def _write_actions(conn: Connection, changes: Sequence[SeriesChange]) -> RowCounts:
    """Mark the actions that have changed or gone as replaced, and add those that have changed or are new."""
    counts = RowCounts()
    gone: list[_ActionRow] = []
    new: list[_ActionRow] = []
    for series_id, before, after in changes:
        was = before.actions
        now = after.actions
        if was == now:
            continue
        gone += _action_rows(series_id, was, unless_in=now)
        new += _action_rows(series_id, now, unless_in=was)
        changed = sum(key in now and now[key] != action for key, action in was.items())
        counts += RowCounts(len(now.keys() - was.keys()), changed, len(was.keys() - now.keys()))
    conn.cursor().executemany(
        """UPDATE prices.action_rows SET replaced_at = %s WHERE (series_id, ex_date, kind) = (%s, %s, %s)
           AND replaced_at IS NULL""",
        [(clock.now(), row.series_id, row.ex_date, row.kind) for row in gone],
    )
    if new:
        copy_rows(conn, "prices.action_rows", _ActionRow._fields, new)
    return counts


def _action_rows(series_id: int, actions: Actions, unless_in: Actions) -> list[_ActionRow]:
    """A row for each action that the other set lacks, or has otherwise."""
    return [
        _ActionRow(series_id, as_date(day), _stored_kind(kind, action), action.value, action.source, action.pull_id)
        for (day, kind), action in actions.items()
        if unless_in.get((day, kind)) != action
    ]


def _stored_kind(kind: ActionKind, action: Action) -> str:
    """The kind that users see. A ratio is a split if it changes the share count, and otherwise a price factor."""
    if kind != "ratio":
        return kind
    return "split" if is_split(action) else "price_factor"


def _write_payouts(conn: Connection, changes: Sequence[SeriesChange]) -> None:
    """Bring `prices.payouts` up to date, which has the cash that went ex on each bar's day, for the total returns."""
    gone = []
    new = []
    for series_id, before, after in changes:
        if not before.actions and not after.actions:
            continue
        was = set(payouts(before.bars, before.actions).amounts.items())
        now = set(payouts(after.bars, after.actions).amounts.items())
        gone += [(series_id, as_date(day)) for day, _ in was - now]
        new += [(series_id, as_date(day), amount) for day, amount in now - was]
    conn.cursor().executemany("DELETE FROM prices.payouts WHERE (series_id, day) = (%s, %s)", gone)
    if new:
        copy_rows(conn, "prices.payouts", ("series_id", "day", "amount"), new)


def _write_unknown_dividend_ends(conn: Connection, changes: Sequence[SeriesChange]) -> None:
    """Store where each run of bars with unknown dividends ends, so that a read over years can skip the bars."""
    gone = []
    new = []
    for series_id, before, after in changes:
        was = _unknown_dividend_ends(before.bars)
        now = _unknown_dividend_ends(after.bars)
        gone += [(series_id, as_date(day)) for day in was - now]
        new += [(series_id, as_date(day)) for day in now - was]
    conn.cursor().executemany("DELETE FROM prices.unknown_dividend_ends WHERE (series_id, day) = (%s, %s)", gone)
    if new:
        copy_rows(conn, "prices.unknown_dividend_ends", ("series_id", "day"), new)


def _unknown_dividend_ends(bars: Bars) -> set[int]:
    """The last day of each run of bars whose dividends are unknown."""
    is_unknown = bars["marks"] & Mark.DIVIDENDS_UNKNOWN > 0
    is_next_unknown = np.append(is_unknown[1:], False)[: len(bars)]
    return set(bars["day"][is_unknown & ~is_next_unknown].tolist())
