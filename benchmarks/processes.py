"""Run whole commands and measure them. Linux and macOS."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from build_corpus import WORK

PEERS = ("tokenizers==1.0.1", "gigatoken==0.10.0", "gigabpe==0.1.0")
TOKENIZERS = [
    "openai-community/gpt2",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-multilingual-cased",
]


# The libraries got their bytecode when they were installed, and a checkout may have none.
compileall.compile_dir(Path(__file__).parents[1] / "toklab", quiet=1)


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str

    def tokens(self) -> list[int]:
        return [row["tokens"] for row in json.loads(self.output)["summary"]]


def flags(sources: Sequence[str]) -> list[str]:
    return [word for source in sources for word in ("-t", source)]


def run(*command: str | Path, **variables: str) -> Run:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=err, env=os.environ | variables)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        out.seek(0)
        err.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{err.read()}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, out.read())


def toklab_compare(
    corpus: Path, sources: Sequence[str] = TOKENIZERS, *options: str, **variables: str
) -> Run:
    command = (sys.executable, "-m", "toklab", "compare", *flags(sources), corpus, "--json")
    return run(*command, *options, **variables)


def peers_python() -> Path:
    """The interpreter of an environment with PEERS, since transformers refuses tokenizers 1.0."""
    folder = WORK / "peers"
    python, listing = folder / "bin" / "python", folder / "peers.txt"
    if not python.exists():
        venv.create(folder, with_pip=True)
    if not listing.exists() or listing.read_text().split() != list(PEERS):
        run(python, "-m", "pip", "install", *PEERS)
        listing.write_text("\n".join(PEERS))
    return python
