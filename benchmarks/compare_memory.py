"""Peak memory of `toklab compare`: the large corpus, ten times as much, and 50 MB documents.

python benchmarks/compare_memory.py [CASE...]
"""

import json
import re
import string
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from build_corpus import build
from plain_loop import texts
from processes import toklab_compare

DOCUMENT_BYTES = 50_000_000


def corpus() -> Iterator[str]:
    return texts(build())


def tenfold() -> Iterator[str]:
    """Each copy has its vowels and digits rotated differently, so a cache meets new words."""
    for copy in range(10):
        vowels, digits = "aeiou", string.digits
        rotated = vowels[copy % 5 :] + vowels[: copy % 5] + digits[copy:] + digits[:copy]
        table = str.maketrans(vowels + digits, rotated)
        yield from (text.translate(table) for text in corpus())


def one_document(parts: Iterator[str]) -> Iterator[str]:
    held, size = [], 0
    while size < DOCUMENT_BYTES:
        held.append(next(parts))
        size += len(held[-1].encode()) + 1
    yield "\n".join(held)


def chinese() -> Iterator[str]:
    """Lines with no spaces. There are few, so they repeat."""
    lines = [line for text in corpus() for line in re.findall("[一-鿿，。]{8,}", text)]
    return one_document(cycle(lines))


CASES = {
    "corpus": corpus,
    "tenfold": tenfold,
    "document": lambda: one_document(corpus()),
    "chinese": chinese,
}


def main() -> None:
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{case}.jsonl")
            with path.open("w", encoding="utf-8") as file:
                for text in CASES[case]():
                    file.write(json.dumps({"text": text}, ensure_ascii=False) + "\n")
            done = toklab_compare(path)
        size = json.loads(done.output)["summary"][0]["bytes"] / 1e6
        print(f"{case:10}{size:7.0f} MB of text{done.seconds:7.1f} s{done.peak_mb:7.0f} MB at most")


if __name__ == "__main__":
    main()
