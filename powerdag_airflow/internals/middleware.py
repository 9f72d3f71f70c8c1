"""Takes our tasks' requests off the API server's line for workers; see worker.py.

Every process loads this with the plugin, and every request passes it, so it imports nothing until one is ours.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

KEY_PREFIX = "powerdag-request-2."
_OURS = re.compile(rf"/execution/store/ti/([0-9a-f-]{{36}})/{re.escape(KEY_PREFIX)}([\w=-]*)\Z")


class TaskRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        ours = scope["type"] == "http" and _OURS.search(scope["path"])
        if not ours:
            return await self._app(scope, receive, send)
        from powerdag_airflow.internals import serving

        await (await serving.respond(scope, receive, ours[1], ours[2]))(scope, receive, send)
