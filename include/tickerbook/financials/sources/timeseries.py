"""Reading Yahoo's fundamentals time series."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any

from tickerbook.errors import SourceError
from tickerbook.financials.rules.figures import TRAILING, Metric, Rounded, YahooFigures, split_metric
from tickerbook.transport.messages import excerpt, parse_json

# Yahoo is moving these items to opaque codes, and their old names then come back empty.
CODES = {
    "TotalRevenue": "EQ2CG",
    "DilutedEPS": "EQ4P8",
    "BasicEPS": "EQBQ4",
    "DilutedAverageShares": "EQAFC",
    "BasicAverageShares": "EQEZO",
    "DividendPerShare": "EQNN0",
}
PERIODS = {"annual": "12M", "quarterly": "3M", TRAILING: "TTM"}

_ITEMS = {code: item for item, code in CODES.items()}
_FREQUENCIES = {period: frequency for frequency, period in PERIODS.items()}
_ROUNDED = re.compile(r"(-?\d[\d,]*(?:\.\d+)?)([kKMBT]?)")
_EXPONENTS = {"": 0, "K": 3, "M": 6, "B": 9, "T": 12}


def wire_types(metrics: Iterable[Metric]) -> list[str]:
    """What to ask for: each metric by name, and by code too where it has one."""
    # Codes come first, so that a name still wins when the request is cut into shorter ones.
    metrics = list(metrics)
    codes = [f"{CODES[m.item]}_{PERIODS[m.frequency]}" for m in metrics if m.item in CODES]
    return codes + [metric.name for metric in metrics]


def as_one_body(parts: Sequence[bytes]) -> bytes:
    """A company's answer as it is archived. One that came in several requests is a list of them."""
    return parts[0] if len(parts) == 1 else b"[" + b",".join(parts) + b"]"


def parse_archived(body: bytes, ticker: str) -> YahooFigures:
    parts = [json.dumps(part).encode() for part in parse_json(body)] if body.startswith(b"[") else [body]
    return {key: figure for part in parts for key, figure in parse_figures(part, ticker).items()}


def parse_figures(body: bytes, ticker: str) -> YahooFigures:
    """Every figure of an answer. It is empty only for a whole, clean answer about this ticker."""
    try:
        timeseries = parse_json(body)["timeseries"]
        if timeseries.get("error") or not timeseries["result"]:
            raise SourceError(f"expected statements, got {excerpt(body)}")
        by_name: YahooFigures = {}
        by_code: YahooFigures = {}
        has_points = False
        for entry in timeseries["result"]:
            symbol, wire_type = entry["meta"]["symbol"][0], entry["meta"]["type"][0]
            if symbol.upper() != ticker:
                raise SourceError(f"the answer is about {symbol[:40]!r}")
            if points := entry.get(wire_type):
                metric, is_code = _metric_of(wire_type)
                _read_points(points, metric, by_code if is_code else by_name)
            has_points |= any(points or ()) or (points is None and bool(entry.get("timestamp")))
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        raise SourceError(f"expected statements, got {excerpt(body)}") from None
    if has_points and not (by_code or by_name):
        raise SourceError("the answer has periods, and no figure in a form that we know")
    return by_code | by_name


@lru_cache(maxsize=4096)
def _metric_of(wire_type: str) -> tuple[Metric, bool]:
    """The metric that a type means, and whether the type is a code. A code that we do not know is its own item."""
    if not re.fullmatch(r"\w{1,150}", wire_type, re.ASCII):
        raise ValueError(wire_type)
    if metric := split_metric(wire_type):
        return metric, False
    code, _, period = wire_type.rpartition("_")
    return Metric(_FREQUENCIES[period], _ITEMS.get(code, code)), True


def _read_points(points: list[Any], metric: Metric, figures: YahooFigures) -> None:
    name = metric.name
    for point in filter(None, points):
        value = _number(point.get("reportedValue") or point.get("restatedValue"))
        if value is not None:
            # The trailing twelve months can end on the same day as a year.
            key = TRAILING + metric.item if point.get("periodType") == "TTM" else name
            currency = point.get("currencyCode")
            figures[key, date.fromisoformat(point["asOfDate"])] = value, str(currency) if currency else None


def _number(stated: dict[str, Any] | None) -> float | None:
    """Yahoo's raw number, which is a double. Its rounded text counts only where no raw number came."""
    if not stated:
        return None
    raw: Any = stated.get("raw")
    if type(raw) in (float, int) and math.isfinite(raw):
        return float(raw)
    if rounded := _ROUNDED.fullmatch(str(stated.get("fmt")).strip()):
        digits, exponent = rounded[1].replace(",", ""), _EXPONENTS[rounded[2].upper()]
        value = Rounded(Decimal(digits).scaleb(exponent))
        value.margin = 0.5 * 10.0 ** (exponent - len(digits.partition(".")[2]))
        return value
    return None
