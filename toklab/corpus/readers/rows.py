"""Turn the rows of any source into documents."""

import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from toklab.conversations.dialects import CONVERSATION_COLUMNS, read_column, read_row
from toklab.conversations.messages import Conversation, ConversationError, is_missing, plain_text
from toklab.core.errors import message_of
from toklab.core.tokens import well_formed
from toklab.corpus.documents import BadRow, Document, RawRow, RowError
from toklab.corpus.options import Options
from toklab.corpus.passes import Reading
from toklab.corpus.readers.columns import (
    TEXT_COLUMNS,
    find_column,
    fold,
    no_column,
)

Rows = Iterable[tuple[int, Any]]
"""Each row with its line. A RowError stands in for a row that could not be parsed."""

BLANK = object()
"""Stands in for an empty line or row, which is no document but matters to alignment."""

_SERIALISED_MESSAGES = re.compile(r"""\s*\[\s*\{\s*["'](role|from|content|value)["']\s*:""")
_ABSENT = object()


class Table(NamedTuple):
    """Rows, and where they come from. Their group is `group` unless named columns say otherwise."""

    rows: Rows
    group: str
    file: str = ""
    counted_in: str = "line"
    true_line: Callable[[int], int] = int  # in a piece of a file, the line in the whole file

    def bad_row(self, line: int, error: Exception) -> BadRow:
        where = self.file or self.group
        return BadRow(where, self.true_line(line), message_of(error), self.counted_in)


def documents(table: Table, reading: Reading) -> Iterator[Document]:
    options, log, group, file = reading.options, reading.log, table.group, table.file
    aligned_by_row = options.parallel and file and options.groups_by_file
    blanks = log.blank_positions(group, file) if aligned_by_row else None
    for line, row in table.rows:
        if row is BLANK:
            if blanks is not None:
                blanks.append(log.counts.get(group, 0))
            continue
        try:
            found = _contents(row, options, group)
        except (RowError, ConversationError) as error:
            reading.reject(table.bad_row(line, error))
            continue
        for name, text, messages, tools in found:
            if not text and file and not messages:
                log.empty_rows += 1
                if not log.first_empty:
                    log.first_empty = f"{file}, {table.counted_in} {table.true_line(line)}"
            yield Document(text, name, log.next_position(name), file, line, messages, tools)


def raw_rows(table: Table, reading: Reading) -> Iterator[RawRow]:
    for line, row in table.rows:
        if isinstance(row, RowError):
            reading.reject(table.bad_row(line, row))
        elif row is not BLANK:
            reading.log.next_position(table.group)
            value = RawRow.of(row).value if isinstance(row, Document) else row
            yield RawRow(value, table.file or table.group, line, table.counted_in)


def _contents(row: Any, options: Options, group: str) -> list[tuple[str, str, Any, Any]]:
    """The group, text, messages and tools of each document in the row."""
    if not isinstance(row, dict):
        if isinstance(row, RowError):
            raise row
        if isinstance(row, Document):
            return [(row.group, well_formed(row.text), row.messages, row.tools)]
        if isinstance(row, str) and not options.named_columns:
            return [(group, well_formed(row), None, None)]
        row = _as_mapping(row)
    if options.group_column:
        group = _group(row, options.group_column)
    columns = options.text_columns
    if len(columns) > 1:
        return [(name.rpartition(".")[2], *_content(row, name)) for name in columns]
    text = row.get(columns[0] if columns else "text")
    if type(text) is str and text and (not columns or not _may_be_messages(columns[0], text)):
        return [(group, well_formed(text), None, None)]
    return [(group, *(_content(row, columns[0]) if columns else _usual_content(row)))]


def _as_mapping(row: Any) -> Mapping[Any, Any]:
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "_asdict"):
        return row._asdict()
    if isinstance(row, str):
        return {"text": row}
    if is_missing(row):
        raise RowError("the text is missing (null).")
    items = row.tolist() if hasattr(row, "tolist") else row
    if isinstance(items, list | tuple) and items and isinstance(items[0], Mapping):
        return {"messages": items}
    raise RowError(f"expected a text, a row or a conversation, but found {_described(row)}.")


def _usual_content(row: Mapping[Any, Any]) -> tuple[str, Any, Any]:
    """With no column named: a `text` or `content` that is not empty, or else a conversation."""
    folded = {fold(key): value for key, value in row.items()}
    present = [name for name in TEXT_COLUMNS if name in folded]
    not_null = [name for name in present if not is_missing(folded[name])]
    empty = [name for name in not_null if isinstance(folded[name], str) and not folded[name]]
    for name in not_null:
        if name not in CONVERSATION_COLUMNS and name not in empty:
            return _content(row, name)
    if conversation := read_row({key: row[key] for key in row if fold(key) not in empty}):
        return _of_conversation(conversation)
    if not present:
        raise RowError(no_column(row, None))
    return _content(row, (not_null or present)[0])


def _cell(row: Any, name: str) -> Any:
    if not isinstance(row, Mapping):
        return _ABSENT
    if name in row:
        return row[name]
    column = find_column(name, row)
    if column is None:
        return _ABSENT
    return row[column] if fold(column) == fold(name) else _cell(row[column], name.partition(".")[2])


def _required(row: Mapping[Any, Any], name: str) -> Any:
    value = _cell(row, name)
    if value is _ABSENT:
        raise RowError(no_column(row, name))
    if is_missing(value):
        raise RowError(f"{name!r} is missing (null).")
    return value


def _group(row: Mapping[Any, Any], column: str) -> str:
    value = row.get(column)
    if type(value) is not str:  # the search for a column is slow, and seldom needed
        value = _required(row, column)
    elif value.isascii() and (name := value.strip()):
        return name
    if isinstance(value, list | dict):
        raise RowError(f"the group column {column!r} holds {_described(value)}, not a name.")
    name = well_formed(str(value).strip())
    if not name:
        raise RowError(f"the group column {column!r} is empty.")
    return name


def _content(row: Mapping[Any, Any], column: str) -> tuple[str, Any, Any]:
    value = _required(row, column)
    if isinstance(value, str):
        if not _may_be_messages(column, value):
            return well_formed(value), None, None
    elif not isinstance(value, list | tuple) and not getattr(value, "ndim", 0):
        raise RowError(f"{column!r} holds {_described(value)}, not text.")
    return _of_conversation(read_column(row, value))


def _may_be_messages(column: str, text: str) -> bool:
    """Whether a cell is a conversation written as text, which is all that CSV can hold."""
    if column.casefold() in TEXT_COLUMNS:
        return column.casefold() in CONVERSATION_COLUMNS
    return _SERIALISED_MESSAGES.match(text) is not None


def _of_conversation(conversation: Conversation) -> tuple[str, Any, Any]:
    return plain_text(conversation.messages), conversation.messages, conversation.tools


def _described(value: Any) -> str:
    return f"the {type(value).__name__} {reprlib.repr(value)}"
