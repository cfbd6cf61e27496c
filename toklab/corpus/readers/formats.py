"""Tell a file's format from its name or its first bytes."""

from pathlib import PurePosixPath

from toklab.core.encodings import encoding_of, marked_encoding
from toklab.corpus.groups import without_compression_suffix
from toklab.corpus.options import Options
from toklab.corpus.readers import csv, json
from toklab.corpus.readers.streams import is_url

TXT = "txt"
"""The format of a .txt file, which is plain text unless its first lines show a table."""

TABLE_FORMATS = ("jsonl", "json", "csv", "tsv", "parquet", "spreadsheet")

_BY_SUFFIX = {
    "txt": TXT,
    "text": TXT,
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "json",
    "csv": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "parquet": "parquet",
    "pq": "parquet",
    **dict.fromkeys(["xlsx", "xlsm", "xlsb", "xls", "ods"], "spreadsheet"),
}
_PROGRAMS = """asm bash bat c cc cjs clj cmake cpp cs css cu cxx dart el erl ex exs f90 go gradle
    groovy h hpp hs java jl js jsx kt less lisp lua m mjs ml mm nim php pl proto ps1 py pyi pyx r
    rb rs scala scss sh sol sql svelte swift tf ts tsx v vb vue zig zsh"""
_MARKUP = """adoc cfg conf diff htm html ini ipynb j2 jinja lock markdown md mdx org patch rst svg
    tex toml xml yaml yml"""
PROGRAM_SUFFIXES = frozenset(_PROGRAMS.split())
LANGUAGE_CODES = frozenset({"asm", "cs", "cu", "el", "lua", "ml", "pl", "sh", "ts"})
"""Suffixes of programs that are also codes of languages: train.cs may be C# or Czech."""
_SOURCE_SUFFIXES = PROGRAM_SUFFIXES | frozenset(_MARKUP.split())
_SOURCE_NAMES = frozenset({"makefile", "dockerfile", "gemfile", "justfile"})

_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Office file. Unpack it, or export it as CSV or plain text",
    b"\xd0\xcf\x11\xe0": "an Office file. Export it as CSV or plain text",
    b"%PDF-": "a PDF. Extract its text first",
    b"version https://git-lfs.github.com/spec/": "a Git LFS pointer. Fetch it with `git lfs pull`",
}


def file_name(location: str) -> PurePosixPath:
    """The name without its folder, a compression suffix, or the query of a URL."""
    path = location.partition("?")[0] if is_url(location) else location.replace("\\", "/")
    return PurePosixPath(without_compression_suffix(path).rpartition("/")[2])


def suffix(location: str) -> str:
    return file_name(location).suffix[1:].lower()


def named_format(location: str) -> str | None:
    """The format that a file's name gives. Only source code and markup are surely "text"."""
    if suffix(location) in _SOURCE_SUFFIXES or file_name(location).name.lower() in _SOURCE_NAMES:
        return "text"
    return _BY_SUFFIX.get(suffix(location))


def why_not_text(head: bytes) -> str | None:
    """What a file with these first bytes is, and what to do about it; None for text."""
    for magic, reason in _NOT_TEXT.items():
        if head.startswith(magic):
            return reason
    if head[257:263] in (b"ustar\0", b"ustar "):
        return "a tar archive. Unpack it and name the folder"
    zeros = 0 if marked_encoding(head) else head.count(0)
    if zeros > max(1, len(head) // 100) or (zeros and encoding_of(head) != "utf-8"):
        return (
            "a binary file, or UTF-16 without a byte order mark. Give text, JSON, CSV, Parquet or "
            "a spreadsheet, or name the encoding"
        )
    return None


def text_format(named: str | None, head: str, options: Options) -> str:
    """The format of a file that is text, given its start: text, jsonl, json, csv or tsv."""
    if named == "json":
        return "jsonl" if json.is_json_lines(head) else "json"
    if named == "jsonl":
        return "json" if json.is_indented_json(head) else "jsonl"
    if named not in (None, TXT):
        return named
    if options.unit and not options.named_columns:
        return "text"
    if json.opens_with_object(head):
        if named is None or options.named_columns or json.first_row_has_text(head):
            return "jsonl" if json.is_json_lines(head) else "json"
        return "text"
    if csv.has_header(head, options):
        return "csv"
    columns_required = options.named_columns and not options.allow_plain_text
    return "csv" if columns_required and csv.is_delimited(head) else "text"


def looks_like_rows(head: str) -> bool:
    return json.opens_with_object(head) or csv.is_delimited(head)
