"""The special tokens of several tokenizers, side by side."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from toklab.core.errors import ToklabError, message_of
from toklab.core.findings import Failure
from toklab.core.tokens import Kind, well_formed
from toklab.features.finetune.special.result import (
    MarkerIds,
    Piece,
    SpecialSet,
    SpecialTokens,
    TokenRange,
)
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import engine_of, exported, settings_of
from toklab.tokenizer.loading.sources import TokenizerSources, load_all
from toklab.tokenizer.settings import STANDARD_ROLES
from toklab.tokenizer.tokenizer import Tokenizer

_NUMBERED = re.compile(r"(.*?)([0-9]{1,12}(?:\.[0-9]{1,6})?)([^0-9]*)", re.DOTALL)
_LEAST_FOLDED = 4
_LONGEST_FOLDED = 200


def special_tokens(
    tokenizers: TokenizerSources, *, markers: str | Iterable[str] = ()
) -> SpecialTokens:
    """One table of the tokenizers' special tokens and roles.

    Args:
        tokenizers: A tokenizer or a source, or a list or a `{name: source}` mapping of them.
        markers: Texts to encode with each, both with special tokens parsed and as plain text.
    """
    if not isinstance(markers, Iterable):
        raise ToklabError(f"markers is {markers!r}. Pass a text or a list of texts.")
    texts = [well_formed(text) for text in ([markers] if isinstance(markers, str) else markers)]
    loaded = load_all(tokenizers)
    columns, failures = [], list(loaded.failures)
    for tokenizer in loaded.tokenizers:
        try:
            columns.append(_column(tokenizer, list(dict.fromkeys(filter(None, texts)))))
        except ToklabError as error:
            failures.append(Failure(tokenizer.name, message_of(error)))
    return SpecialTokens(tuple(columns), tuple(failures))


def _column(tokenizer: Tokenizer, markers: Sequence[str]) -> SpecialSet:
    engine, given = engine_of(tokenizer), dict(settings_of(tokenizer).roles)
    if engine.unknown_id is not None:
        given.setdefault("unk_token", engine.spelling(engine.unknown_id))
    order = [role for role in STANDARD_ROLES if role in given]
    order += [role for role in given if role not in STANDARD_ROLES]
    named, saved = set(given.values()), engine_of(exported(tokenizer))
    others = {text: i for text, i in engine.special_tokens.items() if text not in named}
    return SpecialSet(
        tokenizer.name,
        len(engine.special_tokens),
        {role: _role(engine, role, given[role]) for role in order},
        tuple(sorted(_folded(others), key=lambda entry: min(entry.id, entry.last_id))),
        _pieces(saved, saved.frame(False)),
        _pieces(saved, saved.frame(True)),
        tuple(
            MarkerIds(
                marker,
                _pieces(engine, engine.encode(marker)),
                _pieces(engine, engine.encode(marker, frozenset())),
            )
            for marker in markers
        ),
    )


def _role(engine: Engine, role: str, text: str) -> Piece:
    token_id = engine.special_tokens.get(text, engine.added_tokens.get(text))
    if token_id is None and role == "unk_token":
        token_id = engine.unknown_id
    return Piece(text, token_id)


def _pieces(engine: Engine, items: Iterable[int | str]) -> tuple[Piece, ...]:
    return tuple(
        Piece(item, None, Kind.TEXT)
        if isinstance(item, str)
        else Piece(_label(engine, item), item, engine.kind(item))
        for item in items
    )


def _label(engine: Engine, token_id: int) -> str:
    return engine.piece(token_id).decode(errors="backslashreplace") or engine.spelling(token_id)


def _folded(tokens: Mapping[str, int]) -> Iterator[TokenRange]:
    families: dict[tuple[str, str], list[tuple[float, str]]] = defaultdict(list)
    for text, token_id in tokens.items():
        if len(text) <= _LONGEST_FOLDED and (match := _NUMBERED.fullmatch(text)):
            families[match[1], match[3]].append((float(match[2]), text))
        else:
            yield TokenRange(text, token_id, 1, text, token_id)
    for family in families.values():
        texts = [text for _, text in sorted(family)]
        if len(texts) >= _LEAST_FOLDED:
            yield TokenRange(texts[0], tokens[texts[0]], len(texts), texts[-1], tokens[texts[-1]])
        else:
            yield from (TokenRange(text, tokens[text], 1, text, tokens[text]) for text in texts)
