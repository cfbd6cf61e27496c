"""A named set of tokenizers and corpora, described by a `toklab.toml`."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path

from toklab.core.errors import ToklabError, message_of, notice, unknown_choice
from toklab.core.files import check_free
from toklab.core.findings import Failure
from toklab.corpus import Corpus, read_corpus, read_files, udhr
from toklab.features.lab.file import LabFile, TokenizerEntry, read_lab_file
from toklab.features.make.add_tokens.edit import AddTokens
from toklab.features.make.run import run_edit
from toklab.tokenizer.formats.gguf.fitting import warn_of_llama_cpp
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.loading.sources import LoadRequest, load, load_all
from toklab.tokenizer.settings import Access
from toklab.tokenizer.tokenizer import Tokenizer

_LIKE_A_PATH = re.compile(r"^[./~]|\\|\.(?:json|txt|model|tiktoken|vocab)$")
FILE_NAME = "toklab.toml"


class Lab(Mapping[str, Tokenizer]):
    """`lab[name]` loads or trains that tokenizer on first use, and touches no other."""

    def __init__(self, path: Path, content: LabFile) -> None:
        self._path, self._content = path, content
        self._made: dict[str, Tokenizer] = {}
        self._locks = {name: threading.Lock() for name in content.tokenizers}

    @property
    def names(self) -> tuple[str, ...]:
        """The tokenizers, in the file's order."""
        return tuple(self._content.tokenizers)

    @property
    def corpora(self) -> tuple[str, ...]:
        """The names of the corpora."""
        return tuple(self._content.corpora)

    def __getitem__(self, name: str) -> Tokenizer:
        if name not in self._locks:
            raise unknown_choice("lab tokenizer", name, self.names)
        for needed in self._build_order(name):
            with self._locks[needed]:
                if needed not in self._made:
                    entry = self._content.tokenizers[needed]
                    self._made[needed] = self._make(entry).with_name(needed)
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Lab {self._path.name}: {', '.join(self.names)}>"

    def load_all(self) -> dict[str, Tokenizer]:
        """Every tokenizer that can be had. One that cannot is a warning, unless all are."""
        loaded = load_all(self._sources)
        _announce(loaded.failures)
        return {tok.name: tok for tok in loaded.tokenizers}

    def save_all(
        self, folder: str | os.PathLike[str], *, overwrite: bool = False
    ) -> dict[str, Path]:
        """Save what `load_all` gives, each into a folder of its name under `folder`.

        Args:
            folder: The parent of those folders.
            overwrite: Replace the files of one that is not empty.
        """
        saved, failures = save_some(self, self.names, Path(folder).expanduser(), overwrite)
        _announce(failures)
        return saved

    def corpus(self, name: str | None = None) -> Corpus | None:
        """A corpus by name. Without one, the corpus to compare on, or None if the lab has none.

        That is `default_corpus`, or else the first that no tokenizer learns from, or the first.

        Args:
            name: The NAME of a `[corpora.NAME]` table.
        """
        content = self._content
        if name is None:
            if not content.corpora:
                return None
            learnt = {each for entry in content.tokenizers.values() for each in entry.learns_from}
            name = content.default_corpus or min(content.corpora, key=learnt.__contains__)
            if name in learnt:
                notice(
                    f"The lab's tokenizers learn from {name}, so figures on it are not held out."
                )
        if name not in content.corpora:
            raise unknown_choice("lab corpus", name, self.corpora)
        entry = content.corpora[name]
        options = entry.model_dump(exclude={"path", "languages"})
        if entry.path is None:
            return read_corpus(udhr(entry.languages), **options)
        paths = [path if "://" in path else str(self._beside(path)) for path in entry.path]
        return replace(read_files(paths, **options), name=name)

    @property
    def _sources(self) -> dict[str, Callable[[], Tokenizer]]:
        return {name: partial(self.__getitem__, name) for name in self.names}

    def _build_order(self, name: str) -> Iterator[str]:
        """`name`, after all that it builds on and that is not made yet. A chain may be long."""
        graph: dict[str, list[str]] = {}
        waiting = [name]
        while waiting:
            each = waiting.pop()
            if each not in graph and each not in self._made:
                graph[each] = self._content.tokenizers[each].builds_on
                waiting += graph[each]
        return iter(TopologicalSorter(graph).static_order())

    def _beside(self, path: str) -> Path:
        return self._path.parent / Path(path).expanduser()

    def _make(self, entry: TokenizerEntry) -> Tokenizer:
        inputs = [self[name] for name in entry.builds_on]
        if entry.source is not None:
            inputs = [self._load(entry.source, entry.pattern)]
        for table in entry.tables.values():
            corpus = self.corpus(table.corpora["corpus"]) if "corpus" in table.corpora else None
            made = run_edit(table.as_edit(self.corpus), inputs, corpus, report=False).tokenizer
            warn_of_llama_cpp(engine_of(made), engine_of(inputs[0]) if inputs else None)
            inputs = [made]
        file = entry.chat_template_file
        additions = AddTokens(
            tokens=entry.add_tokens,
            special_tokens=entry.special_tokens,
            presets=entry.preset,
            roles=entry.roles,
            chat_template=self._beside(file) if file else entry.chat_template,
            padding_side=entry.padding_side,
            truncation_side=entry.truncation_side,
            model_max_length=entry.model_max_length,
        )
        return run_edit(additions, inputs, report=False).tokenizer

    def _load(self, source: str, pattern: str | None) -> Tokenizer:
        path = self._beside(source)
        if os.path.exists(path) or _LIKE_A_PATH.search(source):  # noqa: PTH110
            return load(path, pattern=pattern)
        # What is not beside the file is a name, whatever the working directory holds.
        return load(LoadRequest(source, pattern=pattern, access=Access(local_files=False)))


def load_lab(path: str | os.PathLike[str] = FILE_NAME) -> Lab:
    """Read and check a lab file, or the `toklab.toml` of a folder. Nothing is loaded yet.

    Args:
        path: The file, or its folder. Paths in the file are relative to it.
    """
    if not isinstance(path, str | os.PathLike):
        raise ToklabError(f"{path!r} is not a path. Name a lab file, such as {FILE_NAME}.")
    file = Path(path).expanduser()
    if file.is_dir():
        file /= FILE_NAME
    return Lab(file.absolute(), read_lab_file(file))


def summaries(lab: Lab) -> dict[str, str]:
    """A line about each tokenizer, none of which is loaded."""
    return {name: entry.summary for name, entry in lab._content.tokenizers.items()}


def save_some(
    lab: Lab, names: Sequence[str], folder: Path, overwrite: bool
) -> tuple[dict[str, Path], list[Failure]]:
    """One that cannot be had or saved does not stop the others."""
    check_free(folder, overwrite=True)
    for name in names:
        check_free(folder / name, overwrite)
    loaded = load_all({name: partial(lab.__getitem__, name) for name in names})
    saved, failures = {}, list(loaded.failures)
    for tok in loaded.tokenizers:
        try:
            saved[tok.name] = tok.save(folder / tok.name, overwrite=overwrite).folder
        except ToklabError as error:
            if not saved and tok is loaded.tokenizers[-1]:
                raise
            failures.append(Failure(tok.name, message_of(error)))
    return saved, failures


def _announce(failures: Iterable[Failure]) -> None:
    for failure in failures:
        notice(f"{failure.tokenizer} is left out: ", failure.message)
