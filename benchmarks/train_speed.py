"""`toklab train` of 32,000 BPE tokens against gigabpe, as whole processes on one text file.

python benchmarks/train_speed.py DATA    # the folder with debian-handbook.jsonl.xz

toklab's time includes the save, which it verifies through transformers. The library call leaves
that out. Each figure is the median of five runs.
"""

import sys
import tempfile
from pathlib import Path

from build_corpus import build
from processes import median_run, peers_python, run

import toklab

GIGABPE = (
    "import gigabpe, sys; gigabpe.train_tokenizer([sys.argv[1]], vocab_size=32000, "
    "output=sys.argv[2], pretokenizer='bytelevel')"
)
LIBRARY = "import sys, toklab; toklab.train(sys.argv[1], model='bpe', vocab_size=32000)"


def measure(corpus: Path, folder: Path) -> None:
    text = folder / "corpus.txt"
    text.write_text("".join(f"{each.text}\n" for each in toklab.read_corpus(corpus)), "utf-8")
    train = ["train", "--model", "bpe", "--no-measure", "--overwrite", "-o", folder / "ours", text]
    commands = {
        "gigabpe": [peers_python(), "-c", GIGABPE, text, folder / "theirs.json"],
        "toklab train": [sys.executable, "-m", "toklab", *train],
        "toklab.train": [sys.executable, "-c", LIBRARY, text],
    }
    rounds = [{name: run(*command) for name, command in commands.items()} for _ in range(5)]
    usual = {name: median_run([each[name] for each in rounds]) for name in commands}
    for name, done in usual.items():
        print(
            f"{text.stat().st_size / 1e6:.0f} MB, {name}: {done.seconds:.1f} s "
            f"({done.seconds / usual['gigabpe'].seconds:.1f}×), {done.cpu_seconds:.1f} CPU s, "
            f"{done.peak_mb:,.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    for corpus in (Path(sys.argv[1], "debian-handbook.jsonl.xz"), build()):
        with tempfile.TemporaryDirectory() as scratch:
            measure(corpus, Path(scratch))
