"""What `explain` returns."""

from dataclasses import dataclass
from typing import Any, Literal

from toklab.core.results import DataFrame, Result, also_stored, frame

Action = Literal["added", "start", "merge", "lookup", "path", "match", "fallback"]


@dataclass(frozen=True)
class Step:
    """A pre-token's pieces after one action of the model, in the vocabulary's spelling.

    added     an added or special token, which is cut out before the model runs
    start     BPE's first symbols
    merge     BPE made `pieces[position]` with the merge of that `rank`; rank 0 applies first
    lookup    the whole pre-token is a token
    path      one of Unigram's paths, with its `score`; the best comes last
    match     `pieces[position]` is the longest token that fits there
    fallback  what the vocabulary lacks became bytes or the unknown token
    """

    action: Action
    pieces: tuple[str, ...]
    position: int | None = None
    rank: int | None = None
    score: float | None = None


@dataclass(frozen=True)
class PreToken:
    """A part of the text that the model encodes on its own. The last step spells its `ids`."""

    text: str
    steps: tuple[Step, ...]
    ids: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    """One text on its way through a tokenizer: normalised, cut into pre-tokens, and encoded."""

    _kind = "explanation"

    tokenizer: str
    model: str
    text: str
    normalized: str
    pre_tokens: tuple[PreToken, ...]
    byte_level: bool = False  # whether the pieces are spelt a letter a byte, as in `Ġcat`
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        counts = f"{len(self.pre_tokens):,} pre-tokens, {len(self.ids):,} tokens"
        return f"<Explanation by {self.tokenizer!r}: {counts}>"

    @property
    @also_stored("ids")
    def ids(self) -> list[int]:
        return [token_id for pre_token in self.pre_tokens for token_id in pre_token.ids]

    @property
    def steps(self) -> DataFrame:
        """A row for each step: pre_token (its number), action, pieces, position, rank, score."""
        columns = ["pre_token", "action", "pieces", "position", "rank", "score"]
        return frame(self._step_rows(), columns, position="Int64", rank="Int64", score="float64")

    @also_stored("steps")
    def _step_rows(self) -> list[dict[str, Any]]:
        return [
            {"pre_token": number, **vars(step)}
            for number, pre_token in enumerate(self.pre_tokens)
            for step in pre_token.steps
        ]
