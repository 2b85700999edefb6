"""The values that are too implausible to land, and the issue that says so."""

from collections.abc import Collection, Sequence
from datetime import date, datetime

from tickerbook import clock
from tickerbook.core.issues import HELD, Issue, reconcile_issues
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.news import HeldValue
from tickerbook.rates.rules.rows import Series
from tickerbook.warehouse.connection import Connection, copy_rows

NAMED = 3


def replace_held(
    conn: Connection, dataset: str, days: DayRange, only: Collection[Series] | None, held: Sequence[HeldValue]
) -> None:
    """What is held of some days and series, or of all series, now that an answer has spoken for them."""
    earlier = conn.execute(
        """DELETE FROM rates.held_values WHERE dataset = %s AND business_date BETWEEN %s AND %s
           AND (%s OR series = ANY(%s)) RETURNING series, business_date, held_at""",
        [dataset, *days, only is None, list(map(str, only or ()))],
    )
    since = {(series, day): held_at for series, day, held_at in earlier}
    rows = [(dataset, str(series), day, why, since.get((str(series), day), clock.now())) for series, day, why in held]
    copy_rows(conn, "rates.held_values", ("dataset", "series", "business_date", "why", "held_at"), rows)


def held_days(conn: Connection, dataset: str) -> list[tuple[date, datetime]]:
    """Each day with a held value, and since when."""
    query = "SELECT business_date, max(held_at) FROM rates.held_values WHERE dataset = %s GROUP BY 1"
    return conn.execute(query, [dataset]).fetchall()


def report_held(conn: Connection, declaration: DatasetDeclaration) -> None:
    query = "SELECT business_date, series, why FROM rates.held_values WHERE dataset = %s ORDER BY 1 DESC, 2"
    issues, held, table = [], conn.execute(query, [declaration.key]).fetchall(), declaration.table
    if held:
        first, last = held[-1][0], held[0][0]
        named = "; ".join(f"{series} on {day}: {why}" for day, series, why in held[:NAMED])
        more = f"; and {len(held) - NAMED:,} more" if held[NAMED:] else ""
        conf = f'"datasets": ["{declaration.key}"], "start": "{first}", "end": "{last}", "accept_implausible": true'
        action = f"Later runs ask again. If it is right: tickerbook run rates_update --conf '{{{conf}}}'"
        detail = f"Implausible, so it has not landed. {named}{more}."
        issues.append(Issue(HELD, f"{table}:{first}:{last}", "warning", detail, table, None, action))
    reconcile_issues(conn, HELD, issues, "a later answer replaced it", lambda key: key.startswith(f"{table}:"))
