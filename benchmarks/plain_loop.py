"""The baseline: count tokens with one library on every core, and do nothing else.

python benchmarks/plain_loop.py LIBRARY CORPUS.jsonl[.xz] SOURCE...

LIBRARY is tokenizers (1.0) or gigatoken, with tokenizer.json files, or tiktoken, with the names of
encodings. Each is called in its fastest way.
"""

import json
import lzma
import os
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

Counter = Callable[[list[str]], int]


def texts(path: Path) -> Iterator[str]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as file:
        yield from (json.loads(line)["text"] for line in file)


def with_tokenizers(source: str) -> Counter:
    from tokenizers import Tokenizer

    encode = Tokenizer.from_file(source).compile().encode_batch
    return lambda batch: sum(map(len, encode(batch, add_special_tokens=False)))


def with_gigatoken(source: str) -> Counter:
    import awkward
    import gigatoken

    encode = gigatoken.Tokenizer(source).encode_batch
    return lambda batch: int(awkward.count(encode(batch)))


def with_tiktoken(source: str) -> Counter:
    import tiktoken

    encode = tiktoken.get_encoding(source).encode_ordinary_batch
    return lambda batch: sum(map(len, encode(batch, num_threads=os.cpu_count())))


def main(library: str, corpus: str, *sources: str) -> None:
    counters = list(map(globals()[f"with_{library}"], sources))
    totals, stream = [0] * len(sources), texts(Path(corpus))
    while batch := list(islice(stream, 1000)):
        for index, count in enumerate(counters):
            totals[index] += count(batch)
    print(json.dumps({"summary": [{"tokens": total} for total in totals]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
