"""The Tokenizer: one interface for every format."""

import operator
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from toklab.core.errors import ToklabError
from toklab.core.progress import Progress
from toklab.core.tokens import (
    MAX_DIGITS,
    Kind,
    RangeIds,
    Token,
    TokenRange,
    named,
    short_number,
    well_formed,
)
from toklab.tokenizer import editing
from toklab.tokenizer.engine import Alignment, Allowed, Engine
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.presets import Tokens
from toklab.tokenizer.settings import Origin, Settings
from toklab.tokenizer.splitting import chunks
from toklab.tokenizer.transformers_api import class_defaults
from toklab.tokenizer.truncation import longest_start

if TYPE_CHECKING:
    from pandas import DataFrame
    from transformers import PreTrainedTokenizerBase

    from toklab.corpus import CorpusSource
    from toklab.publish.receipt import Pushed
    from toklab.tokenizer.saving.save import Saved

Special = Literal["parse", "text"] | Collection[str]
Side = Literal["left", "right"]

_CHUNK_ABOVE = 1_000_000  # characters; a longer text is encoded in chunks, to bound memory


class Tokenizer:
    """A tokenizer of any family. Get one from `toklab.load`; every edit returns a new one.

    >>> import toklab
    >>> tok = toklab.load("bytes").add_special_tokens(eos_token="<eos>")
    >>> tok.encode("hi<eos>")
    [104, 105, 256]
    """

    def __init__(self, engine: Engine, settings: Settings, origin: Origin) -> None:
        self._engine, self._settings, self._origin = engine, settings, origin

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self._engine, self._settings, self._origin)

    def __repr__(self) -> str:
        kind = " ".join(dict.fromkeys([self.family, self.model]))
        return (
            f"<Tokenizer {self.name!r}: {kind}, {self.base_size:,} base + "
            f"{self.added_size:,} added tokens, vocab_size {self.vocab_size:,}>"
        )

    @property
    def name(self) -> str:
        return self._origin.name

    @property
    def family(self) -> str:
        """Hugging Face, tiktoken, Tekken, SentencePiece, GGUF, TokenMonster or bytes."""
        return self._engine.family

    @property
    def model(self) -> str:
        """BPE, WordPiece, Unigram, WordLevel, TokenMonster or bytes."""
        return self._engine.model

    @property
    def vocab_size(self) -> int:
        """The highest id + 1, which is how many rows an embedding matrix needs."""
        return self._engine.size

    @property
    def base_size(self) -> int:
        """How many tokens the model itself has."""
        return self._engine.base_size

    @property
    def added_size(self) -> int:
        """How many tokens, special or not, come on top of the model's."""
        return max(len(self._engine.ids) - self.base_size, 0)

    @property
    def special_tokens(self) -> dict[str, int]:
        return dict(self._engine.special_tokens)

    @property
    def added_tokens(self) -> dict[str, int]:
        """The ordinary tokens that are matched whole, before the model runs."""
        return dict(self._engine.added_tokens)

    @property
    def roles(self) -> dict[str, str]:
        """The tokens with a job, such as `{"eos_token": "</s>"}`."""
        return dict(self._settings.roles)

    @property
    def chat_template(self) -> str | None:
        """The Jinja source of the default template."""
        return self._settings.chat_templates.get("default")

    @property
    def padding_side(self) -> str:
        """Where transformers pads: as it was set, or else as the model's class does."""
        if self._settings.padding_side:
            return self._settings.padding_side
        return class_defaults(self._settings).get("padding_side", "right")

    @property
    def truncation_side(self) -> str:
        return self._settings.truncation_side or "right"

    @property
    def model_max_length(self) -> int | None:
        return self._settings.model_max_length

    def encode(self, text: str, *, special: Special = "parse") -> list[int]:
        """The ids of a text, with no BOS or EOS added.

        Args:
            text: Any text.
            special: What becomes of a special token's text. "parse" gives its id, "text" encodes
                it like any other text, and a set of special tokens parses only those.
        """
        text, allowed = well_formed(text), self._allowed(special)
        if len(text) > _CHUNK_ABOVE:
            return chunks.encode(self._engine, text, allowed)
        return self._engine.encode(text, allowed)

    def tokenize(self, text: str, *, special: Special = "parse") -> list[Token]:
        """The tokens of `text`, each with its bytes, its span in `text` and its kind.

        Args:
            text: Any text.
            special: What becomes of a special token's text, as in `encode`.
        """
        return self._tokens(self._align(well_formed(text), self._allowed(special)))

    def truncate(self, text: str, max_tokens: int, *, special: Special = "parse") -> str:
        """The longest start of `text` that encodes to at most `max_tokens` tokens.

        Args:
            text: What to shorten. The result ends on a whole character.
            max_tokens: The limit. No room is left for a BOS or EOS.
            special: As in `encode`.
        """
        encode = partial(self.encode, special=special)
        return longest_start(text, max_tokens, encode, partial(self.tokenize, special=special))

    def decode(self, ids: Iterable[int], *, skip_special_tokens: bool = False) -> str:
        """The text of `ids`. Bytes that are not whole characters become U+FFFD.

        Args:
            ids: A flat sequence of ids, such as a list or an array.
            skip_special_tokens: Leave out the text of special tokens.
        """
        try:
            numbers = list(map(operator.index, ids))
        except TypeError as error:
            raise ToklabError(f"decode takes a flat list of whole numbers: {error}.") from error
        for number in set(numbers):
            if number == -100:
                raise ToklabError(
                    "-100 is no token's id. Labels mark ignored positions with -100: leave "
                    "those out before decoding."
                )
            if number not in self._known_ids:
                shown = short_number(number).replace(",", "")
                raise ToklabError(
                    f"{self.name} has no token with id {shown} (its highest id is "
                    f"{self.vocab_size - 1:,}). Were the ids made by another tokenizer?"
                )
        if skip_special_tokens:
            return self._engine.decode_skipping_special(numbers)
        return self._engine.decode(numbers)

    def vocabulary(self) -> "DataFrame":
        """Every token in the order of its id: `id`, `spelling`, `bytes` and `kind`.

        >>> import toklab
        >>> toklab.load("bytes").vocabulary().loc[97, ["id", "bytes", "kind"]].to_dict()
        {'id': 97, 'bytes': b'a', 'kind': 'text'}
        """
        from pandas import DataFrame

        engine = self._engine
        rows = [(i, engine.spelling(i), engine.piece(i), engine.kind(i).value) for i in engine.ids]
        return DataFrame(rows, columns=["id", "spelling", "bytes", "kind"])

    def token_range(self, pattern: str | TokenRange) -> RangeIds:
        """The first id, last id and number-to-id map of tokens like `<|semantic:{i}|>`.

        Args:
            pattern: The tokens' text with `{i}` for the number, or the TokenRange that added them.
        """
        numbered = (
            pattern if isinstance(pattern, TokenRange) else TokenRange(well_formed(pattern), 1)
        )
        digits = f"([0-9]{{1,{MAX_DIGITS}}})"
        shape = re.compile(digits.join(map(re.escape, numbered.pattern.split("{i}"))))
        ids = {
            int(match[1]): token_id
            for text, token_id in (self.special_tokens | self.added_tokens).items()
            if (match := shape.fullmatch(text))
        }
        if not ids:
            raise ToklabError(
                f"{self.name} has no special or added tokens like {numbered.pattern!r}. "
                "See its special_tokens."
            )
        return RangeIds(ids[min(ids)], ids[max(ids)], dict(sorted(ids.items())))

    def add_tokens(self, tokens: Tokens) -> "Tokenizer":
        """A copy with ordinary tokens, which are matched whole wherever their text occurs.

        Args:
            tokens: Texts and TokenRanges. New ones take the ids after the highest.
        """
        return self._from(editing.with_ordinary_tokens(self._parts, tokens))

    def add_special_tokens(
        self, tokens: Tokens = (), *, preset: str | None = None, **roles: str
    ) -> "Tokenizer":
        """A copy with more special tokens. Existing ids stay.

        Args:
            tokens: Texts and TokenRanges.
            preset: A named set to add: "chatml", "fim", "roles" or "fish".
            **roles: A token for each job, as in `pad_token="<pad>"`. It is added if it is new.
        """
        return self._from(editing.with_special_tokens(self._parts, tokens, preset, roles))

    def with_chat_template(self, template: str | Path | None) -> "Tokenizer":
        """A copy with this default chat template.

        Args:
            template: Jinja source, the name of a built-in one such as "chatml", the Path of a
                file, or None to remove it.
        """
        return self._from(editing.with_chat_template(self._parts, template))

    def with_settings(
        self,
        *,
        padding_side: Side | None = None,
        truncation_side: Side | None = None,
        model_max_length: int | None = None,
    ) -> "Tokenizer":
        """A copy with the settings that are given changed. They take effect in transformers.

        Args:
            padding_side: Where padding goes: "left" or "right".
            truncation_side: Which end of a long text is cut: "left" or "right".
            model_max_length: The most tokens that the model takes.
        """
        parts = editing.with_settings(self._parts, padding_side, truncation_side, model_max_length)
        return self._from(parts)

    def with_name(self, name: str) -> "Tokenizer":
        """The same tokenizer under another name.

        Args:
            name: What tables and plots call it.
        """
        if not isinstance(name, str):
            raise ToklabError(f"A tokenizer's name is text, not {name!r}.")
        return Tokenizer(self._engine, self._settings, replace(self._origin, name=name))

    def to_transformers(self) -> "PreTrainedTokenizerBase":
        """A transformers tokenizer with the same ids, roles and templates."""
        from toklab.tokenizer.saving.save import to_transformers

        return to_transformers(self._parts)

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        format: Literal["transformers", "tiktoken", "sentencepiece", "gguf"] | None = None,
        overwrite: bool = False,
    ) -> "Saved":
        """Write the tokenizer for another library. Nothing is kept unless it reopens with its ids.

        Args:
            folder: Where to write. A path that ends in `.gguf` or `.model` is that one file.
            format: "transformers" is a folder for `AutoTokenizer`, and holds any tokenizer. It is
                the default, unless the path's ending names another. "tiktoken", "sentencepiece"
                and "gguf" add a rank file, a `.model` or a vocabulary for llama.cpp, and refuse a
                tokenizer that they cannot express.
            overwrite: Replace the file, or the tokenizer's files in a folder that is not empty.
        """
        from toklab.tokenizer.saving.export import export

        if not isinstance(folder, str | os.PathLike):
            raise ToklabError(f"{folder!r} is not a folder. Give a path to save into.")
        return export(self._parts, Path(folder).expanduser(), format, overwrite=overwrite)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool = True,
        overwrite: bool = False,
        create_pr: bool = False,
        dry_run: bool = False,
        token: str | bool | None = None,
        folder: str | os.PathLike[str] | None = None,
        corpus: "CorpusSource | None" = None,
        license: str | None = None,
        message: str | None = None,
        progress: Progress = True,
    ) -> "Pushed":
        """Publish a verified save and a model card to the Hub, in one commit.

        Args:
            repo_id: `user/name`, or a name alone for the token's own account.
            private: Who can see a new repo. If true, a push to a public repo is refused.
            overwrite: Replace the tokenizer files that the repo, or `folder`, already has.
            create_pr: Propose the change as a pull request on an existing repo.
            dry_run: Save, verify and write the card, but send nothing. With a token, it also
                looks at the repo, to say what would be replaced and removed.
            token: The Hub token. None is this machine's sign-in, and False or "" is nobody's.
            folder: Keep a copy of the files here. Without it, a failed push says where they are.
            corpus: The text that the card's figures are measured on. The default is the UDHR.
            license: The card's licence, as the Hub writes it: "mit", "apache-2.0".
            message: The commit message.
            progress: True for a bar, False for none, or a callback that may raise to cancel.
        """
        from toklab.publish.hub import push

        return push(
            self,
            repo_id,
            private=private,
            overwrite=overwrite,
            create_pr=create_pr,
            dry_run=dry_run,
            token=token,
            folder=folder,
            corpus=corpus,
            license=license,
            message=message,
            progress=progress,
        )

    @cached_property
    def _parts(self) -> Parts:
        return Parts(self._engine, self._settings, self._origin)

    def _from(self, parts: Parts) -> "Tokenizer":
        """A Tokenizer of these parts, which is this one if they are its own."""
        if parts is self._parts:
            return self
        return Tokenizer(parts.engine, parts.settings, parts.origin)

    def _edited(
        self, step: str, *, engine: Engine | None = None, settings: Settings | None = None
    ) -> "Tokenizer":
        return self._from(self._parts.edited(step, engine=engine, settings=settings))

    def _allowed(self, special: Special) -> Allowed:
        if isinstance(special, str) and special in ("parse", "text"):
            return None if special == "parse" else frozenset()
        if (
            isinstance(special, str)
            or not isinstance(special, Collection)
            or not all(isinstance(text, str) for text in special)
        ):
            raise ToklabError(
                f'special={special!r} is not a policy. Give "parse", "text", or a set of the '
                "special tokens to parse."
            )
        return frozenset(special).intersection(self._engine.special_tokens)

    def _align(self, text: str, allowed: Allowed) -> Alignment:
        if len(text) > _CHUNK_ABOVE:
            return chunks.align(self._engine, text, allowed)
        return self._engine.align(text, allowed)

    def _tokens(self, aligned: Alignment) -> list[Token]:
        cache = self._pieces_and_kinds
        for token_id in set(aligned.ids).difference(cache):
            cache[token_id] = self._engine.piece(token_id), self._engine.kind(token_id)
        found = zip(aligned.ids, map(cache.__getitem__, aligned.ids), aligned.spans, strict=True)
        rows = [(i, piece, start, end, kind) for i, (piece, kind), (start, end) in found]
        return list(named(Token, rows))

    @cached_property
    def _exported(self) -> "Tokenizer":
        """This tokenizer as transformers gets it, with its format's default roles."""
        return self._from(self._parts.exported)

    @cached_property
    def _pieces_and_kinds(self) -> dict[int, tuple[bytes, Kind]]:
        """A cache by id, filled as tokens occur."""
        return {}

    @cached_property
    def _known_ids(self) -> Collection[int]:
        ids = self._engine.ids
        return ids if isinstance(ids, range) else frozenset(ids)
