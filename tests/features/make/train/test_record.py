import base64
import json
import struct

import pytest
from xxhash import xxh3_64_intdigest

import toklab
from toklab.corpus.training.record import SAVED_RECORD, training_text_warnings

LEARNT = [f"This is line number {n} of the training text." for n in range(20_000)]
FRESH = [f"This is line number {n} of some other text." for n in range(2_000)]


@pytest.fixture(scope="module")
def tok():
    return toklab.train(LEARNT, vocab_size=100)


def warns(tok, corpus):
    return bool(training_text_warnings([tok], toklab.read_corpus(corpus)))


def test_the_training_text_is_recognised_in_part_and_however_it_is_cut(tok):
    assert warns(tok, LEARNT)
    assert warns(tok, LEARNT[:3])
    assert warns(tok, LEARNT[9_000:9_500] + FRESH)
    assert warns(tok, ["\r\n".join(LEARNT[5_000:6_000])])


def test_compare_warns_and_keeps_the_note(tok):
    with pytest.warns(toklab.ToklabWarning, match="has learnt from this corpus"):
        result = toklab.compare([tok, "bytes"], LEARNT[:30])
    assert sum("has learnt from" in note.message for note in result.notes) == 1


def test_other_text_is_not(tok):
    assert not warns(tok, FRESH)
    assert not warns(toklab.load("bytes"), LEARNT)


def test_the_record_survives_edits_and_a_save_but_stays_in_the_cache(tok, tmp_path, monkeypatch):
    tok.add_tokens(["zorb"]).save(tmp_path / "out")
    assert warns(toklab.load(tmp_path / "out"), LEARNT[7_000:8_000])
    monkeypatch.setenv("TOKLAB_CACHE_DIR", str(tmp_path / "somebody else"))
    assert not warns(toklab.load(tmp_path / "out"), LEARNT)


def test_a_save_does_not_depend_on_a_secret_in_the_text(tmp_path):
    def saved(code):
        lines = [*LEARNT[:50], f"The code for the door is {code} today."]
        folder = toklab.train(lines, vocab_size=20).save(tmp_path / code).folder
        return {file.name: file.read_bytes() for file in folder.iterdir()}

    assert saved("123456") == saved("654321")


def test_the_record_in_an_older_save_is_read_and_not_saved_again(tmp_path):
    hashes = base64.b64encode(struct.pack("<Q", xxh3_64_intdigest(FRESH[0].encode()))).decode()
    record = {"ceiling": "f" * 16, "sample": hashes, "first_lines": ""}
    file = toklab.load("bytes").save(tmp_path / "old").folder / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {SAVED_RECORD: record}))
    old = toklab.load(file.parent)
    assert warns(old, FRESH[:1])
    assert hashes not in (old.save(tmp_path / "new").folder / file.name).read_text()


def test_an_extension_remembers_both_texts():
    first = toklab.train(LEARNT[:50], model="bpe", vocab_size=280)
    tok = toklab.extend(first, FRESH[:50], new_tokens=3)
    assert (warns(tok, LEARNT[40:50]), warns(tok, FRESH[40:50])) == (True, True)
    assert not warns(first, FRESH[:50])


@pytest.mark.parametrize("damage", [7, {"ceiling": "x"}, {"ceiling": "f", "sample": "abcd"}])
def test_a_damaged_record_is_no_record(tok, damage, tmp_path):
    file = tok.save(tmp_path / "out").folder / "tokenizer_config.json"
    file.write_text(
        json.dumps(
            json.loads(file.read_text()) | {SAVED_RECORD: damage, "toklab_training_record": damage}
        )
    )
    assert not warns(toklab.load(tmp_path / "out"), LEARNT[:5])


def test_a_stream_is_left_unread(tok):
    stream = toklab.read_corpus(iter(LEARNT))
    assert not warns(tok, stream)
    assert [document.text for document in stream] == LEARNT
