"""Which groups of a held-out text are in the languages that were learnt."""

import math
from collections import Counter, defaultdict

from toklab.corpus import Corpus

_SAMPLE = 20_000  # characters of a group
_AS_CLOSE = 0.9  # of the closest group's similarity


def learnt_groups(learnt: Corpus, held_out: Corpus) -> tuple[list[str], list[str]]:
    """The groups of `held_out` that stand for those of `learnt`, and its other groups.

    A group stands for one of the same name. Failing that, it is the one whose character trigrams
    are most like the learnt group's, so the choice does not depend on what the new tokens save.
    """
    held = _samples(held_out)
    if len(held) == 1:
        return list(held), []
    sources = _samples(learnt)
    chosen = held.keys() & sources.keys()
    if not chosen:
        profiles = {group: _trigrams(text) for group, text in held.items()}
        for source in map(_trigrams, sources.values()):
            likeness = {group: _cosine(source, each) for group, each in profiles.items()}
            least = _AS_CLOSE * max(likeness.values())
            chosen |= {group for group in held if likeness[group] >= least}
    return [g for g in held if g in chosen], [g for g in held if g not in chosen]


def _samples(corpus: Corpus) -> dict[str, str]:
    texts: defaultdict[str, str] = defaultdict(str)
    for document in corpus:
        if len(texts[document.group]) < _SAMPLE:
            texts[document.group] += document.text[:_SAMPLE] + " "
    return texts


def _trigrams(text: str) -> Counter[str]:
    text = " ".join(text.lower().split())
    return Counter(text[start : start + 3] for start in range(len(text) - 2))


def _cosine(a: Counter[str], b: Counter[str]) -> float:
    lengths = math.hypot(*a.values()) * math.hypot(*b.values())
    return sum(a[trigram] * b[trigram] for trigram in a.keys() & b.keys()) / (lengths or 1)
