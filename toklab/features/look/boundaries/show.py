"""Where several tokenizers cut one text."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from toklab.core.errors import ToklabError, message_of
from toklab.core.findings import Failure
from toklab.core.tokens import well_formed
from toklab.features.look.boundaries.cells import cells
from toklab.features.look.boundaries.result import Boundaries, TokenRow
from toklab.features.look.boundaries.rewriting import rewritten_spans
from toklab.tokenizer.engine import Allowed
from toklab.tokenizer.internals import align, allowed_special, engine_of, tokens_of
from toklab.tokenizer.loading.sources import TokenizerSources, load_all
from toklab.tokenizer.tokenizer import Special, Tokenizer

T = TypeVar("T")


def show(tokenizers: TokenizerSources, text: str, *, special: Special = "parse") -> Boundaries:
    """The token boundaries of `text` in each tokenizer, side by side.

    Args:
        tokenizers: One source or several. One that fails is listed in the result's `failures`.
        text: The text to cut.
        special: "parse" reads `<|endoftext|>` and its like as special tokens, and "text" as
            ordinary text. A collection names the only ones to parse.

    >>> show("bytes", "né")[0].ids
    [110, 195, 169]
    """
    text = well_formed(text)
    rows, failures = for_each(tokenizers, special, lambda tok, ok: token_row(tok, text, ok))
    return Boundaries(text, tuple(rows), tuple(failures))


def for_each(
    tokenizers: TokenizerSources, special: Special, work: Callable[[Tokenizer, Allowed], T]
) -> tuple[list[T], list[Failure]]:
    """What `work` gives for each tokenizer, and those that failed; an error if all did."""
    loaded, failed = load_all(tokenizers)
    done, failures = [], list(failed)
    for tok in loaded:
        allowed = allowed_special(tok, special)
        try:
            done.append(work(tok, allowed))
        except ToklabError as error:
            failures.append(Failure(tok.name, message_of(error)))
    if not done:
        raise ToklabError("\n".join(f"{f.tokenizer}: {f.message}" for f in failures))
    return done, failures


def token_row(tok: Tokenizer, text: str, allowed: Allowed) -> TokenRow:
    engine, aligned = engine_of(tok), align(tok, text, allowed)
    tokens = tokens_of(tok, aligned)
    spellings = {token_id: engine.spelling(token_id) for token_id in set(aligned.ids)}
    row = TokenRow(tok.name, tuple(tokens), cells(text, tokens, aligned), spellings)
    decoded = engine.decode(aligned.ids)
    if decoded == text:
        return row
    rewritten = rewritten_spans(engine, text, decoded, allowed)
    return replace(row, decoded=decoded, rewritten=tuple(rewritten))
