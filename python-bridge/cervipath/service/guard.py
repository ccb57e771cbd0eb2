"""Turning requests away before their bodies are read."""

import secrets

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from cervipath.forest.loading import LARGEST_FILE_MB

_PUBLIC_PATHS = ("/docs", "/openapi.json")
_BULKY_PATHS = ("/classifiers", "/results/evaluation")
_LARGEST_BODY_MB = 256


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app = app
        self._authorization = f"Bearer {token}".encode()
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        app = self._app if refusal is None else JSONResponse({"detail": refusal[1]}, refusal[0])
        await app(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        # A web page can reach loopback, by its own name or by rebinding one, but cannot forge these two.
        host = headers.get("host")
        if host not in self._hosts or headers.get("origin") not in (None, f"http://{host}"):
            return 403, "The bridge answers only programs on this computer."
        offered = headers.get("authorization", "").encode()
        if path not in _PUBLIC_PATHS and not secrets.compare_digest(offered, self._authorization):
            return 401, "Send this launch's token as 'Authorization: Bearer TOKEN'."
        if "transfer-encoding" in headers:
            return 411, "State the body's Content-Length."
        limit_mb = LARGEST_FILE_MB if path in _BULKY_PATHS else _LARGEST_BODY_MB
        if int(headers.get("content-length", 0)) > limit_mb * 10**6:
            return 413, f"The request is larger than {limit_mb} MB."
        return None
