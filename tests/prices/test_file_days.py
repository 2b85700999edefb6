"""Files whose rows are not each the bar of the day that it names, and the sound ones that look like them."""

import numpy as np
import pandas as pd
import pytest

from tests.prices.traded import days
from tickerbook.errors import TickerbookError
from tickerbook.prices.jobs.importing import PriceImportReport, _require_daily
from tickerbook.prices.sources.user_file import PriceFileOptions, read_price_file

WHOLE_BAR = {"Open": "first", "High": "max", "Low": "min", "Close": "last"}


def three_years():
    """A night brings a quarter of a day's variance, as it does in a real stock."""
    index = pd.DatetimeIndex(days("2020-01-02", "2022-12-30"), name="Date")
    moves = np.random.default_rng(1).normal(0, [0.008] + [0.003] * 20, (len(index), 21))
    paths = 100 * np.exp(moves.cumsum()).reshape(moves.shape)
    bars = {"Open": paths[:, 0], "High": paths.max(axis=1), "Low": paths.min(axis=1), "Close": paths[:, -1]}
    return pd.DataFrame(bars, index).round(2)


DAILY = three_years()


def moved(by, bars=DAILY):
    return bars.set_axis(bars.index + pd.Timedelta(by))


def in_periods(rule, bars=DAILY):
    return bars.resample(rule, label="left", closed="left").agg(WHOLE_BAR).dropna()


def in_groups(count):
    groups = DAILY.reset_index().groupby(np.arange(len(DAILY)) // count)
    return groups.agg({"Date": "first", **WHOLE_BAR}).set_index("Date")


@pytest.fixture
def check(tmp_path):
    def of(bars):
        bars.to_csv(path := tmp_path / "AA.csv")
        prices = read_price_file(path, PriceFileOptions())
        _require_daily(path, prices, PriceImportReport())
        return len(prices.rows["AA"].days)

    return of


REFUSED = {
    "New York's midnight in California": (moved("-3h"), "a day early"),
    "UTC's midnight in New York": (DAILY.tz_localize("UTC").tz_convert("America/New_York"), "a day early"),
    "London's midnight in UTC": (DAILY.tz_localize("Europe/London").tz_convert("UTC"), "a day early"),
    "the next midnight": (moved("1D"), "a day late"),
    "a thin stock, a day early": (moved("-1D", DAILY.sample(40, random_state=1)), "a day early"),
    "a day early, without its Sundays": (
        moved("-1D").loc[lambda bars: bars.index.isin(DAILY.index)],
        "none is a Friday",
    ),
    "two evenings": (moved("-3h", DAILY.loc["2021-12-08":"2021-12-09"]), "in the evening"),
    "two months": (in_periods("MS", DAILY.loc["2022-06":"2022-07"]), "monthly"),
    "two weeks": (in_periods("W-MON", DAILY.loc["2022-06-06":"2022-06-17"]), "weekly"),
    "months and then days": (pd.concat([in_periods("MS", DAILY.loc["2021-07":"2021"]), DAILY.loc["2022"]]), "monthly"),
    "half months": (in_periods("SMS"), "several days"),
    "two calendar days": (in_periods("2D"), "several days"),
    **{f"{count} trading days": (in_groups(count), "several days") for count in (2, 3, 5, 10)},
    "closes of five days": (in_groups(5)[["Close"]], "several days"),
}
SOUND = {
    "daily": DAILY,
    "weekends filled": DAILY.asfreq("D").ffill(),
    "holidays filled": DAILY.asfreq("B").ffill(),
    "closes in UTC": moved("21h", DAILY.loc["2021-12"]),
    "a stray Sunday": pd.concat([DAILY, moved("-1D", DAILY.loc[["2021-12-06"]])]),
    **{f"one day in {count}": DAILY[::count] for count in (2, 3, 5, 10)},
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_with_its_cause(name, check):
    bars, cause = REFUSED[name]
    with pytest.raises(TickerbookError, match=cause):
        check(bars)


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_file_keeps_its_rows(name, check):
    assert check(SOUND[name]) == len(SOUND[name])


@pytest.mark.parametrize("count", [5, 12, 40, 150, 400])
def test_a_thin_stocks_closes_are_daily(count, check):
    assert {check(DAILY[["Close"]].sample(count, random_state=seed)) for seed in range(30)} == {count}
