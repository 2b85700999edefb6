"""`tickerbook doctor`: what is wrong, and what to do about it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Annotated

import typer

from tickerbook.cli.doctor.diagnoses import Diagnosis, DiagnosisState
from tickerbook.cli.output import FormatOption, narrate, say, show
from tickerbook.errors import TickerbookError
from tickerbook.settings import load_settings

app = typer.Typer()

STYLES: dict[DiagnosisState, str] = {"ok": "", "off": "dim", "warning": "yellow", "failed": "red"}
Part = tuple[str, Iterable[Diagnosis]]


@app.command()
def doctor(
    offline: Annotated[bool, typer.Option("--offline", help="Ask no source.")] = False,
    send_alert: Annotated[bool, typer.Option("--send-alert", help="Send a trial alert.")] = False,
    format: FormatOption = "table",
) -> None:
    """Check the settings, the database, Airflow and each source. Exits 1 if a check failed."""
    rows = []
    with ExitStack() as stack:
        for part, diagnoses in _parts(stack, offline=offline, send_alert=send_alert):
            found = list(diagnoses)
            rows += [(part, *diagnosis) for diagnosis in found]
            if format == "table":
                _narrate(part, found)
    if format != "table":
        show(["part", *Diagnosis._fields], rows, format)
    states = Counter(state for _, _, state, *_ in rows)
    summary = ", ".join(f"{state}: {states[state]}" for state in STYLES if states[state])
    if states["failed"]:
        raise TickerbookError(f"Not every check passed ({summary}).")
    say(f"No check failed ({summary}).", "green")


def _parts(stack: ExitStack, *, offline: bool, send_alert: bool) -> Iterator[Part]:
    from tickerbook.cli.doctor import airflow, database, settings, sources

    try:
        given = load_settings()
    except TickerbookError as error:
        yield "settings", [Diagnosis("values", "failed", str(error), "Correct it, in the environment or in .env.")]
        return
    yield "settings", settings.check(given, send_alert=send_alert)
    url, diagnoses = database.check(given, stack)
    yield "database", [*diagnoses, database.free_space(given)]
    given, diagnoses = airflow.check(given, url)
    yield "airflow", diagnoses
    if not offline:
        yield "sources", sources.check(given, url)


def _narrate(part: str, diagnoses: list[Diagnosis]) -> None:
    narrate(part.capitalize(), "bold")
    width = max(len(diagnosis.check) for diagnosis in diagnoses)
    for diagnosis, following in zip(diagnoses, [*diagnoses[1:], None], strict=True):
        narrate(f"  {diagnosis.state:8}{diagnosis.check:{width}}  {diagnosis.detail}", STYLES[diagnosis.state])
        if diagnosis.advice and not (following and following.advice == diagnosis.advice):
            narrate(f"{'':10}-> {diagnosis.advice}")
