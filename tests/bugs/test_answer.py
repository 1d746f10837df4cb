import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtc.tasks.bugs.answer import as_reply, extract_inputs


@pytest.mark.parametrize(
    "block",
    [
        "```\n2\n1 2\n```",
        "```text\r\n2  \r\n1 2\r\n\r\n```\r\n",
        "````input 1\n2\n1 2\n````",
        "~~~\n2\n1 2\n~~~",
        "1. A case:\n   ```\n   2\n   1 2\n   ```",
        "- ```\n  2\n  1 2\n  ```",
        "Test 1: ```\n2\n1 2\n```",
        "```2\n1 2```",
        "Test 1: ```2\n1 2```",
        "```\n2\n1 2\n``` (an edge case)",
        "> ```\n> 2\n> 1 2\n> ```",
        "I put each in triple backticks ```\n\n```\n2\n1 2\n```",
        "Each is in ``` fences, as asked.\n```\n2\n1 2\n```",
    ],
)
def test_a_block_is_found_however_it_is_fenced(block):
    assert extract_inputs(f"Here:\n{block}\nand\n```7```") == ["2\n1 2", "7"]


def test_the_first_five_count():
    assert extract_inputs("".join(f"```\n{n}\n```\n" for n in range(7))) == list("01234")


def test_a_cut_off_block_is_no_input():
    assert extract_inputs("```\n1\n```\n```\n3\n1 2") == ["1"]


def test_what_an_input_may_depend_on_is_kept():
    assert extract_inputs("```\n\n  #  #\n~~~\n\na\x0cb\n```") == ["\n  #  #\n~~~\n\na\x0cb"]


@given(st.lists(st.text("1a`~ \n"), max_size=5))
def test_any_stored_input_survives_a_reply(inputs):
    tidy = ["\n".join(line.rstrip() for line in text.rstrip().split("\n")) for text in inputs]
    assert extract_inputs(as_reply(inputs)) == tidy
