"""A `tokenizer.json` opened for editing, and which token of one vocabulary is which of another."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

from pydantic_core import from_json

from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine


def as_hugging_face(engine: Engine) -> HuggingFaceEngine:
    """The same ids from a `tokenizer.json`; a ToklabError if the family has none."""
    if isinstance(engine, HuggingFaceEngine):
        return engine
    return HuggingFaceEngine.from_json(engine.tokenizer_json())


class Draft:
    """A private copy of a vocabulary. Tokens come and go, and no other token's id moves."""

    def __init__(self, engine: HuggingFaceEngine) -> None:
        self.spec: specs.Spec = from_json(engine.tokenizer_json(), cache_strings=False)
        self.model: specs.Spec = self.spec["model"]
        self.kind, self.notation, self.size = engine.model, engine.notation, engine.size
        self.vocab: dict[str, int] = self.model["vocab"]
        self.merges = specs.merge_pairs(self.model) if self.kind == "BPE" else []
        self.added: dict[str, specs.Spec] = {
            token.content: specs.added_entry(
                token.content,
                token_id,
                token.special,
                single_word=token.single_word,
                lstrip=token.lstrip,
                rstrip=token.rstrip,
                normalized=token.normalized,
            )
            for token_id, token in engine.added.items()
        }
        if self.kind == "Unigram":
            self.vocab = dict(engine.arrays.ids_by_spelling)

    def __contains__(self, token: object) -> bool:
        return token in self.vocab or token in self.added

    def joined(self, left: str, right: str) -> str:
        """The token that a merge makes."""
        return left + right[len(self.notation.prefix) :]

    def add(self, token: str) -> None:
        """Give the model a token, at the next id unless it has one as an added token."""
        self.vocab[token] = self.added[token]["id"] if token in self.added else self._next_id()

    def add_on_top(self, entry: dict[str, Any]) -> None:
        """Take over an entry of another file's `added_tokens`, with its flags."""
        token = entry["content"]
        token_id = self.vocab[token] if token in self.vocab else self._next_id()
        self.added[token] = {**entry, "id": token_id}

    def add_merges(self, merges: Iterable[tuple[str, str]]) -> None:
        """Append those that are new and whose tokens exist. They rank after the present ones."""
        self.merges = list(dict.fromkeys([*self.merges, *filter(self._can_merge, merges)]))

    def cut_at(self, size: int) -> list[str]:
        """Leave out the tokens with an id of `size` or more, and return them."""
        ids = self.vocab | {token: entry["id"] for token, entry in self.added.items()}
        beyond = [token for token, token_id in ids.items() if token_id >= size]
        for token in beyond:
            self.vocab.pop(token, None)
            self.added.pop(token, None)
        if beyond:
            self.merges = list(filter(self._can_merge, self.merges))
            self.size = max((i for i in ids.values() if i < size), default=-1) + 1
            if self.kind == "Unigram":
                self.model["vocab"] = self.model["vocab"][:size]
        return sorted(beyond, key=ids.__getitem__)

    def engine(self) -> HuggingFaceEngine:
        model = self.model | {"merges": self.merges} if self.kind == "BPE" else self.model
        spec = specs.with_added(self.spec | {"model": model}, self.added.values())
        return HuggingFaceEngine.from_json(specs.dump(spec))

    def _can_merge(self, merge: tuple[str, str]) -> bool:
        return all(token in self.vocab for token in (*merge, self.joined(*merge)))

    def _next_id(self) -> int:
        self.size += 1
        return self.size - 1


def id_map(old: Engine, new: Engine, without: Collection[int] = ()) -> dict[int, int]:
    """The id in `new` of each token of `old` that it has, but for the ids in `without`.

    Two tokens are the same if they stand for the same bytes. Where several do, as `A` and
    `<0x41>`, the spelling decides; a token that one side matches whole goes by spelling alone.
    """
    old_whole, new_whole = _matched_whole(old), _matched_whole(new)
    mapping = dict(zip(old.ids, old.ids, strict=True))

    @cache
    def by_spelling() -> dict[str, int]:
        return {spelling: token_id for token_id, spelling in new.spellings.items()}

    @cache
    def by_piece() -> dict[bytes, int]:
        pieces = sorted([*new.pieces.items(), *((i, new.piece(i)) for i in _not_ordinary(new))])
        return {piece: token_id for token_id, piece in pieces if piece}

    doubtful = _maybe_moved(old, new)
    # For many tokens, it pays to spell out both vocabularies at once.
    many = len(doubtful) > len(old.ids) / 10
    old_pieces, new_pieces = (old.pieces, new.pieces) if many else ({}, {})
    old_spelling = old.spellings.__getitem__ if many else old.spelling
    new_spelling = new.spellings.__getitem__ if many else new.spelling
    for token_id in doubtful:
        spelling, piece = old_spelling(token_id), old_pieces.get(token_id) or old.piece(token_id)
        stays = token_id in new.id_set and new_spelling(token_id) == spelling
        found = token_id if stays else by_spelling().get(spelling)
        whole = token_id in old_whole or found in new_whole
        if found is None or not (whole or (new_pieces.get(found) or new.piece(found)) == piece):
            found = by_piece().get(piece)
        if found is None:
            del mapping[token_id]
        else:
            mapping[token_id] = found
    for token_id in without:
        mapping.pop(token_id, None)
    return mapping


def _maybe_moved(old: Engine, new: Engine) -> Collection[int]:
    """The ids of `old`, but for those that plainly mean the same in `new`."""
    if old.notation is None or old.notation != new.notation:
        return old.ids
    doubtful = _matched_whole(old) | _matched_whole(new) | _not_ordinary(old) | _not_ordinary(new)
    if old.model_fingerprint != new.model_fingerprint:
        spelling_of = new.spellings.get
        doubtful |= {i for i, spelling in old.spellings.items() if spelling_of(i) != spelling}
    return sorted(token_id for token_id in doubtful if token_id in old.id_set)


def _not_ordinary(engine: Engine) -> frozenset[int]:
    return engine.special_ids.union(() if engine.unknown_id is None else [engine.unknown_id])


def _matched_whole(engine: Engine) -> frozenset[int]:
    return engine.special_ids.union(engine.added_tokens.values())
