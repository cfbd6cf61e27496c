"""Short passages of a corpus, for a model to be trained or measured on."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from xxhash import xxh3_64_intdigest

from toklab.core.errors import ToklabError
from toklab.core.progress import Advance
from toklab.corpus import Corpus, start

LONGEST = 800  # bytes; a passage has no more tokens than that
_MOST_GROUPS = 30
_PASSAGES_A_TOKEN = 50


def passages_of(text: str, longest: int) -> Iterator[str]:
    """`text` in pieces of at most `longest` bytes, cut before a space where there is one."""
    start = 0
    while start < len(text):
        fitting = text[start : start + longest].encode()[:longest].decode(errors="ignore")
        end = start + max(len(fitting), 1)
        if end < len(text) and (space := fitting.rfind(" ")) > 0:
            end = start + space
        yield text[start:end]
        start = end


def first_passages(corpus: Corpus, limit: int, longest: int) -> tuple[dict[str, list[str]], int]:
    """About the first `limit` bytes of each of the first groups, and how many groups there are."""
    passages: dict[str, list[str]] = defaultdict(list)
    sizes: Counter[str] = Counter()
    for document in corpus:
        group = document.group
        if group not in sizes and len(sizes) >= _MOST_GROUPS:
            sizes[group] = limit
        for passage in passages_of(document.text, longest):
            if sizes[group] >= limit:
                break
            if passage.strip():
                passages[group].append(passage)
                sizes[group] += len(passage.encode())
    if not passages:
        raise ToklabError(f"{corpus.name} holds no text to check the model on.")
    return dict(passages), len(sizes)


def random_passages(
    corpus: Corpus, characters: int, longest: int, wanted: Collection[str], advance: Advance
) -> list[str]:
    """Distinct passages from the whole corpus, chosen and ordered by hash.

    However rare one of the `wanted` strings is, some passages that hold it are among them.
    """
    pattern = re.compile("|".join(map(re.escape, wanted)) or "(?!)")
    found: Counter[str] = Counter()
    sure: dict[int, str] = {}
    heap: list[tuple[int, str]] = []
    keys: set[int] = set()
    held = 0
    reading = start(corpus)
    for number, document in enumerate(reading):
        if not number % 256:
            advance(reading.done, reading.total)
        for passage in filter(str.strip, passages_of(document.text, longest)):
            key = xxh3_64_intdigest(passage.encode())
            if scarce := {
                text for text in pattern.findall(passage) if found[text] < _PASSAGES_A_TOKEN
            }:
                found.update(scarce)
                sure[key] = passage
            elif key not in keys:
                heapq.heappush(heap, (key, passage))
                keys.add(key)
                held += len(passage)
            while held > characters:
                key, dropped = heapq.heappop(heap)
                keys.remove(key)
                held -= len(dropped)
    return [passage for _, passage in sorted((dict(heap) | sure).items())]
