import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from docs.generate import DOCS
from tickerbook.cli.demo.tour import TO_TRY

pytestmark = pytest.mark.long


def test_the_demo_says_what_it_is_and_keeps_to_itself(demo_home, cli, tmp_path, monkeypatch):
    story = (demo_home.parent / "story").read_text()
    assert "This is sample data" in story
    assert "listed_universe_repair: landed" in story
    assert [path.name for path in demo_home.iterdir()] == ["demo"]
    monkeypatch.setenv("TICKERBOOK_HOME", str(demo_home))
    status = cli("--demo", "status", "--check").stdout
    assert "no key: set FMP_API_KEY" in status and "prices.screener_days" in status and "degraded" not in status
    assert "To retract one: tickerbook --demo retract" in cli("--demo", "retract", "nyfed").stderr
    monkeypatch.setenv("TICKERBOOK_HOME", str(tmp_path))
    assert "Run: tickerbook demo" in cli("--demo", "status", code=1).stderr


def test_a_company_that_died_before_the_first_load_has_its_prices(demo_home, cli, monkeypatch):
    story = (demo_home.parent / "story").read_text()
    assert "prices_build: landed" in story and "\n2021-07-20 " in story.partition("--demo prices WORK")[2]
    monkeypatch.setenv("TICKERBOOK_HOME", str(demo_home))
    query = """SELECT source, min(day), max(day), count(*) - count(price_return), (SELECT count(*) FROM prices.doubts)
               FROM prices.daily JOIN prices.returns USING (security_id, day)
               WHERE security_id = universe.resolve('WORK', '2021-06-01') GROUP BY source"""
    bars = cli("--demo", "sql", query, "--format", "csv").stdout.splitlines()[1:]
    assert bars == ["nasdaq,2021-02-01,2021-07-20,1,0"]


def test_every_example_runs_on_the_sample(demo_home, tmp_path, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_HOME", str(demo_home))
    suggestions = tmp_path / "suggestions.md"
    suggestions.write_text("```console\n" + "".join(f"$ tickerbook {line}\n" for line in TO_TRY) + "```\n")
    pages = [suggestions, DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]
    command = [sys.executable, Path(__file__).with_name("run_examples.py"), *pages]
    examples = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert examples.returncode == 0, f"{shlex.join(examples.stdout.splitlines()[-1:])}\n{examples.stderr}"
    assert len(examples.stdout.splitlines()) > 15


def test_the_story_has_no_raw_log_line(demo_home):
    assert "0 changed" not in (demo_home.parent / "story").read_text()
