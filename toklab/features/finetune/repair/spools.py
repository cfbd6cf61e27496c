"""Rows on their way in and out, held in temporary files so that memory stays flat."""

import json
import pickle
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Self, TextIO

from toklab.core.errors import ToklabError
from toklab.core.progress import Progress, tracking
from toklab.corpus import Corpus
from toklab.features.finetune.audit.forms import FormTally
from toklab.features.finetune.audit.reading import DataRow, batches

# `datasets` takes a file's columns and types from its first 10 MB, and fails on a later new one.
SCHEMA_BYTES = 8_000_000


class InputRows:
    """A data set that was read once to learn its forms, and can be gone through again."""

    def __init__(self, corpus: Corpus, progress: Progress) -> None:
        self.name, self.forms, self.count = corpus.name, FormTally(), 0
        self._progress, self._batches = progress, 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        for batch in batches(corpus, progress, "Reading"):
            for row in batch:
                if row.conversation:
                    self.forms.add(row.cells, row.conversation)
            pickle.dump(batch, self._file)
            self.count += len(batch)
            self._batches += 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[list[DataRow]]:
        self._file.seek(0)
        with tracking(self._progress, "Repairing") as advance:
            for done in range(self._batches):
                yield pickle.load(self._file)
                advance(done + 1, self._batches)


class OutputRows:
    """JSON Lines in the order given, but that a late row with a new field comes first."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n")  # noqa: SIM115
        self._first: list[str] = []
        self._size = 0
        self._shapes: dict[tuple[Any, ...], set[Any]] = defaultdict(set)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def clear(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._first, self._size = [], 0
        self._shapes.clear()

    def add(self, cells: dict[str, Any], line: int) -> bool:
        """Returns whether the row was moved to the top."""
        try:
            text = json.dumps(cells, ensure_ascii=False, default=_as_json_value) + "\n"
        except TypeError as error:
            raise ToklabError(
                f"Line {line} holds {error}, which JSON Lines cannot store. Keep images and other "
                "binary data in files, with their paths in the rows."
            ) from error
        self._size += len(text.encode())
        if self._is_new(cells, ()) and self._size > SCHEMA_BYTES:
            self._first.append(text)
            return True
        self._file.write(text)
        return False

    def copy_to(self, stream: TextIO) -> None:
        stream.writelines(self._first)
        self._file.seek(0)
        shutil.copyfileobj(self._file, stream)

    def _is_new(self, value: Any, path: tuple[Any, ...]) -> bool:
        """Whether `value` has a key or a type that no earlier row had in the same place."""
        seen = self._shapes[path]
        if path and sum(isinstance(shape, frozenset) for shape in seen) > 1:
            return False  # objects with different keys are read as JSON, which takes anything
        shape = frozenset(value) if isinstance(value, dict) else type(value)
        found = [shape not in seen]
        seen.add(shape)
        if isinstance(value, dict):
            found += [self._is_new(item, (*path, key)) for key, item in value.items()]
        elif isinstance(value, list):
            items = value[:1] if value and type(value[0]) is int else value  # ids are all alike
            found += [self._is_new(item, (*path, 0)) for item in items]
        return any(found)


def _as_json_value(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"a {type(value).__name__}")
