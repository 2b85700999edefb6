"""Which day each file of the screener holds. A commit's time is not enough: in 2025, 63 held the day before."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, time
from typing import NamedTuple

import numpy as np

from tickerbook.prices.rules.screener_rows import HALF_A_CENT, NASDAQ, NYSE, ScreenerRows, are_repeats
from tickerbook.trading_days import closing_hour, trading_day_before

LIQUID = 10_000  # Shares a day. A thinner stock's row often stays as it was.
FEWEST_TO_COMPARE = 5
# Of two sound files in a row, over 98% of the liquid rows agree. Of any other two, under 20% do.
MOST = 0.5
# A file from the middle of the day has a fifth of the usual volume, and the quietest full days have over half.
LEAST_VOLUME, LEAST_VOLUME_OF_A_HALF_DAY = 0.4, 0.2


class FileDay(NamedTuple):
    day: date
    exchange: int


class ScreenerFile(NamedTuple):
    rows: ScreenerRows  # Of `TICKER_ROW`, sorted by ticker.
    name: str = ""  # What it was read from. Empty for one that is already stored.
    follows: bool = False  # Its bases are the closes of the day before, so that a difference shows an action.


@dataclass
class Dating:
    """Takes commits oldest first. `files` has the last days, and `changed` the places whose file is new or gone."""

    files: dict[FileDay, ScreenerFile] = field(default_factory=dict)
    changed: set[FileDay] = field(default_factory=set)

    def add(self, closed_on: date, commit: Mapping[int, ScreenerFile]) -> None:
        """`closed_on` is the last trading day that had closed when the commit was made. It has a file an exchange."""
        new = {exchange: file for exchange, file in commit.items() if self._is_new(exchange, file, closed_on)}
        day = trading_day_before(closed_on) if self._is_a_day_late(new, closed_on) else closed_on
        for exchange, file in new.items():
            self._put(FileDay(day, exchange), file)

    def drop_if_from_mid_day(self, day: date) -> bool:
        """Judge the newest day by its volume, since no later file bears it out yet. Say whether it was dropped."""
        least = LEAST_VOLUME if closing_hour(day) == time(16) else LEAST_VOLUME_OF_A_HALF_DAY
        newest = [place for place in self.files if place.day == day and place in self.changed]
        shares = [share for place in newest if (share := self._share_of_usual_volume(place)) is not None]
        if not shares or max(shares) >= least:
            return False
        for place in newest:
            del self.files[place]
            self.changed.remove(place)
        return True

    def _is_new(self, exchange: int, file: ScreenerFile, closed_on: date) -> bool:
        """Not a held file again, as on a holiday, nor one from the next morning's trading."""
        held = sorted(place for place in self.files if place.exchange == exchange and place.day <= closed_on)
        for place in held[-2:]:
            own, earlier = _liquid_pairs(file, self.files[place])
            if len(own) and are_repeats(own, earlier).mean() > MOST:
                return False
        return not self._follows(file, FileDay(closed_on, exchange))

    def _is_a_day_late(self, new: Mapping[int, ScreenerFile], closed_on: date) -> bool:
        """One exchange's changes can span two days while its closes are right, so both large ones must show it."""
        day_before = trading_day_before(closed_on)
        return all(
            exchange in new
            and self._follows(new[exchange], FileDay(trading_day_before(day_before), exchange))
            and not self._follows(new[exchange], FileDay(day_before, exchange))
            for exchange in (NASDAQ, NYSE)
        )

    def _put(self, place: FileDay, file: ScreenerFile) -> None:
        before = FileDay(trading_day_before(place.day), place.exchange)
        two_before = FileDay(trading_day_before(before.day), place.exchange)
        follows = self._follows(file, before)
        if before in self.files and not follows:
            if len(_liquid_pairs(file, self.files[before])[0]) < FEWEST_TO_COMPARE:
                follows = True  # So few rows can all have had an action.
            elif not self._follows(file, two_before):  # The day before's prices were no closes.
                del self.files[before]
                self.changed.add(before)
        self.files[place] = file._replace(follows=follows)
        self.changed.add(place)

    def _follows(self, file: ScreenerFile, earlier: FileDay) -> bool:
        if earlier not in self.files:
            return False
        own, theirs = _liquid_pairs(file, self.files[earlier])
        return len(own) > 0 and bool((np.abs(own["base"] - theirs["close"]) <= HALF_A_CENT).mean() > MOST)

    def _share_of_usual_volume(self, place: FileDay) -> float | None:
        """That of the typical stock, against the quietest of the last days, which an expiry does not swell."""
        shares = []
        for other, file in self.files.items():
            if other.exchange == place.exchange and other.day < place.day:
                earlier, own = _liquid_pairs(file, self.files[place])
                if len(own) >= FEWEST_TO_COMPARE:
                    shares.append(float(np.median(own["volume"] / earlier["volume"])))
        return max(shares, default=None)


def _liquid_pairs(file: ScreenerFile, other: ScreenerFile) -> tuple[ScreenerRows, ScreenerRows]:
    """The liquid rows of a file, and the other's rows of the same tickers."""
    liquid = file.rows.compress(file.rows["volume"] > LIQUID)
    places = np.minimum(np.searchsorted(other.rows["ticker"], liquid["ticker"]), len(other.rows) - 1)
    is_shared = other.rows["ticker"][places] == liquid["ticker"]
    return liquid.compress(is_shared), other.rows.take(places[is_shared])
