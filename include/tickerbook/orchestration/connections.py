"""Airflow's Connections, which come before the settings."""

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.sdk.log import mask_secret
from pydantic import SecretStr

from tickerbook.settings import KEYED_VENDORS, Settings, load_settings

WAREHOUSE_CONNECTION = "tickerbook"


def airflow_settings() -> Settings:
    """The settings, with the warehouse and the keys that Airflow's Connections give."""
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    given = {
        f"{vendor}_api_key": SecretStr(connection.password)
        for vendor in KEYED_VENDORS
        if (connection := _find(vendor)) and connection.password
    }
    if has_warehouse_connection():
        given["database_url"] = SecretStr(PostgresHook(WAREHOUSE_CONNECTION).get_uri())
    settings = load_settings().model_copy(update=given)
    for secret in settings.secrets():
        mask_secret(secret)
    return settings


def has_warehouse_connection() -> bool:
    return _find(WAREHOUSE_CONNECTION) is not None


def _find(conn_id: str) -> Connection | None:
    try:
        connection: Connection = Connection.get(conn_id)
    except AirflowNotFoundException:
        return None
    return connection
