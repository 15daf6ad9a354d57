"""Who may ask the server: only the page at the address that it printed."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 1_000_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_OLD_TOKEN = "The token is missing, or is from an earlier start of fusekit."
# For a tab that is reloaded after a restart. Without the token, it can load no style sheet.
_OLD_TAB = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="dark">
<title>fusekit</title>
<body style="margin: 35vh auto; max-width: 30em; font: 15px/1.5 system-ui; background: #242424">
<h2>This tab is out of date</h2>
<p>fusekit has been started again, and has opened a new tab. Go on there, and close this one.
Your strokes are kept.</p>
"""


class Guard:
    """The token keeps out other users and programs. Host and Origin keep out other sites."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        # Browsers leave out the usual port.
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if refusal := self._refusal(scope):
            app = _refusing(*refusal, Headers(scope=scope))
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        if (host := headers.get("host")) not in self._hosts:
            return 403, "The Host is not this computer."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "The request comes from another site."
        token = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return 403, _OLD_TOKEN
        if "transfer-encoding" in headers:
            return 411, "A request must state its length."
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return 413, f"A request has at most {MAX_REQUEST_BYTES:,} bytes."
        return None


def _refusing(status: int, reason: str, headers: Headers) -> Response:
    if reason == _OLD_TOKEN and "text/html" in headers.get("accept", ""):
        policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
        return HTMLResponse(_OLD_TAB, status, {"Content-Security-Policy": policy})
    return JSONResponse({"error": reason}, status)
