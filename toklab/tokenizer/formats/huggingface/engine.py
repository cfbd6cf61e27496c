"""Tokenizers defined by a `tokenizer.json`: BPE, WordPiece, Unigram and WordLevel."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import tokenizers

from toklab.core.errors import ToklabError, native_failures
from toklab.core.findings import Finding
from toklab.core.tokens import Span, is_whole
from toklab.tokenizer.engine import Alignment, Allowed, Engine, compact
from toklab.tokenizer.formats.huggingface import adding, offsets, specs
from toklab.tokenizer.formats.huggingface.diagnosis import why_invalid
from toklab.tokenizer.formats.huggingface.dropping import Drops
from toklab.tokenizer.formats.huggingface.findings import shared_ids, stored_limits
from toklab.tokenizer.formats.huggingface.spellings import Notation, steps
from toklab.tokenizer.formats.huggingface.split_points import find_split_points, is_local_decoder
from toklab.tokenizer.formats.prefix_space import flagging
from toklab.tokenizer.probes import LOAD_PROBE
from toklab.tokenizer.splitting.added_tokens import touches
from toklab.tokenizer.splitting.split_points import SplitPoints

if TYPE_CHECKING:
    from toklab.tokenizer.formats.huggingface.library import Reader

_ENCODING = "The tokenizers library could not encode the text"
_PLACES = {"A": 2**31, "B": 2**31 + 1}


class HuggingFaceEngine(Engine):
    """The vocabulary is held as arrays. The library's whole model is built only for much text."""

    family = "Hugging Face"
    library = "tokenizers"
    notation: Notation

    def __init__(
        self, text: str | bytes, load_findings: tuple[Finding, ...] = (), path: Path | None = None
    ) -> None:
        # These import NumPy, which the other formats load without.
        from toklab.tokenizer.formats.huggingface.file import TokenizerFile
        from toklab.tokenizer.formats.huggingface.library import Library

        # As a str, one emoji in the vocabulary would make this four times as large.
        self._file = TokenizerFile(text.encode() if isinstance(text, str) else text, path)
        self._library, self._load_findings = Library(self._file), load_findings
        self.outline, self.arrays = self._file.outline, self._file.vocabulary
        self.skeleton = self._library.skeleton
        model = self.skeleton.model
        self.model = type(model).__name__
        self.stages = {
            name: list(steps(json.loads(stage.__getstate__()))) if stage is not None else []
            for name in ("normalizer", "pre_tokenizer", "decoder")
            for stage in [getattr(self.skeleton, name)]
        }
        self.notation = Notation.of(model, [s for stage in self.stages.values() for s in stage])
        self.added = dict(sorted(self._library.added.items()))
        """The library's `AddedToken` of each added id, special or not."""
        self.special_tokens = {t.content: i for i, t in self.added.items() if t.special}
        self.added_tokens = {t.content: i for i, t in self.added.items() if not t.special}
        if self.model == "Unigram":
            self.unknown_id = self.outline["model"].get("unk_id")
        elif model.unk_token is not None:
            self.unknown_id = self.arrays.id_of(model.unk_token)
        drops = self.model == "BPE" and model.unk_token is None
        self.drops = Drops(self._file, self.skeleton.normalizer, self.notation) if drops else None
        self._last_disguise: tuple[object, tuple[Engine, dict[str, str]]] | None = None

    @classmethod
    def from_json(cls, text: str | bytes, path: Path | None = None) -> Self:
        """Validate and test-encode, and clear the settings that would distort every count."""
        try:
            with native_failures("tokenizers refused it"):
                engine = cls(text, path=path)
        except ToklabError as error:
            if error.__cause__ is None:  # toklab's own check, which names the fault
                raise
            raise ToklabError(f"This is not a valid tokenizer.json: {why_invalid(text)}") from error
        if load_findings := stored_limits(engine.skeleton):
            limits = {"truncation": None, "padding": None}
            if engine.outline["model"].get("dropout"):
                model = engine.spec["model"] | {"dropout": None}
                engine = cls(specs.dump(engine.spec | limits | {"model": model}), load_findings)
            else:
                engine = cls(engine._file.changed(limits), load_findings)
        if not engine.base_size and not engine.added:
            raise ToklabError("The tokenizer has no tokens. Train it before loading it.")
        engine._try_out()
        return engine

    def _try_out(self) -> None:
        """Some faults show only on encoding, and then as a panic."""
        unknown = getattr(self.skeleton.model, "unk_token", None)
        part, remedy = "model", "Download or save it again."
        if self.unknown_id is None and (unknown or self.model == "Unigram"):
            remedy = f"Add its unknown token{f' {unknown!r}' if unknown else ''} to the vocabulary."
        try:
            with native_failures("tokenizers failed"):
                reader = self._library.reader_of([LOAD_PROBE])
                self._library.decode_batch([reader.ids(reader.tokenizer.encode(LOAD_PROBE))])
                part, remedy = "post_processor", "List each token that it adds in special_tokens."
                self.frame(pair=True)
                self.frame(pair=False)
        except ToklabError as error:
            raise ToklabError(f"The tokenizer's {part} fails on a test text. {remedy}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._file.data, self._load_findings)

    @property
    def backend(self) -> tokenizers.Tokenizer:
        with native_failures("The tokenizers library could not build the model"):
            return self._library.whole().tokenizer

    def library_scores(self) -> Any:
        """An array of a Unigram model's scores, bit for bit as the library holds them."""
        return self.derived("library-scores", self._library.scores, of_model=True)

    def warm_up(self) -> None:
        self.backend  # noqa: B018

    @cached_property
    def spec(self) -> specs.Spec:
        """The whole file, which is slow to parse. `outline` has all but the vocabulary."""
        return self._file.spec()

    def with_outline(self, **changes: Any) -> Self:
        """A copy with another `decoder`, `pre_tokenizer` or other top-level value but `model`."""
        edited = self.from_json(self._file.changed(changes))
        edited._load_findings = self._load_findings
        return edited

    @cached_property
    def split_points(self) -> SplitPoints | None:
        return self.derived("split-points-5", lambda: (find_split_points(self),))[0]

    @property
    def decodes_by_piece(self) -> bool:
        return all(map(is_local_decoder, self.stages["decoder"]))

    @property
    def splits_characters(self) -> bool:
        return self.notation.byte_level or self.notation.byte_fallback

    def tokenizer_json(self) -> str:
        return self._file.data.decode()

    def write_json(self, path: Path) -> None:
        path.write_bytes(self._file.data)

    @cached_property
    def fingerprint(self) -> str:
        return self._file.sha256()

    @property
    def model_fingerprint(self) -> str:
        return self._file.model_hash

    @property
    def base_size(self) -> int:
        return len(self.arrays)

    @cached_property
    def ids(self) -> Sequence[int]:
        if self.arrays.is_dense:  # the library numbers added tokens on from the model's size
            return range(max(self.base_size, max(self.added, default=-1) + 1))
        return compact(sorted({*self.arrays.ids.tolist(), *self.added}))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:  # type: ignore[override]
        return (*self._load_findings, *shared_ids(self))

    def token_id(self, spelling: str) -> int | None:
        """The id of the added or model token that is spelt exactly so."""
        found = self.special_tokens.get(spelling, self.added_tokens.get(spelling))
        return self.arrays.id_of(spelling) if found is None else found

    def spelling(self, token_id: int) -> str:
        added = self.added.get(token_id)
        return added.content if added else self.arrays.spelling(token_id) or ""

    @cached_property
    def spellings(self) -> Mapping[int, str]:
        found = dict(zip(self.arrays.ids.tolist(), self.arrays.spellings(), strict=True))
        found |= {token_id: token.content for token_id, token in self.added.items()}
        return found if self.arrays.is_dense else dict(sorted(found.items()))

    @cached_property
    def pieces(self) -> Mapping[int, bytes]:
        spellings = self.spellings
        found = dict(zip(spellings, self.notation.pieces(spellings.values()), strict=True))
        found |= {token_id: self.piece(token_id) for token_id in self.added}
        for token_id in (*self.special_ids, self.unknown_id):
            found.pop(token_id, None)  # type: ignore[arg-type]
        return found

    def _find_partial_ids(self) -> list[int]:
        if self.notation.byte_level:
            return super()._find_partial_ids()
        spellings = (f"<0x{byte:02X}>" for byte in range(0x80, 0x100))
        ids = (token_id for token_id in map(self.token_id, spellings) if token_id is not None)
        return sorted(token_id for token_id in ids if not is_whole(self.piece(token_id)))

    def piece(self, token_id: int) -> bytes:
        spelling = self.spelling(token_id)
        if token_id == self.unknown_id or token_id in self.special_ids:
            return spelling.encode()
        if token_id in self.added:
            return (b" " if self.notation.starts_word else b"") + spelling.encode()
        return self.notation.piece(spelling)

    def frame(self, pair: bool) -> list[int | str]:
        """The post-processor is run on two placeholder tokens."""
        framer = tokenizers.Tokenizer(tokenizers.models.WordLevel(_PLACES, "A"))
        framer.post_processor = self._library.post_processor
        names = {token_id: name for name, token_id in _PLACES.items()}
        return [names.get(i, i) for i in framer.encode("A", "B" if pair else None).ids]

    def with_frame_token(self, old: str, new: str) -> Self:
        processor = self.outline.get("post_processor") or {}
        changed = specs.reframed(processor, old, new, self.special_tokens[new])
        return self if changed == processor else self.with_outline(post_processor=changed)

    def encode(self, text: str, allowed: Allowed = None) -> list[int]:
        return self.encode_batch([text], allowed)[0]

    def encode_batch(self, texts: Sequence[str], allowed: Allowed = None) -> list[list[int]]:
        with native_failures(_ENCODING):
            reader = self._reader_of(texts)
            batch = list(map(reader.ids, reader.tokenizer.encode_batch_fast(list(texts))))
        for index in self._with_barred_tokens(texts, batch, allowed):
            batch[index] = self._without(texts[index], allowed)[0].encode(texts[index])
        return batch

    def align(self, text: str, allowed: Allowed = None) -> Alignment:
        return self.align_batch([text], allowed)[0]

    def align_batch(self, texts: Sequence[str], allowed: Allowed = None) -> list[Alignment]:
        with native_failures(_ENCODING):
            reader = self._reader_of(texts)
            pairs = zip(texts, reader.tokenizer.encode_batch(list(texts)), strict=True)
            batch = [self._alignment(text, each, reader.ids(each)) for text, each in pairs]
        for index in self._with_barred_tokens(texts, [each.ids for each in batch], allowed):
            batch[index] = self._without(texts[index], allowed)[0].align(texts[index])
        return batch

    def _reader_of(self, texts: Sequence[str]) -> "Reader":
        # Merges reach across a dropped symbol, and make tokens that are no part of the text.
        if self._library.is_whole or (self.drops and any(map(self.drops.possible_in, texts))):
            return self._library.whole()
        return self._library.reader_of(texts)

    def align_guarded(self, text: str, guarded: Sequence[Span]) -> Alignment:
        parsed, is_guarded = self.align(text), touches(guarded)
        markers = []
        for token_id, (start, end) in zip(parsed.ids, parsed.spans, strict=True):
            if token_id in self.special_ids:
                marker = self.spelling(token_id)
                if (at := text.find(marker, start, end)) >= 0:  # the span may hold spaces too
                    markers.append((marker, (at, at + len(marker))))
                elif token_id != self.unknown_id:
                    markers.append((marker, (start, end)))
        free = [(marker, span) for marker, span in markers if not is_guarded(span)]
        if len(free) == len(markers):
            return parsed
        copy, names = self._without(text, frozenset())
        letters = list(text)
        for marker, (start, end) in free:
            if end - start == len(marker):
                letters[start:end] = names[marker]
        return copy.align("".join(letters))

    @cached_property
    def _space_id(self) -> int | None:
        space = "Ġ" if self.notation.byte_level else self.notation.space
        return self.token_id(space) if space else None

    @cached_property
    def _deletes(self) -> Callable[[str], bool] | None:
        return offsets.deletion_test(self.stages["normalizer"])

    @cached_property
    def _cut_out_first(self) -> dict[int, str]:
        return {i: token.content for i, token in self.added.items() if not token.normalized}

    def _alignment(self, text: str, encoding: tokenizers.Encoding, ids: list[int]) -> Alignment:
        if self.drops and self.drops.possible_in(text):
            aligned = self.drops.align(text, encoding)._replace(ids=ids)
        else:
            aligned = Alignment(ids, encoding.offsets, [])
        if self._deletes:
            offsets.restore_deleted_starts(text, aligned, self._deletes, self._cut_out_first)
        offsets.empty_inserted_spaces(aligned, self._space_id)
        return aligned

    def _with_barred_tokens(
        self, texts: Sequence[str], batch: Sequence[list[int]], allowed: Allowed
    ) -> list[int]:
        """The texts in which the library parsed a special token that is not allowed."""
        if allowed is None:
            return []
        barred = {i: t for t, i in self.special_tokens.items() if t not in allowed}
        unknown = None if self.unknown_id is None else barred.pop(self.unknown_id, None)
        return [
            index
            for index, (text, ids) in enumerate(zip(texts, batch, strict=True))
            if not barred.keys().isdisjoint(ids) or (unknown and unknown in text)
        ]

    def _without(self, text: str, allowed: Allowed) -> tuple[Engine, dict[str, str]]:
        """A copy whose barred special tokens are renamed to strings that `text` does not hold."""
        barred = tuple(token for token in self.special_tokens if token not in (allowed or ()))
        for attempt in range(1, 64):
            first = attempt * 997
            if not any(specs.disguise(n, len(t)) in text for n, t in enumerate(barred, first)):
                last = self._last_disguise
                if last is None or last[0] != (barred, first):
                    last = self._last_disguise = (barred, first), self._disguise(barred, first)
                return last[1]
        raise ToklabError("The text holds too many private-use characters; remove them.")

    def _disguise(self, barred: tuple[str, ...], first: int) -> tuple[Self, dict[str, str]]:
        names = {token: specs.disguise(n, len(token)) for n, token in enumerate(barred, first)}
        if all(self.arrays.id_of(token) is None for token in barred):
            added = specs.renamed_entries(self.outline.get("added_tokens") or (), names)
            return type(self)(self._file.changed({"added_tokens": added})), names

        def rename() -> bytes:
            return specs.dump(specs.renamed(self._file.spec(), names)).encode()

        which = hashlib.sha256(json.dumps(names).encode()).hexdigest()[:16]
        return type(self)(self.derived(f"disguised-1-{which}", rename)), names

    @cached_property
    def _decodes_itself(self) -> bool:
        """The byte-level decoder would read an added `čaj` as a spelling, and give `\\raj`."""
        decoder = [step["type"] for step in self.stages["decoder"]]
        foreign = not all(token.content.isascii() for token in self.added.values())
        return self.notation.byte_level and decoder == ["ByteLevel"] and foreign

    def decode(self, ids: Sequence[int]) -> str:
        return self.decode_batch([ids])[0]

    def decode_batch(self, batch: Iterable[Sequence[int]]) -> list[str]:
        if self._decodes_itself:
            return [b"".join(map(self.piece, ids)).decode(errors="replace") for ids in batch]
        with native_failures("The tokenizers library could not decode the ids"):
            return self._library.decode_batch(batch)

    def with_tokens(self, texts: Sequence[str], *, special: bool) -> Self:
        return self.with_entries({"content": text, "special": special} for text in texts)

    def with_placed(self, tokens: Mapping[str, int], *, special: bool) -> Self:
        return self.with_entries(
            {"content": text, "special": special, "id": token_id}
            for text, token_id in tokens.items()
        )

    def with_entries(self, wanted: Iterable[specs.Spec]) -> Self:
        """A copy with added tokens, each a `content` and `special`, maybe with `id` and flags."""
        entries = adding.entries_with(self, wanted)
        if entries == adding.entries_with(self, ()):
            return self
        edited = self._with_added(sorted(entries.values(), key=lambda entry: entry["id"]))
        for content, entry in entries.items():
            if edited.token_id(content) != entry["id"]:
                raise ToklabError(
                    f"{content!r} cannot have id {entry['id']}: a {self.model} model allows no "
                    "gap before it. Number the added tokens without gaps."
                )
        edited._load_findings = self._load_findings
        return edited

    def _with_added(self, entries: list[specs.Spec]) -> Self:
        outside = [entry["id"] for entry in entries if self.arrays.id_of(entry["content"]) is None]
        if outside == list(range(self.base_size, self.base_size + len(outside))):
            return self.with_outline(added_tokens=entries, **flagging(self.outline, entries))
        return self.from_json(specs.dump(specs.with_added(self.spec, entries)))
