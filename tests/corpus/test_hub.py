"""Data sets on a loopback Hub, read with the real client. `datasets` is the reference."""

import json

import pandas as pd
import pytest

import toklab
from tests.support.loopback_hub import ALICE, LoopbackHub
from toklab import ToklabError, ToklabWarning, read_corpus
from toklab.core.errors import capture_notices
from toklab.corpus import columns_of, read_datasets, start_rows
from toklab.corpus.hub.address import Address, names_a_dataset, parse_address

CARD = """---
configs:
- config_name: en
  default: true
  data_files:
  - {split: train, path: en/train-*}
  - {split: test, path: [en/held.parquet, "en/more/**"]}
- config_name: th
  data_files: th/*.parquet
- config_name: de
  data_dir: de
---
"""
LAYOUTS = {
    "card": "en/train-0.parquet en/train-1.parquet en/held.parquet en/more/a/b.parquet "
    "th/a.parquet de/train.parquet de/dev.parquet",
    "shards": "data/train-00000-of-00002.parquet data/train-00001-of-00002.parquet "
    "data/other-00000-of-00001.parquet",
    "folders": "training/a.jsonl training/b.jsonl my-test/train.jsonl",
    "files": "my_train_1.jsonl valid.jsonl contest.jsonl",
    "nothing": "a.jsonl sub/b.jsonl .hidden.jsonl",
}


def table(name, count=2):
    rows = pd.DataFrame({"text": [f"{name} {n}" for n in range(count)], "lang": "xx"})
    return (
        rows.to_parquet()
        if name.endswith("parquet")
        else rows.to_json(None, orient="records", lines=True)
    )


def files_of(layout):
    files = {name: table(name) for name in LAYOUTS[layout].split()}
    return files | {"README.md": CARD if layout == "card" else "# Data"}


def texts(source, **options):
    return [document.text for document in read_corpus(source, **options)]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with LoopbackHub(tmp_path) as hub:
        hub.connect(monkeypatch, token=ALICE)
        yield hub


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_config_and_split_has_the_rows_that_datasets_gives(hub, tmp_path, layout):
    import datasets

    hub.seed("alice/data", files_of(layout), kind="dataset")
    for name, content in hub.files("alice/data", kind="dataset").items():
        (tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "copy" / name).write_bytes(content)
    for config in ("", "th", "de") if layout == "card" else ("",):
        splits = datasets.load_dataset("./copy", config or None, streaming=True)
        for split, rows in splits.items():
            assert texts(f"alice/data:{config}:{split}") == [row["text"] for row in rows]


def test_a_sample_is_spread_stated_and_downloaded_once(hub):
    names = [f"data/train-{n:05}-of-00016.parquet" for n in range(16)]
    commit = hub.seed("alice/big", {name: table(name, 2000) for name in names}, kind="dataset")
    with pytest.warns(ToklabWarning, match="10,000 rows from the start of 8 of its 16 files"):
        result = toklab.compare("bytes", "alice/big")
    assert f"alice/big at {commit[:8]}" in str(result.signature)
    assert result.signature.corpus.arguments == (f"alice/big@{commit}:default:train",)
    hub.requests.clear()
    with capture_notices():
        assert texts("alice/big") == [f"{name} {n}" for name in names[::2] for n in range(1250)]
        assert not [request for request in hub.requests if "/resolve/" in request.path]
        assert texts("alice/big", sample_rows=2001)[-2:] == [f"{names[0]} 1999", f"{names[1]} 0"]
    assert sum(1 for _ in start_rows(read_corpus("alice/big"))) == 32_000  # as a trainer sees it


@pytest.mark.parametrize("option", [{"unit": "paragraph"}, {"encoding": "cp1251"}])
def test_an_option_that_parquet_cannot_use_is_named(hub, option):
    hub.seed("alice/data", files_of("shards"), kind="dataset")
    with pytest.warns(ToklabWarning, match="has no effect"):
        read_corpus("alice/data", **option)


def test_a_revision_is_kept_and_each_config_is_a_group(hub, cli):
    first = hub.seed("alice/data", files_of("card"), kind="dataset")
    hub.seed("alice/data", {"th/a.parquet": table("new.parquet")}, kind="dataset")
    assert texts(f"alice/data@{first}:th") == ["th/a.parquet 0", "th/a.parquet 1"]
    run = cli("compare", "-t", "bytes", "--json", "alice/data:th", "alice/data:de")
    groups = [row["group"] for row in json.loads(run.out)["by_group"]]
    assert groups == ["alice/data:th", "alice/data:de"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("alice/data:fr", "no config 'fr'.*en, th, de"),
        ("alice/data:th:test", "no split 'test'.*train"),
        ("alice/script", "runs no loading script"),
        ("alice/absent", "no file or folder.*not found on the Hub"),
        ("alice/bad", "malformed"),
    ],
)
def test_mistakes_are_named(hub, name, message):
    hub.seed("alice/data", files_of("card"), kind="dataset")
    hub.seed("alice/script", {"script.py": "raise SystemExit"}, kind="dataset")
    hub.seed(
        "alice/bad", {"a.jsonl": "{}", "README.md": "---\nconfigs: [7]\n---\n"}, kind="dataset"
    )
    with pytest.raises(ToklabError, match=message):
        texts(name)


def test_a_visitor_gets_no_gated_rows_from_the_owner_s_token_or_cache(hub):
    hub.seed("alice/gated", files_of("nothing"), kind="dataset", gated=True)
    assert len(texts("alice/gated")) == 4
    hub.requests.clear()
    with pytest.raises(ToklabError, match="gated"):
        list(read_datasets(["alice/gated"], token=False))
    assert {request.token for request in hub.requests} == {None}


def test_a_server_s_limit_shortens_the_sample(hub):
    hub.seed("alice/data", {"a.parquet": table("a.parquet", 500)}, kind="dataset")
    with pytest.warns(ToklabWarning, match="sample"):
        found = list(read_datasets(["alice/data"], token=False, max_bytes=1000))
    assert 10 < len(found) < 50


def test_a_mistyped_path_is_not_sent_to_the_hub(hub, tmp_path):
    (tmp_path / "data").mkdir()
    for path in ("data/tran", "texts/a.txt", "./a/b", "a/b/c"):
        assert not names_a_dataset(path)
    page = "https://huggingface.co/datasets/a/b/viewer/th/test?row=3"
    assert parse_address(page) == Address("a/b", None, "th", "test")


def test_columns_are_listed_when_none_is_called_text(tmp_path):
    (tmp_path / "notes.csv").write_text("note;lang\na pot of tea;en\neine Kanne Tee;de\n")
    assert columns_of(read_corpus(tmp_path / "notes.csv")) == (("note", "lang"), "note", "lang")


def test_the_likely_columns_of_a_table_are_offered():
    rows = [{"id": str(n), "sentence": f"Some words {n}.", "iso": "ab"[n % 2]} for n in range(9)]
    assert columns_of(read_corpus(rows)) == (("id", "sentence", "iso"), "sentence", "iso")
    assert columns_of(read_corpus(["plain"])) == ((), None, None)
