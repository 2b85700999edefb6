"""Beginning a sweep: deciding which tickers are due, and in what order."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tickerbook.core.run import Run
from tickerbook.errors import ParamError, TickerbookError
from tickerbook.financials.reads.spelling import in_yahoo_spelling, tickers_to_load
from tickerbook.financials.rules.figures import Scope
from tickerbook.financials.rules.sweeps import DEFAULT_FILE, Limits, Sweep
from tickerbook.financials.rules.tickers import Candidate
from tickerbook.financials.sources.ticker_list import read_candidates
from tickerbook.financials.tables import queue, refreshes, verdicts
from tickerbook.settings import CHECKOUT
from tickerbook.universe.reads.holders import active_stocks

SWITCHED_OFF = "switched off"
# A class or a preferred series as the catalog writes it, and so `members` and `listed`: BRK.B, ABR$D.
_CATALOG_SPELLING = re.compile(r"[A-Z]+(\.[A-Z]|\$[A-Z]?)")
_US = (None, "US", "USA", "UNITED STATES")


def plan_check(run: Run, limits: Limits, file: str | None, warn: Callable[[str], None]) -> Sweep:
    left_out = SWITCHED_OFF if run.settings.is_disabled("yahoo") else None
    with run.conn.transaction():
        sweep = Sweep(sweep_id=queue.new_sweep_id(run.conn), job="check", limits=limits, left_out=left_out)
        if not left_out:
            verdicts.queue_due(run.conn, sweep, _candidates(run, file or DEFAULT_FILE, warn))
    return sweep


def plan_load(run: Run, limits: Limits, scope: Scope, tickers: Sequence[str] = ()) -> Sweep:
    """Named tickers are all due, whether or not they are known to be active. Later runs then keep them refreshed."""
    left_out = SWITCHED_OFF if run.settings.is_disabled("yahoo") else None
    if not (left_out or tickers or refreshes.has_candidates(run.conn)):
        left_out = "no ticker is known to be active: run check-tickers"
    with run.conn.transaction():
        sweep = Sweep(sweep_id=queue.new_sweep_id(run.conn), job="load", limits=limits, scope=scope, left_out=left_out)
        if tickers and not left_out:
            refreshes.queue_named(run.conn, sweep, tickers_to_load(run.conn, tickers))
        elif not left_out:
            refreshes.queue_due(run.conn, sweep)
    return sweep


def _candidates(run: Run, file: str, warn: Callable[[str], None]) -> Iterable[Candidate]:
    path = Path(file).expanduser()
    # An Airflow worker's folder is anywhere, so a relative path may also start at the repository.
    if CHECKOUT and not path.exists() and (CHECKOUT / path).exists():
        path = CHECKOUT / path
    if path.exists() or file != DEFAULT_FILE:
        try:
            return _respelled(run, read_candidates(path, warn))
        except TickerbookError as error:
            raise error if file == DEFAULT_FILE else ParamError(str(error)) from None
    if stocks := active_stocks(run.conn, spelling="yahoo"):
        return [Candidate(stock.ticker, stock.name, stock.exchange, country="USA") for stock in stocks]
    raise TickerbookError(
        f"There is no {DEFAULT_FILE}, and the catalog has no stocks yet. Name a file, or run universe_build."
    )


def _respelled(run: Run, candidates: Iterable[Candidate]) -> list[Candidate]:
    listed = list(candidates)
    ours = {c for c in listed if _CATALOG_SPELLING.fullmatch(c.ticker) and (c.country and c.country.upper()) in _US}
    yahoos = in_yahoo_spelling(run.conn, {candidate.ticker for candidate in ours})
    return [c._replace(ticker=yahoos[c.ticker]) if c in ours else c for c in listed]
