"""Each kind of model as a call to its kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from toklab.counting.compiled.kernels import NO_TOKEN, REFUSED, bpe, tries
from toklab.counting.compiled.native import run
from toklab.counting.compiled.tables import Arrays, find_words, tables_of
from toklab.metrics.arrays import CODE_POINTS, distinct, offsets_of, ranges

Model = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From symbols and the offsets of their words to the `ids` that a kernel writes."""

_UNKNOWN_PENALTY = 10.0
_TIE = 1e-7  # far more than a sum of scores changes with the order of adding


def has_kernel(engine: Any) -> bool:
    """Whether the model of a `tokenizer.json` is one of those below."""
    if engine.model != "BPE":
        return engine.unknown_id is not None
    model = engine.skeleton.model
    return not (model.continuing_subword_prefix or model.end_of_word_suffix)


def model_of(engine: Any) -> Model:
    """It holds no reference to `engine`."""
    if engine.ids_are_bytes:
        return lambda symbols, words: symbols
    build = {"BPE": _bpe, "WordPiece": _word_piece, "Unigram": _unigram, "WordLevel": _word_level}
    return build[engine.model](engine)


def _no_tokens(symbols: np.ndarray) -> np.ndarray:
    return np.full(len(symbols), NO_TOKEN, np.int32)


def _whole_words(
    symbols: np.ndarray, words: np.ndarray, tables: Arrays, otherwise: int
) -> np.ndarray:
    found = find_words(tables, symbols, words[:-1], words[1:])
    ids = _no_tokens(symbols)
    ids[words[:-1]] = np.where(found == NO_TOKEN, otherwise, found)
    return ids


def _word_level(engine: Any) -> Model:
    return partial(_whole_words, tables=tables_of(engine), otherwise=engine.unknown_id)


def _word_piece(engine: Any) -> Model:
    trie, unknown = tables_of(engine)["trie"], engine.unknown_id
    longest = min(engine.skeleton.model.max_input_chars_per_word, 2**62)
    rules = (trie, len(trie) - 1, unknown, longest)

    def model(symbols: np.ndarray, words: np.ndarray) -> np.ndarray:
        ids = _no_tokens(symbols)
        space = np.empty((5, tries.WALKS), np.int32)
        run(tries.word_piece, symbols, words, len(words) - 1, *rules, *space, ids)
        return ids

    return model


def _unigram(engine: Any) -> Model:
    tables, scores = tables_of(engine), engine.library_scores()
    trie = tables["trie"]
    lattice = (trie, len(trie) - 1, scores, float(scores.min() - _UNKNOWN_PENALTY))
    longest = np.diff(engine.arrays.offsets).max()

    def viterbi(symbols: np.ndarray, words: np.ndarray, tie: float = 0.0) -> np.ndarray:
        ids, starts = _no_tokens(symbols), np.zeros(len(symbols) + 1, bool)
        starts[words] = True
        space = (
            *np.empty((3, tries.WALKS), np.int32),
            np.empty((longest + 1, tries.WALKS, 2), np.int32),
            np.full(len(starts), -np.inf),
            np.arange(-1, len(symbols), dtype=np.int32),
            np.full(len(starts), REFUSED, np.int32),
        )
        run(tries.unigram, symbols, starts, len(symbols), *lattice, tie, *space, ids)
        return ids

    def model(symbols: np.ndarray, words: np.ndarray) -> np.ndarray:
        ids = _in_parts(partial(viterbi, tie=_TIE), tables, symbols, words)
        # Rounding decides a tie, so the whole word's scores are summed as the library sums them.
        tied = distinct(np.searchsorted(words, np.flatnonzero(ids == REFUSED), "right") - 1)
        return _fill_in(ids, viterbi, symbols, words, tied)

    return model


def _bpe(engine: Any) -> Model:
    tables = tables_of(engine)
    symbols_with_ids, symbol_ids = tables["alphabet"].T
    alphabet = np.zeros(CODE_POINTS, np.int32)
    alphabet[symbols_with_ids] = symbol_ids + 1
    rules = (alphabet, tables["merges"], len(tables["merges"]), tables["joined"])

    def merge(symbols: np.ndarray, words: np.ndarray) -> np.ndarray:
        ids = _no_tokens(symbols)
        space = (
            *np.empty((2, bpe.TOGETHER), np.int32),
            np.empty((bpe.TOGETHER * bpe.LONGEST_MERGED + 1, 2), np.int32),  # all their pairs
            *np.empty((3, len(symbols) + bpe.STRIDE), np.int32),
        )
        run(bpe.bpe, symbols, words, len(words) - 1, *rules, *space, ids)
        return ids

    def whole_words_first(symbols: np.ndarray, words: np.ndarray) -> np.ndarray:
        """A word that is a token is taken whole, whatever the merges say."""
        ids = _whole_words(symbols, words, tables, otherwise=NO_TOKEN)
        return _fill_in(ids, model, symbols, words, np.flatnonzero(ids[words[:-1]] == NO_TOKEN))

    model = partial(_in_parts, merge, tables)
    return whole_words_first if "words" in tables else model


def _fill_in(
    ids: np.ndarray, model: Model, symbols: np.ndarray, words: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """`ids`, with the model's tokens for the `chosen` words."""
    lengths = words[chosen + 1] - words[chosen]
    places = ranges(words[chosen], lengths)
    ids[places] = model(symbols.take(places), offsets_of(lengths))
    return ids


def _in_parts(model: Model, tables: Arrays, symbols: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Cut the words wherever no token reaches across, and give the model each part once.

    Distinct pieces still share most of their parts, as `cat,` and `cat.` do.
    """
    size = len(symbols)
    starts, parts = np.zeros(size + 1, bool), np.empty(size + 1, np.int64)
    starts[words] = True
    count = run(bpe.cut_words, symbols, starts, size, tables["neighbours"], parts)

    kept, sources = np.empty(size, np.int32), np.empty(size, np.int64)
    kept_parts, recent = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int32)
    inputs = (symbols, parts, count, recent, len(recent))
    count = run(bpe.drop_repeats, *inputs, kept, kept_parts, sources)
    return model(kept[: kept_parts[count]], kept_parts[: count + 1]).take(sources)
