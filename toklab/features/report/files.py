"""Write a report and its tables. Unasked, they replace only an earlier report and its tables."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path

from toklab.core.errors import ToklabError
from toklab.core.files import OVERWRITE, check_free, read_bytes, write_file
from toklab.core.messages import Option
from toklab.display.export import SUFFIXES, file_bytes
from toklab.display.page import DOCUMENT_START
from toklab.features.measure.compare.tables import ColumnChoice
from toklab.features.report.exports import TABLE_NAMES, table_names
from toklab.features.report.result import Report
from toklab.features.report.view import page

MANIFEST = ".toklab-tables.json"
"""The hash of each table that a report wrote. A CSV file has no place to say who made it."""

_SNIFFED = 200
_OTHER_FORMATS = (".csv", ".docx", ".md", ".pdf", ".png", ".tex", ".tsv", ".txt", ".xlsx")
_KIND_OF_RESULT = re.compile(rb'[^\w\[]*\{\s*"format_version":\s*\d+,\s*"kind":\s*"([\w-]+)"')


def save(
    result: Report,
    path: Path,
    *,
    columns: ColumnChoice = None,
    quote: bool = False,
    overwrite: bool = False,
) -> Path:
    check_destination(path, overwrite)
    is_json = path.suffix.lower() == ".json"
    content = result.to_json(quote=quote) if is_json else page(result, columns=columns, quote=quote)
    write_file(path, content)
    return path


def save_tables(
    result: Report, folder: Path, *, columns: ColumnChoice = None, overwrite: bool = False
) -> list[Path]:
    """`columns` are those of the summary."""
    check_table_folder(folder, overwrite)
    contents = {}
    for table in table_names(result):
        chosen = columns if table == "summary" else None
        for format, suffix in SUFFIXES.items():
            text = result.export(format, table=table, columns=chosen)
            contents[table + suffix] = file_bytes(text, format)
    # The manifest goes first and keeps the old hashes, so that an interrupted run can be repeated.
    hashes = {_hash(file) for file in table_files(folder) if file.is_file()} & _written(folder)
    hashes |= {hashlib.sha256(content).hexdigest() for content in contents.values()}
    write_file(folder / MANIFEST, json.dumps(sorted(hashes), indent=0))
    for name, content in contents.items():
        write_file(folder / name, content)
    return [folder / name for name in contents]


def table_files(folder: Path) -> list[Path]:
    """Every table that `save_tables` might write."""
    return [folder / f"{name}{suffix}" for name in TABLE_NAMES for suffix in SUFFIXES.values()]


def check_table_folder(folder: Path, overwrite: bool = False) -> None:
    check_free(folder, overwrite=True)
    written = _written(folder)
    for file in table_files(folder):
        if file.is_dir():
            raise ToklabError(f"{file} is a folder, where a table would go. Name another folder.")
        if not overwrite and file.is_file() and _hash(file) not in written:
            raise ToklabError(
                f"{file} is not a table as a report wrote it, and would be lost. Name another "
                "folder, or replace it with ",
                OVERWRITE,
                ".",
            )


def check_destination(path: Path, overwrite: bool = False) -> None:
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        raise ToklabError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise ToklabError(
            f"A report is HTML or JSON, so it cannot be {path.name}. Name a .html file and print "
            "it from a browser. For its tables, use ",
            Option("tables", python="save_tables"),
            ".",
        )
    has_content = os.path.isfile(path) and path.stat().st_size  # noqa: PTH113 - as above
    if has_content and not overwrite and not _is_report(path):
        raise ToklabError(
            f"{path} is not a toklab report, and would be lost. Name another file, or replace it "
            "with ",
            OVERWRITE,
            ".",
        )


def kind_of_result(path: Path) -> str | None:
    """The kind of result that a file holds, if it is a result's JSON."""
    found = _KIND_OF_RESULT.match(_start(path).replace(b"\0", b""))  # PowerShell writes UTF-16
    return found[1].decode() if found else None


def _is_report(path: Path) -> bool:
    if _start(path).startswith(DOCUMENT_START.encode()[:_SNIFFED]):
        return b'<article class="tl-report">' in read_bytes(path)
    return kind_of_result(path) == "report"


def _start(path: Path) -> bytes:
    """A file's first bytes. A pipe or a device is not read, as that would use it up."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_SNIFFED)
    return b""


def _hash(file: Path) -> str:
    return hashlib.sha256(read_bytes(file)).hexdigest()


def _written(folder: Path) -> set[str]:
    try:
        return set(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return set()
