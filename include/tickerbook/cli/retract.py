"""`retract`: withdrawing a stored answer, or restoring it."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import date
from itertools import groupby
from operator import attrgetter
from typing import Annotated

import typer

from tickerbook.areas import AREAS
from tickerbook.choices import one_of
from tickerbook.cli.options import day_option
from tickerbook.cli.output import Format, FormatOption, our_command, say, show, show_cursor
from tickerbook.cli.warehouse import command_run
from tickerbook.core import retraction
from tickerbook.core.retraction import Replay, RowChange, StoredAnswer
from tickerbook.core.run import Run
from tickerbook.errors import TickerbookError
from tickerbook.filings.reads import companies
from tickerbook.financials.reads import statements
from tickerbook.prices.reads import bars
from tickerbook.warehouse.connection import Connection

app = typer.Typer()

MOST_SHOWN = 20  # Of a table's changes, and of a source's answers, for the eye. CSV and JSON have all.


def _by_company() -> dict[str, Callable[[Connection, str], list[int]]]:
    """The sources that answer about one company at a time, and how to find a company's answers."""
    from tickerbook.prices.sources.registry import SOURCES

    of_prices = {source.name: bars.answers_about for source in SOURCES if source.read}
    return {"yahoo": statements.answers_about, "sec_company_facts": companies.answers_about, **of_prices}


@app.command()
def retract(
    answers: Annotated[
        list[str] | None,
        typer.Argument(help="Pull ids, or a source such as nasdaq_directory, nyfed or yahoo.", show_default=False),
    ] = None,
    on: Annotated[date | None, day_option(help="With a source: all its answers of this day.")] = None,
    ticker: Annotated[
        str | None, typer.Option(help="With a source that is asked company by company: only this one's answers.")
    ] = None,
    note: Annotated[str, typer.Option(help="Why the answer is wrong.", show_default=False)] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Restore the answers.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before changing it.")] = False,
    format: FormatOption = "table",
) -> None:
    """Withdraw a wrong answer of a vendor, after showing what would change. Nothing is deleted.

    Without arguments, list the retractions. With only a source, list its stored answers.
    """
    with command_run("retract") as run:
        is_to_act = bool(note or undo or dry_run or yes)
        if not answers and (is_to_act or on or ticker):
            raise TickerbookError("Name the answers: by pull id, or by a source with --on.")
        if not answers:
            query = "SELECT source, day, r.* FROM ops.retractions r JOIN ops.pulls USING (pull_id) ORDER BY 3"
            return show_cursor(run.conn.execute(query), format)
        replays = {source: replay for area in AREAS for source, replay in area.hooks().replays().items()}
        found = _find(run, answers, replays, on, ticker)
        if not (on or answers[0].isdecimal()):
            _show_answers(found, format)
            if is_to_act:
                raise TickerbookError("Nothing was changed. Choose among these by pull id, or by day with --on.")
            return say(f"To retract one: {our_command()} retract PULL_ID --note WHY")
        if not (undo or dry_run or note.strip()):
            raise TickerbookError("Say why the answer is wrong, with --note. To see what would change, pass --dry-run.")
        replay = replays[found[0].source]
        pull_ids = [each.pull_id for each in found]
        why = None if undo else note
        if dry_run or not yes:
            _show_changes(retraction.retract(run, replay, pull_ids, why, dry_run=True), format)
            if dry_run:
                return say("That was a dry run: nothing was changed.")
            _require_consent()
        changes = retraction.retract(run, replay, pull_ids, why)
        later = [] if changes else _later_answers_of_the_day(run, replay, found[-1])
    if yes:
        _show_changes(changes, format)
    if later:
        say(
            f"Later answers of that day still stand. To withdraw them too: {our_command()} retract {_ids(later)}",
            "yellow",
        )
    return say(
        "Restored." if undo else f"Retracted. To undo that: {our_command()} retract --undo {_ids(pull_ids)}", "green"
    )


def _require_consent() -> None:
    if not (sys.stdin.isatty() and typer.confirm("Go ahead?", err=True)):
        raise TickerbookError("Nothing was changed. To go ahead without being asked, pass --yes.")


def _later_answers_of_the_day(run: Run, replay: Replay, answer: StoredAnswer) -> list[int]:
    """The pulls that came after an answer on its day, and stand. They may be why its retraction changed nothing."""
    if not replay.needs_bodies or answer.source in _by_company():
        return []
    same_day = retraction.find_answers(run.conn, source=answer.source, day=answer.day)
    return [each.pull_id for each in same_day if each.pull_id > answer.pull_id and not each.retracted][:MOST_SHOWN]


def _ids(pull_ids: list[int]) -> str:
    return " ".join(map(str, pull_ids))


def _find(
    run: Run, typed: list[str], sources: Mapping[str, Replay], day: date | None, ticker: str | None
) -> list[StoredAnswer]:
    even_pruned = [source for source, replay in sources.items() if not replay.needs_bodies]
    if all(text.isdecimal() and len(text) < 19 for text in typed):
        if day or ticker:
            raise TickerbookError("--on and --ticker go with a source, not with pull ids.")
        found = retraction.find_answers(run.conn, list(map(int, typed)), even_pruned=even_pruned)
        if missing := set(map(int, typed)) - {each.pull_id for each in found}:
            raise TickerbookError(
                f"No answer is stored as pull {min(missing)}. One that changed nothing goes in 30 days."
            )
        if len({each.source for each in found}) > 1:
            raise TickerbookError("Those answers are of several sources. Retract one source's at a time.")
        one_of("installed source", found[0].source, list(sources))
        return found
    if len(typed) > 1:
        raise TickerbookError("Give either pull ids or one source.")
    source = one_of("source", typed[0], sorted(sources))
    if ticker and source not in _by_company():
        raise TickerbookError(f"--ticker goes with the sources {', '.join(_by_company())}.")
    pull_ids = _by_company()[source](run.conn, ticker) if ticker else []
    if (pull_ids or not ticker) and (found := retraction.find_answers(run.conn, pull_ids, source, day, even_pruned)):
        return found
    hint = f" See: {our_command()} retract {source}" if day else ""
    raise TickerbookError(f"No such answer of {source} is stored.{hint}")


def _show_answers(found: list[StoredAnswer], format: Format) -> None:
    if format != "table":
        return show(StoredAnswer._fields, found, format)
    show(StoredAnswer._fields, [each._replace(request=each.request[:100]) for each in found[-MOST_SHOWN:]])
    return say(f"The newest {MOST_SHOWN} of {len(found):,}. --format csv gives all.") if found[MOST_SHOWN:] else None


def _show_changes(changes: list[RowChange], format: Format) -> None:
    tables = [list(rows) for _, rows in groupby(changes, attrgetter("table"))]
    shown = [row for rows in tables for row in (rows[:MOST_SHOWN] if format == "table" else rows)]
    if shown or format != "table":
        show(["table", "change", "row"], [(each.table, each.change, each.row) for each in shown], format)
    for rows in tables:
        counts = Counter(each.change for each in rows)
        say(f"{rows[0].table}: rows that go: {counts['goes']:,}; rows that come: {counts['comes']:,}")
    if not changes:
        say("No present row depends on it alone: a later answer replaced it, or says the same.")
