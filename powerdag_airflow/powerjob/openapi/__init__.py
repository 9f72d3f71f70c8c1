"""The part of the gateway that answers services which call `powerjob-client`. It keeps no state: Airflow has it all.

Every DAG is built with `labels`, so this module loads the rest of the package only when the gateway starts.
"""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from powerdag_airflow.core.errors import BadInput

if TYPE_CHECKING:
    from starlette.routing import BaseRoute

APPS = "POWERDAG_GATEWAY_APPS"
URL = "POWERDAG_GATEWAY_AIRFLOW_URL"
USER = "POWERDAG_GATEWAY_AIRFLOW_USER"
PASSWORD = "POWERDAG_GATEWAY_AIRFLOW_PASSWORD"


def add_options(parser: argparse.ArgumentParser) -> None:
    """Its options of `powerdag gateway`."""
    add = parser.add_argument_group("for services that call powerjob-client").add_argument
    add("--apps-file", type=Path, metavar="FILE", help=f'holds {{"app": "password", ...}} (default: ${APPS})')
    add("--airflow-url", metavar="URL", help=f"Airflow's API server (default: ${URL})")
    add("--airflow-user", metavar="NAME", help=f"the Airflow user that operates the runs (default: ${USER})")
    add("--airflow-password-file", type=Path, metavar="FILE", help=f"holds its password (default: ${PASSWORD})")


def routes(args: argparse.Namespace, gateway_token: str) -> list[BaseRoute]:
    """Raises BadInput."""
    from powerdag_airflow.powerjob.openapi import endpoint
    from powerdag_airflow.powerjob.openapi.airflow_api import AirflowApi
    from powerdag_airflow.powerjob.openapi.logins import Logins

    passwords = _passwords(_secret(args.apps_file, APPS))
    if not passwords:
        return [endpoint.switched_off(f"the gateway has no apps; give it their passwords in {APPS} or --apps-file")]
    airflow = AirflowApi(
        _required(args.airflow_url or os.environ.get(URL), URL, "--airflow-url"),
        _required(args.airflow_user or os.environ.get(USER), USER, "--airflow-user"),
        _required(_secret(args.airflow_password_file, PASSWORD), PASSWORD, "--airflow-password-file"),
    )
    return [endpoint.Endpoint(Logins(passwords, gateway_token), airflow).route()]


def _secret(file: Path | None, variable: str) -> str:
    try:
        return file.read_text("utf-8-sig").rstrip("\r\n") if file else os.environ.get(variable, "")
    except OSError as error:
        raise BadInput(f"cannot read {file}: {error.strerror}") from None
    except ValueError:
        raise BadInput(f"cannot read {file}: it is not UTF-8") from None


def _required(value: str | None, variable: str, option: str) -> str:
    if not value:
        raise BadInput(f"the gateway has apps, so it needs {variable} or {option} to operate Airflow for them")
    return value


def _passwords(text: str) -> dict[str, str]:
    try:
        passwords = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        passwords = None
    if not isinstance(passwords, dict):
        raise BadInput(f'{APPS} or --apps-file should hold JSON such as {{"shop": "its password"}}')
    for name, password in passwords.items():
        if not (name and password and isinstance(password, str)):
            raise BadInput(f'app "{name}" needs a name and a password, both in quotes')
    return passwords
