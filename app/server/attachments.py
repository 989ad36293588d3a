"""Drop pictures, sound and files from a request as it arrives. The bot reads only text."""

import re

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .errors import MAX_TEXT

# In a data URL, a CQ code or a part's own field. JSON writers escape some of base64's signs.
BASE64 = re.compile(
    rb'(;base64,|base64:\\?/\\?/|"(?:file_)?data": ?")'
    rb"(?:[A-Za-z\d+/=]++|\\[/nr]|\\u00(?:2[BbFf]|3[Dd]))++"
)
OVERLAP = 32  # bytes: more than an opening and half an escape, which a chunk may end with


class WithoutAttachments:
    """Middleware that refuses a body only if what is left of it is too large."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def whole_body() -> Message:
            body = bytearray()
            while (message := await receive())["type"] == "http.request":
                extend(body, message.get("body", b""))
                if len(body) > MAX_TEXT:
                    raise HTTPException(413)
                if not message.get("more_body"):
                    return {"type": "http.request", "body": bytes(body)}
            return message

        await self.app(scope, whole_body, send)


def extend(body: bytearray, chunk: bytes) -> None:
    """Append a chunk without its base64. The opening stays, so the next chunk's goes too."""
    start = max(0, len(body) - OVERLAP)
    body[start:] = BASE64.sub(rb"\1", bytes(body[start:]) + chunk)
