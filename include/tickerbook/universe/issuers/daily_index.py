"""EDGAR's daily index, which says who has filed, so that only those filers are asked about."""

import logging
import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core import asks
from tickerbook.core.asking import Asking, ItemReply, Tally, ask_each
from tickerbook.core.run import Run
from tickerbook.edgar_days import CLOSES_AT, LONGEST_CLOSURE, business_days
from tickerbook.errors import SourceError, ThrottledError
from tickerbook.trading_days import DAY
from tickerbook.transport.messages import excerpt, parse_text
from tickerbook.universe.issuers.submissions import CURRENT_REPORT, NAME, USED_FORMS, path_of
from tickerbook.vendors import sec
from tickerbook.warehouse.connection import Connection

INDEX_NAME = "sec_submissions_index"
REACH = timedelta(days=30)  # After a longer pause, the zip is less to read than the filers that the index names.
SECONDS = 3600
_DAILY_LINE = re.compile(r"^(?P<form>\S+)  .* (?P<day>\d{8}) +edgar/data/(?P<cik>\d{1,10})/", re.ASCII | re.MULTILINE)
_XBRL_LINE = re.compile(r"^(?P<cik>\d{1,10})\|.*\|(?P<form>[^|\n]+)\|(?P<day>[\d-]{10})\|", re.ASCII | re.MULTILINE)

log = logging.getLogger(__name__)


class Named(NamedTuple):
    """A filer that filed a form that we use."""

    cik: str
    day: date


def last_closed_day() -> date:
    """The last day on which EDGAR takes no more filings."""
    now = clock.now().astimezone(clock.NEW_YORK)
    return now.date() if now.time() >= CLOSES_AT else now.date() - DAY


def read_missing_days(run: Run, after: date) -> Tally:
    """Note who has filed on each business day that we have not read, from the one `after` a day."""
    first_day, answered = max(after + DAY, clock.today() - REACH), _answered_days(run.conn)
    # A day that passes for a closure is asked for again too, since its file may only be late.
    days = [day for day in business_days(first_day, last_closed_day()) if day not in answered]
    tally = ask_each(
        run, Asking(INDEX_NAME, partial(_ask_day, run), _read_day, partial(_store, run.conn)), days, SECONDS
    )
    if not tally.stopped_by:
        _note_from_xbrl_index(run, missing_days(run.conn, first_day))
    run.conn.execute(
        """DELETE FROM universe.named_filers n WHERE day < %s AND day <= coalesce(
               (SELECT max(last_filed_on) FROM universe.issuer_answers WHERE cik = n.cik), 'infinity')""",
        [clock.today() - REACH],
    )
    return tally


def missing_days(conn: Connection, first_day: date) -> list[date]:
    """The business days from one on whose index we lack.

    Where the SEC has no file for a day or two and has the next one, EDGAR was closed.
    """
    last_asks, missing, absent = asks.last_asks(conn, INDEX_NAME), list[date](), list[date]()
    for day in business_days(first_day, last_closed_day()):
        outcome = last.outcome if (last := last_asks.get(str(day))) else None
        if outcome == "empty":
            absent.append(day)
            continue
        if outcome != "answered":
            missing += [*absent, day]
        elif len(absent) > LONGEST_CLOSURE:
            missing += absent
        absent = []
    return missing + absent


def awaited_days(conn: Connection) -> dict[str, date]:
    """By CIK, the first day on which the index names a filing that no standing answer reaches."""
    query = """SELECT cik, min(day) FROM universe.named_filers n WHERE NOT EXISTS (
                   SELECT FROM universe.issuer_answers
                   WHERE cik = n.cik AND last_filed_on >= n.day AND pull_id NOT IN (TABLE ops.retracted_pulls))
               GROUP BY cik"""
    return dict(conn.execute(query).fetchall())


def ask_day(run: Run, day: date) -> bytes:
    return sec.ask(run, f"Archives/edgar/daily-index/{_quarter_folder(day)}/form.{day:%Y%m%d}.idx").body


def _answered_days(conn: Connection) -> set[date]:
    last_asks = asks.last_asks(conn, INDEX_NAME).values()
    return {date.fromisoformat(last.key) for last in last_asks if last.outcome == "answered"}


def _quarter_folder(day: date) -> str:
    return f"{day.year}/QTR{(day.month + 2) // 3}"


def _ask_day(run: Run, day: date) -> bytes:
    try:
        return ask_day(run, day)
    except ThrottledError:  # Its status is 403 too, like that of a missing file.
        raise
    except SourceError as error:
        if error.status in (403, 404):
            return b""
        raise


def _read_day(day: date, body: bytes) -> set[Named]:
    """A day's file also lists a few filings with older dates, which only then became public."""
    lines = list(_DAILY_LINE.finditer(parse_text(body)))
    if f"{day:%Y%m%d}" not in {line["day"] for line in lines}:
        raise SourceError(f"expected the filings of {day}, got {excerpt(body)[:60]}")
    used = (line for line in lines if _is_used(line["form"]))
    return {Named(line["cik"].zfill(10), min(date.fromisoformat(line["day"]), day)) for line in used}


def _is_used(form: str) -> bool:
    return form == CURRENT_REPORT or form in USED_FORMS


def _store(conn: Connection, replies: Sequence[ItemReply[date, set[Named]]]) -> None:
    _add_named(conn, {named for reply in replies for named in reply.parsed or ()})


def _add_named(conn: Connection, named: set[Named]) -> None:
    query = """INSERT INTO universe.named_filers SELECT * FROM unnest(%s::text[], %s::date[])
               ON CONFLICT DO NOTHING RETURNING cik"""
    new = conn.execute(query, [[each.cik for each in named], [each.day for each in named]]).fetchall()
    # A filer that rests, because one of its older pages is missing, is due again as soon as it files.
    resting = {last.key for last in asks.last_asks(conn, NAME).values() if last.outcome == "empty"} if new else set()
    asks.forget(conn, NAME, resting & {path_of(cik) for (cik,) in new})


def _note_from_xbrl_index(run: Run, days: Sequence[date]) -> None:
    """While a day's file is missing, the quarter's index of XBRL filings names its 8-Ks. It lacks Form 25."""
    wanted = {str(day): day for day in days}
    for folder in sorted(set(map(_quarter_folder, days))):
        try:
            text = parse_text(sec.ask(run, f"Archives/edgar/full-index/{folder}/xbrl.idx").body)
        except SourceError as error:
            log.info("%s: the index of XBRL filings cannot stand in: %s", INDEX_NAME, error)
            return
        lines = (line for line in _XBRL_LINE.finditer(text) if line["day"] in wanted and _is_used(line["form"]))
        _add_named(run.conn, {Named(line["cik"].zfill(10), wanted[line["day"]]) for line in lines})
