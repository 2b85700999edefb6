"""The trigger forms of the universe's DAGs."""

from airflow.sdk import Param

from tickerbook.orchestration.tasks import number_param

_ACCEPT_SHRINK = Param(
    False,
    type="boolean",
    description="A list that has lost or gained implausibly many rows is refused. Switch this on if that is real.",
)
_AHEAD = number_param(30, 0, 366, "How many days ahead to ask for announced listings and delistings.")

CATALOG_PARAMS = {
    "accept_shrink": _ACCEPT_SHRINK,
    "lookup_minutes": number_param(
        None,
        0,
        100,
        "Minutes that each table may spend asking vendors for FIGIs, sectors and other detail. Later runs ask for the "
        "rest. Empty is 2 for a first build, 90 for a rebuild, and else 15.",
        kind="number",
    ),
    "lookup_calls": number_param(
        None, 0, 10**9, "To spare a key's quota: the most such requests of each table to one vendor. Empty is no limit."
    ),
}
DIRECTORY_PARAMS = {
    **CATALOG_PARAMS,
    "listing_source": Param(
        None,
        type=["null", "string"],
        enum=[None, "nasdaq", "fmp"],
        description="Who says what is listed: `nasdaq`, or `fmp` with a key. Empty is TICKERBOOK_LISTING_SOURCE.",
    ),
}
CHANGES_BUILD_PARAMS = {
    "start": Param(
        None, type=["null", "string"], format="date", description="The first day to read. Empty reads all history."
    ),
    "ahead_days": _AHEAD,
    "accept_shrink": _ACCEPT_SHRINK,
}
CHANGES_UPDATE_PARAMS = {
    "lookback_days": number_param(10, 0, 3660, "How many past days to read again, since vendors correct them."),
    "ahead_days": _AHEAD,
    "accept_shrink": _ACCEPT_SHRINK,
}
HISTORY_PARAMS = {
    "sources": Param(
        None,
        type=["null", "array"],
        items={"enum": ["archives", "fails", "members"]},
        examples=["archives", "fails", "members"],
        description="Any of `archives`, `fails` and `members`. Empty is all three.",
    ),
    "since": Param(
        None,
        type=["null", "string"],
        format="date",
        description="The first day to load of the archives and the fails. Empty is 2021-11 and 2018-08. "
        "An earlier build's earlier day stands.",
    ),
}
HISTORY_UPDATE_PARAMS = {"sources": HISTORY_PARAMS["sources"]}
