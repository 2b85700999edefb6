"""From a file's rows to the bars that were traded, or to a refusal. Yahoo's recorded charts are the truth."""

import json
import lzma
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pandas as pd
import pytest

from tests.prices import layouts
from tests.prices.layouts import LAYOUTS, OHLC
from tests.prices.test_checks import added, answer
from tests.prices.traded import days, on
from tickerbook.errors import TickerbookError
from tickerbook.prices.rules.bars import History, Mark, day_number
from tickerbook.prices.rules.history import add_answer
from tickerbook.prices.rules.periods import other_period
from tickerbook.prices.sources.imported import judge
from tickerbook.prices.sources.user_file import PriceFileOptions, read_price_file
from tickerbook.prices.sources.yahoo_chart import read_chart
from tickerbook.sandbox.prices import Traded
from tickerbook.warehouse.pulls import Pull

NOTHING_STORED = History()
FOR_DIVIDENDS = ("download", "stooq", "stooq, 5 digits")  # They lack the dividends that they are adjusted for.
WITHOUT_SPLITS = ("yahoo", "nasdaq", "investing", "bloomberg", "refinitiv", "kaggle")


@pytest.fixture(scope="module")
def chart(shared):
    """A recording as a frame, and as it is stored."""

    @cache
    def of(name):
        (path,) = (shared / "recorded/prices").glob(f"chart_{name}*.xz")
        body, ticker = lzma.decompress(path.read_bytes()), name.partition("_")[0]
        prices = read_chart(Pull(1, "yahoo_chart", ticker, on("2026-12-01"), datetime(2026, 12, 1, tzinfo=UTC), body))
        return layouts.frame_of(json.loads(body)), add_answer(History(), prices)

    return of


@pytest.fixture
def land(tmp_path):
    def of(made, adjusted, stored=NOTHING_STORED, *, layout=None, is_accepted=False):
        if layout:
            path = layouts.save(layout, made, "AA", tmp_path)
        else:
            (path := tmp_path / "AA.csv").write_text(made if isinstance(made, str) else made.to_csv())
        rows = read_price_file(path, PriceFileOptions()).rows["AA"]
        assert other_period(rows.days) is None
        return judge(rows, int(rows.days.max()), stored, adjusted, is_accepted=is_accepted)

    return of


def assert_as_traded(prices, truth, *, knows_splits=True):
    _, own, theirs = np.intersect1d(prices.bars["day"], truth.bars["day"], return_indices=True)
    new, true = prices.bars[own], truth.bars[theirs]
    assert len(own) and not np.isnan(new["close"]).any()
    for name in ("open", "high", "low", "close"):
        assert not (np.abs(new[name] - true[name]) > np.maximum(0.0101, true[name] / 1000)).any()
    assert not ((new["volume"] >= 0) & (np.abs(new["volume"] - true["volume"]) > 2 + true["volume"] * 0.006)).any()
    kinds = {"ratio": knows_splits, "dividend": prices.has_dividends}
    found, expected = (
        {key: each.value for key, each in actions.items() if kinds[key[1]] and new["day"][0] < key[0] <= new["day"][-1]}
        for actions in (prices.actions, truth.actions)
    )
    assert found == pytest.approx(expected, rel=1e-3)


def around_actions(frame):
    """Its first and last months, and the days around each action, which is enough and keeps the tests quick."""
    is_kept = (frame["Dividends"] + frame["Stock Splits"]).rolling(3, center=True, min_periods=1).max() > 0
    is_kept |= frame["Stock Splits"].rolling(45, center=True, min_periods=1).max() > 0
    is_kept.iloc[:60] = is_kept.iloc[-60:] = True
    return frame[is_kept]


# MSFT has eighths, a special dividend and three splits. ABEO goes from under a dollar through a 1 for 25.
@pytest.mark.parametrize(("name", "since"), [("MSFT_1986_2021", "1998"), ("ABEO", "2019"), ("ACHR", "2021")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_lands_right_or_is_refused(layout, name, since, chart, land):
    frame, truth = chart(name)
    pays, has_split, adjusted = name.startswith("MSFT"), name != "ACHR", LAYOUTS[layout][0]
    frame = around_actions(frame.loc[since:])
    for stored in (NOTHING_STORED, truth):
        is_unknown = layout in (*WITHOUT_SPLITS, *FOR_DIVIDENDS) and has_split
        is_unknown |= layout in ("investing", "bloomberg") or (layout == "history, rounded" and pays)
        if (layout in FOR_DIVIDENDS and pays) or (is_unknown and stored is NOTHING_STORED):
            with pytest.raises(TickerbookError, match=r"adjusted for|no column of splits"):
                land(frame, adjusted, stored, layout=layout)
        else:
            judged = land(frame, adjusted, stored, layout=layout)
            assert_as_traded(judged.prices, truth, knows_splits=layout != "polygon")
            assert len(judged.prices.bars) + sum(judged.skipped.values()) == frame["Close"].count()


@pytest.mark.parametrize("name", ["AAPL", "O_1994_2025-03.", "ACP", "CRVO"])
def test_undoing_every_dividend_and_split_gives_each_close_exactly(name, chart, land):
    frame, truth = chart(name)
    prices = land(frame, "splits", layout="history").prices
    assert prices.bars["close"] == pytest.approx(truth.bars["close"], abs=2e-4)
    assert_as_traded(prices, truth)


@pytest.mark.parametrize("adjusted", ["no", "splits"])
@pytest.mark.parametrize("layout", ["history", "download", "stooq"])
def test_a_year_that_is_adjusted_for_later_dividends_is_refused_with_no_advice_to_call_it_traded(
    layout, adjusted, chart, land
):
    with pytest.raises(TickerbookError, match=r"not whole cents.*auto_adjust=False") as refusal:
        land(chart("MSFT_1986_2021")[0].loc["2020"], adjusted, layout=layout)
    assert "--adjusted no" not in str(refusal.value)


@pytest.mark.parametrize("since", ["2025-01-02", "2025-02-19"])
@pytest.mark.parametrize("layout", FOR_DIVIDENDS)
def test_a_file_that_spans_one_dividend_overwrites_nothing(layout, since, chart, land):
    frame, truth = chart("MSFT_1986_2025")
    with pytest.raises(TickerbookError, match=r"0\.998\d times the stored ones"):
        land(frame.loc[since:], "no", truth, layout=layout)


@pytest.mark.parametrize(("name", "cause"), [("GOOGL", "not whole cents"), ("ABEO", "reverse split")])
def test_prices_that_are_adjusted_for_splits_do_not_pass_as_traded(name, cause, chart, land):
    with pytest.raises(TickerbookError, match=cause):
        land(chart(name)[0], "no", layout="yahoo")
    with pytest.raises(TickerbookError, match="Pass --adjusted splits"):
        land(chart(name)[0], "no", layout="history, unadjusted")


def test_a_file_may_be_older_or_newer_than_a_split_after_its_last_day(chart, land):
    before, (after, truth) = chart("TSLA_2010")[0], chart("TSLA_2019")
    for frame in (before, after):
        assert_as_traded(land(frame.loc["2019":"2020"], "splits", truth, layout="history").prices, truth)


@pytest.mark.parametrize(
    ("rule", "period"), [("W-MON", "weekly"), ("W-THU", "weekly"), ("MS", "monthly"), ("QS", "quarterly")]
)
@pytest.mark.parametrize("dated_at_start", [True, False])
def test_longer_bars_are_told_from_daily_ones(rule, period, dated_at_start, chart, tmp_path):
    frame = chart("MSFT_1986_2025")[0].loc["2020":]
    (path := tmp_path / "AA.csv").write_text(layouts.in_periods(frame, rule, dated_at_start=dated_at_start))
    assert other_period(read_price_file(path, PriceFileOptions()).rows["AA"].days) == period


def numbers(dates):
    return np.array([day_number(day) for day in dates])


def test_thin_trading_is_daily_and_minutes_are_not():
    year, random = numbers(days("2022-01-03", "2022-12-30")), np.random.default_rng(1)
    for share in (0.05, 0.1, 0.2, 0.5):
        assert {other_period(year[random.random(len(year)) < share]) for _ in range(100)} == {None}
    assert {other_period(year[::step]) for step in (2, 3, 5, 10, 21)} == {None}
    assert other_period(np.repeat(year[:5], 7)) == "intraday"
    assert other_period(numbers(map(on, ["2022-06-01", "2022-07-01", "2022-08-01", "2022-08-12"]))) == "monthly"


def walk(start, tick, first="2015-01-02", last="2015-12-31", volume=2_000_000):
    """A year of bars on a tick."""
    index, random = pd.Index(days(first, last), name="Date"), np.random.default_rng(1)
    middles = start * np.exp(np.cumsum(random.normal(0, 0.01, len(index))))
    spread = np.sort(middles[:, None] * random.normal(1, 0.01, (len(index), 4)))[:, [1, 3, 0, 2]]
    return pd.DataFrame((np.round(spread / tick) * tick).round(6), index, OHLC).assign(Volume=volume)


SOUND = {
    "under a dollar": walk(0.4, 0.0001),
    "around a dollar": walk(1, 0.0001).map(lambda price: round(price, 2) if 1 <= price < 9 else price),
    "float32": walk(400, 0.01).astype("float32").astype(float),
    "eighths": walk(30, 1 / 8, "1995-01-03", "1995-12-29"),
    "64ths, to four decimals": walk(30, 1 / 64, "1999-01-04", "1999-12-31").round(4),
    "nickels": walk(30, 0.05, "2017-01-03", "2017-12-29"),
    "a thin fund's midpoints": walk(25, 0.01, volume=900).assign(Close=walk(25, 0.0001)["Close"]),
    "whole dollars": walk(200_000, 1, volume=300),
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_prices_land_as_they_are(name, land):
    closes = land(SOUND[name], "no").prices.bars["close"]
    assert closes == pytest.approx(SOUND[name]["Close"].to_numpy(), abs=6e-5)


ADJUSTED = {
    "not whole cents": walk(50, 0.01).mul([0.97] * 4 + [1]),
    "not whole shares": walk(150, 0.01).assign(Volume=2_061_855.67),
    "below those days' lows": walk(50, 0.01).assign(Close=lambda bars: (bars["Close"] * 0.9).round(2)),
    "each payment on its ex-day": walk(50, 0.01).assign(Dividend=1.2),
}


@pytest.mark.parametrize("cause", ADJUSTED)
def test_what_is_not_as_traded_is_refused_unless_accepted(cause, land):
    with pytest.raises(TickerbookError, match=cause):
        land(ADJUSTED[cause], "no")
    assert land(ADJUSTED[cause], "no", is_accepted=True).fault


def test_half_cents_in_a_liquid_stock_are_a_split(land):
    with pytest.raises(TickerbookError, match="not whole cents"):
        land(walk(50, 0.01) / 2, "no")


def test_a_dividend_is_undone_and_counted_once(land):
    traded = walk(50, 0.01).assign(Dividends=0.0, Splits=0)
    traded.loc[on("2015-06-01"), "Dividends"] = 0.75
    adjusted = traded.copy()
    adjusted.loc[: on("2015-05-29"), OHLC] *= 1 - 0.75 / traded.loc[on("2015-05-29"), "Close"]
    for frame in (traded, adjusted):
        judged = land(frame, "no")
        assert judged.prices.bars["close"].tolist() == traded["Close"].tolist()
        assert [action.value for action in judged.prices.actions.values()] == [0.75]
        assert judged.undid_dividends == (frame is adjusted)


def test_a_close_as_traded_undoes_the_columns_beside_it(land):
    text = """date,open,high,low,close,volume,dividends,closeunadj
2020-08-06,110.405,114.412,109.797,113.902,202428900,0,455.61
2020-08-07,113.205,113.675,110.293,111.112,198045600,0.205,444.45
2020-08-31,127.58,131,126,129.04,225702700,0,129.04"""
    prices = land(text, "splits").prices
    assert prices.bars[["open", "close", "volume"]].tolist()[1] == (452.82, 444.45, 49_511_400)
    assert sorted(action.value for action in prices.actions.values()) == [0.82, 4]


@pytest.mark.parametrize("name", ["IBM", "MRK"])
def test_a_chart_that_hides_a_spin_off_has_its_closes_in_dispute(name, chart):
    bars = chart(name)[1].bars
    assert (bars["marks"] & Mark.CLOSE_DISPUTED > 0).mean() > 0.999


@pytest.mark.parametrize("name", ["AAPL", "ABEO", "ACP", "CRVO", "LENZ", "O_1994_2025-03.", "SPY", "TSLA_2019"])
def test_a_sound_chart_has_none(name, chart):
    assert not (chart(name)[1].bars["marks"] & Mark.CLOSE_DISPUTED).any()


@pytest.mark.parametrize("ratio", [0.1, 5])
def test_only_the_closes_before_a_hidden_split_are_in_dispute(ratio, travel):
    travel("2025-01-02 18:00")
    closes = {
        day: close / (ratio if day >= on("2024-09-03") else 1)
        for day, close in walk(50, 0.01, "2024-01-02", "2024-12-31")["Close"].items()
    }
    history = Traded({day: round(close, 2) for day, close in closes.items()}, {on("2024-09-03"): ratio})
    bars = added(answer(history, events={})).bars
    is_disputed = bars["marks"] & Mark.CLOSE_DISPUTED > 0
    assert is_disputed[bars["day"] < day_number(on("2024-08-26"))].all() and not is_disputed[-40:].any()


def test_a_split_that_is_written_old_to_new_gets_that_advice(land):
    bars = walk(50, 0.01).assign(Split="")
    bars.loc[: on("2015-05-29"), OHLC] = walk(200, 0.01)[OHLC]
    bars.loc[on("2015-06-01"), "Split"] = "1:4"
    with pytest.raises(TickerbookError, match="written as old shares to new"):
        land(bars, "no")


def test_prices_in_billionths_are_refused(land):
    with pytest.raises(TickerbookError, match="no share has cost"):
        land(walk(160, 0.01).mul([1e9] * 4 + [1]).round(), "no")


def test_a_reverse_split_after_the_files_last_day_shows_in_a_busy_stock(chart, land):
    with pytest.raises(TickerbookError, match="reverse split"):
        land(chart("ABEO")[0].loc["2020":"2021"], "no", layout="yahoo")
    assert len(land(walk(50, 0.25, volume=300), "no").prices.bars) == 252
