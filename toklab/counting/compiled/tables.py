"""A vocabulary as the arrays that the kernels read."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from toklab.counting.compiled import native
from toklab.counting.compiled.kernels import NO_TOKEN, bpe, tries
from toklab.metrics.arrays import offsets_of, points_of, ranges
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.huggingface.arrays import VocabularyArrays

Arrays = dict[str, np.ndarray]


def tables_of(engine: Engine) -> Arrays:
    """Those of a `tokenizer.json` are filled from its arrays as fast as the cache is read."""
    if (ranks := engine.ranks) is None:
        return _BUILDERS[engine.model](engine.arrays, engine.skeleton.model)  # type: ignore[attr-defined]
    kind = f"rank-tables-2-{native.source_hash()}"
    return engine.derived(kind, lambda: _of_ranks(ranks), of_model=True)


def find_words(
    tables: Arrays, symbols: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """The id that each run of `symbols` spells, or NO_TOKEN."""
    ids, words = np.empty(len(starts), np.int32), tables["words"]
    vocabulary = (words, len(words), tables["entries"])
    native.run(bpe.find_words, symbols, starts, stops, len(starts), *vocabulary, ids)
    return ids


def _neighbours(symbols: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    table = np.zeros(bpe.PAIR_SLOTS, bool)
    native.run(bpe.fill_neighbours, table, symbols, offsets, len(offsets) - 1)
    return table


def _of_ranks(ranks: Mapping[bytes, int]) -> Arrays:
    """tiktoken joins any two neighbours that spell a token, and the lowest id goes first."""
    spelt = np.frombuffer(b"".join(ranks), np.uint8).astype(np.int32)
    offsets = offsets_of(np.fromiter(map(len, ranks), np.int64))
    ids = np.fromiter(ranks.values(), np.int32)
    _check_fits(ids.max())
    tables = _word_tables(spelt, offsets, ids)
    cuts = np.diff(offsets) - 1
    entries = np.repeat(np.arange(len(ranks)), cuts)
    middles = ranges(offsets[:-1] + 1, cuts)
    left = find_words(tables, spelt, offsets[entries], middles)
    right = find_words(tables, spelt, middles, offsets[entries + 1])
    merges = np.column_stack((left, right, ids[entries]))
    return tables | {
        "merges": _merge_table(merges[(left != NO_TOKEN) & (right != NO_TOKEN)]),
        "neighbours": _neighbours(spelt, offsets),
        "joined": np.arange(ids.max() + 1, dtype=np.int32),
        "alphabet": np.array([(byte, ranks[bytes([byte])]) for byte in range(256)], np.int32),
    }


def _of_bpe(vocabulary: VocabularyArrays, model: Any) -> Arrays:
    left, right, joined = vocabulary.merges.T
    _check_fits(len(joined), vocabulary.ids.max())
    singles = np.flatnonzero(np.diff(vocabulary.offsets) == 1)
    points = vocabulary.points
    symbols = points[vocabulary.offsets[singles]]
    tables = {
        "merges": _merge_table(
            np.column_stack((left, right, np.arange(len(joined), dtype=np.int32)))
        ),
        "neighbours": _neighbours(points, vocabulary.offsets),
        "joined": np.ascontiguousarray(joined),
        "alphabet": np.column_stack((symbols, vocabulary.ids[singles])),
    }
    return tables | _of_word_level(vocabulary, model) if model.ignore_merges else tables


def _of_word_level(vocabulary: VocabularyArrays, model: Any) -> Arrays:
    return _word_tables(vocabulary.points, vocabulary.offsets, vocabulary.ids)


def _of_word_piece(vocabulary: VocabularyArrays, model: Any) -> Arrays:
    """A token with the prefix is also entered without it, as a continuation."""
    points, offsets, ids = vocabulary.points, vocabulary.offsets, vocabulary.ids
    prefix, lengths = points_of(model.continuing_subword_prefix), np.diff(offsets)
    later = np.flatnonzero(lengths >= len(prefix))
    for place, point in enumerate(prefix):
        later = later[points[offsets[later] + place] == point]
    stem_lengths = lengths[later] - len(prefix)
    stems = points[ranges(offsets[later] + len(prefix), stem_lengths)]
    offsets = offsets_of(np.append(lengths, stem_lengths))
    trie = _trie(np.append(points, stems), offsets, np.append(ids, ids[later]), len(later))
    return {"trie": trie}


def _of_unigram(vocabulary: VocabularyArrays, model: Any) -> Arrays:
    points, offsets = vocabulary.points, vocabulary.offsets
    return {
        "trie": _trie(points, offsets, vocabulary.ids),
        "neighbours": _neighbours(points, offsets),
    }


_BUILDERS = {
    "BPE": _of_bpe,
    "WordPiece": _of_word_piece,
    "Unigram": _of_unigram,
    "WordLevel": _of_word_level,
}


def _check_fits(*ids_and_ranks: int) -> None:
    if max(ids_and_ranks) >= 2**bpe.BITS - 1:
        raise ValueError("The vocabulary is too large for a slot of merges.")


def _merge_table(merges: np.ndarray) -> np.ndarray:
    # Most pairs that are looked up are absent, which a sparse table tells at the first slot.
    table = np.zeros(4 * len(merges) + 1, np.int64)
    native.run(
        bpe.fill_merges, table, len(table), np.ascontiguousarray(merges, np.int32), len(merges)
    )
    return table


def _word_tables(spelt: np.ndarray, offsets: np.ndarray, numbers: np.ndarray) -> Arrays:
    words = np.zeros(2 * len(numbers) + 1, np.int64)
    entries = np.zeros(len(spelt) + 2 * len(numbers) + 1, np.int32)
    native.run(bpe.fill_words, words, len(words), spelt, offsets, numbers, len(numbers), entries)
    return {"words": words, "entries": entries}


def _trie(
    symbols: np.ndarray, offsets: np.ndarray, numbers: np.ndarray, continuations: int = 0
) -> np.ndarray:
    """The last `continuations` tokens hang from the second root."""
    count, walking = len(numbers), np.empty(tries.WALKS, np.int32)
    roots = np.full(count, tries.WORD_START, np.int32)
    roots[count - continuations :] = tries.CONTINUATION
    size = len(symbols) * 3 // 5 + 1  # tokens share their beginnings, so this is usually enough
    while True:
        trie = np.zeros((size + 1, tries.ROW), np.int32)
        tokens = (symbols, offsets, numbers, count)
        if native.run(tries.fill_trie, trie, size, *tokens, walking, roots.copy()) == 0:
            return trie
        size += size // 2 + 1
