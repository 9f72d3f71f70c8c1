"""The `powerjob` connection type."""

from typing import Any

from airflow.sdk import BaseHook

from powerdag_airflow.core.errors import PowerDagError
from powerdag_airflow.powerjob import DEFAULT_CONN_ID
from powerdag_airflow.powerjob.client import Client, Settings, client_for


class PowerJobHook(BaseHook):
    """One app on a PowerJob server, 4.3 or 5.x. docs/powerjob-server.md describes the connection.

    :param powerjob_conn_id: a connection whose login and password are the app's name and password
    """

    conn_name_attr = "powerjob_conn_id"
    default_conn_name = DEFAULT_CONN_ID
    conn_type = "powerjob"
    hook_name = "PowerJob"

    def __init__(self, powerjob_conn_id: str = DEFAULT_CONN_ID, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.powerjob_conn_id = powerjob_conn_id

    def get_conn(self) -> Client:
        return client_for(Settings.of(self.get_connection(self.powerjob_conn_id)))

    def call(self, method: str, body: object = None, **form: object) -> Any:
        """Call `/openApi/<method>` with a JSON body or with form fields, and return the reply's data."""
        return self.get_conn().call(method, body, **form)

    def test_connection(self) -> tuple[bool, str]:
        try:
            client = self.get_conn()
            return True, f'Logged in as app "{client.settings.app_name}", whose id is {client.log_in()}'
        except PowerDagError as error:
            return False, str(error)

    @classmethod
    def get_ui_field_behaviour(cls) -> dict[str, Any]:
        return {
            "hidden_fields": [],
            "relabeling": {"login": "App name", "password": "App password", "schema": "Scheme"},
            "placeholders": {"host": "powerjob.example.com", "port": "7700", "schema": "http"},
        }
