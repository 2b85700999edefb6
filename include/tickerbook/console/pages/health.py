"""Each table's and dataset's last landing, and what is stale or left out."""

from fastapi import APIRouter, Response

from tickerbook.book import warehouse_health
from tickerbook.console.access import Warehouse
from tickerbook.console.rendering import render
from tickerbook.console.runs import run_addresses
from tickerbook.core.health import FAILING, Health

router = APIRouter()
_WORST_FIRST = ("unread", "stale", "degraded")


@router.get("/")
def health(conn: Warehouse) -> Response:
    lines = sorted(warehouse_health(conn), key=_place)
    return render(
        "health",
        lines=lines,
        runs=run_addresses(line.run_id for line in lines),
        failing=[line.name for line in lines if line.state in FAILING],
    )


def _place(line: Health) -> int:
    """Tables in trouble come first. The others keep the order of their areas."""
    return _WORST_FIRST.index(line.state) if line.state in _WORST_FIRST else len(_WORST_FIRST)
