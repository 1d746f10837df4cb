"""Recognises the labels with which a reply says that a block is something other than an input.

A pattern must match a whole label or its whole last clause. "Expected output:" does, while "Large
output", "Input whose output is 0" and "Expected output: 2" do not.
"""

import re

MAX_LABEL_LENGTH = 300

_NUMBER = r"#?\d+"
_TEST = rf"(?:(?:test ?case|test|case|example|sample)(?: ?{_NUMBER})?|\d+(?=[.)]))"
_RIGHT = r"(?:the|its|their|expected|correct|right|corresponding|sample|example|standard|reference)"
_WRONG = r"(?:actual|buggy|incorrect|wrong|faulty|naive)"
_PROGRAM = rf"(?:(?:an?|{_RIGHT}|{_WRONG}) )*(?:solution|program|code|implementation)s?"
_OUTPUT = r"(?:(?:output|answer|result)s?|stdout|out|ans|expected)"
_OF_WHAT = (
    rf"(?:for|of|from|on|to)(?: (?:{_PROGRAM}|the|this|that|these|it|each|above|first|second|third"
    rf"|fourth|fifth|(?:input|test|case|example)s?(?: {_NUMBER})?|\w ?= ?-?\d+))+"
)
_MODAL = r"(?:should|must|will|would|might|may)"
_IS = rf"(?:here )?(?:is|are|{_MODAL} be)(?: as follows)?"
_PRINTS = rf"(?:{_MODAL} )?(?:print|output|return|produce|give|yield)s?"

_NAMES_OUTPUT = re.compile(
    rf"(?:{_TEST}[ :.)-]+)?(?:{_IS} )?(?:{_RIGHT} )*(?:{_PROGRAM}(?:'s)? )?{_OUTPUT}"
    rf"(?: {_OF_WHAT})?(?: {_IS})?"
    rf"|(?:(?:{_PROGRAM}|it|this(?: input| test| case)?|which) )?{_PRINTS}"
)
# These count only alone: "Test 3: answer 0" and "Test 4: output format" describe inputs.
_ALONE = re.compile(
    rf"(?:{_RIGHT} )*(?:output|answer|result) ?{_NUMBER}"
    rf"|(?:explanation|reasoning|reason|rationale|analysis|note|why)s?(?: {_NUMBER}| {_OF_WHAT})?"
    rf"|(?:input|output) format|constraints|{_WRONG} (?:output|result)s?(?: {_OF_WHAT})?"
)
_CLAUSE_END = re.compile(r"[.!?;] (?:so )?|, (?:(?:so|and|but|while) |(?=(?:the|an?|it|which) ))")
_ONLY_A_NUMBER = re.compile(rf"(?:for )?{_TEST}[.)]?")
_ANSWER = re.compile(rf"(?:{_IS} )?(?:the )?answers?(?: {_NUMBER}| {_IS})?")
_PLURAL = re.compile(r"\b(?:output|answer|result)s\b")


def plain_label(line: str) -> str:
    """Returns a line's words in lower case, without markup, remarks in brackets or a last colon."""
    text = re.sub(r"</?\w+>", "", line[-MAX_LABEL_LENGTH:].lower())
    text = re.sub(r"(\*{1,3})([^*]++)\1", r"\2", text)
    text = re.sub(r"[\u2013\u2014]", "-", text).replace("_", " ").replace("\u2019", "'")
    text = re.sub(r"(?<=\w) *\([^()]*\)", "", text)
    return " ".join(re.sub(r"^\W+(?=\w)", "", text).split()).rstrip(" :")


def names_no_input(label: str) -> bool:
    """Says whether a plain label announces an output or an explanation."""
    last_clause = _CLAUSE_END.split(label)[-1]
    return bool(_NAMES_OUTPUT.fullmatch(last_clause) or _ALONE.fullmatch(label))


def names_several_outputs(label: str) -> bool:
    """Says whether a plain label is like "Expected outputs"."""
    return bool(_PLURAL.search(label)) and names_no_input(label)


def names_an_answer(label: str) -> bool:
    """Says whether a plain label is like "Answer", which may also mean the answer to the prompt."""
    return _ANSWER.fullmatch(label) is not None


def is_only_a_number(label: str) -> bool:
    """Says whether a plain label is like "Test 2" or "2.", which may stand over either kind."""
    return _ONLY_A_NUMBER.fullmatch(label) is not None
