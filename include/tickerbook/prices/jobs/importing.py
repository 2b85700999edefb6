"""A user's own bars, each given to the security that held its ticker."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Literal

import numpy as np

from tickerbook import clock
from tickerbook.core.landing import Landing, landing
from tickerbook.core.run import Run
from tickerbook.errors import TickerbookError
from tickerbook.prices.jobs.answers import Answer, land_answers
from tickerbook.prices.jobs.closes import require_catalogs
from tickerbook.prices.jobs.replay import follow_the_catalog
from tickerbook.prices.rules.agreement import are_same_price, find_disagreement
from tickerbook.prices.rules.as_traded import sound_bars, undo_splits
from tickerbook.prices.rules.bars import Action, Actions, History, Kind, Served, as_date, day_number
from tickerbook.prices.sources import imported
from tickerbook.prices.sources.columns import bars_from, last_finished_at
from tickerbook.prices.sources.user_file import AS_TRADED, FileRows, read_prices
from tickerbook.prices.spec import LOCK
from tickerbook.prices.tables.doubts import raise_doubts
from tickerbook.prices.tables.histories import ALL_DAYS, load_histories
from tickerbook.prices.tables.series import Holder, last_days, series_of
from tickerbook.sheets.dates import DateOrder
from tickerbook.trading_days import is_trading_day
from tickerbook.universe.reads.holders import ticker_near
from tickerbook.universe.reads.resolve import resolve

Adjusted = Literal["no", "splits"]


@dataclass(frozen=True)
class ImportOptions:
    adjusted: Adjusted
    ticker: str | None = None
    tickers_on: date | None = None  # The day whose tickers the file has. Without it, each row has its own day's.
    date_order: DateOrder | None = None
    is_accepted: bool = False


@dataclass
class Report:
    bars: int = 0
    securities: int = 0
    skipped: Counter[tuple[str, str]] = field(default_factory=Counter)  # Rows, by reason and ticker.
    refused: dict[str, str] = field(default_factory=dict)  # By ticker, the cause.
    doubted: dict[str, str] = field(default_factory=dict)
    lacks_dividends: bool = False


def import_prices(run: Run, path: Path, options: ImportOptions) -> Report:
    """All in one transaction. A security whose rows are implausible is left out, and the others land."""
    rows, report = read_prices(path, options.ticker, options.date_order), Report()
    require_catalogs(run)
    with landing(run, LOCK) as work:
        follow_the_catalog(work)
        parts = _by_security(run, rows, options, report)
        holders = {
            security_id: Holder(security_id, *ticker_near(run.conn, security_id, own[-1][1]))
            for security_id, own in parts.items()
        }
        for security_id, series_id in series_of(run.conn, holders.values()).items():
            holder = holders[security_id]
            try:
                served = _as_traded(work, series_id, [each for each, _ in parts[security_id]], options)
            except TickerbookError as error:
                report.refused[holder.ticker] = str(error)
                continue
            answer = Answer(holder, f"{path.name}: {holder.ticker}", imported.as_body(served), served)
            changes = land_answers(work, imported.IMPORT, [answer], is_accepted=options.is_accepted)
            if doubt := changes[security_id].new.doubt:
                report.doubted[holder.ticker] = doubt.what
            report.bars, report.securities = report.bars + len(served.bars), report.securities + 1
            report.lacks_dividends |= not served.has_dividends
        raise_doubts(run.conn)
    return report


def _by_security(
    run: Run, rows: Mapping[str, FileRows], options: ImportOptions, report: Report
) -> dict[int, list[tuple[FileRows, date]]]:
    """Each security's rows under each of its tickers, with a day on which it held that."""
    tickers = [ticker for ticker, own in rows.items() for _ in own.days]
    days = [options.tickers_on or day for own in rows.values() for day in own.days]
    resolved = resolve(run.conn, tickers, np.array(days, dtype="datetime64[D]"))
    ids, reasons = iter(resolved["security_id"].fillna(0).tolist()), iter(resolved["reason"].tolist())
    parts, last_day = defaultdict(list), as_date(last_finished_at(clock.now()))
    left_on = last_days(run.conn)
    for ticker, own in rows.items():
        places = defaultdict(list)
        for place, (day, close, security_id, reason) in enumerate(
            zip(own.days, own.values["close"], ids, reasons, strict=False)
        ):
            faults = {
                "not finished": day > last_day,
                "no trading day": not is_trading_day(day),
                "no price": close <= 0,
                "after it left": day > left_on.get(security_id, day),
            }
            why = next((fault for fault, holds in faults.items() if holds), None)
            if why or not security_id:
                report.skipped[why or reason, ticker] += 1
            else:
                places[security_id].append(place)
        for security_id, kept in places.items():
            values = {name: [column[place] for place in kept] for name, column in own.values.items()}
            part = FileRows([own.lines[place] for place in kept], [own.days[place] for place in kept], values)
            parts[security_id].append((part, options.tickers_on or max(part.days)))
    return {security_id: sorted(own, key=lambda part: part[1]) for security_id, own in parts.items()}


def _as_traded(work: Landing, series_id: int, parts: list[FileRows], options: ImportOptions) -> Served:
    days = np.array([day_number(day) for part in parts for day in part.days])
    names = set.intersection(*(set(part.values) for part in parts))
    columns = {name: [value for part in parts for value in part.values[name]] for name in names}
    given = bars_from(days, columns, imported.ORIGIN, 0)
    bars = sound_bars(given)
    if not (is_same := are_same_price(bars["close"][np.searchsorted(bars["day"], days)], given["close"])).all():
        line = [line for part in parts for line in part.lines][np.argmin(is_same)]
        raise TickerbookError(f"{as_date(days[np.argmin(is_same)])} has two different closes, one on line {line}")
    stored = load_histories(work.run.conn, {series_id: ALL_DAYS})[series_id]
    served = Served(bars, dict(_actions(days.tolist(), columns)))
    if options.adjusted == "splits" and AS_TRADED not in columns:
        served = _undo(served, stored, has_splits="split" in columns)
    served = replace(served, has_dividends="dividend" in columns, has_splits="split" in columns)
    disagreement = find_disagreement(stored, served)
    doubt = served.doubt or (disagreement[0] if disagreement else None)
    if doubt and not options.is_accepted:
        advice = "See that --adjusted and --tickers-on are right, or pass --accept-implausible"
        raise TickerbookError(f"{doubt.what}. {advice}")
    return served


def _actions(days: list[int], columns: Mapping[str, list[float]]) -> Iterator[tuple[tuple[int, Kind], Action]]:
    """A day without a split has a ratio of 0 in some files, and of 1 in others."""
    for day, ratio in zip(days, columns.get("split", ()), strict=False):
        if 0 < ratio != 1:
            yield (day, "ratio"), Action(ratio)
    for day, amount in zip(days, columns.get("dividend", ()), strict=False):
        if amount > 0:
            yield (day, "dividend"), Action(amount)


def _undo(adjusted: Served, stored: History, *, has_splits: bool) -> Served:
    """By the file's own splits. Without them, by the stored ones, if those cover the file's days."""
    actions: Actions = adjusted.actions
    if not has_splits:
        if not len(stored.bars) or stored.bars["day"][0] > adjusted.bars["day"][0]:
            raise TickerbookError(
                "the file has no column of splits, and none are stored for its days, so its prices as traded cannot "
                "be known. If it never split, pass --adjusted no"
            )
        last = adjusted.bars["day"][-1]
        later = [(day, action) for (day, kind), action in stored.actions.items() if kind == "ratio"]
        served = undo_splits(adjusted.bars, {**actions, **{(day, "ratio"): action for day, action in later}})
        return replace(served, doubt=served.doubt if served.doubt and served.doubt.day <= last else None)
    return undo_splits(adjusted.bars, actions, is_single_precision=True)
