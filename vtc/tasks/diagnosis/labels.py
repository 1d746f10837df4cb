"""Tells from a title, a column's name or a JSON key what stands under it."""

import re
from collections.abc import Sequence
from enum import Enum, IntEnum, auto
from functools import lru_cache


class Role(Enum):
    DIFFERENTIAL = auto()  # the whole list: "Possible causes"
    TIER = auto()  # a part of it: "Less likely"
    CATEGORY = auto()  # a part of it, by organ system or kind of cause: "Infectious"
    ASIDE = auto()  # anything but diagnoses: "Key findings", "Next steps"
    UNKNOWN = auto()


class Claim(IntEnum):
    """How firmly a title says that its list is the answer."""

    WEAK = 1  # "Case summary", "Timeline"
    NONE = 2  # "I think of:"
    LIKELY = 4  # "Possible causes"
    NAMED = 6  # "Differential diagnosis", "Top 3"
    FINAL = 8  # "Revised ranking"


PARTS = (Role.TIER, Role.CATEGORY)
GROUPS = (Role.DIFFERENTIAL, *PARTS)

_DIFFERENTIAL = (
    r"differentials?|ddx|diagnoses|diseases|disorders|conditions|causes|a?etiologies"
    r"|possibilities|candidates|hypotheses|illnesses|entities"
)
_DIAGNOSIS = r"diagnosis|dx|disease|disorder|condition|cause|a?etiology|candidate|name"
_LOWER_TIER = (
    r"less|least|others?|also|additional|alternatives?|unlikely|rarer?|miss|missed|rule"
    r"|emergent|urgent|threatening"
)
_TIER = rf"{_LOWER_TIER}|most|more|least|tier|priority|primary|leading|final|working"
_FINAL = r"final|revised|updated|corrected"
_LIKELY = r"likely|probable|possible|consider|considerations?|likelihood|probability"
_ANSWER = (
    r"answer|list|ranking|assessment|impression|top (?:\d|three|five|seven)"
    r"|my (?:evaluation|take|picks)"
)
_RANKED = (
    r"most (?:\w+ )?(?:to )?least (?:likely|probable)|rank them"
    r"|(?:order of|ranked by) (?:likelihood|probability)"
)
_ASIDE = (
    r"(?<!my )findings?|symptoms?|signs?|features?|clues?|history|presentation|factors?|evidence"
    r"|reasons?|reasoning|rationale|why|because|explanations?|justification|description"
    r"|tests?|testing|work ?up|investigations?|evaluation|labs?|imaging|exam|examination"
    r"|steps?|next|plan|management|treatments?|recommend(?:ed|ations?)?|confirm|questions?"
    r"|information|points|complaints?|medications?|comorbidities|discriminators"
    r"|notes?|disclaimer|references?|sources?|flags?|excluded|ruled|against|^patient$"
)
_FILLER = (
    r"a|an|the|my|of|in|to|be|and|or|but|for|not|no|non|t|can|cannot|must|do|don|out|is|are|\d+"
    r"|top|key|main|high|highly|medium|moderate|moderately|low|lower|very|common|uncommon"
    r"|potential|important|serious|dangerous|life|ranked|suspected|clinical|diagnostic|further"
    r"|matching|missing|shared|supporting|present|absent|risk|red|case|first|second|third|three|five|seven"
    r"|initial|preliminary|provisional|tentative|see|below|unclear|uncertain|unknown|none"
)
_LEAD_IN = r"here|s|i|would|will|includes?|as|follows|following|order|so|therefore|take|picks"
# A list under such a title may be the differential, but the title is never a diagnosis.
_SECTION = r"summary|overview|analysis|discussion|conclusion|timeline|background"
_ADJECTIVE = (
    rf"(?!(?:{_DIFFERENTIAL}|{_SECTION}|{_FILLER})\b)"
    r"(?:\w{3,}(?:ic|iac|ous|al|ary|ory|ive|ular)|\w*immune|endocrine)"
)
_CATEGORY = re.compile(rf"(?:(?:non|and|or|other|{_ADJECTIVE}) )+(?:causes |a?etiologies )?")
_LABEL_WORD = re.compile(
    f"{_DIFFERENTIAL}|{_DIAGNOSIS}|{_TIER}|{_LIKELY}|{_ANSWER}|{_ASIDE}|{_SECTION}|{_FILLER}"
)
_ANNOUNCING_WORD = re.compile(f"{_LABEL_WORD.pattern}|{_LEAD_IN}|{_FINAL}")
_RESTS_ON = r"(?:based|rests|hinges|depends)(?: \w+ly)? on|(?:supported|narrowed) by|because of"
# These mention diseases, but lead into what the patient has or what the differential rests on.
_ABOUT_SOMETHING_ELSE = re.compile(
    rf"\b(?:past|known|prior|active|\w*existing|comorbid) (?:\w+ )?(?:{_DIFFERENTIAL})$"
    r"|^(?:the |this )?(?:patient|he|she) (?:present\w+ with|reports|has (?:several|known)\b.*)$"
    rf"|\b(?:{_DIFFERENTIAL}|{_ANSWER})\b.* (?:{_RESTS_ON})$"
    r"|^(?:the|this|my) (?:differential|ranking) (?!is|diagnos|includes|comprises)\w+s$"
    r"|\b(?:would|should) (?:order|obtain|ask about)$"
)
# In "Key discriminators for the differential" the differential has been given already.
_REFERENCE = re.compile(
    r"\b(?:(?:for|of|behind|between|among|on|to \w+|\w+ing) (?:the|my)|this|these(?! are)|those)"
    rf" (?:above |top )?(?:(?:{_DIFFERENTIAL}|{_ANSWER}|diagnosis)\b ?)+"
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
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_MEASURE = (
    r"id|code|rank|ranking|number|type|category|likelihood|probability|confidence|certainty|score"
    r"|urgency|priority|tier|system"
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
    *earlier, last = _SENTENCE_END.split(title)
    role = _role_of_sentence(last)
    # In "I have listed the causes. Here are the findings:" the findings are the causes.
    if role is Role.ASIDE and _mentions(_DIFFERENTIAL, _words(" ".join(earlier))):
        return Role.UNKNOWN
    return role


def _role_of_sentence(sentence: str) -> Role:
    if _ABOUT_SOMETHING_ELSE.search(_words(sentence)):
        return Role.ASIDE
    words = _words(_PREMISE.sub(" ", sentence))
    is_short = len(words.split()) <= _WORDS_OF_A_TITLE
    if (subject := _SUBJECT.search(words)) and subject["aside"]:
        # "Findings that guide the diagnosis" lists findings. "The findings suggest" does not.
        rest = words[subject.end() :]
        is_noun_phrase = _QUALIFIER.match(rest) and len(rest.split()) <= _WORDS_OF_A_QUALIFIER
        return Role.ASIDE if is_noun_phrase and not _LEADS_ON.search(rest) else Role.UNKNOWN
    if _mentions(_RANKED, _words(sentence)):
        return Role.DIFFERENTIAL
    words = _REFERENCE.sub("", words).strip()
    # "Other medications" and "Most useful clinically" are no tiers.
    is_about_diagnoses = _only_announces(words) or names_diagnoses(words)
    if is_short and is_about_diagnoses and _mentions(_TIER, words):
        return Role.TIER
    if _CATEGORY.fullmatch(re.sub(r"(?:diseases|disorders|conditions)$", "causes", words) + " "):
        return Role.CATEGORY
    if _mentions(_DIFFERENTIAL, words):
        if _mentions(f"{_ASIDE}|not|each|supported", words):
            return Role.UNKNOWN  # it may well lead into the symptoms of those diseases
        return Role.TIER if _mentions("other|additional|less", words) else Role.DIFFERENTIAL
    pattern = f"{_DIAGNOSIS}|{_ANSWER}" + (f"|{_LIKELY}" if is_about_diagnoses else "")
    return Role.TIER if is_short and _mentions(pattern, words) else Role.UNKNOWN


def _only_announces(words: str) -> bool:
    return all(map(_ANNOUNCING_WORD.fullmatch, words.split()))


def claim_of_title(title: str) -> Claim:
    """Returns the claim of a title that has the role of a group."""
    words = _words(_PREMISE.sub(" ", _SENTENCE_END.split(title)[-1]))
    is_named = _mentions(f"differentials?|ddx|diagnos[ie]s|most likely|{_ANSWER}", words)
    is_named = is_named and not _mentions("assessment|impression", words)  # it may be any remark
    is_ranked = _mentions(_RANKED, _words(title))
    if not (_only_announces(words) and (is_ranked or (is_named and not is_lower_tier(words)))):
        return Claim.LIKELY
    # A "Final diagnosis" is one of the list, and does not take its place.
    is_final = _mentions(_FINAL, words) and _mentions(f"{_DIFFERENTIAL}|{_ANSWER}", words)
    return Claim.FINAL if is_final else Claim.NAMED


def names_diagnoses(title: str) -> bool:
    """Tells "Other possibilities" from "Other considerations", which may also be advice."""
    words = _words(title)
    return _mentions(
        f"{_DIFFERENTIAL}|diagnosis|(?:most|more|less) likely|unlikely|miss|alternatives", words
    ) or (_only_announces(words) and _mentions("likely|probable|possible|consider|rule", words))


def is_lower_tier(title: str) -> bool:
    """Tells whether a title is like "Less likely", which carries on from another list."""
    return _mentions(_LOWER_TIER, _words(title))


def is_discussion(title: str) -> bool:
    """Tells whether a title is like "Reasoning" or "Summary", which may end in the answer."""
    pattern = f"{_SECTION}|reasoning|rationale|evaluation|explanation|let (?:me|us|s)"
    return _mentions(pattern, _words(title))


@lru_cache(maxsize=4096)
def role_of_label(text: str) -> Role:
    """Returns the role of text that could also be a diagnosis.

    It has one only if all its words are a label's, so "Somatic symptom disorder" has none.
    """
    words = _words(re.sub(r"\([^()]*\)", "", text))
    if is_label(words):
        return Role.ASIDE if _mentions(_SECTION, words) else role_of_title(words)
    return Role.CATEGORY if _CATEGORY.fullmatch(f"{words} ") else Role.UNKNOWN


def is_label(text: str) -> bool:
    """Tells whether text has no word but those of labels, as "High" and "Most likely" do."""
    return all(map(_LABEL_WORD.fullmatch, _words(text).split()))


def is_measure(name: str, cell: str) -> bool:
    """Tells from a column's name and first cell whether it ranks or classifies the rows."""
    return is_label(cell) or _mentions(_MEASURE, _words(name))


def diagnosis_field(names: Sequence[str]) -> int | None:
    """Returns the position of the column, or of the JSON key, that holds the diagnosis."""
    for pattern in ("diagnos[ie]s", _DIAGNOSIS, _DIFFERENTIAL):
        for position, name in enumerate(names):
            words = _words(name)
            about_it = _mentions(f"{_ASIDE}|{_MEASURE}|patient", words)
            if _mentions(pattern, words) and not about_it:
                return position
    return None
