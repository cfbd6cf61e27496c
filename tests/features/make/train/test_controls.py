import re
from collections import Counter

import pytest
import regex
import tokenizers
from hypothesis import given

import toklab
from tests.counting import tuned
from tests.support.small import LINES, texts
from toklab.counting.learning.lattice import LONGEST_WORD
from toklab.features.make.train.weights import parse_weights
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS
from toklab.tokenizer.internals import engine_of, origin_of
from toklab.tokenizer.reachability import unreachable_ids

MODELS = ["wordlevel", "bpe", "unigram", "wordpiece"]
TWO = {"en": ["tea cup tea pot"] * 6, "de": ["Kanne Tasse"] * 2}


def pre_tokens(tok, text):
    cuts = engine_of(tok).backend.pre_tokenizer.pre_tokenize_str(text)
    return [text[start:end] for _, (start, end) in cuts]


def pieces(tok):
    return set(engine_of(tok).pieces.values())


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("pattern", ["gpt2", "llama3"])
def test_every_model_cuts_where_tiktoken_does_and_keeps_the_spaces(model, pattern):
    text = "### It's  1234 cups\n\n  of tea!"
    tok = toklab.train([text, *LINES] * 2, model=model, pattern=pattern, vocab_size=600)
    assert pre_tokens(tok, text) == regex.findall(PATTERNS[pattern], text)
    assert tok.decode(tok.encode(text)) == text


def test_text_that_a_regex_does_not_match_is_kept():
    tok = toklab.train(LINES, model="bpe", pattern=r"\p{L}+", vocab_size=300)
    assert pre_tokens(tok, "tea, 12 cups") == ["tea", ", 12 ", "cups"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("pattern", [None, "gpt2", "qwen"])
@pytest.mark.parametrize(
    ("digits", "expected"),
    [("single", list("1234567")), ("left", ["123", "456", "7"]), ("right", ["1", "234", "567"])],
)
def test_digits_are_grouped_whatever_the_model_and_pattern(model, pattern, digits, expected):
    tok = toklab.train(["a b"] * 2, model=model, pattern=pattern, digits=digits)
    assert [part for part in pre_tokens(tok, "a 1234567 b") if part.isdigit()] == expected


@pytest.mark.parametrize("model", MODELS)
def test_the_normalizer_applies_in_training_and_in_use(model):
    tok = toklab.train(["ﬁNE Café"] * 3, model=model, normalizer=["nfkc", "lowercase"])
    assert tok.encode("FINE CAFE\u0301") == tok.encode("ﬁNE Café")
    assert tok.decode(tok.encode("ﬁNE Café")) == "fine café"


@pytest.fixture(scope="module", params=["bpe", "unigram"])
def falling_back(request):
    corpus = [*LINES, "<0x41> <0x41> x"]
    return toklab.train(corpus, model=request.param, byte_fallback=True, pattern="o200k")


@given(text=texts)
def test_byte_fallback_loses_nothing(falling_back, text):
    text = text.replace("▁", "_")  # that spelling stands for a space, as in SentencePiece
    assert falling_back.decode(falling_back.encode(text)) == text


def test_byte_fallback_has_whole_characters_and_bytes_for_the_others(falling_back):
    assert [token.bytes for token in falling_back.tokenize("🦒")] == [
        bytes([b]) for b in "🦒".encode()
    ]
    assert "喝".encode() in pieces(falling_back)


@pytest.mark.parametrize("model", MODELS)
def test_a_weight_is_the_same_as_repeating_the_text(model):
    weighted = toklab.train(TWO, model=model, weights={"de": 5}, vocab_size=275)
    repeated = toklab.train(TWO["en"] + TWO["de"] * 5, model=model, vocab_size=275)
    assert engine_of(weighted).fingerprint == engine_of(repeated).fingerprint


def test_weights_move_the_vocabulary():
    def words(weights):
        return pieces(toklab.train(TWO, weights=weights, vocab_size=13))

    assert words(None) == {b" tea", b" cup", b" pot"}
    assert words("equal") == {b" tea", b" Kanne", b" Tasse"}
    assert words({"en": 0}) == {b" Kanne", b" Tasse"}
    assert words({"en": 0.25}) >= {b" tea", b" Kanne"}


@pytest.mark.parametrize("weights", ["equal", {"rare": 2}])
def test_a_group_that_a_sample_misses_can_still_be_weighted(weights):
    corpus = {"common": ["tea tea"] * 2000, "rare": ["pot pot"]}
    assert pieces(toklab.train(corpus, weights=weights, sample_mb=0.0001)) == {b" tea"}


def test_typed_weights():
    assert parse_weights(["a=b = 2.5", "th=0"]) == {"a=b": 2.5, "th": 0}
    assert (parse_weights(["equal"]), parse_weights([])) == ("equal", None)
    for typed in (["th"], ["3"], ["th=x"], ["th=nan"], ["equal", "th=2"], ["th=1", "th=2"]):
        with pytest.raises(toklab.ToklabError):
            parse_weights(typed)


def spread(tok, corpus):
    costs = Counter()
    for document in toklab.read_corpus(corpus):
        costs[document.group] += len(tok.encode(document.text))
    return max(costs.values()) / min(costs.values()), costs.total()


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"byte_fallback": True}, {"superwords": True}])
def test_parity_evens_out_the_languages(options):
    corpus = toklab.udhr(["English", "Russian", "Thai"])
    tok = toklab.train(corpus, model="bpe", vocab_size=700, objective="parity", **options)
    assert spread(tok, corpus)[0] < 1.02
    assert (tok.vocab_size, unreachable_ids(engine_of(tok))) == (700, [])


def test_parity_on_a_lopsided_corpus_counts_costs_on_translations():
    translations = toklab.udhr(["English", "Russian"])
    english, russian = (
        [d.text for d in translations if d.group == g] for g in ("English", "Russian")
    )
    corpus = {"English": english[:20] * 9, "Russian": russian[:20]}
    costs = {"English": english[20:], "Russian": russian[20:]}
    options = {"model": "bpe", "vocab_size": 600}
    with pytest.raises(toklab.ToklabError, match=r"180 documents.*parity_corpus"):
        toklab.train(corpus, objective="parity", **options)
    fair = toklab.train(corpus, objective="parity", parity_corpus=costs, **options)
    assert spread(fair, costs)[0] < 1.03 < 1.3 < spread(toklab.train(corpus, **options), costs)[0]
    with pytest.raises(toklab.ToklabError, match="no group 'Russian'"):
        toklab.train(
            corpus, objective="parity", parity_corpus={"English": ["a"], "ru": ["б"]}, **options
        )


@pytest.mark.slow
def test_parity_on_the_ten_flores_languages(data):
    options = {"model": "bpe", "vocab_size": 8000}
    plain = spread(toklab.train(data / "flores/dev", **options), data / "flores/devtest")
    fair = toklab.train(data / "flores/dev", objective="parity", **options)
    ratio, tokens = spread(fair, data / "flores/devtest")
    # The trainer of the tokenizers library gives 1.46 and 564,007.
    assert (round(plain[0], 2), plain[1]) == (1.37, 544_967)
    assert ratio <= 1.06
    assert tokens < 1.05 * plain[1]


@pytest.fixture(scope="module")
def superwords():
    corpus = (document.text for document in toklab.udhr(["English"]))
    return toklab.train(corpus, model="bpe", vocab_size=600, superwords=0.25)


def test_superwords_come_last_and_span_up_to_four_words(superwords):
    engine = engine_of(superwords)
    words = {i: len(piece.split()) for i, piece in engine.pieces.items()}
    assert max(count for i, count in words.items() if i < 450) == 1
    assert max(words.values()) == 4
    assert len(superwords.encode(" has the right to")) == 1
    assert unreachable_ids(engine) == []


@given(text=texts)
def test_superwords_lose_nothing(superwords, text):
    assert superwords.decode(superwords.encode(text)) == text


@pytest.mark.parametrize(
    "options",
    [
        {"model": "bpe", "superwords": True, "digits": "right", "normalizer": "nfc"},
        {"model": "bpe", "byte_fallback": True},
        {"model": "unigram", "byte_fallback": True},
        {"model": "unigram", "pattern": "cl100k", "digits": "single"},
        {"model": "wordpiece", "pattern": "o200k"},
        {"model": "wordlevel", "pattern": "gpt2"},
    ],
    ids=str,
)
@pytest.mark.slow
def test_each_design_saves_and_is_counted_exactly(options, tmp_path):
    tok = toklab.train(LINES, vocab_size=450, **options)
    tok.save(tmp_path / "out")
    upstream = tokenizers.Tokenizer.from_file(str(tmp_path / "out/tokenizer.json"))
    corpus = ["The cat  sat on 1234567 mats.\n", " Кошка 🦒 ## sat</s> and the"]
    assert [upstream.encode(text).ids for text in corpus] == list(map(tok.encode, corpus))
    [row] = tuned.compare(tok, corpus).summary_rows
    assert row.tokens == sum(len(tok.encode(text, special="text")) for text in corpus)


def test_a_sample_is_bounded_repeatable_stated_and_drawn_from_all_the_corpus():
    corpus = [f"w{n:05} " * 2 for n in range(5000)]
    tok = toklab.train(iter(corpus), sample_mb=0.0014)
    numbers = sorted(int(piece[2:]) for piece in pieces(tok))
    assert len(numbers) == 100
    assert numbers[0] < 500 < 4500 < numbers[-1]
    assert pieces(toklab.train(corpus, sample_mb=0.0014)) == pieces(tok)
    assert "a sample of 0.0014 MB from texts (5,000 documents" in origin_of(tok).history[0]
    assert "sample" not in origin_of(toklab.train(corpus, sample_mb=1)).history[0]


def test_unigram_learns_an_unbroken_string_in_parts():
    letters = "".join(chr(0x4E00 + n * n % 41) for n in range(3 * LONGEST_WORD - 1))
    whole = toklab.train([letters], model="unigram", pattern="o200k", vocab_size=60)
    parts = re.findall(f".{{1,{LONGEST_WORD}}}", letters)
    assert pieces(whole) == pieces(
        toklab.train(parts, model="unigram", pattern="o200k", vocab_size=60)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pattern": "lama3"}, "Did you mean 'llama3'"),
        ({"pattern": "(a"}, "not a valid regex"),
        ({"pattern": ""}, "neither a name nor a regex"),
        ({"digits": "rigth"}, "Did you mean 'right'"),
        ({"normalizer": "nfc,lower"}, "Did you mean 'lowercase'"),
        ({"byte_fallback": True}, "WordLevel has no byte fallback"),
        ({"words": "icu", "digits": "left"}, "both say where to cut"),
        ({"objective": "parity"}, "WordLevel has none"),
        ({"superwords": True, "model": "unigram"}, "Unigram has none"),
        ({"superwords": 2000, "model": "bpe"}, "share of the vocabulary"),
        ({"objective": "parity", "model": "bpe", "weights": "equal"}, "Give one of them"),
        ({"parity_corpus": TWO}, "no effect without"),
        ({"weights": {"dee": 2}}, "Did you mean 'de'"),
        ({"weights": {"de": -1}}, "from 0 to 100"),
        ({"weights": {"de": 0, "en": 0}}, "leave no text"),
        ({"weights": [1, 2]}, "a number for some groups"),
        ({"sample_mb": 0}, "more than 0"),
    ],
    ids=str,
)
def test_impossible_controls_are_named(options, message):
    with pytest.raises(toklab.ToklabError, match=message):
        toklab.train(TWO, **options)
