"""The fetch and write tasks of a universe table. One pair serves its build, its update and its repair."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from airflow.sdk import Param, task
from airflow.sdk.exceptions import AirflowSkipException

from tickerbook.orchestration.tasks import emit_changed, opens_unread, run_params, table_asset, task_run

if TYPE_CHECKING:
    from tickerbook.universe.jobs.options import Options

LISTED_CATALOGS = ("etf_universe", "equity_universe")
OTHER_CATALOGS = ("index_universe", "crypto_universe", "commodity_universe")
DELISTED = ("equity_delisted", "etf_delisted")
CHANGES = ("symbol_changes", "listings", "delistings")  # The listed update waits for these.
ALL_CHANGES = (*CHANGES, "constituents")

_ACCEPT_SHRINK = Param(False, type="boolean", description="Accept a list that has lost more rows than is plausible.")
CATALOG_PARAMS = {
    "accept_shrink": _ACCEPT_SHRINK,
    "lookup_minutes": Param(
        None,
        type=["null", "number"],
        minimum=0,
        maximum=100,
        description="How long each table may spend on look-ups. Empty: 2 for a first build, 90 for a rebuild, else 15.",
    ),
    "lookup_calls": Param(
        None, type=["null", "integer"], minimum=0, description="The most look-up calls for each table to one vendor."
    ),
}
DIRECTORY_PARAMS = {
    **CATALOG_PARAMS,
    "listing_source": Param(
        None,
        type=["null", "string"],
        enum=[None, "nasdaq", "fmp"],
        description="Who decides what is listed. Empty: TICKERBOOK_LISTING_SOURCE, or else Nasdaq's directory.",
    ),
}
_AHEAD = Param(30, type="integer", minimum=0, maximum=366, description="How far ahead to ask for announced events.")
CHANGES_BUILD_PARAMS = {
    "start": Param(
        None, type=["null", "string"], format="date", description="Empty reads each source's whole history."
    ),
    "ahead_days": _AHEAD,
    "accept_shrink": _ACCEPT_SHRINK,
}
CHANGES_UPDATE_PARAMS = {
    "lookback_days": Param(
        10, type="integer", minimum=0, maximum=3660, description="How many past days to read again."
    ),
    "ahead_days": _AHEAD,
    "accept_shrink": _ACCEPT_SHRINK,
}


class Steps(NamedTuple):
    fetches: list[Any]
    writes: list[Any]


def public_tables(names: Sequence[str]) -> list[str]:
    return [f"universe.{name}" for name in names]


def build_steps(names: Sequence[str]) -> Steps:
    """`build_X` then `write_X` for each name in `tickerbook.universe.jobs.tables`."""
    return _steps(names, "build", "write")


def update_steps(names: Sequence[str], *, trigger_rule: str = "all_success") -> Steps:
    """`update_X` then `land_X` for each name."""
    return _steps(names, "update", "land", trigger_rule)


def run_options(*, is_build: bool = False) -> Options:
    from tickerbook.universe.jobs.options import Options

    return Options(is_build=is_build, **run_params())


def _written_with(name: str) -> list[str]:
    """Its table, and the others that its landing can change: eras, events and members are decided together."""
    others = () if name in (*OTHER_CATALOGS, "constituents") else (*LISTED_CATALOGS, *ALL_CHANGES)
    return public_tables(list(dict.fromkeys([name, *others])))


def _steps(names: Sequence[str], fetch_verb: str, write_verb: str, trigger_rule: str = "all_success") -> Steps:
    steps = Steps([], [])
    for name, table in zip(names, public_tables(names), strict=True):
        on_failure = opens_unread(table)
        fetch = _fetch.override(
            task_id=f"{fetch_verb}_{name}", on_failure_callback=on_failure, trigger_rule=trigger_rule
        )
        write = _write.override(
            task_id=f"{write_verb}_{name}",
            on_failure_callback=on_failure,
            outlets=list(map(table_asset, _written_with(name))),
        )
        steps.fetches.append(fetch(name, is_build=fetch_verb == "build"))
        steps.writes.append(write(name, steps.fetches[-1]))
    return steps


@task(multiple_outputs=False)
def _fetch(name: str, is_build: bool) -> dict[str, Any]:
    from tickerbook.universe.jobs.tables import TABLES

    with task_run(skip_if_unread=True) as run:
        fetched = TABLES[name].fetch(run, run_options(is_build=is_build))
    if fetched is None:
        raise AirflowSkipException(f"{name} has never been built. Run universe_build.")
    return fetched.model_dump(mode="json")


@task
def _write(name: str, fetched: Any) -> None:
    from tickerbook.core.fetch import FetchResult
    from tickerbook.core.receipts import changed_by
    from tickerbook.universe.jobs.tables import TABLES

    with task_run() as run:
        TABLES[name].land(run, FetchResult.model_validate(fetched))
        emit_changed(changed_by(run))
