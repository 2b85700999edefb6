"""What a first start asks."""

import io

import pytest

from tickerbook.cli.questions import wants_filings, wants_history
from tickerbook.settings import load_settings


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def env_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_ENV_FILE", str(tmp_path / ".env"))
    return tmp_path / ".env"


@pytest.mark.parametrize(("typed", "is_wanted"), [("\n", True), ("n\n", False)])
def test_a_terminal_is_asked_once_about_history(typed, is_wanted, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", Terminal(typed))
    assert wants_history(load_settings()) is is_wanted
    said = " ".join(capsys.readouterr().err.split())
    assert "downloads about 3 GB" in said and "US-Stock-Symbols, which states no licence" in said
    assert wants_history(load_settings()) is is_wanted
    assert capsys.readouterr().err == ""


def test_without_a_terminal_only_the_setting_loads_history(env_file, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert not wants_history(load_settings())
    assert "universe_history_build" in capsys.readouterr().err and not env_file.exists()
    monkeypatch.setenv("TICKERBOOK_LOAD_HISTORY", "yes")
    assert wants_history(load_settings())


def test_filings_are_offered_once_and_not_where_the_sec_is_off(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", Terminal("\n"))
    assert not wants_filings(load_settings().model_copy(update={"disabled_sources": {"sec"}}))
    assert wants_filings(load_settings()) and "1.4 GB" in capsys.readouterr().err
    assert wants_filings(load_settings()) and capsys.readouterr().err == ""
