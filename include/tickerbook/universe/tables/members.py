"""Index membership: each source's story as told, and the members and changes that follow from it."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple

from tickerbook import clock
from tickerbook.core.issues import Issue, evidence_closed_by_people, reconcile_issues
from tickerbook.core.receipts import Counts
from tickerbook.universe.rules.calendar import trading_day_after
from tickerbook.universe.rules.member_history import Interval
from tickerbook.universe.rules.member_ids import Change, Register, changes_of, identify
from tickerbook.universe.rules.membership import (
    INDEX_SIZES,
    Member,
    MemberSpell,
    Move,
    Replay,
    replay,
    size_discrepancies,
)
from tickerbook.universe.rules.securities import LISTED
from tickerbook.universe.tables.era_rows import stored_eras
from tickerbook.universe.tables.event_lines import standing_lines
from tickerbook.universe.tables.names import CONSTITUENTS
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

FMP, IMPORT = "fmp", "import"
MISMATCH = "membership_mismatch"


class Story(NamedTuple):
    """FMP gives today's members and a list of changes. An import gives a start and an end for each member."""

    index_code: str
    source: str
    as_of: date
    members: Sequence[Member] = ()
    moves: Sequence[Move] = ()
    spells: Sequence[MemberSpell] = ()
    since: date | None = None  # The first day covered, where that is not simply the earliest date.
    undated: Sequence[Interval] = ()

    @property
    def first_day(self) -> date:
        days = [*(move.day for move in self.moves), *(spell.added_on for spell in self.spells if spell.added_on)]
        return self.since or min([self.as_of, *days])

    @property
    def last_day(self) -> date:
        """An evening's read has to serve the next session."""
        return trading_day_after(self.as_of) if self.source == FMP else self.as_of


def standing_stories(conn: Connection) -> list[Story]:
    rows = conn.execute(
        "SELECT index_code, source, as_of, told FROM universe.index_stories WHERE superseded_at IS NULL ORDER BY 1, 2"
    )
    return [
        Story(
            index_code,
            source,
            as_of,
            members=[Member(ticker, name, _day(added)) for ticker, name, added in told["members"]],
            moves=[Move(date.fromisoformat(day), *rest) for day, *rest in told["moves"]],
            spells=[
                MemberSpell(ticker, name, _day(start), _day(end)) for ticker, name, start, end, _ in told["spells"]
            ],
            since=_day(told.get("since")),
            undated=[Interval(*map(date.fromisoformat, days)) for days in told.get("undated", ())],
        )
        for index_code, source, as_of, told in rows.fetchall()
    ]


def replace_story(conn: Connection, story: Story) -> None:
    """The earlier story is kept, marked superseded, unless this one only repeats it."""
    parts = {part: sorted(getattr(story, part), key=repr) for part in ("members", "moves", "spells")}
    coverage = {"since": story.since, "undated": story.undated} if story.source == IMPORT else {}
    told = json.dumps(parts | coverage, default=str)
    is_repeat = conn.execute(
        """UPDATE universe.index_stories SET as_of = %s
           WHERE index_code = %s AND source = %s AND superseded_at IS NULL AND told = %s::jsonb""",
        [story.as_of, story.index_code, story.source, told],
    ).rowcount
    if not is_repeat:
        withdraw_story(conn, story.index_code, story.source)
        conn.execute(
            """INSERT INTO universe.index_stories (index_code, source, as_of, told, recorded_at)
               VALUES (%s, %s, %s, %s, %s)""",
            [story.index_code, story.source, story.as_of, told, clock.now()],
        )


def withdraw_story(conn: Connection, index_code: str, source: str) -> bool:
    query = """UPDATE universe.index_stories SET superseded_at = %s
               WHERE index_code = %s AND source = %s AND superseded_at IS NULL"""
    return bool(conn.execute(query, [clock.now(), index_code, source]).rowcount)


def write_members(conn: Connection) -> Counts:
    """Decide every index's members from the stories and the eras as they now stand."""
    stories = standing_stories(conn)
    if not stories and not scalar(conn, "SELECT true FROM universe.index_coverage LIMIT 1"):
        return Counts()
    eras, renames = list(stored_eras(conn, LISTED)), [line for line in standing_lines(conn) if line.new_ticker]
    registers = {is_own: Register(eras, renames, with_etfs=is_own) for is_own in set(map(_is_users_own, stories))}
    imported = {story.index_code: story for story in stories if story.source == IMPORT}
    memberships, changes = set(), set()
    for story in stories:
        register = registers[_is_users_own(story)]
        told = Replay(list(story.spells), [], [])
        if story.source == FMP:
            told = replay(story.moves, story.members, story.as_of, register.later_tickers)
            _report(conn, story.index_code, size_discrepancies(story.index_code, story.members) + told.discrepancies)
        identified = identify(told.spells, register, story.as_of)
        memberships |= {(*story[:2], m.ticker, m.name or None, *m[2:4], m.security_id, m.reason) for m in identified}
        overruling = imported.get(story.index_code) if story.source == FMP else None
        changes |= {
            (*story[:2], *change)
            for change in changes_of(identified, told.unplaced, register)
            if not (overruling and overruling.first_day <= change.event_date <= overruling.last_day)
        }
    spans = {(*story[:2], story.first_day, story.last_day) for story in stories}
    _make_equal(conn, "index_coverage", ("first_day", "last_day"), spans)
    _make_equal(conn, "memberships", ("ticker", "name", "added_on", "removed_on", "security_id", "reason"), memberships)
    gone, new = ({row[:5] for row in rows} for rows in _make_equal(conn, "constituents", Change._fields, changes))
    return Counts(len(new - gone), len(new & gone), len(gone - new))


def _is_users_own(story: Story) -> bool:
    return story.index_code not in INDEX_SIZES


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None


def _make_equal(
    conn: Connection, table: str, own_columns: Sequence[str], wanted: set[Any]
) -> tuple[Iterable[Any], Iterable[Any]]:
    """Return the rows that went, and those that came."""
    columns = ("index_code", "source", *own_columns)
    stored = set(conn.execute(f"SELECT {', '.join(columns)} FROM universe.{table}").fetchall())
    if stored != wanted:
        conn.execute(f"DELETE FROM universe.{table}")
        copy_rows(conn, f"universe.{table}", columns, sorted(wanted, key=repr))
    return stored - wanted, wanted - stored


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
