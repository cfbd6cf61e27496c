"""Decide where each row of a resized model comes from."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from toklab.core.errors import ToklabError, notice
from toklab.model.checkpoint import Checkpoint, comes_with_model, open_checkpoint
from toklab.model.configs import configured_rows
from toklab.model.projection import projection
from toklab.model.rows import Refine, Source, looked_up_rows, new_rows
from toklab.model.tensors import FLOATS, Replacement, Tensor
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.vocabulary import Draft, as_hugging_face, id_map
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class RowPlan:
    """The new tensors, and what they are made of."""

    replacements: dict[str, Replacement]
    sources: list[Source]  # one for each model; the first is the base
    fresh: set[int]  # the tokens that no model has
    new_ids: dict[int, int]  # of the base's tokens, those without a row included
    by_role: dict[int, int]  # new special tokens, and the old ids whose rows they get
    transplanted: bool
    predicted: bool  # whether the donor's embeddings went into the new rows

    @property
    def source(self) -> Source:
        return self.sources[0]

    @property
    def rows(self) -> int:
        return len(self.source.own)

    @property
    def copied(self) -> dict[int, int]:
        """The new id of each of the base's rows that is unchanged."""
        ids = np.flatnonzero((self._having == 1) & (self.source.own >= 0))
        return dict(zip(self.source.own[ids].tolist(), ids.tolist(), strict=True))

    def rows_from(self, models: int) -> int:
        """How many rows come from exactly this many models."""
        return int(np.sum(self._having == models))

    @property
    def _having(self) -> np.ndarray:
        return np.sum([source.own >= 0 for source in self.sources], axis=0)


def plan_rows(
    checkpoints: list[Checkpoint],
    weights: list[float],
    new: Tokenizer,
    multiple: int,
    donor: Tokenizer | None,
    *,
    slerp: bool,
) -> RowPlan:
    """With a `donor`, whose tokenizer `new` is or extends, the matrix takes the donor's size."""
    base, engine = checkpoints[0], engine_of(new)
    maps = [kept_rows(checkpoint, new) for checkpoint in checkpoints]
    lender, by_role = None, {}
    if donor is None:
        needed = rows_needed(base, maps[0], new)
        maps[0] |= unused_rows(base, maps[0], new)
    else:
        needed = max(new.vocab_size, configured_rows(donor) or 0)
        roles = rows_by_role(base.tokenizer, new, set(maps[0].values()))
        by_role = {new_id: old_id for new_id, old_id in roles.items() if old_id < base.rows}
        lender = _embeddings_of(donor)
    rows = -(-needed // multiple) * multiple
    fresh = set(engine.ids).difference(by_role, *(mapping.values() for mapping in maps))
    # Another model's markers mean nothing here. Spelt out in pieces, they would compete with text.
    to_spell = fresh if donor is None else fresh - engine.special_ids
    sources = [
        source_of(checkpoint, mapping, weight, engine, to_spell, rows)
        for checkpoint, mapping, weight in zip(checkpoints, maps, weights, strict=True)
    ]
    sources[0].own[list(by_role)] = list(by_role.values())
    refine = {
        name: projection(base.tensors[name], sources[0], lender, part)
        for name, part in base.by_token.items()
        if lender and part in ("input", "output")
    }
    replacements = {
        name: replacement_of(base.tensors[name], checkpoints, sources, slerp, refine.get(name))
        for name in base.by_token
    }
    # Ids in the config files may name tokens that have no row, such as an image placeholder.
    old = engine_of(base.tokenizer)
    without_row = id_map(old, engine, range(base.rows)) if old.size > base.rows else {}
    heirs = {old_id: new_id for new_id, old_id in reversed(by_role.items())}
    new_ids = heirs | maps[0] | without_row
    return RowPlan(
        replacements, sources, fresh, new_ids, by_role, donor is not None, any(refine.values())
    )


def _embeddings_of(donor: Tokenizer) -> Checkpoint | None:
    if not comes_with_model(donor):
        return None
    try:
        return open_checkpoint(donor, embeddings_only=True)
    except ToklabError as error:
        notice("The donor's embeddings cannot be read. ", error)
        return None


def kept_rows(checkpoint: Checkpoint, new: Tokenizer) -> dict[int, int]:
    """The new id of each row of the model whose token is still there."""
    old = engine_of(checkpoint.tokenizer)
    return id_map(old, engine_of(new), range(checkpoint.rows, old.size))


def rows_by_role(old: Tokenizer, new: Tokenizer, kept: Collection[int]) -> dict[int, int]:
    """For each new special token with a role, the old id of the token that had this role."""
    found: dict[int, int] = {}
    for role in dict.fromkeys(["eos_token", "bos_token", *new.roles]):
        if role in old.roles and role in new.roles:
            found.setdefault(
                new.special_tokens[new.roles[role]], old.special_tokens[old.roles[role]]
            )
    return {new_id: old_id for new_id, old_id in found.items() if new_id not in kept}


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


def source_of(
    checkpoint: Checkpoint,
    mapping: dict[int, int],
    weight: float,
    new: Engine,
    fresh: set[int],
    rows: int,
) -> Source:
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
    return Source(checkpoint.rows, weight, own, pieces)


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
    tensor: Tensor,
    checkpoints: list[Checkpoint],
    sources: list[Source],
    slerp: bool,
    refine: Refine | None,
) -> Replacement:
    base, rows = checkpoints[0], len(sources[0].own)
    shape = (rows, *tensor.shape[1:]) if tensor.shape[0] == base.rows else (1, rows)
    if tensor.dtype not in FLOATS:
        return Replacement(shape, looked_up_rows(tensor, sources[0]))
    part = base.by_token[tensor.name]
    width = math.prod(tensor.shape) // base.rows
    lent = []
    for checkpoint, source in zip(checkpoints, sources, strict=True):
        other = checkpoint.counterpart(tensor.name, part)
        if other is None:
            continue
        if math.prod(other.shape) != width * checkpoint.rows:
            raise ToklabError(
                f"{tensor.name} of {base.name} has shape {tensor.shape}, and {other.name} of "
                f"{checkpoint.name} has {other.shape}. Only models of one width can be combined."
            )
        lent.append((source, other))
    return Replacement(shape, new_rows(tensor, lent, slerp=slerp, refine=refine))
