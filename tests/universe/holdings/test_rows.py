"""A row gets an id only if it is that US listing."""

import pytest

from tickerbook.universe.holdings.rules.names import names_agree

ABROAD, DOUBT, DISAGREE = "not a US listing", "market in doubt", "identifiers that disagree"

# Each row is resolved as a file of its own, under its header.
ROWS = {
    "Ticker,Name,ISIN,Exchange": {
        "T,TELUS CORP,CA87971M1032,Toronto Stock Exchange": ABROAD,
        "T,AT&T INC,US00206R1023,New York Stock Exchange Inc.": "T",
        "MRK,MERCK,,Xetra": ABROAD,
        "MRK,MERCK,,XETR": ABROAD,
        "MRK,MERCK,,Nyse Euronext - Euronext Paris": ABROAD,
        "AZN,ASTRAZENECA,,Nasdaq Omx Nordic": ABROAD,
        "AZN,ASTRAZENECA,,NASDAQ": "AZN",
        "ACN,ACCENTURE PLC CLASS A,IE00B4BNMY34,NYSE": "ACN",
        "ACN,ACCENTURE PLC CLASS A,IE00B4BNMY34,": "ACN",
        "AZN,ASTRAZENECA PLC,GB0009895292,": ABROAD,
        "BND,VANGUARD TOTAL BOND,IE00B3RBWM25,": ABROAD,
        "T,,CA87971M1032,": DOUBT,
        "T,TELUS CORP,,": "name differs",
        "MRK,Merck KGaA,,": ABROAD,
        "META,META PLATFORMS INC,,NASDAQ": "name differs",
        "COP,COP CASH,,": "cash",
        "USD,US DOLLAR,,": "cash",
        "CASH,,,": "cash",
        "CASH,META FINANCIAL GROUP,,": "CASH",
        "USD,PROSHARES ULTRA SEMICONDUCTORS,,": "USD",
        "ABR,ARBOR REALTY TRUST PFD D,,NYSE": "another security",
        "AAPL,APPLE INC 3.35% 02/09/2027,,": "bond",
        "AAPL,APPLE INC,US037833CJ77,": "bond",
        "AAPL,APPLE INC SWAP,,": "derivative",
        "ESZ2,S&P500 EMINI DEC 22,,": "future",
        "AAPL,AAPL,,": "AAPL",
        "AAPL,苹果,,": "AAPL",
        "BND,NORTHERN LTS FD TR IV,,": "BND",
        "Total,,,": "total",
        "ABR,ARBOR REALTY TRUST SERIES F,,NYSE": "another security",
        "AAPL,APPLE.COM CDR (CAD HEDGED),,": "another security",
        "AAPL,APPLE INC 6.2% NOTES,,": "bond",
        "AAPL,APPLE INC,XS1135334800,": "bond",
        "COP,COP LTD,,": "name differs",
        "BRK,BERKSHIRE HATHAWAY CL B,,": "BRK.B",
        "SYM,SYMBOTIC INC CL B,,": "another security",
        "BTC-USD,,,": "crypto",
        ",,,Some legal notice": "no identifier",
    },
    "Symbol,Description,Quantity": {
        "AAPL,Bought 25 AAPL @ 108.12,25": "AAPL",
        "AAPL,Cash Div: R/D 2022-05-09 - 11 shares at 0.23,": "AAPL",
        "AAPL,My core position,1": "AAPL",
        "T,TELUS CORP,1": "name differs",
        "AAPL,AAPL 6/17/2022 Put $145.00,1": "option",
        "AAPL,CALL APPLE INC $150 EXP 06/17/22,1": "option",
        "AAPL,Sold -1 AAPL 100 17 JUN 22 140 PUT @.30,-1": "option",
        "AAPL  220617C00150000,,1": "option",
        "AAPL 17JUN22 150 C,,1": "option",
        "QYLD,GLOBAL X NASDAQ 100 COVERED CALL ETF,1": "QYLD",
        "BND,VANGUARD BD INDEX FDS TOTAL BND MRKT,1": "BND",
    },
    "Symbol,Name,Asset Class": {
        "AAPL,APPLE INC,Equity": "AAPL",
        "AAPL,APPLE INC,Fixed Income": "bond",
        "BND,VANGUARD TOTAL BOND MARKET ETF,Fixed Income": "BND",
        "AAPL,,Equity and Index Options": "option",
        "COP,,Cash": "cash",
        "T,,Futures": "future",
        "AAPL,APPLE INC,Cash": "AAPL",
    },
    "Symbol,Type,Strike,Put/Call": {
        "AAPL,Cash,0,": "AAPL",
        "AAPL,Option Assignment,,": "AAPL",
        "AAPL,Option,,": "option",
        "AAPL,,150,": "option",
        "AAPL,,,P": "option",
    },
    "Ticker,Name,Country,Local Currency": {
        "ACN,ACCENTURE PLC,Ireland,": "ACN",
        "AZN,ASTRAZENECA PLC,United Kingdom,": DOUBT,
        "AZN,ASTRAZENECA PLC ADR,United Kingdom,": "AZN",
        "AZN,ASTRAZENECA PLC,United Kingdom,USD": "AZN",
        "AZN,ASTRAZENECA PLC,,GBP": ABROAD,
        "T,,Canada,": DOUBT,
        "MRK,MERCK,Germany,": DOUBT,
        "T,,U.S.,": "T",
    },
    "Symbol,CouponRate,Expiry": {"T,6.0,": "bond", "T,0.00,": "T", "T,,12-22": "future"},
    "Symbol,Papier,Platz,Devise": {
        "T,TELUS CORP,,": "name differs",
        "MRK,MERCK,Xetra,": ABROAD,
        "T,,,CAD": DOUBT,
        "T,AT&T INC,NYSE,USD": "T",
    },
    "Ticker": {
        **dict.fromkeys(["AAPL UW", "AAPL US Equity", "NASDAQ:AAPL", "AAPL:xnas", "AAPL.O", "aapl-us"], "AAPL"),
        **dict.fromkeys(["BRKB", "BRK/B UN", "brk b"], "BRK.B"),
        **dict.fromkeys(["T CN", "T.TO", "TSX:T", "AZN LN Equity", "AZN.L"], ABROAD),
        "CASH": "CASH",
        "Past performance is no guide.": "not a ticker",
    },
}


@pytest.mark.parametrize("header", ROWS)
def test_what_a_row_says_decides(header, outcomes):
    assert {row: outcomes(f"{header}\n{row}\n", on="2022-06-06")[0] for row in ROWS[header]} == ROWS[header]


def test_a_match_shows_the_name_of_that_day(read):
    frame = read("Date,Ticker\n2022-06-06,META\n2022-06-09,META\n")
    assert [name.split()[0] for name in frame["matched_name"]] == ["Roundhill", "Meta"]
    assert list(frame["resolved_on"] == "2022-06-06") == [True, False]


def test_one_currency_on_every_row_may_be_the_funds_own(outcomes):
    assert outcomes("Ticker,Name,Currency\nAAPL,APPLE,CAD\nT,TELUS,CAD\n", on="2022-06-06") == ["AAPL", "name differs"]
    assert outcomes("Ticker,Name,Currency\nAAPL,APPLE,USD\nMRK,MERCK,EUR\n", on="2022-06-06") == ["AAPL", ABROAD]


def test_other_rows_can_cast_doubt(outcomes):
    statement = "Symbol,Quantity\nT,5\nAAPL,5\n\nSymbol,Description,Listing Exch\nT,TELUS CORP,TSE\n"
    assert outcomes(statement, on="2022-06-06") == [DOUBT, "AAPL", "header", ABROAD]
    preferreds = "Ticker,Name\nT,AT&T INC\nABR,ARBOR REALTY PFD\nCOP,CONOCOPHILLIPS SERIES L\nMRK,MERCK DEP SHS\n"
    assert outcomes(preferreds, on="2022-06-06") == ["another security"] * 4
    assert outcomes("Some Preferred ETF\nTicker,Name\nT,AT&T INC\n", on="2022-06-06") == ["another security"]
    dubliners = "Ticker,Name,Country\nACN,ACCENTURE,Ireland\nRYA,RYANAIR,Ireland\nKYGA,KERRY,Ireland\n"
    assert outcomes(dubliners, on="2022-06-06")[0] == DOUBT


def test_a_list_of_us_lines_may_give_the_companies_homes(outcomes):
    listed_here = ["AZN", "ACN", "MRK", "COP", "T", "AAPL", "ABR", "SYM", "TWTR", "BND"]
    file = "Ticker,Country\n" + "".join(f"{ticker},Ireland\n" for ticker in listed_here)
    assert outcomes(file, on="2022-06-06") == listed_here
    assert outcomes(f"{file}RYA,Ireland\nKYGA,Ireland\n", on="2022-06-06")[:10] == [DOUBT] * 10


def test_a_name_that_stands_beside_many_symbols_is_not_a_securitys(outcomes):
    assert outcomes("Name,Symbol\nPension,AAPL\nPension,T\nPension,COP\n", on="2022-06-06") == ["AAPL", "T", "COP"]


def test_identifiers_must_be_the_listings_own(outcomes, conn):
    conn.execute(
        """INSERT INTO universe.profiles (source, ticker, day, cusip)
           VALUES ('fmp_profile', 'AAPL', '2022-06-09', '037833100');
           UPDATE universe.era_rows SET cusip = '037833100' WHERE ticker = 'AAPL'"""
    )
    rows = {
        "037833100,,,2022-06-09": "AAPL",
        "AAPL,A name we never saw,037833100,2022-06-09": "AAPL",
        "AAPL,APPLE INC,037833209,2022-06-09": DISAGREE,
        "AAPL,APPLE INC,037833209,2022-06-06": "AAPL",  # It may have had this one before we looked.
        "T,AT&T INC,037833100,2022-06-09": DISAGREE,
        ",,037833100,2023-06-09": "not observed",
    }
    assert {row: outcomes(f"Symbol,Name,CUSIP,Date\n{row}\n")[0] for row in rows} == rows
    preferreds = "Ticker,Name,CUSIP\nT,AT&T INC,00206R508\nT,AT&T INC,00206R706\n"
    assert outcomes(preferreds, on="2022-06-06") == [DISAGREE] * 2


@pytest.mark.parametrize(
    ("given", "listed", "agree"),
    [
        ("INTL BUSINESS MACHS", "International Business Machines Corporation Common Stock", True),
        ("IBM", "International Business Machines Corporation Common Stock", True),
        ("LILLY ELI & CO", "Eli Lilly and Company Common Stock", True),
        ("Disney", "Walt Disney Company (The) Common Stock", True),
        ("J P MORGAN CHASE", "JPMorgan Chase & Co. Common Stock", True),
        ("M AND T BANK CORP", "M&T Bank Corporation Common Stock", True),
        ("OREILLY AUTOMOTIVE", "O'Reilly Automotive, Inc. - Common Stock", True),
        ("Estée Lauder", "Estee Lauder Companies, Inc. (The) Common Stock", True),
        ("BOK FINL CORP", "BOK Financial Corporation - Common Stock", True),
        ("SM INVESTMENTS CORP", "SM Energy Company Common Stock", False),
        ("DEUTSCHE TELEKOM", "DTE Energy Company Common Stock", False),
        ("CHINA MOBILE", "China Automotive Systems, Inc. - Common Stock", False),
        ("LAND SECURITIES GROUP", "Gladstone Land Corporation - Common Stock", False),
    ],
)
def test_names_as_files_write_them(given, listed, agree):
    assert names_agree(given, listed) is agree
