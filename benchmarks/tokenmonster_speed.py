"""TokenMonster's encoding speed against `tokenizers` with gpt2, on the same English text.

    python benchmarks/tokenmonster_speed.py VOCAB FILE... [--megabytes 8] [--rounds 5]

VOCAB is any source of a TokenMonster vocabulary, such as
tokenmonster:englishcode-32000-consistent-v1. The files are a corpus as `toklab compare` reads it;
`--group-column lang --group en-US` picks one language. Text is repeated up to the size asked for,
which favours gpt2: it caches words, and TokenMonster caches nothing.
"""

import argparse
import math
import os
import time
from collections.abc import Callable
from pathlib import Path

from tokenizers import Tokenizer

import toklab


def best_seconds(sides: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each side's best time. They take turns, after a round that warms them up."""
    best = dict.fromkeys(sides, math.inf)
    for number in range(rounds + 1):
        for name, work in sides.items():
            started = time.perf_counter()
            work()
            if number:
                best[name] = min(best[name], time.perf_counter() - started)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocab")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--group-column")
    parser.add_argument("--group")
    parser.add_argument("--megabytes", type=float, default=8)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    corpus = toklab.read_corpus(options.files, group_column=options.group_column)
    texts = [document.text for document in corpus if options.group in (None, document.group)]
    distinct = sum(len(text.encode()) for text in texts) / 1e6
    copies = math.ceil(options.megabytes / distinct)
    texts, size = texts * copies, distinct * copies

    monster = toklab.load(options.vocab)
    gpt2 = Tokenizer.from_pretrained("openai-community/gpt2")
    sides: dict[str, Callable[[], object]] = {
        "TokenMonster": lambda: monster._engine.encode_batch(texts),
        "gpt2": lambda: gpt2.encode_batch_fast(texts, add_special_tokens=False),
    }
    print(f"{monster!r}\n{len(texts):,} documents, {size:.1f} MB ({copies} × {distinct:.2f} MB)")
    for label, parallel in ((f"{os.cpu_count()} cores", "true"), ("one thread", "false")):
        os.environ["TOKENIZERS_PARALLELISM"] = parallel
        ours, theirs = best_seconds(sides, options.rounds).values()
        print(
            f"{label:>10}: TokenMonster {size / ours:.1f} MB/s, gpt2 {size / theirs:.1f} MB/s, "
            f"ratio {theirs / ours:.1f}"
        )


if __name__ == "__main__":
    main()
