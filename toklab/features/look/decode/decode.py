"""Turn ids into text, and check that the text would give the same ids."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import Any

from toklab.core.tokens import Kind
from toklab.features.look.decode.ids import IdRow, parse_ids
from toklab.features.look.decode.result import DecodedSequence, DecodedToken, Decoding
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.loading.sources import TokenizerSource, load
from toklab.tokenizer.tokenizer import Tokenizer

_IGNORE_INDEX = -100
_NO_TOKENS = ("ignored", "invalid", "omitted")
_SHOWN_IDS = 8


def decode(tokenizer: TokenizerSource, ids: str | Iterable[Any]) -> Decoding:
    """Show `ids` token by token. Unlike `Tokenizer.decode`, this marks ids that are no tokens.

    Args:
        tokenizer: Whatever `load` takes.
        ids: A list, a batch, a tensor, a BatchEncoding, or any of them as a log prints it.

    >>> decoded = decode("bytes", "tensor([[-100, 104, 105]])")
    >>> decoded.text, list(decoded.table.kind)
    ('hi', ['ignored', 'text', 'text'])
    """
    parsed = parse_ids(ids)
    tok = load(tokenizer)
    sequences = tuple(_sequence(tok, row) for row in parsed.rows)
    return Decoding(tok.name, sequences, tuple(parsed.notes))


def _sequence(tok: Tokenizer, row: IdRow) -> DecodedSequence:
    tokens = tuple(map(cache(partial(_token, engine_of(tok))), row.ids))
    text = tok.decode(_ids([token for token in tokens if token.kind not in _NO_TOKENS]))
    difference = next(_differences(tok, tokens), None)
    notes = [*_notes_on_marked(tok, tokens), *filter(None, [difference])]
    return DecodedSequence(row.name, text, tokens, difference is None, tuple(notes))


def _token(engine: Engine, token_id: int | None) -> DecodedToken:
    if token_id is None:
        return DecodedToken(None, "omitted")
    if token_id == _IGNORE_INDEX:
        return DecodedToken(token_id, "ignored")
    place = bisect_left(engine.ids, token_id)
    if place == len(engine.ids) or engine.ids[place] != token_id:
        return DecodedToken(token_id, "invalid")
    text = engine.piece(token_id).decode(errors="backslashreplace")
    return DecodedToken(token_id, engine.kind(token_id).value, text, engine.spelling(token_id))


def _notes_on_marked(tok: Tokenizer, tokens: Sequence[DecodedToken]) -> Iterator[str]:
    if ignored := sum(token.kind == "ignored" for token in tokens):
        yield f"-100 marks a position that the loss ignores: {ignored:,} of {len(tokens):,} here."
    if invalid := list(dict.fromkeys(_ids([t for t in tokens if t.kind == "invalid"]))):
        yield (
            f"{tok.name} has no token for {_listed(invalid)}; its highest id is "
            f"{engine_of(tok).ids[-1]}. Were the ids made by another tokenizer?"
        )
    if any(token.kind == "omitted" for token in tokens):
        yield "Some ids were printed as “...”. Print the tensor's tolist() to get them all."


def _differences(tok: Tokenizer, tokens: Sequence[DecodedToken]) -> Iterator[str]:
    """A note for each place where the text would encode to other ids."""
    for start, run in _runs(tokens, 0, between=_NO_TOKENS):
        if _reencoded(tok, run) == _ids(run):
            continue
        # A BOS is added beside the text, not parsed from it, so try the text between them too.
        for position, part in _runs(run, start, between=(Kind.SPECIAL,)):
            again = _reencoded(tok, part)
            if again != _ids(part):
                yield _difference(position, _ids(part), again)


def _runs(
    tokens: Sequence[DecodedToken], start: int, between: tuple[str, ...]
) -> Iterator[tuple[int, list[DecodedToken]]]:
    """Each stretch of tokens between those of some kinds, with its position."""
    for is_gap, group in groupby(tokens, key=lambda token: token.kind in between):
        run = list(group)
        if not is_gap:
            yield start, run
        start += len(run)


def _reencoded(tok: Tokenizer, tokens: Sequence[DecodedToken]) -> list[int]:
    return tok.encode(tok.decode(_ids(tokens)))


def _difference(start: int, given: list[int], again: list[int]) -> str:
    """Names the ids that differ, without those at the start and the end that agree."""
    most = min(len(given), len(again)) - 1
    head = next((n for n in range(most) if given[n] != again[n]), max(most, 0))
    tail = next((n for n in range(most - head) if given[~n] != again[~n]), max(most - head, 0))
    these, those = given[head : len(given) - tail], again[head : len(again) - tail]
    return (
        f"The text would encode to other ids: from position {start + head:,}, {_listed(these)} "
        f"would be {_listed(those)}."
    )


def _ids(tokens: Sequence[DecodedToken]) -> list[int]:
    return [token.id for token in tokens if token.id is not None]


def _listed(ids: list[int]) -> str:
    more = ", …" if len(ids) > _SHOWN_IDS else ""
    return f"[{', '.join(map(str, ids[:_SHOWN_IDS]))}{more}]"
