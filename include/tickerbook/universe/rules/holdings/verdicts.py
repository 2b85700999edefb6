"""Giving each row its listing's id, or the reason why it is not that listing. A wrong id is worse than none."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from tickerbook.universe.rules.holdings import names
from tickerbook.universe.rules.holdings.holding import Holding, Listing, Verdict
from tickerbook.universe.rules.holdings.identifiers import cusip_of, is_foreign
from tickerbook.universe.rules.holdings.instruments import instrument, other_security
from tickerbook.universe.rules.holdings.markets import (
    is_other_currency,
    is_united_states,
    market_of_exchange,
    read_symbol,
)

NOT_US, NAME_DIFFERS, DISAGREE = "not a US listing", "name differs", "identifiers that disagree"
_SAYS_DEPOSITARY = re.compile(r"\bad[rs]s?\b|deposit[ao]ry|\bspon|\bny reg|registry", re.IGNORECASE)
_FOREIGN_FORM = re.compile(r"\b(?:kgaa|ag|se|plc|n\.?v|s\.?a|ab|asa|spa|oyj)\.?$|\bucits\b", re.IGNORECASE)
_US_FORM = re.compile(r"\b(?:inc|corp|corporation|company|etf)\b", re.IGNORECASE)
# A file has to show this many foreign companies, nearly all listed here, to pass for a list of US lines alone.
_ENOUGH_TO_TELL = 5


class Candidate(NamedTuple):
    """The listing that a row's symbol and identifiers lead to, before the rest of the row is weighed."""

    listing: Listing | None
    reason: str | None = None  # Why there is none.
    by_ticker: bool = False
    by_identifier: bool = False


class _File(NamedTuple):
    """What only the whole file shows."""

    labels: frozenset[str]  # Texts that stand beside several symbols, such as an account's name, and so name none.
    describes_by_name: bool  # Its descriptions are mostly securities' names.
    has_only_us_lines: bool  # Its countries and ISINs are the companies' homes, and not where the lines trade.


def verdicts(candidates: Mapping[Holding, Candidate]) -> dict[Holding, Verdict]:
    """A verdict on each distinct row of one file."""
    file = _survey(candidates)
    reasons = {holding: _objection(holding, candidate, file) for holding, candidate in candidates.items()}
    accepted = [holding for holding, reason in reasons.items() if reason is None]
    reasons |= dict.fromkeys(
        _rivals(accepted, candidates), f"{DISAGREE}: other rows give this ticker another CUSIP or ISIN"
    )
    return {
        holding: Verdict(listing.security_id, None, listing.name)
        if (listing := candidates[holding].listing) and reason is None
        else Verdict(None, reason)
        for holding, reason in reasons.items()
    }


def _objection(holding: Holding, candidate: Candidate, file: _File) -> str | None:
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
    if kind := other_security(holding, listing):
        return f"another security: a {kind}, where {listing.ticker} is common stock"
    if _has_another_cusip(holding, listing, is_named=is_named):
        return f"{DISAGREE}: {listing.ticker} has another CUSIP"
    return None if _says_us(holding) else _doubt_of_market(holding, listing, file, is_named=is_named)


def _is_named(holding: Holding, listing: Listing | None) -> bool:
    texts = [text for text in (holding.name, holding.description) if text]
    return listing is not None and any(names.names_agree(text, name) for text in texts for name in listing.names)


def _has_own_name(holding: Holding, listing: Listing, file: _File) -> bool:
    """Whether the row names its security at all. Only then does a name that is not the listing's count against it."""
    text, description = holding.name, holding.description
    if not text and (file.describes_by_name or names.has_legal_form(description)):
        text = "" if names.is_transaction(description) else description
    if listing.kind not in ("common", "adr") and names.names_a_trust(text):
        return False
    return text not in file.labels and names.says_a_name(text, holding.symbol)


def _says_us(holding: Holding) -> bool:
    return "us" in (market_of_exchange(holding.exchange), read_symbol(holding.symbol).market)


def _other_market(holding: Holding, candidate: Candidate) -> str | None:
    """What shows that the line trades elsewhere."""
    if market_of_exchange(holding.exchange) == "elsewhere":
        return holding.exchange
    if read_symbol(holding.symbol).market == "elsewhere" and not candidate.by_ticker:
        return f"the market in {holding.symbol}"
    return f"it trades in {holding.currency}" if is_other_currency(holding.currency) and not _says_us(holding) else None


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


def _doubt_of_market(holding: Holding, listing: Listing, file: _File, *, is_named: bool) -> str | None:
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
    if file.has_only_us_lines or (is_named and (listing.kind != "adr" or says_depositary)):
        return None
    return f"market in doubt: the row says {hint}, and nothing in it shows a US line"


def _has_another_cusip(holding: Holding, listing: Listing, *, is_named: bool) -> bool:
    """A reverse split changes a CUSIP, so for a day before we first saw one, the right name excuses another."""
    cusips = {cusip for identifier in holding.identifiers if (cusip := cusip_of(identifier))}
    is_excused = is_named and (holding.day or date.min) < listing.cusips_seen_on
    return bool(cusips and listing.cusips) and cusips.isdisjoint(listing.cusips) and not is_excused


def _rivals(accepted: Sequence[Holding], candidates: Mapping[Holding, Candidate]) -> list[Holding]:
    """Rows of one day that share a listing and not an identifier, as a fund's preferreds under one ticker do."""
    by_listing = defaultdict(list)
    for holding in accepted:
        if holding.identifiers and (listing := candidates[holding].listing):
            by_listing[listing.security_id, holding.day].append(holding)
    return [
        holding
        for holdings in by_listing.values()
        if len({cusip for holding in holdings for cusip in map(cusip_of, holding.identifiers) if cusip}) > 1
        for holding in holdings
        if not candidates[holding].by_identifier
    ]


def _survey(candidates: Mapping[Holding, Candidate]) -> _File:
    symbols_by_text = defaultdict(set)
    descriptions, foreign_companies = {}, {}
    has_foreign_line = False
    for holding, candidate in candidates.items():
        listing = candidate.listing
        symbols_by_text[holding.name or holding.description].add(holding.symbol)
        if listing and holding.description and not names.is_transaction(holding.description):
            descriptions[holding.symbol] = _is_named(holding._replace(name=""), listing)
        if holding.symbol and not _says_us(holding) and _hint_of_abroad(holding):
            foreign_companies[holding.symbol] = bool(listing and (not holding.name or _is_named(holding, listing)))
        has_foreign_line = has_foreign_line or bool(_other_market(holding, candidate))
    are_listed_here = sum(foreign_companies.values()) >= max(_ENOUGH_TO_TELL, 0.9 * len(foreign_companies))
    return _File(
        labels=frozenset(
            text for text, symbols in symbols_by_text.items() if len(symbols) > 2 and not names.has_legal_form(text)
        ),
        describes_by_name=2 * sum(descriptions.values()) >= max(1, len(descriptions)),
        has_only_us_lines=are_listed_here and not has_foreign_line,
    )
