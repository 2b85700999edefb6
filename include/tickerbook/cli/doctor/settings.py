"""Settings that are valid, and still not what the operator meant."""

import os
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain

from dotenv import dotenv_values

from tickerbook.cli.doctor.diagnoses import Diagnosis
from tickerbook.settings import ENV_FILE_SETTING, KEYED_VENDORS, Settings, env_files

NAMES = {
    *(str(field.validation_alias or f"TICKERBOOK_{name.upper()}") for name, field in Settings.model_fields.items()),
    *(ENV_FILE_SETTING, "TICKERBOOK_PORT"),
}
_PREFIXES = ("TICKERBOOK_", *(f"{vendor.upper()}_" for vendor in KEYED_VENDORS))
_SECRET_ENDINGS = ("_KEY", "_PASSWORD", "_SECRET", "_TOKEN", "_DATABASE_URL")


def check(settings: Settings, *, send_alert: bool) -> Iterator[Diagnosis]:
    files = {file: dotenv_values(file) for file in env_files() if file.is_file()}
    yield Diagnosis("values", "ok", f"from {' and '.join(['the environment', *map(str, files)])}")
    for file, values in files.items():
        if file.stat().st_mode & 0o004 and any(values[name] for name in values if name.endswith(_SECRET_ENDINGS)):
            yield Diagnosis(
                "secrets", "warning", f"every user can read the secrets in {file}", f"Run: chmod 600 {file}"
            )
    for name in sorted({name.upper() for name in chain(os.environ, *files.values())} - NAMES):
        if name.startswith(_PREFIXES) and (meant := get_close_matches(name, NAMES, 1, cutoff=0.8)):
            yield Diagnosis("names", "warning", f"{name} is not a setting", f"Did you mean {meant[0]}?")
    yield _contact(settings)
    yield _alerts(settings, send=send_alert)
    if settings.sources_url:
        detail = "requests go to TICKERBOOK_SOURCES_URL, not to the vendors"
        yield Diagnosis("mirror", "warning", detail, "Unset it, unless it is your mirror.")


def _contact(settings: Settings) -> Diagnosis:
    if settings.is_disabled("sec"):
        return Diagnosis("contact", "off", "not needed, since the SEC is switched off")
    if "@" in (settings.contact or ""):
        return Diagnosis("contact", "ok", settings.contact or "")
    detail = "the SEC requires a name and an email address, and renames need the SEC"
    return Diagnosis("contact", "failed", detail, "Set TICKERBOOK_CONTACT='Your Name you@example.com'.")


def _alerts(settings: Settings, *, send: bool) -> Diagnosis:
    if settings.alert_url is None:
        return Diagnosis("alerts", "failed" if send else "off", "TICKERBOOK_ALERT_URL is not set, so nobody is told")
    from apprise import Apprise

    if not (receivers := Apprise(settings.alert_url.get_secret_value())):
        advice = "Write it as Apprise does, such as mailtos://USER:PASSWORD@example.com"
        return Diagnosis("alerts", "failed", "TICKERBOOK_ALERT_URL names no service that Apprise knows", advice)
    services = ", ".join(str(receiver.service_name) for receiver in receivers)
    if not send:
        return Diagnosis("alerts", "ok", f"by {services}", "To try it: tickerbook doctor --send-alert")
    if receivers.notify("Alerts reach you here.", "tickerbook: a trial"):
        return Diagnosis("alerts", "ok", f"a trial was delivered by {services}")
    return Diagnosis("alerts", "failed", f"a trial by {services} was not delivered", "Check its host and its password.")
