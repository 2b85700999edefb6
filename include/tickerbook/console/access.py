"""Who may see the console, who may change things in it, and its way to the warehouse."""

import hashlib
import hmac
from collections.abc import Iterator
from typing import Annotated

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import AccessView
from airflow.api_fastapi.core_api.security import get_user
from airflow.configuration import conf
from fastapi import Depends, Form, Header, HTTPException

from tickerbook.local.warehouse import open_warehouse
from tickerbook.orchestration.connections import airflow_settings
from tickerbook.warehouse.connection import Connection, connect

User = Annotated[BaseUser, Depends(get_user)]


class ForbiddenError(HTTPException):
    """The user is logged in, and may not do this. Airflow's own 403 means a login that is no longer valid."""


def require_viewer(user: User) -> None:
    if not get_auth_manager().is_authorized_view(access_view=AccessView.WEBSITE, user=user):
        raise ForbiddenError(403, "Your role may not see this page.")


def may_edit(user: BaseUser) -> bool:
    """Whoever may pause any DAG may also close an issue."""
    return get_auth_manager().is_authorized_dag(method="PUT", user=user)


def form_token(user: BaseUser) -> str:
    """Another site can make a browser post with its cookie, but cannot read this from our page."""
    secret = conf.get_mandatory_value("api", "secret_key")
    return hmac.new(secret.encode(), f"tickerbook:{user.get_id()}".encode(), hashlib.sha256).hexdigest()


def require_editor(
    user: User, token: Annotated[str, Form()] = "", sec_fetch_site: Annotated[str, Header()] = "same-origin"
) -> BaseUser:
    if not may_edit(user):
        raise ForbiddenError(403, "Closing an issue needs a role that may edit DAGs.")
    if sec_fetch_site != "same-origin" or not hmac.compare_digest(token.encode(), form_token(user).encode()):
        raise ForbiddenError(403, "That request did not come from the console. Reload the page and try again.")
    return user


def warehouse() -> Iterator[Connection]:
    with open_warehouse(airflow_settings()) as url, connect(url) as conn:
        conn.execute("SET statement_timeout = '30s'")
        yield conn


Warehouse = Annotated[Connection, Depends(warehouse)]
