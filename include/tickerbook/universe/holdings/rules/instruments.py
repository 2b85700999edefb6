"""Rows that are no listed share or fund, though their symbol may be one's: cash, options, futures and bonds."""

import re
from functools import lru_cache

from tickerbook.universe.holdings.rules.holding import CandidateListing, Holding
from tickerbook.universe.holdings.rules.identifiers import is_of_debt
from tickerbook.universe.holdings.rules.markets import CURRENCIES

CASH, OPTION, FUTURE, BOND, DERIVATIVE, CRYPTO = "cash", "option", "future", "bond", "derivative", "crypto"

_ASSET_CLASSES = {
    OPTION: r"options?|optn?|fop|calls?|puts?",
    FUTURE: r"futures?|fut",
    DERIVATIVE: r"swaps?|forwards?|cfds?|derivatives?",
    CASH: r"cash|money markets?|mmf|fx|forex|currency|currencies|collateral",
    BOND: r"bonds?|fixed income|debt|treasury|treasuries|bills?|notes?|muni(?:cipal)?s?|convertibles?|loans?|cds?",
    CRYPTO: r"crypto(?: ?currency|currencies)?",
}
_DATE = r"\d\d?/\d\d?/\d{2,4}|\d{4}-\d\d-\d\d|\d\d? ?[a-z]{3} ?\d\d|[a-z]{3} \d\d? '?\d{2,4}"
_OPTION = re.compile(
    rf"""\d{{6}}[cp]\d                                  # AAPL230120C00150000
       | (?:{_DATE.replace(" ", "[ ]")})\ +(?:\$?[\d.]+\ +[cp]\b | [cp]\ ?\$?\d)      # ARKK 19SEP25 80 C
       | \d\ +(?:call|put)\b | \b(?:call|put)\ +\$?\d   # NVDA 1/2/2026 Put $145.00
       | ^(?:call|put)\b.*\d                            # PUT NVDA 01/17/25 130
    """,
    re.VERBOSE | re.IGNORECASE,
)
_COUPON_AND_TERM = rf"\d(?:\.\d+|/\d)? ?%.*(?:{_DATE}|\b(?:due|notes?|nts?|debs?)\b)|\d[./]\d+ \d\d/\d\d/\d\d"
_BOND = re.compile(rf"{_COUPON_AND_TERM}|\b(?:t-?|treasury )bill\b", re.IGNORECASE)
_DERIVATIVE = re.compile(r"\b(?:swap|trs|cfd)\b", re.IGNORECASE)
_FUTURE = re.compile(r"\b(?:fut(?:ure)?s?|e-?mini)\b.*\d\d\b", re.IGNORECASE)
_ANY_CURRENCY = "|".join(CURRENCIES)
_CASH = re.compile(
    rf"""(?:(?:{_ANY_CURRENCY})\W+)?cash(?:\W+(?:{_ANY_CURRENCY}|collateral|balance|equiv|and\b|other|cash).*|\W*)
       | (?:{_ANY_CURRENCY})[/.](?:{_ANY_CURRENCY})
       | (?:\S+\ ){{0,2}}(?:dollars?|euros?|pounds?|sterling|yen|francs?|pesos?|kron[ae]|yuan|renminbi|rupee|lira)""",
    re.VERBOSE | re.IGNORECASE,
)
# CASH is Pathward's ticker, and USD an ETF's. Beside a quantity and no name, they are far likelier to be money.
_MEANS_MONEY = frozenset({"CASH", "USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD"})
_OTHER_SECURITY = re.compile(
    r"""\b(?: (?P<preferred>pfd|preferred|perp(?:etual)?|dep(?:osit[ao]ry)?\ sh\w*
              |ser(?:ies)?\ [d-z]{1,2}|capital\ [ivx]+)
            | (?P<warrant>warrants?|wts?) | (?P<right>rights|rts) | (?P<unit>units) | (?P<receipt>cdr|bdr))\b""",
    re.VERBOSE | re.IGNORECASE,
)
# Several of these are tickers too.
_COINS = re.compile(
    r"BTC|ETH|USD[CT]|SOL|LTC|XRP|ADA|DOGE|DOT|BCH|LINK|UNI|ATOM|AVAX|XLM|MATIC|ALGO|COMP|DASH|SAND|APE"
)


def is_coin(symbol: str) -> bool:
    return bool(_COINS.fullmatch(symbol))


def instrument(holding: Holding, listing: CandidateListing | None, *, is_named: bool) -> str | None:
    """What the row is, if not a share or a fund. `is_named` says that it bears the name of the listing."""
    texts = (holding.name, holding.description)
    # A fund's own name can look like anything: Nasdaq 100 Covered Call, 1-3 Month T-Bill, Euro Trust.
    own = _described(listing.name) if listing and is_named else None
    described = next((found for found in map(_described, texts) if found and found != own), None)
    if holding.has_option_terms or _OPTION.search(holding.symbol):
        return OPTION
    if holding.symbol.endswith("=F") or (holding.has_expiry and not (listing and listing.kind in ("warrant", "right"))):
        return FUTURE if OPTION not in (described, _stated(holding.asset_class, holding.categories)) else OPTION
    if holding.symbol.endswith(("/USD", "-USD")) and is_coin(holding.symbol[:-4]) and not is_named:
        return CRYPTO
    stated = _stated(holding.asset_class, holding.categories)
    is_debt = holding.has_bond_terms or any(map(is_of_debt, holding.identifiers))
    for found in (stated, described, BOND if is_debt else None):
        if found and not (listing and is_named and _may_be(listing, found, is_stated=found == stated != described)):
            return found
    is_money = holding.symbol.upper() in (*_MEANS_MONEY, holding.currency.upper(), holding.stated_currency.upper())
    return CASH if holding.symbol and is_money and holding.is_position and not is_named else None


def other_security(holding: Holding, listing: CandidateListing) -> str | None:
    """The kind of a row that a file keeps under the ticker of its issuer's common stock, such as a preferred."""
    if listing.kind != "common":
        return None
    for text in (holding.asset_class, holding.name, holding.description):
        match = _OTHER_SECURITY.search(text)
        if not match or re.search(r"(?:^| )com(mon)?\b|\bamerican\b|\bad[rs]\b", text, re.IGNORECASE):
            continue
        # A partnership's or a trust's common stock is called units.
        own_words = r"unit|partner|trust|\bl\.?p\b|\bllc\b" if match.lastgroup == "unit" else re.escape(match[0][:8])
        if not re.search(own_words, listing.name, re.IGNORECASE):
            return match.lastgroup
    return None


def _may_be(listing: CandidateListing, found: str, *, is_stated: bool) -> bool:
    """A fund is classed by what it holds, and some brokers give the account's type, Cash, as a security's."""
    if listing.is_etf or listing.kind == "fund":
        return found in (BOND, CASH, CRYPTO) or (is_stated and found == DERIVATIVE)
    return (found == CASH and is_stated) or (found == BOND and listing.kind not in ("common", "adr"))


@lru_cache(maxsize=10_000)
def _stated(asset_class: str, categories: tuple[str, ...]) -> str | None:
    if not asset_class and any(category.lower().startswith("cash and") for category in categories):
        return CASH
    for found, words in _ASSET_CLASSES.items():
        if re.search(rf"\b(?:{words})\b", asset_class, re.IGNORECASE):
            return CASH if asset_class.lower().startswith("cash") else found
        # A Type of Cash is an account's, and one of Option Assignment is a trade in the stock.
        alone = re.compile(rf"(?:(?:equity|stock|index|corporate|government|municipal) )?(?:{words})", re.IGNORECASE)
        if found != CASH and any(map(alone.fullmatch, categories)):
            return found
    return None


@lru_cache(maxsize=100_000)
def _described(text: str) -> str | None:
    if _CASH.fullmatch(text):
        return CASH
    patterns = {OPTION: _OPTION, DERIVATIVE: _DERIVATIVE, BOND: _BOND, FUTURE: _FUTURE}
    return next((found for found, pattern in patterns.items() if pattern.search(text)), None)
