"""OpenFIGI's mapping."""

import json
from dataclasses import dataclass, field
from typing import Any

from tickerbook.sandbox.identifiers import IdentifierRegistry, Identifiers, is_etf, issuer, numbered
from tickerbook.sandbox.server import Call, Reply, json_reply

OPENFIGI = "api.openfigi.com/v3/mapping"

Json = dict[str, Any]


def _sample_coins() -> dict[str, dict[str, str]]:
    return {"BTC": {"KKG000000M81": "Bitcoin"}, "ETH": {"KKG000000DV5": "Ethereum"}}


@dataclass
class OpenFigi:
    registry: IdentifierRegistry
    coins: dict[str, dict[str, str]] = field(default_factory=_sample_coins)  # By code, each FIGI's name.
    unlisted: list[Identifiers] = field(default_factory=lambda: [numbered(1), numbered(2), numbered(3)])
    knows_listings: bool = True
    keyless_jobs: int = 10

    def __call__(self, call: Call) -> Reply:
        jobs, most = json.loads(call.body), 100 if "x-openfigi-apikey" in call.headers else self.keyless_jobs
        if len(jobs) > most:
            return Reply(f"Request may only contain {most} mapping jobs.", 413)
        listed = {}
        if self.knows_listings and any(job["idType"] != "TICKER" for job in jobs):
            listed = {value: ids for ids in map(self.registry.of, self.registry.market.rows.values()) for value in ids}
        found = (self._records(job, listed) for job in jobs)
        return json_reply([{"data": data} if data else {"warning": "No identifier found."} for data in found])

    def _records(self, job: Json, listed: dict[str, Identifiers]) -> list[Json]:
        value = job["idValue"]
        if job.get("marketSecDes") == "Curncy":
            return [{"figi": figi, "name": name, "ticker": value} for figi, name in self.coins.get(value, {}).items()]
        if job["idType"] != "TICKER":
            unlisted = (ids for ids in self.unlisted if value in ids and job.get("includeUnlistedEquities"))
            return [_record(ids)] if (ids := listed.get(value) or next(unlisted, None)) else []
        row = self.registry.row_spelt(value, "openfigi") if self.knows_listings else None
        about = row and {"name": issuer(row).upper(), "securityType": "ETP" if is_etf(row) else "Common Stock"}
        return [_record(self.registry.of(row)) | about] if row and about else []


def _record(ids: Identifiers) -> Json:
    figis = {"figi": ids.figi, "compositeFIGI": ids.figi, "shareClassFIGI": ids.share_class_figi}
    return {**figis, "exchCode": "US", "marketSector": "Equity"}
