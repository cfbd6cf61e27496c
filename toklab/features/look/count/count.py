"""Count the tokens in whole files."""

import os
from collections.abc import Iterable
from typing import Any

from toklab.core.errors import ToklabError, message_of
from toklab.core.findings import Failure
from toklab.core.progress import Progress
from toklab.core.rates import Rate, prices
from toklab.corpus import Corpus, ReadLog, start
from toklab.corpus.finding.listing import Name
from toklab.corpus.finding.whole_files import REASONS, whole_files
from toklab.features.look.count.result import Count, Counted, SkippedFile
from toklab.tokenizer.loading.sources import load_all
from toklab.tokenizer.tokenizer import Special, Tokenizer

_SHORT_BYTES = 200_000  # this much is encoded in less time than it takes to import NumPy

_Outcome = tuple[int, ...] | str
"""A tokenizer's tokens in each file, or why it failed."""


def count(
    tokenizers: Any,
    paths: Name | Iterable[Name],
    price: Rate = None,
    *,
    special: Special = "parse",
    encoding: str | None = None,
    progress: Progress = True,
) -> Count:
    """Count the tokens in files, folders and globs, or with "-" in standard input.

    Each file is one text, exactly as it is, with no BOS or EOS added. A folder's binary files and
    those that .gitignore lists are left out. `price` is that of a million tokens: one number, or
    one for each tokenizer by name. `special` is as in `Tokenizer.encode`.
    """
    corpus = whole_files(_names(paths), encoding)
    loaded = load_all(tokenizers)
    names = [tok.name for tok in loaded.tokenizers]
    price_of = prices(price, [*names, *(failure.tokenizer for failure in loaded.failures)])
    if corpus.size is not None and corpus.size < _SHORT_BYTES:
        outcomes, log = _encode_each(loaded.tokenizers, corpus, special)
    else:
        outcomes, log = _count_in_batches(loaded.tokenizers, corpus, special, progress)

    counted, failures = [], list(loaded.failures)
    for name, outcome in zip(names, outcomes, strict=True):
        if isinstance(outcome, str):
            failures.append(Failure(name, outcome))
        else:
            counted.append(Counted(name, outcome, price_of.get(name)))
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
) -> tuple[list[_Outcome], ReadLog]:
    reading = start(corpus)
    texts = [document.text for document in reading]
    outcomes: list[_Outcome] = []
    for tok in tokenizers:
        try:
            outcomes.append(tuple(len(tok.encode(text, special=special)) for text in texts))
        except ToklabError as error:
            outcomes.append(message_of(error))
    return outcomes, reading.log


def _count_in_batches(
    tokenizers: list[Tokenizer], corpus: Corpus, special: Special, progress: Progress
) -> tuple[list[_Outcome], ReadLog]:
    from toklab.counting.totals import count_corpus

    totals = count_corpus(tokenizers, corpus, special=special, progress=progress)
    log = totals.tally.log
    outcomes: list[_Outcome] = [
        totals.failures.get(index) or tuple(totals.tokens(index, path) for path in log.counts)
        for index in range(len(tokenizers))
    ]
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
