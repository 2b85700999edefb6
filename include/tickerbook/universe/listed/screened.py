"""Landing a day on which FMP's screener, and not Nasdaq's directory, said what is listed."""

from collections.abc import Mapping
from datetime import date

from tickerbook.universe.identity.evidence import DIRECTORY, Evidence, Listing
from tickerbook.universe.listed.grace import apply_grace
from tickerbook.universe.store.evidence import observe
from tickerbook.warehouse.connection import Connection, copy_rows


def observe_screener(conn: Connection, evidence: Evidence, day: date, shown: Mapping[str, Listing]) -> None:
    absent: dict[str, date] = dict(conn.execute("SELECT ticker, since FROM universe.screener_absences").fetchall())
    screened = apply_grace(evidence, shown, absent, day)
    # An absence that turns out to be real began when the symbol was first missed.
    first_missed = min(screened.ended_on.values(), default=day)
    for past in [past for past in evidence.directory.days if first_missed <= past < day]:
        listed = evidence.directory.snapshot(past)
        kept = {ticker: row for ticker, row in listed.items() if past < screened.ended_on.get(ticker, date.max)}
        observe(conn, evidence, DIRECTORY, past, kept, "live", is_partial=past in evidence.partial_days)
    observe(conn, evidence, DIRECTORY, day, screened.listings, "live")
    forget_absences(conn)
    copy_rows(conn, "universe.screener_absences", ("ticker", "since"), sorted(screened.absent_since.items()))


def forget_absences(conn: Connection) -> None:
    conn.execute("DELETE FROM universe.screener_absences")
