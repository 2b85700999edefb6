"""Writes holes.sql, a small warehouse whose first nights met faults. The README beside it says how to run it."""

import os
import subprocess
from datetime import date
from pathlib import Path

from tests.faults.nights import Nights
from tests.faults.nights_world import DAY, STARTED_ON, NightVendors, Spell, Truth

LAST_NIGHT = date(2025, 11, 20)
NEXT_NIGHTS = [date(2025, 11, day) for day in (24, 25, 26)]
TRUTH = Truth(NEXT_NIGHTS[-1])
ALWAYS_FAILING = Spell("most charts are refused", STARTED_ON + DAY, NEXT_NIGHTS[0])
SPELLS = [
    ALWAYS_FAILING,
    Spell("the leaver's chart is not found", STARTED_ON, LAST_NIGHT),
    Spell("June's fails files are throttled", STARTED_ON, STARTED_ON),
    Spell("FINRA fails for July", STARTED_ON, STARTED_ON),
    Spell("GitHub refuses datamule", STARTED_ON, STARTED_ON),
    Spell("charts lack their dividends", STARTED_ON, STARTED_ON),
    Spell("EODHD is empty", STARTED_ON, STARTED_ON + 3 * DAY),
    Spell("the index is empty", STARTED_ON, LAST_NIGHT),
]


def test_make(run_dag, url, monkeypatch, tmp_path):
    """It is a test only to have the fixtures' PostgreSQL and Airflow."""
    with NightVendors(TRUTH, tmp_path / "github", SPELLS) as vendors:
        monkeypatch.setenv("TICKERBOOK_SOURCES_URL", vendors.url)
        nights = Nights(vendors, run_dag, monkeypatch.setenv)
        nights.first_start()
        monkeypatch.setenv("EODHD_API_KEY", "made-up-key")
        for day in (*(STARTED_ON + number * DAY for number in range(4)), LAST_NIGHT - DAY, LAST_NIGHT):
            nights.night(day)
    assert vendors.struck >= {spell.fault for spell in SPELLS} - {"charts lack their dividends"}
    options = ["--no-owner", "--no-acl", "--inserts", "--rows-per-insert", "500"]
    dump = subprocess.run([os.environ["PG_DUMP"], *options, url], capture_output=True, text=True, check=True).stdout
    Path("holes.sql").write_text("".join(line for line in dump.splitlines(True) if not line.startswith("\\")))
