"""The standard items, and the SEC's concepts that each is read from.

An item has one line for each tier, the best first. Once a period has a figure, a lower tier never replaces it: cash with
restricted cash is reprinted for longer than cash is, and would look like a restatement.

Within a line, `|` parts formulas, of which the first that a filing can fill is taken. In a formula, `A/B` is whichever
of the two is there, `A?` may be missing, and a name in lower case is an item above. `ifrs:` and `dei:` are taxonomies,
and any other concept is of US GAAP.

`revenue.py`, `debt.py` and `sums.py` then check what the formulas gave against the rest of the filing.
"""

from typing import Any, Literal, NamedTuple

StatementName = Literal["income_stmt", "balance_sheet", "cash_flow"]
# A flow adds up over time, and a balance or a count of shares is of one day. The cover page's is of a later one.
ItemKind = Literal["flow", "balance", "per_share", "shares", "count", "cover"]


class StandardItem(NamedTuple):
    name: str
    statement: StatementName
    kind: ItemKind
    about: str
    tiers: tuple[str, ...]
    is_never_negative: bool = False  # A negative one is a filer's slip of the sign, and is left out.
    # Any formula of its last tier may be only a part, so one that gives less than this share of the largest is passed over.
    least_share: float = 0
    # Formulas that are taken only where a check finds that they give the whole. They rank with the last tier.
    alternatives: str = ""
    ceiling: str = ""  # Formulas for an amount that the item cannot exceed. A sum that does has counted a line twice.

    @property
    def is_amount(self) -> bool:
        """An amount of money, which no split changes."""
        return self.kind in ("flow", "balance")

    @property
    def is_count(self) -> bool:
        """A number of shares, which has no currency."""
        return self.kind in ("shares", "count", "cover")

    @property
    def is_instant(self) -> bool:
        """Of one day, and not of a period."""
        return self.kind in ("balance", "count", "cover")

    @property
    def has_trailing(self) -> bool:
        return self.kind == "flow" or self.name == "eps_diluted"


def _income(name: str, about: str, *tiers: str, kind: ItemKind = "flow", **rules: Any) -> StandardItem:
    return StandardItem(name, "income_stmt", kind, about, tiers, **rules)


def _balance(
    name: str, about: str, *tiers: str, kind: ItemKind = "balance", is_never_negative: bool = True, **rules: Any
) -> StandardItem:
    return StandardItem(name, "balance_sheet", kind, about, tiers, is_never_negative, **rules)


def _cash_flow(name: str, about: str, *tiers: str, **rules: Any) -> StandardItem:
    return StandardItem(name, "cash_flow", "flow", about, tiers, **rules)


_PRETAX = "IncomeLossFromContinuingOperationsBeforeIncomeTaxes"
_CASH_FLOW = "NetCashProvidedByUsedIn{0}Activities | ifrs:CashFlowsFromUsedIn{0}Activities"
_CONTINUING_CASH_FLOW = "NetCashProvidedByUsedIn{0}ActivitiesContinuingOperations + CashProvidedByUsedIn{0}ActivitiesDiscontinuedOperations?"
_REDEEMABLE = "TemporaryEquityCarryingAmountAttributableToParent/TemporaryEquityValueExcludingAdditionalPaidInCapital? + RedeemableNoncontrollingInterestEquityCarryingAmount/RedeemableNoncontrollingInterestEquityCommonCarryingAmount/RedeemableNoncontrollingInterestEquityPreferredCarryingAmount/RedeemableNoncontrollingInterestEquityFairValue?"
_ALL_REDEEMABLE = "TemporaryEquityCarryingAmountIncludingPortionAttributableToNoncontrollingInterests"
_WITH_MINORITIES = "StockholdersEquityIncludingPortionAttributableToNoncontrollingInterest"
_CONTRACTS = "RevenueFromContractWithCustomerExcludingAssessedTax/RevenueFromContractWithCustomerIncludingAssessedTax"
RENTS = ("OperatingLeaseLeaseIncome", "LeaseIncome", "OperatingLeasesIncomeStatementLeaseRevenue")
_RENT = "/".join(RENTS)
# A lease that is booked as a sale or as a loan brings income beside the rent. Only LeaseIncome includes it.
_SALES_TYPE = "SalesTypeLeaseLeaseIncome/SalesTypeLeaseInterestIncomeLeaseReceivable/SalesTypeAndDirectFinancingLeasesInterestIncome"
_FINANCING = "DirectFinancingLeaseLeaseIncome/DirectFinancingLeaseInterestIncome"
FINANCE_LEASES = (*_SALES_TYPE.split("/"), *_FINANCING.split("/"))

# fmt: off
ITEMS = (
    _income("revenue", "The top total. For a bank, net of interest expense.",
        "RevenuesNetOfInterestExpense | InterestIncomeExpenseNet + NoninterestIncome",
        f"""Revenues | RegulatedAndUnregulatedOperatingRevenue | SalesRevenueNet | UtilityRevenue
        | {_CONTRACTS}
        | HealthCareOrganizationRevenue | SalesRevenueGoodsNet + SalesRevenueServicesNet? | SalesRevenueServicesNet
        | ElectricUtilityRevenue | RealEstateRevenueNet | OilAndGasRevenue | ContractsRevenue | RevenueMineralSales
        | ifrs:Revenue | ifrs:RevenueFromContractsWithCustomers | ifrs:RevenueFromSaleOfGoods""",
        least_share=0.8,
        alternatives=f"""OperatingLeaseLeaseIncome? + {_SALES_TYPE} + DirectFinancingLeaseLeaseIncome? + {_CONTRACTS}
        | OperatingLeaseLeaseIncome? + {_FINANCING} + {_CONTRACTS}
        | {_RENT} + {_CONTRACTS}? | RevenueNotFromContractWithCustomer + {_CONTRACTS}
        | PremiumsEarnedNet + NetInvestmentIncome? + {_CONTRACTS}?
        | ifrs:RentalIncomeFromInvestmentProperty + ifrs:RevenueFromContractsWithCustomers?"""),
    _income("cost_of_revenue", "The cost of the goods and services sold.",
        "CostOfRevenue | CostOfGoodsAndServicesSold | CostOfGoodsSold + CostOfServices? | CostOfServices | ifrs:CostOfSales",
        """CostOfGoodsAndServiceExcludingDepreciationDepletionAndAmortization
        | CostOfGoodsSoldExcludingDepreciationDepletionAndAmortization""",
        is_never_negative=True, ceiling="revenue - GrossProfit | CostsAndExpenses"),
    _income("gross_profit", "As filed, else revenue less its cost.",
        "GrossProfit | ifrs:GrossProfit | revenue - cost_of_revenue"),
    _income("research_and_development", "The expense.",
        """ResearchAndDevelopmentExpense | ResearchAndDevelopmentExpenseExcludingAcquiredInProcessCost
        | ResearchAndDevelopmentExpenseSoftwareExcludingAcquiredInProcessCost | ifrs:ResearchAndDevelopmentExpense""",
        is_never_negative=True),
    _income("selling_general_and_administrative", "Selling, marketing, general and administrative expense.",
        """SellingGeneralAndAdministrativeExpense
        | GeneralAndAdministrativeExpense + SellingAndMarketingExpense/SellingExpense/MarketingExpense?
        | ifrs:SellingGeneralAndAdministrativeExpense
        | ifrs:GeneralAndAdministrativeExpense/ifrs:AdministrativeExpense + ifrs:SalesAndMarketingExpense/ifrs:DistributionCosts?""",
        is_never_negative=True,
        ceiling="""OperatingExpenses - research_and_development? | CostsAndExpenses - cost_of_revenue? - research_and_development?
        | gross_profit - operating_income - research_and_development?"""),
    _income("operating_income", "As filed, after impairments and restructuring.",
        "OperatingIncomeLoss | ifrs:ProfitLossFromOperatingActivities"),
    _income("interest_expense", "Before any interest income.",
        "InterestExpense | InterestExpenseNonoperating | InterestExpenseOperating | InterestAndDebtExpense | ifrs:InterestExpense",
        "InterestExpenseDebt | ifrs:FinanceCosts",
        is_never_negative=True),
    _income("pretax_income", "Of continuing operations.",
        f"""{_PRETAX}ExtraordinaryItemsNoncontrollingInterest
        | {_PRETAX}MinorityInterestAndIncomeLossFromEquityMethodInvestments | ifrs:ProfitLossBeforeTax""",
        """IncomeLossFromContinuingOperationsIncludingPortionAttributableToNoncontrollingInterest + IncomeTaxExpenseBenefit
        | ProfitLoss + IncomeTaxExpenseBenefit - IncomeLossFromDiscontinuedOperationsNetOfTax?
        | NetIncomeLoss + IncomeTaxExpenseBenefit + NetIncomeLossAttributableToNoncontrollingInterest?
            - IncomeLossFromDiscontinuedOperationsNetOfTax?"""),
    _income("income_tax", "The expense. A benefit is negative.",
        "IncomeTaxExpenseBenefit | ifrs:IncomeTaxExpenseContinuingOperations"),
    _income("net_income", "The parent's share, before preferred dividends.",
        "NetIncomeLoss | ifrs:ProfitLossAttributableToOwnersOfParent",
        """ProfitLoss - NetIncomeLossAttributableToNoncontrollingInterest
        | ifrs:ProfitLoss - ifrs:ProfitLossAttributableToNoncontrollingInterests""",
        "NetIncomeLossAvailableToCommonStockholdersBasic + PreferredStockDividendsIncomeStatementImpact? | ProfitLoss | ifrs:ProfitLoss"),
    _income("eps_basic", "Earnings per share.",
        "EarningsPerShareBasic | EarningsPerShareBasicAndDiluted | ifrs:BasicEarningsLossPerShare | ifrs:BasicAndDilutedEarningsLossPerShare",
        kind="per_share"),
    _income("eps_diluted", "Earnings per diluted share.",
        "EarningsPerShareDiluted | EarningsPerShareBasicAndDiluted | ifrs:DilutedEarningsLossPerShare | ifrs:BasicAndDilutedEarningsLossPerShare",
        kind="per_share"),
    _income("shares_basic", "The weighted average.",
        "WeightedAverageNumberOfSharesOutstandingBasic | WeightedAverageNumberOfShareOutstandingBasicAndDiluted | ifrs:WeightedAverageShares",
        kind="shares", is_never_negative=True),
    _income("shares_diluted", "The weighted average, diluted. Where a filer gives none and its two EPS are equal, the basic one.",
        "WeightedAverageNumberOfDilutedSharesOutstanding | WeightedAverageNumberOfShareOutstandingBasicAndDiluted | ifrs:AdjustedWeightedAverageShares",
        "shares_basic",
        kind="shares", is_never_negative=True),

    _balance("cash", "With equivalents, and without restricted cash or investments.",
        "CashAndCashEquivalentsAtCarryingValue | ifrs:CashAndCashEquivalents",
        """CashAndDueFromBanks + InterestBearingDepositsInBanks? | Cash | ifrs:Cash
        | CashCashEquivalentsRestrictedCashAndRestrictedCashEquivalents - RestrictedCashAndCashEquivalents/RestrictedCash
        | CashCashEquivalentsRestrictedCashAndRestrictedCashEquivalents - RestrictedCashCurrent/RestrictedCashAndCashEquivalentsAtCarryingValue? - RestrictedCashNoncurrent/RestrictedCashAndCashEquivalentsNoncurrent?""",
        ceiling="CashCashEquivalentsRestrictedCashAndRestrictedCashEquivalents"),
    _balance("receivables", "Current receivables from customers, net.",
        "AccountsReceivableNetCurrent | ifrs:CurrentTradeReceivables",
        "ReceivablesNetCurrent | AccountsNotesAndLoansReceivableNetCurrent | AccountsReceivableNet | ifrs:TradeAndOtherCurrentReceivables"),
    _balance("inventory", "Net.",
        "InventoryNet | InventoryNetOfAllowancesCustomerAdvancesAndProgressBillings | ifrs:Inventories",
        "RetailRelatedInventoryMerchandise | InventoryRealEstate | InventoryOperativeBuilders"),
    _balance("current_assets", "As filed. Banks, insurers and most property companies have none.",
        "AssetsCurrent | ifrs:CurrentAssets"),
    _balance("property_plant_and_equipment", "Net of depreciation.",
        "PropertyPlantAndEquipmentNet | ifrs:PropertyPlantAndEquipment",
        "PropertyPlantAndEquipmentAndFinanceLeaseRightOfUseAssetAfterAccumulatedDepreciationAndAmortization"),
    _balance("goodwill", "As filed.",
        "Goodwill | ifrs:Goodwill"),
    _balance("total_assets", "As filed.",
        "Assets | ifrs:Assets"),
    _balance("payables", "Current payables to suppliers.",
        "AccountsPayableCurrent | AccountsPayableTradeCurrent | ifrs:TradeAndOtherCurrentPayablesToTradeSuppliers",
        "ifrs:TradeAndOtherCurrentPayables"),
    _balance("current_liabilities", "As filed.",
        "LiabilitiesCurrent | ifrs:CurrentLiabilities"),
    _balance("short_term_debt", "Borrowings that are due within a year, the current part of long-term debt included.",
        """DebtCurrent
        | LongTermDebtCurrent/LongTermDebtAndCapitalLeaseObligationsCurrent + ShortTermBorrowings/CommercialPaper?
        | ShortTermBorrowings/CommercialPaper + ConvertibleDebtCurrent/ConvertibleNotesPayableCurrent?
        | ConvertibleDebtCurrent/ConvertibleNotesPayableCurrent + NotesPayableCurrent/LinesOfCreditCurrent?
        | NotesPayableCurrent + LinesOfCreditCurrent? | LinesOfCreditCurrent | ifrs:CurrentBorrowingsAndCurrentPortionOfNoncurrentBorrowings
        | ifrs:CurrentPortionOfLongtermBorrowings + ifrs:ShorttermBorrowings? | ifrs:ShorttermBorrowings""",
        ceiling="current_liabilities - payables?",
        alternatives="ShortTermBorrowings + CommercialPaper + LongTermDebtCurrent/LongTermDebtAndCapitalLeaseObligationsCurrent?"),
    _balance("long_term_debt", "Borrowings that are due later. Some filers include finance leases.",
        "LongTermDebtNoncurrent | LongTermDebtAndCapitalLeaseObligations | ifrs:LongtermBorrowings + ifrs:NoncurrentPortionOfNoncurrentBondsIssued?",
        "LongTermDebt - LongTermDebtCurrent | LongTermNotesPayable + ConvertibleDebtNoncurrent? | ConvertibleDebtNoncurrent/ConvertibleLongTermNotesPayable",
        ceiling="total_liabilities - current_liabilities"),
    _balance("debt", "All borrowings, without operating leases.",
        "ifrs:Borrowings + ifrs:BondsIssued? | long_term_debt + short_term_debt | DebtLongtermAndShorttermCombinedAmount",
        """LongTermDebt/LongTermDebtAndCapitalLeaseObligationsIncludingCurrentMaturities + ShortTermBorrowings/CommercialPaper?
        | long_term_debt""",
        ceiling="total_liabilities", alternatives="DebtAndCapitalLeaseObligations"),
    _balance("deferred_taxes", "The liability for deferred income taxes, as on the balance sheet.",
        """DeferredIncomeTaxLiabilitiesNet | DeferredTaxLiabilitiesNoncurrent
        | DeferredIncomeTaxesAndOtherTaxLiabilitiesNoncurrent | ifrs:DeferredTaxLiabilities"""),
    _balance("preferred_stock", "Its carrying amount within equity. Some filers give only its par value.",
        """PreferredStockIncludingAdditionalPaidInCapitalNetOfDiscount | PreferredStockIncludingAdditionalPaidInCapital
        | PreferredStockValue | PreferredStockValueOutstanding"""),
    _balance("equity", "The parent's, without minorities.",
        "StockholdersEquity | PartnersCapital | MembersEquity | ifrs:EquityAttributableToOwnersOfParent",
        f"{_WITH_MINORITIES} - MinorityInterest? | ifrs:Equity - ifrs:NoncontrollingInterests?",
        is_never_negative=False),
    _balance("total_equity", "All that is no liability: with minorities, and with redeemable stock.",
        f"""{_WITH_MINORITIES} + {_ALL_REDEEMABLE} | {_WITH_MINORITIES} + {_REDEEMABLE}
        | PartnersCapitalIncludingPortionAttributableToNoncontrollingInterest + {_REDEEMABLE} | ifrs:Equity""",
        f"equity + MinorityInterest? + {_ALL_REDEEMABLE} | equity + MinorityInterest? + {_REDEEMABLE}",
        is_never_negative=False, ceiling="LiabilitiesAndStockholdersEquity - Liabilities"),
    _balance("total_liabilities", "As filed, else the balance sheet's total less all equity.",
        "Liabilities | ifrs:Liabilities",
        "LiabilitiesAndStockholdersEquity/ifrs:EquityAndLiabilities - total_equity"),
    _balance("shares_at_period_end", "The balance sheet's count of common shares, where the filing's other figures bear it out.",
        "CommonStockSharesOutstanding",
        kind="count", is_never_negative=True),
    _balance("shares_outstanding", "The cover page's count, whose day is period_end. Most filers with several classes have none.",
        "dei:EntityCommonStockSharesOutstanding",
        kind="cover"),

    _cash_flow("depreciation_and_amortization", "With depletion.",
        """DepreciationDepletionAndAmortization | DepreciationAmortizationAndAccretionNet | DepreciationAndAmortization
        | ifrs:AdjustmentsForDepreciationAndAmortisationExpense | ifrs:DepreciationAndAmortisationExpense
        | Depreciation + AmortizationOfIntangibleAssets? | ifrs:DepreciationExpense + ifrs:AmortisationExpense?""",
        is_never_negative=True, least_share=0.95,
        ceiling="""DepreciationDepletionAndAmortization | DepreciationAmortizationAndAccretionNet | DepreciationAndAmortization
        | ifrs:AdjustmentsForDepreciationAndAmortisationExpense | ifrs:DepreciationAndAmortisationExpense"""),
    _cash_flow("share_based_compensation", "The expense that is added back.",
        "ShareBasedCompensation | ifrs:AdjustmentsForSharebasedPayments",
        "AllocatedShareBasedCompensationExpense"),
    _cash_flow("operating_cash_flow", "Net. An outflow is negative.",
        f"{_CASH_FLOW.format('Operating')} | {_CONTINUING_CASH_FLOW.format('Operating')}"),
    _cash_flow("capex", "Paid for property and equipment, before disposals.",
        """PaymentsToAcquirePropertyPlantAndEquipment | PaymentsToAcquireProductiveAssets
        | ifrs:PurchaseOfPropertyPlantAndEquipmentClassifiedAsInvestingActivities""",
        """PaymentsToAcquireOilAndGasPropertyAndEquipment | PaymentsForCapitalImprovements | PaymentsToAcquireMachineryAndEquipment
        | ifrs:PurchaseOfPropertyPlantAndEquipmentIntangibleAssetsOtherThanGoodwillInvestmentPropertyAndOtherNoncurrentAssets""",
        is_never_negative=True),
    _cash_flow("free_cash_flow", "Operating cash flow less capex.",
        "operating_cash_flow - capex"),
    _cash_flow("investing_cash_flow", "Net. An outflow is negative.",
        f"{_CASH_FLOW.format('Investing')} | {_CONTINUING_CASH_FLOW.format('Investing')}"),
    _cash_flow("dividends_paid", "In cash.",
        """PaymentsOfDividends | PaymentsOfOrdinaryDividends
        | PaymentsOfDividendsCommonStock + PaymentsOfDividendsPreferredStockAndPreferenceStock?
        | ifrs:DividendsPaidClassifiedAsFinancingActivities | ifrs:DividendsPaidToEquityHoldersOfParentClassifiedAsFinancingActivities""",
        is_never_negative=True),
    _cash_flow("buybacks", "Paid for its own common stock.",
        "PaymentsForRepurchaseOfCommonStock | ifrs:PaymentsToAcquireOrRedeemEntitysShares",
        "PaymentsForRepurchaseOfEquity | ifrs:PurchaseOfTreasuryShares",
        is_never_negative=True),
    _cash_flow("financing_cash_flow", "Net. An outflow is negative.",
        f"{_CASH_FLOW.format('Financing')} | {_CONTINUING_CASH_FLOW.format('Financing')}"),
)
# fmt: on

# The concepts below are no item's. The checks read them, to tell a whole from a part.
TOTAL_COSTS = ("CostsAndExpenses", "OperatingCostsAndExpenses", "OperatingExpenses", "BenefitsLossesAndExpenses")
OTHER_COSTS = ("NoninterestExpense", "PolicyholderBenefitsAndClaimsIncurredNet", "DirectCostsOfLeasedAndRentedPropertyOrEquipment")  # fmt: skip
# Revenue that the standard on contracts with customers leaves out.
RENTS_AND_PREMIUMS = (
    *RENTS,
    *FINANCE_LEASES,
    "PremiumsEarnedNet",
    "RevenueNotFromContractWithCustomer",
    "ifrs-full:RentalIncomeFromInvestmentProperty",
    "ifrs-full:InsuranceRevenue",
)
LENDERS_INCOME = (
    "InterestAndDividendIncomeOperating",
    "InterestAndFeeIncomeLoansAndLeases",
    "InterestIncomeExpenseNet",
    "InterestIncomeExpenseAfterProvisionForLoanLoss",
    "GrossInvestmentIncomeOperating",
    "NetInvestmentIncome",
    "NoninterestIncome",
    "ifrs-full:RevenueFromInterest",
)
# Profit that comes from no revenue.
GAINS = (
    "GainLossOnSaleOfBusiness",
    "GainLossOnDispositionOfAssets",
    "GainLossOnDispositionOfAssets1",
    "GainLossOnDispositionOfIntangibleAssets",
    "GainLossOnSaleOfPropertyPlantEquipment",
    "GainLossOnSaleOfProperties",
    "GainLossOnSaleOfOtherAssets",
    "GainsLossesOnSalesOfAssets",
    "GainsLossesOnSalesOfInvestmentRealEstate",
    "DisposalGroupNotDiscontinuedOperationGainLossOnDisposal",
    "DeconsolidationGainOrLossAmount",
    "BusinessCombinationBargainPurchaseGainRecognizedAmount",
    "GainLossRelatedToLitigationSettlement",
    "GainLossOnInvestments",
    "EquitySecuritiesFvNiGainLoss",
    "GainsLossesOnExtinguishmentOfDebt",
    "IncomeLossFromEquityMethodInvestments",
    "EquityMethodInvestmentRealizedGainLossOnDisposal",
    "OtherOperatingIncomeExpenseNet",
    "ifrs-full:OtherGainsLosses",
    "ifrs-full:OtherIncome",
    "ifrs-full:GainsLossesOnFairValueAdjustmentInvestmentProperty",
    "ifrs-full:ShareOfProfitLossOfAssociatesAndJointVenturesAccountedForUsingEquityMethod",
)
NONOPERATING_INCOME = ("NonoperatingIncomeExpense", "OtherNonoperatingIncomeExpense", "InvestmentIncomeInterest", "ifrs-full:FinanceIncome")  # fmt: skip
OTHER_SHORT_TERM_DEBT = ("CommercialPaper", "OtherShortTermBorrowings", "ShortTermBankLoansAndNotesPayable", "LinesOfCreditCurrent")  # fmt: skip
DUE_IN_A_YEAR = "LongTermDebtMaturitiesRepaymentsOfPrincipalInNextTwelveMonths"
WITNESSES = (
    *(*TOTAL_COSTS, *OTHER_COSTS, *RENTS_AND_PREMIUMS, *LENDERS_INCOME, *GAINS, *NONOPERATING_INCOME),
    *(*OTHER_SHORT_TERM_DEBT, DUE_IN_A_YEAR),
)

# Raise this with any change to the rules that this file does not show. Each filer is then worked out again.
REVISION = 3
