"""Runs the pages' examples on the demo's sample, in one process. A line of output that a page shows must appear.

A `text` block straight after a `python` block is its output. A `csv` block is saved under the name that the
sentence before it gives, for the page's commands to read.
"""

import contextlib
import io
import re
import shlex
import sys
from pathlib import Path

import typer

from tickerbook.cli.main import app
from tickerbook.cli.warehouse import connected
from tickerbook.local import sample

EXAMPLE = re.compile(
    r"(?:`(?P<file>[\w.]+\.csv)`[^`]*)?"
    r"^```(?P<language>console|sql|python|csv)\n(?P<block>.*?)^```\n"
    r"(?:\n```text\n(?P<shown>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)


def check_output(shown, output):
    printed = [" ".join(line.split()) for line in output.splitlines()]
    assert [line for line in shown.splitlines() if line and " ".join(line.split()) not in printed] == [], printed


def run_console(block):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        program, *arguments = shlex.split(command, comments=True)
        assert program.endswith("tickerbook"), command
        with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(output):
            code = typer.main.get_command(app).main([a for a in arguments if a != "--demo"], standalone_mode=False)
        assert not code, output.getvalue()
        check_output(shown, output.getvalue())


def run_sql(block):
    with connected() as conn, conn.transaction(force_rollback=True):
        cursor = conn.execute(block)
        assert cursor.description is None or cursor.fetchall(), "it gives no row"


def run_python(block, shown, variables):
    if re.search(r"^import (alphalens|bt)$", block, re.MULTILINE):
        return  # These need libraries that we do not install. `make test-recipes` runs them.
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(block.replace("demo=True", ""), variables)
    check_output(shown, output.getvalue())


def run_page(page):
    variables = {"__name__": "example"}  # A page's Python blocks go on from one another.
    for example in EXAMPLE.finditer(page.read_text()):
        block = example["block"]
        print(f"{page.parent.name}/{page.name}: {block.splitlines()[0]}", flush=True)
        match example["language"]:
            case "console":
                run_console(block)
            case "sql":
                run_sql(block)
            case "python":
                run_python(block, example["shown"] or "", variables)
            case "csv":
                Path(example["file"]).write_text(block)


sample.enter(sample.existing_home())
with connected():
    for page in sys.argv[1:]:
        run_page(Path(page))
