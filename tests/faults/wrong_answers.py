"""Answers that are well formed and wrong. Each is served for one evening, and every later one is right."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from itertools import count
from typing import NamedTuple

from tests.faults.disturbances import TREASURY, at
from tests.faults.world import DAY
from tickerbook import clock
from tickerbook.sandbox import yahoo
from tickerbook.sandbox.filings import FACTS
from tickerbook.sandbox.market import DIRECTORY
from tickerbook.sandbox.prices import CHART

BULK = "eodhd.com/api/eod-bulk-last-day"
NYFED, BANK_OF_CANADA = "markets.newyorkfed.org", "www.bankofcanada.ca"


class WrongAnswer(NamedTuple):
    day: date
    prefix: str
    edit: Callable  # From a call and the right answer's text to the wrong one's.
    issue: str | None  # The kind that it must open. None where it lands, and the next answer undoes it.
    hours: tuple[int, int] = (12, 24)

    def is_on(self):
        return (
            at(self.day, 0) + timedelta(hours=self.hours[0])
            <= clock.now()
            < at(self.day, 0) + timedelta(hours=self.hours[1])
        )

    def applied_to(self, call, reply):
        return replace(reply, body=self.edit(call, reply.body))


def wrong_answers(world):
    """By name. No two fall on one source and evening, so that one play can have them all."""
    thursday, friday, monday, tuesday, wednesday = world.trading_days[:5]
    stocks = sorted(row.ticker for row in world.quiet if row.name.endswith("Common Stock"))
    refreshed = world.days[7]  # The first evening on which the build's statements are a whole week old.
    morning = (6, 12)
    turns = count()
    return {
        "footer_ahead": WrongAnswer(thursday, DIRECTORY, _footer(thursday + 4 * DAY), "unread", morning),
        "second_row": WrongAnswer(thursday, DIRECTORY, _rows(lambda rows: [*rows, _as_etf("MSFT")]), None),
        "blank_etf_column": WrongAnswer(friday, DIRECTORY, _rows(_without_etf_flags), "unread"),
        "row_replaced": WrongAnswer(
            monday, DIRECTORY, _rows(lambda rows: [_as_etf("MSFT"), *_less(rows, ["MSFT"])]), None
        ),
        "extra_rows": WrongAnswer(tuesday, DIRECTORY, _rows(lambda rows: rows + _strangers(170)), "unread", morning),
        "symbols_missing": WrongAnswer(
            tuesday, DIRECTORY, _rows(lambda rows: _less(rows, ["SPY", *stocks[:16]])), None
        ),
        "a_few_extra_rows": WrongAnswer(wednesday, DIRECTORY, _rows(lambda rows: rows + _strangers(12)), None),
        "another_company": WrongAnswer(refreshed, yahoo.TIMESERIES + "MSFT", _toyota, "held_answer"),
        "every_other_empty": WrongAnswer(
            refreshed, yahoo.TIMESERIES + "QD", _empty_if(lambda _: next(turns) % 2), "degraded"
        ),
        "last_ones_empty": WrongAnswer(
            refreshed, yahoo.TIMESERIES + "QC", _empty_if(lambda t: t in stocks[14:]), "degraded"
        ),
        "weekend_fixing": WrongAnswer(monday, NYFED, _sofr_of_zero(monday - DAY), "held_answer"),
        "sofr_hundredfold": WrongAnswer(thursday, NYFED, _hundredfold(r'"SOFR", "percentRate": '), "held_answer"),
        "effr_hundredfold": WrongAnswer(wednesday, NYFED, _hundredfold(r'"EFFR", "percentRate": '), "held_answer"),
        "corra_hundredfold": WrongAnswer(friday, BANK_OF_CANADA, _hundredfold(r'"v": "'), "held_answer"),
        "facts_in_thousands": WrongAnswer(friday, FACTS, _in_thousands, "degraded", (4, 6)),
        "another_filer": WrongAnswer(
            monday, FACTS, lambda _, text: text.replace(b'"accn": "0', b'"accn": "9'), "degraded", (4, 6)
        ),
        "closes_in_cents": WrongAnswer(friday, CHART + "MSFT", _in_cents, "doubtful_prices"),
        "split_missing": WrongAnswer(
            monday, CHART + "AAPL", lambda _, text: text.replace('"splits"', '"none"'), "doubtful_prices"
        ),
        "bulk_in_cents": WrongAnswer(tuesday, BULK, _hundredfold('"close": '), None),
        "columns_slid": WrongAnswer(tuesday, TREASURY, _slid, "unread"),
    }


def short_directory(day):
    """It is refused all evening, so the run that an operator then clears meets it too."""
    return WrongAnswer(day, DIRECTORY, _rows(lambda rows: rows[: len(rows) * 2 // 3]), "unread")


def _footer(day):
    return lambda _, text: re.sub(r"(?<=File Creation Time: )\d{8}", f"{day:%m%d%Y}", text)


def _rows(change):
    def edit(_, text):
        header, *rows, footer = (line.split("|") for line in text.splitlines())
        return "".join("|".join(cells) + "\r\n" for cells in (header, *change(rows), footer))

    return edit


def _row(ticker, name, is_etf):
    return ["Y", ticker, name, "P", " ", "NY"[is_etf], "100", "N", "", ticker, ticker, "N"]


def _as_etf(ticker):
    return _row(ticker, "Quillon Daily Target 2X Long ETF", is_etf=True)


def _strangers(how_many):
    tickers = (f"ZZ{chr(65 + number // 26)}{chr(65 + number % 26)}" for number in range(how_many))
    return [_row(ticker, f"Stranger{ticker.lower()} Inc. Common Stock", is_etf=False) for ticker in tickers]


def _less(rows, tickers):
    return [cells for cells in rows if cells[1] not in tickers]


def _without_etf_flags(rows):
    return [[*cells[:5], "", *cells[6:]] for cells in rows]


def _toyota(call, _):
    return yahoo.timeseries(call, yahoo.sample_series("7203.T", clock.today())).body


def _empty_if(is_empty):
    return lambda call, text: yahoo.timeseries(call, {}).body if is_empty(yahoo.symbol_of(call)) else text


def _sofr_of_zero(day):
    entry = json.dumps({"effectiveDate": str(day), "type": "SOFR", "percentRate": 0, "revisionIndicator": ""})
    return lambda _, text: text.replace('"refRates": [', f'"refRates": [{entry}, ')


def _hundredfold(before):
    return lambda _, text: re.sub(rf"({before})([\d.]+)", lambda found: f"{found[1]}{float(found[2]) * 100:.2f}", text)


def _in_thousands(_, text):
    return re.sub(rb'("val": \d+)', rb"\g<1>000", text)


def _in_cents(_, text):
    body = json.loads(text)
    (columns,) = body["chart"]["result"][0]["indicators"]["quote"]
    columns |= {name: [100 * price for price in columns[name]] for name in ("open", "high", "low", "close")}
    return json.dumps(body)


def _slid(_, text):
    """The first column of values is dropped, and each other moves one to the left."""
    header, *lines = (line.split(",") for line in text.splitlines())
    return "\n".join(",".join(cells) for cells in (header, *([day, *values, ""] for day, _, *values in lines)))
