"""The baseline: count tokens with `encode_batch_fast`, and nothing else.

python benchmarks/plain_loop.py CORPUS.jsonl[.xz] HUB_ID...
"""

import json
import lzma
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path


def texts(path: Path) -> Iterator[str]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as file:
        yield from (json.loads(line)["text"] for line in file)


def main(corpus: str, *sources: str) -> None:
    from tokenizers import Tokenizer

    tokenizers = [Tokenizer.from_pretrained(source) for source in sources]
    totals, stream = [0] * len(sources), texts(Path(corpus))
    while batch := list(islice(stream, 1000)):
        for index, tokenizer in enumerate(tokenizers):
            encodings = tokenizer.encode_batch_fast(batch, add_special_tokens=False)
            totals[index] += sum(map(len, encodings))
    print(json.dumps({"summary": [{"tokens": total} for total in totals]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
