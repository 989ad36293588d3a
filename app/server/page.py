"""The web page's files, and what it needs to know before the first message."""

import mimetypes
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from ...chat.bot import Bot
from ...chat.forgetting import catch_up
from ...chat.triage.reading import TriageModels
from ...text.safety import holds_any
from .service import Served

STATIC = Path(__file__).with_name("static")
POLICY = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
FRESH = {"Cache-Control": "no-cache"}  # or after an upgrade a browser mixes old files with new
OFFERED, LONGEST = 4, 40  # questions to try, and the characters of each
OPENERS = ("你好", "最近怎么样", "今天天气真好", "周末去哪玩", "讲个笑话", "早上好", "晚安")

router = APIRouter(tags=["Huiying"])


class PageFiles(StaticFiles):
    """The page's scripts and styles."""

    def __init__(self) -> None:
        # Windows's registry may call it plain text, and a browser then refuses the page's modules.
        mimetypes.add_type("text/javascript", ".js")
        super().__init__(directory=STATIC)

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(FRESH)
        return response


class Welcome(BaseModel):
    questions: list[str] = Field(description="Curated questions first, then small talk.")


@router.get("/", include_in_schema=False)
async def page() -> FileResponse:
    return FileResponse(STATIC / "index.html", headers={"Content-Security-Policy": POLICY} | FRESH)


@router.get("/welcome")
def welcome(service: Served) -> Welcome:
    """Some questions to try."""
    service.check_ready()
    bot = service.live.bot
    catch_up(bot)
    questions = dict.fromkeys([*first_questions(bot), *openers(bot)])
    return Welcome(questions=[*questions][:OFFERED])


def first_questions(bot: Bot) -> list[str]:
    """The first short curated questions that may be shown, one for each answer."""
    if not (sheet := TriageModels.of(bot.assets).sheet):
        return []
    by_answer: dict[str, str] = {}
    for row, question in enumerate(sheet.questions):
        may_show = bot.scope.visible.rows[row] and len(question) <= LONGEST
        if may_show and not holds_any(question, bot.assets.settings.block_words):
            by_answer.setdefault(sheet.answers[row], question)
        if len(by_answer) == OFFERED:
            break
    return [*by_answer.values()]


def openers(bot: Bot) -> list[str]:
    """Everyday lines, if the bot makes small talk. Those that its corpus answers come first.

    They are not drawn from the corpus, since a stranger's line could shame the owner.
    """
    corpus = bot.scope.visible.ordinary
    if not (bot.assets.triage.small_talk and corpus.count):
        return []
    return sorted(OPENERS, key=lambda opener: not corpus.rows_asking(opener))
