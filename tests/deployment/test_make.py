"""Which Python `make` sets up with. Each is this interpreter, claiming another version."""

import shutil
import subprocess
import sys

import pytest

from tests.deployment.compose import ROOT

PYTHON = """#!/bin/sh
if [ "$1" = -c ]; then exec {real} -c "import sys; sys.version_info = (3, {minor}, 0); $2"; fi
echo "3.{minor} $*" >> made; mkdir -p .venv
"""


@pytest.fixture
def make(tmp_path):
    (programs := tmp_path / "bin").mkdir()
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    for name, real in {"make": "make", "mkdir": "mkdir", "touch": "touch", "echo": "echo", "uv": "true"}.items():
        (programs / name).symlink_to(shutil.which(real))

    def install(minor_versions, *args):
        for name, minor in minor_versions.items():
            (programs / name).write_text(PYTHON.format(real=sys.executable, minor=minor))
            (programs / name).chmod(0o755)
        command = ["make", "install", *args]
        return subprocess.run(command, cwd=tmp_path, env={"PATH": str(programs)}, capture_output=True, text=True)

    return install


@pytest.mark.parametrize(("default", "chosen"), [(10, 12), (15, 12), (11, 11), (14, 14)])
def test_python3_is_used_only_if_it_is_suitable(make, tmp_path, default, chosen):
    assert make({"python3": default, "python3.12": 12}).returncode == 0
    assert (tmp_path / "made").read_text() == f"3.{chosen} -m venv --clear .venv\n"


@pytest.mark.parametrize(("others", "args"), [({}, []), ({"python3.12": 12}, ["PYTHON=python3"])])
def test_without_a_suitable_one_it_says_what_is_needed(make, tmp_path, others, args):
    result = make({"python3": 9} | others, *args)
    assert result.returncode and "needs Python 3.11 to 3.14" in result.stderr
    assert not (tmp_path / ".venv").exists()
