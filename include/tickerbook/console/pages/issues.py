"""Filtering issues, reading their evidence, and closing them."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from tickerbook.console.access import User, Warehouse, form_token, may_edit, require_editor
from tickerbook.console.paging import SIZE, read_page
from tickerbook.console.rendering import query, records, render
from tickerbook.console.runs import run_addresses
from tickerbook.core.issue_search import IssueFilter, find_issues, open_ids
from tickerbook.core.issues import close_or_add_note
from tickerbook.errors import TickerbookError
from tickerbook.warehouse.connection import scalar

router = APIRouter()


@router.get("/issues")
def issues(
    conn: Warehouse,
    user: User,
    kind: str = "",
    table: str = "",
    show: Literal["", "actionable", "open", "all"] = "",
    page: int = 1,
    closed: int | None = None,
    late: int = 0,
    late_ids: str = "",
    noted: bool = False,
    note: str = "",
) -> Response:
    """The last five parameters are the outcome of `close`, which sends the browser here."""
    needing_a_person = IssueFilter(kind=kind or None, table=table or None, never_info=True)
    all_open = replace(needing_a_person, never_info=False, with_info=True)
    filters = {"actionable": needing_a_person, "open": all_open, "all": replace(all_open, with_closed=True)}
    counts = {name: len(open_ids(conn, filters[name])) for name in ("actionable", "open")}
    shown = show or ("actionable" if counts["actionable"] else "open")
    wanted = filters[shown]
    found = read_page(partial(find_issues, conn, wanted, in_full=True), page)
    choices = {
        column: scalar(conn, f"SELECT array_remove(array_agg(DISTINCT {column}), NULL) FROM ops.issues") or []
        for column in ("kind", "table_name")
    }
    closed_first = IssueFilter(_ids(late_ids), with_closed=True)
    return render(
        "issues",
        page=found,
        runs=run_addresses(issue["evidence"].get("run_id") for issue in found.rows if issue["evidence"]),
        open_ids=open_ids(conn, wanted),
        counts=counts,
        choices=choices,
        chosen={"kind": kind, "table": table, "show": shown},
        closed=closed,
        late=late,
        late_issues=records(find_issues(conn, closed_first, SIZE, in_full=True)) if closed_first.ids else [],
        noted=noted,
        note=note,
        token=form_token(user) if may_edit(user) else None,
    )


@router.post("/issues")
def close(
    request: Request,
    user: Annotated[BaseUser, Depends(require_editor)],
    conn: Warehouse,
    issue_id: Annotated[list[str], Form(default_factory=list)],
    note: Annotated[str, Form(max_length=500)] = "",
) -> Response:
    """The box for all pages holds the ids that matched when it was shown, so no newer issue is closed unseen."""
    ticked = _ids(",".join(issue_id))
    note = note.strip()
    closing = close_or_add_note(conn, ticked, user.get_name(), note)
    outcome = query(
        request.query_params,
        closed=str(closing.closed),
        late=len(closing.already_closed),
        late_ids=",".join(map(str, closing.already_closed[:SIZE])),
        noted=bool(note and closing.already_closed),
        note="" if ticked else note,  # A note that went to no issue is put back in its field.
    )
    return RedirectResponse(f"issues?{outcome}", status_code=303)


def _ids(text: str) -> list[int]:
    try:
        return [int(each) for each in text.split(",") if each]
    except ValueError:
        raise TickerbookError("An issue's id is a whole number.") from None
