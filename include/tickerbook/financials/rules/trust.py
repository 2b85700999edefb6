"""When a batch of answers may be believed. Yahoo says "no data" in the same words for a dead ticker and a fault."""

from collections.abc import Collection, Mapping, Sequence

from tickerbook.financials.rules.figures import HEADLINES, Scope, YahooFigures

LONGEST_TRUSTED_SILENCE = 20
FEWEST_TO_TELL = 5
# On how many days a ticker must come back empty before it counts as having no statements.
EMPTY_DAYS_IF_ONCE_ACTIVE, EMPTY_DAYS_IF_LISTED = 3, 2


def needs_canary(answers: Mapping[str, YahooFigures], known_live: Collection[str]) -> bool:
    """Whether the empty answers count only if a live ticker still answers. `answers` are in the order asked."""
    empty = [ticker for ticker, figures in answers.items() if not figures]
    falls_silent = not any(list(answers.values())[-LONGEST_TRUSTED_SILENCE:])
    return falls_silent or any(ticker in known_live for ticker in empty)


def headlines_seen(
    answers: Sequence[YahooFigures], scope: Scope, statements: Mapping[str, str | None]
) -> dict[str, bool]:
    """For each headline item, whether any company has it. One that too few could have had is left out."""
    companies = [{metric for metric, _ in figures} for figures in answers if figures]
    seen = {}
    for item, statement in HEADLINES.items():
        if statement not in scope.statements:
            continue
        # Every company has annual statements, but many have no quarterly ones.
        could_have = [m for m in companies if "annual" in scope.frequencies or statement in map(statements.get, m)]
        if any(frequency + item in metrics for metrics in companies for frequency in scope.frequencies):
            seen[item] = True
        elif len(could_have) >= FEWEST_TO_TELL:
            seen[item] = False
    return seen
