"""The datasets with their terms, and what their licence settings allow."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from tickerbook import clock
from tickerbook.choices import not_a_choice
from tickerbook.errors import TickerbookError
from tickerbook.rates.sources.registry import all_datasets, registry
from tickerbook.rates.tables.datasets import state_of
from tickerbook.rates.tables.versions import newest_days
from tickerbook.warehouse.connection import Connection, scalar


class DatasetLine(NamedTuple):
    dataset: str
    vendor: str
    licence: str
    priority: int
    subjects: list[str]
    history_start: date
    newest_day: date | None
    answered_at: datetime | None
    feed_delay: timedelta | None
    attribution: str
    terms: str


def dataset_lines(conn: Connection) -> list[DatasetLine]:
    lines = []
    for declaration in (dataset.declaration for dataset in all_datasets()):
        state = state_of(conn, declaration)
        lines.append(
            DatasetLine(
                dataset=declaration.key,
                vendor=declaration.vendor,
                licence=state.licence,
                priority=state.priority,
                subjects=list(declaration.releases),
                history_start=declaration.history(clock.now()).first,
                newest_day=max(newest_days(conn, declaration.key).values(), default=None),
                answered_at=state.answered_at,
                feed_delay=state.feed_delay and timedelta(seconds=round(state.feed_delay.total_seconds())),
                attribution=declaration.attribution,
                terms=declaration.terms,
            )
        )
    return lines


def carriers(conn: Connection, subject: str) -> list[tuple[str, str]]:
    """The installed datasets that carry a subject, by priority, each with its licence setting."""
    declarations = [dataset.declaration for dataset in all_datasets() if subject in dataset.declaration.releases]
    states = {declaration.key: state_of(conn, declaration) for declaration in declarations}
    return [(key, states[key].licence) for key in sorted(states, key=lambda key: (states[key].priority, key))]


def require_served(conn: Connection, subject: str, dataset: str | None) -> None:
    """An empty answer must not pass for a publisher's silence where the operator has switched the source off."""
    licences = dict(carriers(conn, subject))
    if dataset:
        stored = scalar(conn, "SELECT licence FROM rates.datasets WHERE dataset = %s", [dataset])
        if dataset not in registry().datasets and not stored:
            raise not_a_choice("dataset", dataset, licences or registry().datasets)
        if dataset not in licences and dataset in registry().datasets:
            raise TickerbookError(f"{dataset!r} does not carry {subject}. These do: {', '.join(licences) or 'none'}")
        licences = {dataset: licences.get(dataset, stored)}
    if set(licences.values()) == {"off"}:
        raise TickerbookError(
            f"{subject} is not served: the licence of {' and '.join(licences)} is set to off. "
            "Change it with: tickerbook rates configure"
        )


def attributions(conn: Connection, datasets: Iterable[str]) -> list[str]:
    query = "SELECT array_agg(DISTINCT attribution) FROM rates.datasets WHERE dataset = ANY(%s)"
    return scalar(conn, query, [list(datasets)]) or []
