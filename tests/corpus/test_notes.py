"""What a pass has to say is data, the same from shards, and raw rows are as they were written."""

import json
import pickle
import unicodedata

import pandas as pd
import pytest

from tests.corpus.reading import read
from toklab import ToklabError, read_corpus, udhr
from toklab.core.errors import capture_notices
from toklab.corpus import ReadLog, finish, replayable, start, start_rows, subset
from toklab.corpus.shards import split

COMPOSED = "Tiếng Việt"
DECOMPOSED = unicodedata.normalize("NFD", COMPOSED)


def test_text_that_is_not_nfc_stays_as_given_with_a_note():
    groups = {"late": [COMPOSED] * 500 + [DECOMPOSED] * 1000, "few": [COMPOSED] * 30 + [DECOMPOSED]}
    texts, notes = read(groups)
    assert texts == groups["late"] + groups["few"]
    assert notes.startswith("Much of the text in 'late' is not in Unicode's usual form, NFC.")
    assert read(udhr("all"))[1] == ""
    assert "'Vietnamese'" in read(udhr(["en", "vi"], as_published=True))[1]


@pytest.fixture
def untidy(save, tmp_path):
    line = '{"text": "Un café, merci."}\n'
    save("a.jsonl", (line * 20 + '{oops\n{"text": ""}\n' + line * 20).encode("cp1252"))
    save("b.txt", f"{DECOMPOSED}\n" * 50)
    save("c.png", b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR")
    return tmp_path


def test_shards_give_the_notes_of_a_plain_pass(untidy):
    notes = read(untidy, skip_bad_rows=True)[1]
    for expected in ("c.png", "windows-1252", "a.jsonl, line 21", "a.jsonl, line 22", "'b' is not"):
        assert expected in notes
    with capture_notices():
        corpus, log = read_corpus(untidy, skip_bad_rows=True), ReadLog()
        for shard in split(corpus, 200):
            reading = shard.read()
            list(reading)
            log.extend(pickle.loads(pickle.dumps(reading.log)))
        finish(corpus, log)
    assert "\n".join(log.notes) == notes


def test_notes_follow_a_corpus_into_its_subsets_and_copies(untidy):
    def notes(corpus):
        reading = start(corpus)
        list(reading)
        return reading.log.notes

    with capture_notices():
        corpus = read_corpus(untidy, skip_bad_rows=True)
        assert notes(subset(corpus, bool)) == notes(corpus)
        with replayable(read_corpus(iter(["a", None]), skip_bad_rows=True)) as copy:
            assert notes(copy)[0].startswith("Skipped 1 bad row")


def test_raw_rows_are_unaltered_and_have_every_column(save):
    row = {"id": "1", "text": "beside", "conversations": [{"from": "human", "value": "Hi"}]}
    frame = pd.DataFrame([row])
    sources = [
        [row],
        frame,
        save("a.jsonl", json.dumps(row)),
        save("a.json", json.dumps([row])),
        save("a.parquet", frame.to_parquet()),
    ]
    for source in sources:
        reading = start_rows(read_corpus(source))
        assert [found.value for found in reading] == [row]
        assert reading.done == reading.total
    [found] = start_rows(read_corpus(save("a.csv", "id,messages\n\n1,[]\n")))
    assert (found.value, found.line) == ({"id": "1", "messages": "[]"}, 3)


def test_only_a_row_that_cannot_be_parsed_is_a_bad_raw_row(save):
    corpus = read_corpus(save("a.jsonl", '{"messages": null}\n{oops\n7\n'))
    reading, bad = start_rows(corpus), []
    reading.on_bad_row = bad.append
    assert [(row.value, row.line) for row in reading] == [({"messages": None}, 1), (7, 3)]
    assert [row.line for row in bad] == [2]
    with pytest.raises(ToklabError, match="holds no documents"):
        list(start_rows(read_corpus([])))
