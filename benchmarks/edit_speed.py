"""The commands whose cost is mostly per vocabulary, as whole processes, on large ones.

    python benchmarks/edit_speed.py DATA [--before CHECKOUT] [--only NAME] [--runs 3]

DATA is the folder of reference data. `add-tokens` runs beside transformers' own add and save. The
others run beside another checkout of toklab, if one is given. Each runs once to fill the caches.
"""

import argparse
import lzma
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from processes import Run, median_run, run

import toklab

VOCABULARIES = ("qwen2", "llama-bpe", "gemma-4")
TRANSFORMERS = """
import sys
from transformers import AutoTokenizer
tok = AutoTokenizer.from_pretrained(sys.argv[1])
tok.add_tokens(["mitochondria"])
tok.save_pretrained(sys.argv[2])
"""


def saved(data: Path, name: str, folder: Path) -> Path:
    """One of llama.cpp's vocabularies, as the folder that transformers would write."""
    file = folder / f"{name}.gguf"
    file.write_bytes(lzma.decompress((data / "gguf" / f"{name}.gguf.xz").read_bytes()))
    toklab.load(file).to_transformers().save_pretrained(folder / name)
    return folder / name


def command(checkout: Path, *arguments: str | Path) -> Run:
    return run(sys.executable, "-P", "-m", "toklab", *arguments, PYTHONPATH=os.fspath(checkout))


def report(name: str, peer: str, ours: Run, theirs: Run | None = None) -> None:
    line = f"{name:11} {ours.seconds:6.1f} s {ours.cpu_seconds:6.1f} CPU s {ours.peak_mb:6.0f} MB"
    if theirs:
        line += f"   {peer}: {theirs.seconds:.1f} s, {theirs.cpu_seconds:.1f} CPU s"
        line += f"   speed {theirs.seconds / ours.seconds:.2f}×"
        line += f", by CPU time {theirs.cpu_seconds / ours.cpu_seconds:.2f}×"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--before", type=Path)
    parser.add_argument("--only", action="append")
    parser.add_argument("--runs", type=int, default=3, help="of each side; the median is shown")
    options = parser.parse_args()
    here, flores = Path(__file__).resolve().parents[1], options.data / "flores/dev"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        qwen, llama, gemma = (saved(options.data, name, folder) for name in VOCABULARIES)
        three = ["-t", qwen, "-t", llama, "-t", gemma]
        output = ["-o", folder / "out", "--overwrite"]
        jobs = {
            "add-tokens": ["-t", qwen, "mitochondria", *output],
            "diff": ["-t", qwen, "-t", llama],
            "extend": ["-t", qwen, flores / "tha_Thai.txt", *output],
            "prune": ["-t", qwen, flores / "eng_Latn.txt", "--vocab-size", "32000", *output],
            "report": [*three, "-o", folder / "report.html"],
            "overlap": three,
            "audit": ["-t", gemma],
            "show": ["-t", gemma, "The quick brown fox jumps over the lazy dog."],
            "count": ["-t", gemma, flores / "eng_Latn.txt"],
        }
        for name in options.only or jobs:
            ours, peer = partial(command, here, name, *jobs[name]), ""
            sides = [ours]
            if name == "add-tokens":
                peer = "transformers"
                sides.append(
                    partial(run, sys.executable, "-c", TRANSFORMERS, qwen, folder / "theirs")
                )
            elif options.before:
                peer = "before"
                sides.append(partial(command, options.before.resolve(), name, *jobs[name]))
            ours()
            rounds = [[side() for side in sides] for _ in range(options.runs)]
            report(name, peer, *map(median_run, zip(*rounds, strict=True)))


if __name__ == "__main__":
    main()
