import json

import pytest
import tokenizers
from hypothesis import example, given

import toklab
from tests.support.resources import BERT, GPT2, ROBERTA, SMOL, T5, XLMR
from tests.support.small import BUILDERS, small, texts


def shown(result, index=0):
    return [(result.text[c.start : c.end], c.last - c.first, c.kind) for c in result[index].cells]


def check_cover(tok, text):
    row = toklab.show(tok, text)[0]
    assert "".join(text[cell.start : cell.end] for cell in row.cells) == text
    assert [t for cell in row.cells for t in row.tokens[cell.first : cell.last]] == list(row.tokens)
    assert row.ids == tok.encode(text)
    assert all(0 <= token.start <= token.end <= len(text) for token in row.tokens)
    starts = [token.start for token in row.tokens]
    assert starts == sorted(starts)


@pytest.mark.parametrize("name", BUILDERS)
@given(text=texts)
def test_cells_cover_any_text_exactly_once(name, text):
    check_cover(small(name), text)


@pytest.mark.parametrize("repo", [GPT2, SMOL, XLMR, T5, BERT, ROBERTA, "tiktoken:cl100k_base"])
@given(text=texts)
@example(text="喝茶")
@example(text="½")
@example(text="한")
@example(text="a  b")
def test_cells_of_real_tokenizers_cover_any_text_exactly_once(real, repo, text):
    check_cover(real(repo), text)


@pytest.mark.parametrize("name", ["BPE", "tiktoken", "bytes"])
@given(text=texts)
def test_spans_match_a_count_of_bytes(name, text):
    owners = [index for index, letter in enumerate(text) for _ in letter.encode()]
    position = 0
    for token in small(name).tokenize(text):
        covered = owners[position : position + len(token.bytes)]
        assert (token.start, token.end) == (covered[0], covered[-1] + 1)
        position += len(token.bytes)
    assert position == len(owners)


def test_a_split_character_is_one_glyph(real):
    assert shown(toklab.show(real(GPT2), "a🦒b")) == [
        ("a", 1, "text"),
        ("🦒", 3, "split"),
        ("b", 1, "text"),
    ]


def test_an_inserted_space_takes_no_character(real):
    assert shown(toklab.show(real(XLMR), "喝茶")) == [
        ("", 1, "inserted"),
        ("喝", 1, "text"),
        ("茶", 1, "text"),
    ]


def test_a_vanished_byte_is_lost_and_later_spans_stay_true(real):
    assert shown(toklab.show(real(SMOL), "a\x04b")) == [
        ("a", 1, "text"),
        ("\x04", 0, "lost"),
        ("b", 1, "text"),
    ]
    assert [(t.start, t.end) for t in real(SMOL).tokenize("\x04\x04# x")] == [(2, 3), (3, 5)]


def test_a_character_model_without_an_unknown_token_loses_text():
    toy = tokenizers.Tokenizer(tokenizers.models.BPE({"a": 0, "b": 1, "ab": 2}, [("a", "b")]))
    assert shown(toklab.show(toy, "éba?b")) == [
        ("é", 0, "lost"),
        ("b", 1, "text"),
        ("a?b", 1, "lost"),
    ]


def test_normalisation_is_not_loss(real):
    assert [kind for *_, kind in shown(toklab.show(real(BERT), "a \x04b"))] == [
        "text",
        "skipped",
        "skipped",
        "text",
    ]


def test_which_side_takes_the_space_is_no_disagreement(real):
    result = toklab.show([real(GPT2), real(XLMR)], "The cat sat on the mat")
    assert result.agreement.to_dict("records") == [
        {"a": GPT2, "b": XLMR, "shared": 5, "either": 5, "agreement": 1.0}
    ]
    assert result.disagreements == ()


def test_disagreements():
    result = toklab.show([small("bytes"), small("WordLevel")], " a cat  b ")
    (place,) = result.disagreements
    assert (place.start, place.end, place.text) == (3, 6, "cat")
    assert place.pieces == {"bytes": ("c", "a", "t"), "WordLevel": ("cat",)}
    assert result.agreement["agreement"].tolist() == [2 / 4]


def test_json_reopens(tmp_path):
    result = toklab.show([small("BPE"), small("WordPiece"), "./missing"], "a🦒 <s>")
    stored = json.loads(result.to_json())
    assert stored["rows"][0]["tokens"][1] | {"id": 0} == {
        "id": 0,
        "bytes": "f0",
        "start": 1,
        "end": 2,
        "kind": "partial",
    }
    (tmp_path / "r.json").write_text(result.to_json(), encoding="utf-8-sig")
    assert toklab.load_result(tmp_path / "r.json") == result
    for change, cause in [
        ({"format_version": 2}, "Upgrade"),
        ({"rows": 1}, "damaged"),
        ({"kind": 1}, "kind"),
    ]:
        with pytest.raises(toklab.ToklabError, match=cause):
            toklab.load_result(json.dumps(stored | change))


def test_show_command_reports_a_failure_beside_the_others(cli):
    run = cli("show", "-t", "bytes", "-t", "./missing", "--json", "hé")
    assert [token["id"] for token in json.loads(run.out)["rows"][0]["tokens"]] == [104, 195, 169]
    assert (run.code, run.err.startswith("error: ./missing:")) == (1, True)
    assert cli("show", "-t", "bytes", "hé").code == 0


@pytest.mark.parametrize("repo", [T5, XLMR])
@pytest.mark.parametrize(
    "text", ["\x04a 🦒b", "\x7f\x0bé 🦒 x</s>\x04\x04 the🦒</s>🦒", "a\x04 🦒"]
)
def test_spans_after_a_deleted_first_character(real, repo, text):
    unknown = [text[t.start : t.end] for t in real(repo).tokenize(text) if t.kind == "unknown"]
    assert unknown == ["🦒"] * text.count("🦒")
