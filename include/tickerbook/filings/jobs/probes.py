"""What `tickerbook doctor` asks the SEC about filings, once any have been loaded."""

from collections.abc import Callable
from functools import partial

from tickerbook.core.run import Run
from tickerbook.core.source import Probe
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.filings.rules.versions import standardise
from tickerbook.filings.sources import company_facts
from tickerbook.filings.sources.xbrl_index import INDEX
from tickerbook.filings.tables.progress import LoadProgress, load_progress
from tickerbook.vendors import sec

APPLE = company_facts.request_of("0000320193")


def probes() -> list[Probe]:
    asks = {company_facts.SOURCE: _ask_apple, INDEX.name: INDEX.probe}
    return [Probe(name, sec.NAME, partial(_probe, ask)) for name, ask in asks.items()]


def _probe(ask: Callable[[Run], str], run: Run) -> str:
    """Make the request, unless filings are not in use here."""
    if load_progress(run.conn) == LoadProgress():
        raise LeftOutError("not used yet: filings_build loads filings")
    return ask(run)


def _ask_apple(run: Run) -> str:
    facts = company_facts.read_facts(APPLE, company_facts.ask(run, APPLE).body)
    if not (figures := standardise(facts.filings.values()).versions):
        raise SourceError("Apple's facts have none of the standard items")
    return f"{len(figures):,} figures of Apple, filed up to {facts.last_filed_on}"
