"""How much a visitor may ask for. The owner of a server may ask for almost anything."""

import math
import os
from dataclasses import dataclass, fields, replace
from typing import Literal

from toklab.core.errors import ToklabError

MB = 1_000_000
MAX_PICKED = 8
MAX_DATASETS = 12  # from the Hub, in one corpus

Checked = Literal["text_characters", "upload_mb", "corpus_mb", "vocabulary", "own_tokenizers"]

_REFUSALS = {
    "text_characters": "The text has {:,.0f} characters, and this server takes up to {:,.0f}.",
    "upload_mb": "That is {:,.1f} MB, and this server takes uploads of up to {:,g} MB.",
    "corpus_mb": "The corpus holds {:,.1f} MB or more, and this server takes up to {:,g} MB.",
    "vocabulary": "That makes {:,.0f} tokens, and this server takes vocabularies of up to {:,.0f}.",
    "own_tokenizers": "That makes {:,.0f} tokenizers of your own, and this server keeps {:,.0f}.",
}


@dataclass(frozen=True)
class Limits:
    """Each number can be set as `TOKLAB_MAX_` and its name in capitals."""

    public: bool = True
    text_characters: float = 200_000
    upload_mb: float = 100  # one upload, also once unpacked
    corpus_mb: float = 200  # the text of a corpus, after decompression
    hub_corpus_mb: float = 20  # the text that is sampled from the Hub data sets of one corpus
    download_mb: float = 100  # the tokenizer files of one Hub repo
    vocabulary: float = 1_000_000
    own_tokenizers: float = 30
    regex_seconds: float = 2
    load_seconds: float = 60
    job_seconds: float = 600
    jobs: float = 2  # processes at work at once, for all visitors together
    quick_seconds: float = 15  # while they are all busy, work this short goes ahead in one more
    jobs_per_minute: float = 6  # of one visitor's, counting those that outlast `quick_seconds`
    loads_per_minute: float = 16  # of data sets, and of tokenizers not in memory, for one visitor
    job_memory_mb: float = 4_000
    cache_mb: float = 4_000  # loaded tokenizers, for all visitors together
    results_mb: float = 200  # finished results in memory, for all visitors together
    visitor_disk_mb: float = 1_000
    disk_mb: float = 10_000  # all visitors' files; and again for downloads from the Hub
    idle_minutes: float = 120

    def check(self, limit: Checked, value: float) -> None:
        most = getattr(self, limit)
        if value > most:
            remedy = (
                "Stay within that, or run toklab on your own machine."
                if self.public
                else f"Stay within that, or set TOKLAB_MAX_{limit.upper()}."
            )
            raise ToklabError(f"{_REFUSALS[limit].format(value, most)} {remedy}")

    def in_bytes(self, limit: str) -> int | None:
        """A limit that is stated in MB; None if there is none."""
        most = getattr(self, limit)
        return None if math.isinf(most) else int(most * MB)


_OWNER = Limits(
    public=False,
    text_characters=2_000_000,
    upload_mb=math.inf,
    corpus_mb=math.inf,
    hub_corpus_mb=math.inf,
    download_mb=math.inf,
    vocabulary=math.inf,
    own_tokenizers=math.inf,
    regex_seconds=10,
    job_seconds=math.inf,
    job_memory_mb=math.inf,
    results_mb=math.inf,
    visitor_disk_mb=math.inf,
    disk_mb=math.inf,
    idle_minutes=math.inf,
    jobs_per_minute=math.inf,
    loads_per_minute=math.inf,
)


def read_limits(*, public: bool) -> Limits:
    """The defaults of the mode, with the environment's settings on top."""
    limits = Limits() if public else _OWNER
    for field in fields(Limits)[1:]:
        name = f"TOKLAB_MAX_{field.name.upper()}"
        if setting := os.getenv(name):
            limits = replace(limits, **{field.name: _positive(name, setting)})  # type: ignore[arg-type]
    return limits


def _positive(name: str, setting: str) -> float:
    try:
        value = float(setting.replace(",", ""))
    except ValueError:
        value = math.nan
    if not value > 0:
        raise ToklabError(f"{name} is {setting!r}. Set it to a positive number, or to inf.")
    return value
