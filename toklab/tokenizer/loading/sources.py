"""From whatever the user names to a Tokenizer."""

import os
import re
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import KW_ONLY, dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from typing_extensions import TypeAliasType

from toklab.core.errors import ToklabError, message_of, native_failures
from toklab.core.findings import Failure
from toklab.core.messages import Option
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS
from toklab.tokenizer.internals import edited, engine_of
from toklab.tokenizer.loading import places
from toklab.tokenizer.loading.live import library_of, open_live
from toklab.tokenizer.presets import Tokens, listed
from toklab.tokenizer.settings import Access, Origin
from toklab.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    import sentencepiece
    import tiktoken
    import tokenizers
    import transformers

    _Live: TypeAlias = (
        transformers.PreTrainedTokenizerBase
        | tokenizers.Tokenizer
        | tiktoken.Encoding
        | sentencepiece.SentencePieceProcessor
    )

TokenizerSource = TypeAliasType(
    "TokenizerSource", "str | os.PathLike[str] | Tokenizer | LoadRequest | _Live"
)
"""Whatever `load` takes: a name, a Hub id, a path, a Tokenizer or another library's tokenizer."""

TokenizerSources = TypeAliasType(
    "TokenizerSources",
    "TokenizerSource | Iterable[TokenizerSource] | Mapping[str, TokenizerSource]",
)
"""One source, several, or `{name: source}`."""

_LABELLED = re.compile(r"(?P<name>[^=?]+)=(?P<source>.+)")


@dataclass(frozen=True)
class LoadRequest:
    """A source with the options to load it with."""

    source: Any
    _: KW_ONLY
    pattern: str | None = None
    special_tokens: Tokens | Mapping[str, int] | None = None
    name: str | None = None
    access: Access = field(default_factory=Access)


class Loaded(NamedTuple):
    tokenizers: list[Tokenizer]
    failures: tuple[Failure, ...]


def load(
    source: TokenizerSource,
    *,
    pattern: str | None = None,
    special_tokens: Tokens | Mapping[str, int] | None = None,
    name: str | None = None,
    token: str | bool | None = None,
) -> Tokenizer:
    """Load a tokenizer of any format. Only tokenizer files are downloaded, and no code is run.

    Args:
        source: A name such as "qwen3" or "gpt-4o"; a Hub id ("org/name", "org/name/folder",
            "org/name@revision") or address; a folder or a file; "bytes", "tiktoken:o200k_base",
            "ollama:NAME" or "tokenmonster:NAME"; or a live transformers, tokenizers, tiktoken,
            sentencepiece or tokenmonster object. "NAME=SOURCE" sets the name, as `name` does.
        pattern: What splits text, for a rank file that toklab does not know by its content:
            "gpt2", "cl100k", "o200k", "llama3", "qwen", "kimi", "fish" or a regex.
        special_tokens: Tokens to add: a list of texts and TokenRanges, a `{text: id}` map, or a
            preset such as "fish".
        name: What tables and plots call it. The default is the source.
        token: For private and gated Hub repos. None is the stored one, and False is none.

    >>> load("bytes").encode("é")
    [195, 169]
    """
    if not isinstance(source, LoadRequest):
        source = LoadRequest(
            source,
            pattern=pattern,
            special_tokens=special_tokens,
            name=name,
            access=Access(token=token),
        )
    tok = _open(source)
    if source.special_tokens is not None:
        _check_not_taken_for_qwen(tok, source)
        tok = _with_special_tokens(tok, source.special_tokens)
    return tok.with_name(source.name) if source.name else tok


def load_all(sources: Any) -> Loaded:
    """Load one source, a list of them, or `{name: source}`, each under a name of its own.

    A source may be a function that returns one. Those that fail come back as failures, unless
    all do.
    """
    sources = getattr(sources, "_sources", sources)  # a lab, which loads each entry on demand
    if isinstance(sources, Mapping):
        named = [(str(name), source) for name, source in sources.items()]
    elif (
        isinstance(sources, Iterable)
        and not isinstance(sources, str | bytes)
        and not library_of(sources)
    ):
        named = [("", source) for source in sources]
    else:
        named = [("", sources)]
    if not named:
        raise ToklabError('No tokenizer was given. Name at least one, such as "bytes".')
    if sum(not isinstance(source, Tokenizer) for _, source in named) > 1:
        # Threads that import a package and its submodule at once can each see the other's half.
        import_module("toklab.tokenizer.formats.tiktoken.openai")
        labels = [_label(getattr(source, "source", source)) for _, source in named]
        if any("/" in label and not places.is_path(label, Access()) for label in labels):
            import_module("toklab.tokenizer.loading.repos")  # slow, so only where it is likely
        pool = ThreadPoolExecutor(8)  # downloads overlap
        try:
            outcomes = list(pool.map(_attempt, named))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    else:
        outcomes = list(map(_attempt, named))
    failures = tuple(outcome for outcome in outcomes if isinstance(outcome, Failure))
    if len(failures) == len(outcomes):
        raise _none_loaded(failures)
    unique: dict[str, Tokenizer] = {}
    for tok in outcomes:
        if isinstance(tok, Tokenizer):
            name, copies = tok.name, 1
            while name in unique:
                copies += 1
                name = f"{tok.name} ({copies})"
            unique[name] = tok if name == tok.name else tok.with_name(name)
    return Loaded(list(unique.values()), failures)


def _none_loaded(failures: tuple[Failure, ...]) -> ToklabError:
    if len(failures) == 1:
        return ToklabError(failures[0].message)
    parts = ["No tokenizer loaded."]
    for failure in failures:
        names_itself = failure.message.startswith(
            (f"{failure.tokenizer} ", f"{failure.tokenizer}/")
        )
        parts += ["\n" if names_itself else f"\n{failure.tokenizer}: ", failure.message]
    return ToklabError(*parts)


def _attempt(named: tuple[str, Any]) -> Tokenizer | Failure:
    name, source = named
    try:
        tok = load(source() if callable(source) and not library_of(source) else source)
    except ToklabError as error:
        request = source if isinstance(source, LoadRequest) else LoadRequest(source)
        label, _ = split_label(request.source, request.access)
        return Failure(name or request.name or label or _label(request.source), message_of(error))
    return tok.with_name(name) if name and name != tok.name else tok


def _label(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    return str(
        getattr(source, "name_or_path", None)
        or getattr(source, "name", None)
        or type(source).__name__
    )


def split_label(source: Any, access: Access | None = None) -> tuple[str | None, Any]:
    """The two parts of `NAME=SOURCE`. A path that exists has no label, whatever it is called."""
    found = _LABELLED.fullmatch(source) if isinstance(source, str) else None
    if found is None or places.is_path(source, access or Access()):
        return None, source
    return found["name"].strip(), found["source"].strip()


def _open(request: LoadRequest) -> Tokenizer:
    label, source = split_label(request.source, request.access)
    if isinstance(source, Tokenizer):
        return source
    if isinstance(source, os.PathLike):
        return places.open_local(_label(source), request.pattern, request.access)
    if isinstance(source, str):
        tok = places.open_text(source, request.pattern, request.access)
        return tok.with_name(label) if label else tok
    return _from_live(source)


def _from_live(source: Any) -> Tokenizer:
    library = library_of(source)
    with native_failures(f"Cannot read this {type(source).__name__}"):
        name, opened = open_live(source)
    history = opened.history or (f"Taken from a {library} object.",)
    return Tokenizer(opened.engine, opened.settings, Origin(name, history=history))


def _check_not_taken_for_qwen(tok: Tokenizer, request: LoadRequest) -> None:
    """Fish Speech's rank file is Qwen's, so by its content it would get Qwen's pattern."""
    is_fish = isinstance(request.special_tokens, str) and request.special_tokens == "fish"
    if is_fish and not request.pattern and engine_of(tok).pattern == PATTERNS["qwen"]:
        raise ToklabError(
            "Fish Speech splits text by a pattern of its own, which its rank file does not hold. "
            "Give ",
            Option("pattern", python='pattern="fish"', cli="--pattern fish"),
            ".",
        )


def _with_special_tokens(tok: Tokenizer, tokens: Tokens | Mapping[str, int]) -> Tokenizer:
    if isinstance(tokens, Mapping):
        texts = listed(list(tokens))
        ids = [n.item() if hasattr(n, "item") else n for n in tokens.values()]  # from numpy
        engine = engine_of(tok).with_placed(dict(zip(texts, ids, strict=True)), special=True)
        return edited(tok, f"Placed {len(texts):,} special tokens at given ids.", engine=engine)
    if isinstance(tokens, str) and tokens.isalpha():
        return tok.add_special_tokens(preset=tokens)
    return tok.add_special_tokens(tokens)
