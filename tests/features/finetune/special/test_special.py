"""The table of special tokens."""

import pytest

import toklab
from tests.support.resources import BERT, GPT2, ROBERTA, T5, XLMR


def ids(pieces):
    return [piece.id for piece in pieces]


@pytest.mark.parametrize("repo", [GPT2, BERT, ROBERTA, XLMR, T5])
@pytest.mark.slow
def test_roles_and_frames_agree_with_transformers(repo, real, upstream):
    [column], theirs = toklab.special_tokens(real(repo)).tokenizers, upstream(repo)
    assert {role: piece.id for role, piece in column.roles.items()} == {
        role: getattr(theirs, f"{role}_id") for role in theirs.special_tokens_map
    }
    texts = {"A": real(repo).encode("one"), "B": real(repo).encode("two")}
    for frame, given in ((column.single, ["one"]), (column.pair, ["one", "two"])):
        filled = [
            i for piece in frame for i in (texts[piece.text] if piece.id is None else [piece.id])
        ]
        assert filled == theirs(*given)["input_ids"]


def test_a_marker_parsed_and_as_text(real):
    result = toklab.special_tokens(
        [real(GPT2), real("tiktoken:r50k_base")], markers="<|endoftext|>"
    )
    for column in result.tokenizers:
        assert ids(column.markers[0].parsed) == [50256]
        assert ids(column.markers[0].as_text) == [27, 91, 437, 1659, 5239, 91, 29]


def test_numbered_ranges_fold_to_a_line():
    tok = toklab.load("bytes").add_special_tokens(["<a1>", "<a2>"], preset="fish", user_token="<u>")
    result = toklab.special_tokens(tok)
    table = result.table.set_index("token")
    assert table.loc["<|semantic:0|>", ["count", "last_token"]].tolist() == [
        1024,
        "<|semantic:1023|>",
    ]
    assert table.loc["<|semantic:0|>", "last_id"] == tok.special_tokens["<|semantic:1023|>"]
    assert table.loc[["<a1>", "<a2>"], "count"].tolist() == [1, 1]
    assert table.loc["<u>", "role"] == "user_token"
    assert table["count"].sum() == len(tok.special_tokens)
    assert "semantic:500" not in result.to_html()
    assert toklab.load_result(result.to_json()) == result


def test_a_range_that_runs_backwards(real):
    [entry] = toklab.special_tokens(real(T5)).tokenizers[0].others
    assert (entry.text, entry.id, entry.count, entry.last_id) == ("<extra_id_0>", 32099, 100, 32000)
