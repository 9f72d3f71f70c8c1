"""Mails an alarm through Airflow's SMTP provider."""

import html
from collections.abc import Sequence

from airflow.providers.smtp.hooks.smtp import SmtpHook

from powerdag_airflow.notifications.base import AlarmNotifier
from powerdag_airflow.runs.alarm import Alarm


class MailNotifier(AlarmNotifier):
    """See docs/alarms.md.

    :param to: the recipients' addresses.
    :param conn_id: an SMTP connection, with the sender as `from_email` in its extra.
    """

    def __init__(self, *, to: str | Sequence[str], conn_id: str = "smtp_default") -> None:
        super().__init__()
        self.to = to
        self.conn_id = conn_id

    def send(self, alarm: Alarm) -> None:
        body = f'<pre style="white-space: pre-wrap">{html.escape(alarm.text)}</pre>'
        with SmtpHook(self.conn_id) as hook:
            hook.send_email_smtp(to=self.to, subject=alarm.title, html_content=body)
