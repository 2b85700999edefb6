"""What `tickerbook doctor` asks about prices."""

from tickerbook.core.source import Probe
from tickerbook.prices.sources.registry import SOURCES


def probes() -> list[Probe]:
    return [Probe(source.name, source.vendor, source.probe) for source in SOURCES if source.probe]
