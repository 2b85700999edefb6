"""Why securities left."""

from datetime import date
from typing import Any, Literal, get_args

import psycopg

from tickerbook.days import require_in_order
from tickerbook.warehouse.connection import Connection

Reason = Literal["acquired", "failed", "withdrew", "redeemed", "unknown"]
REASONS: tuple[str, ...] = get_args(Reason)


def read_exits(
    conn: Connection,
    security_id: int | None = None,
    start: date | None = None,
    end: date | None = None,
    reason: str | None = None,
) -> psycopg.Cursor[Any]:
    """With the last close and the delisting return, where there are prices. The newest comes last."""
    require_in_order(start, end)
    given = {
        "security_id = %(security_id)s": security_id,
        "last_day >= %(start)s": start,
        "last_day <= %(end)s": end,
        "reason = %(reason)s": reason,
    }
    filters = " AND ".join(["true", *(condition for condition, value in given.items() if value is not None)])
    return conn.execute(
        f"""SELECT security_id, ticker, kind, last_day, reason, known_on, last_close, delisting_return,
                   delisting_return_basis, successor_id, evidence
            FROM prices.exit_returns WHERE {filters} ORDER BY last_day NULLS FIRST, ticker""",
        {"security_id": security_id, "start": start, "end": end, "reason": reason},
        prepare=False,
    )
