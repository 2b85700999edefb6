import pytest

from tickerbook.universe.identity.names import issuer_key, read_listing
from tickerbook.universe.identity.spelling import from_directory, to_directory
from tickerbook.universe.listed.sizes import Size, implausible_loss


@pytest.mark.parametrize(
    ("ticker", "name", "kind"),
    [
        ("ACME", "Acme Inc. - Class A Common Stock", "common"),
        ("UNIT", "Unit Corporation Common Stock", "common"),
        ("PFBC", "Preferred Bank - Common Stock", "common"),
        ("ET", "Acme Transfer LP Common Units", "common"),
        ("SVC", "Acme Properties Trust - Shares of Beneficial Interest", "common"),
        ("AMX", "Acme S.A. American Depositary Shares (each representing the right to receive twenty shares)", "adr"),
        ("PBR.A", "Acme S.A. American Depositary Shares representing Preferred Shares", "adr"),
        ("ASML", "Acme N.V. - New York Registry Shares", "adr"),
        ("TFC$I", "Acme Corporation Depositary Shares", "preferred"),
        ("ACMEP", "Acme Inc. - 8.75% Series A Cumulative Preferred Stock", "preferred"),
        ("ACMEO", "Acme Inc. - Depositary Shares, each a 1/40th interest in a share of Preferred Stock", "preferred"),
        ("WRB$H", "Acme Corporation 4.125% Subordinated Debentures due 2061", "note"),
        ("SAT", "Acme Corp 6.00% Notes due 2027", "note"),
        ("CCZ", "Comcast Holdings ZONES", "note"),
        ("ACME", "Acme Time Zones Inc. - Common Stock", "common"),
        ("ACME", "Whispering Pines - Common Stock", "common"),
        ("TVC", "Tennessee Valley Authority Common Stock", "note"),
        ("TVE", "Tennessee Valley Authority", "note"),
        ("ACME", "Acme Sports Authority, Inc. Common Stock", "common"),
        ("DJP", "Acme Commodity Index Total Return ETN", "note"),
        ("ACM.U", "Acme Corp Units, each consisting of one share and one-half of one warrant", "unit"),
        ("ACMEU", "Acme Corp - Units consisting of one share of common stock and one right", "unit"),
        ("NE.A", "Acme plc Tranche 2 Warrants", "warrant"),
        ("ACMEW", "", "warrant"),
        ("ACMER", "Acme Corp - Rights", "right"),
        ("IRS", "Acme S.A. Global Depositary Shares (Each representing ten shares of Common Stock)", "adr"),
        ("JRS", "Acme Real Estate Income Fund Common Shares of Beneficial Interest", "fund"),
        ("ADX", "Acme Diversified Equity Fund Inc.", "fund"),
        ("BNS", "Bank Acme Pfd 3 Ordinary Shares", "common"),
        ("ACME", "Acme, Inc. Unit - Class A common stock", "common"),
        ("ACME", "Acme, LLC Class A Units", "common"),
        ("ACM.U", "Acme Inc. Stapled Units, each consisting of one share and one trust unit", "common"),
        ("ACME", "Acme Gold Corporation Common Stock", "common"),
        ("ACME", "Acme Technology Trust Bancorp - Common Stock", "common"),
        ("ACME", "Acme Realty Income Trust Common Stock", "common"),
        ("ACME", "Acme Healthcare Investors, Inc. Common Stock", "common"),
        ("ACME", "Acme Royalty Corp. Common Shares", "common"),
        ("HPI", "Acme Preferred Income Fund Common Shares of Beneficial Interest", "fund"),
        ("HPF", "Acme Pfd Income Fund II Pfd Income Fund II", "fund"),
        ("JPC", "Acme Preferred & Income Opportunities Fund", "fund"),
        ("PTA", "Acme Preferred Securities and Income Fund", "fund"),
        ("ACME", "Acme Health Sciences Trust II Common Shares of Beneficial Interest", "fund"),
        ("ACME", "Acme Select Tax-Free Income Portfolio Common Stock", "fund"),
        ("ACME", "Acme Life Sciences Investors Common Stock", "fund"),
        ("ACME", "Acme Capital BDC, Inc. - Common Stock", "fund"),
        ("BAR", "Acme Gold Trust Shares of Beneficial Interest", "fund"),
        ("ACME", "Acme Basin Royalty Trust Common Stock", "fund"),
        ("ACME", "Acme Energy Trust Units of Beneficial Interest", "fund"),
        ("ACM$A", "Acme Preferred Income Fund 5.25% Series A Preferred Shares", "preferred"),
        ("ACME", "Acme Inc. - Variable Rate Series A Perpetual Preferred Stock", "preferred"),
        ("ACME", "Acme Inc. Series A Preferred Stock Common Stock", "preferred"),
        ("ACME", "Acme's Capital Trust I", "preferred"),
        ("ACME", "Acme 7.625 Pfd Common Stock", "preferred"),
        ("ACME", "Acme Bank Elements Linked to the Acme Grains Index - Total Return", "note"),
        ("ACME", "Acme Cocoa Subindex Total Return SM IndexETN", "note"),
        ("ACME", "2xLeveraged Long Acme Business Development Company Index Series B due May 24, 2041", "note"),
        ("ACME", "Acme Depositor Inc Tr Ser A-1 Tr Ctf Cl A", "note"),
        ("ACME", "Acme Systems, Inc. Sr Nt", "note"),
        ("ACM$O", "Acme Energy, Inc. 4.872% Corporate Units", "unit"),
        ("ACMER", "Acme Corp. - one right to receive 1/10th of a share of common stock", "right"),
        ("ACMEW", "Acme Limited - Class C-1 ADS (ADW)", "warrant"),
    ],
)
def test_kind(ticker, name, kind):
    assert read_listing(ticker, name).kind == kind


def test_the_exchange_and_the_etf_flag_tell_what_a_name_does_not():
    assert read_listing("ACME", "Acme Short Euro", exchange="NYSE Arca").kind == "fund"
    assert read_listing("ACME", "Acme Markets, Inc. Common Stock", exchange="Cboe BZX").kind == "common"
    flagged = ["Acme 3X Leveraged ETNs due 2043", "Acme 2X Long ETN Daily ETF", "Acme Preferred Stock ETF"]
    assert [read_listing("ACME", name, is_etf=True).kind for name in flagged] == ["note", "fund", "fund"]


@pytest.mark.parametrize(
    ("ticker", "name", "is_when_issued"),
    [
        ("ACM.V", "Acme Inc. Common Stock When-Issued", True),
        ("ACM.Z", "Acme Inc. Common Stock When-Distributed", True),
        ("ACMEV", "Acme Inc. - Common Stock", True),
        ("ACM.V", "Acme Fund, Inc. Rights", True),
        ("ACM.V", "Acme Inc. Common Stock", False),
        ("ACMEV", "Acme Inc. - Warrant", False),
        ("ACME", "Acme Inc. - Common Stock When-Issued", False),
        ("ACMV", "Acme Inc. - Common Stock When-Issued", False),
    ],
)
def test_when_issued(ticker, name, is_when_issued):
    assert read_listing(ticker, name).is_when_issued == is_when_issued


@pytest.mark.parametrize(
    ("name", "is_spac"),
    [
        ("Acme Acquisition Corp. - Class A Common Stock", True),
        ("Acme Merger Corporation - Warrant", True),
        ("Acme Capital Corp IV Class A Common Stock", True),
        ("Acme Holdings IX, Inc. - Class A Common Stock", True),
        ("Acme Income Fund II Common Stock", False),
        ("G-III Acme Group, Ltd. - Common Stock", False),
        ("Acme Space Inc. - Common Stock", False),
    ],
)
def test_a_spac_by_its_name(name, is_spac):
    assert read_listing("ACME", name).is_spac == is_spac


def test_the_directorys_and_the_secs_names_share_a_key():
    assert issuer_key("The Acme & Sons Corporation (New) Class A Common Stock") == issuer_key("ACME AND SONS CORP /DE/")
    assert issuer_key("Acme Acquisition Corp. II - Unit") != issuer_key("Acme Acquisition Corp. III - Unit")


@pytest.mark.parametrize(
    ("vendor", "spellings"),
    [
        ("cqs", ["AKO.B", "ABRpD", "AXIAp", "ACHR.WS", "AIIA.U", "AIIAr"]),
        ("nasdaq", ["AKO.B", "ABR-D", "AXIA-", "ACHR+", "AIIA=", "AIIA^"]),
        ("sec", ["AKO-B", "ABR-PD", "AXIA-P", "ACHR-WT", "AIIA-UN", "AIIA-RI"]),
    ],
)
def test_spellings_go_both_ways(vendor, spellings):
    ours = ["AKO.B", "ABR$D", "AXIA$", "ACHR.W", "AIIA.U", "AIIA.R"]
    assert [from_directory(ticker, vendor) for ticker in ours] == spellings
    assert [to_directory(ticker, vendor) for ticker in spellings] == ours


def test_every_real_symbol_converts_as_the_directory_itself_does(recorded):
    rows = [line.split("|") for line in recorded("nasdaq/nasdaqtraded.2026-05-12.txt.gz").decode().splitlines()[1:-1]]
    assert [row[1] for row in rows if to_directory(row[10], "nasdaq") != row[1]] == []
    assert [row[1] for row in rows if row[9] and to_directory(row[9], "cqs") != row[1]] == []


@pytest.mark.parametrize(
    ("before", "after", "days", "is_refused"),
    [
        ({"N": 10_000}, {"N": 9_890}, 1, False),
        ({"N": 10_000}, {"N": 9_889}, 1, True),
        ({"N": 10_000}, {"N": 9_801}, 10, False),
        ({"N": 99, "A": 99}, {"N": 49, "A": 99}, 1, False),
        ({"N": 99, "A": 99}, {"N": 48, "A": 99}, 1, True),
        ({"N": 10_000, "A": 100}, {"N": 10_000, "A": 50}, 1, True),
        ({"N": 10_000, "A": 99}, {"N": 10_000}, 1, False),
    ],
)
def test_shrinkage(before, after, days, is_refused):
    assert bool(implausible_loss(Size(before, None), Size(after, None), days)) == is_refused
