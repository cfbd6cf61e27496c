"""Rows of Excel and OpenDocument workbooks. Every cell is read as text."""

import datetime
import io
import os
import sys
from collections.abc import Iterator
from typing import BinaryIO

from toklab.core.errors import ToklabError
from toklab.corpus.log import FileNote
from toklab.corpus.passes import Reading
from toklab.corpus.readers.headers import (
    SEARCHED_LINES,
    Cells,
    Line,
    find_header,
    no_header,
    rows_beneath,
)
from toklab.corpus.readers.rows import Table
from toklab.corpus.readers.streams import read_errors

_Sheet = list[tuple[int, list[str]]]  # rows with their numbers, from the first that is not empty

_BASE_MEMORY = 500_000_000
_MEMORY_PER_BYTE = 4
_NO_TEXT = FileNote("Left out, as these sheets have no text column")


def sheet_tables(file: BinaryIO, label: str, group: str, reading: Reading) -> Iterator[Table]:
    """A table for each sheet that has the text column. If several do, each is a group."""
    sheets = _sheets(file, label, reading)
    headers = {name: find_header(_opening(rows), reading.options) for name, rows in sheets.items()}
    if sheets and not any(headers.values()):
        first_sheet = next(iter(sheets.values()))
        raise ToklabError(f"{label}: ", no_header(_opening(first_sheet), reading.options))
    several = sum(map(bool, headers.values())) > 1
    for name, found in headers.items():
        sheet_label = f"{label}, sheet {name}" if len(sheets) > 1 else label
        if found is None:
            reading.log.note_file(_NO_TEXT, sheet_label)
            continue
        (_, header), *body = sheets[name][found[0] :]
        rows = rows_beneath(header, body, reading, sheet_label)
        yield Table(rows, f"{group}/{name}" if several else group, sheet_label, "row")


def _opening(rows: _Sheet) -> list[Line]:
    return [{"": Cells(cells)} for _, cells in rows[:SEARCHED_LINES]]


def _sheets(file: BinaryIO, label: str, reading: Reading) -> dict[str, _Sheet]:
    """Read in a child process.

    calamine allocates a sheet's whole rectangle, and aborts if one stray cell makes that too large.
    """
    from toklab.core.processes import Crashed, run_in_subprocess

    with read_errors(label):
        arguments = (file.read(), reading.options.max_bytes)
    try:
        sheets, size = run_in_subprocess(_read_workbook, arguments, what=f"Reading {label}")
    except Crashed as error:
        raise ToklabError(
            f"Cannot read {label} as a spreadsheet: it is damaged, protected by a password, or too "
            "large. Export the sheet as CSV."
        ) from error
    reading.count_against_limit(size, label)
    return sheets


def _read_workbook(data: bytes, max_bytes: int | None) -> tuple[dict[str, _Sheet], int]:
    """The sheets that hold text, and its size. Reading stops once that is over `max_bytes`."""
    from python_calamine import CalamineWorkbook

    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the parent explains a failure
    if max_bytes and sys.platform == "linux":
        import resource

        memory = _BASE_MEMORY + _MEMORY_PER_BYTE * max_bytes
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets: dict[str, _Sheet] = {}
    size = 0
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name)
        for number, cells in enumerate(sheet.iter_rows() if sheet.start is not None else (), 1):
            row = [_as_text(cell) for cell in cells]
            size += len(",".join(row).encode()) + 1
            if max_bytes and size > max_bytes:
                return {}, size
            if name in sheets or any(row):
                sheets.setdefault(name, []).append((number, row))
    return sheets, size


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():  # a workbook stores 7 as 7.0
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)
