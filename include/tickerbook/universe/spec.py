"""The universe's tables: which DAG keeps each, when, and with what code."""

from dataclasses import replace
from datetime import time, timedelta
from functools import partial

from tickerbook.core.schedule import EVERY_EVENING, WEEKDAY_EVENINGS, Schedule
from tickerbook.core.spec import Area, Hooks, Pipeline, TableSpec
from tickerbook.universe import table_names
from tickerbook.universe.identity.evidence import EventKind
from tickerbook.universe.options import Options


def _catalog(catalog: str) -> Pipeline:
    from tickerbook.universe.catalogs.job import fetch_catalog, land_catalog, sources_of

    return Pipeline(partial(fetch_catalog, catalog), partial(land_catalog, catalog), sources_of(catalog), Options)


def _listed(table: str) -> Pipeline:
    from tickerbook.universe.listed.job import fetch_listed, land_listed, sources_of

    return Pipeline(partial(fetch_listed, table), partial(land_listed, table), sources_of(table), Options)


def _events(kind: EventKind) -> Pipeline:
    from tickerbook.universe.changes.job import SOURCES, fetch_changes, land_changes

    return Pipeline(partial(fetch_changes, kind), partial(land_changes, kind), SOURCES[kind], Options)


def _members() -> Pipeline:
    from tickerbook.universe.members.job import SOURCES, fetch_constituents, land_constituents

    return Pipeline(fetch_constituents, land_constituents, list(SOURCES.values()), Options)


def _delisted(catalog: str) -> Pipeline:
    from tickerbook.universe.delisted.job import SOURCES, fetch_delisted, land_delisted

    return Pipeline(partial(fetch_delisted, catalog), partial(land_delisted, catalog), SOURCES, Options)


def _archives() -> Pipeline:
    from tickerbook.universe.history.public_archives import fetch_archives, land_archives

    return Pipeline(fetch_archives, land_archives, (), Options)


def _public_members() -> Pipeline:
    from tickerbook.universe.members.job import fetch_public_members, land_public_members

    return Pipeline(fetch_public_members, land_public_members, (), Options)


def _issuers() -> Pipeline:
    from tickerbook.universe.issuers.job import fetch_issuers, land_issuers

    return Pipeline(fetch_issuers, land_issuers, (), Options)


def _fails() -> Pipeline:
    from tickerbook.universe.fails.job import fetch_fails, land_fails

    return Pipeline(fetch_fails, land_fails, (), Options)


def _exits() -> Pipeline:
    from tickerbook.universe.exits.job import fetch_exits, land_exits

    return Pipeline(fetch_exits, land_exits, (), Options)


def _hooks() -> Hooks:
    from tickerbook.universe.history.health import health
    from tickerbook.universe.history.probes import probes
    from tickerbook.universe.history.upgrading import rederive
    from tickerbook.universe.retraction.replays import replays

    return Hooks(health=health, probes=probes, replays=replays, rederive=rederive)


LISTED_SCHEDULE = replace(WEEKDAY_EVENINGS, also_at=(time(8, 30),))
# The past changes slowly, so a few nights without a run are no cause for an alert.
# EDGAR writes the day's index soon after 22:00.
HISTORY_SCHEDULE = Schedule(time(22, 30), grace=timedelta(days=7))
# Eras, events and members' ids are decided together, so a landing of any evidence can change them all.
DECIDED_TOGETHER = (*table_names.LISTED_TABLES, *table_names.EVENT_TABLES.values(), table_names.CONSTITUENTS)

CATALOGS = tuple(
    TableSpec(
        table_names.catalog_table(catalog),
        "universe_update",
        EVERY_EVENING,
        partial(_catalog, catalog),
        repair="universe_repair",
    )
    for catalog in table_names.OTHER_CATALOGS
)
EVENTS = tuple(
    TableSpec(
        table,
        "universe_changes_update",
        WEEKDAY_EVENINGS,
        partial(_events, kind),
        also_writes=DECIDED_TOGETHER,
        repair="universe_changes_repair",
    )
    for kind, table in table_names.EVENT_TABLES.items()
)
CHANGES = (
    *EVENTS,
    TableSpec(
        table_names.CONSTITUENTS,
        "universe_changes_update",
        WEEKDAY_EVENINGS,
        _members,
        repair="universe_changes_repair",
    ),
)
LISTED = tuple(
    TableSpec(
        table,
        "listed_universe_update",
        LISTED_SCHEDULE,
        partial(_listed, table),
        EVENTS,
        DECIDED_TOGETHER,
        repair="listed_universe_repair",
    )
    for table in table_names.LISTED_TABLES
)
DELISTED = tuple(
    TableSpec(
        table,
        "universe_delisted_build",
        None,
        partial(_delisted, catalog),
        also_writes=DECIDED_TOGETHER,
        repair="universe_delisted_repair",
    )
    for catalog, table in table_names.DELISTED_TABLES.items()
)
# In the order of landing. The directories go first, since only then does each count as known from its own day.
# Members and issuers' names are evidence for the fails to deliver, and exits need them all.
HISTORY = tuple(
    TableSpec(table, "universe_history_update", HISTORY_SCHEDULE, pipeline, also_writes=also_writes)
    for table, pipeline, also_writes in (
        (table_names.COVERAGE, _archives, DECIDED_TOGETHER),
        (table_names.INDEX_COVERAGE, _public_members, DECIDED_TOGETHER),
        (table_names.ISSUERS, _issuers, DECIDED_TOGETHER),
        (table_names.CUSIPS, _fails, DECIDED_TOGETHER),
        (table_names.EXITS, _exits, ()),
    )
)
# A fetch of history has up to three hours of its own, and each of its last requests can wait out a throttle.
HISTORY_FETCH_TIMEOUT = timedelta(hours=6)

BUILDS = ("universe_build", "universe_changes_build", "universe_history_build")
REPAIRS = ("universe_repair", "universe_changes_repair", "listed_universe_repair", "universe_delisted_repair")

UNIVERSE = Area(
    "universe", (*LISTED, *CATALOGS, *CHANGES, *DELISTED, *HISTORY), other_dags=BUILDS + REPAIRS, hooks=_hooks
)
