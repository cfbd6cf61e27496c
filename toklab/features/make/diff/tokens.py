"""Which tokens were added, removed, moved, or made special."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toklab.core.tokens import Kind, is_whole
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.vocabulary import id_map

_MANY = 10_000  # for more tokens than this, it pays to spell out the whole vocabulary at once


@dataclass(frozen=True)
class TokenChange:
    r"""`text` is what the token stands for, with bytes that are no whole character as `\xNN`."""

    text: str
    kind: Kind
    old_id: int | None
    new_id: int | None


class TokenChanges(NamedTuple):
    added: tuple[TokenChange, ...]
    removed: tuple[TokenChange, ...] = ()
    moved: tuple[TokenChange, ...] = ()
    retyped: tuple[TokenChange, ...] = ()


def token_changes(old: Engine | None, new: Engine) -> TokenChanges:
    if old is None:
        return TokenChanges(_described(new, [(None, i) for i in new.ids]))
    if is_start_of(old, new):
        appended = [(None, i) for i in new.ids[len(old.ids) :]]
        same = {i: i for i in old.special_ids | new.special_ids if i < old.size}
        return TokenChanges(_described(new, appended), retyped=_retyped(old, new, same))
    mapping = id_map(old, new)
    reached = set(mapping.values())
    return TokenChanges(
        added=_described(new, [(None, i) for i in new.ids if i not in reached]),
        removed=_described(old, [(i, None) for i in old.ids if i not in mapping]),
        moved=_described(new, [(i, j) for i, j in mapping.items() if i != j]),
        retyped=_retyped(old, new, mapping),
    )


def is_start_of(old: Engine, new: Engine) -> bool:
    """Whether `new` only appends tokens, where that shows without spelling each of them out."""
    if not (isinstance(old, HuggingFaceEngine) and isinstance(new, HuggingFaceEngine)):
        return False
    first, second = old.arrays, new.arrays
    return (
        old.notation == new.notation
        and first.is_dense
        and second.is_dense
        and second.letters.startswith(first.letters)
        and np.array_equal(second.offsets[: len(first.offsets)], first.offsets)
        and all(new.spelling(i) == token.content for i, token in old.added.items())
    )


def _retyped(old: Engine, new: Engine, mapping: Mapping[int, int]) -> tuple[TokenChange, ...]:
    """The tokens that both have, and that are special in only one."""
    was, now = old.special_ids, new.special_ids
    pairs = [(i, j) for i, j in mapping.items() if (i in was) != (j in now) and i != old.unknown_id]
    return _described(new, sorted(pairs))


def _described(
    engine: Engine, ids: Iterable[tuple[int | None, int | None]]
) -> tuple[TokenChange, ...]:
    """`engine` is the one that has the new ids, or the old ids of tokens that are gone."""
    pairs = list(ids)
    pieces = engine.pieces if len(pairs) > _MANY else {}
    changes = []
    for old_id, new_id in pairs:
        token_id = new_id if new_id is not None else old_id
        assert token_id is not None
        if piece := pieces.get(token_id):
            kind = Kind.TEXT if is_whole(piece) else Kind.PARTIAL
        else:
            piece, kind = engine.piece(token_id), engine.kind(token_id)
        changes.append(TokenChange(piece.decode(errors="backslashreplace"), kind, old_id, new_id))
    return tuple(changes)
