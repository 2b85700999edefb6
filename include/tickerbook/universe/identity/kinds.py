"""Reading a listing's kind, such as `common`, `warrant` or `fund`, from its ticker and the words of its name.

A name comes in two parts: the `issuer`, and the `description` of the security after it. Every text here is in lower
case, and tickers are in capitals.
"""

import re

# These exchanges list funds and notes, and hardly a company.
FUND_EXCHANGES = frozenset({"NYSE Arca", "Cboe BZX"})
# By the letter after a ticker's dot, as in ACHR.W, or by Nasdaq's fifth letter, as in CFVIW.
_BY_SUFFIX = {"W": "warrant", "U": "unit", "R": "right"}

# The first of these that a description mentions is its kind: "Units, each of one share and one warrant".
_INSTRUMENTS = re.compile(
    r"""(?P<warrant>\bwarrr?ants?\b|\bwts?\b) | (?P<right>\bone\sright\b|\brights?\b(?!\sto\sreceive))
      | (?P<unit>\bunits?\b) | (?P<note>\bnotes?\b|\bdebentures?\b|\bbonds\b|\betns?\b|\bnts\b)
      | (?P<preferred>\bpreferred\b|\bpreference\b|\bpfd\b|\bpref\b) | (?P<common>\bcommon\b|\bordinary\b)""",
    re.VERBOSE,
)
_ADR = re.compile(r"american deposit[ao]ry|\bad[rs]s?\b|global deposit[ao]ry|registry sh|\bny reg")
# The issuers whose units are their plain equity, and no bundle of a share with warrants.
_PARTNERSHIP = re.compile(
    r"common units?|partner|beneficial|trust units|\bllc\b|limited liability|\bl\.?p\b|royalty|stapled"
)
_EXCHANGE_TRADED_NOTE = re.compile(r"(?:\b|index)etns?\b|exchange.traded\snotes?|\blinked\sto\b|\be.?tracs\b")
# Debt that is not called a note: one with a maturity, and bonds repackaged in a trust.
_OTHER_DEBT = re.compile(
    r"""\bdue\s(?:[a-z]+\s\d+,?\s)?\d{4} | \bsr\.?\snts?\b | \bstrats\b | \brepackaged\b
      | \btr(?:ust)?\s(?:ctfs?|certs?|certificates)\b | \bcorp(?:orate)?[\ -](?:asset[\ -])?backed\b""",
    re.VERBOSE,
)
# An underwriter's brand for a kind of bond can be all that a name says, as in "Comcast Holdings ZONES". Some are plain
# words too, so they count only in a name that mentions no shares.
_BRANDED_DEBT = re.compile(r"\s(?:zones|phones|pines|quibs|quics|quids|corts|pplus|saturns|parrs|mitts|lyons)$")
# A public authority has no owners, so what it lists is debt, also where the directory calls that common stock.
_PUBLIC_AUTHORITY = re.compile(r"\w \w+ authority$")
# Preferred stock that is not called so: a bank's capital trust, or a coupon without its percent sign.
_OTHER_PREFERRED = re.compile(r"\bcapital trust [ivx]+$|\bperp(?:etual|\.)? cap|\s[1-9]\.\d{3}(?!\S)")
# A stock's name can carry a stray word: "Acme Bank Pfd 3 Ordinary Shares", "Acme Inc. Unit - Class A Common Stock".
_STRAY_WORD = re.compile(r"^ (?:pfd|preferred|unit)(?: \d| -)?(?=(?: class \w)? (?:ordinary|common) (?:shares|stock)$)")

_FUND = re.compile(
    r"""\bfund\b | \betf\b | \bnextshares\b | closed[\ -]end | \bmunicipals?\b | \btax[\ -](?:free|exempt|advantage)
      | \bdividend\b | \b(?:credit|income)\s(?:company|opportunities)\b | \bstrategic\sincome\b
      | \bbdc\b | business\sdevelopment\sco | \b(?:direct|secured|specialty)\slending\b""",
    re.VERBOSE,
)
# Banks and REITs are called trusts too. A fund says what it invests in, and a pass-through trust what it holds.
_FUND_OR_REIT = re.compile(
    r"""\b(?:income|bond|term|equity|securities|cap|value|growth|opportunit\w+|allocation|rate|global|universal
          |investors|utility|resources|sciences|technology|media|wellness|royali?ty|oil|petroleum)\strust\b
      | \b(?:gold|silver|platinum|palladium|metals?|copper|uranium|commodit\w+|currency\w*|bitcoin|ether(?:eum)?
          |crypto\w*|physical)\b.*\btrust\b
      | \binvestors$""",
    re.VERBOSE,
)
_TRUST_UNITS = re.compile(r"\btrust\b.*\bunits\b.*\bbene?ficial|\btrust units\b")
_PROPERTY_OR_BANK = re.compile(r"realty|propert|real estate|\breit\b|mortgage trust|hotel|lodging|\bban[ck]")

# A SPAC is a blank-check company: a listed shell that looks for a business to merge with.
_SPAC = re.compile(
    r"""\bacquisi?tions?\b | \bmerger\b | \bspac\b | \bblank\scheck\b
      | \b(?:growth|tech|biotech)\sopportunities\scorp | \bpartnering\scorp""",
    re.VERBOSE,
)
# A sponsor numbers its shells: "Acme Capital Corp IV", "Acme Holdings IX, Inc.".
_NUMBERED = re.compile(
    r""" \s(?:i{1,3}|iv|vi{0,3}|ix|xi{1,3})(?:,?\s(?:inc|corp|corporation|co|ltd|limited)\.?)?$
       | \s(?:corp|corporation|co)\.?\s\d$""",
    re.VERBOSE,
)
_OPERATING_UNITS = re.compile(r"corporate units?|equity units?|%")


def kind_of(ticker: str, issuer: str, description: str, exchange: str) -> str:
    """The kind of a row that the directory does not flag as an ETF. What its ticker shows outranks its name."""
    name = issuer + description
    _, _, suffix = ticker.partition(".")
    if suffix in _BY_SUFFIX and "stapled" not in name:  # A stapled unit is two issuers' shares that trade as one.
        return _BY_SUFFIX[suffix]
    description = _STRAY_WORD.sub("", description)
    mentioned = [str(match.lastgroup) for match in _INSTRUMENTS.finditer(description)]
    if "$" in ticker:
        return _kind_under_preferred_ticker(issuer, name, mentioned)
    if by_letter := _kind_by_fifth_letter(ticker, description, mentioned):
        return by_letter
    if _is_debt(issuer, name, mentioned):
        return "note"
    kind = _kind_described(issuer, description, mentioned)
    if kind == "common" and not mentioned and exchange in FUND_EXCHANGES:
        return "fund"
    return kind


def _kind_under_preferred_ticker(issuer: str, name: str, mentioned: list[str]) -> str:
    """The kind of a ticker such as ABR$D. Mostly it is a preferred, but notes and equity units are spelt so too."""
    if "corporate unit" in name:
        return "unit"
    if _mentions_notes(issuer, mentioned) and "preferred" not in mentioned:
        return "note"
    return "preferred"


def _kind_by_fifth_letter(ticker: str, description: str, mentioned: list[str]) -> str | None:
    """The kind that a Nasdaq ticker's fifth letter gives, unless its description says something else.

    `mentioned` are the kinds that the description names. An ADR's ticker can end in R or U by chance.
    """
    if len(ticker) != 5 or not ticker.isalpha() or ticker[-1] not in _BY_SUFFIX:
        return None
    kind = _BY_SUFFIX[ticker[-1]]
    if mentioned:
        return kind if kind in mentioned else None
    if kind != "warrant" and _ADR.search(description):
        return None
    return kind


def _mentions_notes(issuer: str, mentioned: list[str]) -> bool:
    """Whether a name speaks of notes or bonds. The word can fall in the issuer's part, where no description follows."""
    return "note" in mentioned or bool(re.search(r"\bnotes\b|\bdebentures\b", issuer))


def _is_debt(issuer: str, name: str, mentioned: list[str]) -> bool:
    """Whether a name shows a note or bond, outright or by one of the signs that the patterns above describe."""
    if _OTHER_DEBT.search(name) and "preferred" not in mentioned and "fund" not in issuer.split():
        return True
    if _mentions_notes(issuer, mentioned) and "common" not in mentioned:
        return True
    if _BRANDED_DEBT.search(name) and not mentioned:
        return True
    return is_exchange_traded_note(name) or bool(_PUBLIC_AUTHORITY.search(issuer))


def is_exchange_traded_note(name: str) -> bool:
    """Whether a name is an ETN's.

    One that ends in ETF or Fund is not: an ETF can be named for the stock whose ticker is ETN, or for what it is linked
    to.
    """
    return bool(_EXCHANGE_TRADED_NOTE.search(name)) and not re.search(r"\b(?:etf|fund)$", name)


def is_named_like_a_spac(issuer: str, kind: str) -> bool:
    """Whether an issuer's name has a word such as Acquisition, or ends in a number, as a sponsor's shells do.

    Property companies, banks and trusts are numbered too, and are no SPACs.
    """
    if kind in ("fund", "note", "preferred"):
        return False
    if _SPAC.search(issuer):
        return True
    return bool(_NUMBERED.search(issuer)) and not _PROPERTY_OR_BANK.search(issuer) and "trust" not in issuer


def is_spac_unit(name: str) -> bool:
    """Whether a unit is a share with warrants or rights, and not a company's contract to sell stock later."""
    return not _OPERATING_UNITS.search(name)


def _kind_described(issuer: str, description: str, mentioned: list[str]) -> str:
    """The kind that a description gives, where the ticker gives none. `mentioned` are the kinds that it names, in
    order.
    """
    has_coupon = "%" in description
    if _is_depositary_receipt(description):
        return "preferred" if has_coupon else "adr"
    kind = mentioned[0] if mentioned else "common"
    if has_coupon and kind != "unit":
        has_maturity = re.search(r"\bdue\b", description)
        return "note" if has_maturity and "preferred" not in mentioned else "preferred"
    name = issuer + description
    if kind == "unit" and _PARTNERSHIP.search(name):
        kind = "preferred" if "preferred" in mentioned else "common"
    if kind != "common":
        return kind
    # Depositary shares that are not American, and do not say of what, are fractions of a preferred.
    is_depositary_share = re.search(r"deposit[ao]ry sh", description) and not mentioned
    if is_depositary_share or _OTHER_PREFERRED.search(name):
        return "preferred"
    is_trust = _FUND_OR_REIT.search(issuer) or _TRUST_UNITS.search(name)
    if (is_trust and not _PROPERTY_OR_BANK.search(name)) or _FUND.search(name):
        return "fund"
    return "common"


def _is_depositary_receipt(description: str) -> bool:
    """Whether a description speaks of ADRs before any warrant, right or the like. A warrant to buy ADRs is no ADR."""
    adr = _ADR.search(description)
    if adr is None:
        return False
    words_before = description[: adr.start()].replace("common", "").replace("ordinary", "")
    return not _INSTRUMENTS.search(words_before)
