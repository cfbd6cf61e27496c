from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.resources import unavailable
from toklab.counting.compiled import native
from toklab.counting.learning.merges import CutWords, Learner

word_counts = st.dictionaries(
    st.text("abc", min_size=1, max_size=9), st.integers(1, 9), min_size=1, max_size=12
)


def merged(symbols, pair):
    spaced = "".join(f"[{symbol}]" for symbol in symbols)
    return spaced.replace("[{}][{}]".format(*pair), f"[{''.join(pair)}]")[1:-1].split("][")


def naive(languages):
    """Recount everything before each merge. Also gives what each language costs in the end."""
    words = {name: [(list(w), n) for w, n in counts.items()] for name, counts in languages.items()}
    known, steps, unfinished = list("abc"), [], list(languages)

    def cost(name):
        return sum(len(symbols) * n for symbols, n in words[name])

    while unfinished:
        dearest = max(unfinished, key=cost)
        pairs = Counter()
        for symbols, n in words[dearest]:
            for pair in pairwise(symbols):
                pairs[pair] += n * ("".join(pair) not in known)
        best = min(pairs, key=lambda pair: (-pairs[pair], *map(known.index, pair)), default=None)
        if best is None or pairs[best] < 2:
            unfinished.remove(dearest)
            continue
        known.append("".join(best))
        steps.append(("".join(best), best))
        words = {name: [(merged(s, best), n) for s, n in words[name]] for name in words}
    return steps, [cost(name) for name in languages]


def learner(languages, letters, known, compiled):
    if compiled and not native.available("learning"):
        unavailable("Numba is not installed")
    spellings = ["", *letters]
    cut = {
        name: CutWords(
            np.array([spellings.index(letter) for word in counts for letter in (*word, "")]),
            np.array(list(counts.values())),
        )
        for name, counts in languages.items()
    }
    return Learner(cut, spellings, known, new_tokens=999, min_frequency=2, compiled=compiled)


@pytest.mark.parametrize("compiled", [False, True])
@given(st.dictionaries(st.sampled_from("xyz"), word_counts, min_size=1))
def test_learning_matches_a_naive_recount_for_one_language_or_several(compiled, languages):
    learning = learner(languages, "abc", set("abc"), compiled)
    steps = list(learning.learn(str.__add__))
    assert (steps, [each.tokens for each in learning.languages.values()]) == naive(languages)


def test_a_missing_character_costs_its_bytes_until_it_is_admitted():
    learning = learner({"": {"喝a": 3}}, "a喝", {"a"}, compiled=False)
    words, steps = learning.languages[""], learning.learn(str.__add__)
    assert words.tokens == 3 * 4
    assert (next(steps), words.tokens) == (("喝", None), 3 * 2)
    assert (next(steps), words.tokens) == (("喝a", ("喝", "a")), 3)
