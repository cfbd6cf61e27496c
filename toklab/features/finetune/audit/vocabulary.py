"""Findings about a vocabulary, whatever it is used for."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from weakref import WeakKeyDictionary

from toklab.conversations.checks.rendering import listed
from toklab.core.findings import Finding
from toklab.tokenizer.editing import garbling
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.reachability import unreachable_ids

_ADDED_CHECKED = 500
_MANY_UNREACHABLE = 0.005
_RESERVED = re.compile(r"|madeupword\d+|<\|\w+\|>|[<\[]unused_?\d+[>\]]")  # never meant to be made
_LEADS = (*range(0xC0, 0x800, 0x40), 0x800, *range(0x1000, 0x10000, 0x1000), 0x10000)
EVERY_BYTE = "".join(map(chr, (*range(0xC0), *_LEADS, *range(0x40000, 0x110000, 0x40000))))
"""Characters that between them use each of the 243 bytes that UTF-8 can hold."""

_known: WeakKeyDictionary[Engine, tuple[Finding, ...]] = WeakKeyDictionary()


def vocabulary_findings(engine: Engine) -> tuple[Finding, ...]:
    if engine not in _known:
        checks = (
            _shared_ids,
            _missing_bytes,
            _id_gaps,
            _unreachable,
            _added_token_spacing,
            garbling,
        )
        _known[engine] = (*engine.findings, *(found for check in checks for found in check(engine)))
    return _known[engine]


def _shared_ids(engine: Engine) -> Iterator[Finding]:
    names = defaultdict(list)
    for text, token_id in {**engine.added_tokens, **engine.special_tokens}.items():
        names[token_id].append(text)
    if shared := {token_id: texts for token_id, texts in names.items() if len(texts) > 1}:
        token_id, texts = min(shared.items())
        yield Finding(
            "duplicate-id",
            "warning",
            f"{len(shared):,} id(s) have more than one name, and decoding gives back only one.",
            f"{' and '.join(map(repr, texts))} have id {token_id}",
            "Use one of the names, or give each an id of its own.",
        )


def _missing_bytes(engine: Engine) -> Iterator[Finding]:
    texts = [f"a{character}b" for character in EVERY_BYTE]
    lost = [
        character
        for character, aligned in zip(EVERY_BYTE, engine.align_batch(texts), strict=True)
        if any(start <= 1 < end for start, end in aligned.dropped)
    ]
    if lost:
        singles = {piece[0] for piece in engine.pieces.values() if len(piece) == 1}
        absent = sorted(set("".join(lost).encode()) - singles) or sorted(lost[0].encode())
        text = f"a{lost[0]}b"
        yield Finding(
            "missing-bytes",
            "warning",
            f"{len(absent)} of the bytes in UTF-8 text have no token, and there is no unknown "
            f"token to stand in, so they vanish: {listed(f'0x{byte:02X}' for byte in absent)}.",
            f"{text!r} → {engine.encode(text)} → {engine.decode(engine.encode(text))!r}",
            "Strip these characters from your data, or train with all 256 bytes in the alphabet.",
        )


def _id_gaps(engine: Engine) -> Iterator[Finding]:
    if unused := engine.size - len(engine.ids):
        gaps = ((a + 1, b - 1) for a, b in pairwise([-1, *engine.ids]) if b > a + 1)
        places = listed(f"{a}" if a == b else f"{a}–{b}" for a, b in gaps)
        yield Finding(
            "id-gap",
            "info",
            f"{unused:,} id(s) below the highest are unused, so the count of tokens "
            f"({len(engine.ids):,}) is less than the rows an embedding needs ({engine.size:,}).",
            f"unused: {places}",
            "Size the embedding, and number new tokens, by the highest id + 1 (vocab_size).",
        )


def _unreachable(engine: Engine) -> Iterator[Finding]:
    lost = [i for i in unreachable_ids(engine) if not _RESERVED.fullmatch(engine.spelling(i))]
    if lost:
        text = engine.piece(lost[0]).decode(errors="replace")
        yield Finding(
            "unreachable-token",
            "warning" if len(lost) > _MANY_UNREACHABLE * len(engine.ids) else "info",
            f"{len(lost):,} token(s) are in the vocabulary, but no text encodes to them: "
            f"{listed(repr(engine.spelling(token_id)) for token_id in lost)}.",
            f"{text!r} is id {lost[0]}, but encodes as {engine.encode(text)}",
            "Their embeddings are never trained. "
            + ("Add the merges that make them" if engine.model == "BPE" else "Change the pipeline")
            + ", or remove them.",
        )


def _added_token_spacing(engine: Engine) -> Iterator[Finding]:
    """Only spaces that change around an added token, and not around an ordinary word, count."""
    tokens = [text for text in islice(engine.added_tokens, _ADDED_CHECKED) if text.strip() == text]
    patterns = [p for p in ("two {}s", "two {} here") if not _respaced(engine, [p.format("cat")])]
    sentences = {p.format(token): token for token in tokens for p in reversed(patterns)}
    moved = _respaced(engine, [*tokens, *sentences])
    faults = {
        token: moved[text]
        for text, token in sentences.items()
        if text in moved and token not in moved
    }
    if faults:
        yield Finding(
            "added-token-spacing",
            "warning",
            f"Spaces move around {len(faults):,} added token(s) when text is encoded and decoded: "
            f"{listed(map(repr, faults))}.",
            next(iter(faults.values())),
            "Keep added tokens for markers that stand alone. Teach words with toklab.extend, or "
            "by training.",
        )


def _respaced(engine: Engine, texts: list[str]) -> dict[str, str]:
    """The evidence for each text in which a round trip changes the spaces and nothing else."""
    evidence = {}
    for text, back in zip(texts, engine.decode_batch(engine.encode_batch(texts)), strict=True):
        before, after = text.casefold(), back.strip().casefold()
        if before != after and re.sub(r"\s", "", before) == re.sub(r"\s", "", after):
            evidence[text] = f"{text!r} → {back!r}"
    return evidence
