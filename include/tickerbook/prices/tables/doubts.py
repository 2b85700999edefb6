"""The issues of the securities whose last answer is in doubt."""

from collections import defaultdict
from datetime import date
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook.core.issues import Issue, reconcile_issues
from tickerbook.prices.rules.bars import sort_of_doubt
from tickerbook.prices.rules.history import JUMP_DOUBT_PREFIX
from tickerbook.warehouse.connection import Connection

DOUBTFUL = "doubtful_prices"
_TABLE = "prices.daily"
MOST_SEPARATE_ISSUES = 5  # More doubts of one sort are one fault of the vendor's, and share an issue.
_OF_AN_IMPORT = (
    "Those bars are from your own file. If it is right, import it again with --accept-implausible. "
    "If not: tickerbook retract import_prices"
)
_OF_AN_ANSWER = "Nothing stored was overwritten. It is asked for again, and this closes if Yahoo mends its answer."
_OF_A_JUMP = "That day's return is null, until a split is listed or Nasdaq's screener bears the move out."
_OF_A_DISPUTE = "prices.daily.is_disputed marks any close in dispute, which gives no market value."


class _Doubted(NamedTuple):
    security_id: int
    ticker: str
    day: date
    doubt: str
    is_imported: bool
    is_dispute: bool

    @property
    def explained(self) -> str:
        """The doubt, and what has been done about it."""
        if self.is_dispute:
            return f"{self.doubt}. {_OF_A_DISPUTE}"
        if self.doubt.startswith(JUMP_DOUBT_PREFIX):
            return f"{self.doubt}. {_OF_A_JUMP}"
        return f"{self.doubt}." if self.is_imported else f"{self.doubt}. {_OF_AN_ANSWER}"


def raise_doubts(conn: Connection) -> None:
    """Open an issue for each security whose prices are in doubt, and close the issues of those that no longer are."""
    query = """SELECT security_id, ticker, day, doubt, is_dispute, EXISTS (
                   SELECT FROM prices.series_owners o JOIN prices.bars b USING (series_id)
                   JOIN prices.sources s ON s.source_id = b.source
                   WHERE (o.security_id, b.day) = (d.security_id, d.day) AND s.rank = prices.rank_users_file())
                   AS is_imported
               FROM prices.doubts d ORDER BY ticker"""
    by_sort = defaultdict(list)
    for each in conn.cursor(row_factory=class_row(_Doubted)).execute(query):
        by_sort[sort_of_doubt(each.doubt)].append(each)
    issues: list[Issue] = []
    for sort, doubted in by_sort.items():
        if len(doubted) > MOST_SEPARATE_ISSUES:
            issues.append(_shared_issue(sort, doubted))
        else:
            issues += map(_own_issue, doubted)
    reconcile_issues(conn, DOUBTFUL, issues, "it is settled, or is one of many in another issue")


def _own_issue(doubted: _Doubted) -> Issue:
    """The issue of one security's doubt. A dispute with the screener has its own key, since a day can have both."""
    key = f"{doubted.security_id}:{doubted.day}"
    if doubted.is_dispute:
        key += ":screener"
    action = _OF_AN_IMPORT
    if not doubted.is_imported:
        action = f"If it is right after all: {_command_to_accept(doubted.ticker)}"
    return Issue(
        DOUBTFUL, key, "warning", f"{doubted.ticker}: {doubted.explained}", _TABLE, doubted.security_id, action
    )


def _shared_issue(sort: str, doubted: list[_Doubted]) -> Issue:
    """One issue for many securities whose doubts are of the same sort."""
    first = doubted[0]
    return Issue(
        DOUBTFUL,
        sort,
        "warning",
        f"{len(doubted):,} securities have a doubt like {first.ticker}'s: {first.explained}",
        _TABLE,
        action=f"prices.doubts lists them. For one that is right after all: {_command_to_accept(first.ticker)}",
    )


def _command_to_accept(ticker: str) -> str:
    return f"tickerbook load-prices --tickers '{ticker}' --accept-implausible"
