"""Faults and concurrent runs end with the tables of an undisturbed run."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.keyed.eodhd import EODHD
from tests.keyed.fmp import FMP
from tests.universe.pipelines import TODAYS_TABLES
from tickerbook.core.run import start_run
from tickerbook.errors import UnreadError
from tickerbook.sandbox.bitstamp import BITSTAMP
from tickerbook.sandbox.openfigi import OPENFIGI
from tickerbook.settings import load_settings
from tickerbook.universe.options import Options
from tickerbook.warehouse.connection import connect

# Ids are minted in the order of landing, so rows are compared without them.
CONTENTS = "SELECT (to_jsonb(t) - 'security_id')::text, security_id IS NULL FROM universe.{} t ORDER BY 1"


@pytest.fixture
def build_all(vendors, all_keys, sandbox):
    def build(url):
        with start_run("test", load_settings(), url) as run:
            for table in TODAYS_TABLES.values():
                with suppress(UnreadError):
                    table.land(run, table.fetch(run, Options(is_build=True, start="2022-01-03")))
        with connect(url) as conn:
            return {name: conn.execute(CONTENTS.format(name)).fetchall() for name in TODAYS_TABLES}

    return build


def test_bad_answers_change_nothing_that_a_good_run_does_not_mend(build_all, sandbox, new_database):
    undisturbed = build_all(new_database())
    url = new_database()
    for fault in ("html", "empty"):  # First on an empty warehouse, then on a full one.
        for vendor in (FMP, EODHD, OPENFIGI, BITSTAMP):
            sandbox.fail(vendor, fault)
        disturbed = build_all(url)
        sandbox.heal()
        assert build_all(url) == undisturbed
    assert disturbed == undisturbed


def test_runs_side_by_side(build_all, new_database):
    url = new_database()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(build_all, [url] * 3))
    with connect(url) as conn:
        raced = {name: conn.execute(CONTENTS.format(name)).fetchall() for name in TODAYS_TABLES}
    assert raced == build_all(new_database())
