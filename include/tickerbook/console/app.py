"""The console's routes. A plugin's routes are open by default, so the whole app requires Airflow's login."""

from pathlib import Path

import psycopg
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

from tickerbook.console.access import ForbiddenError, require_viewer
from tickerbook.console.forms import NOT_STORABLE
from tickerbook.console.pages import factors, health, issues, rates, securities
from tickerbook.console.rendering import render
from tickerbook.errors import TickerbookError

STATIC = Path(__file__).parent / "static"

app = FastAPI(dependencies=[Depends(require_viewer)], openapi_url=None)
for page in (health, issues, securities, rates, factors):
    app.include_router(page.router)


@app.get("/console.css")
def stylesheet() -> Response:
    return FileResponse(STATIC / "console.css")


@app.get("/console.js")
def script() -> Response:
    return FileResponse(STATIC / "console.js")


@app.get("/controls.js")
def controls_script() -> Response:
    return FileResponse(STATIC / "controls.js")


@app.get("/chart.js")
def chart_script() -> Response:
    return FileResponse(STATIC / "chart.js")


@app.exception_handler(HTTPException)
def explain_refusal(request: Request, error: HTTPException) -> Response:
    if error.status_code in (401, 403) and not isinstance(error, ForbiddenError):
        page = f"{request.url.path}?{request.url.query}".removesuffix("?")
        return render("login", status=401, page=page, was_closing=request.method == "POST")
    return render("refusal", status=error.status_code, message=error.detail)


@app.exception_handler(TickerbookError)
def explain(_: Request, error: TickerbookError) -> Response:
    return render("error", status=400, message=str(error))


@app.exception_handler(RequestValidationError)
def explain_parameter(_: Request, error: RequestValidationError) -> Response:
    names = ", ".join(str(each["loc"][-1]) for each in error.errors())
    return render("error", status=400, message=f"This address has a missing or wrong value for: {names}.")


@app.exception_handler(psycopg.Error)
def explain_database(_: Request, error: psycopg.Error) -> Response:
    if isinstance(error, psycopg.DataError):
        return render("error", status=400, message=NOT_STORABLE)
    return render("error", status=503, message="The warehouse did not answer. `tickerbook doctor` says why.")


@app.exception_handler(Exception)
def explain_fault(_: Request, error: Exception) -> Response:
    """The error is raised again after this answer, so the API server still logs it."""
    return render("error", status=500, message="The console failed on this page. The API server's log says why.")
