"""The rates commands."""

from datetime import date, datetime
from typing import Annotated

import typer

from tickerbook.cli.options import day_option, moment_option
from tickerbook.cli.output import Format, FormatOption, say, show, show_cursor
from tickerbook.cli.warehouse import connected
from tickerbook.core.issues import open_keys
from tickerbook.core.source import Window
from tickerbook.days import as_day
from tickerbook.errors import TickerbookError
from tickerbook.rates.jobs import verify as verifying
from tickerbook.rates.reads import accruals, values
from tickerbook.rates.reads.curve_history import curve_history as read_curve_history
from tickerbook.rates.reads.datasets import DatasetLine, dataset_lines
from tickerbook.rates.rules.accrual import AccrualLine, Loan
from tickerbook.rates.rules.amounts import as_notional, as_percent
from tickerbook.rates.rules.declaration import Licence
from tickerbook.rates.rules.oracle import MISMATCH
from tickerbook.rates.rules.rows import SubjectType
from tickerbook.rates.sources.registry import datasets_named
from tickerbook.rates.tables import subjects as subject_table
from tickerbook.rates.tables.datasets import configure as configure_dataset

app = typer.Typer(no_args_is_help=True)

SubjectArgument = Annotated[str, typer.Argument(help="A symbol, FIGI or ISIN. `rates subjects` lists them.")]
Start = Annotated[date | None, day_option("--start", help="The first day.")]
End = Annotated[date | None, day_option("--end", help="The last day.")]
RateKindOption = Annotated[str | None, typer.Option(help="Only this kind, such as zero or discount.")]
DatasetKey = Annotated[str | None, typer.Option(help="Only this dataset, whatever the source priority.")]
SideBySide = Annotated[bool, typer.Option("--side-by-side", help="Every dataset's value, not just the first's.")]
AsOf = Annotated[datetime | None, moment_option("--as-of", help="As recorded here at this time.")]
PublishedAsOf = Annotated[datetime | None, moment_option("--published-as-of", help="As published at this time.")]

# CSV and JSON have every column. A table has those that fit a terminal.
TABLE_COLUMNS = (
    *("business_date", "kind", "tenor", "maturity_date", "value", "unit"),
    *("convention", "dataset", "version", "published_at"),
)


@app.command()
def series(
    subjects: Annotated[list[str], typer.Argument(help="Symbols, FIGIs or ISINs. `rates subjects` lists them.")],
    start: Start = None,
    end: End = None,
    tenor: Annotated[str | None, typer.Option(help="One point of a curve, such as 10Y.")] = None,
    kind: RateKindOption = None,
    dataset: DatasetKey = None,
    side_by_side: SideBySide = False,
    as_of: AsOf = None,
    published_as_of: PublishedAsOf = None,
    all_versions: Annotated[bool, typer.Option("--all-versions", help="Also the values revised away.")] = False,
    format: FormatOption = "table",
) -> None:
    """Rates, indexes or a curve's points, day by day."""
    choice = values.VersionChoice(dataset, as_of, published_as_of, side_by_side, all_versions)
    with connected() as conn:
        found = values.series(conn, subjects, Window(start, end), tenor, kind, choice)
    _show_found(found, format, names_subjects=len(subjects) > 1)


@app.command()
def curve(
    subject: SubjectArgument = "UST_PAR",
    on: Annotated[date | None, day_option("--on", help="The day. Without it, the newest curve.")] = None,
    kind: RateKindOption = None,
    dataset: DatasetKey = None,
    side_by_side: SideBySide = False,
    as_of: AsOf = None,
    published_as_of: PublishedAsOf = None,
    format: FormatOption = "table",
) -> None:
    """A curve on a day. On a holiday, the last one published."""
    choice = values.VersionChoice(dataset, as_of, published_as_of, side_by_side)
    with connected() as conn:
        _show_found(values.curve(conn, subject, on, kind=kind, choice=choice), format)


@app.command()
def curve_history(
    subject: SubjectArgument = "UST_PAR",
    start: Start = None,
    end: End = None,
    kind: RateKindOption = None,
    dataset: DatasetKey = None,
    as_of: AsOf = None,
    published_as_of: PublishedAsOf = None,
    format: FormatOption = "table",
) -> None:
    """A curve day by day, with its tenors across."""
    with connected() as conn:
        choice = values.VersionChoice(dataset, as_of, published_as_of)
        history = read_curve_history(conn, subject, Window(start, end), kind, choice)
    if not history.values:
        raise _nothing_matches(history.notes)
    show(["business_date", *history.tenors], [(day, *points) for day, points in history.values.items()], format)
    _say_remarks(history.notes, history.sources)


@app.command()
def accrue(
    subject: SubjectArgument,
    start: Annotated[date, day_option("--start", help="The first day that earns interest.")],
    end: Annotated[date, day_option("--end", help="The day of repayment, which earns none.")],
    notional: Annotated[str, typer.Option(metavar="AMOUNT", help="The principal, such as 25,000,000.")] = "1000000",
    compounded: Annotated[bool, typer.Option("--compounded/--simple", help="How the fixings add up.")] = True,
    lookback: Annotated[int, typer.Option(help="Take each fixing from so many business days before.")] = 0,
    shift: Annotated[bool, typer.Option("--observation-shift", help="Look back for the day weights too.")] = False,
    floor: Annotated[str | None, typer.Option(metavar="RATE", help="The least that a fixing counts as.")] = None,
    spread: Annotated[str, typer.Option(metavar="RATE", help="The margin, as 25bp or 1.25%. Not compounded.")] = "0",
    closed: Annotated[
        list[str] | None, typer.Option(metavar="YYYY-MM-DD", help="A closure that the calendar does not know.")
    ] = None,
    as_of: AsOf = None,
    published_as_of: PublishedAsOf = None,
    format: FormatOption = "table",
) -> None:
    """A loan's interest from the stored fixings, with its daily schedule."""
    least = None if floor is None else as_percent("floor", floor)
    principal, margin = as_notional(notional), as_percent("spread", spread)
    loan = Loan(start, end, principal, compounded, lookback, shift, least, margin)
    choice = values.VersionChoice(as_of=as_of, published_as_of=published_as_of)
    with connected() as conn:
        accrual, sources = accruals.accrue(conn, subject, loan, choice=choice, closed_days=map(as_day, closed or ()))
    show(AccrualLine._fields, accrual.lines, format)
    say(f"Interest {accrual.interest:,f} on {principal:,f} for {(end - start).days} days, at {accrual.rate:f} %.")
    say("\n".join(sources), "dim")


@app.command()
def datasets(format: FormatOption = "table") -> None:
    """Each dataset's terms, licence setting and liveness."""
    with connected() as conn:
        lines = dataset_lines(conn)
    if format != "table":
        return show(DatasetLine._fields, lines, format)
    columns = [name for name in DatasetLine._fields if name not in ("subjects", "attribution", "terms")]
    show(columns, [[getattr(line, name) for name in columns] for line in lines])
    for terms in dict.fromkeys(line.terms for line in lines):
        print(f"\n{', '.join(line.dataset for line in lines if line.terms == terms)}: {terms}")
    return None


@app.command()
def configure(
    dataset: Annotated[str, typer.Argument(help="A dataset's key, or a prefix such as ecb.")],
    licence: Annotated[
        Licence | None,
        typer.Option(case_sensitive=False, help="off: neither fetched nor served. internal: never exported."),
    ] = None,
    priority: Annotated[int | None, typer.Option(min=0, max=1_000_000, help="Lower numbers are read first.")] = None,
) -> None:
    """Set a dataset's licence or its place in the source priority."""
    if licence is None and priority is None:
        raise TickerbookError("Say what to set: --licence or --priority.")
    with connected() as conn:
        for chosen in datasets_named([dataset]):
            configure_dataset(conn, chosen.declaration, licence, priority)
            say(f"Set {chosen.key}.")


@app.command()
def subjects(format: FormatOption = "table") -> None:
    """The rates, curves and indexes that can be read."""
    with connected() as conn:
        show_cursor(conn.execute("SELECT * FROM rates.subjects ORDER BY currency, subject"), format)


@app.command()
def add_subject(
    symbol: str,
    name: Annotated[str, typer.Option(help="Its full name.")],
    currency: Annotated[str, typer.Option(help="Such as JPY.")],
    type: Annotated[SubjectType, typer.Option(case_sensitive=False)] = "interest_rate",
    calendar: Annotated[str | None, typer.Option(help="Its business days, if not its dataset's.")] = None,
    convention: Annotated[str | None, typer.Option(help="Such as act_360/simple. Its indexes inherit it.")] = None,
    underlying: Annotated[str | None, typer.Option(help="The rate that an index or average compounds.")] = None,
    isin: Annotated[str | None, typer.Option(help="Its ISIN, if it has one.")] = None,
    figi: Annotated[str | None, typer.Option(help="Its FIGI, if it has one.")] = None,
) -> None:
    """Add a subject for a new publisher's rows."""
    details = {"calendar": calendar, "convention": convention, "underlying": underlying, "isin": isin, "figi": figi}
    with connected() as conn:
        subject_table.add_subject(conn, symbol, type, name, currency, **details)
    say("Added. The next run of rates_update lands any rows that were held back for it.")


@app.command()
def verify(
    check: Annotated[bool, typer.Option("--check", help="Exit 1 while a mismatch's issue is open.")] = False,
    format: FormatOption = "table",
) -> None:
    """Recompute the indexes and averages from the stored fixings, and compare FRED with Treasury."""
    with connected() as conn:
        checks = verifying.verify(conn)
        still_open = open_keys(conn, MISMATCH)
    rows = [(c.name, c.dataset, c.checked, c.matched, [str(fault.day) for fault in c.mismatches]) for c in checks]
    show(["name", "dataset", "checked", "matched", "mismatches"], rows, format)
    for each in checks:
        for mismatch in each.mismatches:
            say(verifying.explain(each, mismatch), "yellow")
    if check and still_open:
        raise TickerbookError(f"Open mismatches: {len(still_open)}. See: tickerbook issues --kind {MISMATCH}")


def _show_found(found: values.Found, format: Format, *, names_subjects: bool = False) -> None:
    if not found.rows:
        raise _nothing_matches(found.notes)
    if format == "table":
        names = ("subject", *TABLE_COLUMNS) if names_subjects else TABLE_COLUMNS
        columns = {name: cells for name in names if set(cells := found.column(name)) != {None}}
        show(list(columns), zip(*columns.values(), strict=True))
    else:
        show(found.columns, found.rows, format)
    _say_remarks(found.notes, found.sources)


def _nothing_matches(notes: list[str]) -> TickerbookError:
    return TickerbookError(" ".join(notes) or "Nothing that is stored matches.")


def _say_remarks(notes: list[str], sources: list[str]) -> None:
    for note in notes:
        say(note, "yellow")
    say("\n".join(sources), "dim")
