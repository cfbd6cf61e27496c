"""Read gold morpheme segmentations: MorphScore's CSV, SIGMORPHON's TSV, or a plain list."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from toklab.core.errors import ToklabError, notice
from toklab.core.files import read_text
from toklab.corpus.groups import group_names
from toklab.features.measure.align.morphemes import Word
from toklab.features.measure.align.subject import Group

_SUFFIXES = (".csv", ".tsv", ".txt")
_MORPHSCORE_COLUMNS = ("full_word", "pt1", "rest")
_FORMATS = (
    "Give MorphScore's CSV (columns full_word, pt1 and rest), SIGMORPHON's TSV (cats<TAB>cat @@s) "
    "or a list of lines such as cats<TAB>cat s."
)


def read_gold(source: Any) -> list[Group]:
    """A group for each file of `source`: a path, a folder, a list of them, or `{name: path}`."""
    if isinstance(source, Mapping):
        named = [(str(name), _path(path)) for name, path in source.items()]
    else:
        several = isinstance(source, Iterable) and not isinstance(source, str)
        paths = map(_path, source if several else [source])
        files = list(dict.fromkeys(file for path in paths for file in _files(path)))
        names = group_names([file.as_posix().replace("_morph_data", "") for file in files])
        named = list(zip(names, files, strict=True))
    if not named:
        raise ToklabError(f"No file of morphemes was given. {_FORMATS}")
    return [_read(name, path) for name, path in named]


def _path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise ToklabError(f"Morphemes come in files, not as {type(given).__name__}. {_FORMATS}")
    return Path(given).expanduser()


def _files(path: Path) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        return [path]
    files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in _SUFFIXES)
    if not files:
        raise ToklabError(f"The folder {path} has no .csv, .tsv or .txt file. {_FORMATS}")
    return files


def _read(name: str, path: Path) -> Group:
    lines = io.StringIO(read_text(path), newline=None).read().split("\n")
    header = next((n for n, line in enumerate(lines[:5]) if "full_word" in line.lower()), None)
    rows = _listed(lines, path) if header is None else _morphscore(lines, header, path)
    words: list[Word] = []
    skipped = []
    for number, word, parts in rows:
        if word and all(parts) and "".join(parts) == word:
            words.append(parts)
        else:
            skipped.append(number)
    if not any(len(parts) > 1 for parts in words):
        raise ToklabError(f"{path.name} has no word that two or more parts spell. {_FORMATS}")
    if skipped:
        notice(
            f"{path.name}: skipped {len(skipped):,} of {len(skipped) + len(words):,} rows, whose "
            f"parts do not spell their word. The first is on line {skipped[0]:,}."
        )
    return Group(name, words, len(skipped))


def _morphscore(lines: list[str], header: int, path: Path) -> Iterator[tuple[int, str, Word]]:
    """Each row's line number, word and two parts."""
    reader = csv.reader(lines[header:], delimiter=max(",;\t", key=lines[header].count))
    try:
        names = [name.strip().lower() for name in next(reader)]
        if missing := [name for name in _MORPHSCORE_COLUMNS if name not in names]:
            raise ToklabError(f"{path.name} has no column {' or '.join(missing)}. {_FORMATS}")
        for cells in reader:
            row = dict(zip(names, map(str.strip, cells), strict=False))
            if any(row.values()):
                word, first, rest = (row.get(name, "") for name in _MORPHSCORE_COLUMNS)
                yield header + reader.line_num, word, (first, rest)
    except csv.Error as error:
        raise ToklabError(f"{path.name}, line {header + reader.line_num}: {error}.") from error


def _listed(lines: list[str], path: Path) -> Iterator[tuple[int, str, Word]]:
    """Each line's number, word and parts. A third column, SIGMORPHON's category, is not read."""
    for number, line in enumerate(lines, 1):
        if not line.strip() or (line.startswith("#") and "\t" not in line):
            continue
        if "\t" not in line:
            raise ToklabError(f"{path.name}, line {number} has no tab. {_FORMATS}")
        word, segmented, *_ = (_unquoted(cell.strip()) for cell in line.split("\t"))
        yield number, word, tuple(filter(None, re.split(r"\s+|@@", segmented)))


def _unquoted(cell: str) -> str:
    """A cell without the quotes of a spreadsheet. A lone quote, which a word may have, stays."""
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        return cell[1:-1].replace('""', '"')
    return cell
