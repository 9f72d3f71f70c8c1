"""Sends an alarm to a WeCom or Feishu group, through its robot."""

from airflow.sdk import Connection
from apprise.plugins.feishu import NotifyFeishu
from apprise.plugins.wecombot import NotifyWeComBot

from powerdag_airflow.core import connections
from powerdag_airflow.notifications.base import TIMEOUT_SECONDS, AlarmNotifier, NotSent
from powerdag_airflow.runs.alarm import Alarm


class _RobotNotifier(AlarmNotifier):
    service: type[NotifyWeComBot | NotifyFeishu]

    def __init__(self, *, conn_id: str) -> None:
        super().__init__()
        self.conn_id = conn_id

    def send(self, alarm: Alarm) -> None:
        connection = Connection.get(self.conn_id)
        if not (key := (connection.password or "").strip()):
            raise NotSent(f'the password of connection "{self.conn_id}" should be the key in the robot\'s address')
        address = self.service.notify_url
        if connection.host:  # Such as Lark's, or a company's own WeCom.
            origin = str(connections.url_of(connection, scheme="https").copy_with(raw_path=b"/"))
            address = origin + address.split("/", 3)[3]
        service = type(self.service.__name__, (self.service,), {"notify_url": address})
        robot = service(key, rto=TIMEOUT_SECONDS, overflow="truncate")
        # Both read angle brackets as mentions and links.
        if not robot.notify(body=alarm.text.replace("<", "＜")):
            raise NotSent(f"{self.service.service_name} did not take the message")


class WeComNotifier(_RobotNotifier):
    """See docs/alarms.md.

    :param conn_id: a connection whose password is the robot's key.
    """

    service = NotifyWeComBot


class FeishuNotifier(_RobotNotifier):
    """See docs/alarms.md.

    :param conn_id: a connection whose password is the token at the end of the robot's address.
    """

    service = NotifyFeishu
