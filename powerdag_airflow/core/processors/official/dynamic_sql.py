"""DynamicDatasourceSqlProcessor: runs SQL on the database that its parameters name by JDBC URL."""

import json
import re
from typing import Annotated, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model.fields import about
from powerdag_airflow.core.processors import parameters
from powerdag_airflow.core.processors.databases import Statement, check_statement, execute
from powerdag_airflow.core.processors.options import Options

_EXAMPLE = '{"jdbcUrl": "jdbc:postgresql://db:5432/shop", "user": "app", "password": "...", "sql": "select 1"}'
_TYPES = {"postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql"}
_INSTEAD = "use SpringDatasourceSqlProcessor with an Airflow connection"
_LIBPQ = {name: name for name in ("sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword", "options")} | {
    "ApplicationName": "application_name",
    "connectTimeout": "connect_timeout",
    "channelBinding": "channel_binding",
    "gssEncMode": "gssencmode",
}
# What each Java driver reads to choose or trust a certificate, and we cannot pass on. Dropping one could weaken TLS.
# Any other property that is left over only gets a warning: a Java driver too ignores those that it does not know.
_REFUSED = {
    "postgres": re.compile(r"sslfactory(arg)?|sslhostnameverifier|sslpasswordcallback|socketFactory", re.IGNORECASE),
    "mysql": re.compile(r".*(keystore|truststore).*|serverSslCert|useSsl|tlsSocketType|socketFactory", re.IGNORECASE),
}
_MARIADB_MODES = {
    "DISABLE": "DISABLED",
    "TRUST": "REQUIRED",
    "VERIFY-CA": "VERIFY_CA",
    "VERIFY-FULL": "VERIFY_IDENTITY",
}


class Query(Statement):
    jdbc_url: Annotated[
        str,
        about(
            "JDBC URL", "The user and password can be among its properties.", example="jdbc:postgresql://db:5432/shop"
        ),
    ]
    data_source_name: str = about("Data source", "It has no effect.", default="", hidden=True)


def check(params: str, options: Options) -> list[str]:
    query, _, unused = _read(params)
    return [f'the JDBC property "{name}" has no effect here' for name in unused] + check_statement(query, options)


def run(ctx: JobContext, params: str, options: Options) -> str:
    from airflow.sdk import Connection

    query, fields, _ = _read(params)
    return execute(query, Connection(conn_id="powerdag_jdbc", **fields), ctx, options)


def _read(params: str) -> tuple[Query, dict[str, Any], list[str]]:
    """The query, the fields of its connection, and the properties that nothing used."""
    query = Query.of(parameters.read_object(params, _EXAMPLE))
    try:
        url = urlsplit(query.jdbc_url.strip().removeprefix("jdbc:"))
        port = url.port
    except ValueError:
        raise BadInput(f'"jdbcUrl" should name one host and its port; for more, {_INSTEAD}') from None
    if url.scheme not in _TYPES or not url.hostname or "," in url.hostname:
        raise BadInput(f'"jdbcUrl" should be jdbc:{"|".join(_TYPES)}://host/database; for others, {_INSTEAD}')
    # PowerJob hands every parameter to the driver as a property.
    properties = {name: parameters.text_of(value) for name, value in (query.model_extra or {}).items()}
    properties |= parse_qsl(url.query)
    if "ssl" in url.query.split("&"):  # With no value it means true.
        properties["ssl"] = "true"
    extra = _postgres(properties) if url.scheme == "postgresql" else _mysql(properties)
    fields = {
        "conn_type": _TYPES[url.scheme],
        "host": url.hostname,
        "port": port,
        "schema": unquote(url.path.lstrip("/")),
        "login": properties.pop("user", unquote(url.username or "")),
        "password": properties.pop("password", unquote(url.password or "")),
        "extra": json.dumps(extra),
    }
    if "username" in properties and not fields["login"]:
        raise BadInput('the database user goes in "user", not "username"')
    refused = _REFUSED[_TYPES[url.scheme]]
    if unmet := [name for name, value in properties.items() if refused.fullmatch(name) and value.lower() != "false"]:
        raise BadInput(f'the JDBC property "{unmet[0]}" cannot be honoured here; {_INSTEAD}')
    return query, fields, list(properties)


def _is_on(properties: dict[str, str], name: str) -> bool:
    return properties.pop(name, "").lower() == "true"


def _postgres(properties: dict[str, str]) -> dict[str, str]:
    extra = {"sslmode": "verify-full"} if _is_on(properties, "ssl") else {}
    extra |= {ours: properties.pop(name) for name, ours in _LIBPQ.items() if name in properties}
    if properties.get("sslfactory") == "org.postgresql.ssl.NonValidatingFactory":
        del properties["sslfactory"]
        if extra.get("sslmode", "").startswith("verify"):
            extra["sslmode"] = "require"
    if _is_on(properties, "readOnly"):
        extra["options"] = f"{extra.get('options', '')} -c default_transaction_read_only=on"
    if schema := properties.pop("currentSchema", ""):
        escaped = re.sub(r"[\\\s]", r"\\\g<0>", schema)
        extra["options"] = f"{extra.get('options', '')} -c search_path={escaped}"
    return extra


def _mysql(properties: dict[str, str]) -> dict[str, str]:
    # Text travels as Unicode whatever the URL says, and the server converts it for each column.
    for name in ("useUnicode", "characterEncoding", "allowMultiQueries"):
        properties.pop(name, None)
    extra = {"charset": "utf8mb4"}
    tls_is_off = properties.get("useSSL", "").lower() == "false"
    if any([_is_on(properties, "useSSL"), _is_on(properties, "requireSSL")]):
        extra["ssl_mode"] = "REQUIRED"
    if _is_on(properties, "verifyServerCertificate") and not tls_is_off:
        extra["ssl_mode"] = "VERIFY_CA"
    if mode := properties.pop("sslMode", ""):
        extra["ssl_mode"] = _MARIADB_MODES.get(mode.upper(), mode.upper())
    return extra
