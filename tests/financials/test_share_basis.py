"""Per-share figures and share counts are served on one share basis."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tickerbook
from tickerbook.sandbox.yahoo import point

YEARS, NEXT_YEARS, LATER_YEARS = (range(first, first + 4) for first in (2021, 2022, 2023))
QUARTERS = ["2023-12-31", "2024-03-31", "2024-06-30", "2024-09-30", "2024-12-31"]
NEXT_QUARTERS = ["2024-12-31", "2025-03-31", "2025-06-30", "2025-09-30", "2025-12-31"]


def income(periods, shares, frequency="annual", *, net_income=1000, currency="USD"):
    """At 100 shares, EPS is 10."""
    eps = net_income / shares
    values = {"NetIncome": net_income, "DilutedEPS": eps, "BasicContinuousOperations": eps, "DividendPerShare": eps / 2}
    return series(periods, frequency, currency, DilutedAverageShares=shares, **values)


def balance(periods, shares):
    return series(periods, OrdinarySharesNumber=shares, TreasurySharesNumber=shares / 10, PreferredSharesNumber=7)


def series(periods, frequency="annual", currency="USD", **values):
    days = [f"{period}-12-31" if isinstance(period, int) else period for period in periods]
    return {frequency + item: [point(day, value, currency) for day in days] for item, value in values.items()}


@pytest.fixture
def fetch(yahoo, load, travel):
    """Loads the joined answers as X, on 1 March of 2025, then of 2026, and so on."""
    years = iter(range(2025, 2100))

    def call(*answers):
        yahoo["X"] = {}
        for answer in answers:
            for name, points in answer.items():
                yahoo["X"].setdefault(name, []).extend(points)
        travel(f"{next(years)}-03-01T12:00")
        load("X")

    return call


@pytest.fixture
def served(rows):
    def read(metric="annualDilutedEPS", source="finance.statements"):
        query = f"SELECT value FROM {source} WHERE metric = %s ORDER BY report_date, insert_datetime"
        return [value for (value,) in rows(query, metric)]

    return read


@pytest.mark.parametrize("ratio", [10, 2, 1.5, 1.03, 1 / 15])
def test_after_a_split_every_share_figure_is_on_the_new_shares(ratio, fetch, served):
    fetch(income(YEARS, 100), income(QUARTERS, 100, "quarterly"), balance(YEARS, 90))
    fetch(
        income(NEXT_YEARS, 100 * ratio),
        income(NEXT_QUARTERS, 100 * ratio, "quarterly"),
        balance(NEXT_YEARS, 90 * ratio),
    )
    expected = {
        "annualDilutedEPS": [10 / ratio] * 5,
        "annualBasicContinuousOperations": [10 / ratio] * 5,
        "annualDividendPerShare": [5 / ratio] * 5,
        "annualDilutedAverageShares": [100 * ratio] * 5,
        "quarterlyDilutedEPS": [10 / ratio] * 9,
        "quarterlyDilutedAverageShares": [100 * ratio] * 9,
        "annualOrdinarySharesNumber": [90 * ratio] * 5,
        "annualTreasurySharesNumber": [9 * ratio] * 5,
        "annualPreferredSharesNumber": [7] * 5,
        "annualNetIncome": [1000] * 5,
    }
    for metric, values in expected.items():
        assert served(metric) == pytest.approx(values), metric


def test_a_past_day_keeps_its_basis_and_the_versions_keep_yahoos_numbers(fetch, served):
    fetch(series(YEARS, DilutedEPS=10, DilutedAverageShares=100))
    fetch(series(NEXT_YEARS, DilutedEPS=1, DilutedAverageShares=1000))
    assert served(source="finance.income_stmt") == served(source="finance.statements_on('2026-03-01')") == [1] * 5
    assert served(source="finance.statements_on('2026-02-28')") == [10] * 4
    assert served(source="finance.versions") == [10, 10, 1, 10, 1, 10, 1, 1]
    # 2025 was first seen after the split, and is assumed public before it.
    assert served(source="finance.statements_on('2026-02-28', 30)") == [10] * 5
    assert served("annualDilutedAverageShares", "finance.statements_on('2026-02-28', 30)") == [100] * 5


def test_python_the_command_and_the_export_agree(fetch, url, cli, tmp_path):
    fetch(income(YEARS, 100))
    fetch(income(NEXT_YEARS, 1000))
    with tickerbook.connect(url) as book:
        assert list(book.statements("X").loc["DilutedEPS"]) == ["USD", 1, 1, 1, 1, 1]
        assert list(book.statements("X", on="2025-06-01").loc["DilutedEPS"]) == ["USD", 10, 10, 10, 10]
        assert list(book.statements_on("2026-06-01", metrics="DilutedEPS").split_factor) == [10, 1, 1, 1, 1]
    printed = cli("statements", "X", "--format", "csv")
    assert "DilutedEPS,USD,1,1,1,1,1" in printed.stdout and "2021-12-31 are adjusted for a split" in printed.stderr
    cli("export", "finance.income_stmt", "income.csv")
    assert "2021-12-31,annualDilutedEPS,1.0," in (tmp_path / "income.csv").read_text()


@pytest.mark.parametrize(("first", "second"), [(2, 2), (4, 5), (10, 0.1)])
def test_two_splits_in_turn(first, second, fetch, served):
    for years, shares in ((YEARS, 100), (NEXT_YEARS, 100 * first), (LATER_YEARS, 100 * first * second)):
        fetch(income(years, shares))
    assert served() == pytest.approx([10 / first / second] * 6)
    assert served(source="finance.statements_on('2026-06-01')") == pytest.approx([10 / first] * 5)


def test_a_split_that_reaches_each_statement_in_another_load_counts_once(fetch, served):
    fetch(income(YEARS, 100), income(QUARTERS, 100, "quarterly"), balance(YEARS, 90))
    for answer in (income(QUARTERS[1:], 200, "quarterly"), income(YEARS[1:], 200), balance(YEARS[1:], 180)):
        fetch(answer)
        assert (served(), served("quarterlyDilutedEPS")) == ([5] * 4, [5] * 5)
        assert served("annualOrdinarySharesNumber") == [180] * 4
    fetch(income(QUARTERS[1:], 400, "quarterly"))
    assert (served(), served("annualOrdinarySharesNumber")) == ([2.5] * 4, [360] * 4)


@pytest.mark.parametrize("order", [1, -1])
def test_so_does_one_that_reaches_the_counts_and_eps_on_different_days(order, fetch, served):
    fetch(income(YEARS, 100), balance(YEARS, 90))
    counts = series(NEXT_YEARS[:3], DilutedAverageShares=1000) | balance(NEXT_YEARS[:3], 900)
    for answer in [counts, series(NEXT_YEARS[:3], DilutedEPS=1)][::order]:
        fetch(answer)
    assert (served(), served("annualDividendPerShare")) == ([1] * 4, [0.5] * 4)
    assert (served("annualDilutedAverageShares"), served("annualOrdinarySharesNumber")) == ([1000] * 4, [900] * 4)


def test_a_period_that_came_on_the_new_shares_before_the_restatement_is_left_alone(fetch, served):
    fetch(income(YEARS, 100))
    fetch(income(NEXT_YEARS[:3], 100), income([2025], 1000))
    fetch(income(NEXT_YEARS, 1000))
    assert (served(), served("annualDilutedAverageShares")) == ([1] * 5, [1000] * 5)


def test_a_reverse_split_of_a_company_that_keeps_issuing_shares(fetch, served):
    shares = {2021: 100, 2022: 800, 2023: 5000, 2024: 40_000}
    fetch(*(income([year], count, net_income=-4000) for year, count in shares.items()))
    fetch(*(income([year], shares[year] / 10, net_income=-4000) for year in YEARS[1:]))
    assert served() == [-400, -50, -8, -1]


def test_a_reverse_split_of_an_eps_that_had_rounded_to_zero(fetch, served):
    fetch(series([2021], DilutedEPS=-0.01), series(YEARS[1:], DilutedEPS=0), series(YEARS, DilutedAverageShares=1e9))
    fetch(series(NEXT_YEARS, DilutedEPS=-0.15, DilutedAverageShares=2e7))
    assert served() == [-0.5, -0.15, -0.15, -0.15, -0.15]


def test_one_period_in_common_is_enough_once_yahoo_has_dropped_the_others(fetch, served):
    fetch(income(YEARS, 100))
    fetch(income(range(2024, 2028), 400))
    assert served() == [2.5] * 7


def test_small_corrections_beside_a_split_do_not_hide_it(fetch, served):
    fetch(income(YEARS, 100))
    fetch(income([2022], 980), income([2023], 1000), income([2024], 1030))
    assert served()[0] == 1


def test_shares_recast_by_no_one_ratio_withhold_the_older_figures(fetch, served):
    fetch(income(YEARS, 100))
    fetch(income([2022], 300), income([2023], 500), income([2024], 2000))
    assert served() == [None, 1000 / 300, 2, 0.5]
    fetch(income([2021], 250))
    assert served()[0] == 4


def test_a_new_depositary_ratio_leaves_the_ordinary_shares_alone(fetch, served):
    fetch(income(YEARS, 100), balance(YEARS, 800))
    fetch(income(NEXT_YEARS, 200), balance(NEXT_YEARS, 800))
    assert (served(), served("annualOrdinarySharesNumber")) == ([5] * 5, [800] * 5)
    fetch(income(NEXT_YEARS, 200), balance(NEXT_YEARS, 200))  # Yahoo turns to counting depositary shares there too.
    assert (served(), served("annualOrdinarySharesNumber")) == ([5] * 5, [200] * 5)


@pytest.mark.parametrize(
    "answers",
    [
        [income(NEXT_YEARS, 100, net_income=500)],
        [income(NEXT_YEARS, 100, net_income=1100, currency="EUR")],
        [series(NEXT_YEARS, DilutedEPS=5)],
        [series(NEXT_YEARS, currency="JPY", DilutedEPS=1500)],
        [income([2022], 100), income([2023], 200), income([2024], 100)],
        [income([2022, 2023], 100), income([2024, 2025], 200)],
        [income(NEXT_YEARS[:3], 100), income([2025], 1000)],
        [income([2022], 103), income([2023], 108), income([2024], 95)],
        [income(NEXT_YEARS, 100, net_income=-1000)],
        [income(NEXT_YEARS, 100, net_income=0)],
        [series(NEXT_YEARS, TreasurySharesNumber=18)],
    ],
    ids=[
        "income",
        "currency",
        "eps",
        "eps converted",
        "one year",
        "last year",
        "issue",
        "uneven",
        "a loss",
        "zero",
        "treasury",
    ],
)
def test_a_change_that_is_no_split_adjusts_nothing(answers, fetch, rows):
    fetch(income(YEARS, 100), balance(YEARS, 90))
    fetch(*answers)
    assert rows("SELECT DISTINCT split_factor FROM finance.statements") == [(1,)]
    assert rows("SELECT value, currency FROM finance.statements WHERE item = 'DilutedEPS' ORDER BY report_date")[0] == (
        10,
        "USD",
    )


def test_a_split_is_found_beside_a_restatement_or_a_new_currency(fetch, served):
    fetch(income(YEARS, 100))
    fetch(income(NEXT_YEARS, 1000, net_income=1300, currency="EUR"))
    assert served() == [1, 1.3, 1.3, 1.3, 1.3]


def test_counts_that_yahoo_had_in_thousands_change_no_other_period(fetch, served):
    fetch(income([2021, 2022], 1e5), series([2023, 2024], DilutedEPS=0.01, DilutedAverageShares=100))
    fetch(series([2023, 2024], DilutedAverageShares=1e5))
    assert (served(), served("annualDilutedAverageShares")) == ([0.01] * 4, [1e5] * 4)


@pytest.mark.parametrize(("shares", "earlier"), [(1000, None), (110, 10)])
def test_with_no_period_in_common_a_jump_in_the_shares_withholds_the_older_figures(shares, earlier, fetch, served, url):
    fetch(income(range(2017, 2021), 100))
    fetch(income(YEARS, shares))
    assert served() == [earlier] * 4 + [1000 / shares] * 4
    assert (served("annualNetIncome"), served(source="finance.statements_on('2025-06-01')")) == ([1000] * 8, [10] * 4)
    with tickerbook.connect(url) as book:
        assert ("cannot be proved" in str(book.statements("X").attrs["notes"])) == (earlier is None)


@settings(max_examples=12)
@given(
    splits=st.lists(st.sampled_from([1, 1, 2, 3, 1.5, 7, 1 / 4, 1 / 10]), min_size=3, max_size=3),
    growth=st.floats(0.9, 1.3),
    incomes=st.lists(st.integers(-9, 30).filter(bool), min_size=7, max_size=7),
)
def test_any_splits_of_rounded_figures_come_out_on_todays_shares(splits, growth, incomes, fetch, served, conn):
    conn.execute("DELETE FROM finance.figures; DELETE FROM finance.fetches")
    multiple, shares = 1, [5e7 * growth**year for year in range(7)]
    for first, split in enumerate([1, *splits]):
        multiple *= split
        fetch(
            *(
                series(
                    [2018 + year],
                    NetIncome=incomes[year] * 1e8,
                    DilutedAverageShares=round(shares[year] * multiple, -3),
                    DilutedEPS=round(incomes[year] * 1e8 / shares[year] / multiple, 2),
                )
                for year in range(first, first + 4)
            )
        )
    assert served("annualDilutedAverageShares") == pytest.approx([count * multiple for count in shares], rel=0.01)
    implied = [eps * count / 1e8 for eps, count in zip(served(), served("annualDilutedAverageShares"), strict=True)]
    assert implied == pytest.approx(incomes, abs=0.005 * max(shares) * max(1, *splits) ** 3 / 1e8 + 0.1)
