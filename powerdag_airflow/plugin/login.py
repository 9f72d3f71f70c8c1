"""Sends a visitor to Airflow's login and back. Only the browser knows the address's fragment, so a script does it."""

from base64 import b64encode
from hashlib import sha256

from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

_SCRIPT = 'location.replace("../api/v2/auth/login?" + new URLSearchParams({ next: location.href }))'
_DIGEST = b64encode(sha256(_SCRIPT.encode()).digest()).decode()
_POLICY = f"default-src 'none'; script-src 'sha256-{_DIGEST}'; frame-ancestors 'self'"

_INVALID_TOKEN = "Invalid JWT token"
"""Airflow refuses a token with this 403 after a logout, or once its signing key has changed."""


def refusal(request: Request, error: HTTPException) -> Response:
    status = error.status_code
    wants_page = request.url.path.endswith("/powerdag/") and "text/html" in request.headers.get("accept", "")
    if wants_page and (status == 401 or error.detail == _INVALID_TOKEN):
        return HTMLResponse(f"<!doctype html><script>{_SCRIPT}</script>", status, {"Content-Security-Policy": _POLICY})
    return JSONResponse({"detail": error.detail}, status)
