"""Takes the test inputs out of a reply, which are its first five closed code fences.

A block's label is the last line of text before it. A block is not an input if:

- its label, or the label's last clause, only announces an output or a remark;
- its tag is such a label, or it opens with one as a comment or with a colon;
- it is in a list of outputs that follows several inputs, and has no label but a number;
- it has a language tag and a line that is a statement, or a line starts as only programs do.

No output comes before the first input. So a label such as "Output" on the first block means the
model's own answer, there and wherever it is repeated, unless an input without a fence came first.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from vtc.tasks.bugs.fences import Block, fenced_blocks
from vtc.tasks.bugs.labels import (
    gives_an_input,
    is_only_a_number,
    names_an_output,
    names_no_input,
    names_several_outputs,
    plain_label,
)

MAX_INPUTS = 5
_LINES_OF_A_TEST = 20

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
    inputs_in_a_row, in_list_of_outputs, has_begun, own_label = 0, False, False, None
    for block in fenced_blocks(reply):
        label, heading = _last_two_labels(block)
        # No output comes before the first input, so there "Output" means the model's own.
        if not has_begun and names_an_output(label) and not _follows_unfenced_input(block):
            own_label = _without_number(label)
        has_begun = has_begun or names_an_output(label) or not names_no_input(label)
        if _without_number(label) == own_label:
            label = ""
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


def _follows_unfenced_input(block: Block) -> bool:
    return any(gives_an_input(plain_label(line)) for line in block.prose[-_LINES_OF_A_TEST:])


def _without_number(label: str) -> str:
    return label.rstrip("0123456789# ")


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
