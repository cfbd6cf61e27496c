"""Plain text and source code: a document a line, a paragraph or a file."""

from collections.abc import Callable, Iterator

from toklab.core.errors import message_of
from toklab.corpus.documents import BadRow, Document
from toklab.corpus.passes import Reading
from toklab.corpus.readers.text import Text


def text_documents(
    text: Text,
    unit: str,
    reading: Reading,
    group: str,
    true_line: Callable[[int], int],
) -> Iterator[Document]:
    counts, file = reading.log.counts, text.label
    position = counts.setdefault(group, 0)
    aligned_by_line = reading.options.parallel and unit == "line"
    blanks = reading.log.blank_positions(group, file) if aligned_by_line else None
    joins_lines = reading.options.joins_lines and unit == "line"
    for line, piece, ending in _blocks(text) if joins_lines else _pieces(text, unit):
        if not piece or piece.isspace():
            if blanks is not None:
                blanks.extend([position] * ending.count("\n"))
        elif text.damaged and (problem := text.problem(piece)):
            within = next(n for n, part in enumerate(piece.split("\n")) if text.problem(part))
            reading.reject(BadRow(file, true_line(line + within), message_of(problem)))
        else:
            yield Document(piece, group, position, file, line, None, None, ending)
            position += _filled_lines(piece) if joins_lines else 1
            if blanks is not None:
                blanks.extend([position] * (ending.count("\n") - 1))
    counts[group] = position


def _pieces(text: Text, unit: str) -> Iterator[tuple[int, str, str]]:
    """Each line or paragraph, with its line's number and the line ends and blanks after it.

    Blank lines that open the file follow an empty piece.
    """
    if unit == "file":
        yield 1, "".join(text), ""
        return
    by_line = unit == "line"
    first = 0
    lines: list[str] = []
    blanks: list[str] = []
    for number, line in enumerate(text.lines(), 1):
        if not line or line.isspace():
            blanks.append(line + "\n")
            continue
        if by_line or blanks or not lines:
            yield first, "\n".join(lines), "\n" * bool(lines) + "".join(blanks)
            first, lines, blanks = number, [], []
        lines.append(line)
    yield first, "\n".join(lines), "\n" * bool(lines) + "".join(blanks)


def _blocks(text: Text) -> Iterator[tuple[int, str, str]]:
    first = 1
    for block in text.blocks():
        yield first, block, "\n"
        first += block.count("\n") + 1


def _filled_lines(block: str) -> int:
    lines = block.split("\n")
    return len(lines) - lines.count("") - sum(map(str.isspace, lines))
