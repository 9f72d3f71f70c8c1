"""One app on a PowerJob server, 4.3 or 5.x: its OpenAPI, and the few console calls that the OpenAPI lacks."""

import hashlib
import json
import ssl
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import httpx

from powerdag_airflow.core import connections
from powerdag_airflow.core.errors import BadInput, JobFailed, PowerDagError

Entity = dict[str, Any]
"""A job, workflow or run as JSON."""

_NOT_LOGGED_IN = ("-100", "UserNotLoggedIn")
_PAGE_SIZE = 200


class Refused(PowerDagError):
    """The server answered, and the answer was no."""


class Unreachable(PowerDagError):
    """The request reached no server, or none that is working."""


class NoAnswer(Unreachable):
    """The request was sent and may have been carried out."""


class _NoSuchPath(Refused):
    pass


@dataclass(frozen=True)
class Settings:
    """Where the server is, and how to log in to it."""

    urls: tuple[str, ...]
    app_name: str
    password: str = field(default="", repr=False)
    console_user: str = ""
    console_password: str = field(default="", repr=False)
    ca_file: str = ""

    @classmethod
    def of(cls, connection: Any) -> "Settings":
        """Read an Airflow connection."""
        name = f'connection "{connection.conn_id}"'
        hosts = [host.strip() for host in (connection.host or "").split(",") if host.strip()]
        if not hosts or not connection.login:
            raise BadInput(f"{name} needs a host, and the PowerJob app's name as its login")
        try:
            urls = [connections.url_of(connection, host, port=7700) for host in hosts]
        except JobFailed as error:
            raise BadInput(str(error)) from None
        if any(url.userinfo for url in urls):
            raise BadInput(f"{name} needs a host with no login in it")
        extra = {key: str(value) for key, value in connection.extra_dejson.items() if value is not None}
        return cls(
            tuple(str(url).rstrip("/") for url in urls),
            connection.login.strip(),
            connection.password or "",
            extra.get("console_user", ""),
            extra.get("console_password", ""),
            extra.get("ca_file", ""),
        )


class Client:
    """Calls raise Refused or Unreachable. It logs in when first used, and may be shared between threads."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        try:
            trust = ssl.create_default_context(cafile=settings.ca_file) if settings.ca_file else True
        except OSError as error:
            raise BadInput(f'"ca_file" {settings.ca_file} cannot be read: {error}') from None
        self._http = httpx.Client(timeout=httpx.Timeout(30, connect=5), verify=trust)
        self._app_id: int | None = None
        self._token = ""
        self._console_token = ""

    @property
    def app_id(self) -> int:
        return self._app_id or self.log_in()

    def log_in(self) -> int:
        """Check the app's password, and return the app's id."""
        name, password = self.settings.app_name, self.settings.password
        digest = hashlib.md5(password.encode(), usedforsecurity=False).hexdigest()
        # The server hashes its copy in its own locale's encoding, so only ASCII is sure to give the same digest.
        sent, method = (digest, "md5") if password and password.isascii() else (password, "none")
        try:
            try:
                body = {"appName": name, "encryptedPassword": sent, "encryptType": method}
                grant = _data(self._send("POST", "/openApi/authApp", json=body))
                self._token, app_id = grant["token"], grant["appId"]
            except _NoSuchPath:  # Before 5.1 there are no tokens.
                form = {"appName": name, "password": password} if password else {"appName": name}
                app_id = _data(self._send("POST", "/openApi/assert", data=form))
        except _NoSuchPath:
            raise
        except Refused as error:
            raise Refused(f'cannot log in to PowerJob as app "{name}": {_without(error, password, digest)}') from None
        self._app_id = int(app_id)
        return self._app_id

    def call(self, method: str, body: object = None, **form: object) -> Any:
        """Call `/openApi/<method>` with a JSON body, or else with form fields and the app's id."""
        app_id = self.app_id
        content = {"data": {"appId": app_id, **form}} if body is None else {"json": body}

        def send() -> httpx.Response:
            headers = {"X-POWERJOB-APP-ID": str(app_id), "X-POWERJOB-ACCESS-TOKEN": self._token}
            return self._send("POST", f"/openApi/{method}", headers=headers, **content)

        response = send()
        # Only a call that was turned away before it ran is sent twice.
        if response.headers.get("X-POWERJOB-AUTH-PASSED") == "false":
            self.log_in()
            response = send()
        return _data(response)

    def console(self, path: str, body: Entity) -> Any:
        """Post to the console's API, which is open in 4.3 and needs a user in 5.x."""
        return self._console("POST", path, json={"appId": self.app_id, **body})

    def console_get(self, path: str, **query: object) -> Any:
        return self._console("GET", path, params={"appId": self.app_id, **query})

    def _console(self, method: str, path: str, **request: Any) -> Any:
        def send() -> Any:
            # 5.0 reads the header's older name.
            headers = {"AppId": str(self.app_id), "PowerJwt": self._console_token, "Power_jwt": self._console_token}
            return _data(self._send(method, path, headers=headers, **request))

        try:
            return send()
        except Refused as error:
            if not any(sign in str(error) for sign in _NOT_LOGGED_IN):
                raise
        self._log_in_to_console()
        return send()

    def _log_in_to_console(self) -> None:
        user, password = self.settings.console_user, self.settings.console_password
        if not user:
            raise Refused(
                "this server lists workflows only to a console user; "
                'add "console_user" and "console_password" to the connection\'s extras, or name workflows by id'
            )
        body = {"loginType": "PWJB", "originParams": json.dumps({"username": user, "password": password})}
        try:
            self._console_token = _data(self._send("POST", "/auth/thirdPartyLoginDirect", json=body))["jwtToken"]
        except Refused as error:
            raise Refused(f'cannot log in to the console as "{user}": {_without(error, password)}') from None

    def hello(self) -> Entity:
        """The server's clock and time zone."""
        return dict(_data(self._send("GET", "/server/hello")))

    def job(self, job_id: int) -> Entity:
        return dict(self.call("fetchJob", jobId=job_id))

    def workflow(self, workflow_id: int) -> Entity:
        return dict(self.call("fetchWorkflow", workflowId=workflow_id))

    def workflows(self) -> Iterator[Entity]:
        """Every workflow of the app that is not deleted. Their nodes hold ids alone."""
        index, pages = 0, 1
        while index < pages:
            page = self.console("/workflow/list", {"index": index, "pageSize": _PAGE_SIZE})
            yield from page["data"] or ()
            index, pages = index + 1, page["totalPages"]

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        faults = []
        for url in self.settings.urls:
            try:
                return self._http.request(method, url + path, **request)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                faults.append(f"{url}: {error}")
            except httpx.HTTPError as error:
                raise NoAnswer(f"no answer from PowerJob at {url}{path}: {error or type(error).__name__}") from None
        raise Unreachable("cannot reach PowerJob at " + "; ".join(faults))


def _data(response: httpx.Response) -> Any:
    answer = f"{response.url} answered with HTTP {response.status_code}"
    if response.is_server_error:
        raise NoAnswer(answer)
    try:
        reply = response.json()
    except ValueError:
        reply = None
    if not isinstance(reply, dict) or "success" not in reply:
        kind = _NoSuchPath if response.status_code in (404, 405) else Refused
        raise kind(f"{answer}, not as PowerJob does; check the connection's host, port and schema")
    if not reply["success"]:
        raise Refused("PowerJob says: " + str(reply.get("message") or reply.get("code")).partition("\n")[0][:500])
    return reply.get("data")


def _without(error: Exception, *secrets: str) -> str:
    """The error's text with these secrets hidden. `masking.mask` would miss one as short as 123."""
    text = str(error)
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return text


@lru_cache(maxsize=32)
def client_for(settings: Settings) -> Client:
    """One client for each login, so that polls share a token and a socket."""
    return Client(settings)


def connect(conn_id: str) -> Client:
    return client_for(Settings.of(connections.get(conn_id)))
