"""One of Yahoo's charts, saved again in the layouts in which people get daily prices."""

import numpy as np
import pandas as pd

OHLC = ["Open", "High", "Low", "Close"]


def frame_of(chart):
    """As yfinance's `history(auto_adjust=False)` gives it: adjusted for splits, with a row of nulls for a lost day."""
    (result,) = chart["chart"]["result"]

    def days(stamps):
        return pd.to_datetime(list(stamps), unit="s", utc=True).tz_convert("America/New_York").normalize()

    quote = result["indicators"]["quote"][0]
    frame = pd.DataFrame({name: quote[name.lower()] for name in OHLC}, days(result["timestamp"]), dtype=float)
    frame["Adj Close"] = np.array(result["indicators"]["adjclose"][0]["adjclose"], dtype=float)
    frame["Volume"] = pd.array(quote["volume"], dtype="Int64")
    frame["Dividends"] = frame["Stock Splits"] = 0.0
    frame = frame[~frame.index.duplicated(keep="last")].rename_axis("Date")
    for each in result.get("events", {}).get("dividends", {}).values():
        frame.loc[days([each["date"]]), "Dividends"] = each["amount"]
    for each in result.get("events", {}).get("splits", {}).values():
        frame.loc[days([each["date"]]), "Stock Splits"] = each["numerator"] / each["denominator"]
    return frame


def later_splits(frame):
    ratios = frame["Stock Splits"].replace(0, 1)
    return ratios[::-1].cumprod()[::-1] / ratios


def as_traded(frame):
    factors, traded = later_splits(frame), frame.copy()
    prices = frame[OHLC].mul(factors, axis=0)
    for tick in (1 / 64, 0.01):
        ticks = ((prices / tick).round() * tick).round(6)
        prices = prices.mask((prices - ticks).abs().le(factors * 1e-6 + prices["Close"] * 2e-7, axis=0), ticks)
    traded[OHLC] = prices.round(5)
    traded["Volume"] = (frame["Volume"] / factors).round().astype("Int64")
    traded["Dividends"] = (frame["Dividends"] * factors).round(5)
    return traded.dropna(subset="Close")


def for_dividends(frame):
    adjusted = frame.drop(columns="Adj Close")
    adjusted[OHLC] = frame[OHLC].mul(frame["Adj Close"] / frame["Close"], axis=0)
    return adjusted.dropna(subset="Close")


def by_day(frame):
    return frame.tz_localize(None)


def yahoo(frame, ticker=""):
    return by_day(frame)[[*OHLC, "Adj Close", "Volume"]].to_csv(float_format="%.6f", na_rep="null")


def in_periods(frame, rule, *, dated_at_start=True):
    """Yahoo dates a week or a month at its first day. Others take its last trading day."""
    days = by_day(frame).dropna(subset="Close").assign(last=lambda rows: rows.index)
    ways = {"Open": "first", "High": "max", "Low": "min", "Close": "last", "Adj Close": "last", "Volume": "sum"}
    periods = days.resample(rule, label="left", closed="left").agg(ways | {"last": "last"}).dropna()
    return yahoo(periods if dated_at_start else periods.set_index("last").rename_axis("Date"))


def download(frame, ticker, *, by_ticker=False):
    both = pd.concat({ticker: by_day(frame), "DAY": by_day(frame), "LOW": by_day(frame)}, axis=1)
    both.columns.names = ["Ticker", "Price"]
    return both if by_ticker else both.swaplevel(axis=1).sort_index(axis=1)


def stooq(frame, ticker, digits=6):
    rows = by_day(for_dividends(frame))[OHLC].map(lambda price: float(f"{price:.{digits}g}"))
    volumes = by_day(frame["Volume"].astype(float) * frame["Close"] / frame["Adj Close"])
    return rows.assign(Volume=volumes.round(3 if digits == 6 else 0)).to_csv()


def nasdaq(frame, ticker):
    rows = by_day(frame).dropna(subset="Close")[::-1]
    prices = rows[OHLC].map(lambda price: f"${price:.2f}" if round(price, 4) == round(price, 2) else f"${price:.4f}")
    rows = prices.assign(Volume=rows["Volume"]).rename(columns={"Close": "Close/Last"})
    return rows[["Close/Last", "Volume", "Open", "High", "Low"]].to_csv(date_format="%m/%d/%Y")


def investing(frame, ticker):
    rows = by_day(frame).dropna(subset="Close")[::-1]
    prices = rows[["Close", *OHLC[:3]]].map("{:,.2f}".format).rename(columns={"Close": "Price"})
    prices["Vol."] = rows["Volume"].map(
        lambda shares: f"{shares / 1e6:.2f}M" if shares > 1e6 else f"{shares / 1e3:.2f}K"
    )
    return prices.assign(**{"Change %": "0.50%"}).to_csv(date_format="%m/%d/%Y", quoting=1)


def tiingo(frame, ticker):
    rows = by_day(as_traded(frame)).replace({"Stock Splits": {0: 1}})
    names = {"Adj Close": "adjClose", "Dividends": "divCash", "Stock Splits": "splitFactor"}
    rows = rows.assign(adjVolume=by_day(frame)["Volume"]).rename(columns=names)
    return rows.to_csv(date_format="%Y-%m-%dT00:00:00.000Z", index_label="date")


def alpha_vantage(frame, ticker):
    rows = by_day(as_traded(frame)).replace({"Stock Splits": {0: 1}})[::-1]
    names = ["open", "high", "low", "close", "adjusted close", "volume", "dividend amount", "split coefficient"]
    rows.columns = [f"{number}. {name}" for number, name in enumerate(names, 1)]
    return rows.to_csv(float_format="%.4f", index_label="timestamp")


def polygon(frame, ticker):
    rows = as_traded(frame)[["Volume", *OHLC]].set_axis(list("vohlc"), axis=1)
    return rows.assign(vw=1.23456, t=rows.index.as_unit("ms").astype("int64"), n=7).to_csv(index=False)


def eodhd(frame, ticker):
    """Its prices are as traded, and its volumes adjusted for splits."""
    rows = by_day(as_traded(frame))[OHLC].assign(Adjusted_close=by_day(frame)["Adj Close"].round(4))
    return rows.assign(Volume=by_day(frame)["Volume"]).to_csv() + "24835"


def sharadar(frame, ticker):
    rows = by_day(frame).dropna(subset="Close")
    rows = (
        rows[[*OHLC, "Volume"]]
        .round(3)
        .assign(dividends=rows["Dividends"], closeunadj=by_day(as_traded(frame))["Close"])
    )
    return rows.assign(ticker=ticker, lastupdated="2025-01-02").rename(columns=str.lower)[::-1].to_csv()


def crsp(frame, ticker):
    """Every tenth day has no trade, and so a negative price."""
    rows = by_day(as_traded(frame))
    signs = np.where(np.arange(len(rows)) % 10 == 5, -1, 1)
    columns = {"PERMNO": 10107, "TICKER": ticker, "COMNAM": "SOME CORP", "DIVAMT": rows["Dividends"].replace(0, np.nan)}
    columns |= {"FACPR": (rows["Stock Splits"].replace(0, np.nan) - 1).round(5), "BIDLO": rows["Low"]}
    columns |= {"ASKHI": rows["High"], "PRC": rows["Close"] * signs, "VOL": rows["Volume"], "RET": "C"}
    return pd.DataFrame(columns).to_csv(date_format="%Y%m%d", index_label="date")


def bloomberg(frame, ticker):
    rows = by_day(frame)[["Close", "Volume"]].round(4).set_axis(["PX_LAST", "PX_VOLUME"], axis=1)
    titles = f"Start Date,1/1/1980,\nEnd Date,,\n,,\n,{ticker} US Equity,\n,Last Price,Volume\n"
    return titles + rows.to_csv(date_format="%m/%d/%Y", index_label="Dates", na_rep="#N/A N/A")


def refinitiv(frame, ticker):
    rows = by_day(frame).dropna(subset="Close")[::-1]
    prices = (
        rows[["Close", "Open", "Low", "High"]].map("{:,.6f}".format).assign(Volume=rows["Volume"].map("{:,}".format))
    )
    titles = (
        f"Some Corp | Price History\n\n{ticker}.O\nInterval: Daily\n\nPrice,,,Volume\nHigh,12.5,14-Mar-2024,Max\n\n"
    )
    return titles + prices.assign(Net="+0.12").to_csv(date_format="%d-%b-%Y", index_label="Exchange Date")


def kaggle(frame, ticker):
    rows = by_day(frame)[[*OHLC, "Volume"]].round(4).rename(columns=str.lower)
    return rows.assign(Name=ticker).to_csv(index_label="date")


# Each with what its user would pass as --adjusted, and a function from a frame and a ticker to a text or a frame.
LAYOUTS = {
    "yahoo": ("splits", yahoo),
    "history": ("splits", lambda frame, _: for_dividends(frame).to_csv()),
    "history, unadjusted": ("splits", lambda frame, _: frame.to_csv()),
    "history, rounded": ("splits", lambda frame, _: for_dividends(frame).round(dict.fromkeys(OHLC, 2)).to_csv()),
    "history, Parquet": ("splits", lambda frame, _: for_dividends(frame)),
    "download": ("splits", lambda frame, ticker: download(for_dividends(frame)[[*OHLC, "Volume"]], ticker).to_csv()),
    "download, actions": ("splits", lambda frame, ticker: download(frame, ticker).to_csv()),
    "download, by ticker": ("splits", lambda frame, ticker: download(frame, ticker, by_ticker=True).to_csv()),
    "download, Parquet": ("splits", download),
    "stooq": ("splits", stooq),
    "stooq, 5 digits": ("splits", lambda frame, ticker: stooq(frame, ticker, 5)),
    "nasdaq": ("splits", nasdaq),
    "investing": ("splits", investing),
    "tiingo": ("no", tiingo),
    "alpha vantage": ("no", alpha_vantage),
    "polygon": ("no", polygon),
    "eodhd": ("no", eodhd),
    "sharadar": ("splits", sharadar),
    "crsp": ("no", crsp),
    "bloomberg": ("splits", bloomberg),
    "refinitiv": ("splits", refinitiv),
    "kaggle": ("splits", kaggle),
}


def save(layout, frame, ticker, folder):
    made = LAYOUTS[layout][1](frame, ticker)
    if isinstance(made, str):
        (path := folder / f"{ticker}.csv").write_text(made)
    else:
        made.to_parquet(path := folder / f"{ticker}.parquet")
    return path
