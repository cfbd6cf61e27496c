"""Whether tokens follow morphemes: MorphScore (Arnett and Bergen 2024), precision and recall."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from toklab.features.measure.align.cuts import Cutter
from toklab.features.measure.align.subject import Measure, Mismatch, Score, Subject

Word = tuple[str, ...]
"""A word's morphemes, which spell it."""


def score(cutter: Cutter, words: Sequence[Word]) -> Iterator[Score]:
    whole_words = list(map("".join, words))
    for morphemes, word, cuts in zip(words, whole_words, cutter.words(whole_words), strict=True):
        gold = list(accumulate(map(len, morphemes[:-1])))
        found = sum(map(cuts.at, gold))
        tokens = cuts.count(0, len(word))
        # A cut inside a character is a cut too, and never a right one.
        made = max(tokens - 1, len(cuts.within(0, len(word))))
        is_split = tokens > 1
        counts = {
            "words": 1,
            "one_token_words": not is_split,
            "tokens": tokens,
            "gold": len(gold),
            "made": made,
            "found": found,
            "gold_in_split": len(gold) if is_split else 0,
            "found_in_split": found if is_split else 0,
        }
        errors = (len(gold) - found) + (made - found)
        missed = is_split and found < len(gold)
        yield Score(
            counts, cuts, Mismatch(errors, morphemes, cuts, 0, len(word)) if missed else None
        )


MORPHEMES = Subject(
    name="morphemes",
    label="Morphemes",
    group_label="Language",
    caution=(
        "A tokenizer that cuts every character has a MorphScore of 1, so read precision and tokens "
        "per word beside it."
    ),
    measures=(
        Measure(
            name="morph_score",
            label="MorphScore",
            definition="The share of morpheme boundaries that are cut, in words of several tokens.",
            numerator=("found_in_split",),
            denominator=("gold_in_split",),
            spec=".3f",
        ),
        Measure(
            name="boundary_precision",
            label="Precision",
            definition="The share of the cuts inside words that fall on a morpheme boundary.",
            numerator=("found",),
            denominator=("made",),
            spec=".3f",
        ),
        Measure(
            name="boundary_recall",
            label="Recall",
            definition="The share of morpheme boundaries that are cut, in all words.",
            numerator=("found",),
            denominator=("gold",),
            spec=".3f",
        ),
        Measure(
            name="boundary_f1",
            label="F1",
            definition="The harmonic mean of boundary precision and recall.",
            numerator=("found", "found"),
            denominator=("made", "gold"),
            spec=".3f",
        ),
        Measure(
            name="tokens_per_word",
            label="Tokens per word",
            definition="Without a token that holds only the space before the word.",
            numerator=("tokens",),
            denominator=("words",),
            spec=".2f",
        ),
    ),
    totals=("words", "one_token_words"),
    score=score,
)
