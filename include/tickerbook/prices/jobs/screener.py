"""Loading Nasdaq's screener: the build from its archive, and each night's step."""

from datetime import date

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, report_unread
from tickerbook.core.landing import landing
from tickerbook.core.outages import end_outage
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.core.source import Window
from tickerbook.days import require_in_order
from tickerbook.errors import LeftOutError, NoRoomError, ParamError, SourceError, TickerbookError
from tickerbook.prices.jobs.closes import require_catalogs
from tickerbook.prices.jobs.replay import catch_up_with_catalog
from tickerbook.prices.jobs.screener_archive import read_archive
from tickerbook.prices.jobs.screener_bars import land_screener_bars
from tickerbook.prices.jobs.screener_live import is_live_needed, read_live
from tickerbook.prices.sources.screener import ARCHIVE, LIVE
from tickerbook.prices.spec import LOCK, SCREENER
from tickerbook.prices.tables import screener_commits, screener_files
from tickerbook.warehouse.connection import held_lock

ARCHIVE_BEGAN = date(2021, 1, 1)


def build_screener(run: Run, since: date | None = None, until: date | None = None) -> None:
    """Load the archive's days. From then on each night asks for all that is missing since `since`."""
    try:
        require_in_order(since, until)
    except TickerbookError as error:
        raise ParamError(str(error)) from None
    if (since and since > clock.today()) or (until and until < ARCHIVE_BEGAN):
        raise ParamError(f"The archive has no such days: it runs from {ARCHIVE_BEGAN:%B %Y} until today.")
    require_catalogs(run)
    if run.settings.is_disabled(ARCHIVE.name):
        raise LeftOutError(f"{ARCHIVE.name} is switched off")
    screener_commits.choose(run.conn, since or ARCHIVE_BEGAN)
    _load(run, Window(since or ARCHIVE_BEGAN, until), is_build=True)


def update_screener(run: Run) -> None:
    """Load the archive's new days, if a build has asked for the archive, and the live screener if it is needed."""
    require_catalogs(run)
    since = screener_commits.chosen_since(run.conn)
    if since is None and screener_files.newest_day(run.conn) is None and not is_live_needed(run.conn):
        end_outage(run, SCREENER.name, LIVE.name)
        raise LeftOutError("prices_build has not run, and the evening's closes have landed.")
    _load(run, Window(since) if since else None, is_build=False)


def _load(run: Run, window: Window | None, *, is_build: bool) -> None:
    """Read the archive's days in `window` and, except in a build, the live screener. Then turn the new rows into bars.

    What has been read lands, whatever then fails.
    """
    with held_lock(run.conn, f"{LOCK}.screener") as is_ours:
        if not is_ours:
            raise LeftOutError("Another run is loading the screener.")
        fetched = FetchResult()
        with landing(run, LOCK) as work:
            catch_up_with_catalog(work)
        if window:
            _read_archive(run, window, fetched, is_build=is_build)
        if not is_build:
            _read_live(run, fetched)
        try:
            series_landed = land_screener_bars(run)
            if series_landed and is_build:
                run.conn.execute("ANALYZE prices.series, prices.bars, prices.payouts, prices.action_rows")
        except NoRoomError as error:
            raise report_unread(run, [SCREENER.name], f"{ARCHIVE.name}: {error}") from None
        if ARCHIVE.name in fetched.degraded and LIVE.name not in fetched.pulls:
            raise report_unread(run, [SCREENER.name], f"{ARCHIVE.name}: {fetched.degraded[ARCHIVE.name]}")
        with landing(run, LOCK) as work:
            work.file_receipt(SCREENER.name, RowCounts(), fetched)


def _read_archive(run: Run, window: Window, fetched: FetchResult, *, is_build: bool) -> None:
    """Store the archive's missing files, and note in `fetched` whether it was read, degraded or left out."""
    if run.settings.is_disabled(ARCHIVE.name):
        fetched.left_out[ARCHIVE.name] = "switched off"
        return
    try:
        read_archive(run, window, insists=is_build)
        fetched.pulls[ARCHIVE.name] = []
    except SourceError as error:
        fetched.degraded[ARCHIVE.name] = run.http.redact(str(error))


def _read_live(run: Run, fetched: FetchResult) -> None:
    """Store the live screener's files if they are needed, and note in `fetched` what came of that."""
    if run.settings.is_disabled(LIVE.name):
        fetched.left_out[LIVE.name] = "switched off"
    elif not is_live_needed(run.conn):
        fetched.not_needed.append(LIVE.name)
    else:
        try:
            read_live(run)
            fetched.pulls[LIVE.name] = []
        except SourceError as error:
            fetched.degraded[LIVE.name] = run.http.redact(str(error))
