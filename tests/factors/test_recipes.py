"""The manual's own recipes, against the real alphalens-reloaded and bt in an environment of their own."""

import json
import re
import subprocess
import sys

import pytest

from docs.generate import DOCS, GUIDE
from tests.factors.made_up import DAYS, DEATH, LOSS, close
from tests.prices.traded import on

pytestmark = pytest.mark.on_demand


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    program = tmp_path_factory.mktemp("recipes") / "bin/python"
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, program.parents[1]], check=True)
    install = ["uv", "pip", "install", "--quiet", "--python", program, DOCS.parent, "alphalens-reloaded", "bt"]
    subprocess.run(install, check=True)
    return program


@pytest.fixture
def follow(python, book, tmp_path):
    """Runs the recipe that imports a library, and gives the value of an expression after it."""
    dead = book.sql("SELECT universe.resolve('DEAD', %s::date)", [DEATH]).iat[0, 0]

    def recipe(library, expression):
        blocks = re.findall(r"^```python\n(.*?)^```", (GUIDE / "recipes.md").read_text(), re.M | re.S)
        (code,) = (block for block in blocks if f"import {library}\n" in block)
        script = f"{code}\nimport json\ndead = {dead}\nprint(json.dumps({expression}))"
        ran = subprocess.run([python, "-c", script], capture_output=True, text=True, cwd=tmp_path)
        assert ran.returncode == 0, ran.stderr
        print(ran.stdout)
        return json.loads(ran.stdout.splitlines()[-1])

    return recipe


def test_alphalens_has_the_dead_through_their_delisting_return(follow):
    rows = follow("alphalens", "data.xs(dead, level='asset').rename(index=lambda day: str(day.date())).T.to_dict()")
    assert list(rows) == [str(day) for day in DAYS if on("2024-06-03") <= day <= on(DEATH)]
    assert rows[DEATH]["1D"] == pytest.approx(-LOSS)
    assert rows["2024-07-01"]["21D"] == pytest.approx(close("DEAD", DAYS[-1]) / close("DEAD", on("2024-07-01")) - 1)


def test_bt_holds_the_dead_through_their_delisting_return(follow):
    """DEAD has the best momentum, so it is bought at the end of June."""
    held = "result.backtests['momentum'].strategy[str(dead)].values.rename(lambda day: str(day.date())).to_dict()"
    worth = follow("bt", held)
    assert worth[DEATH] / worth["2024-06-28"] == pytest.approx(
        close("DEAD", on(DEATH)) / close("DEAD", on("2024-06-28"))
    )
    assert worth["2024-07-11"] == worth["2024-07-30"] == pytest.approx(worth[DEATH] * (1 - LOSS))
    assert worth["2024-07-31"] == 0
