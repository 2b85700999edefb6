"""Index membership: each source's history as reported, and the members and changes that follow from it."""

import json
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from tickerbook import clock
from tickerbook.core.issues import Issue, evidence_closed_by_people, reconcile_issues
from tickerbook.core.receipts import RowCounts
from tickerbook.trading_days import trading_day_after
from tickerbook.universe.identity.securities import LISTED
from tickerbook.universe.members.history import Interval
from tickerbook.universe.members.ids import MemberChange, Register, changes_of, find_rivals, has_later_tickers, identify
from tickerbook.universe.members.rules import (
    INDEX_SIZES,
    Member,
    MemberSpell,
    Move,
    ReplayedSpells,
    replay,
    size_discrepancies,
)
from tickerbook.universe.store.era_rows import stored_eras
from tickerbook.universe.store.event_lines import rename_lines
from tickerbook.universe.table_names import CONSTITUENTS
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

FMP, IMPORT, PUBLIC = "fmp", "import", "public"
PRECEDENCE = (IMPORT, FMP, PUBLIC)  # On a day that several cover. `universe.members_on` has the same.
MISMATCH = "membership_mismatch"


class IndexHistory(NamedTuple):
    """FMP gives today's members and a list of changes. An import gives a start and an end for each member."""

    index_code: str
    source: str
    as_of: date
    members: Sequence[Member] = ()
    moves: Sequence[Move] = ()
    spells: Sequence[MemberSpell] = ()
    since: date | None = None  # The first day covered, where that is not simply the earliest date.
    undated: Sequence[Interval] = ()
    list_days: Sequence[date] = ()  # Those of a user's snapshots.

    @property
    def tickers(self) -> set[str]:
        return (
            {each.ticker for each in self.members}
            | {each.ticker for each in self.moves}
            | {each.ticker for each in self.spells}
        )

    @property
    def first_day(self) -> date:
        days = [*(move.day for move in self.moves), *(spell.added_on for spell in self.spells if spell.added_on)]
        return self.since or min([self.as_of, *days])

    @property
    def last_day(self) -> date:
        """An evening's read has to serve the next session."""
        return trading_day_after(self.as_of) if self.source == FMP else self.as_of


def standing_histories(conn: Connection) -> list[IndexHistory]:
    return _histories(conn, "superseded_at IS NULL")


def fmp_history_at(conn: Connection, index_code: str, moment: datetime) -> IndexHistory | None:
    """The one that stood at a moment."""
    where = "(index_code, source) = (%s, %s) AND recorded_at < %s AND %s <= coalesce(superseded_at, 'infinity')"
    return next(iter(_histories(conn, where, [index_code, FMP, moment, moment])), None)


def _histories(conn: Connection, where: str, params: Sequence[object] = ()) -> list[IndexHistory]:
    query = f"SELECT index_code, source, as_of, told FROM universe.index_stories WHERE {where} ORDER BY 1, 2"
    rows = conn.execute(query, params)
    return [
        IndexHistory(
            index_code,
            source,
            as_of,
            members=[Member(ticker, name, _day(added)) for ticker, name, added in reported["members"]],
            moves=[Move(date.fromisoformat(day), *rest) for day, *rest in reported["moves"]],
            spells=[
                MemberSpell(ticker, name, _day(start), _day(end)) for ticker, name, start, end, _ in reported["spells"]
            ],
            since=_day(reported.get("since")),
            undated=[Interval(*map(date.fromisoformat, days)) for days in reported.get("undated", ())],
            list_days=[*map(date.fromisoformat, reported.get("list_days", ()))],
        )
        for index_code, source, as_of, reported in rows.fetchall()
    ]


def replace_history(conn: Connection, history: IndexHistory) -> bool:
    """Say whether it is news. The earlier history is kept, marked superseded, unless this one only repeats it."""
    parts = {part: sorted(getattr(history, part), key=repr) for part in ("members", "moves", "spells")}
    coverage = {"since": history.since, "undated": history.undated} if history.source != FMP else {}
    lists = {"list_days": history.list_days} if history.list_days else {}
    reported = json.dumps(parts | coverage | lists, default=str)
    is_repeat = conn.execute(
        """UPDATE universe.index_stories SET as_of = %s
           WHERE index_code = %s AND source = %s AND superseded_at IS NULL AND told = %s::jsonb""",
        [history.as_of, history.index_code, history.source, reported],
    ).rowcount
    if not is_repeat:
        withdraw_history(conn, history.index_code, history.source)
        conn.execute(
            """INSERT INTO universe.index_stories (index_code, source, as_of, told, recorded_at)
               VALUES (%s, %s, %s, %s, %s)""",
            [history.index_code, history.source, history.as_of, reported, clock.now()],
        )
    return not is_repeat


def withdraw_history(conn: Connection, index_code: str, source: str) -> bool:
    query = """UPDATE universe.index_stories SET superseded_at = %s
               WHERE index_code = %s AND source = %s AND superseded_at IS NULL"""
    return bool(conn.execute(query, [clock.now(), index_code, source]).rowcount)


def write_members(conn: Connection) -> RowCounts:
    """Decide every index's members from the histories and the eras as they now stand."""
    histories = standing_histories(conn)
    if not histories and not scalar(conn, "SELECT true FROM universe.index_coverage LIMIT 1"):
        return RowCounts()
    memberships, changes = set(), set()
    for history, register in zip(histories, _registers(conn, histories), strict=True):
        reported = ReplayedSpells(list(history.spells), [], [])
        if history.source == FMP:
            reported = replay(history.moves, history.members, history.as_of, register.later_tickers)
            _report(
                conn,
                history.index_code,
                size_discrepancies(history.index_code, history.members) + reported.discrepancies,
            )
        key = (history.index_code, history.source)
        identified = identify(reported.spells, register, history.as_of, _days_of_own_tickers(history, register))
        memberships |= {
            (*key, m.ticker, m.name or None, m.added_on, m.removed_on, m.security_id, m.reason) for m in identified
        }
        better = PRECEDENCE[: PRECEDENCE.index(history.source)]
        overruling = [each for each in histories if each.index_code == history.index_code and each.source in better]
        changes |= {
            (*key, *change)
            for change in changes_of(identified, reported.unplaced, register)
            if not any(each.first_day <= change.event_date <= each.last_day for each in overruling)
        }
    covered = {(each.index_code, each.source, each.first_day, each.last_day) for each in histories}
    coverage = _make_equal(conn, "index_coverage", ("first_day", "last_day"), covered)
    columns = ("ticker", "name", "added_on", "removed_on", "security_id", "reason")
    members = _make_equal(conn, "memberships", columns, memberships)
    if coverage.gone or coverage.new or members.gone or members.new:
        _revise_beliefs(conn)
    constituents = _make_equal(conn, "constituents", MemberChange._fields, changes)
    # A change that differs only in its name or id counts as changed, and not as one gone and one new.
    gone = {row[:5] for row in constituents.gone}
    new = {row[:5] for row in constituents.new}
    return RowCounts(added=len(new - gone), changed=len(new & gone), ended=len(gone - new))


def ambiguous_tickers(conn: Connection, history: IndexHistory) -> list[str]:
    """Each ticker that can mean two securities, how it was read, and how to get the other."""
    (register,), notes = _registers(conn, [history]), []
    is_as_listed = bool(_days_of_own_tickers(history, register))
    for each in find_rivals(history.spells, register, history.first_day, history.as_of):
        both = f"{each.ticker} was security {each.first_id} on {each.first_day}."
        both += f" Security {each.later_id}, then {each.later_was}, took the ticker on {each.taken_on}."
        if is_as_listed:
            notes.append(f"{both} The earlier one is taken. For the later one, write {each.later_was} until that day.")
        else:
            notes.append(
                f"{both} The later one is taken. For the earlier one, give it a spell that ends with its ticker."
            )
    return notes


def _registers(conn: Connection, histories: Sequence[IndexHistory]) -> list[Register]:
    renames = rename_lines(conn)
    named = {ticker for history in histories for ticker in history.tickers}
    renamed = {ticker for line in renames for ticker in (line.ticker, line.new_ticker)}
    eras = stored_eras(conn, LISTED, _ever_with(conn, named | renamed))
    registers = {is_own: Register(eras, renames, with_etfs=is_own) for is_own in set(map(_is_users_own, histories))}
    return [registers[_is_users_own(history)] for history in histories]


def _days_of_own_tickers(history: IndexHistory, register: Register) -> Sequence[date]:
    """The days of its snapshots, unless those are written in later tickers."""
    if history.list_days and has_later_tickers(history.spells, register, history.first_day, history.as_of):
        return ()
    return history.list_days


def _ever_with(conn: Connection, tickers: set[str]) -> list[str]:
    """The tickers, and each other that any of their holders ever had."""
    query = """SELECT array_agg(DISTINCT ticker) FROM universe.era_rows
               WHERE security_id IN (SELECT security_id FROM universe.era_rows WHERE ticker = ANY(%s))"""
    return scalar(conn, query, [list(tickers)]) or []


def _revise_beliefs(conn: Connection) -> None:
    """Keep what was believed before each change, for reads with `known_at`."""
    for table, beliefs in {"memberships": "member_beliefs", "index_coverage": "index_coverage_beliefs"}.items():
        believed = "to_jsonb(b) - 'known_from' - 'known_to'"
        conn.execute(
            f"""WITH ended AS (
                    UPDATE universe.{beliefs} b SET known_to = %(now)s
                    WHERE known_to IS NULL AND {believed} NOT IN (SELECT to_jsonb(t) FROM universe.{table} t))
                INSERT INTO universe.{beliefs} SELECT *, %(now)s FROM universe.{table} t
                WHERE to_jsonb(t) NOT IN (SELECT {believed} FROM universe.{beliefs} b WHERE known_to IS NULL)""",
            {"now": clock.now()},
        )


def _is_users_own(history: IndexHistory) -> bool:
    return history.index_code not in INDEX_SIZES


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None


class _Difference(NamedTuple):
    gone: set[Any]
    new: set[Any]


def _make_equal(conn: Connection, table: str, own_columns: Sequence[str], wanted: set[Any]) -> _Difference:
    """Make a table's rows the wanted ones, and write nothing if they are already."""
    columns = ("index_code", "source", *own_columns)
    stored = set(conn.execute(f"SELECT {', '.join(columns)} FROM universe.{table}").fetchall())
    if stored != wanted:
        conn.execute(f"DELETE FROM universe.{table}")
        copy_rows(conn, f"universe.{table}", columns, sorted(wanted, key=repr))
    return _Difference(gone=stored - wanted, new=wanted - stored)


def _report(conn: Connection, index_code: str, discrepancies: list[str]) -> None:
    """One issue an index. Once a person has closed it, only a discrepancy that they did not see opens another."""
    closed = evidence_closed_by_people(conn, MISMATCH)
    own = {key: evidence for key, evidence in closed.items() if key.partition(":")[0] == index_code}
    issues = []
    if set(discrepancies) - {each for evidence in own.values() for each in evidence["discrepancies"]}:
        more = f"; and {len(discrepancies) - 3} more" if len(discrepancies) > 3 else ""
        detail = f"FMP's history of {index_code} does not add up to its members: {'; '.join(discrepancies[:3])}{more}"
        key, action = (
            f"{index_code}:{len(own) + 1}" if own else index_code,
            f"tickerbook members {index_code} --import FILE",
        )
        issues.append(
            Issue(MISMATCH, key, "warning", detail, CONSTITUENTS, None, action, {"discrepancies": discrepancies})
        )
    reconcile_issues(conn, MISMATCH, issues, "the history adds up", lambda key: key.partition(":")[0] == index_code)
