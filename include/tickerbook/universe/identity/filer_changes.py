"""Telling a new holding company from a ticker that passes to another company.

The SEC gives both a new CIK, which is a *filer's* number. A holding company mostly keeps the name too. Where it does
not, something else may *tie* the two filers, and so show that they are one business. A *spell* is an unbroken run of
days on which one holder had one ticker in the directory, Nasdaq's daily list.
"""

from collections.abc import Iterator
from datetime import date
from typing import Literal, NamedTuple

from tickerbook.trading_days import DAY, is_gap
from tickerbook.universe.identity.abbreviations import issuer_words
from tickerbook.universe.identity.evidence import LONGEST_LAG, NEAR, Evidence
from tickerbook.universe.identity.identifiers import FROM_PROFILES, filer_names
from tickerbook.universe.identity.likeness import share_a_stem
from tickerbook.universe.identity.names import ParsedName
from tickerbook.universe.identity.spells import Spell

SUCCESSION_FORMS = frozenset({"8-K12B", "8-K12G3"})
# So many companies' names begin with these words that sharing one shows nothing.
_COMMONPLACE = frozenset(
    {"AMERICAN", "CAPITAL", "CENTRAL", "CHINA", "CITIZENS", "COMMUNITY", "DIGITAL", "FIRST", "GENERAL", "GLOBAL"}
    | {"GOLDEN", "GREAT", "GREEN", "INTERNATIONAL", "NATIONAL", "NEW", "NORTH", "OLD", "PACIFIC", "UNITED", "US"}
)
# A holding company adds, drops and swaps these words freely. Any other word may name another business.
_CORPORATE = frozenset(
    {"BANCORP", "BANCORPORATION", "BANCSHARES", "BANK", "BRANDS", "COMPANIES", "ENTERPRISES", "FINANCIAL", "GLOBAL"}
    | {"GROUP", "HOLDCO", "HOLDING", "HOLDINGS", "INDUSTRIES", "INTERNATIONAL", "PARENT", "PARTNERS", "SOLUTIONS"}
    | {"SYSTEMS", "TECHNOLOGIES", "TECHNOLOGY", "TRUST", "WORLDWIDE"}
)
# A name's first word is rare if at most this many other filers begin with it. One may be a parent or a sister company,
# but a dozen begin with Blue.
MOST_NAMESAKES = 1
FEWEST_FILERS = 1000  # A shorter list of filers cannot show that a word is rare.

_Tie = Literal["sure", "doubtful", "none"]


class FilerChange(NamedTuple):
    """A ticker's row took an unrelated name, the SEC gave it another CIK, and nothing surely ties the two filers."""

    day: date  # The first observed day with the new name.
    looked: date  # The last observed day with the old name.
    cik: str  # The new filer's.
    shares_a_rare_word: bool  # Both names begin with the same rare word, and differ after it.

    @property
    def is_handover(self) -> bool:
        """Whether the ticker passed to another security. If not, the security keeps its id, and an issue says so."""
        return self.is_in_gap and not self.shares_a_rare_word

    @property
    def is_in_gap(self) -> bool:
        """Whether we missed a trading day, so that one company can have left and another have come unseen.

        No exchange passes a ticker to a stranger overnight. PDL Community Bancorp became Ponce Financial Group
        overnight, with a new CIK, and that was its own holding company.
        """
        return is_gap(self.looked, self.day)


def filer_changes(evidence: Evidence, spell: Spell) -> Iterator[FilerChange]:
    """Each time in a spell that its row took an unrelated name and another CIK, with no sure tie between the filers.

    A row that turns into an ETF's is left to the rules for funds.
    """
    for day, old, new in spell.changes:
        if new.is_etf or not (old.issuer and new.issuer) or share_a_stem(old.issuer, new.issuer):
            continue
        looked = evidence.looked_before(day) or day
        ciks = _old_and_new_cik(evidence, spell, looked, day, old, new)
        if ciks is None:
            continue
        by_name = _tie_of_names(evidence, spell, day, ciks)
        is_tied = (
            by_name == "sure"
            or _keeps_an_identifier(evidence, spell, day)
            or _is_a_successor(evidence, ciks.new, looked, day)
            or _one_filer_had_both_names(evidence, spell.ticker, ciks, day, old, new)
        )
        if not is_tied:
            yield FilerChange(day, looked, ciks.new, shares_a_rare_word=by_name == "doubtful")


class _Ciks(NamedTuple):
    old: str
    new: str


def _old_and_new_cik(
    evidence: Evidence, spell: Spell, looked: date, day: date, old: ParsedName, new: ParsedName
) -> _Ciks | None:
    """A ticker's CIK before and after its name changed between the directories of `looked` and `day`, if they differ.

    The SEC can be months late or early with a ticker's new filer, and can list it beside the old one. So any other CIK
    in the months around counts, if it has the new name, or if it came after the change and is the one that stayed.
    """
    earliest = max(looked - LONGEST_LAG, spell.start)
    latest = min(day + LONGEST_LAG, (spell.end or date.max) - DAY)
    old_cik = spell.value_on("cik", earliest)
    if old.is_etf:  # Most ETFs are in the SEC's file of funds, and a row among the companies is then the newcomer's.
        old_cik = spell.first("fund_cik") or old_cik
    if old_cik is None:
        return None
    for since, filers in evidence.filers.changes.get(spell.ticker, ()):
        if not earliest < since <= latest:
            continue
        for cik in sorted({cik for cik, _ in filers or ()} - {old_cik}):
            names = filer_names(evidence, spell.ticker, cik, since, latest)
            has_the_new_name = any(share_a_stem(name, new.issuer) for name in names)
            has_taken_over = since > looked and spell.value_on("cik", latest) == cik
            if has_the_new_name or has_taken_over:
                return _Ciks(old_cik, cik)
    return None


def _tie_of_names(evidence: Evidence, spell: Spell, day: date, ciks: _Ciks) -> _Tie:
    """How strongly a ticker's names before and from a day tie its two filers.

    The same first two words are a sure tie. The same first word counts only if it is rare: Ferguson Group became
    Ferguson Enterprises, but Blue Apron has nothing to do with Blue Gold. If more words follow and differ, it is
    doubtful.
    """
    rows_before = [row for since, row in spell.listings if since < day]
    old = _own_words(rows_before[-1].name)
    new = _own_words(dict(spell.listings)[day].name)
    if not old or old[:1] != new[:1]:
        return "none"
    if len(old) > 1 and old[:2] == new[:2]:
        return "sure"
    other_names = _names_of_other_filers(evidence, day, ciks)
    namesakes = [name for name in other_names if issuer_words(name)[:1] == old[:1]]
    if old[0] in _COMMONPLACE or len(namesakes) > MOST_NAMESAKES:
        return "none"
    if old == new:
        return "sure"
    both_have_more_words = len(old) > 1 and len(new) > 1
    if both_have_more_words and len(other_names) < FEWEST_FILERS:
        return "none"
    return "doubtful"


def _names_of_other_filers(evidence: Evidence, day: date, ciks: _Ciks) -> list[str]:
    """A name for each filer in the SEC's ticker file of a day, apart from these two."""
    by_cik = {cik: name for rows in evidence.filers.snapshot(day).values() for cik, name in rows if cik not in ciks}
    return list(by_cik.values())


def _own_words(name: str) -> tuple[str, ...]:
    """A name's words, less those after the first that any holding company may add, such as Group."""
    words = issuer_words(name)
    return (*words[:1], *(word for word in words[1:] if word not in _CORPORATE))


def _keeps_an_identifier(evidence: Evidence, spell: Spell, day: date) -> bool:
    """Whether a vendor's latest answer under the new name has a FIGI, ISIN or CUSIP that it gave under the old."""
    profiles = [profile for profile in evidence.profiles.get(spell.ticker, ()) if spell.covers(profile.day)]
    for id_type in FROM_PROFILES:
        stated = [(profile.day, value) for profile in profiles if (value := getattr(profile, id_type))]
        before = [value for asked_on, value in stated if asked_on < day]
        after = [value for asked_on, value in stated if asked_on >= day]
        if before and after:
            return bool(after[-1] == before[-1])
    return False


def _is_a_successor(evidence: Evidence, cik: str, looked: date, day: date) -> bool:
    """Whether the new filer told the SEC around then that it had taken a registered company's place."""
    filings = evidence.filings.get(cik, ())
    return any(each.form in SUCCESSION_FORMS and looked - NEAR <= each.filed_on <= day + NEAR for each in filings)


def _one_filer_had_both_names(
    evidence: Evidence, ticker: str, ciks: _Ciks, day: date, old: ParsedName, new: ParsedName
) -> bool:
    """Whether the SEC shows either filer under the other's name in the months around a change.

    The old filer may take the new name before the holding company comes, or the holding company begin under the old.
    """
    start = day - 2 * LONGEST_LAG
    end = day + LONGEST_LAG
    if any(share_a_stem(name, new.issuer) for name in filer_names(evidence, ticker, ciks.old, start, end)):
        return True
    return any(share_a_stem(name, old.issuer) for name in filer_names(evidence, ticker, ciks.new, start, end))
