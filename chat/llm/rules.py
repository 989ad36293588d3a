"""What may be shown to a language model as an example, or taken from it as a reply."""

from ...text.normalize import rewrite
from ...text.safety import is_advert
from ..sources import may_say
from ..triage.sure import is_unsafe
from ..turn import SearchScope


def is_safe(scope: SearchScope, text: str) -> bool:
    """Whether it passes the block list, forgotten text and the safety rules, and has no link.

    Its cleaned form must pass too, since markup or an invisible character can split a word.
    """
    cleaned, fired = rewrite(text.replace("*", ""))
    if "links" in fired or is_advert(cleaned):
        return False
    forms = {text, cleaned or text}
    return all(may_say(scope, form) and not is_unsafe(form) for form in forms)
