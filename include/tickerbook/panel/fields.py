"""The fields that a panel can have, by their names."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from tickerbook.choices import nearest
from tickerbook.errors import ParamError
from tickerbook.filings.rules.formulas import BY_NAME

DETAILS = ("ticker", "name", "exchange", "kind", "cik")
INDUSTRY = ("sector", "sic")
OF_A_BAR = ("open", "high", "low", "close", "volume")
MARKET = (*OF_A_BAR, "market_value", "dividend_yield")
EARNINGS = ("last_earnings", "days_since_earnings", "earnings_return")
_PLAIN = (*DETAILS, *INDUSTRY, "country", "is_domestic", *MARKET, "book_equity", *EARNINGS)
_IN_EVERY_PANEL = ("day", "security_id")
_RETURN = re.compile(r"(forward_)?(price_|total_|excess_)?return_([1-9]\d{0,2})([dm])")
_MOMENTUM = re.compile(r"momentum_([1-9]\d{0,2})([dm])")
_WINDOW = re.compile(r"(dollar_volume|volatility|beta)_([1-9]\d{0,3})d")
DAYS_IN_A_MONTH = 21  # Trading days.
# The endings of the columns that come with a field, such as close_reason.
_BESIDE = "reason|basis|period_end|filed_on|shares|currency|first_close|until|exit|deferred_taxes"
# Hints for names that other tools use. For these, suggesting our field with the nearest spelling would mislead.
_USUAL_NAMES = {
    r"book(_value)?": "Book value is equity, or book_equity as Fama and French define it.",
    r"eps(_ttm|_annual|_quarterly)?": "Say which, as in eps_diluted_ttm or eps_basic_annual.",
    r"next_earnings\w*": "A date that was still to come is in no filing. The last one is last_earnings.",
    r"(last_)?(earnings|announcement)(_date|_day)?": "The last announcement's day is last_earnings.",
    r"price|adj(usted)?_?close": "The price as traded is close. For adjusted moves, take a return, such as return_1m.",
    r"mom(entum)?(_.*)?": "Momentum is over months or trading days, as in momentum_12m, and skips the last month.",
    r"(vol|volatility|std)(_.*)?": "Volatility is over trading days, as in volatility_63d.",
    r"(adv|(avg_|average_)?dollar_volume)(_?\d+.?)?": "Say over how many trading days, as in dollar_volume_21d.",
    r"beta(_.*)?": "Beta is over trading days, as in beta_252d.",
    r"excess(_return)?": "Say over how long, as in excess_return_12m or forward_excess_return_1m.",
    r".*return_\d+[ywq]": "A return is over months or trading days, as in return_12m or forward_return_5d.",
}

FieldFrequency = Literal["ttm", "quarterly", "annual"]


class Plain(NamedTuple):
    """A detail of the security, a figure of its day's trading, or one of its last earnings."""

    name: str


class FiledField(NamedTuple):
    name: str
    item: str
    frequency: FieldFrequency


class Return(NamedTuple):
    name: str
    length: int  # Negative for a trailing return.
    is_in_months: bool  # Or else in trading days.
    has_dividends: bool
    is_excess: bool = False  # Over the risk-free rate.
    skipped: int = 0  # The last months or trading days that a trailing return leaves out, as momentum does.

    @property
    def is_forward(self) -> bool:
        return self.length > 0


class WindowField(NamedTuple):
    """A measure of each of the last so many trading days."""

    name: str
    measure: str
    length: int


class RateField(NamedTuple):
    name: str
    subject: str


Field = Plain | FiledField | Return | WindowField | RateField
YEAR = Return("", -12, is_in_months=True, has_dividends=True)  # The time that a dividend yield looks back over.


def _filed_fields() -> Iterable[FiledField]:
    """A field for each standard item at each frequency.

    A balance's bare name, such as equity, is its last quarter's.
    """
    for item in BY_NAME.values():
        if item.has_trailing:
            yield FiledField(f"{item.name}_ttm", item.name, "ttm")
        yield FiledField(f"{item.name}_quarterly", item.name, "quarterly")
        yield FiledField(f"{item.name}_annual", item.name, "annual")
        if item.is_instant:
            yield FiledField(item.name, item.name, "quarterly")


_NAMED: dict[str, Field] = {name: Plain(name) for name in _PLAIN}
_NAMED |= {each.name: each for each in _filed_fields()}


def read_fields(names: str | Iterable[str] | None) -> list[Field]:
    """The fields that a caller names, in a list or in one text, in the given order and each once."""
    typed = [names] if isinstance(names, str) else names
    words = re.findall(r"[^\s,;]+", " ".join(map(str, () if typed is None else typed)).lower())
    return [_field(name) for name in dict.fromkeys(words) if name not in _IN_EVERY_PANEL]


def needs_prices(field: Field) -> bool:
    """Whether a field reads prices. A filed count or per-share figure does, for the splits since its filing."""
    if isinstance(field, FiledField):
        return not BY_NAME[field.item].is_amount
    return isinstance(field, Return | WindowField) or field.name in MARKET


def _field(name: str) -> Field:
    if name in _NAMED:
        return _NAMED[name]
    if match := _RETURN.fullmatch(name):
        return _return_field(match)
    if match := _MOMENTUM.fullmatch(name):
        return _momentum_field(match)
    if match := _WINDOW.fullmatch(name):
        return _window_field(match)
    if name.startswith("rate_"):
        return RateField(name, name.removeprefix("rate_"))
    raise ParamError(_why_it_is_no_field(name))


def _return_field(match: re.Match[str]) -> Return:
    """From a name such as forward_price_return_1m."""
    forward, kind, count, unit = match.groups()
    length = int(count) if forward else -int(count)
    return Return(
        match.string, length, is_in_months=unit == "m", has_dividends=kind != "price_", is_excess=kind == "excess_"
    )


def _momentum_field(match: re.Match[str]) -> Return:
    """momentum_12m is the total return from twelve months ago to one month ago."""
    count, unit = match.groups()
    skipped = 1 if unit == "m" else DAYS_IN_A_MONTH
    if int(count) <= skipped:
        raise ParamError(f"{match.string} is too short: momentum skips the last month, or 21 trading days.")
    return Return(match.string, -int(count), is_in_months=unit == "m", has_dividends=True, skipped=skipped)


def _window_field(match: re.Match[str]) -> WindowField:
    measure, length = match.groups()
    if measure != "dollar_volume" and int(length) < 2:
        raise ParamError(f"{match.string} is too short: it needs at least two days.")
    return WindowField(match.string, measure, int(length))


def _why_it_is_no_field(name: str) -> str:
    """The message for an unknown name, with the best guess at what was meant."""
    if name in BY_NAME:
        choices = [each.name for each in _NAMED.values() if isinstance(each, FiledField) and each.item == name]
        return f"{name} is over a period. Say which: {', '.join(choices)}"
    for field in _NAMED:
        if re.fullmatch(f"{field}_({_BESIDE})", name):
            return f"{name} is not asked for by itself: it comes with {field}."
    for pattern, hint in _USUAL_NAMES.items():
        if re.fullmatch(pattern, name):
            return f"There is no field {name!r}. {hint}"
    examples = ["return_12m", "return_5d", "forward_return_1m", "price_return_1m", "excess_return_1m"]
    examples += ["momentum_12m", "dollar_volume_21d", "volatility_63d", "beta_252d", "rate_sofr", "rate_ust_par_3m"]
    return (
        f"There is no field {name!r}. The nearest is {nearest(name, [*_NAMED, *examples])}. Choose from "
        f"{', '.join(_PLAIN)}; an item of filings.items, such as equity or revenue_ttm; "
        f"or the like of {', '.join(examples)}."
    )
