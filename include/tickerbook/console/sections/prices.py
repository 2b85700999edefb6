"""A security's closes, with its splits, dividends and earnings days.

No line crosses a day whose return or price is null.
"""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from tickerbook.console.axes import day_axis, value_axis
from tickerbook.console.charts import Band, Chart, ChartPoint, Flag, Line
from tickerbook.console.forms import typed_day
from tickerbook.console.rendering import ShownRow, credited, dollars, figure, records
from tickerbook.filings.reads.earnings import read_earnings
from tickerbook.prices.reads.bars import Adjust, read_actions, read_bars
from tickerbook.trading_days import DAY
from tickerbook.warehouse.connection import Connection, scalar

ADJUSTMENTS = {"splits": "Adjusted for splits", "total": "Adjusted for splits and dividends", "none": "As traded"}
RANGES = {"1 month": 31, "6 months": 183, "1 year": 365, "5 years": 1826}  # In days.
LONGEST_WITHOUT_BAR = timedelta(days=7)

MEANINGS = {
    "first bar": "Nothing ties this bar to those before it.",
    "listing": "The security listed on this day. Earlier bars may be a predecessor's.",
    "sources disagree": "Nasdaq's screener has another move for this day than the vendor's history.",
    "unconfirmed jump": "An evening's quote jumped, and the vendor's history has not yet confirmed it.",
    "unexplained jump": "The close jumped with no split listed. It may be a split that the vendor lacks.",
    "split in doubt": "A listed split does not fit the closes, or two answers differ on this day's move.",
    "gap": "No answer covers the days before it.",
    "dividend in doubt": "A large payment did not move the price, may be listed twice, or is no longer listed.",
    "dividends unknown": "The bars are from a file without dividends, or from Nasdaq's screener, which lacks NYSE's.",
}
_CAVEATS = {
    "is_provisional": "provisional",
    "is_before_listing": "before its listing",
    "is_inferred": "inferred from the next day's change",
    "is_disputed": "disputed",
}


@dataclass(frozen=True)
class PriceChoice:
    adjust: Adjust = "splits"
    start: str = ""
    end: str = ""


class Break(NamedTuple):
    """Adjoining bars whose returns are null for one reason."""

    first: date
    last: date
    reason: str

    @property
    def meaning(self) -> str:
        return MEANINGS.get(self.reason, "")


class ShownAction(NamedTuple):
    ex_date: date
    is_payment: bool
    text: str
    source: str


class SourceStretch(NamedTuple):
    """Adjoining bars from one source."""

    first: date
    last: date
    source: str


class Prices(NamedTuple):
    start: date | None
    end: date | None
    ranges: dict[str, date]  # By label, the first day of each range that is offered. Empty where no bar is stored.
    notes: list[str]
    chart: Chart | None = None
    breaks: Sequence[Break] = ()
    actions: Sequence[ShownAction] = ()
    by_source: Sequence[SourceStretch] = ()

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(stretch.source for stretch in self.by_source))


def read_prices(conn: Connection, security_id: int, choice: PriceChoice) -> Prices:
    """The chosen days, or else the year up to the security's last bar, which for a dead one can be long ago."""
    query = "SELECT min(day), max(day) FROM prices.daily WHERE security_id = %s"
    [(first, last)] = conn.execute(query, [security_id], prepare=False).fetchall()
    if first is None:
        return Prices(start=None, end=None, ranges={}, notes=[_how_to_load(conn, security_id)])
    start, end = typed_day(choice.start), typed_day(choice.end)
    end = end or max(last, start or last)
    start = start or end - timedelta(days=RANGES["1 year"])
    ranges = {label: last - timedelta(days=days) for label, days in RANGES.items()} | {"All": first}
    ends_early = _ends_early(conn, security_id, last)
    bars = _read_shown_bars(conn, security_id, start, end, choice.adjust)
    if not bars:
        no_bars = f"No bar is stored for those days. Its bars run from {first} to {last}."
        return Prices(start, end, ranges, [no_bars, *ends_early])

    titles = _source_titles(conn)
    for bar in bars:
        bar["is_break"] = bar["return"] is None and bar["day"] != first
        bar["source"] = titles[bar["source"]]
    stored_actions = records(read_actions(conn, security_id, start, end))
    actions = [_action(row | {"source": titles[row["source"]]}) for row in stored_actions]
    earnings = _earnings_days(conn, security_id, bars[0]["day"], bars[-1]["day"])
    breaks = _breaks(bars)
    notes = _notes(bars)
    if choice.adjust != "none":
        notes += _basis(conn, security_id, bars[-1]["day"], actions)
    chart = _chart(bars, actions, earnings, breaks, choice.adjust)
    return Prices(start, end, ranges, notes + ends_early, chart, breaks, actions, _by_source(bars))


def _source_titles(conn: Connection) -> dict[str, str]:
    """By the vendor that a bar or an action names as its source, what a page calls it."""
    return dict(conn.execute("SELECT vendor, min(title) FROM prices.sources GROUP BY vendor").fetchall())


def _read_shown_bars(conn: Connection, security_id: int, start: date, end: date, adjust: Adjust) -> list[ShownRow]:
    """The bars, each with its source and with the `return` that goes with the chosen adjustment."""
    origins = conn.execute(
        """SELECT day, source, is_inferred, is_disputed FROM prices.daily
           WHERE security_id = %s AND day BETWEEN %s AND %s""",
        [security_id, start, end],
        prepare=False,
    )
    origin_on = {origin["day"]: origin for origin in records(origins)}
    return_column = "total_return" if adjust == "total" else "price_return"
    bars = records(read_bars(conn, security_id, start, end, adjust).cursor)
    # A landing between the two reads can add a bar. The next look at the page shows it.
    return [bar | origin_on[bar["day"]] | {"return": bar[return_column]} for bar in bars if bar["day"] in origin_on]


def _earnings_days(conn: Connection, security_id: int, first: date, last: date) -> dict[date, str]:
    """What to say of each day whose close was the first after an earnings announcement."""
    announcements = records(read_earnings(conn, security_id, first, last).cursor)
    return {each["first_close"]: f"first close after earnings (8-K of {each['filed_on']})" for each in announcements}


def _by_source(bars: list[ShownRow]) -> list[SourceStretch]:
    stretches = []
    for source, run in groupby(bars, itemgetter("source")):
        days = [bar["day"] for bar in run]
        stretches.append(SourceStretch(days[0], days[-1], source))
    return stretches


def _basis(conn: Connection, security_id: int, last_shown: date, actions: list[ShownAction]) -> list[str]:
    """Notes on which day's shares the adjusted prices and the dividends are for, where a split leaves doubt."""
    notes = []
    if not all(_action(row).is_payment for row in records(read_actions(conn, security_id, last_shown + DAY, None))):
        notes.append(f"Prices are in the shares of {last_shown}. They are not adjusted for a later split.")
    if any(paid.is_payment and not later.is_payment for paid, later in pairwise(actions)):
        notes.append("Dividends are shown as they were paid, for one share of their day.")
    return notes


def _ends_early(conn: Connection, security_id: int, last_bar: date) -> list[str]:
    query = "SELECT coalesce(left_on - 1, universe.last_observed()) FROM universe.lives WHERE security_id = %s"
    listed_until = scalar(conn, query, [security_id])
    if listed_until and listed_until - last_bar > LONGEST_WITHOUT_BAR:
        return [f"Its last stored bar is of {last_bar}, although it was listed until at least {listed_until}."]
    return []


def _how_to_load(conn: Connection, security_id: int) -> str:
    if ticker := scalar(conn, "SELECT ticker FROM universe.eras WHERE security_id = %s AND is_active", [security_id]):
        return f"No prices are stored. To load them: tickerbook load-prices --tickers {shlex.quote(ticker)}"
    return (
        "No prices are stored. It is no longer listed, so only prices_build (from 2021 on), an EODHD key or "
        "tickerbook import-prices gives them."
    )


def _action(row: ShownRow) -> ShownAction:
    is_payment = row["kind"] not in ("split", "price_factor")
    if row["kind"] == "split":
        text = _split_in_words(row["value"])
    elif is_payment:
        text = f"{row['kind'].replace('_', ' ')} of {dollars(row['value'])} USD a share"
    else:
        text = f"spin-off or rights issue, with a factor of {figure(row['value'])}"
    if row["is_inferred"]:
        text += ", inferred from the prices"
    return ShownAction(row["ex_date"], is_payment, text, row["source"])


def _split_in_words(new_for_one_old: float) -> str:
    """Such as "3-for-2 split". A reverse split is turned over first, so that any 1-for-N comes out whole."""
    is_reverse = new_for_one_old < 1
    size = Fraction(1 / new_for_one_old if is_reverse else new_for_one_old).limit_denominator(10_000)
    ratio = 1 / size if is_reverse else size
    return f"{ratio.numerator}-for-{ratio.denominator} split"


def _breaks(bars: list[ShownRow]) -> list[Break]:
    runs = [list(run) for reason, run in groupby(bars, lambda bar: bar["is_break"] and bar["reason"]) if reason]
    return [Break(run[0]["day"], run[-1]["day"], run[0]["reason"]) for run in runs]


def _bands(bars: list[ShownRow]) -> list[Band]:
    """Adjusted prices are null before the last break, and from a jump that is not yet confirmed."""
    bands = []
    for is_null, run in groupby(range(len(bars)), lambda place: bars[place]["close"] is None):
        if is_null:
            places = list(run)
            first, last = places[0], places[-1]
            cause = bars[last + 1] if last + 1 < len(bars) else bars[first]
            left, right = bars[max(first - 1, 0)], bars[min(last + 1, len(bars) - 1)]
            label = f"No adjusted price: {cause['reason']} on {cause['day']}"
            bands.append(Band(left["day"].toordinal(), right["day"].toordinal(), label))
    return bands


def _notes(bars: list[ShownRow]) -> list[str]:
    notes = []
    if any(bar["close"] is None for bar in bars):
        notes.append(
            "The shaded days have no adjusted price, since a null return parts them from the others. "
            "To see them, choose As traded, or a range without that day."
        )
    if doubts := [bar["reason"] for bar in bars if bar["return"] is not None and bar["total_return"] is None]:
        notes.append(f"Days whose total return is null: {len(doubts):,} ({', '.join(sorted(set(doubts)))}).")
    return notes


def _chart(
    bars: list[ShownRow], actions: list[ShownAction], earnings: dict[date, str], breaks: list[Break], adjust: Adjust
) -> Chart:
    by_day = defaultdict(list)
    for action in actions:
        by_day[action.ex_date].append(action.text)
    for day, text in earnings.items():
        by_day[day].append(text)
    points = [
        ChartPoint(bar["day"].toordinal(), bar["close"], _title(bar, by_day[bar["day"]]), follows_break=bar["is_break"])
        for bar in bars
    ]
    flags = [
        *map(_flag, actions),
        *(Flag(day.toordinal(), "earnings", f"{day}: {text}") for day, text in earnings.items()),
        *(Flag(each.first.toordinal(), "break", f"{each.first}: {each.reason}", each.reason) for each in breaks),
    ]
    days = [bars[0]["day"], bars[-1]["day"], *by_day]
    return Chart(
        day_axis(min(days), max(days)),
        value_axis(point.y for point in points if point.y is not None),
        [Line(f"Close in USD, {ADJUSTMENTS[adjust].lower()}", points)],
        flags,
        _bands(bars),
    )


def _flag(action: ShownAction) -> Flag:
    place, title = action.ex_date.toordinal(), f"{action.ex_date}: {action.text}"
    return Flag(place, "dividend", title) if action.is_payment else Flag(place, "split", title, action.text)


def _title(bar: ShownRow, events: list[str]) -> str:
    """What the chart reads out for a bar."""
    parts = [
        "no adjusted price" if bar["close"] is None else dollars(bar["close"]),
        f"no return ({bar['reason']})" if bar["return"] is None else f"{bar['return']:+.2%} that day",
        *events,
        *(words for column, words in _CAVEATS.items() if bar[column]),
    ]
    return f"{bar['day']}: {', '.join(parts)}. From {credited(bar['source'])}"
