"""The fast path against the reference, on text chosen to break it."""

import random
import re
import sys

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import toklab
from tests.counting.pipelines import ATOMS, SHAPES, awkward, indented, punctuated, small
from tests.counting.tuned import agreed_engine, compare, engines, fast
from tests.support.resources import BERT, GPT2, MBERT, ROBERTA, SMOL, T5, XLMR
from toklab.counting.batches import batches
from toklab.counting.compiled import pipeline
from toklab.counting.compiled.pieces import PieceNumbers
from toklab.counting.job import Job, Tuning
from toklab.counting.totals import count_corpus
from toklab.metrics.texts import Texts
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.internals import engine_of


@pytest.mark.parametrize("added", [pytest.param(False, marks=pytest.mark.slow), True])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_pipeline(shape, added):
    slower = {"unsplit": "reference", "punctuated": "pieces"}
    if added:  # there a whole-word token is normalised to begin with a space, so spaces join
        slower["llama2"] = "reference"
    texts = awkward(400, seed=int(added)) + punctuated(300) + indented(200)
    assert agreed_engine(small(shape, added), texts) == slower.get(shape, "compiled")


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"digits": "right"},
        {"digits": "right", "model": "unigram"},
        {"digits": "right", "model": "wordpiece"},
        {"superwords": True},
        {"superwords": True, "digits": "right", "normalizer": ["nfc"]},
        {"superwords": True, "byte_fallback": True},
    ],
)
def test_what_toklab_trains(options):
    lines = [
        document.text for document in toklab.udhr() if document.group in ("English", "Russian")
    ]
    numbers = [f"in {'1234567890' * 40:.{size}} and ٣{'0' * size}." for size in range(0, 330, 7)]
    tok = toklab.train(
        lines + numbers, vocab_size=900, progress=False, **{"model": "bpe"} | options
    )
    texts = [*awkward(200), *punctuated(100), *indented(200), *numbers, *lines, " ".join(lines)]
    assert agreed_engine(tok, texts) == "compiled"
    engine, plain = engine_of(tok), Texts.of([f" {line}" for line in lines], [True] * len(lines))
    encoded = pipeline.pipeline_of(engine).encode(engine, plain, reads={"decoding"})
    assert len(encoded.chosen) > len(lines) / 2


@pytest.mark.slow
@pytest.mark.parametrize("source", [GPT2, SMOL, XLMR, MBERT, BERT, ROBERTA, T5])
def test_real_tokenizers(real, source):
    articles = [document.text for document in toklab.udhr("all") if document.position == 2]
    edges = ["\t's", "a\x04b", " ", "\n\n", "", "-" * 3000, "x" * 101, "a" + " " * 500 + "b"]
    texts = awkward(300) + punctuated(300) + indented(500) + articles + edges
    assert agreed_engine(real(source), texts) == "compiled"


@pytest.mark.parametrize("source", ["bytes", "tiktoken:cl100k_base", "tiktoken:o200k_base"])
def test_ranks_and_bytes(real, source):
    texts = awkward(400) + punctuated(600) + indented(300)
    assert agreed_engine(real(source), texts, special="text") == "compiled"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("icu", ["f", "(x", ")", " is", " 3.14", ",", " it's", " a_b", ".", "\nOK"]),
        ("whitespace", ["f(x)", " is", " 3.14,", " it's", " a_b.", "\nOK"]),
    ],
)
def test_pieces_end_at_punctuation_that_no_word_holds(words, expected):
    job = Job(engines=(engine_of(small("gpt2")),), allowed=(None,), metrics=(), word_rule=words)
    numbers = PieceNumbers(job.split_points(0), job.tuning)
    _, _, pieces = numbers.add(Texts.of(["".join(expected)]))
    assert pieces.strings(np.arange(len(pieces))) == expected


def test_a_million_spaces_fail_tiktoken_alone(real):
    result = compare([real("tiktoken:cl100k_base"), "bytes"], [" " * 1_000_000 + "x"])
    assert [row.tokens for row in result.rows()] == [1_000_001]
    assert engines(result) == ["compiled"]
    assert "a million spaces" in result.failures[0].message


def test_sentencepiece_goes_piece_by_piece(data):
    assert (
        agreed_engine(toklab.load(data / "vocabularies/mistral-v1.model"), awkward(400)) == "pieces"
    )


@pytest.mark.slow
@given(st.lists(st.lists(st.sampled_from(ATOMS) | st.text(max_size=3)).map("".join), min_size=1))
def test_any_text(texts):
    shapes = [small(shape) for shape in ("gpt2", "unigram", "bert")]
    result = compare(shapes, texts)
    assert result.group_rows == compare(shapes, texts, engine="reference").group_rows
    assert engines(result) == ["compiled"] * 3


@pytest.mark.parametrize("seed", range(5))
def test_a_tie_between_unigram_paths_falls_as_in_the_library(seed):
    rng = random.Random(seed)
    spellings = ["<unk>", "▁", *(c * n for c in "ab=" for n in (1, 2, 3, 5)), "ab", "▁a"]
    made = tokenizers.Tokenizer(tokenizers.models.Unigram([(s, -1.0) for s in spellings], 0))
    made.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    made.decoder = tokenizers.decoders.Metaspace()
    # The library reads some of these long decimals a bit off.
    text = re.sub(r"-1\.0", lambda _: f"{rng.uniform(-9, -6):.18f}", made.to_str())
    words = [
        " " + "".join(rng.choice("ab=") * rng.randint(1, 9) for _ in "123") for _ in range(500)
    ]

    engine, texts = HuggingFaceEngine(text), Texts.of(words, [True] * len(words))
    encoded = pipeline.pipeline_of(engine).encode(engine, texts, reads={"ids"})
    assert encoded.ids.tolist() == tokenizers.Tokenizer.from_str(text).encode("".join(words)).ids


def test_a_piece_too_long_for_16_bits_is_summed_with_the_others():
    texts = [*awkward(40), "a " + "é🦒" * 40_000 + " cat", *awkward(40, seed=1)]
    assert agreed_engine(small("unigram"), texts, fast(batch_documents=30)) == "compiled"


@pytest.mark.parametrize("shape", ["gpt2", "unigram", "bert"])
def test_the_ids_of_many_pieces_are_counted_as_the_library_gives_them(shape):
    texts = [document.text for document in toklab.udhr()]
    tok, corpus = small(shape), toklab.read_corpus(texts)
    totals = count_corpus([tok], corpus, id_counts=True, special="parse", tuning=fast())
    counts = totals.id_counts(0)
    ids = np.concatenate(engine_of(tok).encode_batch(texts))
    assert counts.tolist() == np.bincount(ids, minlength=len(counts)).tolist()


def test_a_table_of_pieces_makes_room_for_a_batch_of_any_size():
    numbers = PieceNumbers(engine_of(small("gpt2")).split_points, fast(cached_pieces=3))
    for count in (2, 2000, 1, 5000):
        words = [f" {number}" for number in range(count)]
        found, _, new = numbers.add(Texts.of(["".join(words)]))
        assert (found.tolist(), new.strings(found)) == (list(range(count)), words)


def test_batches_grow_and_a_huge_document_is_alone():
    texts = ["ab"] * 200 + ["x" * 11, "", "ab"]
    found = list(batches(toklab.read_corpus(texts), fast(batch_characters=10)))
    assert [text for batch in found for text in batch.strings] == texts
    assert (found[0].size, max(batch.size for batch in found)) == (10, 30)
    assert [batch.strings for batch in found if batch.huge] == [["x" * 11]]


def test_a_full_table_of_pieces_starts_afresh():
    tuning = fast(cached_pieces=50, batch_documents=30)
    assert agreed_engine(small("gpt2"), awkward(300), tuning) == "compiled"


@pytest.mark.parametrize("engine", ["auto", "reference"])
def test_a_huge_document_counts_like_a_whole_one(engine):
    shapes = [small(shape) for shape in ("gpt2", "qwen", "llama2", "unigram", "bert", "spanning")]
    texts = ["before", " ".join(awkward(200)), "after it", "喝茶，中文。\n" * 300]
    expected = compare(shapes, texts, engine="reference")
    tuning = fast(batch_characters=1000, chunk_characters=100)
    result = compare(shapes, texts, tuning, engine=engine)
    assert engines(result) == ["compiled" if engine == "auto" else engine] * 6
    assert (result.group_rows, result.notes) == (expected.group_rows, expected.notes)


@pytest.mark.parametrize("engine", ["auto", "reference"])
def test_a_huge_document_is_not_cut_inside_a_whitespace_word(engine):
    tuning = fast(batch_characters=100, chunk_characters=10)
    result = compare("bytes", ["喝茶，中文。" * 100], tuning, words="whitespace", engine=engine)
    assert result.rows()[0].words == 1


def test_tokenizers_with_different_split_points_share_their_pieces():
    shapes = [small(shape) for shape in ("gpt2", "o200k", "unigram", "bert", "mistral")]
    texts = awkward(400, seed=5)
    result = compare(shapes, texts, fast(batch_documents=50, cached_pieces=300, noted_pieces=100))
    assert engines(result) == ["compiled"] * 5
    assert result.rows() == compare(shapes, texts, engine="reference").rows()


@pytest.fixture
def faulty(monkeypatch):
    """A fast path that goes wrong from its third use on."""
    encode, calls = pipeline.CompiledPipeline.encode, []

    def wrong(self, engine, texts, reads):
        encoded = encode(self, engine, texts, reads)
        if engine.ids_are_bytes:
            return encoded
        calls.append(1)
        return encoded._replace(ids=encoded.ids // 2) if len(calls) > 2 else encoded

    monkeypatch.setattr(pipeline.CompiledPipeline, "encode", wrong)


@pytest.mark.parametrize("source", [list, iter])
def test_a_failed_spot_check_recounts_on_the_reference(faulty, source):
    result = compare([small("gpt2"), "bytes"], source(awkward(200)), fast(batch_documents=30))
    plain = compare([small("gpt2"), "bytes"], awkward(200), engine="reference")
    assert result.group_rows == plain.group_rows
    assert engines(result) == ["reference", "compiled"]
    assert [note.code for note in result.notes] == ["recounted"]


def test_a_stream_too_long_to_keep_is_not_miscounted(faulty):
    tuning = fast(batch_documents=30, kept_stream_bytes=10)
    with pytest.raises(toklab.ToklabError, match="--engine reference"):
        compare(small("gpt2"), iter(awkward(200)), tuning)


def test_a_missing_numba_costs_only_speed(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    assert agreed_engine(small("gpt2"), awkward(50)) == "reference"


def test_a_refusing_accelerator_costs_only_speed(monkeypatch):
    def refuse(*arguments):
        raise RuntimeError

    monkeypatch.setattr(pipeline.CompiledPipeline, "encode", refuse)
    assert agreed_engine(small("gpt2"), awkward(50)) == "pieces"


def test_small_input_stays_on_the_reference():
    tuning = Tuning(fast_from_bytes=100)
    assert agreed_engine(small("gpt2"), ["a b"], tuning) == "reference"
    assert agreed_engine(small("gpt2"), ["a b"] * 40, tuning) == "compiled"


@pytest.mark.slow
@pytest.mark.parametrize("source", [GPT2, SMOL, XLMR, MBERT, BERT])
def test_the_kernels_take_ordinary_words_themselves(real, source):
    engine = engine_of(real(source))
    words = [f" {word}" for document in toklab.udhr() for word in document.text.split(" ")]
    texts = Texts.of(words, [True] * len(words))
    encoded = pipeline.pipeline_of(engine).encode(engine, texts, reads={"decoding"})
    assert len(encoded.chosen) > 0.97 * len(words)
