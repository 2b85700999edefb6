"""Landing statements. A fetch keeps only the figures that are new or changed, and none is ever deleted."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from tickerbook.core.receipts import RowCounts
from tickerbook.financials.rules.figures import Metric, YahooFigures, is_news, split_metric
from tickerbook.financials.rules.likeness import why_unlike
from tickerbook.financials.rules.ownership import Previous, attribute
from tickerbook.financials.rules.sweeps import Sweep
from tickerbook.financials.tables import refreshes, replacements
from tickerbook.financials.tables.fetches import (
    SOURCE,
    Fetch,
    Owner,
    add_fetch,
    add_figures,
    served_figures,
    settle_withdrawals,
)
from tickerbook.financials.tables.undecided import Undecided
from tickerbook.universe.reads.holders import holders
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, copy_rows

HAND_OVER_LAG = timedelta(days=14)
STILL_THE_LAST_HOLDERS = "Yahoo still serves the statements of the company that last had this ticker"


@dataclass
class Landed:
    counts: defaultdict[str | None, RowCounts] = field(default_factory=lambda: defaultdict(RowCounts))  # By statement.
    postponed: dict[str, Undecided] = field(default_factory=dict)  # By ticker.


def land(conn: Connection, fetches: list[Fetch], sweep: Sweep, known: Mapping[str, Metric]) -> Landed:
    landed = Landed()
    ids = metric_ids(conn, {metric for fetch in fetches for metric, _ in fetch.figures}, known)
    writer = _Writer(conn, ids, known, landed, is_waived=sweep.is_waived)
    by_day = defaultdict(list)
    for fetch in fetches:
        by_day[fetch.day].append(fetch)
    for day, of_day in by_day.items():
        tickers = [fetch.ticker for fetch in of_day]
        held = holders(conn, tickers, day, spelling="yahoo")
        held_before = holders(conn, list(held), day - HAND_OVER_LAG, spelling="yahoo")
        for fetch in of_day:
            if fetch.figures:
                holder = held.get(fetch.ticker)
                writer.write(fetch, holder, is_new_holder=held_before.get(fetch.ticker) != holder)
        done = [ticker for ticker in tickers if ticker not in landed.postponed]
        refreshes.record(conn, done, held, sweep.scope, min(fetch.fetched_at for fetch in of_day))
    return landed


def metric_ids(conn: Connection, names: Collection[str], known: Mapping[str, Metric]) -> dict[str, int]:
    """The small id that stands for each metric in storage, after adding those of `names` that are new."""
    query = "SELECT metric, metric_id FROM finance.metrics"
    ids: dict[str, int] = dict(conn.execute(query).fetchall())
    if not (new := sorted({*names, *known} - ids.keys())):
        return ids
    described = ((name, known.get(name) or split_metric(name)) for name in new)
    copy_rows(conn, "finance.metrics", ["metric", *Metric._fields], ((name, *m) for name, m in described if m))
    return dict(conn.execute(query).fetchall())


class _Writer:
    def __init__(
        self, conn: Connection, ids: Mapping[str, int], known: Mapping[str, Metric], landed: Landed, *, is_waived: bool
    ) -> None:
        self._conn, self._ids, self._landed, self._is_waived = conn, ids, landed, is_waived
        self._names = {metric_id: name for name, metric_id in ids.items()}
        self._statements = {name: metric.statement for name, metric in known.items()}

    def write(self, fetch: Fetch, holder: int | None, *, is_new_holder: bool) -> None:
        previous = self._previous(fetch.ticker)
        attribution = attribute(fetch.figures, holder, previous, is_new_holder=is_new_holder)
        if attribution.action == "wait":
            self._landed.postponed[fetch.ticker] = Undecided(STILL_THE_LAST_HOLDERS)
        if attribution.action in ("wait", "drop"):
            return
        if attribution.action == "adopt":
            self._conn.execute(
                """UPDATE finance.fetches SET security_id = %s
                   WHERE fetch_id IN (SELECT fetch_id FROM finance.fetches_of(%s, NULL))""",
                [holder, fetch.ticker],
            )
        owner = Owner(fetch.ticker, attribution.security_id)
        same = previous if previous and previous.security_id == owner.security_id else None
        held = same.figures if same else served_figures(self._conn, owner, self._names)
        if any(is_news(figure, held.get(key)) for key, figure in fetch.figures.items()):
            self._write_news(fetch, owner, held)
        elif not same or same.is_shown_elsewhere:  # It shows that the company has a new ticker.
            add_fetch(self._conn, fetch, owner.security_id, None, None)

    def _write_news(self, fetch: Fetch, owner: Owner, held: YahooFigures) -> None:
        conn, replaces_from = self._conn, None
        if twin := pulls.retracted_twin(conn, SOURCE, fetch.ticker, fetch.body):
            self._landed.postponed[fetch.ticker] = Undecided(
                f"Yahoo repeats a retracted answer. If it is right: tickerbook retract --undo {twin}"
            )
            return
        pull_id = pulls.archive(conn, SOURCE, fetch.ticker, fetch.body, day=fetch.day, keep_forever=True)
        if held and (why := why_unlike(fetch.figures, held)):
            if replacements.undo_last(conn, owner, fetch, pull_id):
                held = served_figures(conn, owner, self._names)
            elif self._is_waived or replacements.is_believed(conn, owner, fetch):
                replaces_from = replacements.first_period_replaced(conn, owner, fetch)
                replacements.report_replaced(conn, owner, pull_id, why, is_vouched_for=self._is_waived)
            else:
                self._landed.postponed[fetch.ticker] = replacements.hold(conn, owner, pull_id, why)
                return
        changes = {key: each for key, each in fetch.figures.items() if replaces_from or is_news(each, held.get(key))}
        add_figures(conn, add_fetch(conn, fetch, owner.security_id, pull_id, replaces_from), changes, self._ids)
        if replaces_from:
            settle_withdrawals(conn, owner)
        for key in changes:
            counts = self._landed.counts[self._statements.get(key[0])]
            if key in held:
                counts.changed += 1
            else:
                counts.added += 1

    def _previous(self, ticker: str) -> Previous | None:
        last = self._conn.execute(
            """SELECT security_id, finance.last_ticker(security_id, 'infinity') <> ticker,
                      EXISTS (SELECT FROM universe.eras WHERE security_id = f.security_id AND is_active)
               FROM (SELECT * FROM finance.owned_fetches WHERE ticker = %s ORDER BY fetched_at DESC LIMIT 1) f""",
            [ticker],
        ).fetchone()
        if last is None:
            return None
        security_id, is_shown_elsewhere, is_listed = last
        figures = served_figures(self._conn, Owner(ticker, security_id), self._names)
        return Previous(security_id, figures, is_listed, bool(is_shown_elsewhere))
