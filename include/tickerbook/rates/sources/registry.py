"""The datasets there are: ours, and those that other packages add through an entry point."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from typing import NamedTuple

from tickerbook.choices import not_a_choice
from tickerbook.rates.sources import boc, boe, ecb, fred, nyfed, treasury
from tickerbook.rates.sources.dataset import Dataset

ENTRY_POINT_GROUP = "tickerbook.rate_datasets"
BUILT_IN = (
    *(treasury.PAR, treasury.REAL, treasury.BILLS, nyfed.DATASET),
    *(ecb.SHORT_TERM_RATE, ecb.CURVES, boe.DATASET, boc.DATASET, fred.DATASET),
)


class Registry(NamedTuple):
    datasets: dict[str, Dataset]
    broken: dict[str, str]  # Entry points that gave no dataset, each with the reason.


@cache
def registry() -> Registry:
    found = Registry({dataset.key: dataset for dataset in BUILT_IN}, {})
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            dataset = entry.load()
        except Exception as error:  # Another package's fault must not stop the other publishers.
            found.broken[entry.name] = f"{entry.value} does not load: {type(error).__name__}: {error}"
            continue
        if not isinstance(dataset, Dataset):
            found.broken[entry.name] = f"{entry.value} is not a Dataset"
        elif found.datasets.setdefault(dataset.key, dataset) is not dataset:
            found.broken[entry.name] = f"{entry.value} takes the key {dataset.key}, which is in use"
    return found


def all_datasets() -> list[Dataset]:
    return list(registry().datasets.values())


def dataset_named(key: str) -> Dataset:
    if dataset := registry().datasets.get(key.strip().lower()):
        return dataset
    raise not_a_choice("dataset", key, registry().datasets)


def datasets_named(names: Iterable[str]) -> list[Dataset]:
    """A prefix names a whole family: `ecb` is `ecb_estr` and `ecb_curves`."""
    chosen: dict[str, Dataset] = {}
    for name in (name.strip().lower() for name in names):
        family = [dataset for dataset in all_datasets() if f"{dataset.key}_".startswith(f"{name}_")]
        chosen |= {dataset.key: dataset for dataset in family or [dataset_named(name)]}
    return list(chosen.values())
