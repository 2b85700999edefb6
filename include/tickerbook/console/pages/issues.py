"""Filtering issues, reading their evidence, and closing them."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from tickerbook.console.access import User, Warehouse, form_token, may_edit, require_editor
from tickerbook.console.rendering import records, render
from tickerbook.core.issue_search import IssueFilter, find_issues
from tickerbook.core.issues import close_by_id
from tickerbook.warehouse.connection import scalar

router = APIRouter()
MOST_SHOWN = 200


@router.get("/issues")
def issues(
    conn: Warehouse,
    user: User,
    kind: str = "",
    table: str = "",
    show: Literal["actionable", "open", "all"] = "actionable",
) -> Response:
    wanted = IssueFilter(
        kind=kind or None, table=table or None, with_info=show != "actionable", with_closed=show == "all"
    )
    found = records(find_issues(conn, wanted, MOST_SHOWN + 1, with_evidence=True))
    choices = {
        column: scalar(conn, f"SELECT array_remove(array_agg(DISTINCT {column}), NULL) FROM ops.issues") or []
        for column in ("kind", "table_name")
    }
    return render(
        "issues",
        issues=found[:MOST_SHOWN],
        has_more=len(found) > MOST_SHOWN,
        choices=choices,
        chosen={"kind": kind, "table": table, "show": show},
        token=form_token(user) if may_edit(user) else None,
    )


@router.post("/issues")
def close(
    request: Request,
    user: Annotated[BaseUser, Depends(require_editor)],
    conn: Warehouse,
    issue_id: Annotated[list[int], Form(default_factory=list)],
    note: Annotated[str, Form(max_length=500)] = "",
) -> Response:
    close_by_id(conn, issue_id, user.get_name(), note)
    return RedirectResponse(f"issues?{urlencode(dict(request.query_params))}", status_code=303)
