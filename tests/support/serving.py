"""`toklab app` in a process of its own, on a free loopback port."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.resources import ROOT


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    folder: Path

    @property
    def log(self):
        return (self.folder / "log").read_text(encoding="utf-8", errors="replace")

    @property
    def link(self):
        """What the server printed: its address, with the owner's key unless it is public."""
        return re.search(r"is running.* at (\S+)", self.log)[1]

    @property
    def key(self):
        return self.link.partition("#key=")[2]

    def files(self):
        """What the server holds for its visitors."""
        return [file for file in (self.folder / "temp").glob("toklab-*/*/*/**/*") if file.is_file()]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)
    return outcome


@contextlib.contextmanager
def serving(folder, *arguments, env=None):
    """`env` is added to this process's environment; a value of None removes the variable."""
    (folder / "temp").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = os.environ | {"TMPDIR": str(folder / "temp"), "PYTHONPATH": str(ROOT)} | (env or {})
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "toklab", "app", "--port", str(port), *arguments],
            stdout=log,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env={name: str(value) for name, value in settings.items() if value is not None},
        )
    server = Server(f"http://127.0.0.1:{port}/", process, folder)
    try:
        eventually(lambda: re.search("is running", server.log) or process.poll() is not None, 600)
        assert process.poll() is None, server.log
        yield server
    finally:
        _stop(process)


def _stop(process):
    if process.poll() is not None:
        return
    children = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    for child in children:
        with contextlib.suppress(psutil.Error):
            child.kill()
