"""The SEC's fails-to-deliver files, and FINRA's daily files."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from tickerbook.sandbox.server import Sandbox
from tickerbook.sandbox.story import trading_days
from tickerbook.universe.fails.files import PAGE

FAILS_PAGE, FAILS_FOLDER = f"www.sec.gov/{PAGE}", "www.sec.gov/files/data/fails-deliver-data/"
FINRA_FOLDER = "cdn.finra.org/equity/regsho/daily/"


class TradedCusip(NamedTuple):
    """One made-up CUSIP under one symbol, from a first day to a last."""

    cusip: str
    symbol: str  # As FINRA spells it: BRK/B, ABRpD.
    description: str
    first_day: date
    last_day: date
    is_listed: bool = True
    price: float = 50


def serve_fails(
    sandbox: Sandbox, traded: Sequence[TradedCusip], first_day: date, last_day: date, *, with_finra: bool = True
) -> None:
    """Each security fails on every trading day, at a price that moves by a cent."""
    rows: dict[str, list[str]] = defaultdict(list)
    for number, day in enumerate(trading_days(first_day, last_day)):
        present = [each for each in traded if each.first_day <= day <= each.last_day]
        rows[f"cnsfails{day:%Y%m}{'a' if day.day < 15 else 'b'}.zip"] += [
            f"{day:%Y%m%d}|{each.cusip}|{each.symbol.replace('/', '').replace('p', 'PR')}|100|{each.description[:30]}"
            f"|{each.price + number % 2 / 100:.2f}"
            for each in present
        ]
        listed = [f"{day:%Y%m%d}|{each.symbol}|0|0|100|Q" for each in present if each.is_listed]
        if with_finra:
            lines = ["Date|Symbol|ShortVolume|ShortExemptVolume|TotalVolume|Market", *listed, str(len(listed))]
            sandbox.serve(f"{FINRA_FOLDER}CNMSshvol{day:%Y%m%d}.txt", "\n".join(lines))
    serve_fails_files(sandbox, {name: _zipped(name, lines) for name, lines in rows.items()})


def serve_fails_files(sandbox: Sandbox, files: Mapping[str, bytes]) -> None:
    folder = FAILS_FOLDER.removeprefix("www.sec.gov")
    sandbox.serve(FAILS_PAGE, "".join(f'<a href="{folder}{name}">{name}</a>' for name in files))
    for name, body in files.items():
        sandbox.serve(FAILS_FOLDER + name, body)


def _zipped(name: str, rows: Sequence[str]) -> bytes:
    trailer = [f"Trailer record count {len(rows)}", f"Trailer total quantity of shares {100 * len(rows)}"]
    text = "\n".join(["SETTLEMENT DATE|CUSIP|SYMBOL|QUANTITY (FAILS)|DESCRIPTION|PRICE", *rows, *trailer])
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(name.replace(".zip", ".txt"), text.encode("latin-1"))
    return packed.getvalue()
