import json
import re
import subprocess
import sys
from pathlib import Path

import typer
from typer.testing import CliRunner

from tickerbook.cli.main import app
from tickerbook.core.issue_search import KINDS
from tickerbook.core.issues import Issue, open_issues


def test_sql_is_read_only_and_keeps_text_as_text(url, cli):
    assert "read-only" in cli("sql", "DELETE FROM ops.issues", code=1).stderr
    assert "multiple commands" in cli("sql", "COMMIT; DELETE FROM ops.issues", code=1).stderr
    query = r"SELECT '=cmd()' AS a, E'[red]\033[2J' AS b, -0.10000000000000000001 AS c, NULL AS d, '5%' AS e"
    assert cli("sql", "-", "--format", "csv", typed=query).stdout.splitlines()[1].startswith("'=cmd(),")
    assert "[red] [2J" in cli("sql", query).stdout
    assert '"c": -0.10000000000000000001, "d": null' in cli("sql", query, "--format", "json").stdout


def test_issues_lists_the_actionable_and_closes_in_bulk(conn, cli):
    open_issues(
        conn, [Issue("unread", "t", "error", "down"), *(Issue("new_listing", key, "info", key) for key in "AB")]
    )

    def kinds(*flags):
        return [issue["kind"] for issue in json.loads(cli("issues", *flags, "--format", "json").stdout)]

    assert kinds() == ["unread"]
    assert "Nothing was closed" in cli("issues", "close", 1, 99, code=1).stderr
    assert "Closed 2" in cli("issues", "close", "--kind", "new_listing").stderr
    assert kinds("--all") == ["unread"]


def test_status_check_fails_on_an_empty_warehouse(url, cli):
    assert "never landed" in cli("status", "--check", code=1).stdout


def test_a_bad_setting_is_one_clear_message(cli, monkeypatch):
    monkeypatch.delenv("TICKERBOOK_SOURCES_URL")
    assert cli("status", code=1).stderr == "Error: TICKERBOOK_PACING=off is valid only beside TICKERBOOK_SOURCES_URL\n"


def test_reads_never_import_airflow(url):
    script = """
import sys
from tickerbook.cli.main import app
for command in (["status"], ["resolve", "A"]):
    app(command, standalone_mode=False)
sys.exit("airflow" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_a_mistyped_filter_of_issues_is_an_error_and_not_all_clear(url, cli):
    assert "The nearest is unread" in cli("issues", "--kind", "unred", code=1).stderr
    assert "The nearest is universe.listings" in cli("issues", "close", "--table", "universe.listing", code=1).stderr
    assert cli("issues", "--kind", "UNREAD", "--table", "listings", "--format", "json").stdout.strip() == "[]"


def test_no_help_names_a_python_type():
    def pages(command, *path):
        yield CliRunner().invoke(app, [*path, "--help"]).stdout
        for name, inner in getattr(command, "commands", {}).items():
            if name != "airflow":  # Its help is Airflow's own.
                yield from pages(inner, *path, name)

    options = [page.partition("─ Options ")[2] for page in pages(typer.main.get_command(app))]
    assert len(options) > 40 and all("--help" in page for page in options)
    assert [found for page in options for found in re.findall(r"<[a-z].*", page)] == []


def test_issues_takes_each_kind_that_the_manual_lists():
    manual = (Path(__file__).parents[2] / "docs/reference/health.md").read_text()
    rows = [line.split("|")[2] for line in manual.splitlines() if re.match(r"\| (error|warning|info) \|", line)]
    assert set(re.findall(r"`(\w+)`", "".join(rows))) == set(KINDS)
