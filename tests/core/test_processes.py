import ctypes
import os
import subprocess
import sys
import time

import psutil
import pytest

import toklab
from tests.support.serving import eventually
from toklab.core.processes import run_in_subprocess


def test_the_result_comes_from_another_process():
    assert run_in_subprocess(os.getpid, what="It") not in (None, os.getpid())
    assert run_in_subprocess(print, ["noise on standard output"], what="It") is None


def test_errors_and_notices_arrive_as_they_are():
    with pytest.raises(toklab.ToklabError, match="is not"):
        run_in_subprocess(toklab.load, ["no such thing"], what="It")
    with pytest.warns(toklab.ToklabWarning, match="surrogates"):
        assert run_in_subprocess(toklab.show, ["bytes", "\ud83d"], what="It").text == "\ufffd"


@pytest.mark.parametrize(
    ("function", "arguments", "limits", "message"),
    [
        (ctypes.string_at, [0], {}, "It crashed"),
        (time.sleep, [600], {"seconds": 1}, "more than 1 seconds"),
        (time.sleep, [600], {"memory_mb": 1}, "more than 1 MB"),
    ],
)
def test_a_process_that_goes_wrong_is_an_error_and_is_gone(function, arguments, limits, message):
    before = psutil.Process().children()
    with pytest.raises(toklab.ToklabError, match=message):
        run_in_subprocess(function, arguments, what="It", **limits)
    assert psutil.Process().children() == before


def silent(progress):
    progress(3, 10)
    time.sleep(600)


def test_progress_arrives_and_ends_silent_work_by_raising():
    seen = []

    def progress(done, total):
        seen.append((done, total))
        if seen.count((3, 10)) == 3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        run_in_subprocess(silent, what="It", progress=progress, seconds=120)


@pytest.mark.slow
def test_a_child_leaves_when_its_server_is_killed():
    script = (
        "import time; from toklab.core.processes import run_in_subprocess; "
        "run_in_subprocess(time.sleep, [600], what='It')"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as server:
        child, *_ = eventually(psutil.Process(server.pid).children)
        eventually(lambda: child.num_threads() > 1)
        server.kill()
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
