"""A table's two tasks, `FetchOperator(table=...) >> LandOperator(table=...)`, which run its spec's pipeline."""

from typing import Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowSkipException

from tickerbook import clock
from tickerbook.core.spec import TableSpec
from tickerbook.orchestration.tasks import emit_changed, opens_unread, run_params, table_asset, task_run


class FetchOperator(BaseOperator):
    """Asks the table's sources and archives their answers. It skips if a required one is unread."""

    def __init__(self, *, table: TableSpec, is_build: bool = False, **kwargs: Any) -> None:
        task_id = f"{'build' if is_build else 'update'}_{table.short_name}"
        super().__init__(task_id=task_id, on_failure_callback=opens_unread(table.name), **kwargs)
        self.table, self.is_build = table, is_build

    def execute(self, context: Context) -> dict[str, Any]:
        pipeline = self.table.load_pipeline()
        with task_run(skip_if_unread=True) as run:
            fetched = pipeline.fetch(run, pipeline.options(is_build=self.is_build, **run_params()))
        if fetched is None:
            raise AirflowSkipException(f"{self.table.name} has never been built. Run its build first.")
        return fetched.model_dump(mode="json")


class LandOperator(BaseOperator):
    """Lands what the task before it fetched, and emits an Asset for each table that changed."""

    def __init__(self, *, table: TableSpec, is_build: bool = False, **kwargs: Any) -> None:
        super().__init__(
            task_id=f"{'write' if is_build else 'land'}_{table.short_name}",
            on_failure_callback=opens_unread(table.name),
            outlets=[table_asset(name) for name in dict.fromkeys([table.name, *table.also_writes])],
            **kwargs,
        )
        self.table = table

    def execute(self, context: Context) -> None:
        from tickerbook.core.fetch import FetchResult
        from tickerbook.core.receipts import changed_by

        (fetch_id,) = self.upstream_task_ids
        fetched = FetchResult.model_validate(context["ti"].xcom_pull(task_ids=fetch_id))
        with task_run() as run:
            began_at = clock.now()
            self.table.load_pipeline().land(run, fetched)
            emit_changed(changed_by(run, since=began_at))
