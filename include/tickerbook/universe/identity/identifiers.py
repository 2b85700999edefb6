"""Which CIKs, fund classes, FIGIs and other identifiers belong to each of a ticker's spells.

A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's daily list. The SEC's
files give identifiers by ticker, but they are late, sometimes early, and keep the rows of dead tickers. A *claim* is
what they say of a ticker from some day on. An `id_type` is the name of an identifier, such as `cik`.
"""

from collections.abc import Iterable, Sequence
from datetime import date

from tickerbook.trading_days import DAY
from tickerbook.universe.identity.evidence import LONGEST_LAG, NEAR, Evidence, Profile
from tickerbook.universe.identity.names import issuer_key
from tickerbook.universe.identity.spells import Dated, Spell

FROM_PROFILES = ("figi", "share_class_figi", "isin", "cusip")  # The identifiers that only vendors' profiles give.
_FUND_ROW = ("class_id", "series_id", "fund_cik")  # Those in a row of the SEC's file of funds, in its order.

IdentifierClaims = list[Dated[tuple[str, ...]]]  # What the SEC said from each day on. Empty where it said nothing.


def attach_identifiers(evidence: Evidence, spells: Sequence[Spell]) -> None:
    """Fill in the `identifiers` of one ticker's spells, oldest first, from the SEC's files and vendors' profiles."""
    if not spells:
        return
    ticker = spells[0].ticker
    if filers := evidence.filers.changes.get(ticker):
        claims = [Dated(day, tuple(cik for cik, _ in rows or ())) for day, rows in filers]
        _attach_claims(evidence, spells, "cik", claims)
    if funds := evidence.funds.changes.get(ticker):
        for position, id_type in enumerate(_FUND_ROW):
            claims = [Dated(day, tuple(row[position] for row in rows or ())) for day, rows in funds]
            _attach_claims(evidence, spells, id_type, claims)
    if ticker in evidence.profiles:
        for before, spell in zip([None, *spells], spells, strict=False):
            _attach_profiles(evidence, spell, before)


def drop_corrected_ciks(spells: Iterable[Spell]) -> None:
    """Drop a renamed stock's first CIK under its new ticker, where the SEC soon replaced it with the stock's old CIK.

    The first one was some other filer's, such as a shell's, and never this stock's. The spells must be linked already.
    """
    for spell in spells:
        if spell.previous is None:
            continue
        cik = spell.replacement("cik")
        if cik and cik == spell.previous.last("cik"):
            _wrong, _corrected, *later = spell.identifiers["cik"]
            spell.identifiers["cik"] = [Dated(spell.start, cik), *later]
            spell.inherited.discard("cik")


def filer_names(evidence: Evidence, ticker: str, cik: str, start: date, end: date) -> set[str]:
    """The names, as `issuer_key` gives them, that the SEC's file had for a CIK under one ticker between two days."""
    rows = list(evidence.filers.value(ticker, start) or ())
    for day, new_rows in evidence.filers.changes.get(ticker, ()):
        if new_rows and start < day <= end:
            rows += new_rows
    return {issuer_key(name) for filer, name in rows if filer == cik} - {""}


def _attach_claims(evidence: Evidence, spells: Sequence[Spell], id_type: str, claims: IdentifierClaims) -> None:
    """Give each of a ticker's spells its values of one identifier, less those of the holders before and after it.

    A spell's first value counts from its start. If that is also the last holder's value, and nothing confirms it, it is
    marked as inherited.
    """
    last_holders: str | None = None
    for index, spell in enumerate(spells):
        following = spells[index + 1] if index + 1 < len(spells) else None
        values = _claimed_during(claims, spell, following)
        if len(values) > 1 and _is_left_over(evidence, spell, id_type, values, last_holders):
            del values[0]
        if following and spell.end and len(values) > 1 and _is_early(claims, values[-1], spell.end, following):
            del values[-1]
        if not values:
            continue
        spell.identifiers[id_type] = [Dated(spell.start, values[0].value), *values[1:]]
        if values[0].value == last_holders and not _is_confirmed(evidence, spell, id_type, values[0]):
            spell.inherited.add(id_type)
        last_holders = values[-1].value


def _claimed_during(claims: IdentifierClaims, spell: Spell, following: Spell | None) -> list[Dated[str]]:
    """The values that the SEC gave a ticker during a spell. `following` is the ticker's next spell.

    If it gave none then, the first in the months after the spell counts, or else one that it dropped shortly before.
    """
    at_start = max((index for index, claim in enumerate(claims) if claim.since <= spell.start), default=0)
    values = _settled(claim for claim in claims[at_start:] if claim.since < (spell.end or date.max))
    if values:
        return values
    if spell.end:
        until = min(spell.end + LONGEST_LAG, following.start if following else date.max)
        values = _settled(claim for claim in claims[at_start:] if claim.since < until)
        if values:
            return values[:1]
    was_dropped_lately = at_start > 0 and claims[at_start].since >= spell.start - LONGEST_LAG
    return _settled([claims[at_start - 1]]) if was_dropped_lately else []


def _settled(claims: Iterable[Dated[tuple[str, ...]]]) -> list[Dated[str]]:
    """The claims as one value at a time, each with the day from which it held.

    A claim of no value, or of two at once, changes nothing. Nor does a new value that is taken back within 90 days.
    """
    values: list[Dated[str]] = []
    for day, claimed in claims:
        if len(set(claimed)) != 1:
            continue
        value = claimed[0]
        if values and values[-1].value == value:
            continue
        is_taken_back = len(values) > 1 and values[-2].value == value and day - values[-1].since <= LONGEST_LAG
        if is_taken_back:
            values.pop()
        else:
            values.append(Dated(day, value))
    return values


def _is_left_over(
    evidence: Evidence, spell: Spell, id_type: str, values: list[Dated[str]], last_holders: str | None
) -> bool:
    """Whether a spell's first value is an earlier holder's, which the SEC replaced soon after this one arrived.

    `last_holders` is the last value of the ticker's earlier spells, if we saw any.
    """
    first, second = values[:2]
    if second.since - spell.start > LONGEST_LAG:
        return False
    if first.value == last_holders:
        # A newcomer's name can match a dead company's. So the first value is the spell's own only if the spell was also
        # renamed by the time of the second, which explains why that came.
        was_renamed = any(old.issuer != new.issuer for day, old, new in spell.changes if day <= second.since)
        return not (was_renamed and _is_confirmed(evidence, spell, id_type, first))
    is_from_before_arrival = first.since < spell.start and spell.start > evidence.directory.days[0]
    return is_from_before_arrival and not _is_confirmed(evidence, spell, id_type, first)


def _is_confirmed(evidence: Evidence, spell: Spell, id_type: str, claim: Dated[str]) -> bool:
    """Whether the SEC ties a value to this very spell: by a row that was new when the spell began, or by its name."""
    if spell.handover and (row_before := evidence.directory.value(spell.ticker, spell.start - DAY)):
        # The ticker passed from another security, so the SEC's row may be that one's. It holds only for the same
        # issuer.
        return id_type == "cik" and issuer_key(row_before.name) == spell.opening.issuer
    sec_file = evidence.filers if id_type == "cik" else evidence.funds
    read_before = sec_file.day_before(claim.since)
    is_new_row = read_before is not None and sec_file.value(spell.ticker, read_before) is None
    if is_new_row and claim.since >= spell.start - NEAR:
        return True
    names = filer_names(evidence, spell.ticker, claim.value, spell.start, spell.start + LONGEST_LAG)
    return spell.opening.issuer in names


def _is_early(claims: IdentifierClaims, last: Dated[str], end: date, following: Spell) -> bool:
    """Whether a spell's last value is the next holder's, which the SEC showed in the months before the hand-over."""
    if following.handover is None or end - last.since > LONGEST_LAG:
        return False
    next_holders = _claimed_during(claims, following, None)
    return bool(next_holders) and next_holders[0].value == last.value


def _attach_profiles(evidence: Evidence, spell: Spell, before: Spell | None) -> None:
    """Give a spell the identifiers in the profiles that vendors gave during it. `before` is the ticker's last spell.

    A vendor's CIK counts only where the SEC has given the spell none, or only the last holder's.
    """
    profiles = [profile for profile in evidence.profiles[spell.ticker] if spell.covers(profile.day)]
    for id_type in (*FROM_PROFILES, "cik"):
        if id_type in spell.identifiers and id_type not in spell.inherited:
            continue
        values = _values_of_one_vendor(profiles, id_type)
        if not values:
            continue
        if id_type == "cik" and values[0].value == spell.last(id_type):
            continue  # A vendor's CIK is a copy of the SEC's, and as stale.
        # Asked on the morning of a hand-over, a vendor may still answer for the last holder.
        if before and values[0].value == before.last(id_type) and (spell.handover or len(values) > 1):
            del values[0]
        if values:
            spell.identifiers[id_type] = [Dated(spell.start, values[0].value), *values[1:]]
            spell.inherited.discard(id_type)


def _values_of_one_vendor(profiles: Sequence[Profile], id_type: str) -> list[Dated[str]]:
    """An identifier's values over time, from OpenFIGI if it gave any, or else from the vendor that gave one first.

    Only one vendor is heard, so that two vendors' disagreement never reads as a change.
    """
    stated = [profile for profile in profiles if getattr(profile, id_type)]
    if not stated:
        return []
    best = min(stated, key=lambda profile: (not profile.source.startswith("openfigi"), profile.day))
    return _settled(Dated(each.day, (getattr(each, id_type),)) for each in stated if each.source == best.source)
