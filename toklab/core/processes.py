"""Run a function in a process that can be killed, and whose crash harms nobody else.

The child is a fresh interpreter, and not `multiprocessing`'s, which would run the user's script
again. The template sandbox keeps a pool of its own, because it must answer within a keystroke.
"""

import contextlib
import math
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar

import psutil

import toklab
from toklab.core.errors import ToklabError, capture_notices, message_of, notice
from toklab.core.progress import Advance

T = TypeVar("T")

_LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)  # Windows has classes
_POLL_SECONDS = 0.05
_PARENT_POLL_SECONDS = 0.5


class Crashed(ToklabError):
    """The child ended with no answer."""


def run_in_subprocess(
    function: Callable[..., T],
    arguments: Sequence[Any] = (),
    options: Mapping[str, Any] | None = None,
    *,
    what: str,
    progress: Advance | None = None,
    seconds: float = math.inf,
    memory_mb: float = math.inf,
    low_priority: bool = False,
) -> T:
    """`function(*arguments, **options)`, with `progress=` added if there is one.

    `progress` is called here even while the work is silent, and ends it by raising. `what` is the
    subject of an error's sentence.
    """
    request = pickle.dumps((function, arguments, dict(options or {}), progress is not None))
    search_path = [str(Path(toklab.__file__).parents[1]), *filter(None, sys.path)]
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(os.getpid())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
        start_new_session=True,  # Ctrl-C is for the parent, which then ends the child
    )
    watched = psutil.Process(process.pid)
    if low_priority:
        with contextlib.suppress(psutil.Error):
            watched.nice(_LOW_PRIORITY)
    messages: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
    talk = threading.Thread(target=_talk, args=(process, request, messages), daemon=True)
    talk.start()
    started, reached = time.monotonic(), (0, None)
    try:
        while True:
            try:
                kind, content = messages.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                kind, content = "progress", reached
            if kind == "result":
                return content
            if kind == "notice":
                notice(content)
            elif kind == "progress":
                reached = content
            elif kind == "error":
                raise ToklabError(content)
            else:
                raise Crashed(f"{what} crashed its process. Check the input.")
            if progress:
                progress(*reached)
            if time.monotonic() - started > seconds:
                raise ToklabError(f"{what} took more than {seconds:g} seconds and was stopped.")
            if memory_mb < math.inf and _resident_mb(watched) > memory_mb:
                raise ToklabError(f"{what} took more than {memory_mb:,g} MB and was stopped.")
    finally:
        for member in _family(watched):
            with contextlib.suppress(psutil.Error):
                member.kill()
        process.wait()
        talk.join(timeout=5)


def _talk(process: Any, request: bytes, messages: "queue.SimpleQueue[tuple[str, Any]]") -> None:
    with (
        contextlib.suppress(EOFError, OSError, pickle.UnpicklingError),
        process.stdin,
        process.stdout,
    ):
        process.stdin.write(request)
        process.stdin.flush()
        while True:
            messages.put(pickle.load(process.stdout))
    messages.put(("crash", None))


def _family(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def _resident_mb(process: psutil.Process) -> float:
    try:
        return sum(member.memory_info().rss for member in _family(process)) / 1e6
    except psutil.Error:
        return 0


def _leave_with_parent(pid: int) -> None:
    """Polls, because on Windows a thread that blocks on standard input can hang an import."""
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)


def _serve(replies: IO[bytes]) -> None:
    lock = threading.Lock()

    def send(kind: str, content: Any) -> None:
        data = pickle.dumps((kind, content))
        with lock:
            replies.write(data)
            replies.flush()

    try:
        function, arguments, options, reports = pickle.load(sys.stdin.buffer)
        if reports:
            options["progress"] = lambda done, total: send("progress", (done, total))
        with capture_notices() as notices:
            result = function(*arguments, **options)
        for message in notices:
            send("notice", message)
        send("result", result)
    except ToklabError as error:
        send("error", message_of(error))
    except BaseException:
        traceback.print_exc()


if __name__ == "__main__":
    # The parent names itself, since on Windows a venv's launcher stands between it and this.
    threading.Thread(target=_leave_with_parent, args=[int(sys.argv[1])], daemon=True).start()
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not write into the replies
    _serve(channel)
    os._exit(0)
