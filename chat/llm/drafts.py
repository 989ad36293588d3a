"""Have a language model answer in place of `default`, one message or a batch."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from anyio.from_thread import start_blocking_portal

from ...settings.llm import LLM
from ...text.wording import Wording, in_chinese
from ..forgetting import Watched, catch_up
from ..turn import Candidate, Reply
from . import reasons
from .client import LanguageModel, Messages, NoReplyError
from .prompt import prompt
from .rules import is_safe

MAX_CHARACTERS = 500  # of a reply


@dataclass(frozen=True)
class Draft:
    """The reply of `default` to small talk, which stands unless the model gives one to use."""

    bot: Watched
    llm: LanguageModel
    reply: Reply
    messages: Messages

    @classmethod
    def of(cls, bot: Watched, llm: LanguageModel, reply: Reply, history: Sequence[str]) -> "Draft":
        return cls(bot, llm, reply, prompt(bot.scope, llm.settings, reply, history))

    async def finish(self) -> Reply:
        """The reply to give. The wait holds no thread, and lasts at most `llm.timeout`."""
        try:
            return await self.rewritten()
        except NoReplyError as error:
            return self.kept(error.why)

    async def rewritten(self) -> Reply:
        text = await self.llm.complete(self.messages)
        if len(text) > MAX_CHARACTERS:
            raise NoReplyError(reasons.TOO_LONG)
        if not await asyncio.to_thread(self.may_say, text):
            raise NoReplyError(reasons.UNSAFE)
        why, seen = reasons.WRITTEN, [Candidate(text, LLM), *self.reply.candidates]
        return replace(self.reply, text=text, source=LLM, why=why, confidence=None, candidates=seen)

    def may_say(self, text: str) -> bool:
        catch_up(self.bot)  # with what was forgotten while the model wrote
        return is_safe(self.bot.scope, text)

    def kept(self, cause: Wording) -> Reply:
        why = Wording(
            f"{cause} So `default` answers. {self.reply.why}",
            f"{cause.chinese}因此由 default 回答。{in_chinese(self.reply.why)}",
        )
        return replace(self.reply, why=why)


class Batch:
    """Finishes drafts a few at a time, and gives up on the rest once the model has stalled."""

    def __init__(self, parallel: int) -> None:
        self.places = asyncio.Semaphore(parallel)
        self.ended = 0  # requests that ended in time
        self.stalled = False

    async def finish_all(self, drafts: Sequence[Draft]) -> list[Reply]:
        return await asyncio.gather(*map(self.finish, drafts))

    async def finish(self, draft: Draft) -> Reply:
        async with self.places:
            if self.stalled:
                return draft.kept(reasons.STALLED)
            ended_before = self.ended
            try:
                reply = await draft.rewritten()
            except NoReplyError as error:
                reply = draft.kept(error.why)
                if error.why is reasons.TOO_SLOW:
                    self.stalled |= self.ended == ended_before  # else only this one was slow
                    return reply
            self.ended += 1
            return reply


def finish_all(replies: Sequence[Reply | Draft]) -> list[Reply]:
    """The replies, with each draft finished."""
    finished: list[Reply] = []
    if drafts := [each for each in replies if isinstance(each, Draft)]:
        # On a loop of its own, since the caller's thread may be running one.
        with start_blocking_portal() as portal:
            finished = portal.call(Batch(drafts[0].llm.settings.parallel).finish_all, drafts)
    rest = iter(finished)
    return [next(rest) if isinstance(each, Draft) else each for each in replies]
