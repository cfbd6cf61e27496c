"""Run whole commands and measure them. Linux and macOS."""

import compileall
import json
import os
import subprocess
import sys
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
# A process's peak memory starts at its parent's, so a small one starts each command.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = time.perf_counter() - started
print("", seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""

# The libraries got their bytecode when they were installed, and a checkout may have none.
compileall.compile_dir(Path(__file__).parents[1] / "toklab", quiet=1)


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str

    def tokens(self) -> list[int]:
        return [row["tokens"] for row in json.loads(self.output)["summary"]]


def median_run(runs: Sequence[Run]) -> Run:
    return sorted(runs)[len(runs) // 2]


def flags(sources: Sequence[str]) -> list[str]:
    return [word for source in sources for word in ("-t", source)]


def run(*command: str | Path, **variables: str) -> Run:
    launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
    done = subprocess.run(launch, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    seconds, cpu_seconds, peak = map(float, done.stderr.split()[-3:])
    peak_mb = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(seconds, cpu_seconds, peak_mb, done.stdout)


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
