"""Posts an alarm as JSON, with PowerJob's fields."""

from airflow.sdk import Connection

from powerdag_airflow.core import connections
from powerdag_airflow.notifications.base import AlarmNotifier, post
from powerdag_airflow.runs.alarm import Alarm


class WebhookNotifier(AlarmNotifier):
    """See docs/alarms.md.

    :param conn_id: an HTTP connection. Its host is the URL, its login and password are basic authentication (a
        password alone is a bearer token), and its extra holds headers.
    """

    def __init__(self, *, conn_id: str) -> None:
        super().__init__()
        self.conn_id = conn_id

    def send(self, alarm: Alarm) -> None:
        connection = Connection.get(self.conn_id)
        headers = {name: str(value) for name, value in connection.extra_dejson.items()}
        auth = (connection.login, connection.password or "") if connection.login else None
        if connection.password and not auth:
            headers["Authorization"] = f"Bearer {connection.password}"
        post(connections.url_of(connection, scheme="https"), alarm.to_json(), headers=headers, auth=auth)
