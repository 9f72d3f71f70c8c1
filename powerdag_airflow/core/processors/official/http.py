"""HttpProcessor: one request. As in PowerJob, only the status 200 is a success, unless "okCodes" lists others."""

import html
import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote, quote_plus, urlsplit

from pydantic import BeforeValidator, Field

from powerdag_airflow.core import connections, limits, masking
from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model.fields import about
from powerdag_airflow.core.processors import appending, interpolation, parameters, showing
from powerdag_airflow.core.processors.interpolation import PLACEHOLDER, Context
from powerdag_airflow.core.processors.options import Options

if TYPE_CHECKING:
    from powerdag_airflow.core.processors.http_call import Reply

RESULT_BODY_CHARS = limits.MIB

_EXAMPLE = '{"method": "GET", "url": "https://example.com/ping"}'
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~\w-]+", re.ASCII)
_CONTROL = re.compile(r"[\0-\x08\n-\x1f\x7f]")
_ORIGIN = re.compile(r"(?:\w+://)?[^/?#]*")
_ENCODERS: dict[str, Callable[[str], str]] = {"urlencoded": quote_plus, "xml": html.escape, "html": html.escape}


def _codes(typed: object) -> object:
    """One status or a list of them, where "2xx" stands for 200 to 299."""
    codes: list[int] = []
    for code in map(str, typed if isinstance(typed, list) else [typed]):
        if not re.fullmatch(r"[1-5](\d\d|xx)", code := code.strip().lower()):
            raise ValueError('should list HTTP statuses, such as [200, 404] or ["2xx"]')
        codes += range(int(code.replace("x", "0")), int(code.replace("x", "9")) + 1)
    return codes


class Request(parameters.Parameters):
    method: str = about("Method", default="GET", options=("GET", "POST", "PUT", "PATCH", "DELETE"))
    url: Annotated[str, about("URL", "With a connection, only the path.", example="https://example.com/ping")]
    media_type: str = about("Media type", "Of the body.", default="")
    body: Annotated[str, parameters.AsText] = about("Body", default="", code="text")
    headers: dict[str, Annotated[str, parameters.AsText]] = about("Headers", default={})
    timeout: Annotated[float, Field(ge=0, le=1e8)] = about("Timeout", "Seconds.", default=60)

    # Ours.
    conn_id: str = about("Connection", "The Airflow connection that has the host and the login.", default="")
    append: dict[str, str] = about("Append", "Context keys, each with JMESPath over the reply.", default={})
    ok_codes: Annotated[list[int], Field(min_length=1), BeforeValidator(_codes)] = about(
        "Statuses that succeed", "Such as 200 or 2xx.", default=[200]
    )


def check(params: str, options: Options) -> list[str]:
    request = _read(params, options)
    warnings = request.unused()
    if not options.interpolate:
        warnings += interpolation.unfilled_warnings("url", request.url)
        warnings += interpolation.unfilled_warnings("headers", "\n".join(request.headers.values()))
    header = _content_type_header(request)
    if header and "json" not in header.lower() and _json_despite_header(request, options):
        warnings.append(f'as in PowerJob, a JSON body is sent as application/json; for {header}, set "mediaType" to it')
    if (method := _method(request)) not in ("GET", "POST", "PUT", "DELETE"):
        warnings.append(f"PowerJob sends a {method} request as GET; here it is sent as {method}")
    return warnings


def run(ctx: JobContext, params: str, options: Options) -> str:
    from powerdag_airflow.core.processors import http_call

    request = _read(params, options)
    context = ctx.workflow_context if options.interpolate else None
    method, url, headers, auth = _method(request), request.url.strip(), dict(request.headers), None
    if context is not None:
        url = _filled_url(url, context)
        headers = {name: interpolation.fill(value, context, _header_value) for name, value in headers.items()}
    base = ""
    if request.conn_id:
        base, extra, auth = _connection(request.conn_id)
        if "authorization" in map(str.lower, headers):  # httpx would put the login in its place.
            auth = None
        url, headers = f"{base}/{url.lstrip('/')}", _merged(extra, headers)
    body, media_type = _body(request, context, options)
    if media_type:
        headers = _merged(headers, {"Content-Type": media_type})
    # The address as typed: filled in, it may hold a token.
    label = masking.mask(f"{method} {request.url}", masking.secrets_in(params))
    ctx.log.info("%s %s", method, _shown_url(request.url.strip(), base, params, context))
    call = http_call.Call(method, _with_scheme(url), headers, body, auth, request.timeout, label)
    reply = http_call.send(call, ctx)
    ctx.log.info("The reply has status %s", reply.code)
    shown = reply.text[:RESULT_BODY_CHARS]
    result = f"code:{reply.code}, body:{shown}" + ("" if reply.whole and shown == reply.text else "[cut short]")
    if reply.code not in request.ok_codes:
        raise JobFailed(result)
    _append(request, reply, ctx)
    return result


def _read(params: str, options: Options) -> Request:
    fields = parameters.read_object(params, _EXAMPLE)
    if options.from_powerjob and (key := parameters.find(fields, "body")):
        fields[key] = parameters.text_of(fields[key], keep_nulls=False)
    request = Request.of(fields)
    url = request.url.strip()
    if not _TOKEN.fullmatch(_method(request)):
        raise BadInput(f"{request.method!r} is not an HTTP method")
    for name, value in (*request.headers.items(), ("mediaType", request.media_type)):
        if not _TOKEN.fullmatch(name) or _CONTROL.search(value):
            raise BadInput(f"the header {name!r} holds a line break or another character that HTTP does not allow")
    if request.conn_id:
        if re.match(r"\w+://", url):
            raise BadInput('with "connId", the host comes from the connection, and "url" should be a path')
    else:
        _check_address(url, options.interpolate)
    if (
        options.interpolate
        and PLACEHOLDER.search(request.body)
        and "multipart/" in _media_type(request, options).lower()
    ):
        raise BadInput("values cannot be put into a multipart body")
    appending.check(request.append)
    return request


def _check_address(url: str, interpolate: bool) -> None:
    origin = _ORIGIN.match(url)
    if interpolate and origin and PLACEHOLDER.search(origin[0]):
        raise BadInput('a context value must not choose the host of "url"; use values after the first "/"')
    try:
        parts = urlsplit(_with_scheme(url))
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return
    except ValueError:
        pass
    raise BadInput(f'"url" should be an http or https address, not {url[:200]!r}')


def _method(request: Request) -> str:
    return request.method.strip().upper()


def _with_scheme(url: str) -> str:
    return url if re.match(r"\w+://", url) else f"http://{url}"


def _merged(headers: dict[str, str], winning: dict[str, str]) -> dict[str, str]:
    names = {name.lower() for name in winning}
    return {name: value for name, value in headers.items() if name.lower() not in names} | winning


def _connection(conn_id: str) -> tuple[str, dict[str, str], tuple[str, str] | None]:
    """The base address, headers and login of a connection, read as Airflow's HTTP provider reads them."""
    connection = connections.get(conn_id)
    options = ("timeout", "verify", "verify_ssl", "cert", "proxies", "proxy", "stream", "max_redirects", "trust_env")
    headers = {name: str(value) for name, value in connection.extra_dejson.items() if name not in options}
    auth = (connection.login, connection.password or "") if connection.login else None
    return str(connections.url_of(connection)).rstrip("/"), headers, auth


def _shown_url(url: str, base: str, params: str, context: Context | None) -> str:
    if context is not None:
        url = interpolation.fill(url, showing.values_in(url, context), lambda text: quote(text, "*", errors="replace"))
    if origin := base and _ORIGIN.match(base):
        # A connection's own path may be its secret, as a webhook's is.
        url = f"{origin[0]}/{'' if origin[0] == base else masking.HIDDEN + '/'}{url.lstrip('/')}"
    return showing.shown(_with_scheme(url), params, context or {})


def _filled_url(url: str, context: Context) -> str:
    filled = interpolation.fill(url, context, lambda value: quote(value, safe="", errors="replace"))
    # Clients and servers resolve these segments even when they are encoded, and many drop an empty one.
    for typed, segment in zip(*(re.split("[?#]", text)[0].split("/") for text in (url, filled)), strict=True):
        if segment in ("", ".", "..") and typed != segment:
            raise JobFailed(f'{typed} in "url" is {segment!r}, which would lead to another path')
    return filled


def _header_value(value: str) -> str:
    if _CONTROL.search(value):
        raise JobFailed("a context value that holds a line break or a control character cannot go into a header")
    return value


def _content_type_header(request: Request) -> str:
    return next((value for name, value in request.headers.items() if name.lower() == "content-type"), "")


def _has_json_body(request: Request, options: Options) -> bool:
    is_json = interpolation.is_json_template if options.interpolate else interpolation.is_json
    return is_json(request.body or "{}")


def _json_despite_header(request: Request, options: Options) -> bool:
    """With no "mediaType", PowerJob sends a JSON body as JSON, whatever the Content-Type header says."""
    sends_body = _method(request) in ("POST", "PUT", "DELETE")
    return options.from_powerjob and sends_body and not request.media_type and _has_json_body(request, options)


def _media_type(request: Request, options: Options) -> str:
    header = "" if _json_despite_header(request, options) else _content_type_header(request)
    return request.media_type or header or ("application/json" if _has_json_body(request, options) else "text/plain")


def _body(request: Request, context: Context | None, options: Options) -> tuple[bytes | None, str]:
    if _method(request) in ("GET", "HEAD"):
        return None, ""
    body, media_type = request.body or "{}", _media_type(request, options)
    if context is not None:
        kind = media_type.lower()
        encode = next((encoder for word, encoder in _ENCODERS.items() if word in kind), str)
        body = interpolation.fill_json(body, context) if "json" in kind else interpolation.fill(body, context, encode)
    charset = re.search(r'charset="?([\w-]+)', media_type, re.IGNORECASE)
    try:
        data = body.encode(charset[1] if charset else "utf-8")
    except (LookupError, UnicodeError) as error:
        raise JobFailed(f"the body cannot be sent as {media_type}: {error}") from None
    return data, media_type if charset else f"{media_type}; charset=utf-8"


def _append(request: Request, reply: "Reply", ctx: JobContext) -> None:
    if not request.append:
        return
    if not reply.whole:
        raise JobFailed("the reply is too large to append from")
    body = json.loads(reply.text) if interpolation.is_json(reply.text) else reply.text
    outcome = {"code": reply.code, "headers": reply.headers, "body": body}
    for key, value in appending.values(
        request.append, outcome, "the reply", f"its body is {reply.text[:1000]}"
    ).items():
        ctx.append(key, value)
