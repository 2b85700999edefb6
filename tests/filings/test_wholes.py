"""No figure is a part of the whole, a sum that has a line twice, or a difference of two versions."""

import pytest

from tests.filings.reports import (
    CASH_FLOW,
    CONTRACTS,
    INCOME,
    REVENUE,
    SHEET,
    WIDE_CASH,
    WITH_MINORITIES,
    quarter,
    report,
    to_date,
    values,
)

RENT, COSTS, OPERATING = "OperatingLeaseLeaseIncome", "CostsAndExpenses", "OperatingIncomeLoss"
SALES_TYPE, FINANCING = "SalesTypeLeaseLeaseIncome", "DirectFinancingLeaseLeaseIncome"
RESEARCH, EXPENSES = "ResearchAndDevelopmentExpense", "OperatingExpenses"
NONCURRENT, CURRENT, LONG_TERM = "LongTermDebtNoncurrent", "LongTermDebtCurrent", "LongTermDebt"
BORROWINGS, PAPER, COMBINED = "ShortTermBorrowings", "CommercialPaper", "DebtLongtermAndShorttermCombinedAmount"


def of_the_year(concepts, item="revenue"):
    return values([report("2021-02-15", {to_date(2020): concepts})], item, "2020-12-31", annual=True)


@pytest.mark.parametrize(
    ("concepts", "revenue"),
    [
        pytest.param({RENT: 1028, CONTRACTS: 9}, 1037, id="a landlord"),
        pytest.param({RENT: 1028, CONTRACTS: 9, COSTS: 850, INCOME: 220}, 1037, id="with its costs"),
        pytest.param({RENT: 1028, CONTRACTS: 9, COSTS: 850, INCOME: 900, "GainLossOnSaleOfProperties": 700}, 1037),
        pytest.param({RENT: 1028, REVENUE: 9, COSTS: 828, OPERATING: 200}, 1028, id="fees as the total"),
        pytest.param({RENT: 400, CONTRACTS: 600, COSTS: 800, OPERATING: 200}, 1000, id="a lessor that also sells"),
        pytest.param({RENT: 50, CONTRACTS: 950, COSTS: 800, OPERATING: 200}, 1000, id="a little rent"),
        pytest.param({RENT: 980, CONTRACTS: 1000, COSTS: 800, OPERATING: 200}, 1000, id="rent inside the contracts"),
        pytest.param({RENT: 980, CONTRACTS: 1000, COSTS: 850, INCOME: 170}, 1000, id="and no operating income"),
        pytest.param({RENT: 1028, CONTRACTS: 9, REVENUE: 1040}, 1040, id="a filed total"),
        pytest.param({RENT: 300, SALES_TYPE: 700, CONTRACTS: 30, COSTS: 300, INCOME: 700}, 1030, id="leases as sales"),
        pytest.param({RENT: 600, FINANCING: 400, CONTRACTS: 30, COSTS: 500, INCOME: 530}, 1030, id="leases as loans"),
        pytest.param({RENT: 300, SALES_TYPE: 500, FINANCING: 200, CONTRACTS: 30}, 1030, id="all three leases"),
        pytest.param({"LeaseIncome": 1000, SALES_TYPE: 700, CONTRACTS: 30}, 1030, id="a total of the leases"),
        pytest.param({RENT: 1028, CONTRACTS: 9, COSTS: 850, INCOME: 900, CASH_FLOW: 550}, 1037, id="an untagged gain"),
        pytest.param({RENT: 5, CONTRACTS: 1000}, 1000, id="a shop that sublets"),
        pytest.param(
            {"PremiumsEarnedNet": 800, "NetInvestmentIncome": 150, CONTRACTS: 50, "BenefitsLossesAndExpenses": 900}
            | {INCOME: 80, "IncomeTaxExpenseBenefit": 20},
            1000,
            id="an insurer",
        ),
        pytest.param(
            {"InterestIncomeExpenseNet": 70, "NoninterestIncome": 20, REVENUE: 190, COSTS: 160, INCOME: 30}
            | {"InterestExpense": 100},
            90,
            id="a bank whose costs include its interest",
        ),
        pytest.param({REVENUE: 900, "SalesRevenueNet": 1000, "GrossProfit": 400, "CostOfRevenue": 600}, 1000),
        pytest.param({REVENUE: 1020, "SalesRevenueNet": 1000, "GrossProfit": 400, "CostOfRevenue": 600}, 1020),
        pytest.param({"SalesRevenueGoodsNet": 100, "SalesRevenueServicesNet": 30, COSTS: 80, OPERATING: 20}, 100),
    ],
)
def test_revenue_is_the_whole(concepts, revenue):
    assert of_the_year(concepts) == [revenue]


@pytest.mark.parametrize(
    "concepts",
    [
        pytest.param({CONTRACTS: 9, COSTS: 800, INCOME: 220}, id="rent under the filer's own concept"),
        pytest.param({REVENUE: 9, COSTS: 800, INCOME: 220}, id="fees as the total"),
        pytest.param({CONTRACTS: 9, COSTS: 800, INCOME: -100}, id="at a loss"),
        pytest.param({CONTRACTS: 9, COSTS: 900, INCOME: -700, CASH_FLOW: 300}, id="a write-down"),
        pytest.param({RENT: 300, CONTRACTS: 30, COSTS: 300, INCOME: 700}, id="some rent under its own concept"),
        pytest.param({CONTRACTS: 600, COSTS: 800, OPERATING: 200}, id="three fifths of it"),
        pytest.param({CONTRACTS: 9, "GeneralAndAdministrativeExpense": 5, OPERATING: 300}, id="no total of costs"),
        pytest.param({CONTRACTS: 9, INCOME: 220, CASH_FLOW: 555}, id="no costs"),
        pytest.param({CONTRACTS: 30, "GrossProfit": 40, "CostOfRevenue": 60}, id="less than its gross profit"),
        pytest.param({CONTRACTS: 600, RENT: 400}, id="rent that may be inside it"),
        pytest.param({CONTRACTS: 8, "InterestAndDividendIncomeOperating": 120, INCOME: 25}, id="a bank's fees"),
        pytest.param({CONTRACTS: 8, "NoninterestExpense": 55, INCOME: 25}, id="a bank's costs"),
        pytest.param({CONTRACTS: 50, "PremiumsEarnedNet": 800, INCOME: 70}, id="an insurer's fees"),
        pytest.param({"ifrs-full:RevenueFromContractsWithCustomers": 5, "ifrs-full:InsuranceRevenue": 40}, id="IFRS"),
    ],
)
def test_a_part_is_no_revenue_and_gives_no_gross_profit(concepts):
    assert of_the_year(concepts) == []
    assert of_the_year({"CostOfRevenue": 4} | concepts, "gross_profit") == (
        [concepts["GrossProfit"]] if "GrossProfit" in concepts else []
    )


@pytest.mark.parametrize("concept", [REVENUE, CONTRACTS])
@pytest.mark.parametrize(
    "rest",
    [
        pytest.param({EXPENSES: 300, OPERATING: -298, INCOME: -280}, id="a biotech"),
        pytest.param({EXPENSES: 300, INCOME: -240}, id="with other income"),
        pytest.param({RESEARCH: 250, INCOME: -280, "InterestIncomeExpenseNet": 20}, id="with interest on its cash"),
        pytest.param({EXPENSES: 300, OPERATING: -298, RENT: 4}, id="that sublets"),
        pytest.param({EXPENSES: 300, OPERATING: -298, INCOME: 700}, id="a gain below the operating income"),
        pytest.param({EXPENSES: 300, OPERATING: 702, "GainLossOnSaleOfBusiness": 1000}, id="a gain in it"),
        pytest.param({EXPENSES: 300, INCOME: 700, "GainLossOnDispositionOfAssets1": 1000}, id="a tagged gain"),
        pytest.param({EXPENSES: 300, INCOME: 700, CASH_FLOW: -270}, id="a gain that brought no cash"),
        pytest.param({COSTS: 30, INCOME: 470, "IncomeLossFromEquityMethodInvestments": 500}, id="equity income"),
        pytest.param({COSTS: 30, INCOME: 470, "IncomeLossFromDiscontinuedOperationsNetOfTax": 500}, id="a sale"),
        pytest.param({EXPENSES: 300, INCOME: -290, CASH_FLOW: 500}, id="a partner's advance"),
        pytest.param({EXPENSES: 300, RESEARCH: 250, INCOME: -200, CASH_FLOW: 500}, id="an advance and a gain"),
        pytest.param({COSTS: 1, INCOME: 470}, id="it pays its costs"),
        pytest.param({INCOME: 470}, id="nothing to go by"),
    ],
)
def test_a_true_revenue_stands_however_small(concept, rest):
    assert of_the_year({concept: 2, **rest}) == [2]


def test_a_gain_under_the_filers_own_concept_costs_no_revenue_that_added_up_the_year_before():
    columns = {
        to_date(2019): {CONTRACTS: 12, EXPENSES: 300, OPERATING: -288},
        to_date(2020): {CONTRACTS: 10, EXPENSES: 300, OPERATING: 710},
    }
    assert values([report("2021-02-15", columns)], "revenue", "2020-12-31", annual=True) == [10]


@pytest.mark.parametrize(("rent", "years"), [(RENT, [[954, 961], [1037]]), ("OwnConcept", [[954], []])])
def test_a_landlords_fees_restate_nothing(rent, years):
    reports = [
        report("2019-02-15", {to_date(2018): {REVENUE: 954, INCOME: 156}}),
        report(
            "2020-02-15",
            {
                to_date(2018): {rent: 954, CONTRACTS: 7},
                to_date(2019): {rent: 1028, CONTRACTS: 9, COSTS: 850, INCOME: 220},
            },
        ),
    ]
    assert [values(reports, "revenue", f"{year}-12-31", annual=True) for year in (2018, 2019)] == years


def test_a_landlords_gross_profit_and_fourth_quarter_are_of_its_whole_revenue():
    reports = [
        report("2020-10-25", {to_date(2020, 3): {RENT: 760, CONTRACTS: 6}}),
        report("2021-02-15", {to_date(2020): {RENT: 1028, CONTRACTS: 9, "CostOfRevenue": 367}}),
    ]
    assert values(reports, "revenue", "2020-12-31") == [271]
    assert values(reports, "gross_profit", "2020-12-31", annual=True) == [670]


def test_a_notes_revenue_restates_none_that_added_up():
    reports = [
        report("2021-02-15", {to_date(2020): {REVENUE: 100, COSTS: 80, OPERATING: 20}}),
        report("2022-02-15", {to_date(2020): {REVENUE: 70}}),
    ]
    assert values(reports, "revenue", "2020-12-31", annual=True) == [100]


def three_quarters(concept=REVENUE, *, has_totals=True, has_quarters=True, amounts=(100, 110, 120)):
    for number, amount in enumerate(amounts, 1):
        columns = {to_date(2020, number): {concept: sum(amounts[:number])}} if has_totals else {}
        columns |= {quarter(2020, number): {concept: amount}} if has_quarters else {}
        yield report(f"2020-{3 * number + 1:02}-25", columns)


def amendment(columns, concept=REVENUE, day="2020-12-10"):
    return report(day, {period: {concept: value} for period, value in columns.items()}, "10-Q/A")


def annual(value, concept=REVENUE):
    return report("2021-02-15", {to_date(2020): {concept: value}})


@pytest.mark.parametrize("has_totals", [True, False])
@pytest.mark.parametrize("day", ["2020-12-10", "2021-02-15"])
@pytest.mark.parametrize(
    "amended", [{quarter(2020, 2): 70}, {quarter(2020, 2): 70, to_date(2020, 2): 170}, {quarter(2020, 1): 60}]
)
def test_the_fourth_quarter_follows_an_amended_one(amended, day, has_totals):
    reports = [*three_quarters(has_totals=has_totals), amendment(amended, day=day), annual(420)]
    assert values(reports, "revenue", "2020-12-31") == [130]
    assert values(reports, "revenue", "2020-09-30") == [120]


@pytest.mark.parametrize("amended", [{quarter(2020, 2): 70, to_date(2020, 2): 170}, {quarter(2020, 1): 60}])
def test_an_amendment_after_the_annual_report_mends_the_fourth_quarter(amended):
    late = amendment(amended, day="2021-03-10")
    assert values([*three_quarters(), annual(420), late], "revenue", "2020-12-31") == [90, 130]
    # This annual report has the same error as the quarter had, so the two still cancel.
    assert values([*three_quarters(), annual(460), late], "revenue", "2020-12-31") == [130]


def test_nine_months_that_already_had_the_correction_do_not_get_it_twice():
    first, second, third = three_quarters()
    third.values[to_date(2020, 3)] = {REVENUE: 290}
    reports = [first, second, third, amendment({quarter(2020, 2): 70, to_date(2020, 2): 170}), annual(420)]
    assert values(reports, "revenue", "2020-12-31") == [130]


def test_a_cash_flows_fourth_quarter_waits_for_nine_months_that_are_newer_than_the_amendment():
    """Without a third quarter of its own, nothing says whether the nine months had the correction."""
    reports = [
        *three_quarters(CASH_FLOW, has_quarters=False),
        amendment({to_date(2020, 2): 170}, CASH_FLOW),
        annual(420, CASH_FLOW),
    ]
    assert values(reports, "operating_cash_flow", "2020-12-31") == []
    reports.append(report("2021-10-25", {to_date(2020, 3): {CASH_FLOW: 290}}))
    reports.append(report("2022-02-15", {to_date(2020): {CASH_FLOW: 420}}))
    assert values(reports, "operating_cash_flow", "2020-12-31") == [130]


def test_a_third_quarter_is_not_the_new_nine_months_less_the_old_six():
    first, second, _ = three_quarters(CASH_FLOW, has_quarters=False)
    third = report("2020-10-25", {to_date(2020, 3): {CASH_FLOW: 290}})
    reports = [first, second, amendment({quarter(2020, 1): 60}, CASH_FLOW, "2020-09-01"), third]
    assert values(reports, "operating_cash_flow", "2020-09-30") == []


@pytest.mark.parametrize(("recast_on", "form"), [("2020-12-01", "8-K"), ("2021-02-01", "10-K")])
def test_a_recast_counts_though_another_filing_than_the_last_made_it(recast_on, form):
    recast = {to_date(2019): {REVENUE: 320}} | ({to_date(2020): {REVENUE: 370}} if form == "10-K" else {})
    reports = [
        report("2020-02-15", {to_date(2019): {REVENUE: 400}}),
        *three_quarters(),
        report(recast_on, recast, form),
    ]
    assert values([*reports, annual(370)], "revenue", "2020-12-31") == []


def test_quarters_from_both_sides_of_a_recast_are_not_added_up():
    first, second, third = three_quarters(has_totals=False, amounts=(100, 110, 90))
    third.values[quarter(2019, 3)] = {REVENUE: 75}
    reports = [report("2019-10-25", {quarter(2019, 3): {REVENUE: 100}}), first, second, third, annual(345)]
    assert values(reports, "revenue", "2020-12-31") == []


def fourth_quarters(day, of_2019, of_2020=None, form=None):
    amounts = {2019: of_2019, 2020: of_2020}
    return report(day, {quarter(year, 4): {REVENUE: n, INCOME: n / 10} for year, n in amounts.items() if n}, form)


def test_two_quarters_that_changed_places_are_left_out_until_a_filing_has_them_right():
    reports = [fourth_quarters("2020-02-15", 170), fourth_quarters("2021-02-15", 210, 170)]
    assert [values(reports, "revenue", f"{year}-12-31") for year in (2019, 2020)] == [[170], []]
    reports.append(fourth_quarters("2022-02-15", None, 210))
    assert values(reports, "revenue", "2020-12-31") == [210]


@pytest.mark.parametrize("later", [[("2021-03-01", "10-K/A")], [("2022-02-15", "10-K"), ("2022-05-01", "8-K")]])
def test_a_first_filing_that_had_them_wrong_is_mended_by_an_amendment_or_two_filings(later):
    reports = [fourth_quarters("2021-02-15", 210, 170), *(fourth_quarters(day, 170, 210, form) for day, form in later)]
    assert values(reports, "revenue", "2020-12-31") == [170, 210]


def test_two_periods_may_have_the_same_results():
    reports = [fourth_quarters("2020-02-15", 170), fourth_quarters("2021-02-15", 170, 170)]
    assert values(reports, "revenue", "2020-12-31") == [170]


def debts(*sheets):
    """Debt, long-term and short-term, of the last of these quarterly balance sheets."""
    days = ["2020-03-31", "2020-06-30"][: len(sheets)]
    reports = [
        report(f"2020-{3 * number + 1:02}-25", {day: SHEET | sheet})
        for number, (day, sheet) in enumerate(zip(days, sheets, strict=True), 1)
    ]
    return [next(iter(values(reports, item, days[-1])), None) for item in ("debt", "long_term_debt", "short_term_debt")]


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        pytest.param({NONCURRENT: 400, CURRENT: 50, BORROWINGS: 80, COMBINED: 530}, [530, 400, 130], id="sound"),
        pytest.param({NONCURRENT: 400, CURRENT: 50, BORROWINGS: 80, COMBINED: 540}, [530, 400, 130], id="face value"),
        pytest.param({NONCURRENT: 400, CURRENT: 50, BORROWINGS: 51}, [501, 400, 101], id="alike by chance"),
        pytest.param({NONCURRENT: 50, CURRENT: 50, COMBINED: 100}, [100, 50, 50], id="equal by chance"),
        pytest.param({NONCURRENT: 400, CURRENT: 50, BORROWINGS: 80, COMBINED: 480}, [480, 400, 80], id="by the total"),
        pytest.param({NONCURRENT: 400, CURRENT: 50, BORROWINGS: 80, PAPER: 30}, [480, 400, 80], id="by the lines"),
        pytest.param({NONCURRENT: 400, CURRENT: 50, BORROWINGS: 49, LONG_TERM: 449}, [449, 400, 49], id="one at face"),
        pytest.param({NONCURRENT: 400, CURRENT: 50, BORROWINGS: 80, "LiabilitiesCurrent": 110}, [None, 400, None]),
        pytest.param({NONCURRENT: 400, CURRENT: 20, PAPER: 60, COMBINED: 420}, [420, 400, None], id="paper in long"),
        pytest.param({NONCURRENT: 400, CURRENT: 50, COMBINED: 400}, [400, None, 50], id="current in long"),
        pytest.param({NONCURRENT: 400, CURRENT: 7, PAPER: 8, LONG_TERM: 400}, [None, 400, 15], id="maybe in long"),
        pytest.param({NONCURRENT: 400, CURRENT: 90, "Liabilities": 500, "LiabilitiesCurrent": 150}, [None, None, 90]),
        pytest.param({NONCURRENT: 400, CURRENT: 50, BORROWINGS: 80, COMBINED: 450}, [530, 400, 130], id="false total"),
        pytest.param({NONCURRENT: 400, CURRENT: 50, COMBINED: 30}, [450, 400, 50], id="a note's total"),
        pytest.param({NONCURRENT: 400, CURRENT: 50, COMBINED: 700}, [700, 400, 50], id="a line is missing"),
        pytest.param({NONCURRENT: 350, CURRENT: 40, LONG_TERM: 670}, [None, 350, 40], id="and no total has all"),
        pytest.param({NONCURRENT: 400, CURRENT: 50, BORROWINGS: 2, PAPER: 30}, [482, 400, 82], id="paper apart"),
        pytest.param(
            {LONG_TERM: 450, BORROWINGS: 50, "LongTermDebtMaturitiesRepaymentsOfPrincipalInNextTwelveMonths": 50},
            [450, None, 50],
            id="borrowings that are the current portion",
        ),
        pytest.param({"ifrs-full:Borrowings": 100, "ifrs-full:BondsIssued": 600}, [700, None, None], id="bonds apart"),
        pytest.param({"ifrs-full:Borrowings": 700, "ifrs-full:BondsIssued": 600}, [None, None, None], id="or inside"),
        pytest.param(
            {"ifrs-full:Borrowings": 700, "ifrs-full:BondsIssued": 600}
            | {"ifrs-full:LongtermBorrowings": 650, "ifrs-full:ShorttermBorrowings": 50},
            [700, 650, 50],
            id="bonds inside",
        ),
    ],
)
def test_debt_has_each_line_once(sheet, expected):
    assert debts(sheet) == expected


def test_lines_that_overlapped_are_not_added_up_in_the_next_report_unless_its_total_agrees():
    lines = {NONCURRENT: 400, CURRENT: 50, BORROWINGS: 80}
    assert debts(lines | {COMBINED: 480}, lines) == [None, 400, None]
    assert debts(lines | {COMBINED: 480}, lines | {COMBINED: 530}) == [530, 400, 130]


def test_a_total_that_left_out_the_borrowings_once_is_not_believed_again():
    later = {NONCURRENT: 400, CURRENT: 50, BORROWINGS: 30, COMBINED: 450}
    assert debts(later)[0] is None
    assert debts(later | {BORROWINGS: 80}, later)[0] == 480


OVERHEAD = {"GeneralAndAdministrativeExpense": 100, "MarketingExpense": 30, RESEARCH: 50}
WEAR = {"Depreciation": 80, "AmortizationOfIntangibleAssets": 20}


@pytest.mark.parametrize(
    ("item", "concepts", "expected"),
    [
        ("selling_general_and_administrative", OVERHEAD | {EXPENSES: 180}, [130]),
        ("selling_general_and_administrative", OVERHEAD | {EXPENSES: 176}, [130]),  # Other income is netted.
        ("selling_general_and_administrative", OVERHEAD | {EXPENSES: 150}, [100]),
        ("selling_general_and_administrative", OVERHEAD | {"GrossProfit": 200, OPERATING: 44}, []),
        ("cost_of_revenue", {REVENUE: 100, "GrossProfit": 40, "CostOfGoodsSold": 60, "CostOfServices": 15}, [60]),
        ("depreciation_and_amortization", WEAR | {"DepreciationDepletionAndAmortization": 80}, [80]),
    ],
)
def test_no_other_flow_has_a_line_twice(item, concepts, expected):
    assert of_the_year(concepts, item) == expected


@pytest.mark.parametrize(
    ("item", "sheet", "expected"),
    [
        ("cash", {"CashAndDueFromBanks": 30, "InterestBearingDepositsInBanks": 20, WIDE_CASH: 30}, [30]),
        ("cash", {"CashAndDueFromBanks": 30, "InterestBearingDepositsInBanks": 20, WIDE_CASH: 50}, [50]),
        ("total_equity", {WITH_MINORITIES: 40, "TemporaryEquityCarryingAmountAttributableToParent": 5}, [40]),
    ],
)
def test_no_other_balance_has_a_line_twice(item, sheet, expected):
    columns = {"2020-12-31": SHEET | {"Liabilities": 60} | sheet}
    assert values([report("2021-02-15", columns)], item, "2020-12-31") == expected
