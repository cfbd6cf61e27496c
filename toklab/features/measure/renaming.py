"""Give a result's tokenizers other names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from toklab.core.errors import ToklabError

T = TypeVar("T")


class Renaming:
    """`names` is `{old: new}`, and `present` holds the names that the result has."""

    def __init__(self, names: Mapping[str, str], present: Sequence[str]) -> None:
        self._names = dict(names)
        after = list(map(self, present))
        if shared := [name for name in after if after.count(name) > 1]:
            raise ToklabError(f"Two tokenizers would be called {shared[0]!r}. Give each its own.")

    def __call__(self, name: str) -> str:
        return self._names.get(name, name)

    def rows(self, rows: Iterable[Any], *attributes: str) -> tuple[Any, ...]:
        """Dataclasses that hold a name in `attributes`, by default in `tokenizer`."""
        attributes = attributes or ("tokenizer",)
        return tuple(
            replace(row, **{each: self(getattr(row, each)) for each in attributes}) for row in rows
        )

    def keys(self, by_name: Mapping[str, T]) -> dict[str, T]:
        return {self(name): value for name, value in by_name.items()}

    def text(self, message: str) -> str:
        if not self._names:
            return message
        choices = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        return re.sub(rf"(?<![\w/-])(?:{choices})(?![\w/-])", lambda old: self(old[0]), message)
