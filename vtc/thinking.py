"""Separates a model's final reply from its thinking, which is never searched for an answer."""

import re

OPENING_TAG = "<think>"
_NAME = r"(?:(?:seed:)?think(?:ing)?|thought|reasoning)"
_DELIMITERS = {
    "<|think_start|>": "<|think_end|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
    "<|channel>thought": "<channel|>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
}
_OPENING = "|".join([rf"<{_NAME}(?:\s[^<>]{{0,2000}})?>", *map(re.escape, _DELIMITERS)])
_CLOSING = "|".join([rf"</{_NAME}\s?>", *map(re.escape, _DELIMITERS.values())])
# The look-ahead spares most characters the whole list.
_TAG = re.compile(rf"(?=[<\[◁])(?:(?P<opening>{_OPENING})|{_CLOSING})", re.IGNORECASE)


def mentions_thinking(reply: str) -> bool:
    """Tells whether a reply has a mark that opens or closes thinking."""
    return _TAG.search(reply) is not None


def mark_cut_off_thinking(reply: str) -> str:
    """Marks the reply of a thinking model that was stopped, and gave no thinking apart from it.

    Many chat templates write the opening tag themselves, so such thinking has no tag at all.
    """
    return reply if mentions_thinking(reply) else OPENING_TAG + reply


def shows_thinking(reply: str) -> bool:
    """Tells whether a reply has thinking.

    An empty pair of tags, which some chat templates write, is not thinking.
    """
    return _TAG.sub(" ", reply).split() != (final_reply(reply) or "").split()


def final_reply(reply: str) -> str | None:
    """Returns the text outside thinking, or None if the reply ends inside it."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _TAG.finditer(reply):
        if tag["opening"]:
            if not thinking:
                kept.append(reply[start : tag.start()])
            thinking = True
        else:
            if not thinking:
                # The chat template wrote the opening tag, so all before this one is thinking.
                kept.clear()
            start, thinking = tag.end(), False
    return None if thinking else "\n\n".join([*kept, reply[start:]])
