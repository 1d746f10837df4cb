"""Separates the name of a diagnosis from the explanation on its line."""

import re

_WORDS_OF_A_NAME = 12
_WORDS_OF_AN_EXPLANATION = 5
_WORDS_OF_A_SYNONYM = 7

# A separator inside brackets does not count, so those are matched and passed over.
_SEPARATOR = re.compile(
    r"\([^()]*\)|(?P<found>:+(?:\s|$)|\s[-\u2013]\s|\s?\u2014|(?<=\w{4})\.\s(?=[A-Z]))"
)
_LAST_BRACKET = re.compile(r"(?<=\S) \(([^()]*)\)[.:]?$")
_SENTENCE = re.compile(
    r"(?:I|You|We|It|This|These|The|Here|Please|Sorry|Sure|What|Why|How)\b|.*[?!:]$"
)
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|should|suggests?|indicates?|shows?)\b")


def starts_with_name(text: str) -> bool:
    """Tells whether the text up to its first separator is short, and is not a sentence."""
    name = split_item(text)[0]
    return len(name.split()) <= _WORDS_OF_A_NAME and not _SENTENCE.match(name)


def is_statement(name: str) -> bool:
    """Tells whether what would be a name is a sentence, such as "There is a murmur"."""
    return _VERB.search(re.sub(r"\([^()]*\)|,.*", "", name)) is not None


def split_names(text: str) -> list[str]:
    """Splits a line such as "gout, septic arthritis, or cellulitis"."""
    return re.split(r"[,;] (?![^()]*\))(?:and |or )?", text)


def split_item(text: str) -> tuple[str, str]:
    """Returns what stands before and after the first colon, dash or full stop."""
    found = next((each for each in _SEPARATOR.finditer(text) if each["found"]), None)
    return (text[: found.start()], text[found.end() :].strip()) if found else (text, "")


def without_explanation(text: str, bold: str) -> str:
    """Drops an explanation. A short tail, as in "Malignancy: lymphoma", is not one."""
    name, rest = split_item(text)
    is_set_apart = name.strip() == bold.rstrip(":")
    if is_set_apart or len(rest.split()) >= _WORDS_OF_AN_EXPLANATION:
        text = name
    if bold and len(re.sub(r"\(.*", "", text[len(bold) :]).split()) >= _WORDS_OF_AN_EXPLANATION:
        text = bold
    if (bracket := _LAST_BRACKET.search(text)) and len(bracket[1].split()) > _WORDS_OF_A_SYNONYM:
        text = text[: bracket.start()]
    return text.strip(" \t:.,")
