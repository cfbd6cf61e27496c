"""Find the header of a table among titles and data, and read the rows beneath it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from toklab.core.messages import Message
from toklab.corpus.documents import RowError
from toklab.corpus.log import FileNote
from toklab.corpus.options import Options
from toklab.corpus.passes import Reading
from toklab.corpus.readers.columns import fold, has_text, needed_columns, no_column
from toklab.corpus.readers.rows import BLANK

SEARCHED_LINES = 50

_NEARBY_LINES = 3
_LONGEST_NAME = 100
_REPEATED = FileNote("The header comes again, as in joined files, and was not counted as a row")
_MAYBE_REPEATED = FileNote("A row is the same as the header, and was counted as a text")


class Cells(NamedTuple):
    """A line cut at one delimiter. It is `spaced` if a space follows each, as in a sentence."""

    values: list[str]
    spaced: bool = False

    @property
    def filled(self) -> int:
        return sum(bool(value.strip()) for value in self.values)

    @property
    def width(self) -> int:
        """The number of cells without the empty ones at the end."""
        return max((n for n, value in enumerate(self.values, 1) if value.strip()), default=0)

    @property
    def could_be_header(self) -> bool:
        """Whether it names every column but perhaps the first, which pandas leaves unnamed."""
        return self.width > 1 and all(value.strip() for value in self.values[1 : self.width])


Line = dict[str, Cells]
"""A line's cells for each delimiter that the file may have, the likeliest first."""


def find_header(lines: Sequence[Line], options: Options) -> tuple[int, str] | None:
    """The index and the delimiter of the line that names a text column and heads the table."""
    for index, line in enumerate(lines):
        fitting = [mark for mark, cells in line.items() if has_text(cells.values, options)]
        if not fitting:
            continue
        delimiter = max(fitting, key=lambda mark: len(line[mark].values))
        if _is_title(line[delimiter], lines[index + 1 :], options):
            continue
        return None if _is_data(line, lines[:index]) else (index, delimiter)
    return _likeliest_header(lines) if options.all_columns else None


def _likeliest_header(lines: Sequence[Line]) -> tuple[int, str] | None:
    """Raw rows need no text column: the first line that could name several will do."""
    for index, line in enumerate(lines):
        delimiter = max(line, key=lambda mark: line[mark].width)
        if line[delimiter].could_be_header and not line[delimiter].spaced:
            return index, delimiter
    return None


def no_header(lines: Sequence[Line], options: Options) -> Message:
    """Says that the text column is missing, and lists the columns of the likeliest header."""
    widest = [max(line.values(), key=lambda cells: cells.width) for line in lines]
    headers = [cells for cells in widest if cells.could_be_header]
    likeliest = next((cells for cells in headers if not cells.spaced), (headers or widest)[0])
    return no_column(likeliest.values[: likeliest.width], next(iter(options.text_columns), None))


def _is_title(candidate: Cells, below: Sequence[Line], options: Options) -> bool:
    """Whether a lone word such as "Content" stands above a wider table."""
    if candidate.filled > 1:
        return False
    nearby = [line for line in below[: _NEARBY_LINES * 2] if not _is_blank(line)]
    for distance, (line, following) in enumerate(zip_longest(nearby[:_NEARBY_LINES], nearby[1:])):
        for mark, cells in (line or {}).items():
            if cells.width <= candidate.width:
                continue
            rows_follow = following is not None and len(following[mark].values) == len(cells.values)
            if has_text(cells.values, options):
                if rows_follow or not cells.spaced:
                    return True
            elif distance == 0 and rows_follow and not cells.spaced:
                return True
    return False


def _is_data(line: Line, above: Sequence[Line]) -> bool:
    """Whether the table began further up, so that "text" is only a value in this line."""
    is_one_cell = all(len(cells.values) == 1 for cells in line.values())
    for earlier in above:
        for mark, header in earlier.items():
            cells = line[mark]
            is_sentence = header.spaced and not cells.spaced
            fits = is_one_cell or (len(cells.values) > 1 and header.width >= cells.width)
            if header.could_be_header and fits and not is_sentence:
                return True
    if not is_one_cell or not above:
        return False
    # In a single column, only a blank line or the spaces of a phrase tell a title from a name.
    texts = [next(iter(earlier.values())).values for earlier in above if not _is_blank(earlier)]
    are_titles = _is_blank(above[-1]) or all(" " in " ".join(text).strip() for text in texts)
    return not are_titles or len(texts) > _NEARBY_LINES


def _is_blank(line: Line) -> bool:
    return any(not cells.filled for cells in line.values())


class _Header:
    def __init__(self, names: list[str], options: Options, label: str) -> None:
        self.names = names
        self.width = Cells(names).width
        self.indices = {name: names.index(name) for name in needed_columns(names, options, label)}
        self._last_needed = max(self.indices.values())
        self._folded = {fold(name) for name in names} - {""}
        self._options = options

    def comes_again(self, cells: list[str]) -> bool:
        """Whether a row is a header too, with the same columns or some of them."""
        first, last = cells[0], cells[min(self._last_needed, len(cells) - 1)]
        if not (self._is_name(first) or self._is_name(last)):  # this runs for every row
            return False
        names = [_without_mark(cell) for cell in cells]
        shared = self._folded.intersection(map(fold, names))
        return names == self.names or (len(shared) > 1 and has_text(names, self._options))

    def _is_name(self, cell: str) -> bool:
        return len(cell) < _LONGEST_NAME and _without_mark(cell).casefold() in self._folded


def _without_mark(cell: str) -> str:
    """A joined file keeps its byte order mark, which hides the quotes of its first cell."""
    return cell.strip('\ufeff" ')


def rows_beneath(
    names: list[str], records: Iterable[tuple[int, Any]], reading: Reading, label: str
) -> Iterator[tuple[int, Any]]:
    """Each record's cells as a row of the columns that are needed."""
    header = _Header(names, reading.options, label)
    for line, cells in records:
        if isinstance(cells, RowError):
            yield line, cells
            continue
        if not any(map(str.strip, cells)):
            yield line, BLANK
            continue
        if header.comes_again(cells):
            if len(cells) > 1:
                reading.log.note_file(_REPEATED, label)
                header = _Header([_without_mark(cell) for cell in cells], reading.options, label)
                continue
            reading.log.note_file(_MAYBE_REPEATED, label)
        if len(cells) < header.width or any(map(str.strip, cells[len(header.names) :])):
            yield line, _wrong_width(len(cells), header.width)
        else:
            yield line, {name: cells[index] for name, index in header.indices.items()}


def _wrong_width(found: int, wanted: int) -> RowError:
    return RowError(
        f"the row has {found} cell{'s' * (found != 1)} and the header has {wanted}. Fill in every "
        "cell, and put quotes around a text that holds the delimiter or a line break."
    )
