"""Corpora that are Python objects, conversations, and the bundled corpora."""

import json
import lzma
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import toklab
from toklab import ToklabError, ToklabWarning, read_corpus, samples, udhr
from toklab.corpus import (
    DEFAULT_LANGUAGES,
    english_group,
    is_replayable,
    replayable,
    start,
    subset,
    translations,
)

ROWS = [{"Lang": "en", "Text": "a"}, {"Lang": "fr", "Text": "b"}, {"Lang": "en", "Text": "c"}]
CHAT = [{"role": "user", "content": "Tea?"}, {"role": "assistant", "content": "Yes."}]
SHARE_GPT = [{"from": "human", "value": "Tea?"}, {"from": "gpt", "value": "Yes."}]


def triples(source, **options):
    return [document[:3] for document in read_corpus(source, **options)]


def test_strings_are_texts_even_when_blank():
    for source in (["a", "", " \r\n"], np.array(["a", "", " \r\n"]), pd.Series(["a", "", " \r\n"])):
        assert triples(source) == [("a", "texts", 0), ("", "texts", 1), (" \r\n", "texts", 2)]


def test_strings_that_all_name_files_warn_and_paths_are_read(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("inside")
    with pytest.warns(ToklabWarning, match="Path objects"):
        assert triples([str(path)]) == [(str(path), "texts", 0)]
    assert triples([path, "loose"]) == [("inside", "a", 0), ("loose", "texts", 0)]
    mapping = {"x": path, "y": "one text", "z": samples()}
    assert triples(mapping)[:2] == [("inside", "x", 0), ("one text", "y", 0)]
    assert triples(mapping)[-1][1:] == ("z", len(list(samples())) - 1)


def test_rows_in_every_container():
    import datasets

    frame, data_set = pd.DataFrame(ROWS, index=[9, 3, 5]), datasets.Dataset.from_list(ROWS)
    for source in (
        ROWS,
        iter(ROWS),
        frame,
        frame.to_dict("list"),
        frame.itertuples(),
        pa.Table.from_pylist(ROWS),
        data_set,
        data_set.with_format("pandas"),
        data_set.to_iterable_dataset(),
    ):
        found = triples(source, group_column="lang")
        assert found == [("a", "en", 0), ("b", "fr", 0), ("c", "en", 1)]
    splits = datasets.DatasetDict(train=data_set.select([2, 0]), test=data_set.select([1]))
    assert triples(splits) == [("c", "train", 0), ("a", "train", 1), ("b", "test", 0)]


def test_several_text_columns_are_groups():
    rows = [{"translation": {"en": "Yes", "fr": "Oui"}}]
    found = triples(rows, text_column=["translation.en", "translation.fr"], parallel=True)
    assert found == [("Yes", "en", 0), ("Oui", "fr", 0)]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([], {}, "holds no documents"),
        (7, {}, "from int"),
        (["a", None], {}, "row 2: the text is missing"),
        ([b"a"], {}, "row 1: .*bytes"),
        (pd.DataFrame({"text": ["a", None]}), {}, "row 2: 'text' is missing"),
        (pd.DataFrame({"body": ["a"]}), {}, "'body'.*text_column"),
        (ROWS, {"group_column": "locale"}, "no column 'locale'.*'Lang', 'Text'"),
        (["a"], {"unit": "lines"}, "Did you mean 'line'"),
        (["a"], {"encoding": "hex"}, "Unknown encoding"),
        (None, {"group_column": "lang"}, "--group-column lang does not apply"),
        ([{"messages": "[{"}], {}, "row 1: the conversation is not valid JSON"),
        ([{"messages": [{"content": "x"}]}], {}, "message 0 has no 'role'"),
    ],
)
def test_bad_input_is_explained(source, options, message):
    with pytest.raises(ToklabError, match=message):
        triples(source, **options)


def test_an_iterator_is_read_once_unless_spooled():
    corpus = read_corpus(text for text in "abc")
    assert not is_replayable(corpus)
    with replayable(corpus) as copy:
        assert [d.text for d in copy] == [d.text for d in copy] == ["a", "b", "c"]
        spool = copy._parts[0].file
    assert spool.closed
    with pytest.raises(ToklabError, match="only once"):
        list(corpus)


def test_a_subset_is_renumbered_and_keeps_the_name_and_credit():
    whole = udhr(["en", "fr"])
    odd = subset(whole, lambda document: document.position % 2)
    reading = start(odd)
    found = list(reading)
    assert [d.text for d in found] == [d.text for d in whole][1::2]
    assert [d.position for d in found] == [*range(15), *range(15)]
    assert (odd.name, odd.credit, reading.done) == (whole.name, whole.credit, whole.size)


@pytest.mark.parametrize(
    "row",
    [
        CHAT,
        {"messages": CHAT},
        {"conversations": SHARE_GPT},
        {"Messages": json.dumps(SHARE_GPT)},
        {"messages": str(CHAT), "text": None},
        {"messages": np.array([message | {"tool_calls": None} for message in CHAT])},
    ],
)
def test_conversation_dialects(row):
    (document,) = read_corpus([row])
    assert (document.text, document.messages) == ("Tea?\nYes.", CHAT)


def test_tool_calls_and_tools_survive_parquet(tmp_path):
    call = {"type": "function", "function": {"name": "brew", "arguments": {"cups": 2}}}
    tools = [{"type": "function", "function": {"name": "brew"}}]
    messages = [CHAT[0], {"role": "assistant", "content": None, "tool_calls": [call]}]
    pd.DataFrame([{"messages": messages, "tools": json.dumps(tools)}]).to_parquet(tmp_path / "a.pq")
    (document,) = read_corpus(tmp_path / "a.pq")
    assert document.messages == [CHAT[0], {"role": "assistant", "tool_calls": [call]}]
    assert (document.text, document.tools) == ("Tea?", tools)


@pytest.mark.filterwarnings("ignore:.*NFC")
def test_every_translation_is_whole_and_found_by_name_and_key():
    with lzma.open(Path(toklab.__file__).parent / "corpus/data/udhr-articles.jsonl.xz") as file:
        source = {entry["key"]: entry for entry in map(json.loads, file)}
    assert len({t.name for t in translations()}) == len(source) == 431
    for t in translations():
        for name in (t.name, t.key):
            assert [d.text for d in udhr(name, as_published=True)] == source[t.key]["articles"], (
                name
            )
        assert udhr([t.bcp47, t.iso639_3, source[t.key]["name"]])
    assert len(list(udhr("all"))) == 431 * 30


@pytest.mark.parametrize(
    ("name", "group"),
    {
        "de": "German",
        "es": "Spanish",
        "fr": "French",
        "ja": "Japanese",
        "sw": "Swahili",
        "fi": "Finnish",
        "ro": "Romanian",
        "el": "Greek",
        "fa": "Persian",
        "ml": "Malayalam",
        "zh": "Chinese (Simplified)",
        "zho_Hant": "Chinese (Traditional)",
        "en-US": "English",
        "pt": "Portuguese (Brazil)",
        "pt-PT": "Portuguese (Portugal)",
        "jpn_Jpan": "Japanese",
        "srp_Latn": "Serbian (Latin)",
        "shn_Mymr": "Shan",
        "ewe": "Éwé",
        " THAI ": "Thai",
        "Arabic, Standard": "Arabic",
        "ga": "Gaelic, Irish",
        "Ga": "Ga",
    }.items(),
)
def test_a_code_means_the_standard_translation(name, group):
    assert next(iter(udhr(name))).group == group


@pytest.mark.filterwarnings("ignore:.*NFC")
def test_bundled_texts_are_in_nfc_unless_asked_for_as_published():
    pairs = list(zip(udhr("all"), udhr("all", as_published=True), strict=True))
    assert all(ours.text == unicodedata.normalize("NFC", theirs.text) for ours, theirs in pairs)
    assert len({ours.group for ours, theirs in pairs if ours.text != theirs.text}) == 27
    assert all(unicodedata.is_normalized("NFC", document.text) for document in samples())


def test_an_unknown_language_or_script_is_refused():
    with pytest.raises(ToklabError, match="Did you mean 'Japanese'"):
        udhr(["Japanes"])
    with pytest.raises(ToklabError, match="no language 'hin_Latn'"):
        udhr(["hin_Latn"])


def test_the_default_corpus():
    corpus = read_corpus()
    groups = list(dict.fromkeys(document.group for document in corpus))
    assert groups == list(DEFAULT_LANGUAGES)
    assert (len(groups), english_group(groups), corpus.parallel) == (12, "English", True)
    assert "ohchr.org" in corpus.credit
    assert corpus.size == sum(len(document.text.encode()) for document in corpus)
    assert {t.name for t in translations() if t.direction == "rtl"} & set(groups) == {"Arabic"}
    assert {"Python", "Numbers", "Emoji"} <= {document.group for document in samples()}
    assert not samples().parallel
