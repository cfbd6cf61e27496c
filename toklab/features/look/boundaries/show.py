"""Where several tokenizers cut one text."""

from dataclasses import replace
from typing import Any

from toklab.core.errors import ToklabError, message_of
from toklab.core.findings import Failure
from toklab.core.tokens import well_formed
from toklab.features.look.boundaries.cells import cells
from toklab.features.look.boundaries.result import Boundaries, TokenRow
from toklab.features.look.boundaries.rewriting import rewritten_spans
from toklab.tokenizer.engine import Allowed
from toklab.tokenizer.internals import align, allowed_special, engine_of, tokens_of
from toklab.tokenizer.loading.sources import load_all
from toklab.tokenizer.tokenizer import Special, Tokenizer


def show(tokenizers: Any, text: str, *, special: Special = "parse") -> Boundaries:
    """The token boundaries of `text` in each tokenizer, side by side.

    >>> show("bytes", "né")[0].ids
    [110, 195, 169]
    """
    text = well_formed(text)
    loaded, failed = load_all(tokenizers)
    rows, failures = [], list(failed)
    for tok in loaded:
        allowed = allowed_special(tok, special)
        try:
            rows.append(_row(tok, text, allowed))
        except ToklabError as error:
            failures.append(Failure(tok.name, message_of(error)))
    if not rows:
        raise ToklabError("\n".join(f"{f.tokenizer}: {f.message}" for f in failures))
    return Boundaries(text, tuple(rows), tuple(failures))


def _row(tok: Tokenizer, text: str, allowed: Allowed) -> TokenRow:
    engine, aligned = engine_of(tok), align(tok, text, allowed)
    tokens = tokens_of(tok, aligned)
    spellings = {token_id: engine.spelling(token_id) for token_id in set(aligned.ids)}
    row = TokenRow(tok.name, tuple(tokens), tuple(cells(text, tokens, aligned.dropped)), spellings)
    decoded = engine.decode(aligned.ids)
    if decoded == text:
        return row
    rewritten = rewritten_spans(engine, text, decoded, allowed)
    return replace(row, decoded=decoded, rewritten=tuple(rewritten))
