"""What a pass over a corpus is to count, and the sizes that it works in."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from toklab.metrics.declarations import Counter, Metric
from toklab.metrics.size import TOKENS
from toklab.tokenizer.engine import Allowed, Engine
from toklab.tokenizer.splitting import chunks
from toklab.tokenizer.splitting.split_points import SplitPoints

ENGINES = ("auto", "reference")

Column = tuple[str, int | None]
"""A counter's name and a tokenizer's index, which is None for a counter of the text alone."""


@dataclass(frozen=True)
class Tuning:
    """Sizes that trade time against memory. None of them changes a figure."""

    fast_from_bytes: int = 600_000  # on less, the reference is done before the kernels are loaded
    batch_characters: int = 1_000_000  # at first; a longer document goes this much at a time
    chunk_characters: int = chunks.CHUNK_CHARACTERS  # and goes to a library this much at a time
    uncut_bytes: int = chunks.MAX_UNCUT_BYTES
    batch_documents: int = 50_000
    pending_batches: int = 2  # how far reading runs ahead of summing, which keeps the workers busy
    cached_pieces: int = 450_000  # the cache of pieces is emptied at either of these two sizes
    cached_characters: int = 6_000_000
    noted_pieces: int = 1_500_000  # how many pieces wait before their ids are counted
    kept_stream_bytes: int = 1 << 30  # how much of a stream is kept in case of a recount
    smallest_task_bytes: int = 1 << 20  # on a cluster
    largest_task_bytes: int = 64 << 20
    connect_seconds: float = 10


DEFAULT_TUNING = Tuning()


@dataclass(frozen=True, kw_only=True)
class Job:
    """Tokenizers go by their index in `engines`."""

    engines: tuple[Engine, ...]
    allowed: tuple[Allowed, ...]  # the special tokens that each may parse
    metrics: tuple[Metric, ...]
    word_rule: str = "icu"
    engine: str = "auto"  # one of ENGINES
    id_counts: bool = False  # count each id even if no metric needs that
    intervals: bool = False  # keep what the bootstrap needs
    examples: bool = False  # keep the documents on which the tokenizers differ most
    tuning: Tuning = DEFAULT_TUNING

    @cached_property
    def counters(self) -> tuple[Counter, ...]:
        return _counters_of(self.metrics)

    @cached_property
    def text_counters(self) -> tuple[Counter, ...]:
        return tuple(counter for counter in self.counters if counter.reads == "text")

    @cached_property
    def token_counters(self) -> tuple[Counter, ...]:
        return tuple(counter for counter in self.counters if counter.reads != "text")

    @cached_property
    def reads(self) -> frozenset[str]:
        return frozenset(counter.reads for counter in self.counters)

    @property
    def is_local(self) -> bool:
        """Whether documents may be cut into pieces."""
        return all(counter.local for counter in self.counters)

    def split_points(self, tokenizer: int) -> SplitPoints | None:
        """Where a document may be cut with no change to the tokenizer's ids or to any counter."""
        found = self.engines[tokenizer].split_points if self.is_local else None
        if found and self.word_rule == "whitespace":  # such a word runs on through punctuation
            return found._replace(stops="".join(filter(str.isspace, found.stops)))
        return found

    @property
    def counts_ids(self) -> bool:
        return self.id_counts or any(metric.reads_uses for metric in self.metrics)

    @cached_property
    def columns(self) -> list[Column]:
        """The layout of a row of totals: the text's counters, then each tokenizer's."""
        columns: list[Column] = [(counter.name, None) for counter in self.text_counters]
        for index in range(len(self.engines)):
            columns += [(counter.name, index) for counter in self.token_counters]
        return columns

    @cached_property
    def resampled_columns(self) -> list[Column]:
        """The columns that the bootstrap needs."""
        if not self.intervals:
            return []
        with_interval = (metric for metric in self.metrics if metric.interval)
        names = {counter.name for counter in _counters_of(with_interval)}
        return [column for column in self.columns if column[0] in names]


def _counters_of(metrics: Iterable[Metric]) -> tuple[Counter, ...]:
    """Tokens are always counted, and come first."""
    needed = [TOKENS, *(counter for metric in metrics for counter in metric.needs)]
    counters = tuple(dict.fromkeys(needed))
    if len({counter.name for counter in counters}) < len(counters):
        raise ValueError("Two counters have the same name.")
    return counters
