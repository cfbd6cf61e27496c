"""The columns of a table, from its first rows, so that a user can choose among them."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from toklab.core.errors import capture_notices
from toklab.corpus.collection import Corpus
from toklab.corpus.raw import start_rows
from toklab.corpus.readers.columns import TEXT_COLUMNS, fold

_ROWS = 500
_GROUP_NAMES = ("lang", "language", "locale", "group", "domain", "source", "category")
_LONGEST_GROUP, _MOST_GROUPS = 40, 50


class Columns(NamedTuple):
    """`text` and `group` are the columns that most likely hold those, if any does."""

    names: tuple[str, ...]
    text: str | None
    group: str | None


def columns_of(corpus: Corpus) -> Columns:
    """Plain text has no columns."""
    options = replace(corpus._options, text_columns=(), group_column=None, sample_rows=_ROWS)
    reading = start_rows(replace(corpus, _options=options))
    reading.on_bad_row = lambda row: None  # the pass that uses the corpus reports it
    cells: dict[str, list[Any]] = {}
    with capture_notices():
        for row in islice(reading, _ROWS):
            for name, value in row.value.items() if isinstance(row.value, Mapping) else ():
                cells.setdefault(str(name), []).append(value)
    texts = {name: found for name, found in cells.items() if all(isinstance(v, str) for v in found)}
    longest = max(texts, key=lambda name: sum(map(len, texts[name])), default=None)
    text = _named(TEXT_COLUMNS, cells) or longest
    labels = {name: found for name, found in texts.items() if name != text and _are_labels(found)}
    repeated = (name for name, found in labels.items() if 1 < len(set(found)) <= len(found) // 2)
    return Columns(tuple(cells), text, _named(_GROUP_NAMES, labels) or next(repeated, None))


def _named(usual: tuple[str, ...], columns: Mapping[str, Any]) -> str | None:
    return next((name for wanted in usual for name in columns if fold(name) == wanted), None)


def _are_labels(values: list[str]) -> bool:
    return len(set(values)) <= _MOST_GROUPS and all(0 < len(v) <= _LONGEST_GROUP for v in values)
