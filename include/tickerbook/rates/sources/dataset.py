"""A dataset: its declaration, where to ask for it, and how to read the answer."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from tickerbook.core.run import Run
from tickerbook.errors import KeyRejectedError, SourceError
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.rows import Rate
from tickerbook.rates.sources.feed import Feed
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import Answer, excerpt


@dataclass(frozen=True)
class Dataset:
    declaration: DatasetDeclaration
    urls: Callable[[date, date], Sequence[str]]  # For the days from the first to the last, both included.
    read: Callable[[Feed, bytes], Iterable[Rate | None]]
    years_per_request: int = 1  # Calendar years.
    seconds_between_requests: float = 2
    headers: Mapping[str, str] = field(default_factory=dict)
    # Asked in place of `urls` where the setting `KEY_API_KEY` has a key, which it takes last.
    keyed_urls: Callable[[date, date, str], Sequence[str]] | None = None

    @property
    def key(self) -> str:
        return self.declaration.key

    def ask(self, run: Run, day_range: DayRange) -> Iterator[Answer]:
        key = run.settings.key(self.key) if self.keyed_urls else None
        # A year of a curve can take a publisher most of a minute.
        vendor = Vendor(self.declaration.vendor, self.seconds_between_requests, patience=2)
        for url in self.keyed_urls(*day_range, key) if self.keyed_urls and key else self.urls(*day_range):
            try:
                yield run.http.get(vendor, url, headers=self.headers)
            except SourceError as error:
                if key and error.status == 400 and "api_key" in str(error):
                    raise KeyRejectedError(f"{self.key.upper()}_API_KEY was refused: {error}", error.status) from None
                raise

    def is_whole(self, day_range: DayRange) -> bool:
        """Whether one answer has all its series, so that it also speaks for those that it lacks."""
        return len(self.urls(*day_range)) == 1

    def rows(self, feed: Feed, body: bytes) -> list[Rate]:
        """A reader need not guard each field: whatever it trips over makes the answer unread."""
        try:
            return feed.record(self.read(feed, body))
        except (ValueError, LookupError, TypeError, AttributeError, csv.Error) as error:
            raise SourceError(f"cannot read {excerpt(body)} ({type(error).__name__}: {str(error)[:120]})") from None
