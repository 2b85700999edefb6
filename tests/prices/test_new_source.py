"""A source of prices is one module and one entry."""

import pytest
from typer.testing import CliRunner

from tests.prices.toy import TOY
from tests.prices.traded import closes_of, traded
from tickerbook.cli import main
from tickerbook.console.sections.prices import PriceChoice, read_prices
from tickerbook.prices.jobs.probes import probes
from tickerbook.prices.sources.registry import SOURCES
from tickerbook.sandbox.server import json_reply

ADDRESS = "toy.example.com/closes/"


@pytest.fixture
def command():
    """In this process, which alone has the entry."""
    SOURCES.append(TOY)

    def call(*args):
        result = CliRunner().invoke(main.app, list(map(str, args)))
        assert result.exit_code == 0, result.output
        return result.output

    yield call
    SOURCES.remove(TOY)


def test_each_source_has_its_own_id_and_name():
    assert len({each.origin.id for each in SOURCES}) == len({each.name for each in SOURCES}) == len(SOURCES)


@pytest.mark.parametrize("is_first", [True, False])
def test_a_toy_source_takes_its_place(is_first, command, list_on, yahoo, sandbox, night, series, run, tmp_path):
    def vendors():
        return series("AA", "source")

    closes = closes_of(whole := traded(), "2024-03-01")
    list_on("2024-03-01", "AA")
    sandbox.serve(ADDRESS, "[]")
    later = traded(whole.closes[min(day for day in whole.closes if day.month == 2)], first="2024-02-01")
    if not is_first:
        yahoo["AA"] = later
    assert night("2024-03-01")["load_dead"] == "success" and "toy" not in vendors().values()

    sandbox.serve(ADDRESS, json_reply({day: close + 0.02 for day, close in closes.items()}))
    night("2024-03-04")
    yahoo["AA"] = later
    night("2024-03-05")
    assert {day[:7] for day, vendor in vendors().items() if vendor == "toy"} == {"2024-01"}
    assert series("AA", "close, source, is_provisional")["2024-02-01"] == (closes["2024-02-01"], "yahoo", False)
    assert abs(series("AA", "price_return", "returns")["2024-02-01"]) < 0.001
    security_id = run.conn.execute("SELECT universe.resolve('AA', '2024-03-01')").fetchone()[0]
    assert "Toy Data" in read_prices(run.conn, security_id, PriceChoice()).sources[0]
    assert [probe.ask(run) for probe in probes() if probe.vendor == "toy"] == [f"{len(closes)} closes"]

    (own := tmp_path / "own.csv").write_text(f"Date,Close\n2024-01-03,{closes['2024-01-03']}\n")
    command("import-prices", own, "--adjusted", "no", "--ticker", "AA", "--tickers-on", "2024-03-01")
    sandbox.serve(ADDRESS, "[]")
    before = vendors()
    night("2024-03-06")
    assert vendors().items() >= before.items() and (before["2024-01-02"], before["2024-01-03"]) == ("toy", "import")

    assert "toy_closes" in command("retract", "toy_closes", "--ticker", "AA")
    command("retract", "toy_closes", "--on", "2024-03-04", "--note", "a trial", "--yes")
    assert set(vendors().values()) == {"import", "yahoo"}
