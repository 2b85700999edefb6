"""Lines in the log that show how far a long step is. A first start prints them."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import TypeVar

OnProgress = Callable[[int, int], None]  # Told how many are done, and of how many.

LOG_SECONDS = 20
Item = TypeVar("Item")

log = logging.getLogger(__name__)


@dataclass
class Progress:
    name: str
    _logged_at: float = -inf

    def show(self, done: int, total: int) -> None:
        if done == total or time.monotonic() - self._logged_at > LOG_SECONDS:
            self._logged_at = time.monotonic()
            log.info("%s: %d of %d", self.name, done, total)

    def through(self, items: Sequence[Item]) -> Iterator[Item]:
        for done, item in enumerate(items, 1):
            yield item
            self.show(done, len(items))
