"""A listing's kind, from the words of its name. Every text here is in lower case, and tickers are in capitals."""

import re

# These exchanges list funds and notes, and hardly a company.
FUND_EXCHANGES = frozenset({"NYSE Arca", "Cboe BZX"})
_BY_SUFFIX = {"W": "warrant", "U": "unit", "R": "right"}

# The first of these that a description mentions is its kind: "Units, each of one share and one warrant".
_INSTRUMENTS = re.compile(
    r"""(?P<warrant>\bwarrr?ants?\b|\bwts?\b) | (?P<right>\bone\sright\b|\brights?\b(?!\sto\sreceive))
      | (?P<unit>\bunits?\b) | (?P<note>\bnotes?\b|\bdebentures?\b|\bbonds\b|\betns?\b|\bnts\b)
      | (?P<preferred>\bpreferred\b|\bpreference\b|\bpfd\b|\bpref\b) | (?P<common>\bcommon\b|\bordinary\b)""",
    re.VERBOSE,
)
_ADR = re.compile(r"american deposit[ao]ry|\bad[rs]s?\b|global deposit[ao]ry|registry sh|\bny reg")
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
    """For a row that the directory does not flag as an ETF. `description` is the name's part after the issuer."""
    name, suffix = issuer + description, ticker.partition(".")[2]
    if suffix in _BY_SUFFIX and "stapled" not in name:
        return _BY_SUFFIX[suffix]
    description = _STRAY_WORD.sub("", description)
    named = [str(match.lastgroup) for match in _INSTRUMENTS.finditer(description)]
    is_note = "note" in named or bool(re.search(r"\bnotes\b|\bdebentures\b", issuer))
    if "$" in ticker:
        return "unit" if "corporate unit" in name else "note" if is_note and "preferred" not in named else "preferred"
    fifth = _BY_SUFFIX.get(ticker[4]) if len(ticker) == 5 and ticker.isalpha() else None
    if fifth and (fifth in named or not (named or (fifth != "warrant" and _ADR.search(description)))):
        return fifth
    is_debt = _OTHER_DEBT.search(name) and "preferred" not in named and "fund" not in issuer.split()
    if is_debt or is_exchange_traded_note(name) or (is_note and "common" not in named):
        return "note"
    if _PUBLIC_AUTHORITY.search(issuer) or (_BRANDED_DEBT.search(name) and not named):
        return "note"
    kind = _kind_described(issuer, description, named)
    is_product = kind == "common" and exchange in FUND_EXCHANGES and not named
    return "fund" if is_product else kind


def is_exchange_traded_note(name: str) -> bool:
    """An ETF can be named for a stock whose ticker is ETN, or for what it is linked to."""
    return bool(_EXCHANGE_TRADED_NOTE.search(name)) and not re.search(r"\b(?:etf|fund)$", name)


def is_named_like_a_spac(issuer: str, kind: str) -> bool:
    is_numbered = _NUMBERED.search(issuer) and not _PROPERTY_OR_BANK.search(issuer) and "trust" not in issuer
    return kind not in ("fund", "note", "preferred") and bool(_SPAC.search(issuer) or is_numbered)


def is_spac_unit(name: str) -> bool:
    """Whether a unit is a share with warrants or rights, and not a company's contract to sell stock later."""
    return not _OPERATING_UNITS.search(name)


def _kind_described(issuer: str, description: str, named: list[str]) -> str:
    name, first = issuer + description, named[0] if named else "common"
    adr = _ADR.search(description)
    if adr and not _INSTRUMENTS.search(description[: adr.start()].replace("common", "").replace("ordinary", "")):
        return "preferred" if "%" in description else "adr"
    if "%" in description and first != "unit":
        return "note" if re.search(r"\bdue\b", description) and "preferred" not in named else "preferred"
    if first == "unit" and _PARTNERSHIP.search(name):
        first = "preferred" if "preferred" in named else "common"
    if first != "common":
        return first
    if _OTHER_PREFERRED.search(name) or (re.search(r"deposit[ao]ry sh", description) and not named):
        return "preferred"
    is_trust = (_FUND_OR_REIT.search(issuer) or _TRUST_UNITS.search(name)) and not _PROPERTY_OR_BANK.search(name)
    return "fund" if is_trust or _FUND.search(name) else "common"
