"""What a tokenizer remembers of its training text, so that a comparison on that text can warn.

The record holds hashes of lines: the lowest ones, which are a uniform sample of a text of any size,
and those of the first lines of each file. A secret in a known sentence can be found from its hash,
so the record stays in the user's cache, and a saved tokenizer holds only the name of the entry.
"""

import base64
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from xxhash import xxh3_64_intdigest

from toklab.core import cache
from toklab.core.errors import capture_notices
from toklab.corpus import Corpus, Document, is_replayable
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import settings_of
from toklab.tokenizer.settings import Settings
from toklab.tokenizer.tokenizer import Tokenizer

RECORD_NAME = "toklab_training_record"  # these two are keys of tokenizer_config.json
SAVED_RECORD = "toklab_training_text"

_KIND = "training-record"
_SAMPLED_LINES = 1024
_FIRST_LINES, _FIRST_LINES_A_FILE = 256, 2
_SHORTEST_LINE = 20  # characters; shorter lines occur in unrelated texts
_CHECKED_CHARACTERS = 200_000_000
_HIGHEST_HASH = 2**64 - 1
_NOTABLE_SHARE = 0.02


@dataclass
class Record:
    """Every line with a hash up to `ceiling` is in `sample`."""

    sample: set[int] = field(default_factory=set)
    ceiling: int = _HIGHEST_HASH
    first_lines: set[int] = field(default_factory=set)
    _taken: Counter[tuple[str, str]] = field(default_factory=Counter)

    def note(self, text: str, document: Document) -> None:
        """Remember `text`, which is `document` or a passage of it."""
        keys = _line_hashes(text)
        self.sample.update(filter(self.ceiling.__ge__, keys))
        place = (document.file, document.group)
        if len(self.first_lines) < _FIRST_LINES and self._taken[place] < _FIRST_LINES_A_FILE:
            first = keys[: _FIRST_LINES_A_FILE - self._taken[place]]
            self._taken[place] += len(first)
            self.first_lines.update(first)
        if len(self.sample) > 2 * _SAMPLED_LINES:
            self._trim()

    def kept_for(self, engine: Engine, settings: Settings) -> Settings:
        """Store this record, joined to the one that `settings` name, as that of `engine`."""
        earlier = _stored(settings) or Record()
        ceiling = min(self.ceiling, earlier.ceiling)
        sample = {key for key in self.sample | earlier.sample if key <= ceiling}
        joined = Record(sample, ceiling, self.first_lines | earlier.first_lines)
        joined._trim()
        cache.store(_KIND, engine.fingerprint, (joined.sample, joined.ceiling, joined.first_lines))
        return replace(settings, passed_on={**settings.passed_on, RECORD_NAME: engine.fingerprint})

    def _trim(self) -> None:
        if len(self.sample) > _SAMPLED_LINES:
            lowest = sorted(self.sample)[:_SAMPLED_LINES]
            self.sample, self.ceiling = set(lowest), lowest[-1]


def training_text_warnings(tokenizers: Sequence[Tokenizer], corpus: Corpus) -> list[str]:
    """A sentence for each tokenizer that has learnt from part of `corpus`.

    The corpus is read only if some tokenizer has a record, and a stream is never read.
    """
    records = {tok.name: found for tok in tokenizers if (found := _stored(settings_of(tok)))}
    if not records or not is_replayable(corpus):
        return []
    checked: Counter[str] = Counter()
    learnt: Counter[str] = Counter()
    with capture_notices():  # the pass that measures the corpus gives them
        for key in _corpus_hashes(corpus):
            for name, record in records.items():
                if key <= record.ceiling or key in record.first_lines:
                    checked[name] += 1
                    learnt[name] += key in record.sample or key in record.first_lines
    return [
        f"{name} has learnt from this corpus: {learnt[name]:,} of the {checked[name]:,} lines "
        "checked are in its training text, so its figures are too good. Measure it on other text."
        for name in records
        if learnt[name] > _NOTABLE_SHARE * checked[name]
    ]


def _corpus_hashes(corpus: Corpus) -> Iterator[int]:
    characters = 0
    for document in corpus:
        yield from _line_hashes(document.text)
        characters += len(document.text)
        if characters > _CHECKED_CHARACTERS:
            return


def _line_hashes(text: str) -> list[int]:
    """By line, so that it does not matter how a file was cut into documents."""
    lines = map(str.strip, text.splitlines())
    return [xxh3_64_intdigest(line.encode()) for line in lines if len(line) >= _SHORTEST_LINE]


def _stored(settings: Settings) -> Record | None:
    name = settings.passed_on.get(RECORD_NAME)
    if isinstance(name, str) and (found := cache.load(_KIND, name)):
        return Record(*found)
    try:  # a folder saved by 0.1 holds the record itself
        stored = settings.passed_on[SAVED_RECORD]
        ceiling = int(stored["ceiling"], 16)
        return Record(_unpacked(stored["sample"]), ceiling, _unpacked(stored["first_lines"]))
    except (KeyError, TypeError, ValueError, struct.error):
        return None


def _unpacked(text: str) -> set[int]:
    return {key for (key,) in struct.iter_unpack("<Q", base64.b64decode(text))}
