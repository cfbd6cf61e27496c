"""What every result can do: display itself, give DataFrames, and go to JSON and back.

A result declares how it is stored. The declarations work on the dataclasses inside it too.

    @dataclass(frozen=True)
    class Longest(Result):
        _kind = "longest"

        rows: tuple[Row, ...] = field(metadata=stored_as("table"))
        sentence: str = field(metadata=QUOTED)
        file: str = field(metadata=PATHS)
        tokenizer = Live[Tokenizer]("JSON does not hold the tokenizer. Load its folder.")

        @property
        def table(self) -> DataFrame:
            return frame(self.rows, Row)

        @also_stored("total")
        def _total(self) -> int: ...
"""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeAlias, TypeVar

import toklab
from toklab.core.errors import ToklabError
from toklab.core.sharing import PATHS as PATHS
from toklab.core.sharing import QUOTED as QUOTED
from toklab.core.sharing import shareable as shareable
from toklab.core.sharing import short_path as short_path
from toklab.core.text import inert

if TYPE_CHECKING:
    import pandas
    from pydantic import TypeAdapter

    DataFrame: TypeAlias = pandas.DataFrame
else:
    DataFrame = "pandas.DataFrame"  # pandas is imported only when a DataFrame is asked for

FORMAT_VERSION = 1

WITH_NAMES = {"with_names": True}
"""Field metadata: the named tuples in this field are stored as objects, not as lists."""

RETIRED = {"retired": True}
"""Field metadata: only results of earlier versions have it. While it is None it is not stored."""

_NULLABLE: dict[Any, str] = {float | None: "float64", int | None: "Int64"}

T = TypeVar("T")
_Method = TypeVar("_Method", bound=Callable[..., Any])


def stored_as(key: str) -> dict[str, str]:
    """Field metadata: the field's key in JSON, where that differs from its name."""
    return {"alias": key}  # pydantic reads this name too


def also_stored(key: str) -> Callable[[_Method], _Method]:
    """Write what a method or property gives under `key`, for other programs. It is not read."""

    def declare(method: _Method) -> _Method:
        method.stored_key = key  # type: ignore[attr-defined]
        return method

    return declare


class Live(Generic[T]):
    """An attribute that JSON cannot hold, such as a tokenizer. `Result.carrying` sets it.

    On a result that was reopened, reading it raises a ToklabError with the message `missing`.
    """

    def __init__(self, missing: str) -> None:
        self._missing = missing

    def __get__(self, result: object, owner: type) -> T:
        if result is None:
            return self  # type: ignore[return-value]
        raise ToklabError(self._missing)


class Result:
    """Base of the frozen dataclasses that answer a question.

    The fields are the stored format: plain values, tuples, dicts, bytes (as hex) and other frozen
    dataclasses. DataFrames are properties built from them, so a caller cannot alter a result.
    `_kind` names the result in JSON and in `toklab.features.KINDS`.
    """

    _kind: ClassVar[str]
    __pydantic_config__: ClassVar[Any] = {"ser_json_bytes": "hex", "val_json_bytes": "hex"}

    def __init_subclass__(cls) -> None:
        """A repr holds names from the user's files, and is printed to a terminal: escape them."""
        if describe := vars(cls).get("__repr__"):
            cls.__repr__ = lambda self: inert(describe(self))  # type: ignore[method-assign]

    def carrying(self, **live: object) -> Self:
        """Set this new result's `Live` attributes, and return it."""
        for name, value in live.items():
            if not isinstance(getattr(type(self), name, None), Live):
                raise TypeError(f"{type(self).__name__}.{name} is not declared as Live.")
            object.__setattr__(self, name, value)
        return self

    def to_json(self, *, quote: bool = False) -> str:
        """The result as JSON, which `toklab.load_result` reopens without the tokenizers.

        Args:
            quote: Also store passages of your own corpus. Without it they are only located.
        """
        header = {
            "format_version": FORMAT_VERSION,
            "kind": self._kind,
            "toklab_version": toklab.__version__,
        }
        payload = _stored_object(shareable(self, quote=quote))
        return json.dumps(header | payload, ensure_ascii=False, allow_nan=False)

    def to_html(self) -> str:
        """The result as an HTML fragment that brings its own styles and needs no network."""
        from toklab.features.render import to_html

        return to_html(self)

    def _repr_html_(self) -> str:
        return self.to_html()

    @classmethod
    def _from_payload(cls, payload: dict[str, Any]) -> Self:
        return cls._adapter().validate_json(json.dumps(payload))

    @classmethod
    @cache
    def _adapter(cls) -> "TypeAdapter[Any]":
        from pydantic import TypeAdapter

        return TypeAdapter(cls)


def frame(
    rows: Iterable[Any], columns: type | Sequence[str] | None = None, **types: Any
) -> DataFrame:
    """A DataFrame of dataclasses, dicts or tuples.

    Args:
        rows: A row each.
        columns: The rows' dataclass, or the names of the columns, so that no rows still give
            columns. A dataclass also gives types: `float | None` is float, with NaN for None, and
            `int | None` is Int64.
        types: The dtype of any other column that needs one.
    """
    import pandas as pd

    declared = {each.name: each.type for each in fields(columns)} if is_dataclass(columns) else {}
    names: Any = list(declared) if declared else columns
    records = [vars(row) if is_dataclass(row) else row for row in rows]
    table = pd.DataFrame(records, columns=names)
    nullable = {name: _NULLABLE[kind] for name, kind in declared.items() if kind in _NULLABLE}
    return table.astype(nullable | types)


def _stored(value: Any, with_names: bool = False) -> Any:
    """`value` in JSON's own types."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, Enum):
        return value.value
    if with_names and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, tuple | list | set | frozenset):
        return [_stored(item, with_names) for item in value]
    if isinstance(value, Mapping):
        return {key: _stored(item, with_names) for key, item in value.items()}
    return _stored_object(value) if is_dataclass(value) else value


def _stored_object(value: Any) -> dict[str, Any]:
    stored = {}
    for key, name, metadata in _layout(value.__class__):
        item = getattr(value, name)
        if item is not None or "retired" not in metadata:
            stored[key] = _stored(item() if callable(item) else item, "with_names" in metadata)
    return stored


@cache
def _layout(kind: Any) -> list[tuple[str, str, Mapping[str, Any]]]:
    """The key, attribute and field metadata of all that a dataclass stores."""
    layout: list[tuple[str, str, Mapping[str, Any]]] = [
        (each.metadata.get("alias", each.name), each.name, each.metadata) for each in fields(kind)
    ]
    for name in dir(kind):
        member = getattr(kind, name, None)
        method = getattr(member, "fget", None) or getattr(member, "func", member)
        if key := getattr(method, "stored_key", None):
            layout.append((key, name, {}))
    return layout
