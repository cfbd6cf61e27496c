"""Counts equal those of a plain loop over the files, and what is left out is listed."""

import gzip
import io
import json
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import toklab
from tests.support.resources import T5
from toklab import ToklabError
from toklab.features.look.count.view import outline

pytestmark = pytest.mark.filterwarnings("ignore::toklab.ToklabWarning")

TEXTS = {
    ".github/ci.yml": "on: push\n",
    ".gitignore": "build/\n",
    "empty.txt": "",
    "fixture.jsonl": '{"text": "a"}\n\n{oops\n',
    "prices.csv": "a,b\r\n1,2\r\n",
    "src/<b>.py": "print('é')  # <|endoftext|>\n\n\n",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    others = {"build/a.js": b"x", ".git/HEAD": b"x", "a.png": b"\0\1", "b.gz": gzip.compress(b"x")}
    for name, data in ({name: text.encode() for name, text in TEXTS.items()} | others).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (tmp_path / "gone").symlink_to("nowhere")
    monkeypatch.chdir(tmp_path)


def by_path(result):
    return dict(zip(result.files.path, result.files.tokens, strict=True))


def test_a_project_is_counted_as_it_is(project):
    result = toklab.count("bytes", ".", price=2.5)
    assert by_path(result) == {name: len(text.encode()) for name, text in TEXTS.items()}
    total = sum(by_path(result).values())
    assert result.totals.to_dict("records") == [
        {"tokenizer": "bytes", "files": 6, "tokens": total, "cost": total * 2.5 / 1e6}
        | {"lost_share": 0, "lossy": False}
    ]
    skipped = {file.path: file.reason for file in result.skipped}
    assert skipped == {"build/": "ignored", "a.png": "binary", "b.gz": "binary", "gone": "link"}
    assert "Left out, as they are binary: a.png, b.gz." in result.notes


def test_counts_equal_tiktokens(project, real):
    import tiktoken

    tok, encoding = real("tiktoken:r50k_base"), tiktoken.get_encoding("r50k_base")
    parsed = {name: len(encoding.encode(t, allowed_special="all")) for name, t in TEXTS.items()}
    ordinary = {name: len(encoding.encode_ordinary(text)) for name, text in TEXTS.items()}
    assert by_path(toklab.count(tok, ".", special="parse")) == parsed != ordinary
    assert by_path(toklab.count(tok, ".")) == ordinary


@pytest.mark.slow
def test_a_large_folder_equals_a_plain_loop(real):
    import tiktoken

    tok, encoding = real("tiktoken:o200k_base"), tiktoken.get_encoding("o200k_base")
    found = by_path(toklab.count(tok, [Path(toklab.__file__).parent, Path(json.__file__).parent]))
    texts = {path: Path(path).read_bytes().decode() for path in found}
    assert sum(map(len, texts.values())) > 1_000_000
    assert found == {p: len(encoding.encode_ordinary(t)) for p, t in texts.items()}


def test_long_input_gives_the_same_counts(project):
    short = by_path(toklab.count("bytes", "."))
    Path("long.txt").write_bytes(b"word\r\n" * 50_000)
    result = toklab.count("bytes", ".")
    assert by_path(result) == short | {"long.txt": 300_000}
    assert len(result.skipped) == 4


def test_named_files_count_once_even_if_ignored(project):
    result = toklab.count("bytes", ["build/a.js", "*.csv", Path("prices.csv"), "src", "build"])
    assert list(result.files.path) == ["build/a.js", "prices.csv", "src/<b>.py"]
    assert result.totals.cost.isna().all()


def test_encodings(tmp_path):
    text = "Un café, déjà servi.\r\n"
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        (tmp_path / encoding).write_bytes(text.encode(encoding))
    (tmp_path / "russian").write_bytes("Добрый день".encode("cp1251"))
    result = toklab.count("bytes", tmp_path)
    assert sorted(result.files.tokens) == [21, *[len(text.encode())] * 3]
    assert any("read as windows-1251" in note for note in result.notes)


def test_a_text_that_cannot_be_read_fails_the_command(project, cli):
    Path("large.txt").write_bytes(("words " * 1000).encode("utf-16-le"))
    run = cli("count", "-t", "bytes", ".", "--max-tokens", "1000")
    assert (run.code, "1 of the files could not be read" in run.err) == (1, True)


def test_a_tokenizer_that_loses_the_text_is_marked_and_not_the_fewest(real, tmp_path):
    (tmp_path / "thai.txt").write_text("\n".join(d.text for d in toklab.udhr(["th"])), "utf-8")
    result = toklab.count({"t5": real(T5), "plain": "bytes"}, tmp_path)
    t5, plain = result.tokenizers
    assert t5.total < plain.total
    assert (t5.lossy, t5.lost_share > 0.9, plain.lossy) == (True, True, False)
    answer = outline(result)[0]
    assert answer.text.endswith("with plain.")
    assert "t5 loses" in answer.more[0]


@pytest.mark.parametrize(
    ("paths", "options", "message"),
    [
        ("missing", {}, "no file or folder 'missing'"),
        ([], {}, "No path"),
        ([7], {}, "got int"),
        ("a.png", {}, "no text file to count.*binary: a.png"),
        ("src", {"price": -1}, "price -1"),
        ("src", {"price": {"byte": 1}}, "Did you mean 'bytes'"),
    ],
)
def test_mistakes(project, paths, options, message):
    with pytest.raises(ToklabError, match=message):
        toklab.count("bytes", paths, **options)


def test_the_result_is_stored_and_shown(project):
    result = toklab.count({"a": "bytes", "b": "no/such/folder/here"}, ".", price={"a": 1})
    assert [failure.tokenizer for failure in result.failures] == ["b"]
    Path("count.json").write_text(result.to_json())
    assert toklab.load_result("count.json") == result
    assert json.loads(result.to_json())["files"] == result.files.to_dict("records")
    assert "&lt;b&gt;.py" in result.to_html()


def test_the_command_lists_files_by_tokens(project, cli):
    with warnings.catch_warnings(action="default"):
        run = cli("count", "-t", "bytes", ".", "--price", "2.50")
    places = [run.out.index(name) for name in sorted(TEXTS, key=lambda n: -len(TEXTS[n]))]
    assert (run.code, places) == (0, sorted(places))
    assert "0.00019" in run.out
    assert "a.png" in run.err


@pytest.mark.parametrize(("limit", "code"), [("10", 0), ("9", 1), ("1k", 0), ("many", 1)])
def test_the_limit_sets_the_exit_status(project, cli, limit, code):
    run = cli("count", "-t", "bytes", "prices.csv", "--max-tokens", limit)
    assert (run.code, bool(run.err)) == (code, bool(code))


@pytest.mark.parametrize("data", [b"a\r\n\n\nb\n", b""])
def test_standard_input_keeps_its_line_breaks(cli, monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    files = json.loads(cli("count", "-t", "bytes", "--json").out)["files"]
    assert files == [{"tokenizer": "bytes", "path": "-", "tokens": len(data)}]


def test_a_short_file_loads_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "toklab", "count", "-t", "bytes", __file__]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    assert "toklab.corpus" in loaded
    assert not loaded & {"numpy", "pandas", "numba", "transformers", "pyarrow", "plotly"}
