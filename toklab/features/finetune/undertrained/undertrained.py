"""Rank a model's tokens by how little it learnt of them."""

from toklab.core.tokens import Kind
from toklab.features.finetune.undertrained.result import ScoredToken, Undertrained
from toklab.features.finetune.undertrained.scores import PLACEHOLDER, Scores, score_rows
from toklab.model.checkpoint import open_checkpoint
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.loading.sources import TokenizerSource
from toklab.tokenizer.reachability import unreachable_ids


def undertrained(model: TokenizerSource) -> Undertrained:
    """Rank the tokens that a model barely learnt, the most suspect first.

    Only the embeddings and the output layer are read, and other shards are not downloaded. It needs
    no PyTorch.

    Args:
        model: A folder or Hub id with safetensors weights and their tokenizer.
    """
    checkpoint = open_checkpoint(model, embeddings_only=True)
    engine = engine_of(checkpoint.tokenizer)
    scores = score_rows(checkpoint)
    unreachable = set(unreachable_ids(engine))
    by_row = scores.by_row.tolist()
    ids = sorted((i for i in engine.ids if i < checkpoint.rows), key=by_row.__getitem__)
    tokens = tuple(
        ScoredToken(
            token_id,
            engine.piece(token_id).decode(errors="backslashreplace"),
            round(by_row[token_id], 5),
            _kind(engine, token_id, unreachable),
        )
        for token_id in ids
    )
    notes = _notes(scores, without_row=len(engine.ids) - len(ids))
    return Undertrained(checkpoint.name, tokens, notes)


def _kind(engine: Engine, token_id: int, unreachable: set[int]) -> str:
    kind = engine.kind(token_id)
    if kind in (Kind.SPECIAL, Kind.UNKNOWN):
        return "special"
    if PLACEHOLDER.fullmatch(engine.spelling(token_id)):
        return "reserved"
    piece = engine.piece(token_id)
    if len(piece) == 1 and not (piece.isascii() and piece.decode().isprintable()):
        return "byte"
    if token_id in unreachable:
        return "unreachable"
    return "partial" if kind is Kind.PARTIAL else "text"


def _notes(scores: Scores, without_row: int) -> tuple[str, ...]:
    measure = f"its output row's cosine distance from {scores.reference or 'the mean row'}"
    if not scores.tied:
        measure = f"the lower of {measure} and its input row's length"
    notes = [
        f"A token's score is {measure}, as a share of the median token's.",
        "These are candidates until they are checked on the model: ask it to repeat each one.",
    ]
    if scores.reference is None:
        notes.append(
            "No rows of this model are known to be untrained, so the ranking is rough: rare tokens "
            "that it did learn are mixed in."
        )
    if without_row:
        notes.append(f"Tokens with no row in the model are left out: {without_row:,}.")
    return tuple(notes)
