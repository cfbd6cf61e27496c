"""Files as people save them give the clean file's documents, or a message with the cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toklab import ToklabError, ToklabWarning, read_corpus, udhr
from toklab.core.files import decode_text
from toklab.corpus import read_files, start
from toklab.corpus.options import Options
from toklab.corpus.passes import Reading
from toklab.corpus.readers.csv import csv_rows
from toklab.corpus.readers.decoding import Decoder
from toklab.corpus.readers.json import json_rows, line_rows
from toklab.corpus.readers.text import Text

TEXTS = ["Hello, world", "Café déjà vu", 'Grüße; "Welt"', "NA", "007", "  two\nlines "]
LANGS = ["en", "fr", "de", "en", "fr", "de"]
ROWS = [{"lang": lang, "text": text} for lang, text in zip(LANGS, TEXTS, strict=True)]
FRAME = pd.DataFrame(ROWS)
CLEAN = {
    "csv": FRAME.to_csv(index=False, lineterminator="\n"),
    "tsv": FRAME.to_csv(index=False, lineterminator="\n", sep="\t"),
    "jsonl": "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS),
    "json": json.dumps(ROWS, ensure_ascii=False, indent=1),
}
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: f"\n{text}\n \n".encode(),
    "gz": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "bz2": lambda text: bz2.compress(text.encode()),
    "zst": lambda text: pa.compress(text.encode(), "zstd", asbytes=True),
}


def texts(source, **options):
    return [document.text for document in read_corpus(source, **options)]


def rows(source):
    return [{"lang": d.group, "text": d.text} for d in read_corpus(source, group_column="lang")]


@pytest.mark.filterwarnings("ignore:.*read as windows-1252")
@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("kind", [*CLEAN, "txt"])
def test_every_way_of_saving_reads_alike(save, kind, way):
    name = f"a.{kind}" + (f".{way}" if way in ("gz", "xz", "bz2", "zst") else "")
    if kind == "txt":
        assert texts(save(name, SAVED[way]("\n".join(TEXTS[:5]) + "\n"))) == TEXTS[:5]
    else:
        assert rows(save(name, SAVED[way](CLEAN[kind]))) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(index=False, sep=";"),
        FRAME.to_csv(sep="|", quoting=csv.QUOTE_ALL),
        "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
        "Our texts, 2024\n,\n" + CLEAN["csv"],
        "Messages\n\n" + CLEAN["csv"],
        CLEAN["csv"].replace("lang,text", " Lang ,TEXT"),
        CLEAN["csv"].replace("en,NA", ",\n\nen,NA"),
        "lang, text\n"
        + "".join(f'{r["lang"]}, "{r["text"].replace(chr(34), chr(34) * 2)}"\n' for r in ROWS),
    ],
)
def test_spreadsheet_habits(save, content):
    assert rows(save("a.csv", content)) == ROWS


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table"])
def test_json_as_pandas_writes_it(save, orient):
    assert rows(save("a.json", FRAME.to_json(orient=orient))) == ROWS


def test_json_of_texts_and_of_groups(save):
    assert texts(save("a.json", json.dumps(TEXTS))) == TEXTS
    assert rows(save("lines.json", CLEAN["jsonl"])) == rows(save("b.jsonl", CLEAN["json"])) == ROWS
    grouped = read_corpus(save("c.json", '{"en": ["a", "b"], "fr": ["c"]}'))
    assert [d[:3] for d in grouped] == [("a", "en", 0), ("b", "en", 1), ("c", "fr", 0)]


def test_parquet_plain_and_compressed(save):
    assert rows(save("a.parquet", FRAME.to_parquet())) == ROWS
    assert rows(save("a.parquet.gz", gzip.compress(FRAME.to_parquet()))) == ROWS
    with pytest.raises(ToklabError, match=r"Cannot read .*cut\.parquet"):
        texts(save("cut.parquet", FRAME.to_parquet()[:-20]))


def test_quotation_marks_in_a_raw_tsv_are_text(save):
    lines = ['"Stop," he said.', 'a 5" nail', '"Never closed', "last"]
    assert texts(save("a.tsv", "id\ttext\n" + "".join(f"1\t{x}\n" for x in lines))) == lines


def test_one_column_may_hold_commas(save):
    assert texts(save("a.csv", 'text\nHello, world\n"a ""b"""\n')) == ["Hello, world", 'a "b"']


def test_units_and_their_lines(save):
    content = " a \nb\n\n\nc\u2028d\x0ce\rf\x00\n"
    found = {
        unit: [(d.text, d.line) for d in read_corpus(save("a.txt", content), unit=unit)]
        for unit in ("line", "paragraph", "file")
    }
    last = ("c\u2028d\x0ce\rf\x00", 5)
    assert found == {
        "line": [(" a ", 1), ("b", 2), last],
        "paragraph": [(" a \nb", 1), last],
        "file": [(content, 1)],
    }
    assert texts(save("a.py", content)) == [content]


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r")), min_size=1),
    st.integers(8, 64),
)
def test_any_text_survives_across_block_borders(values, size):
    def read(content, rows_of):
        data, reading = content.encode(), Reading([], Options())
        blocks = (data[at : at + size] for at in range(0, len(data), size))
        text = Text(blocks, Decoder("a", "utf-8", reading.log))
        return [row["text"] for _, row in rows_of(text, reading)]

    records = [{"id": "1", "text": value} for value in values]
    table = io.StringIO()
    writer = csv.DictWriter(table, ["id", "text"])
    writer.writeheader()
    writer.writerows(records)
    lines = "\r\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    assert read(table.getvalue(), lambda text, reading: csv_rows(text, ",", reading)) == values
    assert read(json.dumps(records, indent=1), json_rows) == values
    assert read(lines, lambda text, _: line_rows(text)) == values


def decoded(data):
    return "".join(Decoder("a", None, Reading([], Options()).log).decode(iter([data])))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_every_translation_reads_back_from_unicode(encoding):
    for text in {document.group: document.text[:40] for document in udhr("all")}.values():
        assert decoded(text.encode(encoding)) == text


CODE_PAGES = {
    "cp1250": "pl cs hu",
    "cp1251": "ru uk",
    "cp1252": "de fr es sv is",
    "cp1253": "el",
    "cp1254": "tr",
    "cp1255": "he",
    "cp1256": "ar",
    "cp1257": "lt lv",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "gbk": "zh",
}


@pytest.mark.filterwarnings("ignore::toklab.ToklabWarning")
@pytest.mark.parametrize(
    ("language", "encoding"),
    [(each, page) for page, all in CODE_PAGES.items() for each in all.split()],
)
def test_a_language_reads_back_from_its_windows_code_page(language, encoding):
    articles = [document.text for document in udhr([language])]
    english = [document.text for document in udhr(["en"])][:10]
    for text in (articles[0], "\n".join(articles), "\n".join([*english, articles[0]])):
        data = text.encode(encoding, "ignore")
        assert decoded(data) == decode_text(data, "a") == data.decode(encoding)


@pytest.mark.parametrize("language", ["fr", "ru", "zh"])
def test_one_damaged_byte_does_not_turn_utf8_into_mojibake(save, language):
    data = "\n".join(document.text for document in udhr([language])).encode() + b"\xff"
    with pytest.raises(ToklabError, match="not valid utf-8"):
        texts(save("a.txt", data))


def test_windows_1252_after_a_long_ascii_start(save):
    path = save("a.txt", b"plain line\n" * 60_000 + b"caf\xe9")
    with pytest.warns(ToklabWarning, match="windows-1252"):
        assert texts(path)[-1] == "café"


def test_utf16_without_a_mark_must_be_named(save):
    path = save("a.txt", "Добрый день, Tea\n".encode("utf-16-le"))
    with pytest.raises(ToklabError, match="UTF-16 without a byte order mark"):
        texts(path)
    assert texts(path, encoding="utf-16-le") == ["Добрый день, Tea"]


@pytest.mark.parametrize("unit", ["line", "paragraph", "file"])
def test_documents_and_their_endings_are_the_whole_text(save, unit):
    text = "One.\n  Two.\n\n \nThree.\n\n"
    documents = read_corpus(save("a.txt", text), unit=unit)
    assert "".join(document.text + document.ending for document in documents) == text


@pytest.mark.parametrize(
    ("name", "content", "place", "cause"),
    [
        ("a.jsonl", '{"text": "a"}\n\n{"text": \n{"text": "b"}', "line 3", "not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": null}\n{"text": "b"}', "line 2", "null"),
        ("a.jsonl", '{"text": "a"}\n{"body": "x"}\n{"text": "b"}', "line 2", "'body'"),
        ("a.jsonl", '{"text": "a"}\n{"text": 7}\n{"text": "b"}', "line 2", "int 7"),
        ("a.jsonl", '{"text": "a"}\n' + "[" * 99999 + '\n{"text": "b"}', "line 2", "nested"),
        ("a.json", '[\n{"text": "a"},\n\n  5,\n{"text": "b"}]', "line 4", "int 5"),
        ("a.csv", 'id,text\n"1\n",a\n2,x,y\n3,b\n', "line 4", "3 cells"),
        ("a.csv", 'id,text\n1,a\n2,"x\n3,b\n', "line 3", "quotation mark"),
        ("a.txt", "a\né é ".encode() + b"\xff\nb\n", "line 2", "not valid utf-8"),
        ("a.parquet", pd.DataFrame({"text": ["a", None, "b"]}).to_parquet(), "row 2", "null"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_bad_row_is_named_and_never_dropped_silently(save, name, content, place, cause):
    path = save(name, content)
    with pytest.raises(ToklabError, match=f"{name}, {place}: .*{cause}"):
        texts(path)
    with pytest.warns(ToklabWarning, match=f"Skipped 1 bad row:\n.*{name}, {place}"):
        assert texts(path, skip_bad_rows=True) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,sentence\n1,a\n", "'id', 'sentence'.*--text-column"),
        ("a.csv", "text,text\na,b\n", "two columns called 'text'"),
        ("a.json", '[{"text": "a"},\n{"text": "b"', "line 2: this is not valid JSON"),
        ("a.txt", "\n \n", "holds no documents"),
        ("a.txt.gz", gzip.compress(b"some text\n" * 99)[:-12], "Cannot read"),
        ("a.txt.zst", pa.compress(b"some text\n" * 99, "zstd", asbytes=True)[:-5], "Cannot read"),
        ("a.docx", b"PK\x03\x04\x00\x00", "Office file"),
        ("a.xlsx", b"PK\x03\x04\x00\x00", "as a spreadsheet: it is damaged"),
        ("a.png", b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files_name_the_cause(save, name, content, message):
    with pytest.raises(ToklabError, match=message):
        texts(save(name, content))


def test_surprising_rows_are_kept_with_a_notice(save):
    with pytest.warns(ToklabWarning, match="surrogates"):
        assert texts(save("a.jsonl", r'{"text": "a\ud83db"}')) == ["a\ufffdb"]
    with pytest.warns(ToklabWarning, match=r"empty text.*a\.csv, line 3"):
        assert texts(save("a.csv", "id,text\n1,a\n2,\n")) == ["a", ""]
    with pytest.warns(ToklabWarning, match="'en' and 'EN'"):
        assert len(rows(save("b.csv", "lang,text\nen,a\nEN,b\n"))) == 2


def test_folders_globs_and_group_names(save, tmp_path):
    for name in ("dev/en.txt", "test/en.txt", "dev/fr.txt", "news.de", "news.it", ".git/HEAD"):
        save(name, "x\n")
    save("logo.png", b"\x89PNG\x00\x00")
    with pytest.warns(ToklabWarning, match=r"logo\.png"):
        groups = [document.group for document in read_corpus(tmp_path)]
    assert groups == ["news.de", "news.it", "dev/en", "fr", "test/en"]
    assert [d.group for d in read_corpus(f"{tmp_path}/dev/*.txt")] == ["en", "fr"]
    assert [d.group for d in read_corpus(tmp_path.glob("dev/*"))] == ["en", "fr"]
    assert texts(str(save("odd[1].txt", "y"))) == ["y"]
    with pytest.raises(ToklabError, match="has no text"):
        read_corpus(f"{tmp_path}/*.csv")
    with pytest.raises(ToklabError, match="put it in a list"):
        read_corpus("Is this a file?")


def test_json_among_source_files_is_source(save, tmp_path):
    contents = {"index.js": "let a;\n\nlet b;\n", "package.json": '{\n  "name": "x"\n}\n'}
    for name, content in contents.items():
        save(name, content)
    assert texts(tmp_path) == list(contents.values())


@pytest.mark.parametrize(
    "data",
    [CLEAN["jsonl"].encode(), gzip.compress(CLEAN["csv"].encode()), FRAME.to_parquet()],
    ids=["jsonl", "csv.gz", "parquet"],
)
def test_standard_input_is_recognised_and_read_once(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    corpus = read_corpus("-", group_column="lang")
    assert [document.text for document in corpus] == TEXTS
    with pytest.raises(ToklabError, match="only once"):
        list(corpus)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["txt", "jsonl", "json", "csv"])
def test_memory_is_flat_and_progress_reaches_the_total(save, kind):
    line = "word " * 400
    content = {
        "txt": f"{line}\n" * 8000,
        "jsonl": f'{{"text": "{line}"}}\n' * 8000,
        "json": json.dumps([line] * 8000),
        "csv": "text\n" + f"{line}\n" * 8000,
    }[kind]
    reading = start(read_corpus(save(f"a.{kind}", content)))
    tracemalloc.start()
    marks = {reading.done for _ in reading}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(content) / 4
    assert len(marks) > 20
    assert max(marks) <= reading.done == reading.total == len(content)


def test_line_files_import_no_table_library(save):
    path = save("a.jsonl.xz", lzma.compress(CLEAN["jsonl"].encode()))
    heavy = {"pandas", "pyarrow", "fsspec", "numpy", "datasets", "charset_normalizer"}
    script = f"import sys, toklab; list(toklab.read_corpus({str(path)!r})); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "toklab.corpus" in loaded
    assert not heavy.intersection(loaded)


def test_the_handbook_equals_a_naive_reading(data):
    path = data / "debian-handbook.jsonl.xz"
    with lzma.open(path) as file:
        assert rows(path) == [json.loads(line) for line in file]


def parquet(column, **options):
    return pd.DataFrame(column).to_parquet(compression="zstd", **options)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("line.txt.gz", lambda: gzip.compress(b"a" * 2**20) * 2000),
        ("line.jsonl.zst", lambda: pa.compress(b"a" * 2**20, "zstd", asbytes=True) * 2000),
        ("plain.parquet", lambda: parquet({"text": ["a" * 2**21]})),
        ("dictionary.parquet", lambda: parquet({"text": ["a" * 2000] * 2000})),
        (
            "nested.parquet",
            lambda: parquet({"messages": [[{"role": "user", "content": "a" * 2000}] * 2000]}),
        ),
        (
            "delta.parquet",
            lambda: parquet(
                {"text": ["a" * 2000] * 2000},
                use_dictionary=False,
                column_encoding="DELTA_BYTE_ARRAY",
            ),
        ),
    ],
)
def test_the_size_limit_counts_expanded_bytes_before_the_first_document(save, name, make):
    path = save(name, make())
    assert path.stat().st_size < 2**22
    with pytest.raises(ToklabError, match=f"^With {name} the corpus is over the limit of 1 MB"):
        next(iter(read_files([path], literal=True, max_bytes=10**6)))


def test_the_size_limit_is_for_all_files_together(save):
    paths = [save("a.txt", "x" * 6000), save("b.parquet", FRAME.to_parquet())]
    assert len(list(read_files(paths, max_bytes=10_000))) == 7
    with pytest.raises(ToklabError, match="10,000 bytes"):
        list(read_files([*paths, save("c.txt", "x" * 6000)], max_bytes=10_000))


def test_literal_names_are_exactly_one_file_and_hide_their_folder(save, tmp_path):
    paths = [save("one/a.txt", "x"), save("two/a.txt", "y")]
    found = [(d.group, d.file) for d in read_files(paths, literal=True)]
    assert found == [("a", "a.txt"), ("a (2)", "a.txt")]
    for name in ("-", tmp_path, f"{tmp_path}/one/*", Path(paths[0]).as_uri()):
        with pytest.raises(ToklabError, match="is not a file"):
            read_files([name], literal=True)


def test_a_quotation_over_several_rows_is_not_silently_one_cell(tmp_path):
    said = ['"We will win.', "It takes time.", 'But we will."', "He left."]
    rows = "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(said))
    (tmp_path / "q.tsv").write_text(rows)
    (tmp_path / "q.csv").write_text(rows.replace("\t", ","))
    for name, count in [("q.csv", 2), ("q.tsv", 4)]:
        with pytest.warns(ToklabWarning, match=f"{name}, lines 2 to 4: quotation marks"):
            found = [document.text for document in read_corpus(tmp_path / name)]
        assert len(found) == count
    assert found == said


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_a_cell_of_several_lines_stays_one(tmp_path, suffix, delimiter):
    cells = ["if a:\n\treturn", "Dear all\nWell, hello"]
    rows = [f"id{delimiter}text", *(f'{n}{delimiter}"{cell}"' for n, cell in enumerate(cells))]
    (tmp_path / f"a.{suffix}").write_text("\n".join(rows))
    assert [document.text for document in read_corpus(tmp_path / f"a.{suffix}")] == cells
