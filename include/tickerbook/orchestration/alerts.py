"""Telling somebody, by mail or chat, why a task has failed for good."""

from airflow.sdk import Context

LONGEST_REASON = 3000


def send_alert(context: Context) -> None:
    """An `on_failure_callback`. It needs no warehouse, whose loss may be the very failure."""
    from tickerbook.orchestration.connections import airflow_settings
    from tickerbook.settings import KEYED_VENDORS
    from tickerbook.transport.redaction import redact

    settings = airflow_settings()
    if settings.alert_url is None:
        return
    from airflow.providers.apprise.notifications.apprise import AppriseNotifier
    from apprise import AppriseConfig, NotifyType

    ti, keys = context["ti"], filter(None, map(settings.key, KEYED_VENDORS))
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
    notifier.notify(context)  # type: ignore[no-untyped-call]
