"""Write a report and its tables, without replacing any file that toklab did not write."""

import os
import re
from contextlib import suppress
from pathlib import Path

from toklab.core.errors import ToklabError
from toklab.core.files import check_free, write_file
from toklab.core.messages import Option
from toklab.display.export import SUFFIXES
from toklab.features.report.exports import TABLE_NAMES, table_names
from toklab.features.report.result import Report
from toklab.features.report.view import page

_SNIFFED = 200
_OTHER_FORMATS = (".csv", ".docx", ".md", ".pdf", ".png", ".tex", ".tsv", ".txt", ".xlsx")
# How each of a report's tables starts, as CSV, Markdown or LaTeX.
_TABLE_START = re.compile(rb"(tokenizer|group|a),|\| (Tokenizer|Group|A) \||% Needs \\usepackage")


def save(result: Report, path: Path) -> Path:
    check_destination(path)
    write_file(path, result.to_json() if path.suffix.lower() == ".json" else page(result))
    return path


def save_tables(result: Report, folder: Path) -> None:
    check_table_folder(folder)
    for table in table_names(result):
        for format, suffix in SUFFIXES.items():
            write_file(folder / f"{table}{suffix}", result.export(format, table=table))


def table_files(folder: Path) -> list[Path]:
    """Every file that `save_tables` might write."""
    return [folder / f"{name}{suffix}" for name in TABLE_NAMES for suffix in SUFFIXES.values()]


def check_table_folder(folder: Path) -> None:
    check_free(folder, overwrite=True)
    for file in table_files(folder):
        start = _start(file)
        if start and not _TABLE_START.match(start):
            raise ToklabError(
                f"{file} is not a table of a report, and would be lost. Name another folder."
            )


def check_destination(path: Path) -> None:
    """A report replaces a page or a result, never a corpus, a lab file or a tokenizer."""
    suffix = path.suffix.lower()
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        raise ToklabError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if suffix in (".html", ".htm"):
        return
    start = _start(path)
    if start and not is_result(path) and not start.lower().startswith(b"<!doctype html"):
        raise ToklabError(f"{path} is not a report, and would be lost. Name another file.")
    if suffix in _OTHER_FORMATS:
        raise ToklabError(
            f"A report is HTML or JSON, so it cannot be {path.name}. Name a .html file and print "
            "it from a browser. For its tables, use ",
            Option("tables", python="export"),
            ".",
        )


def _start(path: Path) -> bytes:
    """A file's first bytes. A pipe or a device is not read, as that would use it up."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_SNIFFED).replace(b"\0", b"")
    return b""


def is_result(path: Path) -> bool:
    """Whether a file is a result's JSON, which starts with its version."""
    return bool(re.match(rb'[^\w\[]*\{\s*"format_version"', _start(path)))
