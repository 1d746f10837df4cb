"""All replies here and in replies/ are model-written."""

import time
from pathlib import Path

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


def test_expected_outputs_are_not_run_and_take_no_place_among_the_five():
    reply = (Path(__file__).parent / "replies/inputs_with_outputs.txt").read_text()
    assert extract_inputs(reply) == ["1 1", "2 2", "3 3", "4 4", "5 5"]


def between_two_inputs(text):
    return extract_inputs(f"```\n1\n```\n{text}\n```\n3\n```")


@pytest.mark.parametrize(
    "label",
    [
        "Output",
        "OUTPUT 2:",
        "**Expected Output:**",
        "**Expected output** (any order):",
        "__Expected:__",
        "#### Sample Output #1",
        "- *Correct answer*:",
        "> Result:",
        "Answer 1:",
        "Output\n------\n",
        "<b>Expected output</b>",
        "\u2705 Expected output:",
        "2. Expected output",
        "Test 1 output:",
        "### Test case 1 \u2013 Expected output",
        "Expected output for test 1:",
        "Expected output for n = 1:",
        "Output of a correct solution:",
        "Here is the expected output:",
        "The answer for this input should be:",
        "One is not prime. The expected output is:",
        "Since n is 1, the answer is:",
        "n is 1, so a correct solution prints:",
        "This should output:",
        "A buggy solution might print:",
        "Expected output is simply:",
        "The answer is therefore:",
        "It should print exactly:",
        "Expected output, by hand:",
        "Expected output \u2014 worked out on paper:",
        "Expected output, in any order:",
        "Expected/correct output:",
        "Expected output / answer:",
        "Possible output:",
        "One valid output:",
        "One possible correct answer is:",
        "An accepted output could be:",
        "Optimal answer:",
        "Expected behavior:",
        "Buggy output:",
        "Output Format:",
        "Input Format:",
        "**Explanation**",
        "Why:",
    ],
)
@pytest.mark.parametrize("block", ["\n```\n2\n```", "\n\n```text\n2\n```", " ```2```"])
def test_a_block_under_the_label_of_an_output_or_a_remark_is_no_input(label, block):
    assert between_two_inputs(label + block) == ["1", "3"]


@pytest.mark.parametrize(
    "label",
    [
        "Input 2 (expected output: NO)",
        "Input 2 (expected output)",
        "Input whose expected output is 0:",
        "Input for the wrong answer:",
        "**Large output**",
        "Large outputs:",
        "### Output overflow",
        "Output should be zero:",
        "Answer for large n overflows:",
        "Test 2: Output format",
        "2. Incorrect output",
        "Test 2: large n, wrong answer",
        "Test 2: the answer is negative",
        "Test 2: answer 0",
        "The smallest case. Expected 0",
        "Test 2: one valid answer",
        "Test 2: Answer is exactly zero",
        "Many valid answers:",
        "Largest possible answer:",
        "Large output, by design:",
        "This checks the output:",
        "A test of what the program prints:",
        "Here are more inputs, without the outputs:",
        # These are about the block before, and give its output themselves.
        "Expected output: 2",
        "**Expected output:** YES",
        "Expected output `2`",
        "Output: -1",
        "Output: July",
        "The answer is exactly 2.",
        "Output: (none)",
        "Output: *",
        "The expected output is 2.",
        "Expected output:\n2",
        "Expected output:\n-1",
        "Expected output:\n()",
        "Expected output:\n**",
        "Expected outputs:\n2\nTest 2:",
        "Explanation: one is not prime.",
        "Explanation:\nOne is not prime.",
    ],
)
def test_a_label_that_only_mentions_an_output_leaves_an_input(label):
    assert between_two_inputs(f"{label}\n\n```\n2\n```") == ["1", "2", "3"]


@pytest.mark.parametrize(
    "block",
    [
        "```output\n2\n```",
        "```stdout\n2\n```",
        "~~~expected_output\n2\n~~~",
        "```Expected Output 1\n2\n```",
        '```text title="output1.txt"\n2\n```',
        "```\nExpected output:\n2\n```",
        "```python\n# Output\n2\n```",
        "```python\nn = 7\n```",
        "```cpp\nvoid solve() {\n}\n```",
        "```js\nconsole.log(7)\n```",
        "```bash\necho 7 | ./solution\n```",
        "Input 2:\n```python\nimport random\n```",
        "```\n#include <cstdio>\n```",
        "```\nprint(200000)\n```",
    ],
)
def test_a_block_that_shows_itself_to_be_an_output_or_code_is_no_input(block):
    assert between_two_inputs(block) == ["1", "3"]


@pytest.mark.parametrize(
    ("tag", "text"),
    [
        ("python", "2\n1 -2"),
        ("cpp", "2\n(()\nabc"),
        ("python", "# Test 2: n = 7 (a prime)\n7"),
        ("", "2\na = b\nf(x);"),
        ("text", "2\na = b\nf(x);"),
        ("", "output\nanswer"),
        ("", "#.#\n..#"),
        ("input", "Output:\nprint(1)"),
    ],
)
def test_an_input_may_have_a_language_tag_or_look_like_words_or_code(tag, text):
    assert between_two_inputs(f"```{tag}\n{text}\n```") == ["1", text, "3"]


@pytest.mark.parametrize("label", ["", "{}. ", "**Test {}**\n", "Output {}:\n"])
def test_one_heading_may_stand_over_all_the_outputs(label):
    outputs = "".join(f"{label.format(n)}```\n{n}0\n```\n" for n in (1, 2))
    reply = f"```1```\n```2```\n## Expected outputs\n{outputs}One more input:\n```3```\n```4```"
    assert extract_inputs(reply) == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    "reply",
    [
        "**Answer:**\n```1```\nOutput:\n```10```\n```2```",
        "Here are the answers:\n```1```\n```2```",
        "## Output\n```1```\n```2```",
        "Here are the results:\n```1```\n```2```",
        "## Output\n```1```\nExpected output:\n```10```\nTest 2:\n```2```",
        "Input format:\n```n```\nResult:\n```1```\n```2```",
        "Output 1: ```1```\nOutput 2: ```2```",
        "Answer 1: ```1```\nAnswer 2: ```2```",
    ],
)
def test_a_reply_may_call_its_inputs_its_answer(reply):
    assert extract_inputs(reply) == ["1", "2"]


@pytest.mark.parametrize("first", ["Input: `7`", "**Input 1**\n7", "```python\nprint(7)\n```"])
def test_the_output_of_an_input_that_cannot_be_run_is_no_input(first):
    assert extract_inputs(f"{first}\nOutput:\n```70```\nInput:\n```2```") == ["2"]


@pytest.mark.slow
@pytest.mark.parametrize("piece", ["the ", "a, ", "one/", "the or ", "output for the ", "x\n"])
def test_eight_megabytes_of_labels_are_read_quickly(piece):
    block = f"{piece * (300 // len(piece))}!\n```\nprint(1)\n```\n"
    start = time.process_time()
    assert extract_inputs(block * (8_000_000 // len(block))) == []
    assert time.process_time() - start < 10


def test_outputs_after_each_input_head_no_list():
    reply = "".join(f"Test {n}\n```{n}```\nOutputs:\n```{n}0```\n" for n in (1, 2, 3))
    assert extract_inputs(reply) == ["1", "2", "3"]


STORED = st.lists(st.sampled_from([*"1a`~ \n", "Output:", "# answer", "print("])).map("".join)


@given(st.lists(STORED, max_size=5))
def test_any_stored_input_survives_a_reply(inputs):
    tidy = ["\n".join(line.rstrip() for line in text.rstrip().split("\n")) for text in inputs]
    assert extract_inputs(as_reply(inputs)) == tidy
