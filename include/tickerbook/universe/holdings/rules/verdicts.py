"""Giving each row its listing's id, or the reason why it is not that listing. A wrong id is worse than none."""

import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from tickerbook.universe.holdings.rules import names
from tickerbook.universe.holdings.rules.holding import CandidateListing, Holding, Verdict
from tickerbook.universe.holdings.rules.identifiers import cusip_of, is_foreign
from tickerbook.universe.holdings.rules.instruments import BOND, CRYPTO, instrument, is_coin, other_security
from tickerbook.universe.holdings.rules.markets import (
    is_other_currency,
    is_united_states,
    market_of_exchange,
    read_symbol,
)

NOT_US, IN_DOUBT, NAME_DIFFERS = "not a US listing", "market in doubt", "name differs"
ANOTHER, DISAGREE = "another security", "identifiers that disagree"
_SAYS_DEPOSITARY = re.compile(r"\bad[rs]s?\b|deposit[ao]ry|\bspon|\bny reg|registry", re.IGNORECASE)
_SAYS_COMMON = re.compile(r"\bcom(?:mon)?\b", re.IGNORECASE)
_FUND_OF_PREFERREDS = re.compile(r"\bpreferred\b.*\b(?:etf|fund)\b", re.IGNORECASE)
_FOREIGN_FORM = re.compile(r"\b(?:kgaa|ag|se|plc|n\.?v|s\.?a|ab|asa|spa|oyj)\.?$|\bucits\b", re.IGNORECASE)
_US_FORM = re.compile(r"\b(?:inc|corp|corporation|company|etf)\b", re.IGNORECASE)
# A file has to show this many foreign companies, nearly all listed here, to pass for a list of US lines alone.
_ENOUGH_TO_TELL = 10


class LeadingListing(NamedTuple):
    """The listing that a row's symbol and identifiers lead to, before the rest of the row is weighed."""

    listing: CandidateListing | None
    reason: str | None = None  # Why there is none.
    by_ticker: bool = False
    by_identifier: bool = False


class _File(NamedTuple):
    """What only the whole file shows."""

    labels: frozenset[str]  # Texts that stand beside several symbols, such as an account's name, and so name none.
    describes_by_name: bool  # Its descriptions are mostly securities' names.
    has_only_us_lines: bool  # Its countries and ISINs are the companies' homes, and not where the lines trade.
    home_markets: frozenset[str]  # The countries from which it mostly holds lines that are not listed here.
    is_of_coins: bool


def verdicts(candidates: Mapping[Holding, LeadingListing], title: str = "") -> dict[Holding, Verdict]:
    """A verdict on each distinct row of one file."""
    file = _survey(candidates)
    reasons = {holding: _objection(holding, candidate, file) for holding, candidate in candidates.items()}
    reasons |= _doubts_from_other_rows(reasons, candidates, title)
    return {
        holding: Verdict(listing.security_id, None, listing.name)
        if (listing := candidates[holding].listing) and reason is None
        else Verdict(None, reason)
        for holding, reason in reasons.items()
    }


def _objection(holding: Holding, candidate: LeadingListing, file: _File) -> str | None:
    listing = candidate.listing
    is_named = _is_named(holding, listing)
    if found := instrument(holding, listing, is_named=is_named or candidate.by_identifier):
        return found
    if place := _other_market(holding, candidate):
        return f"{NOT_US}: {place}"
    if listing is None:
        return candidate.reason
    if candidate.by_identifier:
        return None
    if not is_named and _has_own_name(holding, listing, file):
        return f"{NAME_DIFFERS}: {listing.ticker} was {listing.name}"
    if file.is_of_coins and is_coin(holding.symbol) and not is_named:
        return CRYPTO
    if kind := other_security(holding, listing):
        return f"{ANOTHER}: a {kind}, where {listing.ticker} is common stock"
    if (
        (letter := names.class_letter(listing.name))
        and holding.share_class not in ("", letter)
        and listing.kind == "common"
    ):
        return f"{ANOTHER}: class {holding.share_class}, where {listing.ticker} is class {letter}"
    if _has_another_cusip(holding, listing, is_named=is_named):
        return f"{DISAGREE}: {listing.ticker} has another CUSIP"
    return None if _says_us(holding) else _doubt_of_market(holding, listing, file, is_named=is_named)


def _is_named(holding: Holding, listing: CandidateListing | None) -> bool:
    texts = [text for text in (holding.name, holding.description) if text]
    return listing is not None and any(names.names_agree(text, name) for text in texts for name in listing.names)


def _has_own_name(holding: Holding, listing: CandidateListing, file: _File) -> bool:
    """Whether the row names its security at all. Only then does a name that is not the listing's count against it."""
    text, description = holding.name, holding.description
    if not text and (file.describes_by_name or names.has_legal_form(description)):
        text = "" if names.is_transaction(description) else description
    if listing.kind not in ("common", "adr") and names.names_a_trust(text):
        return False
    return text not in file.labels and names.says_a_name(text, holding.symbol)


def _says_us(holding: Holding) -> bool:
    return "us" in (market_of_exchange(holding.exchange), read_symbol(holding.symbol).market)


def _other_market(holding: Holding, candidate: LeadingListing) -> str | None:
    """What shows that the line trades elsewhere."""
    if market_of_exchange(holding.exchange) == "elsewhere":
        return holding.exchange
    if read_symbol(holding.symbol).market == "elsewhere" and not candidate.by_ticker:
        return f"the market in {holding.symbol}"
    return f"it trades in {holding.currency}" if is_other_currency(holding.currency) and not _says_us(holding) else None


def _home(holding: Holding) -> str:
    """The foreign country that the row's ISIN or country column gives, if any."""
    isin = next((each.value for each in holding.identifiers if each.kind == "isin" and is_foreign(each)), "")
    return isin[:2] or ("" if is_united_states(holding.country) else holding.country)


def _hint_of_abroad(holding: Holding) -> str | None:
    """What may be said of a foreign line, and as well of a foreign company's US line."""
    if code := next(filter(is_foreign, holding.identifiers), None):
        return f"{code.kind.upper()} {code.value}"
    if holding.currency.upper() == "USD":
        return None
    if holding.country and not is_united_states(holding.country):
        return holding.country
    if is_other_currency(holding.stated_currency):
        return holding.stated_currency
    return holding.exchange if holding.stated_currency.upper() != "USD" else None


def _doubt_of_market(holding: Holding, listing: CandidateListing, file: _File, *, is_named: bool) -> str | None:
    """For a row that names no US market. Accenture's US line has an Irish ISIN, but AstraZeneca's has a US one."""
    hint = _hint_of_abroad(holding)
    says_depositary = bool(_SAYS_DEPOSITARY.search(f"{holding.name} {holding.description} {holding.asset_class}"))
    form = _FOREIGN_FORM.search(holding.name or holding.description)
    if (
        form
        and _US_FORM.search(listing.name)
        and not re.search(re.escape(form[0].rstrip(".")) + r"\b", listing.name, re.I)
    ):
        return f"{NOT_US}: {listing.ticker} was {listing.name}"  # Merck KGaA is not Merck & Company.
    if not hint:
        return None
    # A US fund's or depositary share's own ISIN is a US one.
    if (listing.is_etf or listing.kind == "adr") and any(map(is_foreign, holding.identifiers)) and not says_depositary:
        return f"{NOT_US}: {hint}"
    if file.has_only_us_lines or (is_named and says_depositary):
        return None
    # MERCK of Germany has Merck & Company's name, but not its legal form. A fund's own currency says nothing of that.
    text = f"{holding.name} {holding.description}"
    may_be_namesake = _home(holding) and _US_FORM.search(listing.name) and not _US_FORM.search(text)
    if is_named and listing.kind != "adr" and not may_be_namesake and _home(holding) not in file.home_markets:
        return None
    return f"{IN_DOUBT}: the row says {hint}, and nothing in it shows a US line"


def _has_another_cusip(holding: Holding, listing: CandidateListing, *, is_named: bool) -> bool:
    """A reverse split changes a CUSIP, so for a day before we first saw one, the right name excuses another."""
    cusips = {cusip for identifier in holding.identifiers if (cusip := cusip_of(identifier))}
    is_excused = is_named and (holding.day or date.min) < listing.cusips_seen_on
    return bool(cusips and listing.cusips) and cusips.isdisjoint(listing.cusips) and not is_excused


def _doubts_from_other_rows(
    reasons: Mapping[Holding, str | None], candidates: Mapping[Holding, LeadingListing], title: str
) -> dict[Holding, str]:
    """Reasons against rows that pass alone, and that no identifier proves."""
    listings = {row: found.listing for row, found in candidates.items() if found.listing and not found.by_identifier}
    passing = [row for row in listings if reasons[row] is None]
    kinds = {row: (reasons[row] or "").partition(":")[0] for row in listings}
    # A statement names its instruments in one section, and gives only their symbols in the others.
    foreign = {row.symbol for row in listings if kinds[row] == NOT_US}
    doubts = {
        row: f"{IN_DOUBT}: another row shows {row.symbol} to be a foreign line"
        for row in passing
        if row.symbol in foreign and not (row.name or row.description or row.currency or _says_us(row))
    }
    cusips: dict[tuple[int, date | None], set[str]] = defaultdict(set)
    for row in passing:
        cusips[listings[row].security_id, row.day].update(filter(None, map(cusip_of, row.identifiers)))
    rivals = {row for row in passing if row.identifiers and len(cusips[listings[row].security_id, row.day]) > 1}
    doubts |= dict.fromkeys(rivals, f"{DISAGREE}: other rows give this ticker another CUSIP or ISIN")
    # A fund of preferreds lists them under their issuers' tickers, many with no more than the issuer's name.
    stocks = [row for row in listings if listings[row].kind == "common"]
    others = [
        row for row in stocks if kinds[row] == ANOTHER or row in rivals or (kinds[row] == BOND and not row.asset_class)
    ]
    are_many = len({row.symbol for row in others}) >= max(3, len({row.symbol for row in stocks}) / 4)
    if are_many or _FUND_OF_PREFERREDS.search(title):
        unproven = (
            row for row in stocks if not kinds[row] and not _SAYS_COMMON.search(f"{row.name} {row.asset_class}")
        )
        reason = f"{ANOTHER}: this file keeps other securities under stocks' tickers, and this may be one"
        doubts = dict.fromkeys(unproven, reason) | doubts
    return doubts


def _survey(candidates: Mapping[Holding, LeadingListing]) -> _File:
    symbols_by_text = defaultdict(set)
    descriptions = {}
    by_home: dict[str, dict[str, bool]] = defaultdict(dict)  # Whether each symbol that hints of abroad is listed here.
    has_foreign_line = False
    for holding, candidate in candidates.items():
        listing = candidate.listing
        symbols_by_text[holding.name or holding.description].add(holding.symbol)
        if listing and holding.description and not names.is_transaction(holding.description):
            descriptions[holding.symbol] = _is_named(holding._replace(name=""), listing)
        if holding.symbol and not _says_us(holding) and _hint_of_abroad(holding):
            by_home[_home(holding)][holding.symbol] = bool(
                listing and (not holding.name or _is_named(holding, listing))
            )
        has_foreign_line = has_foreign_line or bool(_other_market(holding, candidate))
    are_listed = [is_listed for symbols in by_home.values() for is_listed in symbols.values()]
    symbols_used = {holding.symbol for holding in candidates if holding.symbol}
    coins = set(filter(is_coin, symbols_used))
    return _File(
        labels=frozenset(
            text for text, symbols in symbols_by_text.items() if len(symbols) > 2 and not names.has_legal_form(text)
        ),
        describes_by_name=2 * sum(descriptions.values()) >= max(1, len(descriptions)),
        has_only_us_lines=sum(are_listed) >= max(_ENOUGH_TO_TELL, 0.9 * len(are_listed)) and not has_foreign_line,
        home_markets=frozenset(
            home for home, symbols in by_home.items() if home and 3 * sum(symbols.values()) < 2 * len(symbols)
        ),
        is_of_coins=not coins.isdisjoint({"BTC", "ETH", "USDC", "USDT"}) and 2 * len(coins) >= len(symbols_used),
    )
