"""Engines whose special and added tokens are a layer over a model that never changes."""

import hashlib
import json
from abc import abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from toklab.core.errors import ToklabError
from toklab.core.findings import Finding
from toklab.tokenizer.engine import compact
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.splitting.added_tokens import SplittingEngine


class LayeredEngine(SplittingEngine):
    _around: tuple[str | None, str | None] = (None, None)

    @property
    @abstractmethod
    def model_ids(self) -> Sequence[int]:
        """Ascending. A cached property whose name starts with `model_` outlives an edit."""

    @property
    @abstractmethod
    def model_fingerprint(self) -> str: ...

    @abstractmethod
    def model_piece(self, token_id: int) -> bytes: ...

    @abstractmethod
    def model_spelling(self, token_id: int) -> str: ...

    @abstractmethod
    def model_id(self, text: str) -> int | None:
        """The id of the model's token for exactly this text."""

    @abstractmethod
    def model_spec(self) -> specs.Spec:
        """The model and its pipeline as a `tokenizer.json`, without added tokens."""

    @cached_property
    def names(self) -> dict[int, str]:
        """The text of each special or added id. Where an id has two, the first stands for it."""
        return {token_id: text for text, token_id in reversed(self._markers.items())}

    @cached_property
    def ids(self) -> Sequence[int]:
        others = [token_id for token_id in self.names if not self._in_model(token_id)]
        own = self.model_ids
        if isinstance(own, range) and sorted(others) == [*range(own.stop, own.stop + len(others))]:
            return range(own.start, own.stop + len(others))
        return compact(sorted([*own, *others]))

    def _in_model(self, token_id: int) -> bool:
        place = bisect_left(self.model_ids, token_id)
        return place < len(self.model_ids) and self.model_ids[place] == token_id

    @cached_property
    def base_size(self) -> int:
        return len(self.model_ids)

    @cached_property
    def fingerprint(self) -> str:
        layers: list[object] = [self.model_fingerprint, self.special_tokens, self.added_tokens]
        if self.strip_left or self.strip_right:
            layers.append([sorted(self.strip_left), sorted(self.strip_right)])
        return hashlib.sha256(json.dumps(layers, sort_keys=True).encode()).hexdigest()

    @cached_property
    def findings(self) -> tuple[Finding, ...]:  # type: ignore[override]
        others = defaultdict(list)
        for text, token_id in self._markers.items():
            if self.names[token_id] != text:
                others[token_id].append(text)
        return tuple(
            Finding(
                "duplicate-id",
                "warning",
                f"Id {token_id} has more than one name, and a tokenizer.json can hold one: it "
                f"keeps {self.names[token_id]} and leaves out {', '.join(texts)}.",
                f"{self.names[token_id]!r} and {texts[0]!r} both encode as [{token_id}]",
                f"Write {self.names[token_id]} in your data.",
            )
            for token_id, texts in others.items()
        )

    def piece(self, token_id: int) -> bytes:
        name = self.names.get(token_id)
        return self.model_piece(token_id) if name is None else name.encode()

    def spelling(self, token_id: int) -> str:
        return self.names.get(token_id) or self.model_spelling(token_id)

    def with_tokens(self, texts: Sequence[str], *, special: bool) -> Self:
        placed, top = {}, self.size
        for text in dict.fromkeys(texts):
            token_id = self._markers.get(text, self.model_id(text))
            if token_id is None:
                token_id, top = top, top + 1
            placed[text] = token_id
        return self.with_placed(placed, special=special)

    def with_placed(self, tokens: Mapping[str, int], *, special: bool) -> Self:
        specials, added = dict(self.special_tokens), dict(self.added_tokens)
        for text, token_id in tokens.items():
            specs.check_id(text, token_id)
            known = self._markers.get(text)
            if known not in (None, token_id):
                raise ToklabError(f"{text!r} is listed with ids {known} and {token_id}; keep one.")
            is_taken = token_id in self.names or self._in_model(token_id)
            if known is None and is_taken and self.model_id(text) != token_id:
                raise ToklabError(
                    f"{text!r} is listed with id {token_id}, which belongs to "
                    f"{self.piece(token_id).decode(errors='backslashreplace')!r}. The first free "
                    f"id is {self.size}."
                )
            if special:
                specials[text] = added.pop(text, token_id)
            elif text not in specials:
                added[text] = token_id
        if (specials, added) == (self.special_tokens, self.added_tokens):
            return self
        return self._changed(special_tokens=specials, added_tokens=added)

    def with_layer(
        self,
        special_tokens: Mapping[str, int],
        added_tokens: Mapping[str, int],
        strip_left: frozenset[str] = frozenset(),
        strip_right: frozenset[str] = frozenset(),
    ) -> Self:
        """A copy with exactly these tokens over the model. The caller vouches for their ids."""
        return self._changed(
            special_tokens=special_tokens,
            added_tokens=added_tokens,
            strip_left=strip_left,
            strip_right=strip_right,
        )

    def with_frame(self, bos: str | None, eos: str | None) -> Self:
        """A copy that has transformers put these special tokens around each text."""
        return self if (bos, eos) == self._around else self._changed(_around=(bos, eos))

    def with_frame_token(self, old: str, new: str) -> Self:
        return self.with_frame(*(new if token == old else token for token in self._around))

    def frame(self, pair: bool) -> list[int | str]:
        bos, eos = ([self.special_tokens[text]] if text else [] for text in self._around)
        return [part for name in super().frame(pair) for part in (*bos, name, *eos)]

    def _changed(self, **changes: object) -> Self:
        """A copy that shares the model, and forgets what was derived from the layer."""
        edited = object.__new__(type(self))
        for name, value in vars(self).items():
            is_derived = isinstance(getattr(type(self), name, None), cached_property)
            if name.startswith("model_") or not is_derived:
                vars(edited)[name] = value
        vars(edited).update(changes)
        return edited

    @cached_property
    def _json(self) -> str:
        spec = {"version": "1.0", **self.model_spec()}
        if framing := specs.frame_processor(*self._around, self.special_tokens):
            spec["post_processor"] = framing
        entries = [
            specs.added_entry(
                text,
                token_id,
                text in self.special_tokens,
                normalized=False,
                lstrip=text in self.strip_left,
                rstrip=text in self.strip_right,
            )
            for token_id, text in self.names.items()
        ]
        return specs.dump(specs.with_added(spec, entries))

    def write(self, folder: Path) -> dict[str, Any]:
        framed = zip(["add_bos_token", "add_eos_token"], self._around, strict=True)
        return super().write(folder) | {key: True for key, text in framed if text}

    def tokenizer_json(self) -> str:
        return self._json
