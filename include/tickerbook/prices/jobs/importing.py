"""Importing a user's own bars, from files and folders.

Each file is judged alone, and each security in it, so one that is refused costs the others nothing.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tickerbook.core.landing import Landing, landing
from tickerbook.core.run import Run
from tickerbook.errors import TickerbookError
from tickerbook.prices.jobs.answers import HistoryAnswer, land_answers
from tickerbook.prices.jobs.closes import require_catalogs
from tickerbook.prices.jobs.file_owners import FilePart, Owners
from tickerbook.prices.jobs.replay import catch_up_with_catalog
from tickerbook.prices.rules import file_days
from tickerbook.prices.rules.as_traded import SAME_EVENT_DAYS
from tickerbook.prices.rules.file_prices import Adjusted
from tickerbook.prices.rules.file_rows import FileRows, one_a_day
from tickerbook.prices.rules.periods import FEWEST_ROWS_TO_JUDGE, longer_period, other_period
from tickerbook.prices.sources import imported
from tickerbook.prices.sources.imported import Judged
from tickerbook.prices.sources.user_file import NoPriceFileError, PriceFile, PriceFileOptions, read_price_file
from tickerbook.prices.spec import LOCK
from tickerbook.prices.tables.doubts import raise_doubts
from tickerbook.prices.tables.histories import load_histories
from tickerbook.prices.tables.series import Holder, series_of
from tickerbook.sheets.dates import DateOrder
from tickerbook.universe.reads.holders import ticker_near

# Only the files with these endings are read from a folder.
SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".xlsx", ".parquet", ".pq")
# Files are read until they have this many rows, and then land in one transaction. This bounds the memory.
ROWS_AT_ONCE = 100_000
# Within that, one file's securities are judged and written in batches of at most about this size.
BARS_IN_A_BATCH = 25_000
SECURITIES_IN_A_BATCH = 100


@dataclass(frozen=True)
class PriceImportOptions:
    adjusted: Adjusted
    ticker: str | None = None
    tickers_on: date | None = None  # The day whose tickers the file has. Without it, each row has its own day's.
    date_order: DateOrder | None = None
    is_accepted: bool = False
    date_column: str | None = None
    ticker_column: str | None = None


@dataclass
class PriceImportReport:
    """What an import did. It names a security by its ticker, and where there are several files by its file too."""

    files: int = 0
    bars: int = 0
    securities: set[int] = field(default_factory=set)
    files_landed: set[Path] = field(default_factory=set)
    passed_over: list[Path] = field(default_factory=list)  # A folder's files that are no tables of prices.
    columns: Counter[str] = field(default_factory=Counter)  # Files, by how their columns were read.
    skipped: Counter[tuple[str, str]] = field(default_factory=Counter)  # Rows, by reason and ticker.
    refused_files: dict[Path, str] = field(default_factory=dict)  # Each with its cause.
    refused: dict[str, str] = field(default_factory=dict)
    accepted: dict[str, str] = field(default_factory=dict)  # What --accept-implausible let through.
    doubted: dict[str, str] = field(default_factory=dict)
    corrected: dict[str, str] = field(default_factory=dict)  # Closes that took the place of a vendor's other ones.
    left_out: dict[str, str] = field(default_factory=dict)  # Closes and dividends in whose place a vendor's stay.
    undid_dividends: list[str] = field(default_factory=list)
    lacks_volumes: list[str] = field(default_factory=list)
    lacks_dividends: bool = False


class _ReadFile(NamedTuple):
    path: Path
    prices: PriceFile


def import_prices(
    run: Run,
    paths: Path | Sequence[Path],
    options: PriceImportOptions,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> PriceImportReport:
    """Import files and folders of bars, and report what came of each.

    The files land in order, so a later one corrects an earlier one. An interruption leaves only whole files.
    """
    report = PriceImportReport()
    named = [paths] if isinstance(paths, Path) else paths
    files = list(dict.fromkeys(_files_among(named, report)))
    report.files = len(files)
    done = 0
    require_catalogs(run)
    for batch in _in_batches(_read_each(files, set(named), options, report)):
        with landing(run, LOCK) as work:
            catch_up_with_catalog(work)
            owners = Owners(run.conn, [each.prices for each in batch], options.tickers_on)
            for path, prices in batch:
                _land_file(work, path, _parts_by_security(path, prices, owners, report), options, report)
            raise_doubts(run.conn)
        done += len(batch)
        on_progress(done + len(report.refused_files), len(files) - len(set(files) & set(report.passed_over)))
        batch.clear()  # Its rows are freed before the next batch is read.
    report.files = len(set(files) - set(report.passed_over))
    return report


def _files_among(paths: Iterable[Path], report: PriceImportReport) -> Iterator[Path]:
    """Yield each file among the paths, and the tables within each folder. A folder's other files go in the report."""
    for path in paths:
        if not path.exists():
            raise TickerbookError(f"There is no file or folder {path}.")
        if not path.is_dir():
            yield path
            continue
        within = [each for each in sorted(path.rglob("*")) if each.is_file() and not _is_hidden(each.relative_to(path))]
        tables = [each for each in within if each.name.lower().endswith(SUFFIXES)]
        if not tables:
            raise TickerbookError(f"{path} has no file that ends in {', '.join(SUFFIXES)}.")
        report.passed_over += [each for each in within if not each.name.lower().endswith(SUFFIXES)]
        yield from tables


def _is_hidden(path: Path) -> bool:
    """Whether a file is a program's own, such as a notebook's checkpoint or Excel's lock beside an open workbook."""
    return any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)


def _read_each(
    files: Sequence[Path], named: set[Path], options: PriceImportOptions, report: PriceImportReport
) -> Iterator[_ReadFile]:
    """Read the files one by one, and yield those that can be used. The others go in the report.

    A folder's file that is plainly no table of prices is only passed over. One that the user has `named` is refused.
    """
    reading = PriceFileOptions(options.ticker, options.date_order, options.date_column, options.ticker_column)
    for path in files:
        try:
            prices = read_price_file(path, reading, is_one_of_many=len(files) > 1)
            _require_daily(path, prices, report)
        except (TickerbookError, OSError) as error:
            if isinstance(error, NoPriceFileError) and path not in named:
                report.passed_over.append(path)
                continue
            cause = str(error) if isinstance(error, TickerbookError) else f"it cannot be read: {error.strerror}."
            report.refused_files[path] = cause if path.name in cause else f"{path.name}: {cause}"
        else:
            report.columns[_columns_in_words(prices)] += 1
            yield _ReadFile(path, prices)


def _require_daily(path: Path, prices: PriceFile, report: PriceImportReport) -> None:
    """Refuse a file in which most rows are not daily bars on their right days. From any other, drop such tickers."""
    counts = {ticker: int((rows.values["close"] > 0).sum()) for ticker, rows in prices.rows.items()}
    faults = {ticker: fault for ticker, rows in prices.rows.items() if (fault := _fault_of_days(rows))}
    if sum(counts[ticker] for ticker in faults) > sum(counts.values()) / 2:
        [(fault, _)] = Counter(faults.values()).most_common(1)
        raise TickerbookError(f"{fault}.")
    if prices.is_stamped_in_evenings and all(file_days.may_be_a_day_early(rows.days) for rows in prices.rows.values()):
        raise TickerbookError(
            "its times are in the evening, and may be the next day's midnight in another zone. "
            f"{file_days.DATES_ADVICE}."
        )
    for ticker, fault in faults.items():
        if counts[ticker] >= FEWEST_ROWS_TO_JUDGE:
            report.refused[_name_in_report(path, ticker, report)] = fault
            del prices.rows[ticker]


def _fault_of_days(rows: FileRows) -> str | None:
    """Say in words why one ticker's rows are not daily bars on their right days, or return None."""
    daily = one_a_day(rows)
    days_with_closes = rows.days[~np.isnan(rows.values["close"])]
    period = other_period(days_with_closes) or longer_period(daily.days, daily.prices)
    if period:
        return f"its bars are {period}, so a row's prices and volume are not those of its day. Download daily bars"
    fault = file_days.misdating(daily.days, daily.values["close"])
    return f"{fault}. {file_days.DATES_ADVICE}" if fault else None


def _columns_in_words(prices: PriceFile) -> str:
    """How a file's columns were read, for the report."""
    read_as = "; ".join(f"{heading[:40]} as {title}" for heading, title in prices.read_as.items())
    unread = ", ".join(heading[:40] for heading in prices.unread[:40])
    return f"{read_as}. Not read: {unread}" if unread else read_as


def _in_batches(files: Iterable[_ReadFile]) -> Iterator[list[_ReadFile]]:
    """Group the files, in order, into batches of about `ROWS_AT_ONCE` rows."""
    batch = []
    count = 0
    for file in files:
        batch.append(file)
        count += sum(len(rows.days) for rows in file.prices.rows.values())
        if count >= ROWS_AT_ONCE:
            yield batch
            batch = []
            count = 0
    if batch:
        yield batch


def _parts_by_security(path: Path, prices: PriceFile, owners: Owners, report: PriceImportReport) -> list[FilePart]:
    divided = owners.divide(prices)
    report.skipped.update(divided.skipped)
    report.refused |= {_name_in_report(path, ticker, report): cause for ticker, cause in divided.refused.items()}
    return divided.parts


def _land_file(
    work: Landing, path: Path, parts: list[FilePart], options: PriceImportOptions, report: PriceImportReport
) -> None:
    """Land one file's securities, a batch at a time."""
    batch = []
    count = 0
    for part in parts:
        batch.append(part)
        count += len(part.rows.days)
        if count >= BARS_IN_A_BATCH or len(batch) == SECURITIES_IN_A_BATCH or part is parts[-1]:
            _land_parts(work, path, batch, options, report)
            batch = []
            count = 0


def _land_parts(
    work: Landing, path: Path, parts: list[FilePart], options: PriceImportOptions, report: PriceImportReport
) -> None:
    """Judge some securities' rows against their stored bars, land those that pass, and report on each."""
    conn = work.run.conn
    holders = [Holder(part.security_id, *ticker_near(conn, part.security_id, part.held_on)) for part in parts]
    series_ids = series_of(conn, holders)
    since = {series_ids[part.security_id]: int(part.rows.days.min()) - SAME_EVENT_DAYS for part in parts}
    stored = load_histories(conn, since)

    answers = []
    for part, holder in zip(parts, holders, strict=True):
        name = _name_in_report(path, holder.ticker, report)
        history = stored[series_ids[part.security_id]]
        try:
            judged = imported.judge(
                part.rows, part.last_day, history, options.adjusted, is_accepted=options.is_accepted
            )
        except TickerbookError as error:
            report.refused[name] = str(error)
            continue
        _report_judgement(judged, name, holder.ticker, report)
        if len(judged.prices.bars):
            request = f"{path.name}: {holder.ticker}"
            answers.append(HistoryAnswer(holder, request, imported.as_body(judged.prices), judged.prices))
    if not answers:
        return

    changes = land_answers(work, imported.IMPORT, answers, is_accepted=options.is_accepted)
    report.files_landed.add(path)
    for answer in answers:
        if doubt := changes[answer.holder.security_id].new.doubt:
            report.doubted[_name_in_report(path, answer.holder.ticker, report)] = doubt.what
        report.bars += len(answer.prices.bars)
        report.securities.add(answer.holder.security_id)
        if not answer.prices.has_dividends:
            report.lacks_dividends = True


def _report_judgement(judged: Judged, name: str, ticker: str, report: PriceImportReport) -> None:
    """Add to the report what was skipped of one security's rows and, if any of them land, what was done to those."""
    report.skipped.update({(reason, ticker): count for reason, count in judged.skipped.items()})
    if judged.left_out:
        report.left_out[name] = judged.left_out
    if not len(judged.prices.bars):
        return
    if judged.fault:
        report.accepted[name] = judged.fault
    if judged.corrected:
        report.corrected[name] = judged.corrected
    if judged.undid_dividends:
        report.undid_dividends.append(name)
    if judged.lacks_volumes:
        report.lacks_volumes.append(name)


def _name_in_report(path: Path, ticker: str, report: PriceImportReport) -> str:
    return ticker if report.files == 1 else f"{ticker} in {path}"
