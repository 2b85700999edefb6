"""From facts to standard figures, one trap at a time."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.filings.reports import (
    CASH_FLOW,
    CIK,
    CONTRACTS,
    COVER,
    EPS,
    INCOME,
    PADDED,
    REVENUE,
    SHARES,
    SHEET,
    WIDE_CASH,
    WITH_MINORITIES,
    per_share,
    quarter,
    report,
    statements,
    to_date,
    values,
    versions,
    yearly,
)
from tickerbook.errors import SourceError
from tickerbook.filings.rules.formulas import BY_NAME, FORMULAS
from tickerbook.filings.sources.company_facts import read_facts
from tickerbook.sandbox.filings import company_facts


def test_each_formula_names_only_items_above_its_own_and_begins_with_a_plus():
    assert all(formula.terms[0][0] == 1 for formula in FORMULAS)
    assert {name for formula in FORMULAS for _, name in formula.terms if name.islower()} <= BY_NAME.keys()


def test_a_repeated_figure_is_one_version_and_one_that_changes_back_is_three():
    reports = [report(f"{2021 + n}-02-15", {to_date(2020): {INCOME: value}}) for n, value in enumerate([5, 5, 6, 5])]
    found = versions(reports, "net_income", "2020-12-31", annual=True)
    assert [(each.filed_on.year, each.value) for each in found] == [(2021, 5), (2023, 6), (2024, 5)]


def test_within_a_day_the_amendment_stands():
    reports = [report("2021-02-15", {to_date(2020): {INCOME: n}}, form) for n, form in ((6, "10-K/A"), (5, "10-K"))]
    assert values(reports, "net_income", "2020-12-31", annual=True) == [6]


def test_a_proxy_statement_restates_nothing_and_an_8_k_can():
    reports = [
        report(f"2021-0{n}-15", {to_date(2020): {INCOME: n}}, form)
        for n, form in ((2, "10-K"), (4, "DEF 14A"), (6, "8-K"))
    ]
    assert values(reports, "net_income", "2020-12-31", annual=True) == [2, 6]


@pytest.mark.parametrize(
    ("concepts", "revenue"),
    [
        ({REVENUE: 105, CONTRACTS: 100}, 105),
        ({REVENUE: 95, CONTRACTS: 100}, 95),  # The total, after losses on hedges.
        ({REVENUE: 30, "SalesRevenueNet": 83}, 83),  # Only a part.
        ({"SalesRevenueGoodsNet": 60, "SalesRevenueServicesNet": 15}, 75),
        ({REVENUE: 130, "InterestIncomeExpenseNet": 70, "NoninterestIncome": 20, CONTRACTS: 8}, 90),
        ({"ifrs-full:Revenue": 12}, 12),
    ],
)
def test_revenue_is_the_top_total(concepts, revenue):
    assert values([report("2021-02-15", {to_date(2020): concepts})], "revenue", "2020-12-31", annual=True) == [revenue]


def test_a_wider_concept_fills_in_and_never_displaces_a_narrower():
    first = report("2021-02-15", {"2020-12-31": SHEET | {"CashAndCashEquivalentsAtCarryingValue": 10, WIDE_CASH: 12}})
    later = report(
        "2022-02-15", {day: SHEET | {WIDE_CASH: 12, "RestrictedCash": 1} for day in ("2020-12-31", "2021-12-31")}
    )
    assert values([first, later], "cash", "2020-12-31") == [10]
    assert values([first, later], "cash", "2021-12-31") == [11]


def test_liabilities_are_the_total_less_all_equity_and_a_note_restates_no_sum():
    whole = SHEET | {
        WITH_MINORITIES: 30,
        "MinorityInterest": 4,
        "RedeemableNoncontrollingInterestEquityCarryingAmount": 5,
    }
    reports = [
        report("2021-02-15", {to_date(2020): {INCOME: 1}, "2020-12-31": whole}),
        report("2022-02-15", {"2020-12-31": {WITH_MINORITIES: 30}}),
    ]
    for annual in (True, False):
        found = [
            values(reports, item, "2020-12-31", annual=annual)
            for item in ("equity", "total_equity", "total_liabilities")
        ]
        assert found == [[26], [35], [65]]


def test_what_cannot_be_derived_is_absent():
    concepts = {REVENUE: 100, CASH_FLOW: 9, "PaymentsToAcquirePropertyPlantAndEquipment": -4}
    found = statements(report("2021-02-15", {to_date(2020): concepts, "2020-06-17": {"Goodwill": 3}}))
    assert {each[0].item for each in found.versions} == {"revenue", "operating_cash_flow"}


def test_a_convenience_translation_is_left_out():
    own = report(
        "2021-04-15", {to_date(year): {"ifrs-full:Revenue": 300} for year in (2019, 2020)}, "20-F", currency="TWD"
    )
    in_dollars = own._replace(values={to_date(2020): {"ifrs-full:Revenue": 10}}, currency="USD")
    assert [
        (each.value, each.currency) for each in versions([in_dollars, own], "revenue", "2020-12-31", annual=True)
    ] == [(300, "TWD")]


@pytest.mark.parametrize("form", ["10-Q", "6-K", "8-K"])
def test_the_last_twelve_months_are_no_fiscal_year(form):
    reports = [yearly(2019), report("2020-07-30", {("2019-07-01", "2020-06-30"): {REVENUE: 110}}, form)]
    assert [each[0].period_end.year for each in statements(*reports).versions] == [2019]


def test_quarters_are_subtracted_across_weeks_and_a_slipped_start_but_never_eps_or_shares():
    reports = [
        report("2020-06-03", {("2019-09-02", "2020-05-10"): {CASH_FLOW: 70, **per_share(30, 10)}}),
        report("2020-10-07", {("2019-09-01", "2020-08-30"): {CASH_FLOW: 100, **per_share(50, 10)}}, "10-K"),
    ]
    (fourth,) = versions(reports, "operating_cash_flow", "2020-08-30")
    assert (fourth.value, fourth.days, fourth.method, fourth.accession) == (30, 112, "subtracted", reports[1].accession)
    assert values(reports, "eps_diluted", "2020-08-30") == values(reports, "shares_diluted", "2020-08-30") == []


def test_a_fourth_quarter_from_three_that_have_no_running_total():
    reports = [report(f"2020-{3 * n + 1:02}-25", {quarter(2020, n): {REVENUE: 20 + n}}) for n in (1, 2, 3)]
    assert values([*reports, yearly(2020)], "revenue", "2020-12-31") == [34]


def nine_months_and_year(*later):
    """Each later one is a filing date, and the value that it gives for nine months or, in February, the year."""
    prints = [("2020-10-25", 75), ("2021-02-15", 100), *later]
    return [report(day, {to_date(2020, 4 if day[5:7] == "02" else 3): {REVENUE: value}}) for day, value in prints]


@pytest.mark.parametrize(
    ("later", "fourth_quarters"),
    [
        ([("2021-10-25", 75), ("2022-02-15", 50)], [25]),  # Only the year is recast.
        ([("2021-10-25", 45)], [25]),  # Only the nine months are, so far.
        ([("2021-10-25", 45), ("2022-02-15", 60)], [25, 15]),
        ([("2021-10-25", 45), ("2022-02-15", 60), ("2023-02-15", 50)], [25, 15]),
        ([("2021-10-25", 74), ("2022-02-15", 80)], [25]),  # Two different recasts.
        ([("2021-10-25", 70), ("2022-02-15", 100)], [25, 30]),  # A correction between quarters.
    ],
)
def test_a_quarter_is_subtracted_only_on_one_basis(later, fourth_quarters):
    assert values(nine_months_and_year(*later), "revenue", "2020-12-31") == fourth_quarters


def test_a_year_that_first_drops_a_business_gives_no_fourth_quarter_until_its_nine_months_follow():
    reports = [
        yearly(2019, 100),
        report("2020-10-25", {to_date(2020, 3): {REVENUE: 75}}),
        report("2021-02-15", {to_date(2019): {REVENUE: 80}, to_date(2020): {REVENUE: 80}}),
    ]
    assert values(reports, "revenue", "2020-12-31") == []
    assert values([*reports, report("2021-10-25", {to_date(2020, 3): {REVENUE: 60}})], "revenue", "2020-12-31") == [20]


def test_a_withheld_quarter_does_not_come_with_another_recast_of_its_nine_months():
    reports = [
        yearly(2019, 100),
        report("2020-10-25", {to_date(2020, 3): {REVENUE: 750}}),
        report("2021-02-15", {to_date(2019): {REVENUE: 60}, to_date(2020): {REVENUE: 1000}}),
        report("2021-10-25", {to_date(2020, 3): {REVENUE: 400}}),
    ]
    assert values(reports, "revenue", "2020-12-31") == []


def test_a_year_that_was_filed_with_the_wrong_sign_mends_its_quarter():
    prints = (("2020-10-25", 3, 53), ("2021-02-15", 4, -76), ("2022-02-15", 4, 76))
    reports = [report(day, {to_date(2020, n): {"IncomeTaxExpenseBenefit": tax}}) for day, n, tax in prints]
    assert values(reports, "income_tax", "2020-12-31") == [-129, 23]


@pytest.mark.parametrize(
    "whole", [{"DepreciationAndAmortization": 80}, {"Depreciation": 75, "AmortizationOfIntangibleAssets": 5}]
)
def test_depreciation_is_not_a_notes_part_of_it(whole):
    reports = [report("2021-02-15", {to_date(2020): {"DepreciationDepletionAndAmortization": 64, **whole}})]
    assert values(reports, "depreciation_and_amortization", "2020-12-31", annual=True) == [80]


@pytest.mark.parametrize(
    ("concepts", "interest", "debt"),
    [
        ({"LongTermDebtNoncurrent": 40, "LongTermDebtCurrent": 5, "CommercialPaper": 3}, 2, [48]),
        ({"LongTermDebtNoncurrent": 40, "LongTermDebtCurrent": 5, "ShortTermBorrowings": 5}, 2, [45]),
        ({"LongTermDebtNoncurrent": 0, "ConvertibleDebtCurrent": 14}, 2, [14]),
        ({"LongTermDebtNoncurrent": 1}, 9, []),
    ],
)
def test_debt_counts_each_line_once_and_is_no_scrap(concepts, interest, debt):
    columns = {"2020-12-31": SHEET | concepts, to_date(2020): {"InterestExpense": interest}}
    assert values([report("2021-02-15", columns)], "debt", "2020-12-31") == debt


def test_a_mergers_exchange_ratio_splits_no_cover_count():
    prints = ((2021, 1.68e8), (2022, 2.86e7))
    reports = [
        report(f"{year}-02-15", {to_date(2020): per_share(8e7, shares), f"{year}-02-01": {COVER: 3.17e7}})
        for year, shares in prints
    ]
    assert statements(*reports).splits == []


def test_a_filed_quarter_outranks_a_subtracted_one():
    reports = nine_months_and_year(("2021-10-25", 45), ("2022-02-15", 60))
    reports[1].values[quarter(2020, 4)] = {REVENUE: 26}
    assert values(reports, "revenue", "2020-12-31") == [26]


@pytest.mark.parametrize("factor", [1e-6, 1e-3, 1e3])
def test_a_count_that_is_off_in_scale_is_mended_and_restates_nothing(factor):
    wrong = per_share(8e9, 8e8 * factor, eps=10)
    reports = [
        report("2021-02-15", {to_date(2020): per_share(8e9, 8e8)}),
        report("2022-02-15", {to_date(2019): {SHARES: 8e8 * factor}, to_date(2020): wrong, to_date(2021): wrong}),
    ]
    found = {year: versions(reports, "shares_diluted", f"{year}-12-31", annual=True) for year in (2019, 2020, 2021)}
    assert {year: [(each.value, each.method) for each in own] for year, own in found.items()} == {
        2019: [],
        2020: [(8e8, "filed")],
        2021: [(8e8, "rescaled")],
    }
    assert statements(*reports).splits == []


def test_a_count_that_the_cover_bears_out_stands_though_the_income_is_in_thousands():
    reports = [report("2021-02-15", {to_date(2020): per_share(8e6, 8e8, eps=10), "2021-02-01": {COVER: 7.9e8}})]
    assert values(reports, "shares_diluted", "2020-12-31", annual=True) == [8e8]
    assert values(reports, "shares_outstanding", "2021-02-01") == [7.9e8]


def test_a_cover_count_that_is_off_in_scale_is_left_out():
    reports = [report("2021-02-15", {to_date(2020): per_share(8e9, 8e8), "2021-02-01": {COVER: 7.9e11}})]
    assert values(reports, "shares_outstanding", "2021-02-01") == []


@pytest.mark.parametrize(("diluted", "shares"), [(2.0, [50]), (1.9, [])])
def test_basic_shares_stand_for_diluted_only_where_the_eps_are_equal(diluted, shares):
    concepts = {"WeightedAverageNumberOfSharesOutstandingBasic": 50, "EarningsPerShareBasic": 2.0, EPS: diluted}
    assert (
        values([report("2021-02-15", {to_date(2020): concepts})], "shares_diluted", "2020-12-31", annual=True) == shares
    )


def quarterly_with_comparatives(ratio, first_on_new_basis, since=(2019, 1), income_factor=1):
    for year in (2019, 2020, 2021):
        for number in (1, 2, 3):
            is_new = (year, number) >= first_on_new_basis
            own = per_share(9e7 * (income_factor if is_new else 1), 1e7 * (ratio if is_new else 1))
            if (year, number) >= since:
                yield report(
                    f"{year}-{3 * number + 1:02}-25", {quarter(each, number): own for each in (year - 1, year)}
                )


@pytest.mark.parametrize("ratio", [4, 1.5, 1.05, 0.1, 1 / 40])
def test_a_split_is_found_once_though_four_filings_show_it(ratio):
    (split,) = statements(*quarterly_with_comparatives(ratio, (2020, 2))).splits
    assert split == (date(2020, 7, 25), date(2020, 7, 25), pytest.approx(ratio))


def test_a_split_in_a_filers_first_year_is_dated_by_the_jump_in_its_counts():
    (split,) = statements(*quarterly_with_comparatives(3, (2019, 3))).splits
    assert split == (date(2019, 10, 25), date(2020, 4, 25), 3)


def test_a_reverse_merger_and_a_small_correction_are_no_split():
    assert statements(*quarterly_with_comparatives(5, (2020, 2), income_factor=-3)).splits == []
    assert statements(*quarterly_with_comparatives(0.97, (2020, 2))).splits == []


PERIODS = [*(to_date(2020, n) for n in (1, 2, 3, 4)), quarter(2020, 2), quarter(2020, 4), "2020-12-31", "2020-06-30"]
COLUMNS = st.dictionaries(
    st.sampled_from([REVENUE, CONTRACTS, INCOME, "ProfitLoss", EPS, SHARES, "Assets", WIDE_CASH, COVER, *SHEET]),
    st.sampled_from([0, -3, 2, 50, 75, 100, 100_000]),
)


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.sampled_from(["10-K", "10-Q", "8-K"]), st.dictionaries(st.sampled_from(PERIODS), COLUMNS)),
        max_size=6,
    ),
    st.integers(0, 6),
)
def test_no_later_filing_changes_what_was_known(drawn, known):
    reports = [report(f"2021-{n + 1:02}-20", columns, form) for n, (form, columns) in enumerate(drawn)]
    then, now = statements(*reports[:known]), statements(*reports)
    assert {each for own in then.versions for each in own} == {
        each for own in now.versions for each in own if each.filed_on.month <= known
    }
    assert then.splits == [split for split in now.splits if split.known_on.month <= known]


@pytest.mark.parametrize(
    "body",
    [
        b"<html>Your request has been blocked</html>",
        b"[]",
        company_facts(CIK, [yearly(2020)])[:-9],
        company_facts(8, [yearly(2020)]),
        company_facts(CIK, [yearly(2020)]).replace(b'"val": 100', b'"val": "n/a"'),
        company_facts(CIK, [yearly(2020)]).replace(b'"accn": "0', b'"accn": "x'),
    ],
)
def test_an_answer_that_is_not_this_filers_facts_is_refused(body):
    with pytest.raises(SourceError):
        read_facts(f"CIK{PADDED}.json", body)


@pytest.mark.parametrize(("count", "is_kept"), [(1_050_000, True), (400_000, False), (1_050, False)])
def test_a_balance_sheets_count_stands_only_where_income_and_eps_bear_it_out(count, is_kept):
    values = {
        to_date(2021): {INCOME: 2e6, EPS: 2.0},
        "2021-12-31": {"Assets": 9, "CommonStockSharesOutstanding": count},
    }
    found = [each[0] for each in statements(report("2022-02-15", values)).versions]
    assert {(each.value, each.currency) for each in found if each.item == "shares_at_period_end"} == (
        {(count, None)} if is_kept else set()
    )
