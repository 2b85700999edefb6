"""The rate publishers, each answering in its own layout."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from decimal import Decimal
from functools import partial

from tickerbook.rates.rules.compounding import ESTR
from tickerbook.rates.rules.tenors import tenor
from tickerbook.rates.sources import boc, boe, ecb, fred, nyfed
from tickerbook.sandbox.rates_sample import is_marked_revised, sample
from tickerbook.sandbox.server import Call, Reply, Sandbox, json_reply

# A dataset's values of a subject, or of one of its tenors, from a first to a last day.
RateValues = Callable[[str, str, str | None, date, date], Mapping[date, Decimal]]
RatesBySeries = Mapping[str, Mapping[date, Decimal]]

_TREASURY_CURVES = {
    "daily_treasury_yield_curve": (
        "ust_par",
        [*(f"{months} Mo" for months in (1, 2, 3, 4, 6)), *(f"{years} Yr" for years in (1, 2, 3, 5, 7, 10, 20, 30))],
    ),
    "daily_treasury_real_yield_curve": ("ust_real", [f"{years} YR" for years in (5, 7, 10, 20, 30)]),
}
_ECB_SUBJECTS = {
    f"{ecb.RATE_ISIN}.WT": ESTR.rate,
    f"{ecb.INDEX_ISIN}.CI": ESTR.index,
    **{f"{isin}.CR": subject for isin, subject in zip(ecb.AVERAGE_ISINS, ESTR.averages, strict=True)},
}


def serve_sample(sandbox: Sandbox) -> None:
    serve_values(sandbox, sample)


def serve_values(sandbox: Sandbox, values: RateValues) -> None:
    sandbox.serve("home.treasury.gov/", partial(_treasury, values))
    sandbox.serve("markets.newyorkfed.org/api/rates/all/search.json", partial(_nyfed, values))
    sandbox.serve("data-api.ecb.europa.eu/service/data/", partial(_ecb, values))
    sandbox.serve("www.bankofengland.co.uk/boeapps/database/", partial(_boe, values))
    sandbox.serve("www.bankofcanada.ca/valet/observations/", partial(_boc, values))
    sandbox.serve("fred.stlouisfed.org/graph/fredgraph.csv", partial(_fred, values))


def _treasury(values: RateValues, call: Call) -> Reply:
    year = int(call.query["field_tdr_date_value"])
    days = date(year, 1, 1), date(year, 12, 31)
    if call.query["type"] in _TREASURY_CURVES:
        dataset, labels = _TREASURY_CURVES[call.query["type"]]
        columns = {f'"{label}"': values(dataset, dataset.upper(), tenor(label), *days) for label in labels}
    else:
        columns = {}
        for weeks in (4, 8, 13, 17, 26, 52):
            yields = values("ust_bills", "UST_BILLS", f"{weeks}W", *days)
            discounts = {day: round(value * 360 / (365 + value * 7 * weeks / 100), 2) for day, value in yields.items()}
            columns |= {f'"{weeks} WEEKS BANK DISCOUNT"': discounts, f'"{weeks} WEEKS COUPON EQUIVALENT"': yields}
    header, *lines = _wide("Date", {name: cells for name, cells in columns.items() if cells}, "{:%m/%d/%Y}".format)
    return Reply("\n".join([header, *reversed(lines)]) if lines else "")


def _nyfed(values: RateValues, call: Call) -> Reply:
    days = _days(call, "startDate", "endDate")
    layouts = {name: {"percentRate": name} for name in (*nyfed.SECURED, *nyfed.UNSECURED)}
    layouts["EFFR"] |= nyfed.TARGETS
    layouts["SOFRAI"] = {"index": "SOFR_INDEX", **nyfed.AVERAGES}
    entries = []
    for name, fields in layouts.items():
        columns = {field: values("nyfed", subject, None, *days) for field, subject in fields.items()}
        for day, rate in next(iter(columns.values())).items():
            figures = {field: cells[day] for field, cells in columns.items() if day in cells}
            if name != "SOFRAI":
                figures |= {field: rate + Decimal(rank // 25 - 2) / 100 for field, rank in nyfed.PERCENTILES.items()}
                figures["volumeInBillions"] = Decimal((100 if name in nyfed.UNSECURED else 900) + day.day)
            mark = "r" if values is sample and is_marked_revised(name, day) else ""
            entries.append({"effectiveDate": str(day), "type": name, **figures, "revisionIndicator": mark})
    entries.sort(key=lambda entry: str(entry["effectiveDate"]), reverse=True)
    # Its figures are bare JSON numbers, with their trailing zeros.
    return Reply(re.sub(r'"(-?[\d.]+)"', r"\1", json.dumps({"refRates": entries}, default=str)))


def _ecb(values: RateValues, call: Call) -> Reply:
    days, (flow, key) = _days(call, "startPeriod", "endPeriod"), call.path.split("/")[-2:]
    prefix, _, last_part = key.rpartition(".")
    if flow == "YC":
        codes = last_part.split("+")
        columns = {f"YC.{prefix}.{code}": values("ecb_curves", "EUR_AAA", code[3:], *days) for code in codes}
    else:
        asked = {code: subject for code, subject in _ECB_SUBJECTS.items() if code.partition(".")[0] in prefix}
        columns = {f"EST.B.{code}": values("ecb_estr", subject, None, *days) for code, subject in asked.items()}
    lines = [f"{name},B,{day},{value:f}" for name in sorted(columns) for day, value in columns[name].items()]
    return Reply(_crlf(["KEY,FREQ,TIME_PERIOD,OBS_VALUE", *lines]) if lines else "")


def _boe(values: RateValues, call: Call) -> Reply:
    first, last = (
        date(int(year), boe.MONTHS.index(month) + 1, int(day))
        for day, month, year in (call.query[name].split("/") for name in ("Datefrom", "Dateto"))
    )
    subjects = {**boe.FIXINGS, boe.INDEX: "SONIA_INDEX"}
    columns = {code: values("boe", subjects[code], None, first, last) for code in call.query["SeriesCodes"].split(",")}
    return Reply(_crlf(_wide("DATE", columns, lambda day: f"{day.day:02} {boe.MONTHS[day.month - 1]} {day.year}")))


def _boc(values: RateValues, call: Call) -> Reply:
    fixings = values("boc", "CORRA", None, *_days(call, "start_date", "end_date"))
    observations = [{"d": str(day), boc.RATE: {"v": f"{rate:.4f}"}} for day, rate in fixings.items()]
    return json_reply({"terms": {"url": "https://www.bankofcanada.ca/terms/"}, "observations": observations})


def _fred(values: RateValues, call: Call) -> Reply:
    code = call.query["id"]
    cells = values("fred", "UST_PAR", fred.TENORS[code], *_days(call, "cosd", "coed"))
    return Reply("\n".join(_wide("observation_date", {code: cells}, str)) + "\n")


def _days(call: Call, first: str, last: str) -> tuple[date, date]:
    return date.fromisoformat(call.query[first]), date.fromisoformat(call.query[last])


def _wide(first_column: str, columns: RatesBySeries, spell: Callable[[date], str]) -> list[str]:
    days = sorted({day for cells in columns.values() for day in cells})
    lines = [[spell(day), *(str(cells.get(day, "")) for cells in columns.values())] for day in days]
    return [",".join(line) for line in ([first_column, *columns], *lines)]


def _crlf(lines: Iterable[str]) -> str:
    return "".join(f"{line}\r\n" for line in lines)
