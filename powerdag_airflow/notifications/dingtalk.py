"""Sends an alarm to a DingTalk group, through its custom robot."""

import base64
import hmac
import time
from collections.abc import Sequence

from airflow.sdk import Connection

from powerdag_airflow.core import connections
from powerdag_airflow.notifications.base import AlarmNotifier, NotSent, post
from powerdag_airflow.runs.alarm import Alarm

HOST = "https://oapi.dingtalk.com"


class DingTalkNotifier(AlarmNotifier):
    """See docs/alarms.md.

    :param conn_id: a connection whose password is the robot's access token, with its signing secret as `secret` in
        the extra. Its host may be left blank.
    :param at_mobiles: the phone numbers of the members to mention.
    """

    def __init__(self, *, conn_id: str, at_mobiles: Sequence[str] = ()) -> None:
        super().__init__()
        self.conn_id = conn_id
        self.at_mobiles = at_mobiles

    def send(self, alarm: Alarm) -> None:
        connection = Connection.get(self.conn_id)
        url = connections.url_of(connection, connection.host or HOST, "https")
        if url.path == "/":
            url = url.copy_with(path="/robot/send")
        if connection.password:
            url = url.copy_set_param("access_token", connection.password.strip())
        if "access_token" not in url.params:
            raise NotSent(f'the password of connection "{self.conn_id}" should be the robot\'s access token')
        if secret := str(connection.extra_dejson.get("secret") or "").strip():
            now = round(time.time() * 1000)
            sign = base64.b64encode(hmac.digest(secret.encode(), f"{now}\n{secret}".encode(), "sha256")).decode()
            url = url.copy_merge_params({"timestamp": now, "sign": sign})
        # Plain text: in Markdown, a job's result could add links and images.
        message = {"msgtype": "text", "text": {"content": alarm.text}, "at": {"atMobiles": list(self.at_mobiles)}}
        answer = post(url, message).json()
        if answer.get("errcode") != 0:  # A refusal comes with status 200 too.
            raise NotSent(f"DingTalk refused the message: {answer.get('errcode')} {answer.get('errmsg')}")
