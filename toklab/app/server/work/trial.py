"""Try a stranger's tokenizer in another process before the server loads it."""

import re
import time
from collections.abc import Iterator
from typing import Any

from toklab.app.server.visitors.limits import Limits
from toklab.core.errors import ToklabError
from toklab.core.processes import run_in_subprocess
from toklab.core.progress import Advance
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.loading.sources import LoadRequest, load_all
from toklab.tokenizer.tokenizer import Tokenizer

_MAX_GROWTH = 1_000
_RUN = 5_000
_MEMORY_MB = 4_000


def load_after_trial(request: LoadRequest, limits: Limits) -> Tokenizer:
    """Load `request`, unless that crashes, hangs or balloons in a trial."""
    probe_started: dict[int, float] = {}

    def watch(probe: int, _: int | None) -> None:
        now = time.monotonic()
        if probe and now - probe_started.setdefault(probe, now) > 5 * limits.regex_seconds:
            raise _too_slow(limits)

    run_in_subprocess(
        _trial,
        (request, limits),
        what="Loading this tokenizer",
        progress=watch,
        seconds=limits.load_seconds,
        memory_mb=min(limits.job_memory_mb, _MEMORY_MB),
    )
    return load_all([request]).tokenizers[0]


def _trial(request: LoadRequest, limits: Limits, progress: Advance) -> None:
    tokenizer = load_all([request]).tokenizers[0]
    limits.check("vocabulary", tokenizer.vocab_size)
    engine = engine_of(tokenizer)
    spec = getattr(engine, "outline", {})  # only an engine that runs on `tokenizers` has one
    steps = [spec.get(part) for part in ("normalizer", "pre_tokenizer", "decoder")]
    if _growth(steps) > _MAX_GROWTH:
        raise ToklabError(
            f"This tokenizer's replacements can make a text over {_MAX_GROWTH:,} times longer. "
            "Remove them from tokenizer.json."
        )
    patterns = [str(step["pattern"]) for step in _nested(steps) if "pattern" in step]
    patterns.append(str(request.pattern or engine.pattern or ""))
    tokenizer.encode("A first text pays for set-up. " * (_RUN // 10))
    for number, probe in enumerate(_probes("".join(patterns)), 1):
        progress(number, None)
        started = time.process_time()
        tokenizer.decode(tokenizer.encode(probe))
        if time.process_time() - started > limits.regex_seconds:
            raise _too_slow(limits)


def _too_slow(limits: Limits) -> ToklabError:
    return ToklabError(
        f"This tokenizer takes more than {limits.regex_seconds:g} seconds on {_RUN:,} characters. "
        "Check its patterns for nested repetition, such as (a+)+."
    )


def _probes(patterns: str) -> Iterator[str]:
    """Long runs that end in a mismatch, which is where a pattern backtracks."""
    literals = dict.fromkeys([*"aA1 .\n喝", *patterns])
    words = dict.fromkeys(re.findall(r"\w{2,8}", patterns))
    for unit in [*list(literals)[:80], *list(words)[:20], "a ", "a1"]:
        yield unit * (_RUN // len(unit)) + "\x01!"


def _growth(steps: Any) -> float:
    growth = 1.0
    for step in _nested(steps):
        for key in ("content", "prepend", "replacement"):
            growth *= max(len(str(step.get(key) or "")), 1)
        if step.get("type") == "ByteLevel" or "Regex" in str(step.get("pattern")):
            growth *= 2 if step.get("content") or step.get("type") == "ByteLevel" else 1
    return growth


def _nested(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _nested(item)
