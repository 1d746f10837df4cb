"""Takes the test inputs out of a reply. docs/bugs.md states the rule."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from vtc.tasks.bugs.fences import Block, fenced_blocks
from vtc.tasks.bugs.labels import (
    is_only_a_number,
    names_an_answer,
    names_no_input,
    names_several_outputs,
    plain_label,
)

MAX_INPUTS = 5

# A blank line, the bullet before a fence, or the line under a heading.
_NO_TEXT = re.compile(r"[ \t>]*+(?:[-*+][ \t]+|-{3,}|={3,})?")
_INPUT_TAG = re.compile(r"(?:test )?(?:input|stdin|in) ?\d*")
# What a tag such as `text title="output.txt"` holds besides its label.
_TAG_FILLER = re.compile(
    r"\b(?:te?xt|plain(?:text)?|markdown|md|console|none|title|(?:file)?name)\b|[\W_]", re.I
)
_HEADER_IN_BLOCK = re.compile(r"(?:#|//).*|.*:")
_PROGRAM = re.compile(
    r"^[ \t]*+(?:#include ?<|int main ?\(|def \w++\(|for \w++ in range\(|print\()", re.MULTILINE
)
_STATEMENT = re.compile(r"^[ \t]*+(?:[A-Za-z_][\w ,.]*+[=(]|import |echo |seq )|[;{]$", re.M)


def extract_inputs(text: str) -> list[str]:
    """Returns the first five closed blocks that are not outputs, explanations or source code."""
    return list(islice(_inputs(text), MAX_INPUTS))


def as_reply(inputs: Sequence[str]) -> str:
    """Returns the reply that `extract_inputs` reads as these inputs."""
    blocks = []
    for text in inputs:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        rest = f"\n{text.rstrip()}\n{fence}"
        blocks.append(fence + ("" if extract_inputs(fence + rest) else "input") + rest)
    return "\n\n".join(blocks)


def _inputs(reply: str) -> Iterator[str]:
    inputs_in_a_row, in_list_of_outputs, answers_are_inputs = 0, False, False
    for index, block in enumerate(fenced_blocks(reply)):
        label, heading = _last_two_labels(block)
        # A reply that opens with "Answer" means its own answer, and not a program's.
        if names_an_answer(label) and (index == 0 or answers_are_inputs):
            label, answers_are_inputs = "", True
        # After several inputs, "Expected outputs" may head a block for each of them.
        if inputs_in_a_row > 1 and any(map(names_several_outputs, (label, heading))):
            in_list_of_outputs = True
        if label and not (is_only_a_number(label) or names_no_input(label)):
            in_list_of_outputs = False

        if _is_input(block, labelled_otherwise=in_list_of_outputs or names_no_input(label)):
            inputs_in_a_row += 1
            yield block.text
        else:
            inputs_in_a_row = 0


def _last_two_labels(block: Block) -> tuple[str, str]:
    """Returns the two lines of text above a block as plain labels, the nearer one first."""
    lines = (plain_label(line) for line in reversed(block.prose) if not _NO_TEXT.fullmatch(line))
    return next(lines, ""), next(lines, "")


def _is_input(block: Block, *, labelled_otherwise: bool) -> bool:
    tag = plain_label(_TAG_FILLER.sub(" ", block.tag))
    if _INPUT_TAG.fullmatch(tag):
        return True
    if labelled_otherwise or names_no_input(tag) or names_no_input(_header(block)):
        return False
    # A language tag alone does not decide, because models also put it on plain numbers.
    return not (_PROGRAM.search(block.text) or (tag and _STATEMENT.search(block.text)))


def _header(block: Block) -> str:
    """Returns the label that a block opens with, such as "# Expected output", if it has one."""
    first = block.text.lstrip().partition("\n")[0]
    return plain_label(first) if _HEADER_IN_BLOCK.fullmatch(first) else ""
