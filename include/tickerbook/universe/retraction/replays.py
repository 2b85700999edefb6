"""Each source of the universe, with how its tables follow a retraction."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tickerbook.core.landing import Landing
from tickerbook.core.retraction import Replay
from tickerbook.core.source import Source
from tickerbook.universe.catalogs.job import MADE_FROM, decide_catalog
from tickerbook.universe.changes.job import SOURCES as EVENT_SOURCES
from tickerbook.universe.delisted.job import LISTS
from tickerbook.universe.exits.job import FORMS_25, replay_notices
from tickerbook.universe.fails.job import FAILS, FINRA, replay_fails
from tickerbook.universe.identity.evidence import DIRECTORY
from tickerbook.universe.issuers import submissions
from tickerbook.universe.issuers.job import replay_issuers
from tickerbook.universe.listed import fmp_listed, sec
from tickerbook.universe.listed.tables import decide_again
from tickerbook.universe.lookups import openfigi
from tickerbook.universe.lookups.listings import BY_IDENTIFIER, BY_TICKER
from tickerbook.universe.lookups.tables import set_retracted_aside
from tickerbook.universe.members import public_files
from tickerbook.universe.members.job import SOURCES as MEMBER_SOURCES
from tickerbook.universe.retraction.days import replay_directories, replay_sec_files
from tickerbook.universe.retraction.lists import replay_events, replay_list, replay_members, replay_public_members
from tickerbook.universe.table_names import CUSIPS, EXITS, ISSUERS, LISTED_LOCK, catalog_table

SHOWN = """
    SELECT 'universe.eras', concat_ws(' ', ticker, 'of security', security_id, 'from ' || valid_from, 'to ' || valid_to,
                                      '(' || concat_ws(', ', name, exchange, kind, cik, figi, isin) || ')')
    FROM universe.era_details
    UNION ALL
    SELECT 'universe.' || kind || 's', concat_ws(' ', event_date, ticker, 'to ' || new_ticker, 'from',
                                                 array_to_string(sources, ', '))
    FROM universe.event_rows
    UNION ALL
    SELECT 'universe.memberships', concat_ws(' ', ticker, 'in', index_code, 'from ' || added_on, 'to ' || removed_on)
    FROM universe.memberships
    UNION ALL
    SELECT 'universe.coverage', concat_ws(' ', kind, first_day, 'to', last_day) FROM universe.coverage
    UNION ALL
    SELECT 'look-ups', concat_ws(' ', ticker, 'from', source, 'on', day) FROM universe.profiles
    WHERE pull_ids && %(pull_ids)s::bigint[]"""
SHOWN_ISSUERS = """
    SELECT 'universe.issuers', concat_ws(' ', cik, name, sic) FROM universe.issuers
    UNION ALL
    SELECT 'universe.issuer_filings', concat_ws(' ', cik, form, items, 'of', filed_on) FROM universe.issuer_filing_rows
    WHERE cik IN (SELECT cik FROM universe.issuer_answers WHERE pull_id = ANY(%(pull_ids)s::bigint[]))"""
SHOWN_EXITS = "SELECT 'universe.exits', concat_ws(' ', ticker, 'left on', left_on, reason) FROM universe.exits"


def replays() -> dict[str, Replay]:
    lookups = [each for group in (*BY_TICKER.values(), *BY_IDENTIFIER.values()) for each in group]
    reporting: list[Source[Any, Any]] = [*LISTS, *(each for group in EVENT_SOURCES.values() for each in group)]
    listed: dict[str, Callable[[Landing, Sequence[int]], None]] = {
        **dict.fromkeys((DIRECTORY, fmp_listed.LISTED.name), replay_directories),
        **{source: partial(replay_sec_files, source) for source in sec.FILES},
        **{source.name: partial(replay_events, source.name) for source in reporting},
        **{source.name: partial(replay_members, index_code) for index_code, source in MEMBER_SOURCES.items()},
        **{source.name: partial(replay_public_members, code) for code, source in public_files.SOURCES.items()},
    }
    return {
        **{source: Replay(LISTED_LOCK, apply, SHOWN) for source, apply in listed.items()},
        **{
            source.name: Replay(catalog_table(catalog), partial(replay_list, catalog, source.name), SHOWN)
            for catalog, made_from in MADE_FROM.items()
            for source in made_from.sources
        },
        **{
            each.name: Replay(LISTED_LOCK, _replay_lookups, SHOWN, needs_bodies=False)
            for each in (*lookups, openfigi.BY_IDENTIFIER)
        },
        openfigi.COINS.name: Replay(catalog_table("crypto"), _replay_coin_lookups, SHOWN, needs_bodies=False),
        **{files.name: Replay(CUSIPS, replay_fails, SHOWN) for files in (FAILS, FINRA)},
        FORMS_25.name: Replay(EXITS, replay_notices, SHOWN_EXITS, needs_bodies=False),
        submissions.NAME: Replay(ISSUERS, replay_issuers, SHOWN_ISSUERS, needs_bodies=False),
    }


def _replay_lookups(work: Landing, _: Sequence[int]) -> None:
    set_retracted_aside(work.run.conn)
    work.file_changes(decide_again(work.run.conn))


def _replay_coin_lookups(work: Landing, _: Sequence[int]) -> None:
    set_retracted_aside(work.run.conn)
    work.file_changes({catalog_table("crypto"): decide_catalog(work.run.conn, "crypto")})
