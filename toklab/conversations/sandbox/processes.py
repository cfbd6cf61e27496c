"""Warm rendering processes, lent to one caller at a time and held to their limits.

Importing transformers takes seconds, so one server process does that once and forks a worker for
each socket it is handed. Replacing a killed worker then takes milliseconds. Where there is no
fork, each worker is a process of its own.

This pool is apart from `core.processes`, which starts a fresh interpreter for each call: a render
must answer within a keystroke, inherit no secret, and be limited by CPU time for each request.
"""

import atexit
import contextlib
import json
import os
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import psutil

from toklab.conversations.sandbox.protocol import HEADER, MEMORY_BYTES, TOO_MUCH_MEMORY
from toklab.core import cache
from toklab.core.errors import ToklabError

CAN_FORK = hasattr(os, "fork")

_MAX_BUSY = 16
_MAX_IDLE = 4
_POLL_SECONDS = 0.05
_START_SECONDS = 180.0
_PATIENCE = 15  # on a busy machine, a render may take this many times its CPU time
_INHERITED = ("SYSTEMROOT", "USERPROFILE", "TZ", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONHOME")
_NO_START = (
    "The process that renders chat templates did not start. Check that "
    f"`{sys.executable} -c 'import transformers, jinja2'` works."
)
_BOOTSTRAP = (
    "import json, os, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "print(os.getpid(), flush=True); os.dup2(2, 1); "  # the caller reads no more than this line
    "from toklab.conversations.sandbox.worker import main; main(sys.argv[2])"
)


class Stopped(Exception):
    """The worker broke a limit or died. The message says which."""


class Worker:
    """The caller's end of one rendering process."""

    def __init__(self, channel: socket.socket, child: subprocess.Popen[bytes] | None) -> None:
        self.channel, self.child = channel, child
        self.process: psutil.Process | None = None
        self.unread = 0

    def await_start(self) -> None:
        self.channel.settimeout(_START_SECONDS)
        try:
            (pid,) = HEADER.unpack(self.channel.recv(HEADER.size))
            self.process = psutil.Process(pid)
            self.resident = self.process.memory_info().rss
        except (OSError, struct.error, psutil.Error) as error:
            raise ToklabError(_NO_START) from error

    def is_waiting(self) -> bool:
        """Whether an idle worker is still there: it has sent nothing, not even an end."""
        self.channel.setblocking(False)
        try:
            self.channel.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def send(self, request: bytes, *, answers: int) -> None:
        self.unread = answers
        self.channel.settimeout(_START_SECONDS)
        try:
            self.channel.sendall(HEADER.pack(len(request)) + request)
        except OSError as error:
            raise Stopped("its process ended before it had read the conversation") from error

    def receive(self, seconds: float) -> list[dict[str, Any]]:
        """The next answers. Time is CPU time, so a busy machine stops no honest template."""
        self.channel.settimeout(_POLL_SECONDS)
        watch = self._watch(seconds)
        (size,) = HEADER.unpack(self._read(HEADER.size, watch))
        answers = json.loads(self._read(size, watch))
        self.unread -= len(answers)
        return answers

    def _read(self, size: int, watch: Iterator[None]) -> bytes:
        data = bytearray()
        try:
            while len(data) < size:
                try:
                    chunk = self.channel.recv(min(size - len(data), 2**20))
                except TimeoutError:
                    next(watch)
                    continue
                if not chunk:
                    raise ConnectionError
                data += chunk
        except (OSError, psutil.Error) as error:
            raise Stopped("it crashed the process that was rendering it") from error
        return bytes(data)

    def _watch(self, seconds: float) -> Iterator[None]:
        assert self.process is not None
        started, spent = time.monotonic(), sum(self.process.cpu_times()[:2])
        while True:
            yield
            if self.process.memory_info().rss - self.resident > MEMORY_BYTES:
                raise Stopped(TOO_MUCH_MEMORY)
            if (
                sum(self.process.cpu_times()[:2]) - spent > seconds
                or time.monotonic() - started > seconds * _PATIENCE
            ):
                raise Stopped(f"it ran for more than {seconds:g} seconds")

    def kill(self) -> None:
        if self.process is not None:
            with contextlib.suppress(psutil.Error):
                self.process.kill()
        if self.child is not None:
            self.child.kill()
            self.child.communicate()
        self.channel.close()


class Pool:
    """The workers of this process, and the server that forks them."""

    def __init__(self, *, can_fork: bool = CAN_FORK) -> None:
        self.can_fork = can_fork
        self.lock = threading.Lock()
        self.slots = threading.BoundedSemaphore(_MAX_BUSY)
        self.idle: list[Worker] = []
        self.living: set[Worker] = set()
        self.server: subprocess.Popen[bytes] | None = None
        self.control: socket.socket | None = None

    def take(self) -> Worker:
        with self.lock:
            while self.idle:
                worker = self.idle.pop()
                if worker.is_waiting():
                    return worker
                self.living.discard(worker)
                worker.kill()
            ours, theirs = socket.socketpair()
            with theirs:
                worker = Worker(ours, self._start(theirs))
            self.living.add(worker)
        return worker

    def _start(self, channel: socket.socket) -> subprocess.Popen[bytes] | None:
        if not self.can_fork:
            return spawn("share" if sys.platform == "win32" else "render", channel)
        try:
            self._hand_to_server(channel)
        except OSError:  # the server has died, so a new one gets a try
            try:
                self._hand_to_server(channel)
            except OSError as error:
                raise ToklabError(_NO_START) from error
        return None

    def _hand_to_server(self, channel: socket.socket) -> None:
        """Wait until the server has it: macOS loses a socket that is closed while in transit."""
        control = self.serving()
        try:
            control.settimeout(_START_SECONDS)
            socket.send_fds(control, [b"."], [channel.fileno()])
            if not control.recv(1):
                raise ConnectionError
        except BaseException:  # after an interruption, its answer would be taken for the next one
            self._stop_server()
            raise

    def serving(self) -> socket.socket:
        if self.control is None:
            ours, theirs = socket.socketpair()
            with theirs:
                self.server = spawn("fork", theirs)
            self.control = ours
        return self.control

    def give_back(self, worker: Worker) -> None:
        with self.lock:
            if worker.process and not worker.unread and len(self.idle) < _MAX_IDLE:
                self.idle.append(worker)
                return
            self.living.discard(worker)
        worker.kill()

    def _stop_server(self) -> None:
        if self.server is not None and self.control is not None:
            self.server.kill()
            self.server.wait()
            self.control.close()
        self.server = self.control = None

    def close(self) -> None:
        for worker in list(self.living):
            worker.kill()
        self.living.clear()
        self.idle.clear()
        self._stop_server()

    def disown(self) -> None:
        """Let go of a parent's processes after a fork, so they still end when the parent does."""
        for worker in self.living:
            worker.channel.close()
        if self.server is not None and self.control is not None:
            self.control.close()
            self.server.returncode = 0


def spawn(
    mode: Literal["fork", "render", "share"], channel: socket.socket, python: str = sys.executable
) -> subprocess.Popen[bytes]:
    """A server or a worker on `channel`. It inherits no token or other secret.

    "share" is for Windows, where a socket cannot be a process's standard input.
    """
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment |= {"HF_HUB_OFFLINE": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    environment["TOKLAB_CACHE_DIR"] = str(cache.folder().parent)
    paths = [entry for entry in sys.path if entry and isinstance(entry, str)]
    paths.append(str(Path(__file__).parents[3]))
    try:
        child = subprocess.Popen(
            [python, "-P", "-c", _BOOTSTRAP, json.dumps(paths), mode],
            stdin=subprocess.PIPE if mode == "share" else channel.fileno(),
            stdout=subprocess.PIPE if mode == "share" else subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
        )
    except OSError as error:
        raise ToklabError(f"Cannot start a process to render chat templates: {error}.") from error
    if mode == "share":
        _share(channel, child)
    return child


def _share(channel: Any, child: Any) -> None:
    """The worker states its own pid, because a virtual environment's python.exe is a launcher."""
    try:
        pid = int(child.stdout.readline())
        child.stdin.write(channel.share(pid).hex().encode() + b"\n")
        child.stdin.flush()
    except (OSError, ValueError) as error:
        child.kill()
        child.communicate()
        raise ToklabError(_NO_START) from error


_pool = Pool()


@contextlib.contextmanager
def borrowed(pool: Pool | None = None) -> Iterator[Worker]:
    """A worker that is ready. One that is left with replies unread is killed."""
    pool, owner = pool or _pool, os.getpid()
    with pool.slots:
        worker = pool.take()
        try:
            if worker.process is None:
                worker.await_start()
            yield worker
        finally:
            if os.getpid() == owner:
                pool.give_back(worker)


def warm_up() -> None:
    """Begin the slow start now, in the background, for a render that is soon to come."""
    if CAN_FORK:
        with _pool.lock:
            _pool.serving()


def _after_fork() -> None:
    global _pool
    _pool.disown()
    _pool = Pool()


atexit.register(lambda: _pool.close())
if CAN_FORK:
    os.register_at_fork(after_in_child=_after_fork)
