"""What a vocabulary costs before any real work, in CPU time.

    python benchmarks/loading.py [SOURCE ...] [--before CHECKOUT]

It times `tok.encode` of one sentence and `toklab show` with gpt-4o, against tiktoken. For each
SOURCE it times `show`, `count` and `audit` as whole processes, beside another checkout if given.
"""

import argparse
import sys
import time
import timeit
from functools import partial
from pathlib import Path
from statistics import median

import tiktoken
from processes import run

import toklab

RUNS = 3
SENTENCE = "The quick brown fox jumps over the lazy dog."
SCRIPT = "import tiktoken; print(tiktoken.encoding_for_model('gpt-4o').encode('hello'))"
HERE = Path(__file__).resolve().parents[1]


def one_sentence() -> None:
    encoding = tiktoken.encoding_for_model("gpt-4o")
    sides = {
        "tok.encode": toklab.load("gpt-4o").encode,
        "tiktoken's encode": encoding.encode,
        "its encode_ordinary": encoding.encode_ordinary,
    }
    timers = [timeit.Timer(partial(f, SENTENCE), timer=time.process_time) for f in sides.values()]
    rounds = [[timer.timeit(10_000) * 100 for timer in timers] for _ in range(5)]
    for name, microseconds in zip(sides, zip(*rounds, strict=True), strict=True):
        print(f"{name}: {min(microseconds):.2f} µs")


def cpu_seconds(*arguments: str, checkout: Path = HERE) -> float:
    """The median, after a run that fills the caches."""
    command = partial(run, sys.executable, "-P", *arguments, PYTHONPATH=str(checkout))
    return median([command().cpu_seconds for _ in range(RUNS + 1)][1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--before", type=Path)
    options = parser.parse_args()
    one_sentence()
    ours = cpu_seconds("-m", "toklab", "show", "-t", "gpt-4o", "hello")
    print(f"show gpt-4o: {ours:.2f} s; a tiktoken script: {cpu_seconds('-c', SCRIPT):.2f} s")
    for source in options.sources:
        for name, *rest in (["show", SENTENCE], ["count", __file__], ["audit"]):
            command = ["-m", "toklab", name, "-t", source, *rest]
            line = f"{name} {source}: {cpu_seconds(*command):.2f} s"
            if options.before:
                line += f"; before: {cpu_seconds(*command, checkout=options.before):.2f} s"
            print(line, flush=True)


if __name__ == "__main__":
    main()
