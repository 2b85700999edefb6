"""Loading an archive of daily files through the nightly rules and landings."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path

from tickerbook import clock
from tickerbook.core.garbage import MANY_OBJECTS, rare_collections
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import RowCounts, count_receipts
from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.trading_days import DAY
from tickerbook.universe.history.archive import ArchiveFile, Folder, ReadFiles, find_days
from tickerbook.universe.identity.evidence import DIRECTORY
from tickerbook.universe.identity.neighbours import Neighbours
from tickerbook.universe.identity.securities import LISTED
from tickerbook.universe.listed import captures, copies, sec
from tickerbook.universe.listed.nasdaq_directory import Directory, read_directory
from tickerbook.universe.listed.sizes import looks_partial
from tickerbook.universe.listed.tables import decide_again, reconcile, reconcile_eras
from tickerbook.universe.store.evidence import DirectoryOrigin, drop_eve, forget, load_evidence, observe, timelines
from tickerbook.universe.store.securities import latest_knowledge
from tickerbook.universe.table_names import LISTED_LOCK, LISTED_TABLES
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import scalar

OLDEST_FOOTER_DAYS = 4  # Over a long weekend, the newest directory is this old.

TOTALS = {
    "ids minted": "SELECT count(*) FROM universe.securities",
    "ids retired": "SELECT count(merged_into) FROM universe.securities",
    "eras": "SELECT count(*) FROM universe.era_rows",
    "symbol changes": "SELECT count(*) FROM universe.symbol_changes",
    "listings": "SELECT count(*) FROM universe.listings",
    "delistings": "SELECT count(*) FROM universe.delistings",
    "ambiguous identities": "SELECT count(*) FROM ops.issues WHERE kind = 'ambiguous_identity' AND closed_at IS NULL",
}


@dataclass
class HistoryImportReport:
    files: Counter[str] = field(default_factory=Counter)  # Imported, joined on, or already held.
    skipped: list[str] = field(default_factory=list)
    causes: dict[tuple[str, date], str] = field(default_factory=dict)  # Of those skipped, by source and day.
    retracted: list[int] = field(default_factory=list)  # The pulls that its files replaced.
    growth: dict[str, int] = field(default_factory=dict)


def import_history(
    run: Run,
    archive: Path,
    *,
    dry_run: bool = False,
    accept_shrink: bool = False,
    replace: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> HistoryImportReport:
    """Each day is a landing of its own, so an interrupted import resumes. A dry run is the same work, rolled back."""
    folders, passed_over = find_days(archive)
    with run.conn.transaction(force_rollback=True) if dry_run else nullcontext():
        before = {name: scalar(run.conn, query) for name, query in TOTALS.items()}
        work = Import(run, HistoryImportReport(skipped=passed_over), accept_shrink=accept_shrink, replace=replace)
        work.land_all(folders, on_progress)
        work.report.growth = {name: scalar(run.conn, query) - before[name] for name, query in TOTALS.items()}
    return work.report


class Import:
    """Holds the evidence in memory from day to day, and loads it again when anything else has landed meanwhile."""

    def __init__(
        self, run: Run, report: HistoryImportReport, *, accept_shrink: bool = False, replace: bool = False
    ) -> None:
        self.run, self.report, self.accept_shrink, self.replace = run, report, accept_shrink, replace
        self._load()

    def land_all(self, folders: list[Folder], on_progress: Callable[[int, int], None]) -> None:
        with rare_collections(MANY_OBJECTS):
            for done, (folder, origin) in enumerate(plan := self._plan(folders), 1):
                self._land_day(folder, origin)
                on_progress(done, len(plan))
            # This works from what is stored, so it also completes an import that was interrupted.
            with self._landing() as work:
                work.file_changes(decide_again(self.run.conn, self.evidence))

    def _load(self) -> None:
        self._receipts = self._count_receipts()
        self.evidence = load_evidence(self.run.conn)
        self._neighbours: Neighbours | None = None  # None until a whole decision has been stored.

    def _count_receipts(self) -> int:
        return count_receipts(self.run.conn, "universe.")

    @contextmanager
    def _landing(self) -> Iterator[Landing]:
        with landing(self.run, LISTED_LOCK) as work:
            if self._count_receipts() != self._receipts:
                self._load()
            yield work
            self._receipts = self._count_receipts()

    def _plan(self, folders: list[Folder]) -> list[tuple[Folder, DirectoryOrigin]]:
        """Files newer than their source's last day go first: joining history on moves the time of knowledge to now."""
        days = {source: set(timeline.days) for source, timeline in timelines(self.evidence).items()}
        days[DIRECTORY] -= {self.evidence.eve}
        newest = {source: max(held, default=date.min) for source, held in days.items()}
        plan: list[tuple[Folder, DirectoryOrigin]] = []
        for folder in folders:
            new = {
                source: read
                for source, read in folder.files.items()
                if folder.day not in days[source] or self._replaces(source, folder.day, read)
            }
            self.report.files["already held"] += len(folder.files) - len(new)
            older = {source: read for source, read in new.items() if folder.day <= newest[source]}
            newer = {source: read for source, read in new.items() if source not in older}
            plan += [(Folder(folder.day, newer), "imported")] if newer else []
            plan += [(Folder(folder.day, older), "joined")] if older else []
        return sorted(plan, key=lambda step: step[1] == "joined")

    def _replaces(self, source: str, day: date, read: ReadFiles) -> bool:
        """Whether a day that we hold is to give way to these files, which it does unless it was made from them."""
        if not self._may_replace(source, day):
            return False
        held = {pulls.load(self.run.conn, pull_id).body for pull_id in pulls.standing(self.run.conn, source, day)}
        try:
            return held != {file.body for file in read()}
        except SourceError:
            return True  # Its landing says what is wrong with it.

    def _may_replace(self, source: str, day: date) -> bool:
        """A user's own directory outranks a public archive's copy."""
        if self.replace or source != DIRECTORY or day not in self.evidence.partial_days:
            return self.replace
        return all(copies.is_copy(pull.request) for pull in captures.landed_on(self.run.conn, day))

    def _land_day(self, folder: Folder, origin: DirectoryOrigin) -> None:
        with self._landing() as work:
            touched: set[str] = set()
            has_landed = False
            for source, read in folder.files.items():
                try:
                    with self.run.conn.transaction():
                        touched |= self._observe(source, folder.day, read, origin)
                except SourceError as error:
                    if self._may_replace(source, folder.day):  # What it had retracted stands again.
                        self._load()
                    self.report.skipped.append(f"{folder.day} {source}: {error}")
                    self.report.causes[source, folder.day] = str(error)
                else:
                    has_landed = True
                    self.report.files["joined on" if origin == "joined" else "imported"] += 1
            if has_landed:
                # History that is joined on is all known at once, so it is decided once, at the end.
                is_in_order = origin == "imported" and folder.day >= max(self.evidence.directory.days, default=date.max)
                is_in_order &= not self.evidence.sighted
                counts = self._decide(touched, folder.day) if is_in_order else {}
                self._neighbours = self._neighbours if is_in_order else None
                for table in LISTED_TABLES:
                    work.file_receipt(table, counts.get(table, RowCounts()))

    def _observe(self, source: str, day: date, read: ReadFiles, origin: DirectoryOrigin) -> set[str]:
        conn = self.run.conn
        if day > clock.today():
            raise SourceError("that day has not come yet")
        is_eve = source == DIRECTORY and day == self.evidence.eve
        is_held = timelines(self.evidence)[source].day_from(day) == day and not is_eve
        if is_held and (not self._may_replace(source, day) or any(file.pull_id for file in read())):
            raise SourceError("that day landed meanwhile")
        files = read()
        directory = _directory_of(files, day) if source == DIRECTORY else None
        if directory:
            _check_footer_date(directory, day)
        replaced = self._retract_held(source, day) if is_held else []
        if directory and not self.accept_shrink:
            captures.check_plausible(conn, directory, day, "import again with --accept-shrink")
        held = self.evidence.directory.snapshot(day - DAY) if directory and directory.second_rows else {}
        snapshot = directory.continuing(held) if directory else sec.read(source, files[0].name, files[0].body)
        pull_ids = [
            file.pull_id
            or pulls.archive(
                conn, source, file.name, file.body, day=day, keep_forever=bool(directory), gzipped=file.gzipped
            )
            for file in files
        ]
        if directory:
            captures.accept(conn, pull_ids[0], directory, directory.created_at, is_pending=False)
        self.report.retracted += replaced
        is_partial = bool(directory and directory.is_partial)
        if directory and is_partial != (self.evidence.directory.day_before(day) in self.evidence.partial_days):
            self._neighbours = None  # What a directory cannot see has changed, which touches rows that did not.
        return observe(conn, self.evidence, source, day, snapshot, origin, is_partial=is_partial)

    def _retract_held(self, source: str, day: date) -> list[int]:
        """Retract the files that we hold of a day, to make way for the archive's. Return their pulls' ids."""
        conn = self.run.conn
        replaced = pulls.standing(conn, source, day)
        pulls.mark_retracted(conn, replaced, "replaced by import-history")
        if source == DIRECTORY and self.evidence.eve == day - DAY:
            drop_eve(conn, self.evidence)  # The eve holds an earlier file of this same day.
        if timelines(self.evidence)[source].days == [day]:
            forget(conn, self.evidence, source, day)
        return replaced

    def _decide(self, touched: Collection[str], day: date) -> dict[str, RowCounts]:
        tickers = self._neighbours.around(touched) if self._neighbours else None
        self._neighbours = self._neighbours or Neighbours(self.evidence)
        if tickers is None:
            return reconcile(self.run.conn, self.evidence, known_at=self._known_at(day))
        return reconcile_eras(self.run.conn, self.evidence, tickers, self._known_at(day))

    def _known_at(self, day: date) -> datetime:
        """The day's end, unless the warehouse has since learned something that no archived day accounts for."""
        archived = max(timeline.days[-1] for timeline in timelines(self.evidence).values() if timeline.days)
        latest = latest_knowledge(self.run.conn, LISTED)
        is_too_late = latest is not None and clock.new_york_day(latest) > archived
        return clock.now() if is_too_late else min(clock.end_of(day), clock.now())


def _check_footer_date(directory: Directory, day: date) -> None:
    """Raise `SourceError` if a directory's footer shows that it is not of the day of its folder."""
    created_on = directory.created_at.date()
    if created_on > day:
        raise SourceError(f"its footer is dated later, {created_on}")
    if (day - created_on).days > OLDEST_FOOTER_DAYS:
        raise SourceError(f"it is an old copy: its footer is dated {created_on}")


def _directory_of(files: list[ArchiveFile], day: date) -> Directory:
    if copies.is_copy(files[0].name):
        return copies.read_directory(files[0].body, day)
    directory = read_directory([file.body for file in files])
    return replace(directory, is_partial=looks_partial(directory.listings))
