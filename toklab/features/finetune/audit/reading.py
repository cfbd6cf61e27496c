"""A data set's rows in batches, each with its conversation, or with why it has none."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from toklab.conversations.dialects import read_column, read_row
from toklab.conversations.messages import Conversation, ConversationError
from toklab.core.errors import ToklabError
from toklab.core.messages import Option
from toklab.core.progress import Progress, tracking
from toklab.corpus import BadRow, Corpus, options_of, start_rows
from toklab.corpus.readers.columns import find_column

_ROWS_A_BATCH = 250
_EXPECTED = (
    "'messages' or 'conversations', 'prompt' and 'completion', 'chosen' and 'rejected', or "
    "'instruction' and 'output'"
)


class DataRow(NamedTuple):
    file: str
    line: int
    cells: Mapping[Any, Any]
    conversation: Conversation | None
    problem: str = ""  # why there is no conversation
    is_text: bool = False  # whether it is a document of plain text instead


def batches(corpus: Corpus, progress: Progress, label: str) -> Iterator[list[DataRow]]:
    """A row that cannot be read is passed on as such, unless no row can be read."""
    reading, columns = start_rows(corpus), options_of(corpus).text_columns
    if len(columns) > 1:
        raise ToklabError(f"A row is one conversation. Name one column, not {', '.join(columns)}.")
    batch: list[DataRow] = []
    first: DataRow | None = None
    any_read = False

    def take_bad(row: BadRow) -> None:
        batch.append(DataRow(row.file, row.line, {}, None, row.problem))

    reading.on_bad_row = take_bad
    with tracking(progress, label) as advance:
        try:
            for row in reading:
                batch.append(_data_row(row.file, row.line, row.value, columns))
                any_read = any_read or batch[-1].conversation is not None
                if len(batch) >= _ROWS_A_BATCH:
                    first = first or batch[0]
                    yield batch.copy()
                    batch.clear()
                    advance(reading.done, reading.total)
        except ToklabError:
            if any_read or not (first or batch):
                raise
        if not any_read and (first or batch):
            raise _nothing_read(corpus.name, first or batch[0])
        yield batch


def _data_row(file: str, line: int, value: Any, columns: Sequence[str]) -> DataRow:
    cells = value if isinstance(value, Mapping) else {}
    if isinstance(value, str):
        return DataRow(file, line, cells, None, "This row is a text, not a conversation.", True)
    try:
        if not isinstance(value, Mapping):
            return DataRow(file, line, cells, read_column({}, value))
        if columns:
            column = find_column(columns[0], cells)
            messages = _nested(cells, column, columns[0])
            others = {key: cell for key, cell in cells.items() if key != column}
            return DataRow(file, line, others, read_column(cells, messages))
        if conversation := read_row(cells):
            return DataRow(file, line, cells, conversation)
        names = ", ".join(repr(str(key)[:40]) for key in list(cells)[:12])
        problem = f"This row is not a conversation. Its columns are: {names}."
        return DataRow(file, line, cells, None, problem, "text" in cells)
    except ConversationError as error:
        return DataRow(file, line, cells, None, str(error))


def _nested(cells: Mapping[Any, Any], column: Any, name: str) -> Any:
    """The cell that the user named, which may be a path such as data.turns."""
    if column is None:
        raise ConversationError(f"there is no column {name!r}.")
    rest = name.partition(".")[2]
    if name in cells or not rest or not isinstance(cells[column], Mapping):
        return cells[column]
    return _nested(cells[column], find_column(rest, cells[column]), rest)


def _nothing_read(name: str, row: DataRow) -> ToklabError:
    place = f"{row.file}, line {row.line}" if row.file else f"Row {row.line}"
    lead = f"{name} holds texts, not conversations." if row.is_text else "No row could be read."
    return ToklabError(
        f"{lead} {place}: ",
        row.problem,
        f" A row needs {_EXPECTED}. If its messages are in another column, name that with ",
        Option("text_column"),
        ".",
    )
