"""Takes the test inputs out of a reply. docs/bugs.md states the rule."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

MAX_INPUTS = 5

_FENCE = re.compile(r"`{3,}+|(?<![^ \t])~{3,}+")
_MARGIN = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?")
_LANGUAGE = re.compile(r"[A-Za-z][\w+]*+")


def extract_inputs(text: str) -> list[str]:
    """The first five closed blocks, with LF line ends and no space at the end of a line."""
    lines = deque(line.rstrip(" \t") for line in re.split(r"\r\n|\r|\n", text))
    return ["\n".join(block).rstrip("\n") for block in islice(_blocks(lines), MAX_INPUTS)]


def as_reply(inputs: Sequence[str]) -> str:
    """The reply that `extract_inputs` reads as these inputs."""
    blocks = []
    for text in inputs:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        blocks.append(f"{fence}\n{text.rstrip()}\n{fence}")
    return "\n\n".join(blocks)


def _blocks(lines: deque[str]) -> Iterator[list[str]]:
    while lines:
        line = lines.popleft()
        if not (fence := _FENCE.search(line)):
            continue
        before, rest = line[: fence.start()], line[fence.end() :].lstrip(" \t")
        opens_the_line = _MARGIN.fullmatch(before) is not None
        if fence[0][0] == "~" and not opens_the_line:
            continue
        if fence[0] in rest:
            yield [rest.partition(fence[0])[0].rstrip(" \t")]
        elif opens_the_line or _opens_after_prose(before, rest, lines[0] if lines else ""):
            margin = before if opens_the_line else before.removesuffix(before.lstrip())
            first = [rest] if rest and not rest[0].isalpha() else []
            if (body := _until_closed(lines, fence[0], margin)) is not None:
                yield first + body


def _opens_after_prose(before: str, rest: str, next_line: str) -> bool:
    """Tells "Test 1: ```" from a sentence about fences."""
    if rest and not _LANGUAGE.fullmatch(rest):
        return before.rstrip("* \t").endswith(":") and not rest[0].isalpha()
    return bool(next_line) and not next_line.lstrip().startswith("```")


def _until_closed(lines: deque[str], fence: str, margin: str) -> list[str] | None:
    """None if the reply ends first: a cut-off input is not the one that was meant."""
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
