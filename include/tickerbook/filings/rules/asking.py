"""Which filers an update asks. A filer's facts can lag its filing by weeks, and some filings never show in them."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import NamedTuple

from tickerbook.filings.rules.facts import PERIODIC_FORMS, base_form

WHOLE_FILER = ""  # In place of an accession.
ASKED_EACH_RUN_FOR = timedelta(days=14)
# After that, the wait between two questions is this share of the time since we noticed the filing.
PATIENCE = 0.25


class Awaited(NamedTuple):
    cik: str
    accession: str
    form: str
    noticed_on: date

    @property
    def must_show(self) -> bool:
        """Nearly every 8-K is only a cover page, which the facts leave out. So one answer settles it."""
        return base_form(self.form) in PERIODIC_FORMS


def filers_due(awaited: Iterable[Awaited], asked_on: Mapping[str, date], today: date) -> list[str]:
    """Those that have not been asked since come first, so that a few which always fail hold up no other."""
    is_repeat: dict[str, bool] = {}
    for row in awaited:
        age, last = today - row.noticed_on, asked_on.get(row.cik, date.min)
        if age <= ASKED_EACH_RUN_FOR or last < row.noticed_on or today - last >= age * PATIENCE:
            is_repeat[row.cik] = is_repeat.get(row.cik, True) and last >= row.noticed_on
    return sorted(is_repeat, key=lambda cik: (is_repeat[cik], cik))
