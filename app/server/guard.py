"""Who may use the server: whoever holds the key or, with none set, programs on this machine."""

import hmac
import re
from base64 import b64decode
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .errors import MAX_BODY, ApiError, too_large

# Names that no stranger's DNS can answer for. The last is the host as a container calls it.
LOCAL_HOST = re.compile(
    r"(localhost|127(\.\d{1,3}){3}|\[::1\]|host\.(docker|containers)\.internal)(:\d+)?"
)
PUBLIC = re.compile(r"/(|health|docs|openapi\.json|static/.*|swagger/.*)")  # no corpus text


class Guard:
    """Middleware that refuses a request before its body is read."""

    def __init__(self, app: ASGIApp, key: str) -> None:
        self.app = app
        self.key = key.encode()
        # A link cannot carry a header, so the page's link to the report relies on a cookie.
        # Other ports of this host get it too: it must not hold the key, or share their name.
        digest = hmac.digest(self.key, b"report", "sha256").hex()
        self.cookie_name, self.report_pass = f"huiying_report_{digest[:8]}", digest[8:]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            refusal = self.check_key(scope["path"], headers) if self.key else check_local(headers)
            # Starlette's own limit would answer a declared length in plain text.
            if not refusal and int(headers.get("content-length", 0)) > MAX_BODY:
                refusal = too_large()
            if self.key and not refusal and scope["path"] == "/welcome":
                send = self.with_report_pass(send)
        await (refusal.response() if refusal else self.app)(scope, receive, send)

    def with_report_pass(self, send: Send) -> Send:
        """The same `send`, whose response sets the cookie that opens the report."""
        cookie = f"{self.cookie_name}={self.report_pass}; HttpOnly; SameSite=Lax"

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Set-Cookie", cookie)
            await send(message)

        return sending

    def has_report_pass(self, headers: Headers) -> bool:
        given = cookie_parser(headers.get("cookie", "")).get(self.cookie_name, "")
        return compare_digest(given.encode(), self.report_pass.encode())

    def check_key(self, path: str, headers: Headers) -> ApiError | None:
        """The refusal, unless the path is public or the request has the key."""
        scheme, _, token = headers.get("authorization", "").partition(" ")
        # Without the cookie, the browser asks for a password for the report. It sends either
        # unasked, which is why no other path takes them.
        by_link = path == "/report"
        if by_link and self.has_report_pass(headers):
            return None
        basic = by_link and scheme.lower() == "basic"
        given = password(token) if basic else token.strip().encode()
        if PUBLIC.fullmatch(path) or compare_digest(given, self.key):
            return None
        return ApiError(
            401,
            "The API key is missing or wrong. Send the header Authorization: Bearer KEY.",
            "invalid_api_key",
            headers={"WWW-Authenticate": 'Basic realm="API key"' if by_link else "Bearer"},
        )


def password(token: str) -> bytes:
    """The password in a Basic authorization token."""
    try:
        return b64decode(token).partition(b":")[2]
    except ValueError:
        return b""


def check_local(headers: Headers) -> ApiError | None:
    """The refusal, unless the request comes from this machine and no foreign page.

    Such a page gives itself away by its Origin or, after DNS rebinding, by its Host.
    """
    host = headers.get("host", "").lower()
    if LOCAL_HOST.fullmatch(host) and headers.get("origin") in (None, f"http://{host}"):
        return None
    return ApiError(
        403,
        "With no API key, this server answers only at a loopback address, and no other site's "
        "pages. Start it with HUIYING_API_KEY set, and send that key.",
        "foreign_origin",
    )
