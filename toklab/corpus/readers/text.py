"""A file's text as lines, whatever it ends them with."""

from collections.abc import Iterator
from itertools import chain

from toklab.corpus.documents import RowError
from toklab.corpus.readers.decoding import DAMAGE, Decoder


class Text:
    """Decoded chunks with \\n for line endings. Iterate it, or its `lines`, once.

    A carriage return alone ends a line only in a file whose lines all end that way.
    """

    def __init__(
        self, blocks: Iterator[bytes], decoder: Decoder, *, from_start: bool = True
    ) -> None:
        self.label = decoder.label
        self.damaged = False  # whether some bytes so far did not decode
        self._from_start = from_start
        self._decoder = decoder
        self._chunks = self._with_line_feeds(decoder.decode(blocks))

    def __iter__(self) -> Iterator[str]:
        return self._chunks

    def peek(self) -> str:
        """The first chunk."""
        head = next(self._chunks, "")
        self._chunks = chain([head], self._chunks)
        return head

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(self.lines_by_chunk())

    def problem(self, piece: str) -> RowError | None:
        """What is wrong with a piece of this text. To save time, ask only if `damaged`."""
        if DAMAGE not in piece:
            return None
        return RowError(self._decoder.damage())

    def lines_by_chunk(self) -> Iterator[list[str]]:
        return (block.split("\n") for block in self.blocks())

    def blocks(self) -> Iterator[str]:
        """Runs of whole lines, each without its last line feed."""
        unfinished: list[str] = []
        for chunk in self._chunks:
            whole, line_feed, rest = chunk.rpartition("\n")
            if line_feed:
                block = "".join([*unfinished, whole])
                unfinished.clear()
                yield block
            unfinished.append(rest)
        last = "".join(unfinished)
        unfinished.clear()
        if last:
            yield last

    def _with_line_feeds(self, chunks: Iterator[str]) -> Iterator[str]:
        first = next(chunks, "")
        if self._from_start:
            first = first.removeprefix("\ufeff")
        returns_end_lines = self._from_start and ends_lines_with_returns(first)
        held = ""  # a return at the end of a chunk, whose line feed may open the next
        for chunk in chain([first], chunks):
            self.damaged = self.damaged or DAMAGE in chunk
            chunk, held = held + chunk, ""
            if "\r" in chunk:
                if chunk.endswith("\r"):
                    chunk, held = chunk[:-1], "\r"
                chunk = chunk.replace("\r\n", "\n")
            yield chunk.replace("\r", "\n") if returns_end_lines else chunk
        if held:
            yield "\n"


def ends_lines_with_returns(head: str) -> bool:
    """Whether a file that begins with `head` has the line endings of old Macs."""
    first_line = head.partition("\n")[0]
    if "\r" not in first_line[:-1] or head.endswith("\n"):
        return False
    return head.count("\r") - head.count("\r\n") > head.count("\n")
