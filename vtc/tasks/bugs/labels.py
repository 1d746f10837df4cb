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
# After a test's number these describe its input, as in "Test 3: one valid answer".
_ACCEPTABLE = (
    r"(?:an?|one|another|any|possible|valid|optimal|acceptable|accepted|intended|desired|required"
    r"|true|exact|anticipated|predicted|computed|model)"
)
_PROGRAM = rf"(?:(?:an?|{_RIGHT}|{_WRONG}) )*(?:solution|program|code|implementation)s?"
_OUTPUT = r"(?:(?:output|answer|result)s?|stdout|out|ans|expected(?: behaviou?r)?)"
_JOINT = r"(?: ?/ ?|,? (?:or |and )?)"
_OF_WHAT = (
    rf"(?:for|of|from|on|to)(?: (?:{_PROGRAM}|the|this|that|these|it|each|above|first|second|third"
    rf"|fourth|fifth|(?:input|test|case|example)s?(?: {_NUMBER})?|\w ?= ?-?\d+))+"
)
_MODAL = r"(?:should|must|will|would|might|may)"
_ADVERB = r"(?:\w{3,}ly|just|then|thus|therefore|here|now|again|still|also|always|below|as follows)"
_IS = rf"(?:{_ADVERB} )?(?:is|are|(?:{_MODAL}|could|can)(?: {_ADVERB})? be)"
# It says how the output was found, or when it holds.
_REMARK = (
    rf"(?:,| -)? (?:{_ADVERB}|(?:\w+ed (?:out )?)?by hand|in (?:this case|any order))"
    r"|(?:,| -) (?:by|if|in|as|for|from|per|when|\w+ed|\w+ing) (?:(?!input|test|:).)+"
)
_PRINTS = rf"(?:{_MODAL} )?(?:print|output|return|produce|give|yield)s?"

_NAMES_OUTPUT = re.compile(
    rf"(?:{_TEST}[ :.)-]+(?:{_IS} )?(?:{_RIGHT}{_JOINT}){{0,5}}"
    rf"|(?:{_IS} )?(?:(?:{_RIGHT}|{_ACCEPTABLE}){_JOINT}){{0,5}})"
    rf"(?:{_PROGRAM}(?:'s)? )?{_OUTPUT}(?: ?/ ?{_OUTPUT})?"
    rf"(?: {_OF_WHAT})?(?: {_IS})?(?:{_REMARK})?"
    rf"|(?:(?:{_PROGRAM}|it|this(?: input| test| case)?|which) )?{_PRINTS}(?: {_ADVERB})?"
)
# These count only alone: "Test 3: answer 0" and "Test 4: output format" describe inputs.
_OUTPUT_ALONE = re.compile(rf"(?:(?:{_RIGHT}|{_ACCEPTABLE}) )*(?:output|answer|result) ?{_NUMBER}")
_ALONE = re.compile(
    rf"(?:explanation|reasoning|reason|rationale|analysis|note|why)s?(?: {_NUMBER}| {_OF_WHAT})?"
    rf"|(?:input|output) format|constraints|{_WRONG} (?:output|result)s?(?: {_OF_WHAT})?"
)
_CLAUSE_END = re.compile(r"[.!?;] (?:so )?|, (?:(?:so|and|but|while) |(?=(?:the|an?|it|which) ))")
_ONLY_A_NUMBER = re.compile(rf"(?:for )?{_TEST}[.)]?")
_INPUT_IN_TEXT = re.compile(rf"(?:{_TEST}[ :.)-]+)?input(?: {_NUMBER})?(?::.*)?")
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
    return names_an_output(label) or _ALONE.fullmatch(label) is not None


def names_an_output(label: str) -> bool:
    """Says whether a plain label announces an output, which may also be the model's own."""
    last_clause = _CLAUSE_END.split(label)[-1]
    return bool(_NAMES_OUTPUT.fullmatch(last_clause) or _OUTPUT_ALONE.fullmatch(label))


def names_several_outputs(label: str) -> bool:
    """Says whether a plain label is like "Expected outputs"."""
    return bool(_PLURAL.search(label)) and names_no_input(label)


def gives_an_input(line: str) -> bool:
    """Says whether a plain line is like "Input: 1 2", which gives an input without a fence."""
    return _INPUT_IN_TEXT.fullmatch(line) is not None


def is_only_a_number(label: str) -> bool:
    """Says whether a plain label is like "Test 2" or "2.", which may stand over either kind."""
    return _ONLY_A_NUMBER.fullmatch(label) is not None
