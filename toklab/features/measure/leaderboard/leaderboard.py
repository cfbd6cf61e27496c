"""Rank tokenizers on the bundled translations. Figures are counted where this runs, and cached."""

import os
import time
from bisect import bisect_left
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from toklab.core.errors import ToklabError, message_of
from toklab.core.findings import Failure
from toklab.core.progress import Advance, Progress, tracking
from toklab.corpus.bundled import UDHR_CREDIT
from toklab.corpus.languages import choose_translations
from toklab.features.measure.leaderboard.counts import (
    Counts,
    corpus_hash,
    counts_of,
    remember,
    remembered,
)
from toklab.features.measure.leaderboard.result import Leaderboard, Standing
from toklab.metrics.columns import LOSS_LIMIT
from toklab.metrics.declarations import ratio
from toklab.tokenizer.loading import catalogue
from toklab.tokenizer.loading.sources import LoadRequest, TokenizerSources, load_all
from toklab.tokenizer.settings import Access

_REFERENCE = "English"
_FIRST_RETRY, _LONGEST_RETRY = 30, 3600  # seconds; a rate limit passes, and a gate does not


def leaderboard(
    languages: str | Iterable[str] | None = None,
    tokenizers: TokenizerSources | None = None,
    *,
    also: TokenizerSources | None = None,
    progress: Progress = True,
) -> Leaderboard:
    """Which tokenizer is cheapest for each language, on the bundled UDHR.

    Each tokenizer is counted once, on every language, and its figures are cached on disk.

    Args:
        languages: Names or codes. By default all.
        tokenizers: Those to rank. By default the whole catalogue. Any that cannot be loaded are
            listed in the result's `failures`.
        also: Tokenizers of your own, to rank among those.
        progress: False, or a function of the work done and the total, which cancels by raising.

    >>> leaderboard("Thai", ["bytes"]).table[["language", "rank", "tokenizer"]]
      language  rank tokenizer
    0     Thai     1     bytes
    """
    names = language_names(languages)
    board = Board(tokenizers, also)
    total = len(board.pending)
    with tracking(progress, "Counting", unit=" tokenizers") as advance:
        while pending := board.pending:
            advance(total - len(pending), total)
            board.count_next()
    board.check_not_empty()
    return board.ranked(names)


def language_names(languages: str | Iterable[str] | None) -> list[str]:
    return [found.name for found in choose_translations("all" if languages is None else languages)]


class Board:
    """A leaderboard that fills in a tokenizer at a time. Other threads may read it meanwhile."""

    def __init__(
        self, tokenizers: TokenizerSources | None = None, also: TokenizerSources | None = None
    ) -> None:
        self._sources = _named(tokenizers)
        for name, source in _named(also).items() if also else ():
            if not _is_same(source, self._sources.get(name)):
                self._sources[_free_name(name, self._sources)] = source
        self._retries: dict[str, tuple[int, float]] = {}  # failures so far, and when to try again
        self._outcomes: dict[str, Counts | Failure] = {}
        for name, source in self._sources.items():
            known = _catalogue_source(source)
            if known and (counts := remembered(known)):
                self._outcomes[name] = counts

    @property
    def pending(self) -> list[str]:
        return [name for name in self._sources if name not in self._outcomes]

    def count_next(self) -> None:
        """Load and count the next tokenizer that is pending."""
        if pending := self.pending:
            name = pending[0]
            self.record({name: _count(name, self._sources[name], Access())})

    def record(self, outcomes: Mapping[str, Counts | Failure]) -> None:
        """Take in what `count_for` found in another process."""
        for name, found in outcomes.items():
            if isinstance(found, Failure):
                failures, _ = self._retries.get(name, (0, 0))
                wait = min(_FIRST_RETRY * 2 ** min(failures, 10), _LONGEST_RETRY)
                self._retries[name] = failures + 1, time.monotonic() + wait
        self._outcomes.update(outcomes)

    def retry_due(self) -> None:
        """Make those that failed pending again: soon after one failure, and later after many."""
        now = time.monotonic()
        for name, found in list(self._outcomes.items()):
            if isinstance(found, Failure) and now >= self._retries[name][1]:
                self._outcomes.pop(name, None)

    def check_not_empty(self) -> None:
        failures = [found for found in self._outcomes.values() if isinstance(found, Failure)]
        if len(failures) == len(self._sources):
            reasons = (f"{failure.tokenizer}: {failure.message}" for failure in failures)
            raise ToklabError("No tokenizer loaded.\n" + "\n".join(reasons))

    def ranked(
        self, languages: Sequence[str], own: Mapping[str, Counts | Failure] | None = None
    ) -> Leaderboard:
        """The figures that have arrived, for the translations with these names.

        `own` are a visitor's tokenizers, which are ranked among the board's but do not join it.
        """
        outcomes = {name: self._outcomes.get(name) for name in self._sources}
        for name, found in (own or {}).items():
            listed = outcomes.get(name)
            is_other = isinstance(listed, Counts) and listed != found
            outcomes[_free_name(name, outcomes) if is_other else name] = found
        counted = {name: found for name, found in outcomes.items() if isinstance(found, Counts)}
        return Leaderboard(
            rows=tuple(row for language in languages for row in _standings(language, counted)),
            languages=tuple(languages),
            hashes={name: counts.hash for name, counts in counted.items()},
            corpus_hash=corpus_hash(),
            credit=UDHR_CREDIT,
            failures=tuple(found for found in outcomes.values() if isinstance(found, Failure)),
            pending=tuple(name for name, found in outcomes.items() if found is None),
        )


def count_for(
    seconds: float, names: Sequence[str], access: Access, progress: Advance
) -> dict[str, Counts | Failure]:
    """Count names from the catalogue in turn, at least one, until `seconds` have passed."""
    deadline, outcomes = time.monotonic() + seconds, {}
    for done, name in enumerate(names):
        progress(done, len(names))
        outcomes[name] = _count(name, name, access)
        if time.monotonic() >= deadline:
            break
    return outcomes


def _named(tokenizers: Any) -> dict[str, Any]:
    """Each source, or its Failure, by name. Names from the catalogue are not loaded yet."""
    if tokenizers is None:
        return {entry.name: entry.name for entry in catalogue.entries()}
    if isinstance(tokenizers, Mapping) and tokenizers:
        return {str(name): source for name, source in tokenizers.items()}
    given = [tokenizers] if isinstance(tokenizers, str) else tokenizers
    if isinstance(given, list | tuple) and given and all(map(_catalogue_source, given)):
        return {name: name for name in given}
    loaded, failures = load_all(tokenizers)
    return {tok.name: tok for tok in loaded} | {failure.tokenizer: failure for failure in failures}


def _is_same(source: object, listed: object) -> bool:
    return isinstance(source, str) and source == listed


def _free_name(name: str, taken: Container[str]) -> str:
    return _free_name(f"{name} (yours)", taken) if name in taken else name


def _catalogue_source(source: object) -> str | None:
    """Where a name from the catalogue is loaded from, unless a local file has that name."""
    if not isinstance(source, str) or os.path.exists(source):  # noqa: PTH110 - for any string
        return None
    entry = catalogue.find(source)
    return entry.source if entry else None


def _count(name: str, source: Any, access: Access) -> Counts | Failure:
    if isinstance(source, Failure):
        return source
    known = _catalogue_source(source)
    try:
        [tokenizer] = load_all([LoadRequest(source, access=access) if known else source]).tokenizers
        counts = counts_of(tokenizer)
    except ToklabError as error:
        return Failure(name, message_of(error))
    if known:
        remember(known, counts)
    return counts


def _standings(language: str, counted: Mapping[str, Counts]) -> list[Standing]:
    figures = {name: counts.by_language[language] for name, counts in counted.items()}
    ranked = sorted(own.tokens for own in figures.values() if own.lost_share <= LOSS_LIMIT)
    rows = []
    for name, own in figures.items():
        lossy = own.lost_share > LOSS_LIMIT
        rows.append(
            Standing(
                language=language,
                rank=None if lossy else bisect_left(ranked, own.tokens) + 1,
                tokenizer=name,
                tokens=own.tokens,
                premium=ratio(own.tokens, counted[name].by_language[_REFERENCE].tokens),
                lost_share=own.lost_share,
                lossy=lossy,
                round_trip=own.round_trip,
                vocabulary=counted[name].vocabulary,
            )
        )
    return sorted(rows, key=lambda row: (row.lossy, row.lost_share if row.lossy else row.tokens))
