"""Loading securities' histories, and writing what has changed in them. A replaced bar or action is kept apart."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from tickerbook import clock
from tickerbook.core.receipts import RowCounts
from tickerbook.prices.rules.agreement import are_same, are_same_price
from tickerbook.prices.rules.bars import (
    BAR,
    DAY_ZERO,
    STORED_BAR,
    Action,
    ActionKind,
    Bars,
    History,
    Mark,
    PriceDoubt,
    Rank,
    as_date,
    day_number,
    is_split,
    no_bars,
)
from tickerbook.prices.rules.returns import USUAL_VOLUME_BARS, payouts
from tickerbook.prices.tables.copying import copy_by_series
from tickerbook.prices.tables.sources import load_origins
from tickerbook.warehouse.connection import Connection, copy_rows

BEFORE_EVERY_DAY = -100_000
_NAMES = STORED_BAR.names or ()
_COLUMNS = ", ".join((*_NAMES, "series_id"))


class SeriesChange(NamedTuple):
    series_id: int
    old: History
    new: History


class Written(NamedTuple):
    bars: RowCounts
    actions: RowCounts


def load_histories(conn: Connection, since: Mapping[int, int]) -> dict[int, History]:
    """By series: all from a day on, and enough bars before it to judge the first."""
    params = {
        "ids": list(since),
        "days": [as_date(day) for day in since.values()],
        "context": USUAL_VOLUME_BARS + 1,
        "zero": DAY_ZERO,
    }
    wanted = "unnest(%(ids)s::int[], %(days)s::date[]) AS wanted (id, since)"
    rows = conn.execute(
        f"""SELECT {_COLUMNS.replace("day", "day - %(zero)s")} FROM {wanted}, LATERAL (
                (SELECT * FROM prices.bars WHERE series_id = id AND day < since ORDER BY day DESC LIMIT %(context)s)
                UNION ALL SELECT * FROM prices.bars WHERE series_id = id AND day >= since) b ORDER BY series_id, day""",
        params,
        binary=True,
    ).fetchall()
    found, origins = np.array(rows, dtype=[*STORED_BAR.descr, ("series_id", "i4")]), load_origins(conn)
    all_bars = no_bars(len(found))
    all_bars[list(_NAMES)] = found[list(_NAMES)]
    origins.describe(all_bars)
    ids, starts = np.unique(found["series_id"], return_index=True)
    bars = dict(zip(ids.tolist(), np.split(all_bars, starts[1:]), strict=False))
    first_days = {each: min([day, *bars.get(each, no_bars())["day"][:1]]) for each, day in since.items()}
    actions = load_actions(conn, first_days)
    doubts, disputes = (_load_doubts(conn, list(since), column) for column in ("doubt", "dispute"))
    return {
        each: History(bars.get(each, no_bars()), actions[each], doubts.get(each), disputes.get(each)) for each in since
    }


def load_actions(conn: Connection, since: Mapping[int, int]) -> dict[int, dict[tuple[int, ActionKind], Action]]:
    """By series, those from a day on."""
    actions, origins = {each: dict[tuple[int, ActionKind], Action]() for each in since}, load_origins(conn)
    for series_id, day, kind, value, source, pull_id in conn.execute(
        """SELECT series_id, ex_date - %s, kind, value, source, pull_id
           FROM unnest(%s::int[], %s::date[]) AS wanted (id, since)
           JOIN prices.action_rows ON series_id = id AND ex_date >= since WHERE replaced_at IS NULL""",
        [DAY_ZERO, list(since), [as_date(day) for day in since.values()]],
    ):
        action = Action(value, source, pull_id, origins.by_id[source].rank)
        actions[series_id][day, "ratio" if kind in ("split", "price_factor") else kind] = action
    return actions


def _load_doubts(conn: Connection, series_ids: list[int], column: str) -> dict[int, PriceDoubt]:
    query = f"SELECT series_id, {column}_day, {column} FROM prices.series WHERE series_id = ANY(%s) AND {column} > ''"
    return {series_id: PriceDoubt(day_number(day), what) for series_id, day, what in conn.execute(query, [series_ids])}


def write_histories(conn: Connection, changes: Sequence[SeriesChange]) -> Written:
    # In the index's order, which fills its pages.
    changes = sorted((change for change in changes if change.new is not change.old), key=attrgetter("series_id"))
    written = Written(_write_bars(conn, changes), _write_actions(conn, changes))
    _write_payouts(conn, changes)
    _write_unknown_dividend_ends(conn, changes)
    _write_series(conn, changes)
    return written


def _write_series(conn: Connection, changes: Sequence[SeriesChange]) -> None:
    """The last settled day is looked for only among the bars that were loaded, since a series may have none at all."""
    doubts, disputes = [change.new.doubt for change in changes], [change.new.dispute for change in changes]
    loaded_from = [min([*change.old.bars["day"][:1], *change.new.bars["day"][:1]], default=0) for change in changes]
    conn.execute(
        f"""UPDATE prices.series s SET
                first_day = (SELECT min(day) FROM prices.bars WHERE series_id = id),
                settled_until = coalesce(
                    (SELECT max(day) FROM prices.bars WHERE series_id = id AND day >= loaded_from
                     AND source = ANY(ARRAY(SELECT source_id FROM prices.sources
                                            WHERE rank >= {Rank.HISTORY} AND rank < {Rank.USERS_FILE}))),
                    CASE WHEN settled_until < loaded_from THEN settled_until END),
                (doubt_day, doubt, dispute_day, dispute) = (new.doubt_day, new.doubt, new.dispute_day, new.dispute)
            FROM unnest(%s::int[], %s::date[], %s::date[], %s::text[], %s::date[], %s::text[])
                 AS new (id, loaded_from, doubt_day, doubt, dispute_day, dispute) WHERE s.series_id = id""",
        [
            [change.series_id for change in changes],
            list(map(as_date, loaded_from)),
            [doubt and as_date(doubt.day) for doubt in doubts],
            [doubt and doubt.what for doubt in doubts],
            [dispute and as_date(dispute.day) for dispute in disputes],
            [dispute and dispute.what for dispute in disputes],
        ],
        prepare=False,
    )


def _write_bars(conn: Connection, changes: Sequence[SeriesChange]) -> RowCounts:
    counts, gone, new = RowCounts(), list[tuple[int, int, bool]](), dict[int, Bars]()
    for series_id, before, after in changes:
        if not len(before.bars):
            new[series_id] = after.bars
            counts.added += len(after.bars)
            continue
        _, own, theirs = np.intersect1d(before.bars["day"], after.bars["day"], assume_unique=True, return_indices=True)
        old, now = before.bars[own], after.bars[theirs]
        differs = old.view(f"V{BAR.itemsize}") != now.view(f"V{BAR.itemsize}")
        # A quote or a row of the screener is worth keeping only if its close was wrong.
        is_corrected = ~np.where(
            old["rank"] <= Rank.SCREENER, are_same_price(old["close"], now["close"]), are_same(old, now, 0)
        )
        ended = np.delete(before.bars["day"], own).tolist()
        gone += [(series_id, day, True) for day in ended]
        gone += [
            (series_id, *each)
            for each in zip(old["day"][differs].tolist(), is_corrected[differs].tolist(), strict=True)
        ]
        new[series_id] = np.delete(after.bars, theirs[~differs])
        counts += RowCounts(len(after.bars) - len(own), int(differs.sum()), len(ended))
    if gone:
        conn.execute(
            """WITH gone AS (
                   DELETE FROM prices.bars b USING unnest(%s::int[], %s::int[], %s::bool[]) AS old (id, number, is_kept)
                   WHERE b.series_id = id AND b.day = %s::date + number RETURNING b, is_kept)
               INSERT INTO prices.replaced_bars SELECT (b).*, %s FROM gone WHERE is_kept""",
            [*map(list, zip(*gone, strict=True)), DAY_ZERO, clock.now()],
            prepare=False,
        )
    copy_by_series(conn, "prices.bars", new, _NAMES)
    return counts


def _write_actions(conn: Connection, changes: Sequence[SeriesChange]) -> RowCounts:
    counts, gone, new = RowCounts(), list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    for series_id, before, after in (change for change in changes if change.old.actions != change.new.actions):
        for rows, side, other in ((gone, before, after), (new, after, before)):
            rows += [
                (series_id, as_date(day), _stored_kind(kind, action), action.value, action.source, action.pull_id)
                for (day, kind), action in side.actions.items()
                if other.actions.get((day, kind)) != action
            ]
        changed = sum(after.actions.get(key, action) != action for key, action in before.actions.items())
        counts += RowCounts(
            len(after.actions.keys() - before.actions), changed, len(before.actions.keys() - after.actions)
        )
    conn.cursor().executemany(
        """UPDATE prices.action_rows SET replaced_at = %s WHERE (series_id, ex_date, kind) = (%s, %s, %s)
           AND replaced_at IS NULL""",
        [(clock.now(), *row[:3]) for row in gone],
    )
    if new:
        copy_rows(conn, "prices.action_rows", ("series_id", "ex_date", "kind", "value", "source", "pull_id"), new)
    return counts


def _stored_kind(kind: ActionKind, action: Action) -> str:
    return kind if kind != "ratio" else "split" if is_split(action) else "price_factor"


def _write_payouts(conn: Connection, changes: Sequence[SeriesChange]) -> None:
    gone, new = [], []
    for series_id, before, after in (change for change in changes if change.old.actions or change.new.actions):
        was, now = (set(payouts(history.bars, history.actions)[0].items()) for history in (before, after))
        gone += [(series_id, as_date(day)) for day, _ in was - now]
        new += [(series_id, as_date(day), amount) for day, amount in now - was]
    conn.cursor().executemany("DELETE FROM prices.payouts WHERE (series_id, day) = (%s, %s)", gone)
    if new:
        copy_rows(conn, "prices.payouts", ("series_id", "day", "amount"), new)


def _write_unknown_dividend_ends(conn: Connection, changes: Sequence[SeriesChange]) -> None:
    gone, new = [], []
    for series_id, before, after in changes:
        was, now = _unknown_dividend_ends(before.bars), _unknown_dividend_ends(after.bars)
        gone += [(series_id, as_date(day)) for day in was - now]
        new += [(series_id, as_date(day)) for day in now - was]
    conn.cursor().executemany("DELETE FROM prices.unknown_dividend_ends WHERE (series_id, day) = (%s, %s)", gone)
    if new:
        copy_rows(conn, "prices.unknown_dividend_ends", ("series_id", "day"), new)


def _unknown_dividend_ends(bars: Bars) -> set[int]:
    is_unknown = bars["marks"] & Mark.DIVIDENDS_UNKNOWN > 0
    is_next_unknown = np.append(is_unknown[1:], False)[: len(bars)]
    return set(bars["day"][is_unknown & ~is_next_unknown].tolist())
