"""BPE, Unigram, WordPiece and WordLevel in plain Python, recording each step.

They follow the `tokenizers` library and are far slower. They explain ids, and never supply them.
"""

from collections.abc import Iterator
from copy import copy
from itertools import groupby, pairwise
from typing import Any, NamedTuple, Self

from toklab.features.look.explain.result import Step

_PATHS = 3
_UNKNOWN_PENALTY = 10.0  # below the lowest score, as in SentencePiece


class Model:
    """The `model` of a tokenizer.json."""

    def __init__(self, spec: dict[str, Any]) -> None:
        self.ids: dict[str, int] = spec["vocab"]
        self.unknown: str | None = spec.get("unk_token")
        self.byte_fallback = bool(spec.get("byte_fallback"))
        self.barred: frozenset[str] = frozenset()

    def without(self, special_tokens: frozenset[str]) -> Self:
        """A copy that never chooses these tokens, though its vocabulary may hold them."""
        model = copy(self)
        model.barred = special_tokens
        return model

    def has(self, piece: str) -> bool:
        return piece in self.ids and piece not in self.barred

    def steps(self, text: str) -> Iterator[Step]:
        """The steps from a pre-token to its tokens. WordLevel has only one."""
        if self.has(text):
            yield Step("lookup", (text,))
        else:
            yield Step("fallback", self.fallback(text))

    def fallback(self, text: str) -> tuple[str, ...]:
        """What stands for text that is no token: its bytes, the unknown token, or nothing."""
        as_bytes = tuple(f"<0x{byte:02X}>" for byte in text.encode())
        if self.byte_fallback and all(token in self.ids for token in as_bytes):
            return as_bytes
        return () if self.unknown is None else (self.unknown,)


class BPE(Model):
    def __init__(self, spec: dict[str, Any]) -> None:
        super().__init__(spec)
        pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in spec["merges"])
        self.ranks = {(left, right): rank for rank, (left, right) in enumerate(pairs)}
        self.prefix = spec.get("continuing_subword_prefix") or ""
        self.suffix = spec.get("end_of_word_suffix") or ""
        self.fuse_unknown = bool(spec.get("fuse_unk"))
        self.prefers_whole = bool(spec.get("ignore_merges"))

    def steps(self, text: str) -> Iterator[Step]:
        pieces = self._symbols(text)
        yield Step("start", tuple(pieces))
        while best := min(self._possible_merges(pieces), default=None):
            rank, position = best
            left, right = pieces[position : position + 2]
            pieces[position : position + 2] = [left + right[len(self.prefix) :]]
            yield Step("merge", tuple(pieces), position, rank)
        if self.prefers_whole and self.has(text) and pieces != [text]:
            yield Step("lookup", (text,))

    def _symbols(self, text: str) -> list[str]:
        characters = [text[0], *(self.prefix + character for character in text[1:])]
        characters[-1] += self.suffix
        symbols: list[str] = []
        for character in characters:
            found = (character,) if character in self.ids else self.fallback(character)
            repeats_unknown = found == (self.unknown,) and symbols[-1:] == [self.unknown]
            if not (self.fuse_unknown and repeats_unknown):
                symbols += found
        return symbols

    def _possible_merges(self, pieces: list[str]) -> Iterator[tuple[int, int]]:
        for position, pair in enumerate(pairwise(pieces)):
            if pair in self.ranks:
                yield self.ranks[pair], position


class _Path(NamedTuple):
    score: float
    pieces: tuple[str, ...]


class Unigram(Model):
    def __init__(self, spec: dict[str, Any]) -> None:
        pieces = [piece for piece, _ in spec["vocab"]]
        ids = {piece: token_id for token_id, piece in enumerate(pieces)}
        unknown = None if spec.get("unk_id") is None else pieces[spec["unk_id"]]
        super().__init__(spec | {"vocab": ids, "unk_token": unknown})
        self.scores: dict[str, float] = dict(spec["vocab"])
        self.longest = max(map(len, pieces))
        self.unknown_score = min(self.scores.values()) - _UNKNOWN_PENALTY

    def steps(self, text: str) -> Iterator[Step]:
        paths = self._best_paths(text)
        for path in reversed(paths):
            yield Step("path", path.pieces, score=path.score)
        tokens: list[str] = []
        for known, run in groupby(paths[0].pieces, key=self._is_known):
            pieces = list(run)
            tokens += pieces if known else self.fallback("".join(pieces))
        if tuple(tokens) != paths[0].pieces:
            yield Step("fallback", tuple(tokens))

    def _is_known(self, piece: str) -> bool:
        return self.has(piece) and piece != self.unknown

    def _best_paths(self, text: str) -> list[_Path]:
        """Viterbi's search, keeping the best few paths to each position."""
        best = [[_Path(0.0, ())]]
        for end in range(1, len(text) + 1):
            candidates = []
            for start in range(max(end - self.longest, 0), end):
                piece = text[start:end]
                if self.has(piece) or len(piece) == 1:
                    score = self.scores.get(piece, self.unknown_score)
                    candidates += [
                        _Path(path.score + score, (*path.pieces, piece)) for path in best[start]
                    ]
            candidates.sort(key=lambda path: -path.score)
            best.append(candidates[:_PATHS])
        return best[-1]


class WordPiece(Model):
    def __init__(self, spec: dict[str, Any]) -> None:
        super().__init__(spec)
        self.prefix = spec["continuing_subword_prefix"]
        self.longest_word = spec["max_input_chars_per_word"]

    def steps(self, text: str) -> Iterator[Step]:
        matched: list[str] = []
        rest = text
        while rest:
            prefix = self.prefix if matched else ""
            ends = range(len(rest), 0, -1) if len(text) <= self.longest_word else ()
            end = next((end for end in ends if self.has(prefix + rest[:end])), None)
            if end is None:  # one failed match makes the whole word unknown
                yield Step("fallback", self.fallback(text))
                return
            matched.append(prefix + rest[:end])
            rest = rest[end:]
            unmatched = [self.prefix + rest] if rest else []
            yield Step("match", (*matched, *unmatched), position=len(matched) - 1)


MODELS: dict[str, type[Model]] = {
    "BPE": BPE,
    "Unigram": Unigram,
    "WordPiece": WordPiece,
    "WordLevel": Model,
}
