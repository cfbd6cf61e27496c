"""Work that outlasts a request. It runs whether or not the page that asked for it is connected."""

import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import TypeVar

from toklab.app.server.visitors.limits import Limits
from toklab.app.server.work.outcome import Outcome, attempt
from toklab.core.errors import ToklabError
from toklab.core.progress import Advance
from toklab.display.markup import Content

T = TypeVar("T")

_POLL_SECONDS = 0.1
_THREADS = 8  # jobs at work in the server's own process
_MOST_RUNNING = 6  # for one visitor
_KEPT_PER_TASK = 4


class Slots:
    """How many jobs may work at once, for all visitors together."""

    def __init__(self, limits: Limits) -> None:
        self.threads = threading.Semaphore(_THREADS)
        self.processes = threading.Semaphore(max(int(min(limits.jobs, 1_000)), 1))
        self.quick_process = threading.Semaphore(1)


class Job:
    """One run of a task. `key` stands for its inputs, and `advance` is the work's `progress=`."""

    def __init__(self, task: str, key: str, label: str, limits: Limits, slots: Slots) -> None:
        self.id = secrets.token_hex(8)
        self.task, self.key, self.label = task, key, label
        self.future: Future[Outcome] = Future()
        self.cancelled = False
        self.waiting = False
        self.is_long = False  # true once its process has outlasted `quick_seconds`
        self.share: float | None = None
        self.kept: list[str] = []  # the names of the tokenizers that it has made
        self.preview: Content = None  # what it has found so far
        self._limits, self._slots = limits, slots
        self._started = time.monotonic()

    @property
    def outcome(self) -> Outcome | None:
        """None until the work has ended."""
        return self.future.result() if self.future.done() else None

    @property
    def succeeded(self) -> bool:
        return self.outcome is not None and self.outcome.error is None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @cached_property
    def size(self) -> int:
        """The bytes that it holds, once it has finished."""
        return self.future.result().size() + sys.getsizeof(self.preview)

    def start(self, work: Callable[[], object]) -> None:
        def run() -> object:
            with self._holding(self._slots.threads):
                return work()

        threading.Thread(target=lambda: self.future.set_result(attempt(run)), daemon=True).start()

    def wait(self, seconds: float) -> None:
        wait([self.future], seconds)

    def cancel(self) -> None:
        if not self.future.done():
            self.cancelled = True

    def advance(self, done: int, total: int | None) -> None:
        self.share = min(done / total, 1) if total else None
        self._stop_if_cancelled()
        if self.seconds > self._limits.job_seconds:
            raise ToklabError(
                f"{self.label} took more than the {self._limits.job_seconds:g} seconds that this "
                "server allows. Use less text, or run toklab on your own machine."
            )

    def in_process_slot(self, work: Callable[[Advance], T]) -> T:
        """Call `work`, which starts a process, when there is room for one.

        Nobody knows beforehand how long work takes. So while all slots are taken, it gets a few
        seconds in one more slot. If that is not enough, it waits its turn and starts again.
        """
        quick = partial(self._advance_until, self.seconds + self._limits.quick_seconds)
        with self._standing_aside():
            with self._holding(self._slots.processes, self._slots.quick_process) as slot:
                if slot is self._slots.processes:
                    return work(self.advance)
                with suppress(_NotQuickError):
                    return work(quick)
            with self._holding(self._slots.processes):
                return work(self.advance)

    def wait_for(self, future: Future[Outcome]) -> Outcome:
        """Wait for work that is not this job's own. Cancel ends the wait, and not that work."""
        with self._standing_aside():
            while not wait([future], _POLL_SECONDS).done:
                self._stop_if_cancelled()
        return future.result()

    @contextmanager
    def _standing_aside(self) -> Iterator[None]:
        """A job that only waits leaves its place in the server's process to another."""
        self._slots.threads.release()
        try:
            yield
        finally:
            self._slots.threads.acquire()

    def _advance_until(self, seconds: float, done: int, total: int | None) -> None:
        self.advance(done, total)
        if self.seconds > seconds:
            raise _NotQuickError

    @contextmanager
    def _holding(self, *slots: threading.Semaphore) -> Iterator[threading.Semaphore]:
        """Take the first of `slots` that comes free. Waiting does not count as the job's time."""
        asked = time.monotonic()
        while not (slot := next((s for s in slots if s.acquire(blocking=False)), None)):
            self.waiting, self.share = True, None
            self._stop_if_cancelled()
            time.sleep(_POLL_SECONDS)
        self.waiting = False
        self._started += time.monotonic() - asked
        try:
            yield slot
        finally:
            slot.release()

    def _stop_if_cancelled(self) -> None:
        if self.cancelled:
            raise ToklabError(f"{self.label} was cancelled.")


class Jobs:
    """One visitor's running jobs, and the last few finished ones of each task."""

    def __init__(self) -> None:
        self._jobs: list[Job] = []  # the most recently used come last
        self._dropped: set[tuple[str, str]] = set()  # by task and key
        self._lock = threading.Lock()

    def find(self, task: str, key: str) -> Job | None:
        with self._lock:
            job = next((job for job in self._jobs if (job.task, job.key) == (task, key)), None)
            if job:
                self._jobs.remove(job)
                self._jobs.append(job)
            return job

    def add(self, job: Job) -> None:
        """Keep `job`, in place of any with the same task and key."""
        with self._lock:
            running = [other for other in self._jobs if not (other.outcome or other.cancelled)]
            if len(running) >= _MOST_RUNNING:
                raise ToklabError(
                    f"You have {len(running)} jobs running. Wait for one to finish, or cancel one."
                )
            same_task = [other for other in self._jobs if other.task == job.task]
            finished = [other for other in same_task if other.outcome]
            replaced = [other for other in same_task if other.key == job.key]
            dropped = [*finished[:-_KEPT_PER_TASK], *replaced]
            self._jobs = [*(other for other in self._jobs if other not in dropped), job]
            self._dropped.discard((job.task, job.key))

    def abandon(self, job_id: str) -> None:
        """A job's inputs have changed. It stays only if it has a result to go back to."""
        for job in list(self._jobs):
            if job.id == job_id and (job.cancelled or not job.succeeded):
                self.forget(job)

    def forget(self, job: Job) -> None:
        job.cancel()
        with self._lock:
            self._jobs = [other for other in self._jobs if other is not job]

    def finished(self) -> list[Job]:
        """The least recently used come first."""
        with self._lock:
            return [job for job in self._jobs if job.outcome]

    def drop(self, job: Job) -> None:
        """Let a finished job go, to make room."""
        self._dropped.add((job.task, job.key))
        self.forget(job)

    def was_dropped(self, task: str, key: str) -> bool:
        return (task, key) in self._dropped

    def close(self) -> None:
        with self._lock:
            for job in self._jobs:
                job.cancel()
            self._jobs.clear()


class _NotQuickError(Exception):
    pass
