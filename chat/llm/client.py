"""Ask a model at an OpenAI-compatible address for one completion."""

import asyncio
import json
import os
import re
from base64 import b64encode
from ipaddress import ip_address
from threading import BoundedSemaphore
from typing import Any

import httpx

from ...settings.llm import KEY_VARIABLE, LlmSettings
from ...settings.load import chosen_llm
from ...storage.errors import UserError
from ...text.wording import Wording
from . import reasons

MAX_WAITING = 64  # requests that may be with the model at once
MAX_BYTES = 1 << 20  # of a response
MIN_SECRET = 8  # characters; a shorter key, such as "none", may be in a reply by chance
THOUGHT_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

Messages = list[dict[str, str]]


class NoReplyError(Exception):
    """The model gave no reply that can be used."""

    def __init__(self, why: Wording) -> None:
        super().__init__(why)
        self.why = why


class LanguageModel:
    """Safe to share between threads and event loops."""

    def __init__(self, settings: LlmSettings, key: str = "") -> None:
        assert settings.url
        self.settings = settings
        try:
            url = httpx.URL(settings.url.get_secret_value())
        except httpx.InvalidURL:
            raise UserError("Mend the setting llm.url: its host is not a valid name.") from None
        self.headers = authorization(url, key)
        self.secrets = [secret for secret in (key, url.password) if len(secret) >= MIN_SECRET]
        path = url.path.rstrip("/").removesuffix("/chat/completions") if url.path != "/" else "/v1"
        # Without the password, since httpx logs the address of each request.
        self.url = url.copy_with(userinfo=b"", path=f"{path}/chat/completions")
        self.tls = httpx.create_ssl_context()
        self.places = BoundedSemaphore(MAX_WAITING)

    @classmethod
    def chosen(cls) -> "LanguageModel | None":
        """The model that this machine's settings name, if they name one."""
        settings = chosen_llm()
        return cls(settings, os.environ.get(KEY_VARIABLE, "").strip()) if settings.url else None

    async def complete(self, messages: Messages) -> str:
        """What the model says next, without its thoughts. Any failure is a `NoReplyError`."""
        if not self.places.acquire(blocking=False):
            raise NoReplyError(reasons.BUSY)
        try:
            # For the whole exchange. A timeout of httpx begins anew with each byte.
            async with asyncio.timeout(self.settings.timeout):
                text = text_of(await self.post(messages))
        except NoReplyError:
            raise
        except TimeoutError:
            raise NoReplyError(reasons.TOO_SLOW) from None
        except Exception as error:
            raise NoReplyError(reasons.unreachable(error)) from None
        finally:
            self.places.release()
        if any(secret in text for secret in self.secrets):
            raise NoReplyError(reasons.UNSAFE)
        return text

    async def post(self, messages: Messages) -> bytes:
        settings = self.settings
        options: dict[str, Any] = {
            "model": settings.model,
            "max_tokens": settings.max_tokens or None,
            "temperature": settings.temperature,
        }
        body = {"messages": messages} | {name: v for name, v in options.items() if v is not None}
        use_proxy = not is_this_machine(self.url.host)
        async with (
            # It follows no redirect, which would take the conversation to another address.
            httpx.AsyncClient(verify=self.tls, trust_env=use_proxy, timeout=None) as client,
            client.stream("POST", self.url, json=body, headers=self.headers) as response,
        ):
            if response.status_code != 200:
                raise NoReplyError(reasons.refused(response.status_code))
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > MAX_BYTES:
                    raise NoReplyError(reasons.TOO_LONG)
        return bytes(content)


def authorization(url: httpx.URL, key: str) -> dict[str, str]:
    """The header for the key, or for the name and password in the address."""
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{KEY_VARIABLE} cannot go in an HTTP header. Use ASCII characters only.")
    if key and url.userinfo:
        raise UserError(f"Both {KEY_VARIABLE} and a password in llm.url are set. Remove one.")
    if url.userinfo:
        login = b64encode(f"{url.username}:{url.password}".encode()).decode()
        return {"Authorization": f"Basic {login}"}
    return {"Authorization": f"Bearer {key}"} if key else {}


def is_this_machine(host: str) -> bool:
    try:
        address = ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def text_of(response: bytes) -> str:
    """The words of a chat completion that are meant for the user."""
    try:
        choice = json.loads(response)["choices"][0]
        content = choice["message"].get("content") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        text = without_thoughts(CONTROLS.sub("", content))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise NoReplyError(reasons.NO_COMPLETION) from None
    # It would end in mid-sentence, or be thoughts that never reached their closing tag.
    if choice.get("finish_reason") == "length":
        raise NoReplyError(reasons.CUT_OFF)
    if not text:
        raise NoReplyError(reasons.EMPTY)
    return text


def without_thoughts(text: str) -> str:
    """What follows the last closing tag. A chat template may have written the opening one."""
    start = max((tag.end() for tag in THOUGHT_TAG.finditer(text) if tag[1]), default=0)
    return THOUGHT_TAG.split(text[start:], maxsplit=1)[0].strip()
