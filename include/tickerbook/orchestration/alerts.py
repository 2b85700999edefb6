"""Telling somebody, by mail or chat, why a task has failed for good."""

import logging

from airflow.sdk import Context

from tickerbook.settings import Settings

LONGEST_REASON = 3000
LOST_ALERT = "lost_alert"


def send_alert(context: Context) -> None:
    """An `on_failure_callback`. It sends before it opens the warehouse, whose loss may be the very failure."""
    from tickerbook.orchestration.connections import airflow_settings
    from tickerbook.transport.redaction import redact

    settings = airflow_settings()
    if settings.alert_url is None:
        return
    from airflow.providers.apprise.notifications.apprise import AppriseNotifier
    from apprise import AppriseConfig, LogCapture, NotifyType

    ti, keys = context["ti"], settings.secrets()
    reason = redact(str(context.get("exception") or "It was stopped."), keys)[:LONGEST_REASON]
    config = AppriseConfig()
    config.add_config(settings.alert_url.get_secret_value(), format="text")
    notifier = AppriseNotifier(
        title=f"tickerbook: {ti.dag_id}.{ti.task_id} failed",
        body=f"{reason}\n\nRun: {context['run_id']}",
        notify_type=NotifyType.FAILURE,
        config=config,
    )
    # Calling the notifier itself would first render the body as a template, and a reason can quote a vendor.
    # It drops Apprise's result, so that only Apprise's log tells of a failure.
    with LogCapture(level=logging.WARNING) as complaints:  # type: ignore[no-untyped-call]
        notifier.notify(context)  # type: ignore[no-untyped-call]
        is_lost = bool(complaints.getvalue())
    _note_delivery(settings, f"{ti.dag_id}.{ti.task_id}", is_lost=is_lost)


def _note_delivery(settings: Settings, task: str, *, is_lost: bool) -> None:
    from tickerbook.core.issues import Issue, reconcile_issues
    from tickerbook.local.warehouse import open_warehouse
    from tickerbook.warehouse.connection import connect

    detail, action = f"The alert that {task} failed reached nobody.", "Check TICKERBOOK_ALERT_URL: tickerbook doctor"
    lost = [Issue(LOST_ALERT, "alerts", "error", detail, action=action)] if is_lost else []
    with open_warehouse(settings) as url, connect(url) as conn:
        reconcile_issues(conn, LOST_ALERT, lost, "a later alert was delivered")
