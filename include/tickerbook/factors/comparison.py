"""Our factors against French's: how close each is, and whether that is as a sound warehouse gives."""

from datetime import date
from typing import NamedTuple

import pandas as pd

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.errors import TickerbookError
from tickerbook.factors.french import fetch_factors
from tickerbook.factors.saved import ComparedDay, Comparison, Score, save_comparison
from tickerbook.factors.table import FACTORS, read_factors
from tickerbook.local import sample
from tickerbook.panel.frames import PanelReads

# A sound warehouse reaches these. French's SMB is balanced by book-to-market, so one by size alone is further from it.
LEAST_CORRELATION = {"market": 0.999, "smb": 0.96, "hml": 0.95, "momentum": 0.96}
LEAST_BY_SIZE_ALONE = 0.9
# A correlation is blind to a steady drift, so the market's gap is judged too. It may be a point a year, plus a usual
# yield on the stocks whose dividends are unknown, plus what chance gives over a period of that length.
USUAL_GAP, USUAL_YIELD, STANDARD_ERRORS = 0.01, 0.025, 2
WHERE_TO_LOOK = {
    "market": "the largest stocks' splits and share counts",
    "smb": "small stocks' prices and share counts",
    "hml": "book equity, that of banks first",
    "momentum": "splits that are missing from last year's prices",
}


class Sampling(NamedTuple):
    in_a_year: int
    fewest_to_judge: int


FREQUENCIES = {"day": Sampling(252, 40), "month": Sampling(12, 12)}


def compare(book: PanelReads, run: Run, start: date | None, end: date | None, every: str) -> Comparison:
    """The result is saved for the console."""
    if sample.is_home(run.settings.home):
        raise TickerbookError(
            "The sample has a few stocks with made-up prices, so there is nothing to compare with French's factors."
        )
    theirs, notes = fetch_factors(run, by_month=every == "month")
    ours = read_factors(book, start, end, every)
    ours.index = pd.Index(ours["day"].dt.date)
    pairs = {
        name: ours.assign(ours=ours[name], french=pd.Series(theirs.get(name, {}), dtype=float)) for name in FACTORS
    }
    shared = {name: own.dropna(subset=["ours", "french"]) for name, own in pairs.items()}
    if (his_last := max(max(own) for own in theirs.values())) < ours.index[-1]:
        notes.append(f"French's files end on {his_last}, so our later {every}s are not compared.")
    comparison = Comparison(
        every=every,
        compared_at=clock.now(),
        scores=[_score(name, shared[name], ours[f"{name}_reason"], every) for name in FACTORS],
        pairs={
            name: list(map(ComparedDay, own.index, own["ours"].tolist(), own["french"].tolist()))
            for name, own in shared.items()
        },
        notes=[*notes, *ours.attrs["notes"]],
    )
    save_comparison(run.conn, comparison)
    return comparison


def _score(name: str, shared: pd.DataFrame, reasons: pd.Series, every: str) -> Score:
    frequency, count = FREQUENCIES[every], len(shared)
    if count < 3:
        why = f"French has under three of our {every}s"
        if reasons.isna().sum() < 3:
            why = reasons.dropna().iloc[-1] if reasons.notna().any() else f"the range has under three {every}s"
        return Score(factor=name, periods=count, verdict=f"not compared: {why}")
    differences = shared["ours"] - shared["french"]
    correlation, gap = shared["ours"].corr(shared["french"]), differences.mean() * frequency.in_a_year
    tracking_error = differences.std() * frequency.in_a_year**0.5
    by_chance = STANDARD_ERRORS * tracking_error / (count / frequency.in_a_year) ** 0.5
    widest_gap = USUAL_GAP + USUAL_YIELD * shared["price_only_share"].mean() + by_chance
    is_by_size = name == "smb" and shared["smb_basis"].notna().any()
    least = LEAST_BY_SIZE_ALONE if is_by_size else LEAST_CORRELATION[name]
    if count < frequency.fewest_to_judge:
        verdict = f"too short to judge: that takes {frequency.fewest_to_judge} {every}s"
    elif not correlation >= least:
        verdict = f"lower than expected, which is {least} or more. Look at {WHERE_TO_LOOK[name]}"
    elif name == "market" and abs(gap) > widest_gap:
        verdict = f"the gap is wider than expected, which is {widest_gap:.1%} at most. Look at dividends"
    else:
        verdict = f"as expected: {least} or more" + (", for a sort by size alone" if is_by_size else "")
    return Score(
        factor=name,
        first_day=shared.index[0],
        last_day=shared.index[-1],
        periods=count,
        correlation=_rounded(correlation),
        tracking_error=_rounded(tracking_error),
        yearly_gap=_rounded(gap),
        priced_share=_rounded(shared["priced_share"].mean()),
        book_share=_rounded(shared["book_share"].mean()) if name in ("smb", "hml") else None,
        verdict=verdict,
    )


def _rounded(value: float) -> float | None:
    return None if pd.isna(value) else round(float(value), 6)
