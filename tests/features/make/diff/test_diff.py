import json

import pytest
import tokenizers

import toklab
from tests.support.resources import GPT2, SMOL, T5
from tests.support.small import LINES, small

TEXTS = {"en": ["the cat", "a dog"], "fr": ["un chien"]}


def test_an_added_token_and_everything_that_follows_from_it():
    before = toklab.load("bytes")
    after = before.add_tokens(["cat"]).add_special_tokens(pad_token="<pad>")
    changes = toklab.diff(before, after.with_settings(padding_side="left"), TEXTS)
    assert [(t.text, t.kind, t.new_id) for t in changes.added] == [
        ("cat", "text", 256),
        ("<pad>", "special", 257),
    ]
    assert (changes.removed, changes.moved, changes.embedding_rows) == ((), (), 258)
    assert [(t.group, t.checked, t.encoded) for t in changes.texts[1:]] == [
        ("en", 2, 1),
        ("fr", 1, 0),
    ]
    assert changes.comparison.by_group.tokens.tolist() == [12, 8, 10, 8]
    assert {s.name: s.after for s in changes.settings} == {
        "special tokens": "1",
        "pad_token": "<pad>",
        "padding_side": "left",
    }
    assert not changes.held_out
    assert "Fewer tokens: 16.7% in en." in changes.to_html()


def test_moved_and_removed_tokens():
    before, after = toklab.train(["a a a b b"]), toklab.train(["b b b c c"])
    changes = toklab.diff(before, after, ["a b c"])
    assert [(t.text, t.old_id, t.new_id) for t in changes.moved] == [(" b", 11, 10)]
    assert [t.text for t in changes.removed + changes.added] == [" a", " c"]


def test_a_fresh_tokenizer_has_no_before_and_is_measured_without_its_training_text():
    tok = toklab.train(LINES)
    changes = toklab.diff(None, tok, [LINES[0], "the zebra"], trained_on=LINES)
    assert (changes.before, changes.held_out, len(changes.added)) == (None, True, tok.vocab_size)
    [row] = changes.comparison.summary_rows
    assert (row.documents, row.lost_share) == (1, 5 / 8)
    assert "no token for 62.5%" in changes.to_html()


def test_json_reopens_and_markup_stays_text():
    hostile = "<img src=x onerror=alert(1)>"
    after = small("BPE").add_tokens([hostile]).with_name(hostile)
    changes = toklab.diff(small("BPE"), after, {hostile: [f"🦒 {hostile}", "b"]})
    assert toklab.load_result(changes.to_json(quote=True)) == changes
    assert json.loads(changes.to_json())["comparison"]["summary"][0]["tokenizer"] == "before"
    assert "<img" not in changes.to_html()


def test_json_quotes_the_corpus_only_on_request(tmp_path):
    (tmp_path / "notes.txt").write_text("nothing\nthe cat of Ottoline\n")
    before = toklab.load("bytes")
    changes = toklab.diff(before, before.add_tokens(["cat"]), tmp_path / "notes.txt")
    [own] = [e for e in toklab.load_result(changes.to_json()).examples if e.group]
    assert (own.group, own.line, own.text, own.before.ids) == ("notes", 2, "", ())
    assert "Ottoline" not in changes.to_json()
    assert str(tmp_path) not in changes.to_json()
    assert "Ottoline" in changes.to_json(quote=True)
    assert (
        "notes, line 2: the text was not stored" in toklab.load_result(changes.to_json()).to_html()
    )


def test_each_token_of_a_character_is_drawn():
    changes = toklab.diff("bytes", toklab.load("bytes").add_tokens(["ไทย"]), ["ไทย"])
    [example] = [each for each in changes.examples if each.group]
    assert [text for text, _ in example.before.pieces] == ["ไ", "", "", "ท", "", "", "ย", "", ""]


@pytest.mark.slow
def test_t5_keeps_its_special_tokens(real, cli, tmp_path):
    run = cli(
        "add-tokens", "-t", real(T5).name, "--special", "<x>", "-o", tmp_path / "t5", "--json"
    )
    [setting] = json.loads(run.out)["settings"]
    assert (setting["before"], setting["after"]) == ("103", "104")
    saved = toklab.load(tmp_path / "t5")
    assert len(saved.special_tokens) == len(saved.to_transformers().all_special_tokens) == 104


def test_t5_shows_that_an_added_word_moves_spaces(real):
    changes = toklab.diff(real(T5), real(T5).add_tokens(["zorb"]), TEXTS)
    first = changes.examples[0]
    assert (first.before.decoded, first.after.decoded) == ("two zorbs", "twozorb s")
    assert "added-token-spacing" in changes.new_findings
    assert "twozorb s" in changes.to_html()


@pytest.mark.slow
def test_gpt2_decodes_an_added_accented_word_and_warns_of_other_loaders(real, cli, tmp_path):
    run = cli("add-tokens", "-t", real(GPT2).name, "čaj", "-o", tmp_path / "out")
    assert "other loaders will not" in run.err
    assert "needs 50,258 rows; the original model has 50,257" in run.out
    saved = toklab.load(tmp_path / "out")
    assert saved.decode(saved.encode("čaj")) == "čaj"


@pytest.mark.filterwarnings("ignore:toklab decodes")
@pytest.mark.slow
def test_subwords_save_far_more_as_merges_than_as_added_tokens(real, data):
    base, flores = real(SMOL), data / "flores"
    extended = toklab.extend(base, flores / "dev/rus_Cyrl.txt")
    spellings = map(extended._engine.spelling, range(base.vocab_size, extended.vocab_size))
    held = (flores / "devtest/rus_Cyrl.txt").read_text(encoding="utf-8").splitlines()[:200]
    ratios = [
        toklab.diff(base, tok, held).comparison.difference("after", "before").ratio
        for tok in (base.add_tokens(list(spellings)), extended)
    ]
    assert ratios[0] > 0.99
    assert ratios[1] < 0.55


@pytest.mark.slow
def test_a_russian_vocabulary_that_would_break_french_and_german_is_refused(real, data):
    base = real(SMOL)
    learnt = toklab.train(
        data / "flores/dev/rus_Cyrl.txt", model="bpe", vocab_size=2000, special_tokens=[]
    )
    subwords = list(map(learnt._engine.spelling, learnt._engine.ids))
    naive = tokenizers.Tokenizer.from_str(base._engine.tokenizer_json())
    naive.add_tokens(subwords)
    with pytest.raises(toklab.ToklabError, match=r"cannot be added.*toklab.extend"):
        base.add_tokens(subwords)
    extended = toklab.extend(base, data / "flores/dev/rus_Cyrl.txt", new_tokens=2000)
    for language in ("French", "German"):
        texts = [document.text for document in toklab.udhr(language)]
        assert sum(naive.decode(naive.encode(text).ids) != text for text in texts) > 20
        assert [extended.decode(extended.encode(text)) for text in texts] == texts
