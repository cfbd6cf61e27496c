import secrets
import threading
import time
from concurrent.futures import Future
from functools import partial

import pytest

from tests.support.serving import eventually
from toklab import ToklabError
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.work.outcome import Outcome
from toklab.app.ui.inputs import Inputs
from toklab.app.ui.tasks import ButtonJob, TaskCall


def start(workspace, work, *, heavy=True):
    """A job. A heavy one takes a slot as if it started a process."""
    visitor = Visitor(workspace)

    def run(progress):
        return visitor.job.in_process_slot(work) if heavy else work(progress)

    return visitor.start_job("task", secrets.token_hex(), "Training", run)


def until(event, starts=None):
    def work(progress):
        if starts is not None:
            starts.append(1)
        while not event.wait(0.01):
            progress(1, 4)
        return "done"

    return work


def test_quick_work_does_not_queue_behind_long_work(workspaces):
    everyone, release = workspaces(jobs=2, quick_seconds=600), threading.Event()
    long = [start(everyone.get(name), until(release)) for name in "ab"]
    eventually(lambda: all(job.share for job in long))
    for heavy in (False, True):
        quick = start(everyone.get("c"), lambda progress: "quick", heavy=heavy)
        assert quick.future.result(60).value == "quick"
    assert not any(job.outcome for job in long)
    release.set()


def test_jobs_that_wait_for_shared_work_hold_up_nobody(workspaces):
    everyone, shared, waiting = workspaces(), Future(), []

    def wait(visitor):
        def work(progress):
            waiting.append(visitor)
            visitor.wait_for(shared)

        return visitor.start_job("task", "", "Counting", work)

    cancelled, *others = [wait(Visitor(everyone.get(str(n)))) for n in range(12)]
    eventually(lambda: len(waiting) == 12)
    assert start(everyone.get("c"), lambda progress: 1, heavy=False).future.result(60).value == 1
    cancelled.cancel()
    assert cancelled.future.result(60).error == "Counting was cancelled."
    shared.set_result(Outcome(error="It failed."))
    assert {job.future.result(60).error for job in others} == {"It failed."}


def test_work_that_turns_out_long_waits_its_turn_and_starts_again(workspaces):
    everyone = workspaces(jobs=1, quick_seconds=0.01)
    first_done, second_done, starts = threading.Event(), threading.Event(), []
    first = start(everyone.get("a"), until(first_done))
    eventually(lambda: first.share)
    second = start(everyone.get("b"), until(second_done, starts))
    eventually(lambda: second.waiting)
    assert len(starts) == 1
    first_done.set()
    eventually(lambda: len(starts) == 2)
    second_done.set()
    assert second.future.result(60).value == "done"


def test_a_job_ends_at_the_time_limit_or_on_cancel(workspaces):
    endless = until(threading.Event())
    slow = start(workspaces(job_seconds=0.05).get("a"), endless)
    assert "more than the 0.05 seconds" in slow.future.result(60).error
    everyone = workspaces()
    cancelled, cleared = start(everyone.get("a"), endless), start(everyone.get("b"), endless)
    cancelled.cancel()
    everyone.clear("b")
    for job in (cancelled, cleared):
        assert job.future.result(60).error == "Training was cancelled."


def test_one_visitor_cannot_take_every_thread(workspaces):
    everyone, release = workspaces(), threading.Event()
    for _ in range(6):
        start(everyone.get("a"), until(release), heavy=False)
    with pytest.raises(ToklabError, match="6 jobs running"):
        start(everyone.get("a"), until(release), heavy=False)
    assert start(everyone.get("b"), lambda progress: 1, heavy=False).future.result(60).value == 1
    release.set()


def test_only_long_work_counts_against_a_visitors_rate(workspaces, monkeypatch):
    def process(function, arguments, options, *, progress, **_):
        time.sleep(*arguments)
        progress(1, 1)

    def error_of(seconds):
        work = partial(visitor.in_subprocess, None, seconds)
        job = visitor.start_job("task", "", "Training", lambda progress: work(progress=progress))
        return job.future.result(60).error

    monkeypatch.setattr("toklab.app.server.visitors.visitor.run_in_subprocess", process)
    visitor = Visitor(workspaces(jobs_per_minute=1, quick_seconds=600).get("a"))
    assert [error_of(0) for _ in range(3)] == [None] * 3
    visitor = Visitor(workspaces(jobs_per_minute=1, quick_seconds=0.001).get("a"))
    assert error_of(0.01) is None
    assert "1 long jobs a minute" in error_of(0.01)


def test_a_start_that_is_sent_again_does_not_repeat_a_dropped_job(workspaces):
    everyone, pushes = workspaces(results_mb=0.000_001), []
    task = ButtonJob("push", "tab", lambda *_: pushes.append(1), Inputs(None), [], {}, "Pushing")
    request = TaskCall(name="push", visitor=secrets.token_hex(16), job="one", command="start")
    visitor = Visitor(everyone.get("a"))
    eventually(lambda: task.answer(visitor, request, []).news.get("ok"))
    everyone.sweep()
    assert "no longer has its result" in task.answer(visitor, request, []).values[-1]
    assert pushes == [1]
