"""The sandbox's vendors, and with them the two that need a key, which the demo never has."""

from typing import NamedTuple

from tests.keyed.eodhd import EODHD, Eodhd
from tests.keyed.fmp import FMP, Fmp
from tickerbook.sandbox.bitstamp import Bitstamp
from tickerbook.sandbox.identifiers import IdentifierRegistry
from tickerbook.sandbox.openfigi import OpenFigi
from tickerbook.sandbox.vendors import serve_keyless


class Vendors(NamedTuple):
    registry: IdentifierRegistry
    fmp: Fmp
    eodhd: Eodhd
    openfigi: OpenFigi
    bitstamp: Bitstamp


def serve_vendors(sandbox, market):
    """Any key is accepted."""
    openfigi, bitstamp = serve_keyless(sandbox, market)
    vendors = Vendors(openfigi.registry, Fmp(openfigi.registry), Eodhd(openfigi.registry), openfigi, bitstamp)
    sandbox.serve(FMP, vendors.fmp)
    sandbox.serve(EODHD, vendors.eodhd)
    return vendors
