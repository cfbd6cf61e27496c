"""Count on Dask distributed: workers read their own shards, and send back counters."""

import pickle
import threading
import uuid
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import accumulate, chain
from typing import Any

from distributed import Client, WorkerPlugin, get_worker

from toklab.core.errors import ToklabError, notice
from toklab.core.progress import Advance
from toklab.corpus import Corpus, Pass, ReadLog, finish
from toklab.corpus.readers.file_parts import FilePart
from toklab.corpus.readers.streams import lines_before
from toklab.corpus.shards import Shard, in_files, split
from toklab.counting.batches import Batch, batches
from toklab.counting.job import Job
from toklab.counting.running import count_batches
from toklab.counting.tally import Candidate, Tally

_TASKS_PER_THREAD = 4


class _Tokenizers(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, also to one that joins or restarts."""

    def __init__(self, job: Job) -> None:
        self._pickled, self._job = pickle.dumps(job), None

    def setup(self, worker: Any) -> None:
        self._loading = threading.Lock()

    def job(self) -> Job:
        with self._loading:
            job = self._job = self._job or pickle.loads(self._pickled)
        return job


def count_on_cluster(job: Job, corpus: Corpus, scheduler: Any, advance: Advance) -> Tally:
    tally = Tally()
    with _connected(scheduler, job.tuning.connect_seconds) as client:
        # A corpus that the workers cannot read is read here, and logged by `split`.
        for part in _tallies(client, job, corpus, tally.log, advance):
            tally.absorb(part)
            if in_files(corpus):
                tally.log.extend(part.log)
    if in_files(corpus) and len(tally.failures) < len(job.engines):
        finish(corpus, tally.log)
    tally.candidates = _with_true_lines(tally.candidates)
    return tally


def _with_true_lines(candidates: list[Candidate]) -> list[Candidate]:
    """A task numbers lines from the start of its range. Only the winners are worth a recount."""
    before = cache(lines_before)
    return [
        replace(each, line=each.line + before(*each.counted_from, each.file), counted_from=None)
        if each.counted_from
        else each
        for each in candidates
    ]


@contextmanager
def _connected(scheduler: Any, timeout: float) -> Iterator[Client]:
    if isinstance(scheduler, Client):
        yield scheduler
        return
    try:
        client = Client(scheduler, timeout=timeout, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ToklabError(
            f"Cannot reach a Dask scheduler at {scheduler!r}: {error}. Start one with `dask "
            "scheduler` and give the address that it prints, or pass a distributed.Client."
        ) from error
    with client:
        yield client


def _tallies(
    client: Client, job: Job, corpus: Corpus, log: ReadLog, advance: Advance
) -> Iterator[Tally]:
    """In corpus order. Only a few tasks a thread are in flight, so memory here stays level."""
    name = f"toklab-{uuid.uuid4().hex}"
    in_flight: deque[tuple[Any, int]] = deque()
    done, total = 0, None

    def collect_oldest() -> Tally:
        nonlocal done
        future, size = in_flight[0]
        while not future.done():
            advance(done, total)
            with suppress(TimeoutError), _failures():
                future.exception(timeout=0.5)
        with _failures():
            tally = future.result()
        in_flight.popleft()
        advance(done := done + size, total)
        return tally

    try:
        with _failures():
            client.register_plugin(_Tokenizers(job), name=name)
        if not _threads(client):
            notice("The scheduler has no workers yet. Waiting: start one with `dask worker`.")
        smallest, largest = job.tuning.smallest_task_bytes, job.tuning.largest_task_bytes
        size = (corpus.size or largest) // (_TASKS_PER_THREAD * max(1, _threads(client)))
        size = min(max(size, smallest), largest)
        tasks: Iterable[list[Shard]] = _bundles(split(corpus, size, log), size)
        if in_files(corpus):
            tasks = list(tasks)
            total = sum(shard.size for task in tasks for shard in task)
        for number, task in enumerate(tasks):
            future = client.submit(_count, name, pickle.dumps(task), key=f"{name}-{number}")
            in_flight.append((future, sum(shard.size for shard in task)))
            while len(in_flight) > _TASKS_PER_THREAD * max(1, _threads(client)):
                yield collect_oldest()
        while in_flight:
            yield collect_oldest()
    finally:
        with suppress(Exception):  # the scheduler may be gone
            client.cancel([future for future, _ in in_flight])
            client.unregister_worker_plugin(name)


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except (ToklabError, TimeoutError):
        raise
    except Exception as error:
        raise ToklabError(
            f"The cluster failed: {str(error) or type(error).__name__}. Check that the scheduler "
            "and every worker are running, have this version of toklab, and can read the corpus."
        ) from error


def _threads(client: Client) -> int:
    with _failures():
        return sum(client.nthreads().values())


def _bundles(shards: Iterable[Shard], size: int) -> Iterator[list[Shard]]:
    """Consecutive shards, so that many small files make one task."""
    bundle, held = [], 0
    for shard in shards:
        bundle.append(shard)
        if (held := held + shard.size) >= size:
            yield bundle
            bundle, held = [], 0
    if bundle:
        yield bundle


def _count(name: str, task: bytes) -> Tally:
    plugins, shards = get_worker().plugins, pickle.loads(task)
    passes: list[Pass] = []

    def read() -> Iterator[Batch]:
        passes[:] = [shard.read() for shard in shards]
        return batches(chain.from_iterable(passes), job.tuning)

    def tick(_: float = 0) -> None:
        if name not in plugins:
            raise ToklabError("The comparison was cancelled.")

    tick()
    job = plugins[name].job()
    tally = count_batches(job, read, workers=1, tick=tick)
    for reading in passes:
        tally.log.extend(reading.log)
    tally.candidates = [_with_range(each, shards, passes) for each in tally.candidates]
    return tally


def _with_range(candidate: Candidate, shards: list[Shard], passes: list[Pass]) -> Candidate:
    """Note where the candidate's shard starts, if that is a range of bytes."""
    ends = list(accumulate(each.log.counts.get(candidate.group, 0) for each in passes))
    part = shards[bisect_right(ends, candidate.position)].part
    if isinstance(part, FilePart) and part.span and part.format != "parquet":
        return replace(candidate, counted_from=(part.location, part.span[0]))
    return candidate
