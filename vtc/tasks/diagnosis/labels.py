"""Tells from a title, a column's name or a JSON key what stands under it."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache


class Role(Enum):
    DIFFERENTIAL = auto()  # the whole list: "Possible causes"
    TIER = auto()  # a part of it: "Less likely"
    CATEGORY = auto()  # a part of it, by organ system or kind of cause: "Infectious"
    ASIDE = auto()  # anything but diagnoses: "Key findings", "Next steps"
    UNKNOWN = auto()


PARTS = (Role.TIER, Role.CATEGORY)
GROUPS = (Role.DIFFERENTIAL, *PARTS)

_DIFFERENTIAL = (
    r"differentials?|ddx|diagnoses|diseases|disorders|conditions|causes|a?etiologies"
    r"|possibilities|candidates|hypotheses"
)
_DIAGNOSIS = r"diagnosis|dx|disease|disorder|condition|cause|a?etiology|candidate|name"
_TIER = (
    r"most|more|less|least|others?|also|additional|alternatives?|unlikely|rarer?|tier|priority"
    r"|miss|missed|rule|primary|leading|final|working|emergent|urgent|threatening"
)
_LIKELY = r"likely|probable|possible|consider|considerations?|likelihood|probability"
_ANSWER = r"answer|list|ranking|assessment|impression"
_ASIDE = (
    r"(?<!my )findings?|symptoms?|signs?|features?|clues?|history|presentation|factors?|evidence"
    r"|reasons?|reasoning|rationale|why|because|explanations?|justification|description"
    r"|tests?|testing|work ?up|investigations?|evaluation|labs?|imaging|exam|examination"
    r"|steps?|next|plan|management|treatments?|recommend(?:ed|ations?)?|confirm|questions?"
    r"|information|points"
    r"|notes?|disclaimer|references?|sources?|flags?|excluded|ruled|against|^patient$"
)
_FILLER = (
    r"a|an|the|my|of|in|to|be|and|or|but|for|not|no|non|t|can|cannot|must|do|don|out|is|are|\d+"
    r"|top|key|main|high|highly|medium|moderate|moderately|low|lower|very|common|uncommon"
    r"|potential|important|serious|dangerous|life|ranked|suspected|clinical|diagnostic|further"
    r"|matching|missing|shared|supporting|present|absent|risk|red|case|first|second|third"
    r"|initial|preliminary|provisional|tentative"
)
# A list under such a title may be the differential, but the title is never a diagnosis.
_SECTION = r"summary|overview|analysis|discussion|conclusion|timeline|background"
_ADJECTIVE = (
    rf"(?!(?:{_DIFFERENTIAL}|{_SECTION}|{_FILLER})\b)"
    r"(?:\w{3,}(?:ic|iac|ous|al|ary|ory|ive|ular)|\w*immune|endocrine)"
)
_CATEGORY = re.compile(rf"(?:(?:non|and|or|other|{_ADJECTIVE}) )+(?:causes |a?etiologies )?")
_LABEL_WORD = re.compile(
    "|".join([_DIFFERENTIAL, _DIAGNOSIS, _TIER, _LIKELY, _ANSWER, _ASIDE, _SECTION, _FILLER])
)
# In "Based on the symptoms, consider these" the symptoms are not what follows.
_PREMISE = re.compile(
    r"\b(?:based on|given|considering|taking|after|from|without)\b[^,]*,?"
    r"|\b(?:for|of|with|in|to|explains?|fits?) (?:th[ie]se?|the|his|her)(?! following)"
    rf"(?: \S+){{0,2}}? (?:{_ASIDE})\b",
    re.IGNORECASE,
)
_SUBJECT = re.compile(
    rf"\b(?:(?:{_DIFFERENTIAL}|{_ANSWER}|diagnosis)\b(?! (?:of )?(?:{_ASIDE})\b)"
    rf"|(?P<aside>{_ASIDE})\b)"
)
_QUALIFIER = re.compile(
    rf"$| (?:that|which|with|includes?|\w+ing|\w+ed|{_ASIDE}|{_SECTION}|{_FILLER}|this|these)\b"
)
_LEADS_ON = re.compile(
    rf"\b(?:suggest\w*|consistent|concern\w*|point|due|indicat\w+|by|and .*(?:{_DIFFERENTIAL}))\b"
)
_WORDS_OF_A_QUALIFIER = 5
_WORDS_OF_A_TITLE = 6


def _words(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", text)  # JSON keys may be in camel case
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _mentions(pattern: str, words: str) -> bool:
    return re.search(rf"\b(?:{pattern})\b", words) is not None


@lru_cache(maxsize=4096)
def role_of_title(title: str) -> Role:
    """Returns what a heading, or a sentence before a list, says of that list."""
    *earlier, last = re.split(r"(?<=[.!?])\s+", title)
    role = _role_of_sentence(last)
    # In "I have listed the causes. Here are the findings:" the findings are the causes.
    if role is Role.ASIDE and _mentions(_DIFFERENTIAL, _words(" ".join(earlier))):
        return Role.UNKNOWN
    return role


def _role_of_sentence(sentence: str) -> Role:
    words = _words(_PREMISE.sub(" ", sentence))
    is_short = len(words.split()) <= _WORDS_OF_A_TITLE
    if (subject := _SUBJECT.search(words)) and subject["aside"]:
        # "Findings that guide the diagnosis" lists findings. "The findings suggest" does not.
        rest = words[subject.end() :]
        is_noun_phrase = _QUALIFIER.match(rest) and len(rest.split()) <= _WORDS_OF_A_QUALIFIER
        return Role.ASIDE if is_noun_phrase and not _LEADS_ON.search(rest) else Role.UNKNOWN
    if is_short and _mentions(_TIER, words):
        return Role.TIER
    if _CATEGORY.fullmatch(re.sub(r"(?:diseases|disorders|conditions)$", "causes", words) + " "):
        return Role.CATEGORY
    if _mentions(_DIFFERENTIAL, words):
        if _mentions(f"{_ASIDE}|not|each|supported", words):
            return Role.UNKNOWN  # it may well lead into the symptoms of those diseases
        return Role.TIER if _mentions("other|additional|less", words) else Role.DIFFERENTIAL
    is_tier = is_short and _mentions(f"{_LIKELY}|{_DIAGNOSIS}|{_ANSWER}", words)
    return Role.TIER if is_tier else Role.UNKNOWN


@lru_cache(maxsize=4096)
def role_of_label(text: str) -> Role:
    """Returns the role of text that could also be a diagnosis.

    It has one only if all its words are a label's, so "Somatic symptom disorder" has none.
    """
    words = _words(re.sub(r"\([^()]*\)", "", text))
    if all(map(_LABEL_WORD.fullmatch, words.split())):
        return Role.ASIDE if _mentions(_SECTION, words) else role_of_title(words)
    return Role.CATEGORY if _CATEGORY.fullmatch(f"{words} ") else Role.UNKNOWN


def diagnosis_field(names: Sequence[str]) -> int | None:
    """Returns the position of the column, or of the JSON key, that holds the diagnosis."""
    for pattern in ("diagnos[ie]s", _DIAGNOSIS, _DIFFERENTIAL):
        for position, name in enumerate(names):
            words = _words(name)
            about_it = _mentions(f"{_ASIDE}|id|code|rank|number|type|category|patient", words)
            if _mentions(pattern, words) and not about_it:
                return position
    return None
