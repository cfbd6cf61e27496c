"""Run whole commands and measure them. Linux and macOS."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

TOKENIZERS = [
    "openai-community/gpt2",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-multilingual-cased",
]
FLAGS = [word for source in TOKENIZERS for word in ("-t", source)]


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str

    def tokens(self) -> list[int]:
        return [row["tokens"] for row in json.loads(self.output)["summary"]]


def run(*command: str | Path) -> Run:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        out.seek(0)
        err.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{err.read()}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, out.read())


def toklab_compare(corpus: Path, *options: str) -> Run:
    return run(sys.executable, "-m", "toklab", "compare", *FLAGS, corpus, "--json", *options)
