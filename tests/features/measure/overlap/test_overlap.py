import json
import random
from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import toklab
from tests.features.measure.overlap.vocabularies import HOSTILE, words
from tests.support.resources import GPT2, MBERT, SMOL, T5, XLMR
from tests.tokenizer.formats.tokenmonster import small
from toklab import ToklabError
from toklab.features.measure.overlap.charts import MEASURES
from toklab.features.measure.overlap.scripts import scripts_of


@pytest.mark.parametrize(
    ("a", "b", "shared"),
    [
        (GPT2, "tiktoken:r50k_base", 50_256),
        (GPT2, SMOL, 36_960),
        (GPT2, T5, 18_866),
        (MBERT, XLMR, 68_709),
        ("tiktoken:cl100k_base", "tiktoken:o200k_base", 85_033),
    ],
)
@pytest.mark.slow
def test_shared_tokens_of_real_vocabularies(real, a, b, shared):
    assert toklab.overlap([real(a), real(b)]).pairs["shared"].tolist() == [shared]


def test_every_column_on_a_worked_example():
    tokenizers = {"x": words("a", "b", "c", "d"), "y": words("a", "c", "e")}
    result = toklab.overlap(tokenizers, ["a a b e", "c zzz"])
    assert result.pairs.to_dict("records") == [
        {
            "a": "x",
            "b": "y",
            "shared": 2,
            "jaccard": 2 / 5,
            "a_in_b": 2 / 4,
            "b_in_a": 2 / 3,
            "only_a": 2,
            "only_b": 1,
            "same_id": 1,
            "weighted_a_in_b": 3 / 4,
            "weighted_b_in_a": 3 / 4,
        }
    ]
    assert result.vocabularies.to_numpy().tolist() == [
        ["x", "WordLevel", 4, 2, 6, 2],
        ["y", "WordLevel", 3, 1, 6, 2],
    ]
    assert (result.pair("y", "x").a_in_b, result.pair("y", "x").only_a) == (2 / 3, 1)
    assert "33.3% of the tokens of x there are unknown" in result.to_html()
    assert toklab.load_result(result.to_json()) == result


@given(st.lists(st.lists(st.sampled_from("abcdefg猫"), unique=True), min_size=1, max_size=10))
def test_against_sets(vocabularies):
    named = {f"t{n}": set(vocabulary) for n, vocabulary in enumerate(vocabularies)}
    result = toklab.overlap({name: words(*v) for name, v in zip(named, vocabularies, strict=True)})
    assert [(p.a, p.b, p.shared, p.only_a, p.jaccard) for p in result.pair_rows] == [
        (a, b, len(x & y), len(x - y), len(x & y) / len(x | y) if x | y else None)
        for (a, x), (b, y) in combinations(named.items(), 2)
    ]
    owners = Counter(
        tuple(name for name in named if word in named[name]) for word in set().union(*vocabularies)
    )
    assert {row.tokenizers: row.tokens for row in result.intersection_rows} == owners
    assert [row.unique for row in result.vocabulary_rows] == [owners[name,] for name in named]
    assert "Make-up by script" in result.to_html()


def test_use_is_weighed_as_a_plain_count_would(real):
    gpt2, smol = real(GPT2), real(SMOL)
    texts = ["Das ist 12345 猫 and the cat<|endoftext|>", "tokenization, Привет " * 4000]
    used = [t.bytes for text in texts for t in gpt2.tokenize(text, special="text")]
    other = set(smol._engine.pieces.values())
    expected = sum(piece in other for piece in used) / len(used)
    assert 0 < expected < 1
    assert toklab.overlap([gpt2, smol], texts).pair(GPT2, SMOL).weighted_a_in_b == expected


def test_tokenmonster_tokens_are_their_decoded_text(tmp_path):
    (tmp_path / "m.vocab").write_bytes(small.vocab())
    result = toklab.overlap({"m": tmp_path / "m.vocab", "w": words("NASA", "Hello", "nasa", "DC")})
    assert result.intersection_rows[-1].tokens == result.pair("m", "w").shared == 2
    assert result.pair("m", "w").weighted_a_in_b is None


def test_scripts_and_lengths():
    expected = {
        " the": "Latin",
        "1st": "Latin",
        "猫": "Han",
        " мир": "Cyrillic",
        "ーる": "Hiragana",
        " 12": "Digits",
        "\n ": "Whitespace",
        "🦒!": "Symbols",
        "ᐃ": "Canadian Aboriginal",
        "ᚁ": "Other script",
    }
    assert scripts_of([text.encode() for text in expected]) == list(expected.values())
    result = toklab.overlap("bytes")
    assert dict(result.scripts[["script", "tokens"]].to_numpy()) == {
        "Partial bytes": 128,
        "Symbols": 56,
        "Latin": 52,
        "Digits": 10,
        "Whitespace": 10,
    }
    assert result.lengths.to_numpy().tolist() == [["bytes", 1, 256, 1.0]]
    assert result.pairs.empty
    assert "shared" in result.pairs


def test_a_failure_stands_beside_the_rest(tmp_path):
    result = toklab.overlap(["bytes", tmp_path / "missing.json", words("a")])
    assert (len(result.pair_rows), len(result.failures)) == (1, 1)
    assert "missing.json" in result.to_html()
    with pytest.raises(ToklabError, match="Unknown tokenizer 'byte'"):
        result.pair("byte", "bytes")


def test_names_and_tokens_stay_text():
    result = toklab.overlap({HOSTILE: words(HOSTILE, "a"), "b": words("a")}, ["a"])
    assert "<img" not in result.to_html()
    assert "&lt;img" in result.to_html()
    assert all("<img" not in str(result.plot(measure).to_dict()) for measure in MEASURES)


def test_the_heat_map_reads_row_in_column():
    result = toklab.overlap({"x": words("a", "b", "c", "d"), "y": words("a")})
    assert [list(row) for row in result.plot("a_in_b").data[0].z] == [[None, 0.25], [1, None]]
    with pytest.raises(ToklabError, match="needs a corpus"):
        result.plot("weighted_a_in_b")


def test_the_command(cli, tmp_path):
    file, corpus = tmp_path / "m.vocab", tmp_path / "corpus.txt"
    file.write_bytes(small.vocab(0))
    corpus.write_text("x cat\n")
    run = cli("overlap", "-t", file, "-t", "bytes", corpus, "--json")
    (pair,) = json.loads(run.out)["pairs"]
    assert (run.code, pair["shared"], pair["same_id"], pair["weighted_a_in_b"]) == (
        0,
        256,
        256,
        0.5,
    )
    run = cli("overlap", "-t", file, "-t", "bytes", "-t", tmp_path / "missing.json")
    assert run.code == 1
    assert "Jaccard" in run.out
    assert "missing.json" in run.err


def test_a_share_is_coloured_on_the_whole_scale():
    result = toklab.overlap(["bytes", toklab.load("bytes").add_tokens(["ab"])])
    assert [result.plot(measure).data[0].zmax for measure in ("jaccard", "shared")] == [1, 256]


def test_scripts_match_a_plain_reading_of_each_piece():
    def plainly(piece):
        try:
            text = piece.decode()
        except UnicodeDecodeError:
            return "Partial bytes"
        scripts = {"a": "Latin", "я": "Cyrillic", "猫": "Han", "๓": "Thai", "𐌰": "Gothic"}
        if letters := [scripts[character] for character in text if character in scripts]:
            return letters[0]
        return "Whitespace" if text.isspace() else "Digits" if "7" in text else "Symbols"

    chance = random.Random(0)
    parts = [*map(str.encode, "aя猫๓𐌰7 \n\0!🐮"), b"\xe7\x8c", b"\xab", b"\xed\xb2\x80"]
    pieces = [b"".join(chance.choices(parts, k=chance.randrange(4))) for _ in range(2000)]
    assert scripts_of(pieces) == list(map(plainly, pieces))
