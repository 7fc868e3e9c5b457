"""Answer only the client that this launch served: same Host and Origin, and the token on every API request."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from underpaint.ui.responses import create_error_response
from underpaint.ui.schema import ErrorResponse

_CONTENT_SECURITY_POLICY = [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # makes every assignment of a string to innerHTML fail
]
_SECURITY_HEADERS = {
    "Content-Security-Policy": "; ".join(_CONTENT_SECURITY_POLICY),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_FORBIDDEN = ErrorResponse("Forbidden", "this page is not connected", "open the address that `underpaint ui` printed")


class Guard:
    """ASGI middleware that rejects other clients and adds the security headers."""

    def __init__(self, app: ASGIApp, host: str, token: str) -> None:
        self._app = app
        self._host = host
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        app = self._app if self._is_authorized(HTTPConnection(scope)) else create_error_response(_FORBIDDEN, 403)
        await app(scope, receive, send_with_headers)

    def _is_authorized(self, connection: HTTPConnection) -> bool:
        headers = connection.headers
        is_same_origin = headers.get("host") == self._host and headers.get("origin") in (None, f"http://{self._host}")
        has_token = secrets.compare_digest(headers.get("x-token", "").encode(), self._token.encode())
        return is_same_origin and (has_token or not connection.scope["path"].startswith("/api/"))
