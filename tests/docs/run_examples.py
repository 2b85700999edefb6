"""Runs the pages' examples on the demo's sample, in one process. A line of output that a page shows must appear."""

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


def run_console(block):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        program, *arguments = shlex.split(command, comments=True)
        assert program.endswith("tickerbook"), command
        with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(output):
            code = typer.main.get_command(app).main([a for a in arguments if a != "--demo"], standalone_mode=False)
        assert not code, output.getvalue()
        printed = [" ".join(line.split()) for line in output.getvalue().splitlines()]
        assert [line for line in shown.splitlines() if line and " ".join(line.split()) not in printed] == [], printed


def run_sql(block):
    with connected() as conn, conn.transaction(force_rollback=True):
        cursor = conn.execute(block)
        assert cursor.description is None or cursor.fetchall(), "it gives no row"


def run_python(block):
    if re.search(r"^import (alphalens|bt)$", block, re.MULTILINE):
        return  # These need libraries that we do not install. `make test-recipes` runs them.
    with contextlib.redirect_stdout(io.StringIO()):
        exec(block.replace("demo=True", ""), {"__name__": "example"})


sample.enter(sample.existing_home())
with connected():
    for page in map(Path, sys.argv[1:]):
        for language, block in re.findall(r"^```(console|sql|python)\n(.*?)^```", page.read_text(), re.M | re.S):
            print(f"{page.name}: {block.splitlines()[0]}", flush=True)
            {"console": run_console, "sql": run_sql, "python": run_python}[language](block)
