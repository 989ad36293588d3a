"""Pairs from a chat log. Each layout's adapter only has to turn its file into messages."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

from ...storage.errors import UserError
from ...storage.pairs import Pair, text_hash
from .document import MAX_HISTORY, MAX_LINE, Document, most
from .log_notices import own_words

GAP_SECONDS = 30 * 60
OTHERS = "replies of other speakers"


class Message(NamedTuple):
    number: int  # its line, row or record
    conversation: object
    time: float | None  # in seconds, from any fixed moment
    speaker: object  # None if the layout does not say: each message is then a turn
    text: str
    names: Sequence[str] = ()  # what `read.speaker` may call the speaker


Turn = tuple[Message, str, bool]  # its first message, its text, and whether it opens a dialogue


def turns_of(document: Document, messages: Iterable[Message]) -> Iterator[Turn]:
    """Join each speaker's run of messages, leaving out what nobody wrote."""
    first, text, opens = None, "", True
    before: float | None = None
    for message in messages:
        _, conversation, time, speaker, said, _ = message
        if not (said := own_words(document, said)):
            continue
        afresh = (
            first is None
            or conversation != first.conversation
            or (time is not None and before is not None and abs(time - before) >= GAP_SECONDS)
        )
        before = before if time is None and not afresh else time
        if first and not afresh and speaker is not None and speaker == first.speaker:
            if len(text) <= MAX_LINE:
                text += " " + said
            continue
        if first:
            yield first, text, opens
        first, text, opens = message, said, afresh
    if first:
        yield first, text, opens


def oldest_first(document: Document, messages: Iterable[Message]) -> Iterator[Message]:
    """The same messages. Read from the newest down, every reply would be taken for the question."""
    messages = iter(messages)
    first = list(islice(messages, 100))
    steps = [
        later.time - earlier.time
        for earlier, later in pairwise(first)
        if earlier.conversation == later.conversation and earlier.time and later.time
    ]
    backward = [step < 0 for step in steps if step]
    if len(backward) > 1 and most(backward, 0.7):
        raise UserError(f"{document.name} has its newest message first. Sort it by rising time.")
    return chain(first, messages)


def log_pairs(document: Document, messages: Iterable[Message]) -> Iterator[Pair]:
    """Neighbouring turns as pairs. Nothing but a message's text goes into a pair."""
    wanted = (document.settings.speaker or "").strip()
    # Messengers name an export after the contact, so its pairs do not carry the file's name.
    unnamed = f"chat log {text_hash(document.name)[:6]}"
    history: deque[str] = deque(maxlen=MAX_HISTORY)
    context = thread_id = source = ""
    alone = False  # the dialogue has had only one turn
    for message, text, opens in turns_of(document, oldest_first(document, messages)):
        if opens:
            document.skip("dialogues of one turn", alone)
            source = document.name if message.time is None or not message.speaker else unnamed
            thread_id = text_hash(text)
        alone = opens
        if not document.usable(message.number, text, "text in a turn"):
            text, alone = "", False
        if wanted and wanted in message.names:
            document.tally.speaker_found = True
        if opens or not (context and text):
            history.clear()
        else:
            if not wanted or message.speaker is None or wanted in message.names:
                yield Pair(context, text, source, thread_id, "", list(history))
            else:
                document.skip(OTHERS)
            history.append(context)
        context = text
    document.skip("dialogues of one turn", alone)
