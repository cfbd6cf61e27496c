"""The ids against the rendered text: every marker and all whitespace must survive encoding."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from toklab.conversations.checks.rendering import listed
from toklab.conversations.renderer import Renderer
from toklab.conversations.template.turns import shared_length
from toklab.core.findings import Finding

_CONTEXT = 16


def round_trip_findings(renderer: Renderer, text: str, ids: Sequence[int]) -> Iterator[Finding]:
    if unmatched := unmatched_markers(renderer, text, ids):
        yield Finding(
            "marker-not-matched",
            "error",
            f"{listed(unmatched)} is a token, but where the template writes it, it is split into "
            "pieces of plain text, so the model never sees its id there.",
            _unmatched_example(renderer, text, unmatched[0]),
            'In tokenizer.json, set "normalized" and "single_word" to false for this token.',
            repairable=True,
        )
    before, after = text, renderer.engine.decode(ids)
    if before == after:
        return
    before, after = _comparable(renderer, before, after)
    if before != after:
        at = shared_length(before, after)
        window = slice(max(at - _CONTEXT, 0), at + _CONTEXT)
        what = "whitespace" if "".join(before.split()) == "".join(after.split()) else "text"
        change = f"{before[window]!r} comes back as {after[window]!r}"
        yield Finding(
            "text-changed",
            "warning",
            f"The ids do not hold all the {what} that the template wrote: {change}.",
            change,
            "Look at the tokenizer's normalizer, at the lstrip and rstrip of its special tokens, "
            "and for characters that it lacks.",
        )


def unmatched_markers(renderer: Renderer, text: str, ids: Sequence[int]) -> list[str]:
    """The tokenizer's own markers that stand in `text` more often than their ids do in `ids`."""
    engine = renderer.engine
    written, encoded = Counter(renderer.control.findall(text)), Counter(ids)
    found = []
    for marker, count in written.items():
        token_id = engine.special_tokens.get(marker, engine.added_tokens.get(marker, -1))
        if encoded[token_id] < count:
            found.append(marker)
    return found


def _unmatched_example(renderer: Renderer, text: str, marker: str) -> str:
    end = text.rindex(marker) + len(marker)
    snippet = text[max(end - len(marker) - 4, 0) : end]
    return f"{snippet!r} → {[renderer.engine.spelling(i) for i in renderer.engine.encode(snippet)]}"


def _comparable(renderer: Renderer, before: str, after: str) -> tuple[str, str]:
    """Both texts, less two changes that lose nothing.

    NFC only composes accents, and SentencePiece puts a space before each stretch of text.
    """
    splitter = re.compile(f"({renderer.control.pattern})")
    written = splitter.split(unicodedata.normalize("NFC", before))
    decoded = splitter.split(unicodedata.normalize("NFC", after))
    if len(written) == len(decoded):
        decoded = [a if b == " " + a else b for a, b in zip(written, decoded, strict=True)]
    return "".join(written).strip(" "), "".join(decoded).strip(" ")
