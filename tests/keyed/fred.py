"""FRED's API, which answers with the same values as its keyless download."""

from datetime import date

from tickerbook.rates.sources.fred import TENORS
from tickerbook.sandbox.server import json_reply

FRED_API = "api.stlouisfed.org"


def serve_fred_api(sandbox, values):
    def answer(call):
        first, last = (date.fromisoformat(call.query[f"observation_{edge}"]) for edge in ("start", "end"))
        found = values("fred", "UST_PAR", TENORS[call.query["series_id"]], first, last)
        return json_reply({"observations": [{"date": str(day), "value": str(value)} for day, value in found.items()]})

    sandbox.serve(FRED_API, answer)
