"""What `tickerbook doctor` asks about prices."""

from datetime import timedelta

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import Probe
from tickerbook.errors import SourceError
from tickerbook.prices.rules.bars import as_date
from tickerbook.prices.sources import eodhd_history, quotes, yahoo_chart
from tickerbook.transport.messages import parse_json
from tickerbook.vendors import eodhd
from tickerbook.warehouse.pulls import Pull

SYMBOL = "AAPL"


def probes() -> list[Probe]:
    return [
        Probe(yahoo_chart.SOURCE, "yahoo", _chart),
        Probe(quotes.QUOTES, "yahoo", _quotes),
        Probe(eodhd_history.SOURCE, eodhd.NAME, _history),
        Probe(quotes.BULK, eodhd.NAME, _bulk),
    ]


def _pull(body: bytes) -> Pull:
    return Pull(0, "", SYMBOL, clock.today(), clock.now(), body)


def _chart(run: Run) -> str:
    from tickerbook.vendors.yahoo import Session

    body = yahoo_chart.ask(Session(run.http, run.settings), SYMBOL, clock.today() - timedelta(days=10))
    if not len(bars := yahoo_chart.read_chart(_pull(body)).bars):
        raise SourceError(f"{SYMBOL} has no bar in the last ten days")
    return f"{SYMBOL} closed at {bars['close'][-1]:g} on {as_date(bars['day'][-1])}"


def _quotes(run: Run) -> str:
    from tickerbook.vendors.yahoo import Session

    quotes.read_quotes(_pull(body := quotes.ask_quotes(Session(run.http, run.settings), [SYMBOL])))
    if not parse_json(body)["quoteResponse"]["result"]:
        raise SourceError(f"{SYMBOL} has no quote")
    return f"it quotes {SYMBOL}"


def _history(run: Run) -> str:
    body = eodhd.ask(run, f"eod/{SYMBOL}.US", {"from": str(clock.today() - timedelta(days=10))}).body
    return f"{len(eodhd_history.read_history(_pull(b'[%b, [], []]' % body)).bars)} bars of {SYMBOL}"


def _bulk(run: Run) -> str:
    return f"{len(quotes.read_bulk(_pull(eodhd.ask(run, 'eod-bulk-last-day/US', {'symbols': SYMBOL}).body)))} bars"
