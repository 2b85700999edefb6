"""Asking OpenFIGI about CUSIPs and ISINs that the warehouse does not hold. Nothing is stored."""

from collections.abc import Callable, Sequence

from tickerbook.core.run import Run
from tickerbook.errors import TickerbookError
from tickerbook.universe.fields import identifier
from tickerbook.universe.lookups.openfigi import BY_IDENTIFIER
from tickerbook.universe.lookups.rules import Target

MOST_REQUESTS = 2500


def ask_openfigi(
    run: Run, show_progress: Callable[[int, int], None], unknown: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], str]:
    """The composite FIGI for each kind and value that OpenFIGI knows."""
    if run.settings.is_disabled(BY_IDENTIFIER.name):
        raise TickerbookError("OpenFIGI is switched off in TICKERBOOK_DISABLED_SOURCES.")
    targets = [Target(value) for kind, value in unknown if identifier(kind, value)]
    size = BY_IDENTIFIER.terms(run, len(targets)).batch_size
    if len(targets) > size * MOST_REQUESTS:
        raise TickerbookError(
            f"{len(targets):,} identifiers are unknown, and at most {size * MOST_REQUESTS:,} can be asked."
        )
    figis: dict[str, str] = {}
    for start in range(0, len(targets), size):
        show_progress(start, len(targets))
        batch = targets[start : start + size]
        findings = BY_IDENTIFIER.findings(batch, BY_IDENTIFIER.request(run, batch))
        figis |= {finding.key: finding.figi for finding in findings if finding.figi}
    return {(kind, value): figis[value] for kind, value in unknown if value in figis}
