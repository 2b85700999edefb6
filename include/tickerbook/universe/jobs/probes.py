"""One small request to each of the universe's sources, for `tickerbook doctor`."""

from collections.abc import Callable, Sized
from datetime import timedelta
from functools import partial
from typing import Any

from tickerbook import clock
from tickerbook.core.fetch import ALL_DAYS, Source, Window
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.universe.jobs.catalogs import CATALOGS
from tickerbook.universe.jobs.changes import SOURCES
from tickerbook.universe.jobs.lists import unarchived
from tickerbook.universe.jobs.profiles import BY_IDENTIFIER, BY_TICKER
from tickerbook.universe.rules.evidence import DIRECTORY
from tickerbook.universe.rules.lookups import NOT_IN_PLAN, Subject
from tickerbook.universe.sources import eodhd_lists, fmp_constituents, fmp_profiles, openfigi, sec
from tickerbook.universe.sources.events import EventSource
from tickerbook.universe.sources.lists import ListSource
from tickerbook.universe.sources.lookups import Lookup
from tickerbook.universe.sources.nasdaq_directory import ask_directory, read_directory

APPLE = Subject("AAPL", "common", "BBG000B9XRY4", "US0378331005")
_OTHER_SUBJECTS = {fmp_profiles.ETF_INFO.name: Subject("SPY", "fund"), openfigi.COINS.name: Subject("BTC")}


def probes(run: Run) -> dict[str, Callable[[], str]]:
    lists: list[ListSource[Any]] = [source for catalog in CATALOGS.values() for source in catalog.sources]
    lists += [*fmp_constituents.CONSTITUENTS.values(), eodhd_lists.FORMER]
    lookups = [lookup for by_table in (BY_TICKER, BY_IDENTIFIER) for own in by_table.values() for lookup in own]
    # Of two sources of one name, the first asks for fewer days.
    events = [told for own in reversed(SOURCES.values()) for told in own]
    asks: dict[str, Callable[[Run], str]] = {
        DIRECTORY: _directory,
        **{source.name: partial(_sec, source) for source in sec.SOURCES},
        **{told.source.name: partial(_events, told) for told in events},
        **{source.name: partial(_list, source) for source in lists},
        **{each.name: partial(_lookup, each) for each in (*lookups, openfigi.COINS) if each is not openfigi.BY_ISIN},
    }
    return {name: partial(_unless_disabled, run, name, ask) for name, ask in asks.items()}


def _unless_disabled(run: Run, name: str, ask: Callable[[Run], str]) -> str:
    if run.settings.is_disabled(name):
        raise LeftOutError("switched off")
    return ask(run)


def _count(rows: Sized, what: str) -> str:
    return f"{len(rows):,} {what}"


def _directory(run: Run) -> str:
    directory = read_directory([ask_directory(run.http).body])
    return f"{_count(directory.listings, 'listings')} on {directory.created_at:%Y-%m-%d}"


def _sec(source: Source, run: Run) -> str:
    (answer,) = source.ask(run, ALL_DAYS)
    return _count(sec.READERS[source.name](answer.body), "tickers")


def _events(told: EventSource, run: Run) -> str:
    window = Window(clock.today() - timedelta(days=3), clock.today())
    answers = [unarchived(told.source.name, answer) for answer in told.source.ask(run, window)]
    return _count(told.read(answers, window).lines, "events")


def _list(source: ListSource[Any], run: Run) -> str:
    return _count(source.read([answer.body for answer in source.ask(run)]), "rows")


def _lookup(lookup: Lookup, run: Run) -> str:
    subject = _OTHER_SUBJECTS.get(lookup.name, APPLE)
    lookup.terms(run, 1)
    (finding,) = lookup.findings([subject], [answer.body for answer in lookup.ask(run, [subject])])
    if NOT_IN_PLAN in finding.attributes:
        raise LeftOutError(f"{subject.key} is not in the key's plan")
    found = [name for name, value in finding._asdict().items() if value and name not in ("key", "attributes")]
    if not (found := found + list(finding.attributes)):
        raise SourceError(f"it knows nothing of {subject.key}")
    return f"{subject.key}: {', '.join(found[:5])}"
