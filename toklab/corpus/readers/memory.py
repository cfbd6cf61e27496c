"""Texts and rows that are Python objects: lists, iterators, DataFrames and data sets."""

import sys
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from toklab.core.errors import ToklabError
from toklab.corpus.documents import Document, RawRow
from toklab.corpus.options import Options
from toklab.corpus.passes import Reading
from toklab.corpus.readers.columns import needed_columns
from toklab.corpus.readers.rows import Table, documents, raw_rows

_BATCH = 1000
_SAMPLED = 64


@dataclass
class MemoryPart:
    """`rows` has only the columns that are needed; `table` is where they came from, if a table."""

    rows: Iterable[Any]
    group: str
    size: int | None
    once: bool = False
    table: Any = None
    _used: bool = field(default=False, init=False)

    def read(self, reading: Reading) -> Iterator[Document]:
        before, document = reading.done, None
        count = len(self.rows) if isinstance(self.rows, Sized) else 0
        for document in documents(self._table(self.rows), reading):
            if self.size is None:
                reading.done += len(document.text)
            elif count:
                reading.done = before + self.size * document.line // count
            yield document
        if document is None and reading.options.groups_by_file:
            reading.log.counts.setdefault(self.group, 0)

    def raw_rows(self, reading: Reading) -> Iterator[RawRow]:
        rows = self.rows if self.table is None else _table_rows(self.table, reading.options)
        before, count = reading.done, len(rows) if isinstance(rows, Sized) else 0
        for row in raw_rows(self._table(rows), reading):
            if self.size and count:
                reading.done = before + self.size * row.line // count
            yield row

    def _table(self, rows: Iterable[Any]) -> Table:
        if self.once and self._used:
            raise ToklabError(
                f"The texts of {self.group!r} came from an iterator, which can be read only once. "
                "Pass a list, a file, or a new iterator."
            )
        self._used = True
        return Table(enumerate(rows, 1), self.group, counted_in="row")


def memory_part(source: Any, group: str, options: Options) -> MemoryPart:
    rows = _table_rows(source, options)
    once = isinstance(rows, Iterator)
    size = None if once else _estimated_size(rows)
    return MemoryPart(rows, group, size, once, table=None if rows is source else source)


def _table_rows(source: Any, options: Options) -> Any:
    """A table as rows of the columns that are needed. Anything else is left as it is."""
    if _is(source, "pandas", "DataFrame"):
        return _Frame(source[needed_columns(list(source.columns), options, "The DataFrame")])
    if _is(source, "pyarrow", "Table") or _is(source, "polars", "DataFrame"):
        table = source if hasattr(source, "column_names") else source.to_arrow()
        return _Arrow(table.select(needed_columns(table.column_names, options, "The table")))
    if _is(source, "datasets", "Dataset") or _is(source, "datasets", "IterableDataset"):
        if source.column_names:  # leaves images and audio undecoded
            needed = needed_columns(source.column_names, options, "The data set")
            source = source.select_columns(needed)
        source = source.with_format(None)
        return _Dataset(source) if isinstance(source, Sized) else source
    return source


def _is(value: Any, module: str, name: str) -> bool:
    """`isinstance` without importing a library that the caller has not imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _estimated_size(rows: Iterable[Any]) -> int | None:
    if not isinstance(rows, Sized):
        return None
    if isinstance(rows, Sequence):
        sample = [rows[index] for index in range(0, len(rows), max(len(rows) // _SAMPLED, 1))]
    else:
        sample = list(islice(rows, _SAMPLED))
    sampled = sum(len(str(row).encode(errors="replace")) for row in sample)
    return sampled * len(rows) // max(len(sample), 1)


@dataclass
class _SizedRows:
    table: Any

    def __len__(self) -> int:
        return len(self.table)


class _Frame(_SizedRows):
    def __iter__(self) -> Iterator[dict[Any, Any]]:
        for start in range(0, len(self), _BATCH):
            yield from self.table.iloc[start : start + _BATCH].to_dict("records")


class _Arrow(_SizedRows):
    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.table.to_batches(_BATCH):
            yield from batch.to_pylist()


class _Dataset(_SizedRows):
    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.table.iter(_BATCH):
            yield from (
                dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)
            )
