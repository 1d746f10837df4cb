"""Takes the one SMILES out of a reply, by its place and look and never by its chemistry.

1. Thinking and fenced Python programs are dropped.
2. Answer tags, a LaTeX box, code fences and JSON strings narrow the text, in that order.
3. If one word is left, it is the answer, unless it is "I" or "NO".
4. Otherwise the candidates are the words with three atoms or more, two of them carbon, that are no
   formula. Those alone on a line or after a label come before those in a sentence. There must be
   exactly one.
5. In a sentence it must be code or bold, or follow a colon, "is", "be", "SMILES", "string" or
   "molecule". A bare SMILES that opens the text must be alone in its paragraph.
"""

import re
from collections.abc import Callable
from itertools import pairwise

from vtc.thinking import final_reply

MAX_REPLY_CHARACTERS = 100_000


class NoCredit(Exception):
    """A reply earns nothing. The exception's argument is the draw's status."""


# No group here is possessive: Python before 3.11.5, as in Debian 12, matches those wrongly.
_ATOM = r"\[[A-Za-z0-9@+:#*-]{1,20}\]|Cl|Br|[BCNOPSFIbcnops*]"
_ATOMS = re.compile(_ATOM)
_SMILES_SYMBOLS = re.compile(rf"(?:{_ATOM}|[-=#$:~/\\().%0-9])+")
_CARBON = re.compile(r"\[?\d*[Cc](?![a-z])")
_FORMULA = re.compile(r"(?:Cl|Br|[A-Z0-9])+")
# Whole replies that RDKit would read as hydrogen iodide and hydroxylamine.
_ENGLISH = frozenset({"I", "NO"})
# Only ASCII white space separates words: any other character spoils the word that it touches.
_SPACE = " \t\r\n"
_WORD = re.compile(r"[^ \t\r\n]+")
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n")
_MARKUP = re.compile(r"</?[A-Za-z][\w-]*>|<\|\w+\|>|`{3,}(?:[a-z]+(?=\r?\n))?")

_TAG = re.compile(
    r"<(?:\|answer_start\||(?:final_)?answer|smiles)>"
    r"((?:(?!</?(?:final_)?answer>|</?smiles>|<\|answer_).)*)"
    r"<(?:\|answer_end\||/(?:final_)?answer|/smiles)>",
    re.IGNORECASE | re.DOTALL,
)
_BOXED = re.compile(r"\\boxed\{(?:\\(?:text\w*|math\w+)\{)?([^{}]*+)\}")
_FENCE = re.compile(r"(?<!`)`{3,}+((?:(?!```).)*)`{3,}", re.DOTALL)
_JSON_VALUE = re.compile(r'"\s*+:\s*+"([^"\n]*+)"')
_LABELLED = re.compile(
    r"\b(?:smiles(?: string)?|answer)\**:\**[ \t]*+([^ \t\r\n]{1,2000}+)[ \t\r]*+$",
    re.IGNORECASE | re.MULTILINE,
)
_ALONE = re.compile(r"^[ \t]*+(?:(?:[-*]|\d++\.)[ \t]++)?([^ \t\r\n]++)[ \t\r]*+$", re.MULTILINE)
_INLINE = re.compile(r"`([^`\n]++)`|\*\*([^*\n]++)\*\*")
_INTRODUCED = re.compile(
    r"(?:\b(?:is|be|smiles|string|molecule)|:\**)\s++(?=(\S++))", re.IGNORECASE
)


def extract_answer(reply: str, *, cut_off: bool = False) -> str:
    """Returns the text to hand to RDKit.

    Raises `NoCredit` unless the reply has exactly one answer.
    """
    text = final_reply(reply)
    if text is None:
        raise NoCredit("unfinished_thinking")
    if len(text) > MAX_REPLY_CHARACTERS:
        raise NoCredit("too_long")
    parts = [text.strip(_SPACE)]
    if not _is_plain_smiles(parts[0]):
        parts = [_FENCE.sub(_without_program, parts[0]).strip(_SPACE)]
        for marked in _MARKS:
            parts = [span.strip(_SPACE) for part in parts for span in marked(part)] or parts
    answers = {answer for part in parts for answer in _answers(part)}
    if len(answers) > 1:
        raise NoCredit("several_answers")
    if not answers or answers <= _ENGLISH:
        raise NoCredit("no_answer")
    answer = answers.pop()
    if cut_off and text.endswith(answer):
        raise NoCredit("cut_off")
    return answer


def _is_plain_smiles(text: str) -> bool:
    return _SMILES_SYMBOLS.fullmatch(text) is not None


def _without_program(fence: re.Match[str]) -> str:
    """Models add Python that checks their molecule. A block of one word is no program."""
    language, _, code = fence[1].partition("\n")
    is_program = language.strip().lower() in ("python", "py")
    return "\n\n" if is_program and not _is_plain_smiles(_unwrap(code.strip())) else fence[0]


def _fences(text: str) -> list[str]:
    blocks = []
    for block in _FENCE.findall(text):
        first_line, _, rest = block.partition("\n")
        names_a_language = rest.strip() and not _is_plain_smiles(first_line.strip())
        blocks.append(rest if names_a_language or first_line.strip() == "c" else block)
    return blocks


def _json_values(text: str) -> list[str]:
    values = (v.replace("\\\\", "\\").replace("\\/", "/") for v in _JSON_VALUE.findall(text))
    return _meant_as_smiles(list(values))


def _meant_as_smiles(words: list[str]) -> list[str]:
    """Returns the SMILES among some words, or else misspelled ones, so that prose is not read."""
    words = [word for word in words if _has_capital_or_ring(word) and _ATOMS.search(word)]
    spelled = [word for word in words if _is_plain_smiles(word)]
    return spelled or [word for word in words if _is_plain_smiles(word.replace("H", ""))]


# Strongest first. Each narrows the text that the next one sees.
_MARKS: tuple[Callable[[str], list[str]], ...] = (
    _TAG.findall,
    _BOXED.findall,
    _fences,
    _json_values,
)


def _answers(text: str) -> list[str]:
    if _is_plain_smiles(text) and not text.endswith((".", "**")):
        return [text]
    text = _MARKUP.sub("\n\n", text).strip(_SPACE)
    paragraphs = [[_unwrap(w) for w in _WORD.findall(p)] for p in _PARAGRAPH_BREAK.split(text)]
    opening = paragraphs[0]
    if len(paragraphs) == len(opening) == 1:
        return [word for word in opening if word]

    set_apart = _meant_as_smiles([_unwrap(word) for word in _LABELLED.findall(text)])
    set_apart += filter(_is_candidate, map(_unwrap, _ALONE.findall(text)))
    found = set_apart or [word for words in paragraphs for word in words if _is_candidate(word)]
    if len(set(found)) != 1:
        return found
    answer = found[0]
    if answer in (_unwrap(code or bold) for code, bold in _INLINE.findall(text)):
        return found
    if (opening[0] == answer and len(opening) > 1) or any(
        _is_broken_up(words, answer) for words in paragraphs
    ):
        # RDKit would score the first piece and drop the rest unseen.
        raise NoCredit("trailing_text")
    # Prose also mentions groups, as in "a C-O-C linkage", without offering them as the answer.
    return found if set_apart or answer in map(_unwrap, _INTRODUCED.findall(text)) else []


def _is_broken_up(words: list[str], answer: str) -> bool:
    """Tells whether the answer goes on after a space, as in `CC(C) C(=O)O`."""
    return any(
        _is_plain_smiles(other) and _ATOMS.search(other) and not other.isalpha()
        for pair in pairwise(words)
        if answer in pair
        for other in pair
        if other != answer
    )


def _unwrap(word: str) -> str:
    """Removes quotes, code and bold marks, and the punctuation of the sentence around a word."""
    word = word.rstrip(",;:!?").removesuffix(".").strip("`'\"")
    for opening, closing in (("**", "**"), ("(", ")"), ('["', '"]')):
        if word.startswith(opening) and word.endswith(closing):
            word = word[len(opening) : -len(closing)].strip("`'\"")
    return word if word.endswith("..") else word.removesuffix(".")


def _is_candidate(word: str) -> bool:
    """Tells a SMILES, even one misspelled like `c1ccccc1COOH`, from a formula such as C6H12O6."""
    return _stands_out(word) or (
        _stands_out(word.replace("H", "")) and not _FORMULA.fullmatch(word)
    )


def _stands_out(word: str) -> bool:
    """Tells whether a word among others is a SMILES, unlike "I", "CO2", "IC50" or "cocoon"."""
    if not (_is_plain_smiles(word) and _has_capital_or_ring(word) and _ATOMS.match(word)):
        return False
    atoms = _ATOMS.findall(word)
    return len(atoms) >= 3 and sum(_CARBON.match(atom) is not None for atom in atoms) >= 2


def _has_capital_or_ring(word: str) -> bool:
    return not (word.isalpha() and word.islower())
