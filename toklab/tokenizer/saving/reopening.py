"""Reopen a file that was written in another library's format, and compare its ids."""

from pathlib import Path

from toklab.core.errors import ToklabError, capture_notices
from toklab.core.findings import Finding
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.config import Config
from toklab.tokenizer.formats.format import Format, Source, Written
from toklab.tokenizer.probes import awkward_texts
from toklab.tokenizer.saving.verification import IdCheck

_TIES = "Where two ways to cut a word have the same score, the libraries choose differently."


def check_reopened(engine: Engine, kind: Format, file: Path, written: Written) -> list[Finding]:
    """Raise if ids differ on a text that no limit of the format affects, and state each limit."""
    is_alone = kind.writer is not None and kind.writer.stands_alone
    with capture_notices():
        reopened = kind.read(Source(file, Config(None if is_alone else file.parent))).engine
    texts = IdCheck(engine).texts
    texts = [*dict.fromkeys([*texts, *map(str.strip, texts), *written.texts, *awkward_texts()])]

    examples = {limit.reason: "" for limit in written.limits}
    pairs = zip(texts, engine.encode_batch(texts), reopened.encode_batch(texts), strict=True)
    for text, expected, found in sorted(pairs, key=lambda pair: len(pair[0])):
        if found == expected:
            continue
        example = f"{text!r} gives {expected} here and {found} there"
        reason = next((limit.reason for limit in written.limits if limit.affects(text)), None)
        if reason is None and engine.model == "Unigram" and sorted(found) == sorted(expected):
            reason = _TIES
        if reason is None:
            raise ToklabError(f"the format cannot hold all that it does: {example}")
        examples[reason] = examples.get(reason) or example
    return [
        Finding("format-limit", "warning", f"{reason} So some texts get other ids.", example)
        if example
        else Finding("format-limit", "info", f"{reason} No test text got other ids for that.")
        for reason, example in examples.items()
    ]
