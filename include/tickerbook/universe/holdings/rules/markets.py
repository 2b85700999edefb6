"""Which market an exchange's name, a country, a currency or a symbol's suffix points to."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

TradedWhere = Literal["us", "elsewhere", "unknown"]

_US_CODES = (
    "us|usa|u[abcdfmnpqrtwx]|xnas|xngs|xnms|xncm|xnys|xase|arcx|bats|iexg|nms|ngm|ngs|ncm|nsq|nyq|nys|pcx|ase|bts|nsdq"
    "|nas|nasd|smart|island|dark|ibkrats|edg[ax]|edgea|drctedge|by[xy]|baty|bex|psx|memx|pearl|chx|ltse|txse|overnight"
)
_US_EXCHANGE = re.compile(rf"^(?:{_US_CODES})$|nasdaq|nyse|new york|amex|american stock|arca\b|bats|bzx|cboe|\biex\b")
# Nasdaq, the NYSE and Cboe have run exchanges abroad under their own names, so this is tried first.
_ELSEWHERE = re.compile(
    r"""euronext|nordic|baltic|first\ north|europe|canada|australia|japan|china|india|korea|taiwan|hong\ ?kong|swiss
      |london|toronto|venture|tokyo|paris|amsterdam|brussels|lisbon|milan|madrid|frankfurt|xetra|stuttgart|munich|vienna
      |stockholm|helsinki|copenhagen|oslo|iceland|dublin|dubai|shanghai|shenzhen|singapore|bombay|sao\ paulo|mexic
      |tradegate|gettex|b[oö]e?rs[ae]?\b|bolsa|bursa|bourse|\botc|pink|over.the.counter|unlisted|no\ market
      |\b(?:tsxv?|tse|cse|neo|asx|lse|lseetf|lon|six|swx|ebs|hkex|hkg|sehk|jse|sgx|nse|bse|krx|sse|szse|twse|tase|bmv
        |bvmf|fwb|fra|ger|etr|epa|ams|aeb|sbf|ibis2?|bvme|tor|pnk)\b""",
    re.VERBOSE,
)
_NAMES_AN_EXCHANGE = re.compile(r"exchange|^x[a-z]{3}$")  # Or a market identifier code, such as XTSE.
_SURELY_EXCHANGE = re.compile(r"stock exchange|nasdaq|nyse|euronext|xetra|^(?:tsxv?|lse|asx|xnas|xnys)$", re.I)
_UNITED_STATES = re.compile(r"us|usa|unitedstates(ofamerica)?|america|vereinigtestaaten|[eé]tatsunis")
_CURRENCIES = """USD EUR GBP GBX JPY CHF CAD AUD NZD HKD SGD CNY CNH TWD KRW INR IDR MYR PHP THB VND SEK NOK DKK ISK PLN
    CZK HUF RON TRY RUB ILS ILA AED SAR QAR KWD EGP ZAR ZAC BRL MXN CLP COP PEN ARS PKR"""
CURRENCIES = frozenset(_CURRENCIES.split())

# Bloomberg's `DKNG UW`, Reuters' `AAPL.O`, `NASDAQ:AAPL`, `NVDA:xnas`, `AAPL-US`, `US.QQQ` and `NKE/USD`.
_US_SYMBOLS = [
    re.compile(r"(?P<ticker>\S+(?: [A-Z])?) +U[SNWQRAPFD](?: +(?:Equity|EQ))?", re.IGNORECASE),
    re.compile(r"(?P<ticker>.+)(?:[-._]US(?:[ _]Equity|_EQ)?|/USD|\.(?:OQ|O|N)|(?<=[A-Z]{4})\.K)", re.IGNORECASE),
    re.compile(r"US\.(?P<ticker>.{2,})"),
]
# `T CN` and `T.TO`. The suffixes of US warrants, rights, preferreds and when-issued lines look alike.
_MARKET_CODE = "(?!WS|WT|RT|PR|WI|UN)[A-Z][A-Z0-9]"
_OTHER_SYMBOL = re.compile(rf"\S+ +{_MARKET_CODE}(?: +Equity)?|.+\.(?:[FLT]|{_MARKET_CODE}[A-Z]?)", re.IGNORECASE)


class Symbol(NamedTuple):
    ticker: str
    market: TradedWhere = "unknown"


@lru_cache(maxsize=100_000)
def read_symbol(text: str) -> Symbol:
    """A symbol without the part that names its market."""
    text = text.strip("*").removeprefix("$").strip()
    if re.fullmatch(r"[\w .]{1,13}: ?[\w./-]{1,12}", text):
        parts = [part.strip() for part in text.split(":")]
        for ticker, exchange in (parts[::-1], parts):
            if market_of_exchange(exchange) == "us":
                return Symbol(ticker, "us")
        return Symbol(text, "elsewhere")
    if match := next(filter(None, (pattern.fullmatch(text) for pattern in _US_SYMBOLS)), None):
        return Symbol(match["ticker"], "us")
    return Symbol(text, "elsewhere" if _OTHER_SYMBOL.fullmatch(text) else "unknown")


@lru_cache(maxsize=10_000)
def market_of_exchange(exchange: str) -> TradedWhere:
    """Brokers name the venue that filled an order, which may be neither a known US one nor a foreign one."""
    text = " ".join(exchange.lower().replace("_", " ").split())
    if _ELSEWHERE.search(text):
        return "elsewhere"
    if _US_EXCHANGE.search(text) or is_united_states(text):
        return "us"
    return "elsewhere" if _NAMES_AN_EXCHANGE.search(text) else "unknown"


def is_surely_exchange(text: str) -> bool:
    """For a cell under a heading that we do not know, where Canada may be a fund's name and not a market."""
    return bool(_SURELY_EXCHANGE.search(text)) and not re.search(r"\b(?:etf|fund|index|inc|trust)\b", text, re.I)


def is_united_states(country: str) -> bool:
    return bool(_UNITED_STATES.fullmatch(re.sub(r"[\W_]", "", country.lower())))


def is_other_currency(currency: str) -> bool:
    return currency.upper() in CURRENCIES and currency.upper() != "USD"
