"""What a file made for sharing leaves out: passages of the user's corpus, and absolute paths.

A dataclass marks such fields with `field(metadata=QUOTED)` or `field(metadata=PATHS)`. If its
`quotable` attribute is true, as for the bundled texts, all quotations inside it stay.
A tokenizer that is named by its absolute path needs no mark: that name is shortened everywhere.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import Field, fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar, get_args

QUOTED = {"quoted": True}
"""Field metadata: it quotes the user's corpus. It is shared as "", (), {} or None."""

PATHS = {"paths": True}
"""Field metadata: its strings are paths, or messages that may hold some."""

T = TypeVar("T")

_NAME_FIELDS = {"tokenizer", "name", "before", "after", "base"}
_ROOT = r"(?:/|[A-Za-z]:[\\/]|\\\\)"
_ABSOLUTE = re.compile(_ROOT)
# In a message, a folder's name may hold single spaces, as long as a separator follows it.
_WORD = r"""[^\s/\\'"`,;:()]+"""
_IN_MESSAGE = re.compile(
    rf"""(?<![^\s'"`(=]){_ROOT}(?:{_WORD}(?:(?<!\.) {_WORD}){{0,2}}[/\\])+(?:{_WORD})?"""
)
_URL = re.compile(r"(?P<scheme>\b\w+://)(?:[^\s/@]+@)?(?P<place>[^\s?'\"]+)(?:\?[^\s'\",]*)?")


def quoted_in_part(unquote: Callable[[Any], Any]) -> dict[str, Any]:
    """Field metadata: as `QUOTED`, where `unquote` gives the part that may be shared."""
    return {"quoted": unquote}


def shareable(value: T, *, quote: bool = False) -> T:
    """A copy of a result with short paths and, unless `quote` is set, without the user's text."""
    return _Cleaner(_distinct_short_paths(set(_paths_as_names(value)))).clean(value, quote)


def short_path(path: str | os.PathLike[str]) -> str:
    """An absolute path as seen from the working folder if it lies there, or else just its name.

    >>> short_path("/home/ada/corpus/news.jsonl"), short_path("Qwen/Qwen3-8B")
    ('news.jsonl', 'Qwen/Qwen3-8B')
    """
    text = os.fspath(path)
    if not _ABSOLUTE.match(text):
        return text
    here = Path.cwd()
    # Seen from / or /home, a path would still name the user.
    if Path(text).is_relative_to(here) and here not in (Path(here.root), *Path.home().parents):
        return Path(text).relative_to(here).as_posix()
    return PureWindowsPath(text).name  # it splits at both kinds of slash


def short_paths(text: str) -> str:
    """A path, or a message, with absolute paths shortened, and addresses without their secrets.

    >>> short_paths("Cannot read /home/ada/my data/news.txt: no such file.")
    'Cannot read news.txt: no such file.'
    >>> short_paths("https://ada:secret@example.org/news.txt?signature=1")
    'https://example.org/news.txt'
    """
    if _ABSOLUTE.match(text) and os.path.lexists(text):
        return short_path(text)
    shortened = _IN_MESSAGE.sub(lambda match: short_path(match[0]), text)
    shortened = _URL.sub(r"\g<scheme>\g<place>", shortened)
    return text if shortened == text else shortened  # a Message keeps its options


def _paths_as_names(value: Any) -> Iterator[str]:
    """The names of tokenizers in `value` that are absolute paths."""
    if isinstance(value, tuple | list):
        for item in value:
            yield from _paths_as_names(item)
    elif isinstance(value, dict):
        yield from _if_path(value.get("tokenizer"))
    elif hasattr(value, "__dataclass_fields__"):
        for each in _fields_of_interest(value.__class__):
            item = getattr(value, each.name)
            is_name = each.name in _NAME_FIELDS and isinstance(item, str)
            yield from _if_path(item) if is_name else _paths_as_names(item)


def _if_path(name: object) -> list[str]:
    is_path = isinstance(name, str) and _ABSOLUTE.match(name) and PureWindowsPath(name).parts[2:]
    return [str(name)] if is_path else []


def _distinct_short_paths(paths: Iterable[str]) -> dict[str, str]:
    """Paths that end alike keep as many folders as tell them apart."""
    short = {path: short_path(path) for path in paths}
    for depth in range(2, max((len(PureWindowsPath(path).parts) for path in short), default=0)):
        taken = list(short.values())
        for path in [path for path, name in short.items() if taken.count(name) > 1]:
            short[path] = "/".join(PureWindowsPath(path).parts[1:][-depth:])
    return short


class _Cleaner:
    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names
        longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        self._any_name = re.compile(rf"(?:{longest_first})(?![\w-])")

    def clean(self, value: Any, quote: bool, has_paths: bool = False) -> Any:
        if isinstance(value, Enum):
            return value
        if isinstance(value, str):
            if self._names and self._any_name.search(value):
                value = self._any_name.sub(lambda match: self._names[match[0]], value)
            return short_paths(value) if has_paths else value
        if type(value) in (tuple, list):
            return type(value)([self.clean(item, quote, has_paths) for item in value])
        if isinstance(value, dict):
            return {
                self.clean(key, quote, has_paths): self.clean(item, quote, has_paths)
                for key, item in value.items()
            }
        return self._clean_fields(value, quote) if is_dataclass(value) else value

    def _clean_fields(self, value: Any, quote: bool) -> Any:
        changing = fields(value) if self._names else _fields_of_interest(value.__class__)
        if not changing:
            return value
        quote = quote or getattr(value, "quotable", False)
        items = {each.name: getattr(value, each.name) for each in fields(value)}
        for each in changing:
            item = items[each.name]
            if not quote and (unquote := each.metadata.get("quoted")):
                item = unquote(item) if callable(unquote) else _blank(item)
            items[each.name] = self.clean(item, quote, "paths" in each.metadata)
        # Not `replace`, as not every dataclass has an __init__, nor `copy`, which keeps caches.
        cleaned = object.__new__(type(value))
        for name, item in items.items():
            object.__setattr__(cleaned, name, item)
        return cleaned


def _blank(value: object) -> object:
    kinds = (str, bytes, tuple, list, dict)
    return next((kind() for kind in kinds if isinstance(value, kind)), None)


@cache
def _fields_of_interest(kind: Any) -> list[Field[Any]]:
    """The fields of a dataclass that are marked, that hold a name, or that can hold more rows."""
    return [
        each
        for each in fields(kind)
        if each.metadata.keys() & {"quoted", "paths"}
        or each.name in _NAME_FIELDS
        or _may_hold_rows(each.type)
    ]


def _may_hold_rows(annotation: Any) -> bool:
    if annotation is Any or isinstance(annotation, str) or is_dataclass(annotation):
        return True
    return any(map(_may_hold_rows, get_args(annotation)))
