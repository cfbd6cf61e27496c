"""Ids as libraries really print them, and what is said about them."""

import io
import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import toklab
from toklab import ToklabError
from toklab.features.look.decode.ids import parse_ids


def rows(given):
    return [row.ids for row in parse_ids(given).rows]


@given(
    st.lists(st.lists(st.integers(-100, 300_000), min_size=30, max_size=30), min_size=1, max_size=3)
)
def test_whatever_python_and_numpy_print(batch):
    array = np.array(batch, np.int32)
    wrapped = [list(row) for row in array]
    for form in (batch, array, wrapped, {"input_ids": array, "attention_mask": array * 0}):
        assert rows(form) == rows(repr(form)) == rows(str(form)) == batch
    assert rows(json.dumps(batch, indent=2)) == batch
    for separator in (" ", "\n", ",", ", ", "\t", "\r\n"):
        assert rows(separator.join(map(str, batch[0]))) == batch[:1]


@pytest.mark.parametrize(
    "text",
    [
        "tensor([[  1, -100,\n   3]], device='cuda:0', dtype=torch.int32)",
        "tensor([1., -100., 3.])",
        "[tensor(1, device='cuda:0'), tensor(-100), tensor(3)]",
        "<tf.Tensor: shape=(1, 3), dtype=int32, numpy=array([[1, -100, 3]], dtype=int32)>",
        "torch.Size([1, 3]) tensor([[1, -100, 3]])",
        "[2024-01-02 12:00:01,123] [INFO] [rank0]: labels=[1, \u2212100, 3]",
        "\x1b[32mids:\x1b[0m 1 -100 3",
        "batch['labels'][0] = tensor([1, -100, 3])",
        "(1, -100, 3)",
        '["1", "-100", "3"]',
        "[1, -100, 3",
        "1, -100, 3]",
    ],
)
def test_logs(text):
    assert (rows(text), parse_ids(text).notes) == ([[1, -100, 3]], [])


@pytest.mark.parametrize(
    "text", ["ids: 1 2\nlabels: 3", "ids tensor([1, 2])\nloss_mask tensor([0])\nlabels array([3])"]
)
def test_named_lines(text):
    assert parse_ids(text).rows == [("ids", [1, 2]), ("labels", [3])]


def test_what_is_not_read_is_named():
    parsed = parse_ids("step 7 {'input_ids': [[1], [2]], 'attention_mask': [[1]], 'labels': [3]}")
    assert parsed.rows == [("input_ids", [1]), ("input_ids", [2]), ("labels", [3])]
    assert ["and not 7." in parsed.notes[0], "attention_mask" in parsed.notes[1]] == [True, True]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("", "no ids"),
        ("[]", "no ids"),
        ("hello", "'hello' is not a token id"),
        ("[1, x, 3]", "'x' is not"),
        ("[x, 1, 3]", "'x' is not"),
        ("[1, 2.5]", "'2.5' is not"),
        ("9" * 5000, "is not a token id"),
        ([1, "a"], "'a' is not"),
        ([10**5000], "18 digits"),
        (None, "None is not"),
    ],
    ids=range(10),
)
def test_mistakes(given, message):
    with pytest.raises(ToklabError, match=message):
        toklab.decode("bytes", given)


def test_ids_that_are_no_tokens_are_marked():
    decoded = toklab.decode("bytes", "[-100, 104, 195, 169, 999, ..., -1]")
    kinds = ["ignored", "text", "partial", "partial", "invalid", "omitted", "invalid"]
    assert (decoded.text, list(decoded.table.kind)) == ("hé", kinds)
    [sequence] = decoded.sequences
    assert (sequence.reencodes, len(sequence.notes)) == (True, 3)
    assert "no token for [999, -1]; its highest id is 255" in sequence.notes[1]


def test_ids_that_the_text_would_not_give(real):
    gpt2 = real("openai-community/gpt2")
    split = [*gpt2.encode("Say"), *gpt2.encode(" hel"), *gpt2.encode("lo"), *gpt2.encode("!")]
    [sequence] = toklab.decode(gpt2, split).sequences
    assert (sequence.text, sequence.reencodes) == ("Say hello!", False)
    assert f"position 1, {split[1:3]} would be {gpt2.encode(' hello')}" in sequence.notes[0]


@pytest.mark.parametrize(
    "source",
    [
        "openai-community/gpt2",
        "google-bert/bert-base-multilingual-cased",
        "FacebookAI/xlm-roberta-base",
    ],
)
@pytest.mark.slow
def test_a_batch_from_transformers_is_quiet(real, source):
    from transformers import AutoTokenizer

    tok, reference = real(source), AutoTokenizer.from_pretrained(source)
    batch = reference(["Hello there, naïve reader.", "Привет"])
    decoded = toklab.decode(tok, str(batch))
    assert [sequence.notes for sequence in decoded.sequences] == [(), ()]
    spellings = [reference.convert_ids_to_tokens(ids) for ids in batch["input_ids"]]
    assert [[token.spelling for token in s.tokens] for s in decoded.sequences] == spellings


def test_the_result_is_stored_and_shown(tmp_path):
    decoded = toklab.decode("bytes", [[-100] * 57 + list(b"<b>\x1b"), [300]])
    (tmp_path / "a.json").write_text(decoded.to_json())
    assert toklab.load_result(tmp_path / "a.json") == decoded
    page = decoded.to_html()
    assert all(part in page for part in ("&lt;b&gt;", "-100 × 57", "no such id", "row 1"))


def test_the_command(cli, monkeypatch):
    run = cli("decode", "-t", "bytes", "-100", "104", "27", "999")
    assert (run.code, "\x1b" in run.out) == (0, False)
    assert all(part in run.out for part in ("ignored", "no such id", "h\\x1b"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"104\n105\n")))
    assert json.loads(cli("decode", "-t", "bytes", "--json").out)["text"] == "hi"
    assert "no option --jsn" in cli("decode", "-t", "bytes", "1", "--jsn").err
