"""Beginning a sweep: deciding which tickers are due, and in what order."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.errors import ParamError, TickerbookError
from tickerbook.financials.reads.spelling import in_yahoo_spelling, tickers_to_load
from tickerbook.financials.rules.figures import Scope
from tickerbook.financials.rules.sweeps import CHECK_LIMITS, DEFAULT_FILE, SWITCHED_OFF, Limits, Sweep
from tickerbook.financials.rules.tickers import Candidate
from tickerbook.financials.sources.ticker_list import read_candidates
from tickerbook.financials.tables import queue, refreshes, undecided, verdicts
from tickerbook.settings import CHECKOUT
from tickerbook.universe.reads.holders import active_stocks

# A class or a preferred series as the catalog writes it, and so `members` and `listed`: BRK.B, ABR$D.
_CATALOG_SPELLING = re.compile(r"[A-Z]+(\.[A-Z]|\$[A-Z]?)")
_US = (None, "US", "USA", "UNITED STATES")


def plan_check(run: Run, limits: Limits, file: str | None, warn: Callable[[str], None]) -> Sweep:
    """Without a list, the catalog's stocks are checked, by loading their statements."""
    left_out = SWITCHED_OFF if run.settings.is_disabled("yahoo") else None
    candidates = [] if left_out else _listed_in(run, file or DEFAULT_FILE, warn)
    if candidates is None:
        return _plan_catalog(run, limits)
    with run.conn.transaction():
        sweep = Sweep(sweep_id=queue.new_sweep_id(run.conn), job="check", limits=limits, left_out=left_out)
        if not left_out:
            verdicts.queue_due(run.conn, sweep, candidates)
    return sweep


def plan_load(run: Run, limits: Limits, scope: Scope, tickers: Sequence[str] = (), *, is_waived: bool = False) -> Sweep:
    """Named tickers are all due, whether or not they are known to be active. Later runs then keep them refreshed."""
    if is_waived and not tickers:
        raise ParamError("To accept an implausible answer, name its ticker.")
    left_out = SWITCHED_OFF if run.settings.is_disabled("yahoo") else None
    if not (left_out or tickers or refreshes.has_candidates(run.conn)):
        if scope == Scope() and active_stocks(run.conn):  # The first load need not wait for a check.
            return _plan_catalog(run, replace(limits, due_after_days=CHECK_LIMITS.due_after_days))
        left_out = "no ticker is known to be active: run check-tickers"
    with run.conn.transaction():
        sweep = Sweep(
            sweep_id=queue.new_sweep_id(run.conn),
            job="load",
            limits=limits,
            scope=scope,
            is_waived=is_waived,
            named=tuple(tickers_to_load(run.conn, tickers)) if tickers else (),
            planned_at=clock.now(),
            left_out=left_out,
        )
        if tickers and not left_out:
            refreshes.queue_named(run.conn, sweep, sweep.named)
        elif not left_out:
            refreshes.queue_due(run.conn, sweep)
    return sweep


def _plan_catalog(run: Run, limits: Limits) -> Sweep:
    if not (stocks := active_stocks(run.conn, spelling="yahoo")):
        raise TickerbookError(
            f"There is no {DEFAULT_FILE}, and the catalog has no stocks yet. Name a file, or run universe_build."
        )
    with run.conn.transaction():
        sweep = Sweep(sweep_id=queue.new_sweep_id(run.conn), job="load", limits=limits, is_of_catalog=True)
        undecided.forget_unlisted(run.conn, [stock.ticker for stock in stocks])
        verdicts.queue_due(run.conn, sweep, (Candidate(s.ticker, s.name, s.exchange, country="USA") for s in stocks))
    return sweep


def _listed_in(run: Run, file: str, warn: Callable[[str], None]) -> list[Candidate] | None:
    """None where the default list is missing."""
    path = Path(file).expanduser()
    # An Airflow worker's folder is anywhere, so a relative path may also start at the repository.
    if CHECKOUT and not path.exists() and (CHECKOUT / path).exists():
        path = CHECKOUT / path
    try:
        return _respelled(run, read_candidates(path, warn)) if path.exists() or file != DEFAULT_FILE else None
    except TickerbookError as error:
        raise error if file == DEFAULT_FILE else ParamError(str(error)) from None


def _respelled(run: Run, candidates: Iterable[Candidate]) -> list[Candidate]:
    listed = list(candidates)
    ours = {c for c in listed if _CATALOG_SPELLING.fullmatch(c.ticker) and (c.country and c.country.upper()) in _US}
    yahoos = in_yahoo_spelling(run.conn, {candidate.ticker for candidate in ours})
    return [c._replace(ticker=yahoos[c.ticker]) if c in ours else c for c in listed]
