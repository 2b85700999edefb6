"""One small request to each dataset's publisher, for `tickerbook doctor`."""

from functools import partial

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import Probe
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.rates.jobs.fetch import read_unstored
from tickerbook.rates.jobs.plan import why_left_out
from tickerbook.rates.rules.day_ranges import DayRange, by_years
from tickerbook.rates.rules.polling import REREAD
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.registry import all_datasets, registry


def probes() -> list[Probe]:
    broken = [Probe(name, name, partial(_fail, reason)) for name, reason in registry().broken.items()]
    return broken + [Probe(each.key, each.declaration.vendor, partial(_probe, each)) for each in all_datasets()]


def _probe(dataset: Dataset, run: Run) -> str:
    if reason := why_left_out(run, dataset.declaration):
        raise LeftOutError(reason)
    today = dataset.declaration.day_at(clock.now())
    pieces = by_years(DayRange(today - 2 * REREAD, today), dataset.years_per_request)
    day_range = max(pieces, key=lambda piece: piece.last - piece.first)
    feed = read_unstored(run, dataset, day_range, next(dataset.ask(run, day_range)))
    if not (days := feed.rows_by_day):
        raise SourceError(f"no values for {day_range}")
    unplaced = sorted({*feed.unknown_columns, *feed.held_subjects})
    return f"{days.total()} values, up to {max(days)}" + (f"; cannot place {', '.join(unplaced)}" if unplaced else "")


def _fail(reason: str, _: Run) -> str:
    raise SourceError(reason)
