"""Decide where each row of a resized model comes from."""

import math
from contextlib import suppress

import numpy as np

from toklab.core.errors import ToklabError
from toklab.model.checkpoint import Checkpoint
from toklab.model.rows import Donor, new_rows
from toklab.model.tensors import Replacement, Tensor
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.vocabulary import Draft, as_hugging_face, id_map
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.tokenizer import Tokenizer


def kept_rows(checkpoint: Checkpoint, new: Tokenizer) -> dict[int, int]:
    """The new id of each row of the model whose token is still there."""
    old = engine_of(checkpoint.tokenizer)
    return id_map(old, engine_of(new), range(checkpoint.rows, old.size))


def rows_needed(base: Checkpoint, mapping: dict[int, int], new: Tokenizer) -> int:
    """A padded matrix keeps its size, unless tokens were removed."""
    with_row = sum(token_id < base.rows for token_id in engine_of(base.tokenizer).ids)
    pruned = len(mapping) < with_row
    return new.vocab_size if pruned else max(new.vocab_size, base.rows)


def unused_rows(base: Checkpoint, mapping: dict[int, int], new: Tokenizer) -> dict[int, int]:
    """Where every token kept its id, the rows of padding and gaps stay too, if still unused."""
    old_ids = engine_of(base.tokenizer).ids
    if any(mapping.get(token_id) != token_id for token_id in old_ids if token_id < base.rows):
        return {}
    return {row: row for row in set(range(base.rows)).difference(old_ids, engine_of(new).ids)}


def donor_of(
    checkpoint: Checkpoint,
    mapping: dict[int, int],
    weight: float,
    new: Engine,
    fresh: set[int],
    rows: int,
) -> Donor:
    own = np.full(rows, -1)
    for old_id, new_id in sorted(mapping.items(), key=lambda pair: pair[0] == pair[1]):
        own[new_id] = old_id
    old = engine_of(checkpoint.tokenizer)
    if old.size > checkpoint.rows and fresh:
        with suppress(ToklabError):  # a family with no tokenizer.json keeps its extra tokens
            draft = Draft(as_hugging_face(old))
            draft.cut_at(checkpoint.rows)
            old = draft.engine()
    pieces = {
        token_id: [i for i in ids if i < checkpoint.rows and i != old.unknown_id]
        for token_id, ids in _old_pieces(old, new, fresh).items()
    }
    return Donor(checkpoint.rows, weight, own, pieces)


def _old_pieces(old: Engine, new: Engine, fresh: set[int]) -> dict[int, list[int]]:
    """What the old tokenizer makes of each new token."""
    if not fresh:
        return {}
    by_model: dict[int, list[int]] = {}
    if isinstance(new, HuggingFaceEngine) and old.model == new.model == "BPE":
        with suppress(ToklabError):
            twin = as_hugging_face(old)
            marked = new.notation.prefix or new.notation.suffix
            # The model alone puts no space before a word's tail, and takes parts of characters.
            if twin.notation == new.notation and not marked:
                by_model = {
                    i: [token.id for token in twin.backend.model.tokenize(new.spelling(i))]
                    for i in fresh.difference(new.special_ids, new.added_tokens.values())
                }
    rest = sorted(fresh - by_model.keys())
    texts = [new.piece(token_id).decode(errors="ignore") for token_id in rest]
    return by_model | dict(zip(rest, old.encode_batch(texts, frozenset()), strict=True))


def replacement_of(
    tensor: Tensor, checkpoints: list[Checkpoint], donors: list[Donor], *, slerp: bool
) -> Replacement:
    base, rows = checkpoints[0], len(donors[0].own)
    width = math.prod(tensor.shape) // base.rows
    lent = []
    for checkpoint, donor in zip(checkpoints, donors, strict=True):
        other = checkpoint.counterpart(tensor.name, base.by_token[tensor.name])
        if other is None:
            continue
        if math.prod(other.shape) != width * checkpoint.rows:
            raise ToklabError(
                f"{tensor.name} of {base.name} has shape {tensor.shape}, and {other.name} of "
                f"{checkpoint.name} has {other.shape}. Only models of one width can be combined."
            )
        lent.append((donor, other))
    shape = (rows, *tensor.shape[1:]) if tensor.shape[0] == base.rows else (1, rows)
    return Replacement(shape, new_rows(tensor, lent, slerp=slerp))
