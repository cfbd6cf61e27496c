"""Count the tokens in whole files."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from toklab.core.errors import ToklabError, capture_notices, notice
from toklab.core.findings import Failure
from toklab.core.progress import Progress
from toklab.core.rates import Rate, prices
from toklab.corpus import Corpus, ReadLog, start
from toklab.corpus.finding.listing import Name
from toklab.corpus.finding.whole_files import REASONS, whole_files
from toklab.features.look.count.result import Count, Counted, SkippedFile
from toklab.tokenizer.loading.sources import TokenizerSources, load_all
from toklab.tokenizer.tokenizer import Special, Tokenizer

_SHORT_BYTES = 200_000  # this much is encoded in less time than it takes to import NumPy


def count(
    tokenizers: TokenizerSources,
    paths: Name | Iterable[Name],
    price: Rate = None,
    *,
    special: Special = "text",
    encoding: str | None = None,
    progress: Progress = True,
) -> Count:
    """Count the tokens in files. Each is one text, exactly as it is, with no BOS or EOS added.

    Args:
        tokenizers: One source, several, or `{name: source}`.
        paths: Files, folders and globs, or "-" for standard input. A folder's binary files, and
            those that .gitignore lists, are left out.
        price: That of a million tokens: one number, or one for each tokenizer by name.
        special: With "parse", text such as `<|endoftext|>` counts as one special token.
        encoding: The files' encoding. By default it is detected.
        progress: Whether to show a bar, or a function to call with what is done and the total.
    """
    corpus = whole_files(_names(paths), encoding)
    loaded = load_all(tokenizers)
    names = [tok.name for tok in loaded.tokenizers]
    price_of = prices(price, [*names, *(failure.tokenizer for failure in loaded.failures)])
    is_short = corpus.size is not None and corpus.size < _SHORT_BYTES
    quick = _encode_each(loaded.tokenizers, corpus, special) if is_short else None
    outcomes, log = quick or _count_in_batches(loaded.tokenizers, corpus, special, progress)

    counted = [replace(c, price=price_of.get(c.name)) for c in outcomes if isinstance(c, Counted)]
    failures = [*loaded.failures, *(each for each in outcomes if isinstance(each, Failure))]
    if not counted:
        raise ToklabError(f"{failures[-1].tokenizer}: ", failures[-1].message)
    skipped = [
        SkippedFile(path, reason)
        for reason, note in REASONS.items()
        for path in log.files.get(note, ())
    ]
    return Count(tuple(log.counts), tuple(counted), tuple(skipped), log.notes, tuple(failures))


def _encode_each(
    tokenizers: list[Tokenizer], corpus: Corpus, special: Special
) -> tuple[list[Counted | Failure], ReadLog] | None:
    """None unless every text decodes to itself, since only then is no loss to be measured."""
    reading = start(corpus)
    with capture_notices() as notices:
        texts = [document.text for document in reading]
    outcomes: list[Counted | Failure] = []
    for tok in tokenizers:
        try:
            encoded = [tok.encode(text, special=special) for text in texts]
        except ToklabError:
            return None
        if [tok.decode(ids) for ids in encoded] != texts:
            return None
        outcomes.append(Counted(tok.name, tuple(map(len, encoded))))
    for message in notices:
        notice(message)
    return outcomes, reading.log


def _count_in_batches(
    tokenizers: list[Tokenizer], corpus: Corpus, special: Special, progress: Progress
) -> tuple[list[Counted | Failure], ReadLog]:
    from toklab.counting.totals import count_corpus
    from toklab.metrics.loss import LOSS_LIMIT

    metrics = ("tokens", "lost_share")
    totals = count_corpus(tokenizers, corpus, metrics=metrics, special=special, progress=progress)
    log = totals.tally.log
    outcomes: list[Counted | Failure] = []
    for index, tok in enumerate(tokenizers):
        if index in totals.failures:
            outcomes.append(Failure(tok.name, totals.failures[index]))
            continue
        tokens = tuple(totals.tokens(index, path) for path in log.counts)
        lost = {
            path: totals.value("lost_share", index, path) or 0.0 for path in (None, *log.counts)
        }
        lossy_files = tuple(path for path in log.counts if lost[path] > LOSS_LIMIT)
        is_lossy = lost[None] > LOSS_LIMIT
        outcomes.append(Counted(tok.name, tokens, None, lost[None], is_lossy, lossy_files))
    return outcomes, log


def _names(paths: Any) -> list[Name]:
    several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    names = list(paths) if several else [paths]
    if not names:
        raise ToklabError("No path was given. Name files or folders, or - for standard input.")
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise ToklabError(f"Expected a path but got {type(name).__name__}. Give a str or Path.")
    return names
