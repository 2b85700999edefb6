"""A filing that we wait for. A filer's facts can lag its filing by weeks, and some filings never show in them."""

from datetime import date
from typing import NamedTuple

from tickerbook.filings.rules.facts import PERIODIC_FORMS, base_form

WHOLE_FILER = ""  # Stands in place of an accession, where it is the filer's whole answer that we wait for.
# These forms always have statements. An amendment or a 6-K often has none, and then never shows in the facts.
FULL_REPORTS = sorted(PERIODIC_FORMS - {"6-K"})


class Awaited(NamedTuple):
    """A filing that EDGAR's index has named, and that the filer's facts do not have yet."""

    cik: str
    accession: str
    form: str
    noticed_on: date
    filed_on: date | None = None

    @property
    def must_show(self) -> bool:
        """Whether we go on asking until the facts have this filing.

        Nearly every 8-K is only a cover page, which the facts leave out. So for an 8-K, one answer is enough.
        """
        return base_form(self.form) in PERIODIC_FORMS

    def is_settled_by(self, answer: bytes) -> bool:
        """Whether, after this answer with the filer's facts, we need wait no longer."""
        return not self.must_show or self.accession.encode() in answer
