"""Finds the fenced blocks of a reply, also where a model bends the rules of Markdown."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(r"`{3,}+|(?<![^ \t])~{3,}+")
_MARGIN = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?")
_LANGUAGE = re.compile(r"[A-Za-z][\w+]*+")


class Block(NamedTuple):
    prose: list[str]  # the lines between the block before it and its opening fence
    tag: str  # what follows the opening fence, such as "python"
    text: str


def fenced_blocks(reply: str) -> Iterator[Block]:
    """Yields the closed blocks, with LF line ends and no space at the end of a line."""
    lines = deque(line.rstrip(" \t") for line in re.split(r"\r\n|\r|\n", reply))
    prose: list[str] = []
    while lines:
        line = lines.popleft()
        fence = _FENCE.search(line)
        if fence and (found := _read_block(fence, lines)):
            tag, body = found
            yield Block([*prose, line[: fence.start()]], tag, "\n".join(body).rstrip("\n"))
            prose = []
        else:
            prose.append(line)


def _read_block(fence: re.Match[str], lines: deque[str]) -> tuple[str, list[str]] | None:
    """Returns the tag and the lines of the block that this fence opens, if it opens one."""
    before, rest = fence.string[: fence.start()], fence.string[fence.end() :].lstrip(" \t")
    opens_the_line = _MARGIN.fullmatch(before) is not None
    if fence[0][0] == "~" and not opens_the_line:
        return None
    if fence[0] in rest:
        return "", [rest.partition(fence[0])[0].rstrip(" \t")]
    if not (opens_the_line or _opens_after_prose(before, rest, lines[0] if lines else "")):
        return None
    margin = before if opens_the_line else before.removesuffix(before.lstrip())
    if (body := _until_closed(lines, fence[0], margin)) is None:
        return None
    return ("", [rest, *body]) if rest and not rest[0].isalpha() else (rest, body)


def _opens_after_prose(before: str, rest: str, next_line: str) -> bool:
    """Tells "Test 1: ```" from a sentence about fences."""
    if rest and not _LANGUAGE.fullmatch(rest):
        return before.rstrip("* \t").endswith(":") and not rest[0].isalpha()
    return bool(next_line) and not next_line.lstrip().startswith("```")


def _until_closed(lines: deque[str], fence: str, margin: str) -> list[str] | None:
    """Takes a block's lines. Returns None if the reply ends first, since the input is cut off."""
    body: list[str] = []
    while lines:
        line = lines.popleft()
        text = line[: len(margin)].lstrip(" \t>" if ">" in margin else " \t") + line[len(margin) :]
        if text.lstrip(" \t").startswith(fence):
            return body
        if text.endswith(fence):
            return [*body, text.rstrip(fence[0]).rstrip(" \t")]
        body.append(text)
    return None
