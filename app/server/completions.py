"""OpenAI's chat protocol. Fields that steer a language model are accepted and ignored."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal
from uuid import uuid4

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, field_validator

from ...chat.turn import Reply
from .errors import ApiError
from .service import Served

router = APIRouter(prefix="/v1", tags=["OpenAI"])


class Part(BaseModel):
    type: str = "text"
    text: str | None = None  # pictures, sound and files have none


class Message(BaseModel):
    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: Annotated[list[Part], Field(fail_fast=True)] | None = None

    @field_validator("content", mode="before", json_schema_input_type=str | list[Part] | None)
    @classmethod
    def as_parts(cls, content: Any) -> Any:
        return [{"text": content}] if isinstance(content, str) else content

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content or () if part.text)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"model": "default", "messages": [{"role": "user", "content": "你好"}]}]
        }
    )

    model: str | None = Field(None, description="A system. By default the release's own choice.")
    messages: list[Message] = Field(min_length=1, fail_fast=True)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = Field(None, description="There is one reply. /reply has the others.")

    def conversation(self) -> tuple[str, list[str]]:
        """The user's last message, and what both sides said before it."""
        said = [message for message in self.messages if message.role in ("user", "assistant")]
        while said and said[-1].role != "user":
            said.pop()
        if not said or not said[-1].text.strip():
            message = "The user's last message is missing or has no text. Send some, such as 你好."
            raise ApiError(400, message, param="messages")
        return said[-1].text, [message.text for message in said[:-1] if message.text.strip()]


@router.post("/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
async def chat_completions(body: ChatRequest, service: Served) -> Response:
    """Reply to the user's last message. `system_fingerprint` names the release.

    The response, and each chunk of a stream, also has `source`, `confidence` and `suggestions`.
    """
    reply = await service.reply(*body.conversation(), body.model, "model")
    if reply.source == "fallback" and service.live.bot.assets.settings.silent_fallback:
        reply = replace(reply, text="")
    head: dict[str, Any] = {
        "id": f"chatcmpl-{uuid4().hex}",
        "created": int(time.time()),
        "model": reply.system,
        "system_fingerprint": reply.release,
        "source": reply.source,
        "confidence": reply.confidence,
        "suggestions": reply.suggestions,
    }
    if body.stream:
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        head["object"] = "chat.completion.chunk"
        head |= {"usage": None} if with_usage else {}  # the protocol wants it on every chunk
        events = [json.dumps(head | chunk) for chunk in chunks(reply, with_usage)] + ["[DONE]"]
        stream = "".join(f"data: {event}\n\n" for event in events)
        return Response(stream, media_type="text/event-stream")
    message = {"role": "assistant", "content": reply.text, "refusal": None}
    choice = one_choice("stop", message=message)
    return JSONResponse(head | choice | {"object": "chat.completion", "usage": usage(reply)})


def chunks(reply: Reply, with_usage: bool) -> Iterator[dict[str, Any]]:
    """A reply is chosen whole, so its text comes in one piece."""
    yield one_choice(None, delta={"role": "assistant", "content": ""})
    yield one_choice(None, delta={"content": reply.text})
    yield one_choice("stop", delta={})
    if with_usage:
        yield {"choices": [], "usage": usage(reply)}


def one_choice(finish_reason: str | None, **content: dict[str, Any]) -> dict[str, Any]:
    return {"choices": [{"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}]}


def usage(reply: Reply) -> dict[str, int]:
    """In characters, as each network has tokens of its own."""
    asked, said = len(reply.query), len(reply.text)
    return {"prompt_tokens": asked, "completion_tokens": said, "total_tokens": asked + said}


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "huiying"


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


@router.get("/models")
async def models(service: Served) -> Models:
    """The systems of the release being served."""
    return Models(data=[Model(id=system) for system in service.live.bot.systems])


@router.get("/models/{name}")
async def model(name: str, service: Served) -> Model:
    return Model(id=service.known_system(name, "model"))
