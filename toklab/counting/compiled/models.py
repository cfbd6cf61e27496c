"""Each kind of model as a call to its kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from toklab.counting.compiled.kernels import NO_TOKEN, bpe, tries
from toklab.counting.compiled.native import run
from toklab.counting.compiled.tables import Arrays, find_words, may_join, tables_of
from toklab.metrics.arrays import CODE_POINTS, ranges

Model = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From symbols and the offsets of their words to the `ids` that a kernel writes."""

_UNKNOWN_PENALTY = 10.0
_LONG_WORD = 64  # symbols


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

    def model(symbols: np.ndarray, words: np.ndarray) -> np.ndarray:
        ids = _no_tokens(symbols)
        count = len(words) - 1
        run(tries.word_piece, symbols, words, count, trie, len(trie), unknown, longest, ids)
        return ids

    return model


def _unigram(engine: Any) -> Model:
    tables = tables_of(engine)
    trie, scores = tables["trie"], tables["scores"]
    lattice = (trie, len(trie), scores, float(scores.min() - _UNKNOWN_PENALTY))

    def model(symbols: np.ndarray, words: np.ndarray) -> np.ndarray:
        ids = _no_tokens(symbols)
        longest = np.diff(words).max(initial=0)
        space = (np.empty(longest + 1), *np.empty((2, longest + 1), np.int32))
        run(tries.unigram, symbols, words, len(words) - 1, *lattice, *space, ids)
        return ids

    return model


def _bpe(engine: Any) -> Model:
    tables = tables_of(engine)
    symbols_with_ids, symbol_ids = tables["alphabet"].T
    alphabet = np.zeros(CODE_POINTS, np.int32)
    alphabet[symbols_with_ids] = symbol_ids + 1
    rules = (alphabet, tables["merges"], len(tables["merges"]), tables["joined"])

    def model(symbols: np.ndarray, words: np.ndarray) -> np.ndarray:
        if "words" in tables:  # a word that is a token is taken whole, whatever the merges say
            ids = _whole_words(symbols, words, tables, otherwise=NO_TOKEN)
        else:
            ids = _no_tokens(symbols)
        words = _cut_long_words(tables, symbols, words, ids)
        space = (np.empty(bpe.TOGETHER, np.int32), *np.empty((3, len(symbols)), np.int32))
        run(bpe.bpe, symbols, words, len(words) - 1, *rules, *space, ids)
        return ids

    return partial(_once_a_word, model)


def _cut_long_words(
    tables: Arrays, symbols: np.ndarray, words: np.ndarray, ids: np.ndarray
) -> np.ndarray:
    """Merging is quadratic in a word's length, and never joins symbols that no token joins."""
    lengths = np.diff(words)
    long = np.flatnonzero((lengths > _LONG_WORD) & (ids[words[:-1]] == NO_TOKEN))
    inner = ranges(words[long] + 1, lengths[long] - 1)
    cuts = inner[~may_join(tables, symbols[inner - 1], symbols[inner])]
    return np.insert(words, np.searchsorted(words, cuts), cuts)


def _once_a_word(model: Model, symbols: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Distinct pieces still share most of their pre-tokens, as `cat,` and `cat.` do."""
    kept, sources = np.empty((2, len(symbols)), np.int32)
    kept_words, recent = np.zeros(len(words), np.int64), np.zeros(len(words), np.int32)
    inputs = (symbols, words, len(words) - 1, recent, len(recent))
    count = run(bpe.drop_repeats, *inputs, kept, kept_words, sources)
    return model(kept[: kept_words[count]], kept_words[: count + 1]).take(sources)
