"""One small request to each source, all at once and without retries, read by the real readers."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tickerbook.areas import AREAS
from tickerbook.cli.doctor.database import is_writable
from tickerbook.cli.doctor.diagnoses import Diagnosis, first_line
from tickerbook.cli.output import progress
from tickerbook.core.run import Run, start_run
from tickerbook.core.source import Probe
from tickerbook.errors import KeyRejectedError, LeftOutError, ThrottledError, TransientError
from tickerbook.factors import french
from tickerbook.settings import Settings


def check(settings: Settings, url: str | None) -> Iterator[Diagnosis]:
    if url is None:
        yield Diagnosis("all", "off", "not asked: their pace is kept in the warehouse")
        return
    with start_run("doctor", settings, url, retries=False) as run:
        if not is_writable(run.conn):
            yield Diagnosis(
                "all", "off", "not asked: their pace is kept in the warehouse, which this role cannot write"
            )
            return
        probes, diagnoses = all_probes(), []
        with ThreadPoolExecutor(len(probes)) as pool, progress("Asking the sources") as on_progress:
            for diagnosis in pool.map(partial(_probe, run), probes.values()):
                diagnoses.append(diagnosis)
                on_progress(len(diagnoses), len(probes))
    yield from sorted(
        (diagnosis for diagnosis in diagnoses if diagnosis.state != "off"), key=lambda diagnosis: diagnosis.advice
    )
    yield from _left_out([diagnosis for diagnosis in diagnoses if diagnosis.state == "off"], probes)
    for name in sorted(settings.disabled_sources):
        if not any(f"{source}_".startswith(f"{name}_") for source in probes):
            yield Diagnosis(name, "warning", "TICKERBOOK_DISABLED_SOURCES names it, and it is no source", "Correct it.")


def all_probes() -> dict[str, Probe]:
    """By source. Where two tables have a source of one name, the first table's stands."""
    probes: dict[str, Probe] = {}
    for area in AREAS:
        sources = [source for table in area.tables if table.pipeline for source in table.pipeline().sources]
        for probe in [Probe(source.name, source.vendor, source.probe) for source in sources] + area.hooks().probes():
            probes.setdefault(probe.source, probe)
    return probes | {french.PROBE.source: french.PROBE}


def _probe(run: Run, probe: Probe) -> Diagnosis:
    name = probe.source
    if run.settings.is_disabled(name):
        return Diagnosis(name, "off", "switched off")
    try:
        return Diagnosis(name, "ok", run.http.redact(probe.ask(run)))
    except LeftOutError as reason:
        return Diagnosis(name, "off", run.http.redact(str(reason)))
    except Exception as error:  # One reader that trips must not hide what the others found.
        return Diagnosis(name, "failed", run.http.redact(first_line(error)), _advice(probe.vendor, error))


def _advice(vendor: str, error: Exception) -> str:
    status = getattr(error, "status", None)
    if isinstance(error, KeyRejectedError):
        return f"Check {vendor.upper()}_API_KEY, and the password of the Connection {vendor}, which comes first."
    if isinstance(error, ThrottledError) or status == 429:
        return "The vendor is limiting this address or key. Wait, and lower the pace if it recurs."
    if isinstance(error, TransientError):
        return "The vendor is down. Try again later." if status else "Check this machine's network and HTTPS_PROXY."
    if status in (401, 403):
        contact = "Check TICKERBOOK_CONTACT, or try" if vendor == "sec" else "Try"
        return f"The vendor refuses this machine. {contact} from another network."
    return "That is not the answer we know. If it lasts, upgrade tickerbook or use TICKERBOOK_DISABLED_SOURCES."


def _left_out(diagnoses: list[Diagnosis], probes: dict[str, Probe]) -> Iterator[Diagnosis]:
    """One line for the sources of a vendor that are left out for the same reason."""
    groups: dict[tuple[str, str], list[str]] = {}
    for diagnosis in diagnoses:
        groups.setdefault((probes[diagnosis.check].vendor, diagnosis.detail), []).append(diagnosis.check)
    for (vendor, reason), names in groups.items():
        yield Diagnosis(names[0] if len(names) == 1 else f"{vendor} ({len(names)} sources)", "off", reason)
