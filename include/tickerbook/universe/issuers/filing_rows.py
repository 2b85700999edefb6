"""The filings that we use, joined from each filer's answers."""

from collections.abc import Sequence
from datetime import date, datetime
from functools import cache
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook.edgar_days import OPENS_AT
from tickerbook.trading_days import closing_hour, is_trading_day, trading_day_after
from tickerbook.universe.issuers.submissions import FilerAnswer, Submission
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, copy_rows
from tickerbook.warehouse.pulls import Pull

_closing_hour = cache(closing_hour)


class FilingRow(NamedTuple):
    cik: str
    accession: str
    form: str
    items: str
    filed_on: date
    accepted_at: datetime
    first_close: date
    file_number: str


def add_filings(conn: Connection, answers: Sequence[tuple[Pull, FilerAnswer]]) -> int:
    """Store what the answers add or correct, keep those answers, and count the rows. No answer removes a filing."""
    query = f"SELECT {', '.join(FilingRow._fields)} FROM universe.issuer_filing_rows WHERE cik = ANY(%s)"
    ciks = [answer.issuer.cik for _, answer in answers]
    stored = {
        (row.cik, row.accession): row for row in conn.cursor(row_factory=class_row(FilingRow)).execute(query, [ciks])
    }
    news, with_news = dict[tuple[str, str], FilingRow](), set[int]()
    for pull, answer in answers:
        for submission in answer.submissions:
            key = (answer.issuer.cik, submission.accession)
            known = news.get(key) or stored.get(key)
            if (row := _row(answer.issuer.cik, submission, known)) != known:
                news[key] = row
                with_news.add(pull.pull_id)
    corrected = [key for key in news if key in stored]
    query = "DELETE FROM universe.issuer_filing_rows WHERE (cik, accession) = (%s, %s)"
    conn.cursor().executemany(query, corrected)
    copy_rows(conn, "universe.issuer_filing_rows", FilingRow._fields, news.values())
    pulls.keep(conn, *with_news)
    return len(news)


def _row(cik: str, submission: Submission, known: FilingRow | None) -> FilingRow:
    accession, form, items, filed_on, accepted_at, file_number = submission
    # The SEC stamps one filing in UTC in some answers and on New York's clock in others. The earlier is New York's.
    if known and known.filed_on == filed_on:
        accepted_at = min(accepted_at, known.accepted_at)
    return FilingRow(
        cik, accession, form, items, filed_on, accepted_at, first_close(filed_on, accepted_at), file_number
    )


def first_close(filed_on: date, accepted_at: datetime) -> date:
    """The first trading day at whose close a filing was public.

    Accepted is not public: PepsiCo's results are accepted at about 18:00, and released when EDGAR next opens.
    """
    public_at = max(accepted_at, datetime.combine(filed_on, OPENS_AT))
    day = public_at.date()
    if is_trading_day(day) and public_at.time() < _closing_hour(day):
        return day
    return trading_day_after(day)
