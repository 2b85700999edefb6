"""What a start is to load, and whether the disk has room for it."""

from collections.abc import Sequence
from typing import NamedTuple

from tickerbook import disk
from tickerbook.cli.output import say
from tickerbook.cli.questions import wants_filings, wants_history
from tickerbook.errors import TickerbookError
from tickerbook.local.airflow_api import AirflowApi
from tickerbook.local.first_start import HISTORY_BUILD, has_catalogs, has_filings, loads_screener
from tickerbook.settings import Settings
from tickerbook.warehouse.connection import connect, scalar


class Need(NamedTuple):
    name: str
    database_mb: int
    files_mb: int = 0  # Downloads and clones, in the state folder.
    setting: str = ""  # The one that leaves it out.


CATALOGS = Need("the catalogs and rates", 200)
HISTORY = Need("history", 1650, 400, "TICKERBOOK_LOAD_HISTORY")
SCREENER = Need("its prices", 1700, 450)
FILINGS = Need("filings", 4650, 1500, "TICKERBOOK_LOAD_FILINGS")
PRICES = Need("prices", 9216)
REPLACED_MB = SCREENER.database_mb // 2  # Yahoo's bars take the place of at least this much of the screener's.


class Loads(NamedTuple):
    is_first: bool
    history: bool
    filings: bool


def choose_loads(settings: Settings, api: AirflowApi, warehouse_url: str, *, runs_here: bool) -> Loads:
    """Ask what to load, and say what it needs. `runs_here` is false for an Airflow on other machines."""
    is_first = not has_catalogs(warehouse_url)
    # A start that was cut short goes on with its history, unless the user has since said no.
    is_resumed = is_first and settings.load_history is not False and api.was_triggered(HISTORY_BUILD)
    history = is_resumed or (is_first and wants_history(settings, may_ask=runs_here))
    filings = not has_filings(warehouse_url) and wants_filings(settings, may_ask=runs_here)

    needs = [CATALOGS] if is_first else []
    if history:
        needs.append(_rest_of_history(settings, warehouse_url) if is_resumed else _history(settings))
    if filings:
        needs.append(FILINGS)
    if not needs:
        return Loads(is_first, history, filings)

    _say_needs(settings, needs)
    if disk.has_room(settings.home, _local_mb(settings, needs)):
        if is_first:
            _say_needs_of_prices(settings, needs, has_screener=history and loads_screener(settings))
    elif not runs_here:
        say("That does not fit here. If the workers use this disk, their loads stop until it has room.", "yellow")
    elif is_first:
        raise TickerbookError(_refusal(needs))
    else:  # The nightly updates of a working installation must not stop for this.
        say("That does not fit, so the filings are left for a later start that has room.", "yellow")
        filings = False
    return Loads(is_first, history, filings)


def _history(settings: Settings) -> Need:
    if not loads_screener(settings):
        return HISTORY
    return HISTORY._replace(
        name=f"{HISTORY.name} and {SCREENER.name}",
        database_mb=HISTORY.database_mb + SCREENER.database_mb,
        files_mb=HISTORY.files_mb + SCREENER.files_mb,
    )


def _rest_of_history(settings: Settings, warehouse_url: str) -> Need:
    with connect(warehouse_url) as conn:
        stored_mb = scalar(conn, "SELECT pg_database_size(current_database())") >> 20
    cloned_mb = sum(pack.stat().st_size for pack in (settings.home / "archives").rglob("pack-*.pack")) >> 20
    whole = _history(settings)
    return whole._replace(
        name=f"the rest of {whole.name}",
        database_mb=max(whole.database_mb - stored_mb, 0),
        files_mb=max(whole.files_mb - cloned_mb, 0),
    )


def _local_mb(settings: Settings, needs: Sequence[Need]) -> int:
    """What goes on the state folder's disk, which holds the database too unless that is external."""
    if settings.database_url:
        return sum(need.files_mb for need in needs)
    return sum(need.files_mb + need.database_mb for need in needs)


def _say_needs(settings: Settings, needs: Sequence[Need]) -> None:
    parts = [f"{_gb(mb)} for {need.name}" for need in needs if (mb := _local_mb(settings, [need]))]
    parts.append(f"{_gb(disk.RESERVE_MB)} that must stay free")
    total = _local_mb(settings, needs) + disk.RESERVE_MB
    free = disk.free_mb(settings.home)
    say(f"This needs about {_gb(total)} of disk: {', '.join(parts)}. {settings.home} has {_gb(free)} free.")
    if settings.database_url:
        on_server = sum(need.database_mb for need in needs)
        say(f"The database's server needs about {_gb(on_server)} too. Its free space cannot be seen from here.")


def _say_needs_of_prices(settings: Settings, needs: Sequence[Need], *, has_screener: bool) -> None:
    """The schedules load them over the following days, so there is time to make room."""
    if settings.is_disabled("yahoo"):
        return
    prices = PRICES._replace(database_mb=PRICES.database_mb - REPLACED_MB) if has_screener else PRICES
    later = f"Over the next days, Yahoo's prices add up to {_gb(prices.database_mb)} to the database."
    if disk.has_room(settings.home, _local_mb(settings, [*needs, prices])):
        say(later)
    else:
        say(f"{later} That does not fit: their load will stop, with an issue, until you make room.", "yellow")


def _refusal(needs: Sequence[Need]) -> str:
    without = " or ".join(f"{need.setting}=no" for need in needs if need.setting)
    return "The disk has too little room, so no load was begun. Make room, or set TICKERBOOK_HOME to a larger disk" + (
        f", or set {without}." if without else "."
    )


def _gb(mb: int) -> str:
    return f"{mb / 1024:,.1f} GB"
