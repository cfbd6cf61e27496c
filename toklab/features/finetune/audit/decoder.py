"""Which decoder a tokenizer.json needs, and whether its own does as well.

Both are judged by what the tokenizers library decodes, because that is what transformers gives.
"""

from collections.abc import Iterator
from typing import Any

from tokenizers import decoders

from toklab.core.findings import Finding

_TEXTS = ("the ferry leaves unseasonably early", "a naïve 𐐨 ferry", "the\nferry")
_SPELLING_MARKS = ("Ġ", "Ċ", "▁", "##", "</w>", "<0x")


def decoder_findings(engine: Any) -> Iterator[Finding]:
    fitting = fitting_decoder(engine)
    missing = engine.outline.get("decoder") is None
    for text in _TEXTS:
        decoded = _as_generated(engine, text)
        spelled = any(mark in decoded for mark in _SPELLING_MARKS)
        broken_up = missing and len(decoded.split()) > len(text.split())
        garbled = fitting is not None and decoded.split() != _decoded(engine, fitting, text).split()
        if spelled or broken_up or (garbled and _is_known(engine, text)):
            problem = "no decoder" if missing else "a decoder that does not fit its vocabulary"
            yield Finding(
                "missing-decoder",
                "error" if spelled else "warning",
                f"tokenizer.json has {problem}, so generated text comes back as raw tokens.",
                f"{text!r} → {decoded!r}",
                "Set the decoder that matches the pre-tokenizer: ByteLevel, Metaspace or "
                "WordPiece.",
                repairable=fitting is not None,
            )
            return


def fitting_decoder(engine: Any) -> decoders.Decoder | None:
    """The decoder for the vocabulary's notation, if it gives the test texts back."""
    texts = [text for text in _TEXTS if _is_known(engine, text)]
    if not texts:
        return None
    for decoder in _candidates(engine):
        if all(_decoded(engine, decoder, text) == text for text in texts):
            return decoder
    return None


def _candidates(engine: Any) -> Iterator[decoders.Decoder]:
    notation = engine.notation
    if notation.space:
        steps = [decoders.Replace(notation.space, " "), decoders.ByteFallback(), decoders.Fuse()]
        if not notation.byte_fallback:
            del steps[1]
        yield decoders.Sequence(steps)
        yield decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])  # if a space is put first
    if notation.prefix:
        yield decoders.WordPiece(notation.prefix)
    if notation.suffix:
        yield decoders.BPEDecoder(notation.suffix)
    if notation.byte_level:
        yield decoders.ByteLevel()
        yield decoders.Sequence([decoders.ByteLevel(), decoders.Strip(" ", 1, 0)])


def _is_known(engine: Any, text: str) -> bool:
    """Whether the ids hold every character, so that a decoder could give the text back."""
    if "\n" in text and (engine.notation.prefix or not engine.notation.byte_level):
        return False  # most other pipelines turn a line break into a space
    normalizer = engine.skeleton.normalizer
    if normalizer and not text.isascii() and "ï" not in normalizer.normalize_str(text):
        return False
    aligned = engine.align(text)
    lost = "".join(text[start:end] for start, end in aligned.dropped)
    return engine.unknown_id not in aligned.ids and not lost.strip()


def _as_generated(engine: Any, text: str) -> str:
    """As the library decodes: without special tokens, and joined by spaces if it has no decoder."""
    ids = (token_id for token_id in engine.encode(text) if token_id not in engine.special_ids)
    spellings, decoder = list(map(engine.spelling, ids)), engine.skeleton.decoder
    return decoder.decode(spellings) if decoder else " ".join(spellings)


def _decoded(engine: Any, decoder: decoders.Decoder, text: str) -> str:
    return decoder.decode([engine.spelling(token_id) for token_id in engine.encode(text)])
