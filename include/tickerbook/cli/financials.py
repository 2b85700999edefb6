"""`check-tickers`, `load-financials` and `statements`."""

from datetime import date
from decimal import Decimal
from typing import Annotated

import typer

from tickerbook.cli.options import day_option
from tickerbook.cli.output import Format, FormatOption, progress, say, show
from tickerbook.cli.warehouse import command_run, connected
from tickerbook.core.run import Run
from tickerbook.errors import TickerbookError
from tickerbook.financials.jobs.named import report_named
from tickerbook.financials.jobs.planning import plan_check, plan_load
from tickerbook.financials.reads.statements import YahooCompany, YahooStatement, find_company, read_statement
from tickerbook.financials.rules import sweeps
from tickerbook.financials.rules.figures import StatementTable, YahooFrequency, scope_of
from tickerbook.financials.rules.sweeps import CHECK_LIMITS, LOAD_LIMITS, Limits, Mode, Sweep
from tickerbook.financials.rules.tickers import named_tickers

app = typer.Typer()

ModeOption = Annotated[Mode, typer.Option(help="One process, or several.", case_sensitive=False)]
Threads = Annotated[int, typer.Option(min=1, max=sweeps.MAX_THREADS, help="Requests at once, at most, per process.")]
BatchSize = Annotated[int, typer.Option(min=1, max=sweeps.MAX_BATCH_SIZE, help="Tickers per landing.")]
MaxBatches = Annotated[int | None, typer.Option(min=1, help="Stop after this many batches.")]
Age = Annotated[int, typer.Option(min=0, max=sweeps.MAX_DAYS, help="Ask again after this many days; 0 asks for all.")]


@app.command()
def check_tickers(
    file: Annotated[
        str, typer.Option(help="A workbook or CSV file. Where the default is missing, the catalog's stocks.")
    ] = sweeps.DEFAULT_FILE,
    mode: ModeOption = "single",
    threads: Threads = CHECK_LIMITS.threads,
    batch_size: BatchSize = CHECK_LIMITS.batch_size,
    max_batches: MaxBatches = None,
    recheck_after_days: Age = CHECK_LIMITS.due_after_days,
) -> None:
    """Find the tickers for which Yahoo has statements. An interrupted run resumes."""
    limits = Limits(batch_size, threads, recheck_after_days, max_batches)
    with command_run("active_tickers_check") as run:
        _sweep(run, plan_check(run, limits, file, lambda warning: say(warning, "yellow")), mode, "Checked")


@app.command()
def load_financials(
    table: Annotated[StatementTable | None, typer.Option(help="Only this statement.", case_sensitive=False)] = None,
    frequency: Annotated[YahooFrequency | None, typer.Option(help="Only this frequency.", case_sensitive=False)] = None,
    tickers: Annotated[
        str | None, typer.Option(help="Just these, due or not: AAPL,BRK.B. They then stay refreshed.")
    ] = None,
    mode: ModeOption = "single",
    threads: Threads = LOAD_LIMITS.threads,
    batch_size: BatchSize = LOAD_LIMITS.batch_size,
    max_batches: MaxBatches = None,
    refresh_after_days: Age = LOAD_LIMITS.due_after_days,
    accept_implausible: Annotated[
        bool, typer.Option("--accept-implausible", help="With --tickers: land an answer that looks like another's.")
    ] = False,
) -> None:
    """Load the active tickers' statements from Yahoo. Nothing stored is ever deleted."""
    limits = Limits(batch_size, threads, refresh_after_days, max_batches)
    named = [] if tickers is None else named_tickers(tickers)
    with command_run("financial_data_etl") as run:
        sweep = plan_load(run, limits, scope_of(table, frequency), named, is_waived=accept_implausible)
        _sweep(run, sweep, mode, "Loaded")


@app.command()
def statements(
    ticker: Annotated[str | None, typer.Argument(help="Such as AAPL, BRK.B or 7203.T.", show_default=False)] = None,
    security_id: Annotated[int | None, typer.Option("--id", help="A security id, in place of a ticker.")] = None,
    table: Annotated[StatementTable, typer.Option(help="Which statement.", case_sensitive=False)] = "income_stmt",
    frequency: Annotated[YahooFrequency, typer.Option(help="Years or quarters.", case_sensitive=False)] = "annual",
    on: Annotated[date | None, day_option("--on", help="Only what had been seen by this day.")] = None,
    lag_days: Annotated[
        int | None,
        typer.Option(min=0, max=sweeps.MAX_DAYS, help="With --on: assume figures public this long after their period."),
    ] = None,
    format: FormatOption = "table",
) -> None:
    """Show a company's statement, with periods across."""
    if (ticker is None) == (security_id is None):
        raise TickerbookError("Give a ticker or --id, and not both.")
    with connected() as conn:
        company = YahooCompany(None, security_id) if ticker is None else find_company(conn, ticker, on)
        statement = read_statement(conn, company, table, frequency, on, lag_days)
    if not statement.lines:
        when = f"had been seen by {on}. --lag-days lets in figures seen later" if on else "is stored"
        raise TickerbookError(f"No {frequency} {table} of {ticker or f'security {security_id}'} {when}.")
    show(statement.columns, _cells(statement, format), format)
    for note in statement.notes:
        say(note, "yellow")
    if statement.assumed:
        say(f"Assumed public, though first seen later: figures of {', '.join(map(str, statement.assumed))}.", "yellow")


def _sweep(run: Run, sweep: Sweep, mode: Mode, verb: str) -> None:
    from tickerbook.financials.jobs.processes import run_sweep  # It brings in stockdex.

    with progress("Asking Yahoo") as on_progress:
        tally = run_sweep(run, sweep, mode, on_progress)
    if sweep.left_out:
        say(f"Yahoo was not asked ({sweep.left_out}).", "yellow")
    else:
        say(f"{verb} {tally}." if tally.total else "No ticker is due.")
    report_named(run.conn, sweep, say)
    if tally.undecided:
        advice = "The undecided stay due. For the reasons: tickerbook sql 'TABLE finance.undecided'"
        if sweep.named or tally.undecided == tally.total:
            raise TickerbookError(advice)
        say(advice, "yellow")


def _cells(statement: YahooStatement, format: Format) -> list[list[object]]:
    """Every digit, and no exponent. For the eye, digits are grouped and set flush right."""
    rows: list[list[object]] = [
        [Decimal(repr(cell)).normalize() if isinstance(cell, float) else cell for cell in row] for row in statement.rows
    ]
    if format == "table":
        for column in range(2, len(statement.columns)):
            texts = ["" if row[column] is None else f"{row[column]:,f}" for row in rows]
            width = max(map(len, [statement.columns[column], *texts]))
            for row, text in zip(rows, texts, strict=True):
                row[column] = text.rjust(width)
    return rows
