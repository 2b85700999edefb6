"""What the tables really lack, counted from the public tables and the truth, and whether `status` says the same.

The shares and ages are those that the manual states. They are written out again here, so that a change in the product's
own is noticed.
"""

import re
from datetime import timedelta
from typing import NamedTuple

from tests.faults.nights_world import ARCHIVES_SINCE, DAY, FAILS_SINCE, STARTED_ON, UNLISTED
from tickerbook import clock
from tickerbook.sandbox.story import trading_days


class Count(NamedTuple):
    words: str  # What follows "3 of 30" in the note.
    missing: int
    of: int
    is_too_much: bool
    must_be_noted: bool = True


def share(words, missing, of, tolerated, **rest):
    return Count(words, missing, of, missing > tolerated * of, **rest)


def real_lacks(conn, vendors):
    """By table, on a morning."""
    return {
        "universe.coverage": _directories(conn),
        "universe.cusips": _fails(conn, vendors.truth),
        "universe.issuers": _issuers(conn),
        "filings.statements": _filings(conn, vendors),
        "prices.daily": _prices(conn),
    }


def disagreements(line, counts, has_excuse):
    """`has_excuse` says that a run was missed or stopped lately, which makes a table stale though it lacks little."""
    found = []
    for count in counts:
        said = re.search(rf"(\d+) of (\d+) {count.words}", line.note)
        numbers = said and (int(said[1]), int(said[2]))
        if numbers != (count.missing, count.of) and (said or (count.missing and count.must_be_noted)):
            found.append(f"{count.missing} of {count.of} {count.words}")
    if any(count.is_too_much for count in counts):
        found += [] if line.state in ("stale", "unread") else ["it lacks too much"]
    elif line.state == "stale" and not has_excuse:
        found.append("it lacks little")
    return [f"{line.name}: {truth}, but status says {line.state}: {line.note}" for truth in found]


def _column(conn, query, *params):
    return [value for (value,) in conn.execute(query, params or None)]


def _directories(conn):
    spans = conn.execute("SELECT first_day, last_day FROM universe.coverage WHERE kind IN ('whole', 'partial')")
    held = {day for first, last in spans for day in trading_days(first, last)}
    days = trading_days(ARCHIVES_SINCE, clock.today() - DAY)
    missing = [day for day in days if day not in held and day < clock.today() - 3 * DAY]
    return [share("trading days lack their directory", len(missing), len(days), 0.005)]


def _fails(conn, truth):
    query = "SELECT request FROM ops.pulls WHERE source = %s AND request NOT LIKE '%%(unreadable)'"
    fails, finra = (" ".join(_column(conn, query, source)) for source in ("sec_fails", "finra"))

    def is_held(day):
        return f"cnsfails{day:%Y%m}{'a' if day.day < 15 else 'b'}" in fails

    due = [day for day in truth.half_months(clock.today()) if is_held(day) or day < clock.today() - 45 * DAY]
    days = [day for day in trading_days(FAILS_SINCE, clock.today()) if is_held(day)]
    return [
        share("fails files are missing", sum(not is_held(day) for day in due), len(due), 0.005),
        share("FINRA days are missing", sum(f"{day:%Y%m%d}" not in finra for day in days), len(days), 0.005),
    ]


def _issuers(conn):
    held = set(_column(conn, "SELECT cik FROM universe.eras WHERE cik IS NOT NULL")) | {f"{UNLISTED.cik:010}"}
    missing = held - set(_column(conn, "SELECT cik FROM universe.issuers"))
    return [share("filers are missing", len(missing), len(held), 0.02)]


def _filings(conn, vendors):
    """No filing is on a day on which EDGAR's calendar differs from the exchanges'."""
    today, loaded = clock.today(), set(_column(conn, "SELECT accession FROM filings.reports"))
    days = trading_days(STARTED_ON, today - 2 * DAY)  # Yesterday's index is not due until 17:00.
    without_index = sum(day >= vendors.index_read_on for day in days)
    counts = [
        Count("business days since the last build lack EDGAR's index", without_index, len(days), without_index > 2)
    ]
    known = [
        each for each in vendors.truth.reports if each.filed_on < vendors.index_read_on or each.accession in loaded
    ]
    due = [each for each in known if today - timedelta(days=90) <= each.filed_on <= today - 3 * DAY]
    recent = [each for each in due if each.filed_on >= today - 14 * DAY]
    longer, shorter = (
        share(
            f"reports of the last {span} days are missing", sum(r.accession not in loaded for r in own), len(own), 0.1
        )
        for span, own in ((90, due), (14, recent))
    )
    return [*counts, shorter if shorter.is_too_much and not longer.is_too_much else longer]


def _prices(conn):
    listed = dict(
        conn.execute(
            "SELECT security_id, valid_from FROM universe.eras WHERE valid_to IS NULL AND catalog IN ('equity', 'etf')"
        )
    )
    bars = set(conn.execute("SELECT security_id, day FROM prices.daily"))
    counts = []
    for day in trading_days(clock.today() - 91 * DAY, clock.today() - DAY):
        due = [security for security, since in listed.items() if since <= day]
        if missing := sum((security, day) not in bars for security in due):
            counts.append(share(f"securities lack the close of {day}", missing, len(due), 0.1, must_be_noted=False))
    # The note has the newest day that lacks any, and none if no day does.
    counts[-1:] = [count._replace(must_be_noted=True) for count in counts[-1:]]
    counts = counts or [Count("securities lack the close", 0, 0, False)]
    settled = set(_column(conn, "SELECT DISTINCT security_id FROM prices.daily WHERE NOT is_provisional"))
    return [*counts, share("securities are still to be backfilled", len(listed.keys() - settled), len(listed), 0.1)]
