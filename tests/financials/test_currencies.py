"""A per-share figure is served in the currency that net income over shares proves."""

import pytest

import tickerbook
from tickerbook.sandbox.yahoo import TIMESERIES, point


@pytest.fixture
def currencies(yahoo, load, rows):
    """Loads a year of 1,000 in net income and 100 shares for each EPS, labelled USD. None stands for no figure."""

    def call(*eps, accounts="CNY", shares=100, item="DilutedEPS", **others):
        yahoo["X"] = {}
        for year, value in enumerate(eps, 2020):
            in_dollars = {"DilutedEPS": value, "DilutedAverageShares": shares, **others}
            for name, number in {"NetIncome": 1000, **in_dollars}.items():
                if number is not None:
                    currency = accounts if name in ("NetIncome", "CashDividendsPaid") else "USD"
                    yahoo["X"].setdefault(f"annual{name}", []).append(point(f"{year}-12-31", number, currency))
        load("X")
        return [
            found
            for (found,) in rows("SELECT currency FROM finance.statements WHERE item = %s ORDER BY report_date", item)
        ]

    return call


@pytest.mark.parametrize(
    ("eps", "given", "expected"),
    [
        ([10, 9.9], {}, ["CNY", "CNY"]),
        ([1.41, 1.39], {}, ["USD", "USD"]),  # Really converted.
        ([10.8, 10.1, 11.2], {"accounts": "EUR"}, ["USD", "EUR", "USD"]),  # At parity it makes no odds.
        ([10, 10, 1.41], {}, ["CNY", "CNY", "USD"]),
        ([10, 10, 8.9], {}, ["CNY", "CNY", "CNY"]),  # Preferred dividends, say, in one year.
        ([0.01], {"shares": 80_000}, ["CNY"]),  # 0.0125, in cents.
        ([80], {}, [None]),  # Eight shares to a depositary share, or a dear currency.
        ([10], {"shares": None}, [None]),
        ([10], {"shares": None, "accounts": "USD"}, ["USD"]),
        ([10], {"item": "DilutedAverageShares"}, ["CNY"]),
        ([10], {"item": "NormalizedBasicEPS", "NormalizedBasicEPS": 12}, ["CNY"]),
        ([10], {"item": "DividendPerShare", "DividendPerShare": 3, "CashDividendsPaid": -290}, ["CNY"]),
        ([10], {"item": "DividendPerShare", "DividendPerShare": 0.4, "CashDividendsPaid": -290}, [None]),
    ],
)
def test_the_arithmetic_decides(eps, given, expected, currencies):
    assert currencies(*eps, **given) == expected


def test_a_quarter_that_shows_eps_alone_follows_the_proved_periods(currencies, yahoo, load, rows):
    currencies(10, 10)
    yahoo["X"] = {"quarterlyDilutedEPS": [point("2022-03-31", 2.6)]}
    load("X")
    assert rows("SELECT currency FROM finance.income_stmt WHERE frequency = 'quarterly'") == [("CNY",)]


def test_the_versions_keep_yahoos_label_and_every_read_has_the_proved_one(currencies, rows, url, cli, travel):
    travel("2022-06-01")
    currencies(10)
    query = "SELECT currency FROM finance.{} WHERE item = 'DilutedEPS'"
    sources = {"versions": "USD", "statements_on('2022-06-01')": "CNY", "statements_on('2021-06-01', 90)": "CNY"}
    assert {source: rows(query.format(source))[0][0] for source in sources} == sources
    with tickerbook.connect(url) as book:
        assert set(book.statements("X").currency) == set(book.statements_on("2022-06-01").currency) == {"CNY"}
    assert "DilutedEPS,CNY,10" in cli("statements", "X", "--format", "csv").stdout


def test_a_currency_in_doubt_is_said_to_be(currencies, url, cli):
    currencies(80)
    assert "2020-12-31 cannot be proved" in cli("statements", "X").stderr


@pytest.mark.parametrize("names", [["nulls_BABA_income_quarterly_2024-03"], []])
def test_alibabas_eps_is_in_yuan(names, recorded, sandbox, load, rows):
    for name in [*names, "BABA_income_quarterly_2025-02"]:
        sandbox.serve(TIMESERIES + "BABA", recorded(f"yahoo/ts_{name}.json"))
        load("BABA")
    assert rows("SELECT DISTINCT currency, split_factor FROM finance.statements") == [("CNY", 1)]
    eps = "SELECT value, currency FROM finance.{} WHERE metric = 'quarterlyDilutedEPS' AND report_date = '2023-12-31'"
    assert rows(eps.format("income_stmt")) == [(5.68, "CNY")]
    assert (5.68, "USD") in rows(eps.format("versions"))
