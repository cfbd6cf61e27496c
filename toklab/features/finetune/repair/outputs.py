"""Where a repair writes: checked before the work, and filled only once all of it has succeeded."""

import json
import os
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

from toklab.conversations.messages import plain_data
from toklab.core.errors import ToklabError
from toklab.core.files import OVERWRITE, check_free, check_not_inputs, new_file
from toklab.core.findings import Finding
from toklab.core.signals import HeldSignals
from toklab.corpus import Corpus, arguments_of, files_of
from toklab.features.finetune.repair.result import Repair
from toklab.features.finetune.repair.spools import InputRows, OutputRows


@dataclass(frozen=True)
class Outputs:
    folder: Path | None  # for the tokenizer
    file: Path | None  # for the rows
    overwrite: bool

    def check(self, corpus: Corpus | None) -> None:
        if self.folder is not None:
            check_free(self.folder, self.overwrite)
        if self.file is None or corpus is None:
            return
        if self.file.suffix.lower() != ".jsonl":
            raise ToklabError(
                f"The rows are written as JSON Lines, so {self.file} must end in .jsonl."
            )
        check_not_inputs([self.file], files_of(corpus))
        if "-" in (arguments_of(corpus) or ()) and _is_standard_input(self.file):
            raise _also_input(self.file)
        check_free(self.file.parent, overwrite=True)
        if self.file.exists() and not self.overwrite:
            raise ToklabError(
                f"{self.file} exists. Choose another name, or replace it with ", OVERWRITE, "."
            )

    def check_not_piped(self, rows: InputRows) -> None:
        """A pipe has no name to compare, so compare its rows with those of the file."""
        if self.file is None or not self.file.is_file():
            return
        with self.file.open("rb") as lines:
            pairs = zip_longest(chain.from_iterable(rows), filter(bytes.strip, lines))
            if all(row and line and _is_same(row.cells, line) for row, line in pairs):
                raise _also_input(self.file)

    def write(self, result: Repair, rows: OutputRows | None) -> tuple[Finding, ...]:
        """Both arrive or neither: a signal to stop waits. Returns the findings of the save."""
        with HeldSignals(), ExitStack() as drafts:
            if self.folder is not None:
                check_free(self.folder, self.overwrite)
            if self.file is not None and rows is not None:
                stream = drafts.enter_context(new_file(self.file, overwrite=self.overwrite))
                rows.copy_to(stream)
                stream.flush()
            if self.folder is None:
                return ()
            # The rows' draft may have made a subfolder in a folder that was free.
            is_inside = self.file and self.folder.resolve() in self.file.resolve().parent.parents
            return result.save(self.folder, overwrite=self.overwrite or bool(is_inside)).findings


def _is_standard_input(path: Path) -> bool:
    with suppress(OSError, ValueError):  # either may not be a file
        return os.path.samestat(os.fstat(sys.stdin.fileno()), path.stat())
    return False


def _is_same(cells: object, line: bytes) -> bool:
    try:
        value = json.loads(line)
    except ValueError:
        value = {}  # as the cells of a row that cannot be read
    return plain_data(cells) == (value if isinstance(value, dict) else {})


def _also_input(path: Path) -> ToklabError:
    return ToklabError(f"{path} is also an input, and would be lost. Write somewhere else.")
