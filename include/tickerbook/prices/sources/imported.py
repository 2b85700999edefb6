"""One security's part of a user's file, as it lands and is archived: as traded, in JSON."""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

import numpy as np
import orjson

from tickerbook.errors import TickerbookError
from tickerbook.prices.rules.agreement import OtherClose, find_disagreement, other_closes
from tickerbook.prices.rules.as_traded import cut_after, sound_bars
from tickerbook.prices.rules.bars import OHLC, Action, Actions, History, Origin, PriceAnswer, Rank, as_date, day_number
from tickerbook.prices.rules.dividends import misdated_in_file
from tickerbook.prices.rules.file_faults import cause_of, find_fault, lacks_splits, too_rounded
from tickerbook.prices.rules.file_prices import Adjusted, Undoing, exact_prices, undoings
from tickerbook.prices.rules.file_rows import FileRows, listed_actions, one_a_day, two_closes, without_junk_rows
from tickerbook.prices.sources.columns import bars_from
from tickerbook.prices.sources.source import PriceSource
from tickerbook.warehouse.pulls import Pull

ORIGIN = Origin(id=5, rank=Rank.USERS_FILE)
MOST_CLOSES_NAMED = 5
_IF_THEY_DISAGREE = (
    "See that --adjusted and --tickers-on are right. If the stored ones are wrong, pass --accept-implausible"
)
_SPLITS_UNKNOWN = (
    "the file has no column of splits, none are stored for its days, and its prices do not show that it had none. Add "
    "that column. Only if it never split, and is not adjusted for dividends either, pass --adjusted no"
)


class Judged(NamedTuple):
    """What is to land of one security's rows, and what the import's report says about them."""

    prices: PriceAnswer
    fault: str | None  # One that the user has accepted.
    undid_dividends: bool
    lacks_volumes: bool  # The file's may be adjusted, and nothing shows whether they are.
    skipped: dict[str, int]  # Rows, by reason.
    corrected: str | None  # The closes that take the place of a vendor's other ones, in words.
    left_out: str | None  # The closes and dividends in whose place a vendor's stay.


def judge(rows: FileRows, last_day: int, stored: History, adjusted: Adjusted, *, is_accepted: bool) -> Judged:
    """Turn one security's rows until a day into bars as traded. Raise `TickerbookError` if the file cannot give them.

    `is_accepted` says that the user vouches for the file, so that most faults are only reported.
    """
    if fault := two_closes(rows):
        raise TickerbookError(fault)
    listed = listed_actions(rows)
    daily = one_a_day(rows)
    rows = without_junk_rows(daily)
    undoing, fault = _best_undoing(rows, listed, stored, adjusted)

    # The oldest bars are the most adjusted, so all are skipped up to the last one that is too rounded.
    skipped_oldest = int(np.flatnonzero(too_rounded(undoing, rows)).max(initial=-1)) + 1
    answer = cut_after(_as_answer(undoing, stored, skipped_oldest), last_day)
    if not fault and (disagreement := find_disagreement(stored, answer)):
        fault = f"{disagreement.doubt.what}. {_IF_THEY_DISAGREE}"
    if fault and not is_accepted:
        raise TickerbookError(fault)

    vendors = stored.bars[(stored.bars["rank"] != Rank.USERS_FILE) & ~stored.bars["is_provisional"]]
    differing = other_closes(answer.bars, vendors)
    slips = [] if is_accepted else [each for each in differing if each.is_slip]
    is_slip = np.isin(answer.bars["day"], [each.day for each in slips])
    skipped = {"rounded too much to be undone": skipped_oldest, "a move on no volume": len(daily.days) - len(rows.days)}
    return Judged(
        replace(answer, bars=answer.bars[~is_slip]),
        cause_of(fault),
        undid_dividends=undoing.dividend_factors is not None,
        lacks_volumes=bool((np.isnan(undoing.bars.volumes) & (rows.column("volume") > 0)).any()),
        skipped={reason: count for reason, count in skipped.items() if count},
        corrected=None if fault else _in_words([each for each in differing if each not in slips]),
        left_out=None if is_accepted else _left_out(slips, answer, stored, int(rows.days[0])),
    )


def _best_undoing(rows: FileRows, listed: Actions, stored: History, adjusted: Adjusted) -> tuple[Undoing, str | None]:
    """The likeliest way to undo the file's adjustments, and any fault that it leaves.

    Raise `TickerbookError` if the file is adjusted for splits that nobody knows, since no one can vouch for that.
    """
    undoing, *others = undoings(rows, listed, stored, adjusted)
    fault = find_fault(undoing, rows, stored, adjusted)
    # Where undoing the dividends did not work, what the user can vouch for is the file as it is.
    if fault and undoing.dividend_factors is not None:
        undoing = next(other for other in others if other.dividend_factors is None)
    if adjusted == "splits" and lacks_splits(undoing, rows, stored):
        raise TickerbookError(fault or _SPLITS_UNKNOWN)
    return undoing, fault


def _in_words(closes: list[OtherClose]) -> str | None:
    """The first few closes that differ from a vendor's, for the report."""
    if not closes:
        return None
    more = f", and {len(closes) - MOST_CLOSES_NAMED:,} more" if len(closes) > MOST_CLOSES_NAMED else ""
    return "; ".join(map(str, closes[:MOST_CLOSES_NAMED])) + more


def _left_out(slips: list[OtherClose], answer: PriceAnswer, stored: History, first_day: int) -> str | None:
    """Name the mistyped closes and the misdated dividends in whose place a vendor's stay, or return None."""
    misdated = misdated_in_file(stored, answer.actions, first_day, Rank.HISTORY)
    dividends = [f"your dividend of {as_date(day)} is stored on {as_date(ex_day)}" for day, ex_day in misdated.items()]
    found = "; ".join(filter(None, [_in_words(slips), *dividends]))
    return f"{found}. If yours is right, pass --accept-implausible" if found else None


def _as_answer(undoing: Undoing, stored: History, first: int) -> PriceAnswer:
    """The undone bars from the place `first` on, with their prices on whole cents where they can be."""
    bars = undoing.bars.take(slice(first, None))
    columns = dict(zip(OHLC, exact_prices(undoing, stored)[first:].T, strict=True))
    columns["volume"] = np.rint(bars.volumes)
    return PriceAnswer(
        sound_bars(bars_from(bars.days, columns, ORIGIN, 0)),
        undoing.actions,
        has_dividends=undoing.has_dividends,
        has_splits=undoing.has_splits,
        scale=float(max(undoing.factors.max(), 1 / undoing.factors.min(), 1)),
    )


def as_body(answer: PriceAnswer) -> bytes:
    """The JSON in which an import is archived. `read_imported` reads it back."""
    columns = {name: answer.bars[name].tolist() for name in (*OHLC, "volume")}
    return orjson.dumps(
        {
            "days": [as_date(day) for day in answer.bars["day"].tolist()],
            "columns": columns,
            "actions": [
                (as_date(day), kind, float(action.value)) for (day, kind), action in sorted(answer.actions.items())
            ],
            "has_dividends": answer.has_dividends,
            "has_splits": answer.has_splits,
            "scale": answer.scale,
        }
    )


def read_imported(pull: Pull) -> PriceAnswer:
    stored = orjson.loads(pull.body)
    days = np.array([day_number(date.fromisoformat(day)) for day in stored["days"]])
    actions = {(day_number(date.fromisoformat(day)), kind): Action(value) for day, kind, value in stored["actions"]}
    bars = bars_from(days, stored["columns"], ORIGIN, pull.pull_id)
    return PriceAnswer(bars, actions, **{name: stored[name] for name in ("has_dividends", "has_splits", "scale")})


IMPORT = PriceSource("import_prices", ORIGIN, "import", "your own file", read_imported)
