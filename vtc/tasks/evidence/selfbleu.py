"""Computes 1 - SelfBLEU, with NLTK's sentence-level BLEU-4 and its smoothing method 2."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

_ORDERS = 4
_TOKEN = re.compile(r"\w+|[^\w\s]")


def tokens(text: str) -> list[str]:
    """Splits a text into lower-case words and single marks."""
    return _TOKEN.findall(text.lower())


def diversity(answers: Sequence[str]) -> float:
    """Returns the diversity of some answers by SelfBLEU.

    Empty answers are left out, and fewer than two others give 0.
    """
    texts = [words for answer in answers if (words := tokens(answer))]
    if len(texts) < 2:
        return 0.0
    matches = zip(*(_clipped_counts(texts, n) for n in range(1, _ORDERS + 1)), strict=True)
    lengths = list(map(len, texts))
    scores = [
        _bleu(found, lengths[own], lengths[:own] + lengths[own + 1 :])
        for own, found in enumerate(matches)
    ]
    return 1 - math.fsum(scores) / len(scores)


def _clipped_counts(texts: list[list[str]], n: int) -> list[int]:
    """Counts each text's n-grams that another text has, as often as that text has them."""
    counts = [Counter(zip(*(words[i:] for i in range(n)), strict=False)) for words in texts]
    by_gram: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for counter in counts:
        for gram, count in counter.items():
            by_gram[gram].append(count)
    # The most that any other text has is the second largest count, for the text with the largest.
    second = {gram: sorted(found)[-2] for gram, found in by_gram.items() if len(found) > 1}
    return [
        sum(min(counter[gram], second[gram]) for gram in counter.keys() & second.keys())
        for counter in counts
    ]


def _bleu(matches: Sequence[int], length: int, other_lengths: Sequence[int]) -> float:
    if not matches[0]:
        return 0.0
    precisions = [matches[0] / length]
    precisions += ((matches[n] + 1) / (max(1, length - n) + 1) for n in range(1, _ORDERS))
    closest = min(other_lengths, key=lambda other: (abs(other - length), other))
    penalty = 1.0 if length > closest else math.exp(1 - closest / length)
    return penalty * math.exp(math.fsum(math.log(p) / _ORDERS for p in precisions))
