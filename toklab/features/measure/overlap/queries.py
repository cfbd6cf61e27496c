"""The three kinds of vocabulary query: text, a regex, and ids."""

import math
import re
import time
from collections.abc import Sequence
from typing import Any

import regex

from toklab.core.errors import ToklabError
from toklab.core.messages import shortened
from toklab.features.look.decode.ids import parse_ids

_ID_RANGE = re.compile(r"(0|[1-9][\d_]{0,11})(?:[-–](0|[1-9][\d_]{0,11}))?")
_MAX_IDS = 500
_SPACE_SPELLINGS = str.maketrans({"Ġ": " ", "▁": " ", "·": " ", "Ċ": "\n", "↵": "\n"})
_RECURSION = re.compile(r"(?<!\\)(?:\\\\)*\(\?(?:R|[+-]?\d|&|P[>&])")
_MAX_PATTERN = 500
_MAX_REPEATS = 20_000
_FREE_SECONDS_PER_TEXT = 5e-6  # what even the simplest pattern takes


def containing(query: str, texts: Sequence[str]) -> list[int]:
    """The indices of the texts that contain `query`, in which `Ġ` and `▁` also mean a space."""
    found = _closest_first(query, texts)
    as_text = query.removeprefix("##").translate(_SPACE_SPELLINGS)
    if as_text and as_text != query:
        found += _closest_first(as_text, texts)
    return list(dict.fromkeys(found))


def _closest_first(query: str, texts: Sequence[str]) -> list[int]:
    folded = query.casefold()
    found = [index for index, text in enumerate(texts) if folded in text.casefold()]

    def distance(index: int) -> tuple[bool, bool, int]:
        text = texts[index]
        return text != query, text.strip() != query.strip(), len(text.strip()) or len(text)

    return sorted(found, key=distance)


def id_ranges(query: str) -> list[tuple[int, int]]:
    """The first and last id of each part of a query such as `5 100-120`."""
    if "(" in query:  # as a program prints them: tensor([5, 7], device='cuda:0')
        rows = parse_ids(query).rows
        query = " ".join(str(number) for row in rows for number in row.ids if number is not None)
    parts = re.findall(r"[^\s,;\[\]]+", re.sub(r" ?([-–]) ?", r"\1", query))
    if len(parts) > _MAX_IDS:
        raise ToklabError(f"That is {len(parts):,} ids. Give up to {_MAX_IDS}, or a range.")
    ranges = []
    for part in parts:
        match = _ID_RANGE.fullmatch(part)
        if not match:
            raise ToklabError(
                f"{shortened(part, 40)!r} is not an id. Give whole numbers or ranges, such as "
                "50256 or 100-120. A comma separates two ids."
            )
        ends = [int(end.replace("_", "")) for end in match.groups() if end]
        ranges.append((min(ends), max(ends)))
    return ranges


def matching(pattern: str, texts: Sequence[str], seconds: float) -> list[int]:
    """The indices of the texts that `pattern` matches, or an error after `seconds` of CPU time."""
    search = _compile(pattern).search
    found = []
    deadline = time.thread_time() + min(seconds, 86_400)
    try:
        for index, text in enumerate(texts):
            try:
                match = search(text, concurrent=False, timeout=0.01)
                slow = False
            except TimeoutError:  # go on without the interpreter lock, so that others can work
                left = max(deadline - time.thread_time(), 0.01)
                match = search(text, concurrent=True, timeout=left)
                slow = True
            if match:
                found.append(index)
            deadline += _FREE_SECONDS_PER_TEXT
            if (slow or index % 64 == 0) and time.thread_time() > deadline:
                raise TimeoutError
    except (TimeoutError, MemoryError):
        raise ToklabError(
            f"The regex {pattern!r} took more than {seconds:g} s. Simplify it: repeats within "
            "repeats are the usual cause."
        ) from None
    return found


def _compile(pattern: str) -> Any:
    """The time limit covers only matching, so patterns that are costly otherwise are refused."""
    # In verbose mode, spaces and comments can hide a count or a call.
    compact = re.sub(r"#.*\n|\s", "", pattern[:_MAX_PATTERN])
    if len(pattern) > _MAX_PATTERN or _repeats(pattern, compact) > _MAX_REPEATS:
        raise ToklabError(
            f"The regex is too large. Use up to {_MAX_PATTERN} characters and low counts in {{}}."
        )
    if _RECURSION.search(compact) or _RECURSION.search(pattern):
        # Recursion can take hundreds of megabytes well within the time limit.
        raise ToklabError(
            f"The regex {pattern!r} calls one of its own groups. Write the group out."
        )
    try:
        return regex.compile(pattern, cache_pattern=False)
    except Exception as error:  # odd patterns raise more than regex.error
        raise ToklabError(
            f"{pattern!r} is not a valid regex: {error}. Correct it, or search by text."
        ) from error


def _repeats(pattern: str, compact: str) -> int:
    """At most how many copies compiling makes, as it writes out every counted repeat."""
    counts = re.findall(r"\{(\d+)", compact)
    if "\n" in pattern:  # what looked like a comment may be none
        counts += re.findall(r"\{(\d+)", pattern)
    return math.prod(max(int(count), 1) for count in counts)
