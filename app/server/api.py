"""The application, and the endpoints that are Huiying's own."""

from importlib.metadata import version
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ConfigDict, Field
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from ...storage.releases import report_path
from ...storage.workspace import Workspace
from . import completions, page
from .attachments import WithoutAttachments
from .errors import MAX_BODY, ApiError, Failure, handle_errors
from .guard import Guard
from .metrics import Measured
from .service import Served, Service

# The report quotes the corpus, so it gets no share of the page's origin, where the key is.
REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"

router = APIRouter(tags=["Huiying"])


def create_app(
    workspace: Workspace,
    key: str = "",
    queue: int = 256,
    log_messages: bool = False,
    missed_days: float | None = None,
) -> FastAPI:
    """The application. With `missed_days`, it keeps what it could not answer for that long."""
    service = Service(workspace, queue, log_messages, missed_days)
    app = FastAPIOffline(
        title="Huiying",
        version=version("huiying"),
        redoc_url=None,
        static_url="/swagger",
        swagger_ui_parameters={"validatorUrl": None},  # or it would call swagger.io
        lifespan=service.running,
        responses={"4XX": {"model": Failure, "description": "Refused"}},
        # Only gives /docs its Authorize button. `Guard` checks, before any body is read.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if key else [],
    )
    app.state.service = service
    app.include_router(completions.router)
    app.include_router(router)
    app.include_router(page.router)
    app.mount("/static", page.PageFiles())
    handle_errors(app)
    app.add_middleware(WithoutAttachments)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY)
    app.add_middleware(Guard, key=key)
    if key:  # front ends that run in a browser: a page without the key gains nothing
        app.add_middleware(
            CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"]
        )
    app.add_middleware(Measured, metrics=service.metrics)
    return app


class Question(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"query": "你在哪过年"}]}
    )

    query: str
    history: list[str] = Field(
        [], fail_fast=True, description="Earlier turns of both sides, oldest first."
    )
    system: str | None = Field(None, description="By default the release's own choice.")


class Considered(BaseModel, extra="allow"):
    text: str
    source: str
    context: str = Field(description="The stored context it answers, or the generator's input.")
    context_similarity: float | None
    score: float
    signals: dict[str, float] = Field(description="What the score is made of.")
    found_by: list[str] = Field(description="The searches of `default` that found it.")
    note: str
    note_zh: str = Field(description="The note in Chinese.")
    ruled_out: bool = Field(description="It could not be the reply, whatever its score.")


class Answer(BaseModel, extra="allow"):
    query: str
    reply: str
    source: str = Field(
        description="crisis, curated, declined, suggestion or fallback. "
        "For small talk: retrieved, generated, llm or neutral."
    )
    why: str
    why_zh: str = Field(description="The reason in Chinese.")
    confidence: float | None = Field(
        description="The chance that the reply fits. Of the systems, only `default` gives one."
    )
    system: str
    release: str
    candidates: list[Considered]
    suggestions: list[str] = Field(description="The curated questions that the reply offers.")


class Health(BaseModel):
    status: Literal["ok", "stale", "forgetting"] = Field(
        description="stale: the live release cannot be loaded. "
        "forgetting: `huiying forget` has not finished."
    )
    release: str = Field(description="The release being served.")
    report: bool = Field(description="Whether /report has its evaluation.")


@router.post("/reply", response_model=Answer)
async def reply(body: Question, service: Served) -> dict[str, Any]:
    """The reply, with its candidates, their scores and the confidence."""
    return (await service.reply(body.query, body.history, body.system, "system")).as_json()


@router.get("/health")
async def health(service: Served) -> Health:
    service.check_ready()
    live, release = service.live, service.live.bot.release
    if live.is_forgetting:
        return Health(status="forgetting", release=release, report=False)
    has_report = report_path(live.workspace, release).exists()
    return Health(status="stale" if live.problem else "ok", release=release, report=has_report)


@router.get("/metrics", response_class=Response)
async def metrics(service: Served) -> Response:
    """For Prometheus."""
    return Response(service.metrics.exposition(service.live), media_type=CONTENT_TYPE_LATEST)


@router.get("/report", response_class=Response)
def report(service: Served) -> Response:
    """The evaluation of the release being served."""
    if service.live.is_forgetting:
        raise ApiError(503, "The report may quote forgotten text. Let `huiying forget` finish.")
    try:
        html = report_path(service.live.workspace, service.live.bot.release).read_bytes()
    except FileNotFoundError:
        raise ApiError(404, "This release has no report. `huiying run` writes one.") from None
    return Response(
        html, media_type="text/html", headers={"Content-Security-Policy": REPORT_POLICY}
    )
