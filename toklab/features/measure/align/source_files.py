"""Find source files and parse them, in a group for each language."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from toklab.core.errors import ToklabError, notice, unknown_choice
from toklab.core.tokens import well_formed
from toklab.corpus import files_of, read_files, samples
from toklab.features.measure.align.subject import Group
from toklab.features.measure.align.syntax import GRAMMARS, parse

_LANGUAGE_OF = {suffix: name for name, grammar in GRAMMARS.items() for suffix in grammar.suffixes}
_BY_FOLDED_NAME = {name.casefold(): name for name in GRAMMARS}


def read_code(source: Any) -> list[Group]:
    """`source` is files, folders or globs, `{language: texts}`, or True for the bundled samples."""
    if source is True:
        texts = _bundled()
    elif isinstance(source, Mapping):
        texts = {_language(name): _texts(name, given) for name, given in source.items()}
    else:
        several = isinstance(source, Iterable) and not isinstance(source, str)
        texts = _of_files(list(source) if several else [source])
    groups = []
    for language, files in texts.items():
        parsed = [parse(text, language) for text in files if text.strip()]
        if faulty := sum(file.has_errors for file in parsed):
            notice(
                f"{faulty:,} of {len(parsed):,} {language} files do not parse cleanly. They are "
                "measured by the leaves that tree-sitter recovers."
            )
        if parsed:
            groups.append(Group(language, parsed, bundled=source is True))
    if not groups:
        raise ToklabError("The code that was given is empty. Give at least one source file.")
    return groups


def is_source(file: Path) -> bool:
    return file.suffix.lower() in _LANGUAGE_OF


def _bundled() -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for document in samples():
        if document.group in GRAMMARS:
            texts.setdefault(document.group, []).append(document.text)
    return texts


def _language(name: object) -> str:
    if str(name).casefold() not in _BY_FOLDED_NAME:
        raise unknown_choice("programming language", name, GRAMMARS)
    return _BY_FOLDED_NAME[str(name).casefold()]


def _texts(name: object, given: Any) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    texts = list(given) if several else [given]
    if not all(isinstance(text, str) for text in texts):
        raise ToklabError(f"The code of {name!r} is not text. Give its source, or a list of paths.")
    return list(map(well_formed, texts))


def _of_files(names: list[Any]) -> dict[str, list[str]]:
    by_language: dict[str, list[Path]] = {}
    others: Counter[str] = Counter()
    for file in dict.fromkeys(file for name in names for file in _files(name)):
        if language := _LANGUAGE_OF.get(file.suffix.lower()):
            by_language.setdefault(language, []).append(file)
        else:
            others[file.suffix or file.name] += 1
    if not by_language:
        raise ToklabError(
            "None of the files is source code that toklab parses. Give files that end in "
            f"{', '.join(_LANGUAGE_OF)}."
        )
    if others:
        kinds = ", ".join(suffix for suffix, _ in others.most_common(5))
        notice(f"Left out {others.total():,} of the files, which have no grammar here: {kinds}.")
    return {
        language: [document.text for document in read_files(files, literal=True, unit="file")]
        for language, files in sorted(by_language.items())
    }


def _files(name: object) -> list[Path]:
    if not isinstance(name, str | os.PathLike):
        raise ToklabError(
            f"Code cannot be read from {type(name).__name__}. Give files, folders, or "
            "{language: texts}."
        )
    if os.path.isfile(name):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        return [Path(name)]
    return files_of(read_files([name]))
