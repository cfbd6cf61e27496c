"""The interface that each tokenizer format implements."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import toklab
from toklab.core.cache import WORTH_CACHING, cached
from toklab.core.findings import Finding
from toklab.core.tokens import Kind, Span, is_whole
from toklab.tokenizer.settings import Settings
from toklab.tokenizer.splitting.split_points import SplitPoints
from toklab.tokenizer.transformers_api import transformers

if TYPE_CHECKING:
    from toklab.tokenizer.formats.huggingface.spellings import Notation

T = TypeVar("T")

Allowed = frozenset[str] | None
"""The special tokens to recognise in a text; None is all of them. The rest is plain text."""

MAX_ID = 9_999_999
"""Tables are indexed by id, so an absurd id in a small file would exhaust memory."""


class Alignment(NamedTuple):
    """Ids with their spans, in code points of the original text.

    Starts never decrease. Tokens that share a character all include it in their span. `dropped`
    holds characters that vanished, in whole or in part, because the vocabulary has neither a
    token for them nor an unknown token. What normalisation removes is not among them.
    """

    ids: list[int]
    spans: list[Span]
    dropped: list[Span]


def compact(ids: list[int]) -> Sequence[int]:
    """Distinct ascending ids, as a range if they have no gaps."""
    return range(ids[0], ids[-1] + 1) if ids and ids[-1] - ids[0] == len(ids) - 1 else ids


class Engine(ABC):
    """An immutable vocabulary and its algorithm. It pickles, and threads may share it.

    Texts given to an engine are well formed (see `tokens.well_formed`), and no method adds BOS or
    EOS. A failure is a ToklabError. The defaults below are the safe ones: an engine that declares
    nothing is only slower.
    """

    family: str  # a label for people, such as "tiktoken"; code asks for a capability instead
    model: str  # "BPE", "WordPiece", "Unigram", "WordLevel", "TokenMonster", "bytes"
    special_tokens: Mapping[str, int]
    added_tokens: Mapping[str, int]  # ordinary tokens, matched whole before the model runs
    unknown_id: int | None = None
    findings: tuple[Finding, ...] = ()  # noticed on loading; the audit reports them

    library: str | None = None
    """The package that does the encoding. Its version goes into signatures."""
    skeleton: Any = None
    """Set for a `tokenizer.json`: a `tokenizers.Tokenizer` with its normalizer, pre-tokenizer,
    decoder and model options, but maybe not its vocabulary. See `HuggingFaceEngine` for the rest.
    """
    backend: Any = None
    """The same with the whole vocabulary, which can take seconds to build."""
    ranks: Mapping[bytes, int] | None = None
    """Set if the ids of `encode_ordinary` spell a text byte for byte: each token's id."""
    pattern: str | None = None
    """The regex that splits text before `ranks` apply."""
    notation: "Notation | None" = None
    """How spellings stand for bytes, where a tokenizer.json could say the same."""
    sentencepiece_model: bytes | None = None
    """The `.model` file, if SentencePiece encodes."""
    ids_are_bytes: ClassVar[bool] = False
    """Whether ordinary ids are a text's UTF-8 bytes, so that encoding needs no working memory."""
    invents_roles: ClassVar[bool] = False
    """Whether the format names no roles, so that toklab gives one token all of them."""

    @property
    def split_points(self) -> SplitPoints | None:
        """Where a text can be split without changing its ids; None if no such place is known."""
        return None

    @property
    def decodes_by_piece(self) -> bool:
        """Whether a text round-trips exactly when its parts between split points do."""
        return True

    @property
    def splits_characters(self) -> bool:
        """Whether a token may hold part of a character."""
        return True

    @property
    def converts_exactly(self) -> bool:
        """Whether what `write` writes must give the same ids on every text."""
        return True

    @property
    @abstractmethod
    def ids(self) -> Sequence[int]:
        """Every id in use, ascending, special ones included."""

    @property
    @abstractmethod
    def base_size(self) -> int:
        """How many tokens the model itself has, without those added on top."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A SHA-256 hex digest of everything that decides the ids."""

    @abstractmethod
    def piece(self, token_id: int) -> bytes:
        """The bytes that an id in use stands for in running text; a special token's own text."""

    @abstractmethod
    def spelling(self, token_id: int) -> str:
        """How the format writes the token: `Ġcat`, `▁cat`, `##s`, `<0xE4>`."""

    @abstractmethod
    def encode(self, text: str, allowed: Allowed = None) -> list[int]: ...

    @abstractmethod
    def align(self, text: str, allowed: Allowed = None) -> Alignment: ...

    @abstractmethod
    def align_guarded(self, text: str, guarded: Sequence[Span]) -> Alignment:
        """Like `align`, but special-token text that touches a `guarded` span is plain text."""

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """The text of ids that are in use, special tokens included, with no clean-up."""

    @abstractmethod
    def with_tokens(self, texts: Sequence[str], *, special: bool) -> Self:
        """A copy with `texts` added. New ones take ids after the highest; no id changes."""

    @abstractmethod
    def with_placed(self, tokens: Mapping[str, int], *, special: bool) -> Self:
        """A copy with added tokens at exactly these ids; a ToklabError if an id is taken."""

    @abstractmethod
    def tokenizer_json(self) -> str:
        """A `tokenizer.json` with the same ids; a ToklabError if the format has none."""

    @property
    def model_fingerprint(self) -> str:
        """A hash of the model's own vocabulary, which adding tokens usually leaves as it is."""
        return self.fingerprint

    def derived(self, kind: str, derive: Callable[[], T], *, of_model: bool = False) -> T:
        """What `derive` gives, kept in the disk cache if the vocabulary is large.

        With `of_model`, it depends on the model alone, and is shared with edited copies.
        Change `kind` whenever `derive` changes.
        """
        if self.base_size < WORTH_CACHING:
            return derive()
        library = getattr(sys.modules.get(self.library or ""), "__version__", "")
        source = self.model_fingerprint if of_model else self.fingerprint
        return cached(kind, f"{source} {toklab.__version__} {library} {sys.version}", derive)

    def warm_up(self) -> None:  # noqa: B027
        """Build now what many calls would have built on the way, so that none of them is slow."""

    def encode_ordinary(self, text: str) -> list[int]:
        """The ids of a text that holds no special or added token."""
        return self.encode(text)

    def encode_batch(self, texts: Sequence[str], allowed: Allowed = None) -> list[list[int]]:
        return [self.encode(text, allowed) for text in texts]

    def align_batch(self, texts: Sequence[str], allowed: Allowed = None) -> list[Alignment]:
        return [self.align(text, allowed) for text in texts]

    def decode_batch(self, batch: Iterable[Sequence[int]]) -> list[str]:
        return [self.decode(ids) for ids in batch]

    def decode_skipping_special(self, ids: Sequence[int]) -> str:
        return self.decode([token_id for token_id in ids if token_id not in self.special_ids])

    def frame(self, pair: bool) -> list[int | str]:
        """What transformers puts around one text or a pair: ids, with "A" and "B" for the texts."""
        return ["A", "B"] if pair else ["A"]

    def with_frame_token(self, old: str, new: str) -> Self:
        """A copy whose `frame` has the special token `new` wherever it had `old`."""
        return self

    def for_export(self, settings: Settings) -> tuple[Self, Settings]:
        """The engine and settings to hand to transformers, with the format's default roles."""
        return self, settings

    def write(self, folder: Path) -> dict[str, Any]:
        """Write the vocabulary files; return the `tokenizer_config.json` keys that open them."""
        self.write_json(folder / "tokenizer.json")
        # A model's own class would rebuild the pipeline and can change ids. This one reads the
        # file as it is, in transformers 4 and 5.
        return {"tokenizer_class": "PreTrainedTokenizerFast"}

    def write_json(self, path: Path) -> None:
        path.write_bytes(self.tokenizer_json().encode())

    def transformers_class(self) -> Any:
        """The class whose `from_pretrained` opens what `write` wrote."""
        return transformers().PreTrainedTokenizerFast

    @cached_property
    def size(self) -> int:
        """The highest id + 1."""
        return self.ids[-1] + 1

    @cached_property
    def id_set(self) -> Collection[int]:
        """`ids`, for quick tests of membership."""
        return self.ids if isinstance(self.ids, range) else frozenset(self.ids)

    @cached_property
    def special_ids(self) -> frozenset[int]:
        return frozenset(self.special_tokens.values())

    @cached_property
    def spellings(self) -> Mapping[int, str]:
        """`spelling` of every id, ascending."""
        return dict(zip(self.ids, map(self.spelling, self.ids), strict=True))

    @cached_property
    def pieces(self) -> Mapping[int, bytes]:
        """`piece` of every ordinary token: all ids but the special ones and the unknown."""
        skipped = self.special_ids | {self.unknown_id}
        return {token_id: self.piece(token_id) for token_id in self.ids if token_id not in skipped}

    @cached_property
    def partial_ids(self) -> Sequence[int]:
        """The ids whose bytes are not whole characters, ascending."""
        return (
            self.derived("partial-ids-1", self._find_partial_ids) if self.splits_characters else ()
        )

    def _find_partial_ids(self) -> list[int]:
        return [i for i, piece in self.pieces.items() if not (piece.isascii() or is_whole(piece))]

    def kind(self, token_id: int) -> Kind:
        if token_id == self.unknown_id:
            return Kind.UNKNOWN
        if token_id in self.special_ids:
            return Kind.SPECIAL
        piece = self.piece(token_id)
        if not piece:
            return Kind.MARKER
        return Kind.TEXT if is_whole(piece) else Kind.PARTIAL
