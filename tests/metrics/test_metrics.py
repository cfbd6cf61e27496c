import csv
from itertools import product

import numpy as np
import pytest
from tokenizers import Tokenizer, models

import toklab
from tests.counting.pipelines import awkward, small
from tests.counting.tuned import compare
from tests.metrics import naive
from tests.support.resources import GPT2, MBERT, SMOL, T5, XLMR
from toklab.metrics.columns import METRICS

FLORES = [
    (GPT2, "eng_Latn", 25_741, 21_127, 1.218, 1.228, 4.867, 0),
    (XLMR, "zho_Hans", 28_457, 21_912, 1.299, 13.943, 4.121, 0.0001),
    (XLMR, "tha_Thai", 31_381, 29_838, 1.052, 7.611, 11.049, 0),
    (T5, "tha_Thai", 8_616, 29_838, 0.289, 2.090, 40.242, 0.9656),
    (MBERT, "tha_Thai", 75_841, 29_838, 2.542, 18.395, 4.572, 0.0773),
    (MBERT, "khm_Khmr", 8_708, 29_301, 0.297, 1.532, 49.059, 0.9412),
]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["auto", "reference"])
@pytest.mark.parametrize("case", FLORES, ids=lambda case: f"{case[0]}-{case[1]}")
def test_reference_values_on_flores(data, real, case, engine):
    source, language, *expected = case
    path = data / "flores" / "dev" / f"{language}.txt"
    (row,) = compare(real(source), path, engine=engine).rows()
    (spaced,) = compare(real(source), path, engine=engine, words="whitespace").rows()
    ratios = [round(x, 3) for x in (row.fertility, spaced.fertility, row.bytes_per_token)]
    assert [row.tokens, row.words, *ratios, round(row.lost_share, 4)] == expected
    assert row.documents == 997


@pytest.mark.slow
def test_the_token_totals_of_petrov_et_al(data, real):
    flores = data / "flores"
    with (flores / "petrov-2023.csv").open(encoding="utf-8") as file:
        reader = csv.DictReader(file)
        published = {row.pop(reader.fieldnames[0]): row for row in reader}
    sources = {
        "GPT-2": GPT2,
        "cl100k_base": "tiktoken:cl100k_base",
        "XLM-RoBERTa": XLMR,
        "ByT5": "bytes",
    }

    def document(language):
        parts = [
            (flores / part / f"{language}.txt").read_text("utf-8") for part in ("dev", "devtest")
        ]
        return " ".join(line for part in parts for line in part.split("\n"))

    corpus = {language: [document(language)] for language in published}
    result = toklab.compare({name: real(source) for name, source in sources.items()}, corpus)
    counted = {
        language: {r.tokenizer: str(r.tokens) for r in result.rows(language)} for language in corpus
    }
    assert counted == published


@pytest.mark.parametrize(
    ("shape", "rule", "special"),
    [
        *product(["gpt2", "llama2", "unigram", "bert", "words", "spanning"], ["icu"], ["parse"]),
        ("gpt2", "whitespace", "text"),
        ("unigram", "whitespace", {"<s>"}),
    ],
)
def test_every_metric_matches_its_definition(shape, rule, special):
    corpus = {"one": awkward(120, seed=1), "two": awkward(60, seed=2), "blank": ["", " "]}
    result = compare(small(shape), corpus, words=rule, special=special)
    everything = [text for texts in corpus.values() for text in texts]
    for group, texts in [*corpus.items(), (None, everything)]:
        expected = naive.row(small(shape), texts, rule, special)
        assert {k: getattr(result.rows(group)[0], k) for k in expected} == pytest.approx(expected)
    assert set(METRICS) - set(expected) == {"premium", "gini"}


def test_premium_and_gini():
    corpus = {"fr": ["abcd", "abcd"], "en": ["a", "abc"], "de": ["abcdef", "abcdef"]}
    result = toklab.compare("bytes", corpus, parallel=True)
    assert list(result.by_group.premium) == [2, 1, 3]
    gaps = sum(abs(a - b) for a, b in product([8, 4, 12], repeat=2))
    assert result.rows()[0].gini == pytest.approx(gaps / 9 / 8 / 2)
    french = toklab.compare("bytes", corpus, parallel=True, reference="FR")
    assert list(french.by_group.premium) == [1, 0.5, 1.5]
    unaligned = toklab.compare("bytes", corpus)
    assert unaligned.by_group.premium.isna().all()
    assert unaligned.rows()[0].gini is None


def test_a_lossy_tokenizer_is_marked_and_never_best(real):
    result = toklab.compare([real(T5), real(XLMR)], toklab.udhr(["en", "th"]))
    t5, xlmr = result.rows("Thai")
    assert t5.fertility < xlmr.fertility
    assert (t5.lossy, xlmr.lossy) == (True, False)
    assert result.best("fertility", "Thai") == result.best("bytes_per_token", "Thai") == (XLMR,)
    assert not result.rows("English")[0].lossy


def test_a_dropped_byte_is_lost(real):
    assert toklab.compare(real(SMOL), ["a\x04b"]).rows()[0].lost_share == 1 / 3


def test_undefined_ratios_are_null(real):
    result = toklab.compare([real(MBERT), real(T5)], ["   ", " "])
    for row in result.rows():
        assert row.tokens == 0
        assert {row.fertility, row.fertility_low, row.bytes_per_token, row.lost_share} == {None}
    assert result.best() == ()
    assert "undefined" in {note.code for note in result.notes}


def test_tibetan_and_shan_words_carry_a_note(data):
    shan = (data / "flores/dev/shn_Mymr.txt").read_text("utf-8").splitlines()[:20]
    corpus = toklab.udhr(["en", "my", "bo"])
    texts = {"Shan": shan} | {d.group: [d.text, d.text] for d in corpus}
    (note,) = toklab.compare("bytes", texts).notes
    assert (note.code, note.groups) == ("fine-words", ("Shan", "Tibetan"))
    assert not toklab.compare("bytes", texts, words="whitespace").notes


@pytest.mark.parametrize("size", [300, 12_000])
def test_intervals_agree_with_an_ordinary_bootstrap(size):
    chance = np.random.default_rng(0)
    words, lengths = chance.integers(1, 9, size), chance.integers(1, 9, size)
    texts = [" ".join(["x" * length] * count) for count, length in zip(words, lengths, strict=True)]
    tokens, draws = (
        np.array([len(text) for text in texts]),
        chance.integers(size, size=(1000, size)),
    )
    low, high = np.quantile(tokens[draws].sum(axis=1) / words[draws].sum(axis=1), [0.025, 0.975])
    (row,) = toklab.compare("bytes", texts).rows()
    assert (row.fertility_low, row.fertility_high) == pytest.approx(
        (low, high), abs=(high - low) / 8
    )


def test_intervals_are_seeded_and_paired():
    texts = [f"{text} word" for text in awkward(40)]
    corpus = {"en": texts, "twice": [text * 2 for text in texts]}
    pair = {"a": "bytes", "same": "bytes", "b": small("gpt2")}
    result = toklab.compare(pair, corpus, parallel=True)
    assert result == toklab.compare(pair, corpus, parallel=True)
    assert result.rows() != toklab.compare(pair, corpus, parallel=True, seed=1).rows()
    doubled = result.rows("twice")[0]
    assert doubled.premium_low == doubled.premium_high == 2
    assert not result.difference("a", "same").supported
    forward, backward = result.difference("a", "b"), result.difference("b", "a")
    assert forward.supported
    assert 1 < forward.low < forward.ratio < forward.high
    assert backward.high == pytest.approx(1 / forward.low)


def test_one_document_has_no_interval():
    result = toklab.compare("bytes", {"en": ["a b"], "fr": ["c"]}, parallel=True)
    assert {row.fertility_low for row in result.summary_rows + result.group_rows} == {None}
    assert {row.premium_high for row in result.group_rows} == {None}


def test_a_tab_that_becomes_unknown_is_lost_whitespace():
    tok = Tokenizer(models.BPE({"<unk>": 0, "a": 1, " ": 2}, [], unk_token="<unk>"))
    (row,) = toklab.compare(tok, ["a a\ta a a"]).rows()
    assert (row.lost_share, row.lost_whitespace) == (0, 1 / 4)


def test_gini_has_an_interval_from_aligned_replicates():
    texts = [f"{text} word" for text in awkward(60)]
    scaled = {"en": texts, "twice": [text * 2 for text in texts]}
    (row,) = toklab.compare("bytes", scaled, parallel=True).rows()
    assert (row.gini_low, row.gini, row.gini_high) == pytest.approx((1 / 6,) * 3)
    shuffled = {"en": texts, "twice": scaled["twice"][::-1]}
    (row,) = toklab.compare("bytes", shuffled, parallel=True).rows()
    assert row.gini_low < row.gini == pytest.approx(1 / 6)
    assert row.gini < row.gini_high


def test_on_many_documents_a_difference_agrees_with_an_ordinary_bootstrap():
    texts = awkward(1000)
    a, b = (np.array([len(small(s).encode(t)) for t in texts]) for s in ("gpt2", "bert"))
    draws = np.random.default_rng(0).integers(len(texts), size=(2000, len(texts)))
    low, high = np.percentile(a[draws].sum(axis=1) / b[draws].sum(axis=1), [2.5, 97.5])
    result = toklab.compare([small("gpt2"), small("bert")], texts, special="parse")
    found = result.difference("gpt2", "bert")
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.1 * (high - low))


def test_the_notes_of_reading_travel_in_the_result(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n{broken\n{"text": "b"}\n')
    with pytest.warns(toklab.ToklabWarning, match="Skipped 1 bad row"):
        result = toklab.compare("bytes", tmp_path / "a.jsonl", skip_bad_rows=True)
    (note,) = toklab.load_result(result.to_json()).notes
    assert (note.code, "Skipped 1 bad row" in note.message) == ("corpus", True)
