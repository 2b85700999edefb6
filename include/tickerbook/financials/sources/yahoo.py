"""Asking Yahoo for a company's figures, in shorter requests where long ones fail."""

from collections.abc import Sequence
from typing import NamedTuple

from tickerbook.errors import SourceError, TransientError
from tickerbook.financials.rules.figures import FREQUENCIES, HEADLINES, Metric, Scope, YahooFigures
from tickerbook.financials.sources.stockdex_seam import MergedTicker, known_metrics
from tickerbook.financials.sources.timeseries import as_one_body, parse_figures, wire_types
from tickerbook.settings import Settings
from tickerbook.transport.client import Client
from tickerbook.vendors.yahoo import Session

HEADLINE_TYPES = wire_types(Metric(frequency, item) for frequency in FREQUENCIES for item in HEADLINES)
# Some proxies and VPNs drop URLs of over 3.5 kB.
SHORT_REQUEST_TYPES = 60
TOO_LONG_STATUSES = (400, 413, 414, 431, 494, 502)
RESCUES_BEFORE_STAYING_SHORT = 3


class StatementsAnswer(NamedTuple):
    figures: YahooFigures
    body: bytes


class UnreadableError(SourceError):
    """Yahoo answered, in a form that we do not know."""

    def __init__(self, cause: SourceError, body: bytes) -> None:
        super().__init__(str(cause))
        self.body = body


def statement_types(scope: Scope) -> list[str]:
    return wire_types(filter(scope.covers, known_metrics().values()))


class Yahoo:
    """Safe to share between threads."""

    def __init__(self, http: Client, settings: Settings) -> None:
        self.session = Session(http, settings)
        self._types_per_request = settings.yahoo_types_per_request
        self._rescues = 0

    def ask(self, ticker: str, types: Sequence[str]) -> StatementsAnswer:
        """All that Yahoo has of these types, or a `SourceError`. Never a part of it."""
        try:
            answered = self._in_parts(ticker, types, self._types_per_request)
        except SourceError as error:
            was_dropped = isinstance(error, TransientError) and error.status is None
            is_long = min(len(types), self._types_per_request) > SHORT_REQUEST_TYPES
            if not (is_long and (was_dropped or error.status in TOO_LONG_STATUSES)):
                raise
            answered = self._in_parts(ticker, types, SHORT_REQUEST_TYPES)
            self._rescues += 1
            if self._rescues >= RESCUES_BEFORE_STAYING_SHORT:
                self._types_per_request = SHORT_REQUEST_TYPES
        else:
            self._rescues = 0
        return answered

    def _in_parts(self, ticker: str, types: Sequence[str], size: int) -> StatementsAnswer:
        company, parts = MergedTicker(ticker, self.session.get), []
        figures: YahooFigures = {}
        for start in range(0, len(types), size):
            parts.append(company.ask(types[start : start + size]))
            try:
                figures |= parse_figures(parts[-1], ticker)
            except SourceError as error:
                raise UnreadableError(error, parts[-1]) from None
        return StatementsAnswer(figures, as_one_body(parts))
