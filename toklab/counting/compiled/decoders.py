"""Whether a piece would decode to itself, told from its symbols without decoding any ids."""

from typing import Any, Literal

import numpy as np

from toklab.counting.compiled.expressions import Unsupported
from toklab.counting.compiled.kernels.stages import MARK, SPACE, mark_different
from toklab.counting.compiled.native import run
from toklab.counting.compiled.symbols import Symbols
from toklab.metrics.arrays import points_of
from toklab.metrics.texts import Texts
from toklab.tokenizer.splitting.split_points import SEPARATORS

Decoding = Literal["bytes", "words", "marks", "loose marks", "spaces"]
"""Byte-level; words joined by spaces; and three ways to write "▁" for a space: at the start of each
word, anywhere, or anywhere with nothing put before or taken from the start of a text.
"""

_SENTENCEPIECE_DECODER = ["Replace", "ByteFallback", "Fuse", "Strip"]
_CLOSING = points_of(".?!,")  # WordPiece's decoder puts no space before these


def decoding_of(engine: Any) -> Decoding:
    """The kind of a `tokenizer.json`'s decoder; Unsupported for one that is not known here."""
    splitters = [step["type"] for step in engine.stages["pre_tokenizer"]]
    steps = engine.stages["decoder"]
    decoder = [step["type"] for step in steps]
    subwords = engine.model in ("BPE", "Unigram")
    if "ByteLevel" in splitters:
        is_last = splitters.index("ByteLevel") == len(splitters) - 1
        keeps_all = not set(splitters) & {*SEPARATORS, "Metaspace"}
        if decoder == ["ByteLevel"] and is_last and keeps_all and subwords:
            return "bytes"
    elif subwords and decoder == ["Metaspace"] and steps[0]["replacement"] == "▁":
        # The decoder drops every mark of the first token, and after such a split it has just one.
        last = engine.stages["pre_tokenizer"][-1] if splitters else {}
        always = last.get("prepend_scheme") == steps[0]["prepend_scheme"] == "always"
        return "marks" if always and last["split"] else "loose marks"
    elif subwords and decoder in (_SENTENCEPIECE_DECODER, _SENTENCEPIECE_DECODER[:-1]):
        if (steps[0]["pattern"], steps[0]["content"]) == ({"String": "▁"}, " "):
            schemes = {
                step.get("prepend_scheme", "never") for step in engine.stages["pre_tokenizer"]
            }
            return "spaces" if schemes <= {"never"} and "Strip" not in decoder else "loose marks"
    elif set(splitters) & SEPARATORS and "Metaspace" not in splitters:
        if engine.model == "WordLevel" and not decoder:
            return "words"
        is_word_piece = engine.model == "WordPiece" and decoder == ["WordPiece"]
        if (
            is_word_piece
            and engine.skeleton.model.continuing_subword_prefix == steps[0]["prefix"] == "##"
        ):
            return "words"
    raise Unsupported(", ".join(decoder))


def words_altered(symbols: Symbols, offsets: np.ndarray, cleans_up: bool) -> np.ndarray:
    """Which texts differ from their words joined by spaces."""
    spaced = symbols.starts.copy()
    if cleans_up:
        for closing in _CLOSING:
            spaced &= symbols.values != closing
    spaced[offsets[_opening_texts(symbols, offsets)]] = False
    return differ(symbols.texts, symbols.values, offsets[:-1], offsets[1:], spaced)


def marks_altered(symbols: Symbols, offsets: np.ndarray, drops_first: bool) -> np.ndarray:
    """Which texts differ from their symbols with spaces for marks, maybe but a document's first."""
    values, firsts = symbols.values, offsets[:-1].copy()
    if drops_first:
        opening = _opening_texts(symbols, offsets)
        firsts[opening] += values[firsts[opening]] == MARK
    spelt = values + (values == MARK) * np.int32(SPACE - MARK)  # faster than `np.where`
    return differ(symbols.texts, spelt, firsts, offsets[1:])


def differ(
    texts: Texts,
    values: np.ndarray,
    firsts: np.ndarray,
    stops: np.ndarray,
    spaced: np.ndarray | None = None,
) -> np.ndarray:
    """Which texts are not their runs of `values`, with a space before those that are `spaced`."""
    spaced = np.zeros(len(values), bool) if spaced is None else spaced
    different = np.empty(len(texts), bool)
    runs = (values, firsts, stops, spaced)
    run(mark_different, texts.points, texts.offsets, *runs, len(texts), different)
    return different


def _opening_texts(symbols: Symbols, offsets: np.ndarray) -> np.ndarray:
    """The texts that start a document and have a symbol."""
    return np.flatnonzero(~symbols.texts.continues & (np.diff(offsets) > 0))
