"""Writes the two reference pages from the DAGs and from the warehouse's own comments. Run it with `make docs`."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tickerbook.areas import our_schemas
from tickerbook.local.airflow_home import SINGLE_RUNS, airflow_home
from tickerbook.local.warehouse import open_warehouse
from tickerbook.settings import Settings
from tickerbook.warehouse.connection import Connection, connect

DOCS = Path(__file__).parent
GUIDE = DOCS / "guide"
REFERENCE = DOCS / "reference"


def dags_page(dags: Mapping[str, Any]) -> str:
    ordered = [dags[dag_id] for dag_id in sorted(dags)]
    overview = [(f"[`{dag.dag_id}`](#{dag.dag_id})", _schedule(dag), dag.description) for dag in ordered]
    parts = [
        "# DAGs",
        "`make docs` writes this page from the DAG files. Schedules are cron, and all times are New York's.",
    ]
    parts.append(_table(["DAG", "When", "Does"], overview))
    for dag in ordered:
        params = [(f"`{name}`", *_param(dag.params.get_param(name))) for name in dag.params]
        parts += [f"## {dag.dag_id}", dag.doc_md.strip().rpartition("\n\n")[0], f"Tasks: {_stages(dag)}"]
        parts.append(_table(["Param", "Default", "Meaning"], params))
    return "\n\n".join(parts) + "\n"


def tables_page(conn: Connection) -> str:
    parts = ["# Tables", "`make docs` writes this page from the warehouse's comments, which `psql`'s `\\d+` shows too."]
    for schema in our_schemas().names:
        (about,) = conn.execute("SELECT obj_description(%s::regnamespace)", [schema]).fetchone() or ("",)
        parts += [f"## {schema}", about]
        functions = conn.execute(
            """SELECT format('`%%s.%%s(%%s)`', %(schema)s::text, proname, pg_get_function_identity_arguments(oid)),
                      obj_description(oid)
               FROM pg_proc WHERE pronamespace = %(schema)s::regnamespace
               AND obj_description(oid) NOT LIKE 'Internal.%%' ORDER BY 1""",
            {"schema": schema},
        ).fetchall()
        parts += [_table(["Function", "Gives"], functions)] if functions else []
        parts += _relations(conn, schema)
    return "\n\n".join(parts) + "\n"


def _relations(conn: Connection, schema: str) -> Iterable[str]:
    relations = conn.execute(
        """SELECT oid, relname, obj_description(oid) FROM pg_class WHERE relnamespace = %s::regnamespace
           AND relkind IN ('r', 'v') AND obj_description(oid) NOT LIKE 'Internal.%%' ORDER BY oid""",
        [schema],
    ).fetchall()
    described: dict[str, list[Any]] = {}
    for oid, name, about in relations:
        columns = conn.execute(
            """SELECT '`' || attname || '`', format_type(atttypid, atttypmod), col_description(attrelid, attnum)
               FROM pg_attribute WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum""",
            [oid],
        ).fetchall()
        base = next((other for other, theirs in described.items() if set(theirs) <= set(columns)), None)
        described[name] = columns
        own = [column for column in columns if base is None or column not in described[base]]
        yield f"### {schema}.{name}"
        yield about + (f" It has the columns of `{schema}.{base}`{', and:' if own else '.'}" if base else "")
        yield from [_table(["Column", "Type", "Meaning"], own)] if own else []


def _schedule(dag: Any) -> str:
    timetables = getattr(dag.timetable, "timetables", [dag.timetable])
    return ", ".join(f"`{each.expression}`" for each in timetables if hasattr(each, "expression")) or "manual"


def _param(param: Any) -> tuple[str, str]:
    return "" if param.value is None else f"`{param.value}`", param.description


def _stages(dag: Any) -> str:
    def depth(task: Any) -> int:
        return 1 + max(map(depth, task.upstream_list), default=0)

    stages = [[task.task_id for task in dag.tasks if depth(task) == level] for level in range(1, len(dag.tasks) + 1)]
    return " → ".join(", ".join(f"`{task_id}`" for task_id in sorted(stage)) for stage in stages if stage)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), database_url=None)
        with open_warehouse(settings) as url, connect(url) as conn:
            (REFERENCE / "tables.md").write_text(tables_page(conn), encoding="utf-8")
            os.environ.update(airflow_home(settings, SINGLE_RUNS).environment)
            from tickerbook.orchestration.single_run import dag_bag

            (REFERENCE / "dags.md").write_text(dags_page(dag_bag().dags), encoding="utf-8")


if __name__ == "__main__":
    main()
