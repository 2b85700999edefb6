"""The market, SMB, HML and momentum by Ken French's method, from `book.panel` alone. Copy this file to make your own.

A portfolio is weighted by its stocks' market values at one close, and held until the next day's, or the next month's.
`calendar` has every trading day that may be read. A sort that needs an earlier day gives nulls.
"""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from tickerbook.panel.frames import PanelReads
from tickerbook.timelines import Array

DAYS_AT_ONCE = 64  # About 400,000 rows, which is what bounds the memory.
DAYS_CARRIED = 2  # A stock that lacks a close, as when it did not trade, keeps its last value for this long.
# French takes the common stock of companies incorporated in the US. Only foreign ones have "ordinary shares".
NOT_COMMON_STOCK = r"(?i)\b(?:ordinary shares?|REIT|beneficial interest|L\.?P|common units?)\b"
REIT = "6798"


def factor_returns(
    book: PanelReads, days: pd.DatetimeIndex, calendar: pd.DatetimeIndex, *, by_month: bool
) -> pd.DataFrame:
    """For each of the `days`, the returns from its close on, and the shares of the market that they rest on."""
    gain, prior = ("forward_return_1m", "momentum_12m") if by_month else ("forward_return_1d", "momentum_250d")
    first_days_held = calendar[calendar.searchsorted(days, side="right")]
    years_of_sorts = pd.Index([day.year if day.month >= 7 else day.year - 1 for day in first_days_held])
    rows: dict[Hashable, dict[str, float]] = {}
    for year in years_of_sorts.unique():
        sort, held_from = june_sort(book, year, calendar), days[years_of_sorts == year]
        for first in range(0, len(held_from), DAYS_AT_ONCE):
            stocks = us_stocks(book, held_from[first : first + DAYS_AT_ONCE], calendar, [gain], carried=[prior])
            stocks = stocks.rename(columns={gain: "gain", f"{gain}_basis": "basis", prior: "prior"})
            rows |= {day: one_period(own) for day, own in stocks.join(sort, on="company").groupby("day")}
    return pd.DataFrame(rows).T.reindex(days)


def one_period(stocks: pd.DataFrame) -> dict[str, float]:
    """Momentum is sorted anew for each period. Size and book-to-market are June's."""
    held = stocks.dropna(subset=["market_value", "gain"])
    size_now, prior = sort_on(stocks, "market_value", [0.5]), sort_on(stocks, "prior", [0.3, 0.7])
    value = six_portfolios(held, held["june_size"], held["book_to_market"])
    momentum = six_portfolios(held, size_now, prior)
    small, big = (weighted_return(held[held["june_size"] == size]) for size in (0, 1))

    def share(has_it: pd.Series) -> float:
        return float(stocks["market_value"].where(has_it).sum() / (stocks["market_value"].sum() or np.nan))

    return {
        "market": weighted_return(held),
        "smb": value[0].mean() - value[1].mean(),
        "hml": value[:, 2].mean() - value[:, 0].mean(),
        "momentum": momentum[:, 2].mean() - momentum[:, 0].mean(),
        "smb_by_size_alone": small - big,
        "stocks_priced": len(held) / len(stocks),
        "priced_share": share(stocks["gain"].notna()),
        "book_share": share(stocks["book"].notna()),
        "prior_share": share(stocks["prior"].notna()),
        "price_only_share": share(stocks["basis"] == "price only"),
    }


def june_sort(book: PanelReads, year: int, calendar: pd.DatetimeIndex) -> pd.DataFrame:
    """By company, its size at the end of June, and its book equity of the year before over December's market value."""
    june, december = (
        us_stocks(book, days[-1:], calendar, ["book_equity"]).set_index("company")
        for days in (_month(calendar, year, 6), _month(calendar, year - 1, 12))
    )
    # By June, a company whose fiscal year ends in January has filed a newer one. December's panel has the right one.
    sheets = pd.concat([december, june])
    sheets = sheets[sheets["book_equity_period_end"].dt.year == year - 1].groupby("company").last()
    # Since 2016, French adds no deferred taxes for the years from 1993 on.
    june["book"] = (sheets["book_equity"] - sheets["book_equity_deferred_taxes"]).where(december["market_value"] > 0)
    june["ratio"] = june["book"].where(june["book"] > 0) / december["market_value"]
    june["june_size"], june["book_to_market"] = sort_on(june, "market_value", [0.5]), sort_on(june, "ratio", [0.3, 0.7])
    return june[["june_size", "book_to_market", "book"]]


def us_stocks(
    book: PanelReads, days: pd.DatetimeIndex, calendar: pd.DatetimeIndex, fields: list[str], carried: Sequence[str] = ()
) -> pd.DataFrame:
    """A row for each day and company, the dead included. One whose country is unknown stays in."""
    recent = [day for last in days for day in calendar[calendar <= last][-1 - DAYS_CARRIED :]]
    carried = ["market_value", *carried]
    details = ["name", "kind", "exchange", "cik", "sic", "is_domestic"]
    panel = book.panel(recent or calendar[:1], "listed", [*details, *carried, *fields])
    panel.loc[panel["market_value_reason"] == "counted under another class", "market_value"] = 0
    panel[carried] = panel.groupby("security_id")[carried].ffill(limit=DAYS_CARRIED)
    is_common = (panel["kind"] == "common") & ~panel["sic"].isin([REIT])
    is_common &= ~panel["name"].str.contains(NOT_COMMON_STOCK, na=False)
    stocks = panel[
        panel["day"].isin(days) & is_common & panel["is_domestic"].fillna(True) & (panel["market_value"] != 0)
    ]
    stocks = stocks.assign(company=stocks["cik"].fillna(stocks["security_id"].astype("string")))
    return stocks.sort_values("market_value", ascending=False, kind="stable").drop_duplicates(["day", "company"])


def sort_on(stocks: pd.DataFrame, column: str, quantiles: list[float]) -> pd.Series:
    """Each stock's group, from 0 for the lowest. Only NYSE's stocks set the breakpoints."""
    breakpoints = stocks.loc[stocks["exchange"].isin(["NYSE"]), column].quantile(quantiles)
    groups = pd.Series(np.searchsorted(breakpoints, stocks[column]), stocks.index)
    return groups.where(stocks[column].notna() & bool(breakpoints.notna().all()))


def six_portfolios(stocks: pd.DataFrame, size: pd.Series, signal: pd.Series) -> Array:
    """Their returns: a row for the small and one for the big, each from the lowest signal to the highest."""
    gains = stocks["gain"] * stocks["market_value"]
    returns = gains.groupby([size, signal]).sum() / stocks["market_value"].groupby([size, signal]).sum()
    return returns.reindex(pd.MultiIndex.from_product([range(2), range(3)])).to_numpy().reshape(2, 3)


def weighted_return(stocks: pd.DataFrame) -> float:
    return float(np.average(stocks["gain"], weights=stocks["market_value"])) if len(stocks) else np.nan


def _month(calendar: pd.DatetimeIndex, year: int, month: int) -> pd.DatetimeIndex:
    return calendar[(calendar.year == year) & (calendar.month == month)]
