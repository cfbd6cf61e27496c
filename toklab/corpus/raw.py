"""The rows of a corpus as they were written, for checks that must see what a trainer will."""

from collections.abc import Iterator
from dataclasses import replace

from toklab.corpus.collection import Corpus, finish
from toklab.corpus.documents import RawRow
from toklab.corpus.passes import Reading


def start_rows(corpus: Corpus) -> "RowPass":
    """A pass over parsed rows with all their columns. Only a row that cannot be parsed is bad."""
    return RowPass(corpus)


class RowPass(Reading):
    def __init__(self, corpus: Corpus) -> None:
        options = replace(corpus._options, all_columns=True, parallel=False)
        super().__init__(corpus._parts, options)
        self._rows = self._read(replace(corpus, _options=options))

    def __iter__(self) -> Iterator[RawRow]:
        return self._rows

    def _read(self, corpus: Corpus) -> Iterator[RawRow]:
        for part in self._parts_in_turn():
            if hasattr(part, "raw_rows"):
                yield from part.raw_rows(self)
            else:
                yield from (RawRow.of(document) for document in part.read(self))
        finish(corpus, self.log)
