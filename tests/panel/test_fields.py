"""Each kind of field, on small markets that come in through the real jobs."""

import csv
import io
from dataclasses import replace

import pandas as pd
import pytest

from tests.filings.reports import COVER, EPS, INCOME, REVENUE, SHARES, per_share, quarter, report, to_date
from tests.prices.traded import on, stock, traded
from tickerbook.core.source import Window
from tickerbook.errors import TickerbookError
from tickerbook.panel.calendar import other_end, period_ends
from tickerbook.panel.fields import read_fields
from tickerbook.rates.jobs.fetch import fetch_dataset
from tickerbook.rates.jobs.land import land_dataset
from tickerbook.rates.sources.registry import dataset_named
from tickerbook.sandbox import rates
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.universe.members.history import MembershipFiles
from tickerbook.universe.members.importing import MemberImportOptions, import_members
from tickerbook.universe.members.rules import MemberSpell

SPRING = ["2024-01-02", "2024-03-01", "2024-05-01", "2024-06-28"]
AA = stock("AA").cik


def cells(frame, field):
    """By ticker, or by day where there is one ticker: the value, or else the reason."""
    keys = frame["ticker"] if frame["day"].nunique() == 1 else frame["day"].dt.strftime("%m-%d")
    assert (frame[field].isna() == frame[f"{field}_reason"].notna()).all()
    return dict(zip(keys, frame[field].astype(object).fillna(frame[f"{field}_reason"].astype(object)), strict=True))


def year(cik, shares=1000, *, has_cover=True, filed_on="2024-02-15", income=2000, **rest):
    values = {to_date(2023): per_share(income, shares) | {REVENUE: 9000}, "2023-12-31": {"Assets": 1e5}}
    return report(filed_on, values | ({"2024-02-09": {COVER: shares}} if has_cover else {}), cik=cik, **rest)


def test_a_report_counts_from_the_trading_day_after_it_and_until_it_is_too_old(load, filed, book):
    filed += [year(AA, filed_on="2024-02-16"), year(AA, income=500, filed_on="2024-03-05", form="10-K/A")]
    load(SPRING, "AA")
    days = [
        "2024-02-16",
        "2024-02-19",
        "2024-02-20",
        "2024-03-05",
        "2024-03-06",
        "2024-06-28",
    ]  # The 19th is a holiday.
    frame = book.panel(days, "listed", ["net_income_annual"], max_age=150)
    expected = ["no filings", "no filings", 2000, 2000, 500, "no recent figure"]
    assert list(cells(frame, "net_income_annual").values()) == expected
    restated = frame.iloc[4]
    assert [str(restated[f"net_income_annual_{name}"].date()) for name in ("period_end", "filed_on")] == [
        "2023-12-31",
        "2024-03-05",
    ]


def test_twelve_months_are_four_adjoining_quarters_on_one_basis(load, filed, book):
    def quarters(ticker, *numbers):
        days = {1: "2023-04-28", 2: "2023-07-28", 3: "2023-10-27", 5: "2024-04-26"}
        for n in numbers:
            period, cik = quarter(2023 + n // 5, n % 4 or 4), stock(ticker).cik
            filed.append(report(days[n], {period: {INCOME: 10 * n}}, cik=cik))
        filed.append(report("2024-02-15", {to_date(2023): {INCOME: 100}, quarter(2023, 4): {INCOME: 40}}, cik=cik))

    quarters("AA", 1, 2, 3, 5)
    quarters("HOLE", 1, 3, 5)
    quarters("SPUN", 1, 2, 3)
    filed.append(
        report("2024-04-26", {quarter(2024, 1): {INCOME: 5}, quarter(2023, 1): {INCOME: 1}}, cik=stock("SPUN").cik)
    )
    quarters("AMND", 1, 2, 3, 5)
    filed.append(report("2024-04-29", {to_date(2023): {INCOME: 25}}, "10-K/A", cik=stock("AMND").cik))
    load(SPRING, "AA", "HOLE", "SPUN", "AMND")
    before, after = (
        cells(book.panel(day, "listed", "net_income_ttm"), "net_income_ttm") for day in ("2024-04-29", "2024-05-01")
    )
    assert (before["AMND"], after) == (140, {"AA": 140, "HOLE": 100, "SPUN": 100, "AMND": 25})
    sums = book.filings_on("2024-05-01", "net_income", "trailing").query("is_latest and not is_mixed")
    assert sorted(sums["value"]) == [100, 140]


def test_counts_and_per_share_figures_follow_splits_but_not_spin_offs(load, filed, yahoo, book):
    filed.append(year(AA))
    yahoo["AA"] = history = traded(splits={"2024-03-11": 4, "2024-04-15": 1.032})
    load(SPRING, "AA")
    frame = book.panel(["2024-03-08", "2024-03-11", "2024-04-15"], "listed", "market_value, eps_diluted_ttm, close")
    assert frame["close"].tolist() == [history.closes[day.date()] for day in frame["day"]]
    assert frame["market_value"].tolist() == (frame["close"] * [1000, 4000, 4000]).tolist()
    assert frame["eps_diluted_ttm"].tolist() == [2, 0.5, 0.5]


def test_a_market_value_is_right_or_says_why_it_is_missing(load, filed, yahoo, book):
    def named(ticker, name):
        return replace(stock(ticker), name=f"{ticker.title()}ward {name}")

    stocks = [*map(stock, ("AA", "AVG", "OLD", "JUMP", "NONE", "IPO", "NOPX", "MID"))]
    stocks += [named("ADS", "American Depositary Shares"), named("TSM", "Ltd."), named("ORD", "Ordinary Shares")]
    yahoo |= {
        each.ticker: traded(10, first="2022-06-01", last="2024-06-28") for each in stocks if each.ticker != "NOPX"
    }
    yahoo["JUMP"], yahoo["IPO"] = traded(10, moves={"2024-03-11": 0.5}), traded(10, first="2023-11-01")
    yahoo["MID"] = traded(10, first="2022-06-01", splits={"2024-02-12": 2})
    ciks = {each.ticker: each.cik for each in stocks}
    filed += [year(ciks[each]) for each in ("AA", "JUMP", "NOPX", "ADS")]
    filed += [year(ciks[each], has_cover=False) for each in ("AVG", "IPO")]
    filed += [year(ciks[each], form="20-F", currency="TWD") for each in ("TSM", "ORD")]
    filed.append(report("2023-07-28", {"2023-07-21": {COVER: 1000}, quarter(2023, 2): {INCOME: 1}}, cik=ciks["OLD"]))
    # The cover page's count is from before a split that the statements already have.
    filed.append(report("2024-02-15", {"2024-02-09": {COVER: 1000}, to_date(2023): {SHARES: 2000}}, cik=ciks["MID"]))
    load(SPRING, *stocks)
    frame = book.panel("2024-05-01", "listed", ["close", "market_value", "revenue_annual", "eps_diluted_annual"])
    counted = {
        ticker: value / frame.set_index("ticker")["close"][ticker] if isinstance(value, float) else value
        for ticker, value in cells(frame, "market_value").items()
    }
    assert counted == {
        **dict.fromkeys(("AA", "AVG", "ORD"), pytest.approx(1000)),
        **dict.fromkeys(("ADS", "TSM"), "depositary share"),
        "MID": pytest.approx(2000),
        "OLD": "share count stale or missing",
        "IPO": "share count from before its listing",
        "JUMP": "split in doubt",
        "NONE": "no filings",
        "NOPX": "no close",
    }
    assert (cells(frame, "revenue_annual")["ORD"], cells(frame, "eps_diluted_annual")["ADS"]) == (
        "not in dollars",
        "depositary share",
    )
    foreign = book.panel("2024-05-01", "listed", "revenue_annual", any_currency=True).set_index("ticker").loc["ORD"]
    assert (foreign["revenue_annual"], foreign["revenue_annual_currency"]) == (9000, "TWD")


def test_an_issuer_counts_once_and_not_where_its_classes_are_unlike(load, filed, yahoo, book, new_run):
    def classes(name, cik, **prices):
        yahoo.update({ticker: traded(price, first="2022-06-01") for ticker, price in prices.items() if price})
        filed.append(year(cik))
        return [DirectoryRow(ticker, f"{name} Inc. - Class {ticker[-1]} Common Stock", cik=cik) for ticker in prices]

    stocks = classes("Like", 1, LKC=101, LKA=100) + classes("Apart", 2, APA=1500, APB=100)
    load(SPRING, *stocks, *classes("Blind", 3, BLA=None, BLB=100), *classes("Tiny", 4, TNA=None, TNB=0.05))
    found = cells(book.panel("2024-03-01", "listed", "market_value"), "market_value")
    assert {ticker for ticker, value in found.items() if isinstance(value, float)} == {"LKA", "BLB", "TNB"}
    assert (found["LKC"], found["APB"]) == ("counted under another class", "classes differ in price")
    spells = [MemberSpell(ticker, "", on(SPRING[0])) for ticker in ("LKC", "APB")]
    import_members(new_run(), "mine", MembershipFiles(spells), MemberImportOptions(through=on(SPRING[-1])))
    assert cells(book.panel("2024-03-01", "mine", "market_value"), "market_value") == {
        "APB": "classes differ in price",
        "LKC": pytest.approx(1000 * yahoo["LKC"].closes[on("2024-03-01")]),
    }


def test_a_thin_second_class_costs_a_company_no_market_value(load, filed, yahoo, book):
    def company(name, cik, thin_price, thin_volume, shares=1000):
        main, thin = name[:4].upper(), name[:3].upper()
        yahoo[main] = traded(30, first="2022-06-01")
        yahoo[thin] = traded(thin_price, first="2022-06-01", volumes={"2024-03-01": thin_volume})
        filed.append(year(cik, shares))
        return [DirectoryRow(ticker, f"{name} Inc. - Common Stock", cik=cik) for ticker in (main, thin)]

    # The last one counts itself in its dear class, so its count is absurd at the cheap class's price.
    stocks = [*company("Cable", 1, 90, 300), *company("Busy", 2, 90, 10**5), *company("Dear", 3, 2000, 0, shares=10)]
    load(SPRING, *stocks)
    found = cells(book.panel("2024-03-01", "listed", "market_value"), "market_value")
    assert found.pop("CABL") == pytest.approx(1000 * yahoo["CABL"].closes[on("2024-03-01")])
    assert found == dict.fromkeys(["CAB", "BUSY", "BUS", "DEAR", "DEA"], "classes differ in price")


def test_returns_are_the_daily_ones_multiplied(load, yahoo, book, rows):
    yahoo["AA"] = traded(splits={"2024-03-11": 3, "2024-04-02": 1.032}, dividends={"2024-02-29": 1, "2024-03-20": 0.4})
    yahoo["BB"] = traded(moves={"2024-03-11": 0.5})
    load(SPRING, "AA", "BB")
    fields = ["return_2m", "price_return_2m", "forward_return_1m", "forward_return_3d"]
    frame = book.panel(["2024-02-29", "2024-04-30", "2024-06-28"], "listed", fields)

    def multiplied(column, after, until):
        query = f"""SELECT exp(sum(ln(1 + {column}))) - 1 FROM prices.returns
                    WHERE security_id = universe.resolve('AA', '2024-03-01') AND day > %s AND day <= %s"""
        return pytest.approx(rows(query, after, until)[0][0], abs=1e-11)

    own, jumped = frame.query("ticker == 'AA'"), frame.query("ticker == 'BB'")
    assert cells(own, "return_2m")["02-29"] == "no close at the start"
    assert cells(own, "return_2m")["04-30"] == multiplied("total_return", "2024-02-29", "2024-04-30")
    assert cells(own, "price_return_2m")["04-30"] == multiplied("price_return", "2024-02-29", "2024-04-30")
    assert cells(own, "forward_return_3d")["02-29"] == multiplied("total_return", "2024-02-29", "2024-03-05")
    assert cells(own, "forward_return_1m") == {
        "02-29": multiplied("total_return", "2024-02-29", "2024-03-28"),
        "04-30": multiplied("total_return", "2024-04-30", "2024-05-31"),
        "06-28": "not yet",
    }
    assert cells(jumped, "return_2m")["04-30"] == cells(jumped, "forward_return_1m")["02-29"] == "a day in doubt"
    assert "in doubt (return_2m: 1, price_return_2m: 1, forward_return_1m: 1)" in frame.attrs["notes"][0]


def test_days_as_people_hold_them(load, yahoo, book, travel):
    yahoo["AA"] = traded()
    load(SPRING, "AA")
    evenings = pd.DatetimeIndex(["2024-02-08 20:00", "2024-05-01 20:00"], tz="America/New_York")
    assert list(cells(book.panel(evenings.tz_convert("UTC"), "listed", "close"), "close")) == ["02-08", "05-01"]
    midnights = pd.DatetimeIndex(["2024-02-08", "2024-05-01"], tz="UTC")
    assert (frame := book.panel(midnights, "listed", "close")).attrs["notes"] == []
    assert list(cells(frame, "close")) == ["02-08", "05-01"]
    (note,) = book.panel(pd.date_range("2024-03-01", "2024-03-04"), "listed", "close").attrs["notes"]
    assert "closed on 2024-03-02" in note and "Such days: 2" in note
    travel("2024-07-02 18:00")
    assert "loaded only until 2024-06-28" in book.panel("2024-07-02", "listed", "close").attrs["notes"][0]


def test_the_dead_and_the_unknown_keep_their_rows_and_are_counted(load, yahoo, book, new_run, cli):
    yahoo |= {"AA": traded(), "SOLD": traded(last="2024-03-14"), "HALT": traded(last="2024-03-01")}
    others = ("AA", "NOPX", "K1", "K2", "K3", "K4")
    load(["2024-02-01", "2024-03-14"], *others, "SOLD", "HALT", "GONE")
    load(["2024-03-15", "2024-04-01"], *others)
    spells = [
        MemberSpell(ticker, "", on("2024-02-01")) for ticker in ("AA", "NOPX", "SOLD", "HALT", "GONE", "XX", "YY")
    ]
    import_members(
        new_run(), "mine", MembershipFiles(spells), MemberImportOptions(through=on("2024-03-14"), force=True)
    )
    frame = book.panel("2024-02-29", "mine", ["close", "forward_return_1m"])
    closes = yahoo["SOLD"].closes
    assert cells(frame, "forward_return_1m") == {
        "AA": pytest.approx(0.002, abs=1e-4),
        "SOLD": pytest.approx(closes[on("2024-03-14")] / closes[on("2024-02-29")] - 1),
        "HALT": "no close at the end",
        **dict.fromkeys(("GONE", "NOPX"), "no close"),
        **dict.fromkeys(("XX", "YY"), "no id"),
    }
    assert frame.set_index("ticker")["forward_return_1m_until"]["SOLD"] == pd.Timestamp("2024-03-14")
    counts = {"day": "2024-02-29", "field": "forward_return_1m", "rows": 7, "missing": 5, "dead": 2, "no_id": 2}
    assert frame.attrs["missing"][1] == counts and "forward_return_1m: 4 of 5" in frame.attrs["notes"][-1]
    assert len(pd.concat([frame, frame])) == 14 and frame.to_parquet()

    asked = ("panel", "mine", "--fields", "close,forward_return_1m", "--start", "2024-02-01", "--end", "2024-03-10")
    printed = pd.read_csv(io.StringIO(cli(*asked, "--format", "csv").stdout))
    assert list(printed) == list(frame) and printed["close"].equals(frame["close"])
    assert list(csv.DictReader(io.StringIO(cli(*asked, "--missing", "--format", "csv").stdout)))[1]["dead"] == "2"
    assert "(no close at the end)" in cli(*asked).stdout


def test_a_rate_is_the_last_that_was_published_by_the_close(load, book, sandbox, new_run, travel):
    rates.serve_sample(sandbox)
    load(["2022-06-01", "2022-07-15"], "AA")
    for key in ("nyfed", "ust_par"):
        run, dataset = new_run(), dataset_named(key)
        land_dataset(run, dataset, fetch_dataset(run, dataset, Window(on("2022-06-20"), on("2022-07-15"))))
    frame = book.panel(["2022-06-01", "2022-07-04", "2022-07-06"], "listed", ["rate_SOFR", "rate_ust_par_3m"])
    for field, subject, tenor in (("rate_sofr", "SOFR", None), ("rate_ust_par_3m", "UST_PAR", "3M")):
        of = [
            book.series(subject, day, day, tenor=tenor, floats=True)["value"][0] for day in ("2022-06-30", "2022-07-05")
        ]
        assert list(cells(frame, field).values()) == ["no recent rate", *of]
        assert frame[f"{field}_business_date"][2] == pd.Timestamp("2022-07-05")
    with pytest.raises(TickerbookError, match="no tenor 13W"):
        book.panel("2022-07-06", "listed", "rate_ust_par_13w")


def test_what_cannot_be_answered_is_an_error_that_says_why(load, book):
    load(SPRING, "AA")
    for days, universe, fields, cause in [
        ("2024-07-01", "listed", "close", "has not closed yet"),
        ("2023-07-03", "listed", "close", "before coverage"),
        ([], "listed", "close", "at least one day"),
        ("soon", "listed", "close", "not a day"),
        ("2024-03-01", "sp50", "close", "no index"),
        ("2024-03-01", "listed", "revenue", "revenue_ttm, revenue_quarterly"),
        ("2024-03-01", "listed", "market_cap", "nearest is market_value"),
        ("2024-03-01", "listed", "book_value", "Book value is equity"),
        ("2024-03-01", "listed", "forward_return_1y", "as in return_12m"),
        ("2024-03-01", "listed", "market_value_shares", "comes with market_value"),
        ("2024-03-01", "listed", "rate_ust_par", "Add a tenor"),
        (pd.Timestamp("2024-03-01 09:31"), "listed", "close", "before that day's close"),
        (20240301, "listed", "close", "not a day"),
        ("2024-03-01", "listed", "rate_sofa", "nearest is SOFR"),
    ]:
        with pytest.raises(TickerbookError, match=cause):
            book.panel(days, universe, fields)
    bare = book.panel(SPRING, "operating", "name, market_value, equity, eps_diluted_ttm, return_1m, forward_return_1m")
    assert len(bare) == 4 and bare["market_value"].isna().all() and "No filings are loaded" in bare.attrs["notes"][0]


@pytest.mark.parametrize(
    ("day", "field", "end"),
    [
        ("2024-03-31", "forward_return_1m", "2024-04-30"),
        ("2024-03-28", "forward_return_1m", "2024-04-30"),
        ("2024-03-27", "forward_return_1m", "2024-04-26"),
        ("2024-06-01", "forward_return_1m", "2024-07-01"),
        ("2024-05-01", "forward_return_1m", "2024-05-31"),
        ("2024-01-30", "forward_return_1m", "2024-02-29"),
        ("2024-02-29", "return_12m", "2023-02-28"),
        ("2024-04-01", "return_1d", "2024-03-28"),
    ],
)
def test_where_a_return_ends(day, field, end):
    assert other_end(on(day), *read_fields(field)) == on(end)


def test_the_last_closes_of_periods():
    assert period_ends(on("2024-03-01"), on("2024-09-29"), "quarter") == [on("2024-03-28"), on("2024-06-28")]
    assert period_ends(on("2024-03-25"), on("2024-04-05"), "week") == [on("2024-03-28"), on("2024-04-05")]


def test_counts_that_would_mislead(load, filed, yahoo, book):
    def counted(ticker, filed_on, values, **rest):
        filed.append(report(filed_on, values, cik=stock(ticker).cik, **rest))

    yahoo |= {ticker: traded(first="2022-06-01") for ticker in ("AVG", "PREF", "HOLD")}
    yahoo["CLS"] = traded(first="2022-06-01", splits={"2024-03-11": 1.998})
    yahoo["PRE"] = traded(first="2022-06-01", splits={"2024-03-11": 4})
    filed += [year(stock("CLS").cik), year(stock("HOLD").cik)]
    counted("AVG", "2023-10-27", {quarter(2023, 3): per_share(2000, 2000)})
    counted("AVG", "2024-02-15", {to_date(2023): per_share(3000, 1500)})
    # Its annual report is already in the shares of a split that trades weeks later.
    counted("PRE", "2023-02-15", {to_date(2022): per_share(8000, 1000)})
    counted("PRE", "2024-02-15", {to_date(2022): per_share(8000, 4000), to_date(2023): per_share(8000, 4000)})
    for number, day in enumerate(("2023-04-28", "2023-07-28", "2023-10-27", "2024-02-14", "2024-04-26")):
        counted("PREF", day, {quarter(2023 + number // 4, number % 4 + 1): {INCOME: 500, SHARES: 1000}}, form="10-Q")
    counted("PREF", "2024-02-15", {to_date(2023): {INCOME: 2000, SHARES: 1000, EPS: 1.2}})
    filed.append(report("2024-03-20", {"2024-03-18": {COVER: 100}, to_date(2023): {INCOME: 1}}, "10-K", cik=77))
    load(SPRING[:2], *yahoo)
    load(["2024-04-30", "2024-05-01"], *(replace(stock(each), cik=77) if each == "HOLD" else each for each in yahoo))
    before, after = (book.panel(day, "listed", "market_value, eps_diluted_ttm, cik") for day in SPRING[1:3])
    counts = after.set_index("ticker")["market_value_shares"]
    assert (counts["AVG"], counts["HOLD"], cells(after, "eps_diluted_ttm")["PREF"]) == (2000, 1000, 1.2)
    assert "0000000077" in set(after["cik"])
    assert 100 not in set(book.filings_on("2024-05-01", "shares_outstanding")["value"])
    doubted = (cells(before, "market_value")["PRE"], *map(cells(after, "market_value").get, ("PRE", "CLS")))
    assert doubted == ("split in doubt",) * 3


def test_classes_are_compared_before_our_history_too(load, filed, yahoo, book, new_run):
    yahoo |= {"APA": traded(1500, first="2022-06-01"), "APB": traded(first="2022-06-01")}
    filed.append(year(2))
    load(
        ["2024-05-01"],
        *(DirectoryRow(ticker, f"Apart Inc. - Class {ticker[-1]} Common Stock", cik=2) for ticker in yahoo),
    )
    spells = [MemberSpell("APB", "", on("2024-01-02"))]
    import_members(new_run(), "mine", MembershipFiles(spells), MemberImportOptions(through=on("2024-05-01")))
    assert cells(book.panel("2024-04-30", "mine", "market_value"), "market_value") == {"APB": "classes differ in price"}


def test_a_relisting_keeps_the_earlier_end_and_late_prices_favour_nobody(load, yahoo, book, travel):
    others = ("AA", "K1", "K2", "K3")
    yahoo |= {"AA": traded(), "BACK": traded(last="2024-03-14", moves={"2024-03-13": 0.9})}
    load(["2024-02-01", "2024-03-14"], *others, "BACK", "BARE")
    load(["2024-03-15"], *others)
    travel("2024-04-15 18:00")
    early = book.panel("2024-02-29", "listed", "forward_return_1m")
    assert set(cells(early, "forward_return_1m").values()) == {"not yet"} and early.attrs["missing"][0]["dead"] == 0
    load(["2024-05-01"], *others)
    yahoo["BACK"] = traded(90, first="2024-06-03")
    load(["2024-06-03"], *others, "BACK", "BARE")
    frame = book.panel("2024-02-29", "listed", "forward_return_1m")
    assert cells(frame, "forward_return_1m")["BACK"] == pytest.approx(-0.1, abs=0.002)
    assert frame.attrs["missing"][0]["dead"] == 1
