"""Decide which tokenizers take the fast path, and which of them can share their pieces."""

import ctypes
import platform
import string
from collections.abc import Collection
from concurrent.futures import Executor

from toklab.corpus import Corpus
from toklab.counting.compiled import native
from toklab.counting.fast.segmenters import CachingSegmenter, CompiledSegmenter, Segmenter
from toklab.counting.job import Job, Tuning
from toklab.counting.measuring import Measurer
from toklab.tokenizer.splitting.split_points import SplitPoints


def prepare(corpus: Corpus, tuning: Tuning) -> None:
    """If the fast path is likely to be taken, start to get its kernels in the background."""
    if (corpus.size or 0) >= tuning.fast_from_bytes:
        native.prepare()


def plan(
    job: Job, pool: Executor, *, fast: bool, distrusted: Collection[int] = ()
) -> list[Segmenter]:
    """Segmenters that between them serve each tokenizer once. `distrusted` ones are not fast."""
    indices = range(len(job.engines))
    segmenters: list[Segmenter] = []
    if fast and job.engine == "auto" and job.is_local and native.prepare():
        trusted = [index for index in indices if index not in distrusted]
        cuttable = {index: found for index in trusted if (found := _cuts(job, index))}
        segmenters = [_caching_segmenter(job, members, pool) for members in _alike(cuttable)]
        segmenters += _compiled_segmenters(job, [i for i in trusted if i not in cuttable])
        _release_freed_memory()
        if segmenters and not native.available():
            segmenters = []
    served = {measurer.index for each in segmenters for measurer in each.measurers}
    return segmenters + [Segmenter(job, [Measurer(job, i)]) for i in indices if i not in served]


def _release_freed_memory() -> None:
    """Parsing vocabularies frees tens of megabytes, which glibc would keep from the counting."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _cuts(job: Job, tokenizer: int) -> SplitPoints | None:
    """The tokenizer's split points, if they make a piece of about every word."""
    found = job.split_points(tokenizer)
    if found and " " in found.spaces and job.engines[tokenizer].decodes_by_piece:
        return found
    return None


def _alike(cuttable: dict[int, SplitPoints]) -> list[dict[int, SplitPoints]]:
    """Tokenizers share their pieces unless that would make the pieces much longer."""
    alike: dict[object, dict[int, SplitPoints]] = {}
    for index, found in cuttable.items():
        cuts_lines = "\n" in found.spaces + found.stops
        common_fragile = found.fragile.intersection(string.ascii_letters + string.digits + ".,")
        alike.setdefault((cuts_lines, common_fragile, found.anchor), {})[index] = found
    return list(alike.values())


def _compiled_segmenters(job: Job, tokenizers: list[int]) -> list[Segmenter]:
    from toklab.counting.compiled.pipeline import pipeline_of

    return [
        CompiledSegmenter(job, [Measurer(job, index, pipeline)])
        for index in tokenizers
        if (pipeline := pipeline_of(job.engines[index])) and not pipeline.refuses_first_pieces
    ]


def _caching_segmenter(job: Job, members: dict[int, SplitPoints], pool: Executor) -> Segmenter:
    from toklab.counting.compiled.pipeline import pipeline_of

    rules = list(members.values())
    spaces = set.intersection(*(set(rule.spaces) for rule in rules))
    # A line end among the spaces is a split point wherever one among the stops would be.
    stops = set.intersection(*({*rule.stops, *set(rule.spaces) & {"\r", "\n"}} for rule in rules))
    shared = SplitPoints(
        spaces="".join(sorted(spaces)),
        stops="".join(sorted(stops)),
        fragile=frozenset().union(*(rule.fragile for rule in rules)),
        anchor=rules[0].anchor,
        in_blanks=frozenset.intersection(*(rule.in_blanks for rule in rules)),
        openers="".join(set.intersection(*(set(rule.openers) for rule in rules))),
    )
    measurers = [Measurer(job, index, pipeline_of(job.engines[index])) for index in members]
    for measurer in sorted(measurers, key=lambda each: -each.engine.base_size):
        if measurer.pipeline:  # its tables are derived while the kernels may still be compiling
            pool.submit(measurer.pipeline.prepare, measurer.engine)
    return CachingSegmenter(job, measurers, shared)
