"""Ken French's four zips, laid out as his are, with whatever returns they are given."""

import io
import zipfile
from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from tickerbook.sandbox.server import Sandbox
from tickerbook.vendors.french import BASE, url_of

FRENCH = BASE.removeprefix("https://")
RISK_FREE = 0.01  # In percent, for each day or month.


class SampleReturns(NamedTuple):
    """As fractions. `market` is the whole return."""

    market: float
    smb: float
    hml: float
    momentum: float


def serve_french(sandbox: Sandbox, days: Mapping[date, SampleReturns], months: Mapping[date, SampleReturns]) -> None:
    for suffix, label, periods in (("_daily", "%Y%m%d", days), ("", "%Y%m", months)):
        three, momentum = [",Mkt-RF,SMB,HML,RF"], [",Mom"]
        for day, own in periods.items():
            percents = (100 * own.market - RISK_FREE, 100 * own.smb, 100 * own.hml, RISK_FREE)
            three.append(",".join([f"{day:{label}}", *(f"{each:8.2f}" for each in percents)]))
            momentum.append(f"{day:{label}},{100 * own.momentum:8.2f}")
        for name, lines in (("F-F_Research_Data_Factors", three), ("F-F_Momentum_Factor", momentum)):
            sandbox.serve(url_of(name + suffix).removeprefix("https://"), zipped(name + suffix, lines))


def zipped(name: str, lines: list[str]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        text = "\r\n".join(["This file is made up, and is not Ken French's.", "", *lines, ""])
        archive.writestr(zipfile.ZipInfo(f"{name}.csv"), text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def serve_sample(sandbox: Sandbox) -> None:
    """Enough for the doctor. The sample's few stocks are compared with nothing."""
    flat = {date(2022, 8, 31): SampleReturns(0, 0, 0, 0)}
    serve_french(sandbox, flat, flat)
