"""What `tickerbook doctor` asks Yahoo."""

from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.financials.rules.figures import HEADLINES


def probe(run: Run) -> str:
    from tickerbook.financials.sources.yahoo import HEADLINE_TYPES, Yahoo

    figures = Yahoo(run.http, run.settings).ask("AAPL", HEADLINE_TYPES).figures
    metrics = {metric for metric, _ in figures}
    if missing := [item for item in HEADLINES if f"annual{item}" not in metrics]:
        raise SourceError(f"AAPL has no annual {', '.join(missing)}: Yahoo may have moved them to new codes")
    return f"{len(figures)} headline figures of AAPL, up to {max(day for _, day in figures)}"
