"""Checking the store against the publishers' own arithmetic, and FRED against Treasury."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import groupby

from tickerbook import clock
from tickerbook.core.health import table_health
from tickerbook.core.issues import Issue, end_unread, open_evidence, reconcile_issues
from tickerbook.rates.rules.compounding import FAMILIES, Family
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.oracle import MISMATCH, Check, Mismatch, check_family, compare_sources
from tickerbook.rates.sources import fred, treasury
from tickerbook.rates.sources.registry import dataset_named
from tickerbook.rates.spec import OBSERVATIONS
from tickerbook.rates.tables import readings, subjects
from tickerbook.warehouse.connection import Connection, lock


def verify_update(conn: Connection, keys: Sequence[str]) -> list[Check] | None:
    """End a run that planned these datasets. None where it had nothing to do, and no earlier run's failure to undo."""
    began_at = clock.now()
    if not keys and table_health(conn, OBSERVATIONS.name).state != "unread":
        return None
    checks = verify(conn)
    end_unread(conn, OBSERVATIONS.name, began_at, "a later run planned and verified")
    return checks


def verify(conn: Connection) -> list[Check]:
    """Run every check. Each mismatch has an issue, which closes when a revision removes its cause."""
    with conn.transaction():
        lock(conn, "rates.verify")
        checks = [check for family in FAMILIES for check in _check_family(conn, family)] + _compare_fred(conn)
        issues = [_issue(check, mismatch) for check in checks for mismatch in check.mismatches]
        ran = {check.name for check in checks if check.checked}
        reconcile_issues(
            conn, MISMATCH, issues, "the stored values have changed", lambda key: key.partition(":")[0] in ran
        )
    return checks


def mismatched_days(conn: Connection, declaration: DatasetDeclaration) -> list[tuple[date, datetime]]:
    """The days on which a dataset's values may be the wrong ones, each with since when that has been so."""
    keys = {declaration.key, *([fred.DATASET.key] if declaration.key == treasury.PAR.key else [])}
    mismatches = open_evidence(conn, MISMATCH)
    return [(date.fromisoformat(each["day"]), since) for since, each in mismatches if each.get("dataset") in keys]


def explain(check: Check, mismatch: Mismatch) -> str:
    if mismatch.found is None:
        fault = "no fixing is stored for this business day"
    else:
        other = "Treasury has" if check.dataset == fred.DATASET.key else "the stored fixings give"
        fault = f"published as {mismatch.found}, but {other} {mismatch.expected}"
    more = f" So too on the next {mismatch.days - 1} days checked." if mismatch.days > 1 else ""
    blame = f" The fixing of {mismatch.fixings[0]} is in doubt." if mismatch.fixings else ""
    return f"{check.name} on {mismatch.day}: {fault}.{more}{blame}"


def _check_family(conn: Connection, family: Family) -> list[Check]:
    # Read first: days that land meanwhile then lie outside it, and do not look like holes.
    covered = readings.covered(conn, family.dataset)
    stored: dict[str, dict[date, Decimal]] = {name: {} for name in (family.rate, family.index, *family.averages)}
    query = "SELECT subject, business_date, value FROM rates.observations WHERE dataset = %s AND subject = ANY(%s)"
    for subject, day, value in conn.execute(query, [family.dataset, list(stored)]):
        stored[subject][day] = value
    timetable = subjects.timetable_of(conn, dataset_named(family.dataset).declaration)
    return check_family(family, stored, timetable.calendar(family.rate), covered)


def _compare_fred(conn: Connection) -> list[Check]:
    # One grouped pass, since a join's plan is poor right after a first load, before the table has statistics.
    rows = conn.execute(
        """SELECT min(series) FILTER (WHERE dataset = %(fred)s) AS code, business_date,
                  min(value) FILTER (WHERE dataset = %(fred)s), min(value) FILTER (WHERE dataset = %(treasury)s)
           FROM rates.observations WHERE dataset IN (%(fred)s, %(treasury)s)
           GROUP BY tenor, business_date HAVING count(*) = 2 ORDER BY min(tenor_days), business_date""",
        {"fred": fred.DATASET.key, "treasury": treasury.PAR.key},
    )
    return [
        compare_sources(code, fred.DATASET.key, (row[1:] for row in days))
        for code, days in groupby(rows, key=lambda row: row[0])
    ]


def _issue(check: Check, mismatch: Mismatch) -> Issue:
    return Issue(
        MISMATCH,
        f"{check.name}:{mismatch.day}:{mismatch.found}",
        "warning",
        explain(check, mismatch),
        f"rates.{check.dataset}",
        action="Later runs ask for these days again. If the publisher's own figures disagree, close this.",
        evidence={**mismatch._asdict(), "dataset": check.dataset, "name": check.name},
    )
