"""A security's closes, with its splits and dividends. No line crosses a day whose return or price is null."""

import shlex
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction
from itertools import groupby, pairwise
from typing import NamedTuple

from tickerbook.console.axes import day_axis, value_axis
from tickerbook.console.charts import Band, Chart, ChartPoint, Flag, Line
from tickerbook.console.forms import typed_day
from tickerbook.console.rendering import ShownRow, figure, records
from tickerbook.prices.reads.bars import Adjust, read_actions, read_bars
from tickerbook.trading_days import DAY
from tickerbook.warehouse.connection import Connection, scalar

ADJUSTMENTS = {"splits": "Adjusted for splits", "total": "Adjusted for splits and dividends", "none": "As traded"}
SPANS = {"1 month": 31, "6 months": 183, "1 year": 365, "5 years": 1826}  # In days.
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


class Prices(NamedTuple):
    start: date | None
    end: date | None
    spans: dict[str, date]  # The start of each span that is offered. None are where no bar is stored.
    chart: Chart | None
    breaks: list[Break]
    actions: list[ShownAction]
    notes: list[str]
    sources: list[str]


def read_prices(conn: Connection, security_id: int, choice: PriceChoice) -> Prices:
    """Unless days are chosen, the year up to its last bar, which for a dead security can be long ago."""
    query = """SELECT (SELECT min(title) FROM prices.sources WHERE vendor = source) AS title,
                      min(day) AS first, max(day) AS last
               FROM prices.daily WHERE security_id = %s GROUP BY source"""
    if not (stored := records(conn.execute(query, [security_id], prepare=False))):
        return Prices(None, None, {}, None, [], [], [_how_to_load(conn, security_id)], [])
    first, last = min(each["first"] for each in stored), max(each["last"] for each in stored)
    start, end = typed_day(choice.start), typed_day(choice.end)
    end = end or max(last, start or last)
    start = start or end - timedelta(days=SPANS["1 year"])
    bars = records(read_bars(conn, security_id, start, end, choice.adjust).cursor)
    for bar in bars:
        bar["return"] = bar["total_return" if choice.adjust == "total" else "price_return"]
        bar["is_break"] = bar["return"] is None and bar["day"] != first
    actions, breaks = [*map(_action, records(read_actions(conn, security_id, start, end)))], _breaks(bars)
    used = [each["title"] for each in stored if each["first"] <= end and start <= each["last"]]
    notes = _notes(bars) if bars else [f"No bar is stored for those days. Its bars run from {first} to {last}."]
    if bars and choice.adjust != "none":
        notes += _basis(conn, security_id, bars[-1]["day"], actions)
    return Prices(
        start=start,
        end=end,
        spans={label: last - timedelta(days=days) for label, days in SPANS.items()} | {"All": first},
        chart=_chart(bars, actions, breaks, choice.adjust) if bars else None,
        breaks=breaks,
        actions=actions,
        notes=notes + _ends_early(conn, security_id, last),
        sources=[f"Source: {' and '.join(used)}."] if bars else [],
    )


def _basis(conn: Connection, security_id: int, last_shown: date, actions: list[ShownAction]) -> list[str]:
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
        ratio = Fraction(row["value"]).limit_denominator(10_000)
        text = f"{ratio.numerator}-for-{ratio.denominator} split"
    elif is_payment:
        text = f"{row['kind'].replace('_', ' ')} of {_dollars(row['value'])} USD a share"
    else:
        text = f"spin-off or rights issue, with a factor of {figure(row['value'])}"
    return ShownAction(row["ex_date"], is_payment, f"{text}, inferred from the prices" if row["is_inferred"] else text)


def _breaks(bars: list[ShownRow]) -> list[Break]:
    runs = [list(run) for reason, run in groupby(bars, lambda bar: bar["is_break"] and bar["reason"]) if reason]
    return [Break(run[0]["day"], run[-1]["day"], run[0]["reason"]) for run in runs]


def _bands(bars: list[ShownRow]) -> list[Band]:
    """Adjusted prices are null before the last break, and from a jump that is not yet confirmed."""
    bands = []
    for is_null, run in groupby(range(len(bars)), lambda place: bars[place]["close"] is None):
        if is_null:
            first, *_, last = sorted([*run] * 2)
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
            "To see them, choose As traded, or a span without that day."
        )
    if doubts := [bar["reason"] for bar in bars if bar["return"] is not None and bar["total_return"] is None]:
        notes.append(f"Days whose total return is null: {len(doubts):,} ({', '.join(sorted(set(doubts)))}).")
    return notes


def _chart(bars: list[ShownRow], actions: list[ShownAction], breaks: list[Break], adjust: Adjust) -> Chart:
    by_day = defaultdict(list)
    for action in actions:
        by_day[action.ex_date].append(action.text)
    points = [
        ChartPoint(bar["day"].toordinal(), bar["close"], _title(bar, by_day[bar["day"]]), follows_break=bar["is_break"])
        for bar in bars
    ]
    flags = [
        *map(_flag, actions),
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


def _title(bar: ShownRow, actions: list[str]) -> str:
    parts = [
        "no adjusted price" if bar["close"] is None else _dollars(bar["close"]),
        f"no return ({bar['reason']})" if bar["return"] is None else f"{bar['return']:+.2%} that day",
        *actions,
        "provisional" * bar["is_provisional"],
        "before its listing" * bar["is_before_listing"],
    ]
    return f"{bar['day']}: {', '.join(filter(None, parts))}"


def _dollars(amount: float) -> str:
    """In cents, and below a dollar with as many more digits as it has."""
    return f"{amount:,.2f}" if amount >= 1 else figure(amount)
