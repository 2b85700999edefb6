"""Landing statements. A fetch keeps only the figures that are new or changed, and none is ever deleted."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from tickerbook import clock
from tickerbook.core.receipts import Counts
from tickerbook.financials.rules.figures import Figures, Metric, Scope, is_news, split_metric
from tickerbook.financials.rules.ownership import Previous, attribute
from tickerbook.financials.tables import refreshes
from tickerbook.universe.reads.holders import holders
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

HAND_OVER_LAG = timedelta(days=14)
STILL_THE_LAST_HOLDERS = "Yahoo still serves the statements of the company that last had this ticker"


@dataclass
class Landed:
    counts: defaultdict[str | None, Counts] = field(default_factory=lambda: defaultdict(Counts))  # By statement.
    postponed: dict[str, str] = field(default_factory=dict)  # By ticker, the reason.


@dataclass(frozen=True)
class Fetch:
    ticker: str
    fetched_at: datetime
    figures: Figures

    @property
    def day(self) -> date:
        return clock.new_york_day(self.fetched_at)


def land(conn: Connection, fetches: list[Fetch], scope: Scope, known: Mapping[str, Metric]) -> Landed:
    landed = Landed()
    ids = _metric_ids(conn, {metric for fetch in fetches for metric, _ in fetch.figures}, known)
    writer = _Writer(conn, ids, known, landed)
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
        refreshes.record(conn, done, held, scope, min(fetch.fetched_at for fetch in of_day))
    return landed


def _metric_ids(conn: Connection, names: Collection[str], known: Mapping[str, Metric]) -> dict[str, int]:
    """The small id that stands for each metric in storage, after adding those of `names` that are new."""
    query = "SELECT metric, metric_id FROM finance.metrics"
    ids: dict[str, int] = dict(conn.execute(query).fetchall())
    if not (new := sorted({*names, *known} - ids.keys())):
        return ids
    described = ((name, known.get(name) or split_metric(name)) for name in new)
    copy_rows(conn, "finance.metrics", ["metric", *Metric._fields], ((name, *m) for name, m in described if m))
    return dict(conn.execute(query).fetchall())


class _Writer:
    def __init__(self, conn: Connection, ids: Mapping[str, int], known: Mapping[str, Metric], landed: Landed) -> None:
        self._conn = conn
        self._ids = ids
        self._names = {metric_id: name for name, metric_id in ids.items()}
        self._statements = {name: metric.statement for name, metric in known.items()}
        self._landed = landed

    def write(self, fetch: Fetch, holder: int | None, *, is_new_holder: bool) -> None:
        previous = self._previous(fetch.ticker)
        attribution = attribute(fetch.figures, holder, previous, is_new_holder=is_new_holder)
        if attribution.action == "wait":
            self._landed.postponed[fetch.ticker] = STILL_THE_LAST_HOLDERS
        if attribution.action in ("wait", "drop"):
            return
        if attribution.action == "adopt":
            self._conn.execute(
                """UPDATE finance.fetches SET security_id = %s
                   WHERE fetch_id IN (SELECT fetch_id FROM finance.fetches_of(%s, NULL))""",
                [holder, fetch.ticker],
            )
        same = previous if previous and previous.security_id == attribution.security_id else None
        held = same.figures if same else self._held(fetch.ticker, attribution.security_id)
        changes = {key: figure for key, figure in fetch.figures.items() if is_news(figure, held.get(key))}
        # A fetch without figures is still kept where it shows that the company has a new ticker.
        if changes or not same or same.is_shown_elsewhere:
            self._insert(fetch, attribution.security_id, changes)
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
        return Previous(security_id, self._held(ticker, security_id), is_listed, bool(is_shown_elsewhere))

    def _held(self, ticker: str, security_id: int | None) -> Figures:
        versions = self._conn.execute(
            """SELECT metric_id, report_date, value, currency
               FROM finance.fetches_of(%s, %s) JOIN finance.figures USING (fetch_id) ORDER BY fetched_at""",
            [ticker, security_id],
            binary=True,
        ).fetchall()
        return {(self._names[metric_id], day): (value, currency) for metric_id, day, value, currency in versions}

    def _insert(self, fetch: Fetch, security_id: int | None, figures: Figures) -> None:
        # At Yahoo a dot starts a foreign exchange's suffix: MKC.V is in Canada, and the US class V is MKC-V.
        fetch_id = scalar(
            self._conn,
            """INSERT INTO finance.fetches (ticker, day, fetched_at, security_id, listed_ticker)
               SELECT %(ticker)s, %(day)s, %(at)s, %(security_id)s, CASE WHEN strpos(%(ticker)s, '.') = 0
                   THEN coalesce(min(ticker), replace(%(ticker)s, '-', '.')) END
               FROM universe.spellings WHERE spelling = %(ticker)s AND vendor = 'yahoo' RETURNING fetch_id""",
            {"ticker": fetch.ticker, "day": fetch.day, "at": fetch.fetched_at, "security_id": security_id},
        )
        # In the order of the key, which then fills its pages.
        rows = sorted((fetch_id, self._ids[metric], day, *figure) for (metric, day), figure in figures.items())
        statement = (
            "COPY finance.figures (fetch_id, metric_id, report_date, value, currency) FROM STDIN (FORMAT binary)"
        )
        with self._conn.cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(["int4", "int2", "date", "float8", "text"])
            for row in rows:
                copy.write_row(row)
