"""Which day each file of Nasdaq's screener holds. A commit's time is not enough: in 2025, 63 held the day before.

The files carry no date, and come from a git archive, whose commits have a file for each exchange. A row's *base* is its
price less its change. A file *follows* another if most of its bases are that one's closes, which shows it to be of the
next trading day. A file's *place* is its day and exchange.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, time
from typing import NamedTuple

import numpy as np

from tickerbook.prices.rules.screener_rows import HALF_A_CENT, NASDAQ, NYSE, ScreenerRows, are_repeats
from tickerbook.trading_days import closing_hour, trading_day_before

LEAST_COMPARED_VOLUME = 10_000  # Shares a day. A thinner stock's row often stays as it was.
FEWEST_ROWS_TO_COMPARE = 5  # Liquid rows that two files share.
# Of two sound files in a row, over 98% of the liquid rows agree. Of any other two, under 20% do.
MAJORITY = 0.5
# A file from the middle of the day has a fifth of the usual volume, and the quietest full days have over half.
LEAST_VOLUME = 0.4
LEAST_VOLUME_OF_A_HALF_DAY = 0.2


class FileDay(NamedTuple):
    day: date
    exchange: int


class ScreenerFile(NamedTuple):
    rows: ScreenerRows  # Of `TICKER_ROW`, sorted by ticker.
    name: str = ""  # What it was read from. Empty for one that is already stored.
    follows: bool = False  # Its bases are the closes of the day before, so that a difference shows an action.


@dataclass
class Dating:
    """Gives files their days. It takes the commits oldest first.

    `files` has the files of the last days, and `changed` the places whose file is new or has been dropped.
    """

    files: dict[FileDay, ScreenerFile] = field(default_factory=dict)
    changed: set[FileDay] = field(default_factory=set)

    def add(self, closed_on: date, commit: Mapping[int, ScreenerFile]) -> None:
        """Put each new file of a commit, which has them by exchange, under the day that it holds.

        `closed_on` is the last trading day that had closed when the commit was made.
        """
        new = {exchange: file for exchange, file in commit.items() if self._is_new(exchange, file, closed_on)}
        day = trading_day_before(closed_on) if self._is_a_day_late(new, closed_on) else closed_on
        for exchange, file in new.items():
            self._put(FileDay(day, exchange), file)

    def drop_if_from_mid_day(self, day: date) -> bool:
        """Drop the new files of the newest day if their volume is too low for a whole day. Return whether it was.

        An older file is borne out by the next day's bases. The newest has only its volume to be judged by.
        """
        is_half_day = closing_hour(day) != time(16)
        least = LEAST_VOLUME_OF_A_HALF_DAY if is_half_day else LEAST_VOLUME
        newest = [place for place in self.files if place.day == day and place in self.changed]
        shares = [share for share in map(self._share_of_usual_volume, newest) if share is not None]
        if not shares or max(shares) >= least:
            return False
        for place in newest:
            del self.files[place]
            self.changed.remove(place)
        return True

    def _is_new(self, exchange: int, file: ScreenerFile, closed_on: date) -> bool:
        """Whether a file has closes that we lack.

        It has none if it repeats one of the last two files, as on a holiday. Nor has it if it follows the file of
        `closed_on`, since it is then from the next morning's trading.
        """
        held = sorted(place for place in self.files if place.exchange == exchange and place.day <= closed_on)
        for place in held[-2:]:
            own, earlier = _liquid_pairs(file, self.files[place])
            if len(own) and are_repeats(own, earlier).mean() > MAJORITY:
                return False
        return not self._follows(file, FileDay(closed_on, exchange))

    def _is_a_day_late(self, new: Mapping[int, ScreenerFile], closed_on: date) -> bool:
        """Whether a commit's files hold the trading day before `closed_on`, and not that day itself.

        One exchange's changes can cover two days while its closes are right, so both large exchanges must show it.
        """
        day_before = trading_day_before(closed_on)
        return all(
            exchange in new
            and self._follows(new[exchange], FileDay(trading_day_before(day_before), exchange))
            and not self._follows(new[exchange], FileDay(day_before, exchange))
            for exchange in (NASDAQ, NYSE)
        )

    def _put(self, place: FileDay, file: ScreenerFile) -> None:
        """Keep a file in its place, and note whether it follows the day before's.

        If it follows neither of the two days before, the day before's prices were no closes, and that file is dropped.
        """
        before = FileDay(trading_day_before(place.day), place.exchange)
        two_before = FileDay(trading_day_before(before.day), place.exchange)
        follows = self._follows(file, before)
        if before in self.files and not follows:
            compared, _ = _liquid_pairs(file, self.files[before])
            if len(compared) < FEWEST_ROWS_TO_COMPARE:
                follows = True  # So few rows can all have had an action.
            elif not self._follows(file, two_before):
                del self.files[before]
                self.changed.add(before)
        self.files[place] = file._replace(follows=follows)
        self.changed.add(place)

    def _follows(self, file: ScreenerFile, earlier: FileDay) -> bool:
        """Whether most of a file's bases are the closes of the file that we hold in an earlier place."""
        if earlier not in self.files:
            return False
        own, theirs = _liquid_pairs(file, self.files[earlier])
        return len(own) > 0 and bool((np.abs(own["base"] - theirs["close"]) <= HALF_A_CENT).mean() > MAJORITY)

    def _share_of_usual_volume(self, place: FileDay) -> float | None:
        """The typical stock's volume in a file, as a share of its volume on the quietest of the days before.

        The quietest day is taken since an expiry of options swells a day's volume. None if no day can be compared.
        """
        shares = []
        for other, file in self.files.items():
            if other.exchange == place.exchange and other.day < place.day:
                earlier, own = _liquid_pairs(file, self.files[place])
                if len(own) >= FEWEST_ROWS_TO_COMPARE:
                    shares.append(float(np.median(own["volume"] / earlier["volume"])))
        return max(shares, default=None)


def _liquid_pairs(file: ScreenerFile, other: ScreenerFile) -> tuple[ScreenerRows, ScreenerRows]:
    """The liquid rows of a file, and the other's rows of the same tickers."""
    liquid = file.rows.compress(file.rows["volume"] > LEAST_COMPARED_VOLUME)
    places = np.minimum(np.searchsorted(other.rows["ticker"], liquid["ticker"]), len(other.rows) - 1)
    is_shared = other.rows["ticker"][places] == liquid["ticker"]
    return liquid.compress(is_shared), other.rows.take(places[is_shared])
