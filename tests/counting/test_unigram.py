"""The Unigram learner, against enumeration and against the trainer of `tokenizers`."""

import math
import random
from collections import Counter

import numpy as np
import pytest
import tokenizers

import toklab
from toklab.counting.learning import unigram
from toklab.counting.learning.lattice import LONGEST_WORD, SCALE
from toklab.counting.learning.substrings import LONGEST_PIECE, frequent_substrings
from toklab.counting.learning.words import CountedWords
from toklab.features.make.train.pipeline import TextRules


def learn(counts, size):
    return unigram.learn_unigram(counts, size, lambda done, total: None)


def random_words(seed, longest):
    chance = random.Random(seed)
    words = ("".join(chance.choices("aab\0é🦒", k=chance.randint(1, longest))) for _ in range(40))
    return {word: chance.randint(1, 4) for word in words}


def paths(word, pieces):
    if not word:
        yield []
    for end in range(1, len(word) + 1):
        if word[:end] in pieces:
            yield from ([word[:end], *rest] for rest in paths(word[end:], pieces))


@pytest.mark.parametrize("seed", range(3))
def test_the_candidates_are_the_characters_and_the_substrings_that_cover_most(seed):
    counts, every = random_words(seed, 20), Counter()
    for word, count in counts.items():
        for start in range(len(word)):
            for end in range(start + 1, min(start + LONGEST_PIECE, len(word)) + 1):
                every[word[start:end]] += count
    always_go_on = {text[:-1] for text in every if every[text] == every[text[:-1]]}
    longer = [text for text in every.keys() - always_go_on if len(text) > 1 and every[text] > 1]
    longer.sort(key=lambda text: (-every[text] * len(text), len(text), text))
    expected = {text: every[text] for text in [*"".join(counts), *longer[:200]]}

    found = frequent_substrings(CountedWords.of(counts), 200)
    assert dict(zip(found.spellings, found.counts.tolist(), strict=True)) == expected
    text = " ".join(counts)
    occurrences = [
        (place, piece)
        for place in range(len(text))
        for piece, spelling in enumerate(found.spellings)
        if text.startswith(spelling, place)
    ]
    assert list(zip(found.starts.tolist(), found.pieces.tolist(), strict=True)) == occurrences


@pytest.mark.parametrize("seed", range(3))
def test_expected_uses_and_alternatives_equal_sums_over_every_path(seed, monkeypatch):
    monkeypatch.setattr(unigram, "_BLOCK", 64)
    counts = random_words(seed, 8)
    words = CountedWords.of(counts)
    found = frequent_substrings(words, 50)
    chances = np.random.default_rng(seed).dirichlet(np.ones(len(found.spellings)))
    chance_of = dict(zip(found.spellings, chances, strict=True))

    def chance(path):
        return math.prod(chance_of[piece] for piece in path)

    uses = Counter()
    for word, count in counts.items():
        total = sum(map(chance, paths(word, chance_of)))
        for path in paths(word, chance_of):
            for piece in path:
                uses[piece] += count * chance(path) / total
    others = [sum(chance(p) for p in paths(text, chance_of) if len(p) > 1) for text in chance_of]

    scales = SCALE**found.lengths
    expected = unigram._expected_uses(list(unigram._blocks(words, found)), chances * scales)
    totals = [lattice.totals(chances * scales) for lattice in unigram._alternatives(found)]
    np.testing.assert_allclose(expected, [uses[text] for text in chance_of])
    np.testing.assert_allclose(np.concatenate(totals) / scales, others)


def test_the_model_that_wrote_a_text_is_recovered(monkeypatch):
    monkeypatch.setattr(unigram, "_CANDIDATES_A_PIECE", 1000)  # the vocabulary is so small
    source = {"blick": 0.4, "wug": 0.25, "dax": 0.15, "gul": 0.1, "kadu": 0.06, "xi": 0.04}
    chance = random.Random(0)
    words = (chance.choices(list(source), list(source.values()), k=8) for _ in range(1500))
    letters = set("".join(source))
    scores = learn(Counter(map("".join, words)), len(letters) + len(source))
    learnt = {text: math.exp(score) for text, score in scores.items() if text not in letters}
    assert learnt == pytest.approx(source, abs=0.01)


@pytest.mark.filterwarnings("error")
def test_the_longest_word_of_the_rarest_or_the_commonest_character_keeps_finite_scores():
    rare = "".join(chr(0x4E00 + n) for n in range(2 * LONGEST_WORD))
    scores = learn({rare: 1, "a" * LONGEST_WORD: 10**12, "a": 10**15}, 200)
    assert scores.keys() >= {*rare, "a" * LONGEST_PIECE}
    assert sum(map(math.exp, scores.values())) == pytest.approx(1, abs=1e-3)


def test_every_character_stays_whatever_the_size():
    assert learn({"abc": 9, "cab": 9}, 1).keys() == set("abc")


def test_the_order_of_the_words_changes_nothing():
    counts = random_words(0, 20)
    assert learn(counts, 40) == learn(dict(reversed(counts.items())), 40)


@pytest.mark.slow
@pytest.mark.parametrize("language", ["eng_Latn", "rus_Cyrl", "tha_Thai"])
def test_unseen_text_needs_about_as_few_tokens_as_with_the_library(data, language):
    seen, unseen = (
        (data / f"flores/{part}/{language}.txt").read_text("utf-8").splitlines()
        for part in ("dev", "devtest")
    )
    ours = toklab.train(seen, model="unigram", vocab_size=4000, special_tokens=[])
    theirs = tokenizers.Tokenizer(tokenizers.models.Unigram())
    TextRules("unigram").install(theirs)
    options = {"unk_token": "<unk>", "special_tokens": ["<unk>"], "show_progress": False}
    theirs.train_from_iterator(seen, tokenizers.trainers.UnigramTrainer(vocab_size=4000, **options))
    assert ours.vocab_size == theirs.get_vocab_size() == 4000
    tokens = sum(len(ours.encode(text)) for text in unseen)
    assert tokens < 1.01 * sum(map(len, theirs.encode_batch(unseen)))
