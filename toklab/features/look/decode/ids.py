"""Read token ids as programs and logs print them.

>>> parse_ids("{'input_ids': tensor([[15496, 995]], device='cuda:0')}").rows
[IdRow(name='input_ids', ids=[15496, 995])]
"""

import operator
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from toklab.core.errors import ToklabError

_ID = re.compile(r"[-+]?\d{1,18}(\.0*)?")  # a float tensor prints 5 as "5."
_ELLIPSES = ("...", "…")
_SEPARATORS = re.compile(r"""[\s,;，、"'`()\ufeff]+""")
_COLOURS_AND_TIMES = re.compile(r"\x1b\[[0-9;]*m|\b\d\d:\d\d:\d\d(?:[,.]\d+)?")
_WRAPPED_NUMBER = re.compile(r"(?<![\w.])[A-Za-z][\w.]*\(\s*(-?[\d.]+)(?:,\s*[a-z_]+=[^()]*)?\)")
# The innermost lists. One that was copied only in part lacks a bracket at the start or the end.
_LIST = re.compile(r"(?:\[|^(?=[^\[\]]*\]))([^\[\]]*)(?:\]|$)")
_NAME = re.compile(r"""(?<![\w.])([A-Za-z_][\w.]*)["']?(?:\s*[:=]|\s+(?:tensor|array)\()""")
_SUBSCRIPTS = re.compile(r"""(?<=[A-Za-z_])(?:\[["']?[\w:-]+["']?\])+""")
_TENSOR_DETAILS = re.compile(
    r"\b(?:device|dtype|grad_fn|requires_grad)=[^\s,)]+|\bshape=\([\d, ]*\)|\bnumpy=|\btf\.Tensor:"
    r"|\btorch\.Size\(\[[\d, ]*\]\)"
)
_NOT_IDS = re.compile(r"(mask|masks|type_ids|position_ids|offsets|offset_mapping|shape)$")
_EXAMPLE = "Give whole numbers, as in [15496, 995]."


class IdRow(NamedTuple):
    """One sequence. None stands for the ids that a long tensor prints as `...`."""

    name: str
    ids: list[int | None]


class ParsedIds(NamedTuple):
    rows: list[IdRow]
    notes: list[str]


def parse_ids(given: Any) -> ParsedIds:
    """The sequences in a text, a list, a batch, a tensor, or a mapping such as a BatchEncoding."""
    rows, notes = _from_text(given) if isinstance(given, str) else (_from_object(given, ""), [])
    others = dict.fromkeys(row.name for row in rows if _NOT_IDS.search(row.name))
    if others:
        notes.append(f"Left out, as they are not token ids: {', '.join(others)}.")
    rows = [row for row in rows if row.ids and row.name not in others]
    if not rows:
        raise ToklabError(" ".join(["There are no ids to decode.", *notes, _EXAMPLE]))
    return ParsedIds(rows, notes)


def _from_text(text: str) -> ParsedIds:
    text = _COLOURS_AND_TIMES.sub("", text).replace("\u2212", "-")
    text = _WRAPPED_NUMBER.sub(r"\1", text)  # np.int64(5), tensor(5)
    text = _SUBSCRIPTS.sub(_as_attributes, text)
    if "[" not in text and "]" not in text:
        first, *named = _NAME.split(text)  # "ids: 1 2 labels: 3" gives "", "ids", " 1 2 ", ...
        bodies = [("", first), *zip(named[::2], named[1::2], strict=True)]
        return ParsedIds([IdRow(name, _numbers(_items(body))) for name, body in bodies], [])

    text = _TENSOR_DETAILS.sub("", text)
    rows, around, name, position = [], [], "", 0
    for found in _LIST.finditer(text):
        items = _items(found[1])
        if items and not _are_mostly_ids(items):  # such as [INFO] or [12:00:01]
            continue
        before = text[position : found.start()]
        name = (_NAME.findall(before) or [name])[-1]  # the rows of a batch share its name
        rows.append(IdRow(name, _numbers(items)))
        around.append(before)
        position = found.end()
    return ParsedIds(rows, _notes_on(" ".join([*around, text[position:]])))


def _as_attributes(subscripts: re.Match[str]) -> str:
    """batch['labels'][0] is a name, batch.labels, and no list with the id 0."""
    return "".join(f".{key}" for key in re.findall(r"[A-Za-z_]\w*", subscripts[0]))


def _notes_on(around: str) -> list[str]:
    """What the text around the lists holds that might have been meant as ids."""
    notes = []
    if any(ellipsis in around for ellipsis in _ELLIPSES):
        notes.append("Some rows were printed as “...”, so they are missing.")
    if stray := [item for item in _items(re.sub(r"[\[\]{}]", " ", around)) if _ID.fullmatch(item)]:
        shown = ", ".join(stray[:5]) + (", …" if len(stray) > 5 else "")
        notes.append(f"Only the lists in brackets were read, and not {shown}.")
    return notes


def _items(text: str) -> list[str]:
    return [item for item in _SEPARATORS.split(text) if item]


def _are_mostly_ids(items: list[str]) -> bool:
    ids = [bool(_ID.fullmatch(item)) for item in items]
    return ids[0] or sum(ids) > len(ids) / 2


def _numbers(items: list[str]) -> list[int | None]:
    numbers: list[int | None] = []
    for item in items:
        if item in _ELLIPSES:
            numbers.append(None)
        elif _ID.fullmatch(item):
            numbers.append(int(item.partition(".")[0]))
        else:
            raise ToklabError(f"{item[:40]!r} is not a token id. {_EXAMPLE}")
    return numbers


def _from_object(given: Any, name: str, depth: int = 0) -> list[IdRow]:
    if isinstance(given, Mapping) and not depth:
        return [row for key, value in given.items() for row in _from_object(value, str(key), 1)]
    value = given.tolist() if hasattr(given, "tolist") else given
    items = list(value) if _is_sequence(value) else [value]
    if items and all(map(_is_sequence, items)) and depth < 4:
        return [row for item in items for row in _from_object(item, name, depth + 1)]
    return [IdRow(name, [_whole_number(item) for item in items])]


def _is_sequence(value: Any) -> bool:
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return is_collection and getattr(value, "ndim", 1) > 0


def _whole_number(item: Any) -> int:
    try:
        number = operator.index(item)
    except TypeError:
        raise ToklabError(f"{repr(item)[:40]} is not a token id. {_EXAMPLE}") from None
    if abs(number) >= 10**18:
        raise ToklabError(f"A number of more than 18 digits is not a token id. {_EXAMPLE}")
    return number
