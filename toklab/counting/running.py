"""Count a stream of documents on this machine's cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing

from toklab.core.progress import Advance
from toklab.corpus import Corpus
from toklab.counting.batches import Batch
from toklab.counting.fast.id_counts import IdCounter
from toklab.counting.fast.planning import plan
from toklab.counting.fast.rereading import Rereading
from toklab.counting.fast.spot_checks import Mismatch, SpotChecks
from toklab.counting.fast.summing import BatchCount, Tick, part_of
from toklab.counting.job import Job
from toklab.counting.tally import Tally


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count_here(job: Job, corpus: Corpus, advance: Advance, workers: int | None = None) -> Tally:
    with closing(Rereading(corpus, job.tuning, keep=job.engine == "auto")) as reading:

        def tick(batches_done: float) -> None:
            advance(*reading.progress(batches_done))

        tally = count_batches(job, reading.read, workers=workers or cores(), tick=tick)
        advance(*reading.progress())
        tally.log = reading.log
    return tally


def count_batches(
    job: Job, read: Callable[[], Iterator[Batch]], *, workers: int, tick: Tick
) -> Tally:
    """`read` starts a pass, and is called again if a spot check fails.

    `tick` is told how many batches are done, with a fraction for the current one.
    """
    distrusted: set[int] = set()
    while True:
        pool = ThreadPoolExecutor(workers, "toklab-count")
        try:
            tally = _one_pass(job, read(), distrusted, pool, tick)
        except Mismatch as mismatch:
            distrusted.update(mismatch.args)
        else:
            tally.recounted = distrusted
            return tally
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _one_pass(
    job: Job, stream: Iterator[Batch], distrusted: set[int], pool: Executor, tick: Tick
) -> Tally:
    is_large, stream = _holds_at_least(job.tuning.fast_from_bytes, stream)
    segmenters = plan(job, pool, fast=is_large, distrusted=distrusted)

    # The workers measure the pending batches while this thread sums one and reads another.
    tally, ids, checks = Tally(), IdCounter(job), SpotChecks()
    pending: deque[BatchCount] = deque()
    for batch in stream:
        working = [segmenter for segmenter in segmenters if segmenter.working]
        if not working:
            break
        batch_tick = part_of(tick, batch.number, 1)
        pending.append(BatchCount(job, batch, working, ids, checks, pool, batch_tick))
        # A huge document's pieces are numbered while it is finished, so nothing may overtake it.
        while len(pending) > (0 if batch.huge else job.tuning.pending_batches):
            tally.absorb(pending.popleft().finish())
    while pending:
        tally.absorb(pending.popleft().finish())
    uses = pool.submit(ids.finish)
    checks.verify()
    tally.uses = uses.result()

    for segmenter in segmenters:
        for measurer in segmenter.measurers:
            tally.engines[measurer.index] = {segmenter.engine_name(measurer)}
            if measurer.failure:
                tally.failures[measurer.index] = measurer.failure
    return tally


def _holds_at_least(size: int, stream: Iterator[Batch]) -> tuple[bool, Iterator[Batch]]:
    """Whether a stream holds `size` bytes, and the whole stream again."""
    ahead, held = [], 0
    for batch in stream:
        ahead.append(batch)
        held += batch.size
        if held >= size:
            break

    def again() -> Iterator[Batch]:
        while ahead:
            yield ahead.pop(0)
        yield from stream

    return held >= size, again()
