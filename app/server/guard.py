"""Who may use the server: whoever holds the key or, with none set, programs on this machine."""

import re
from base64 import b64decode
from secrets import compare_digest

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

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

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            refusal = self.check_key(scope["path"], headers) if self.key else check_local(headers)
            # Starlette's own limit would answer a declared length in plain text.
            if not refusal and int(headers.get("content-length", 0)) > MAX_BODY:
                refusal = too_large()
        await (refusal.response() if refusal else self.app)(scope, receive, send)

    def check_key(self, path: str, headers: Headers) -> ApiError | None:
        """The refusal, unless the path is public or the request has the key."""
        scheme, _, token = headers.get("authorization", "").partition(" ")
        # A link cannot carry a header, so for the report the browser asks for a password.
        # It then sends that unasked, which is why no other path takes it.
        by_link = path == "/report"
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
