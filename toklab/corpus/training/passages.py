"""A corpus as the passages of plain text that a trainer learns from."""

import heapq
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

from xxhash import xxh3_64_intdigest

from toklab.conversations.messages import Message, plain_text
from toklab.core.errors import ToklabError
from toklab.core.progress import Advance
from toklab.corpus import Corpus, Document, start
from toklab.corpus.collection import with_lines_joined
from toklab.corpus.training.record import Record
from toklab.tokenizer.splitting.added_tokens import marker_pattern

_PASSAGE_CHARACTERS = 20_000
_MEGABYTE = 1_000_000
_BEFORE_A_WORD = re.compile(r"(?<=\S) (?=\S)")
_LINE_END = re.compile(r"(?<=\S)[\r\n]")
_SPEAKERS = ("system", "developer", "user", "assistant", "thought")


class TooLittleText(ToklabError):
    """There is nothing to learn from, or nothing unseen to measure on."""


class TrainingText:
    """The text between `markers`, in passages that are short enough to encode at once.

    With `sample_mb`, only that much of it, chosen by hash. `aligned` samples translations together.
    """

    def __init__(
        self,
        corpus: Corpus,
        markers: Iterable[str],
        advance: Advance | None = None,
        *,
        by_group: bool = False,
        sample_mb: float | None = None,
        aligned: bool = False,
    ) -> None:
        self.corpus = corpus
        self._markers = marker_pattern(frozenset(markers))
        self._advance = advance or (lambda done, total: None)
        self._by_group = by_group
        self._sample_mb = sample_mb
        self._aligned = aligned
        # What the last pass found:
        self.group_bytes: Counter[str] = Counter()
        self.record = Record()
        self._documents = self._characters = 0
        self._is_partial = False

    def __iter__(self) -> Iterator[str]:
        return (passage for _, passage in self.with_groups())

    def __str__(self) -> str:
        """What the last pass read, for a tokenizer's history."""
        documents = f"{self._documents:,} document{'s' * (self._documents != 1)}"
        whole = f"{self.corpus.name} ({documents}, {self._characters:,} characters)"
        return f"a sample of {self._sample_mb:g} MB from {whole}" if self._is_partial else whole

    def sampled(self, megabytes: float) -> "TrainingText":
        """The same text, but at most this much of it."""
        smaller = copy(self)
        smaller._sample_mb = min(self._sample_mb or megabytes, megabytes)
        return smaller

    def with_groups(self, *, join_lines: bool = False) -> Iterator[tuple[str, str]]:
        """Each passage with its group, which is "" unless groups are kept apart.

        `join_lines` reads a plain text several times faster, for a pre-tokenizer that cuts at line
        ends anyway.
        """
        self.group_bytes, self.record = Counter(), Record()
        in_blocks = join_lines and self._sample_mb is None
        passages = self._read(with_lines_joined(self.corpus) if in_blocks else self.corpus)
        if self._sample_mb is not None:
            passages = self._sample(passages, self._sample_mb * _MEGABYTE)
        for document, passage in passages:
            group = document.group if self._by_group else ""
            self.group_bytes[group] += len(passage.encode())
            self.record.note(passage, document)
            yield group, passage

    def _read(self, corpus: Corpus) -> Iterator[tuple[Document, str]]:
        reading = start(corpus)
        self._documents = self._characters = next_report = 0
        blank = True
        for document in reading:
            self._documents += 1
            if self._by_group:  # a group exists even if a sample takes nothing of it
                self.group_bytes.setdefault(document.group, 0)
            for turn in turns(document):
                for text in filter(None, self._markers.split(turn)):
                    blank = blank and text.isspace()
                    self._characters += len(text)
                    for passage in _passages(text):
                        yield document, passage
            if self._characters + self._documents >= next_report:
                self._advance(reading.done, reading.total)
                next_report = self._characters + self._documents + _PASSAGE_CHARACTERS
        self._documents = reading.log.documents
        if blank:
            raise TooLittleText(
                f"The corpus {self.corpus.name!r} has no text to learn from: its documents are "
                "empty, or hold only spaces and special tokens. Give it some words."
            )
        self._advance(reading.done, reading.total)

    def _sample(
        self, passages: Iterable[tuple[Document, str]], most_bytes: float
    ) -> Iterator[tuple[Document, str]]:
        """The passages of the highest hash that fit, in the order of the corpus."""
        heap: list[tuple[int, int, Document, str]] = []
        held, lowest_kept = 0, 0
        for number, (document, passage) in enumerate(passages):
            priority = xxh3_64_intdigest(b"%d" % (document.position if self._aligned else number))
            if priority < lowest_kept:
                continue
            place = document._replace(text="", messages=None, tools=None)
            heapq.heappush(heap, (priority, number, place, passage))
            held += len(passage.encode())
            while held > most_bytes and len(heap) > 1:
                lowest_kept, _, _, dropped = heapq.heappop(heap)
                held -= len(dropped.encode())
        self._is_partial = lowest_kept > 0
        for _, _, document, passage in sorted(heap, key=lambda entry: entry[1]):
            yield document, passage


def turns(document: Document) -> Iterator[str]:
    """A text with its line ends, or what the "roles" template writes between role tokens."""
    if document.messages is None:
        yield document.text + document.ending
        return
    yield "\n".join(map(_as_json, document.tools or ()))
    for message in document.messages:
        role, text = message["role"], plain_text([message])
        if role == "assistant":
            yield str(message.get("reasoning_content") or "")
            yield "\n".join(filter(None, [text, *map(_call, _calls(message))]))
        else:
            yield text if role in _SPEAKERS else f"{role}: {text}"


def _passages(text: str) -> Iterator[str]:
    """Cut before a word or a line end, where every pre-tokenizer cuts; failing that, anywhere."""
    at = 0
    while len(text) - at > 2 * _PASSAGE_CHARACTERS:
        window = (text, at + _PASSAGE_CHARACTERS, at + 2 * _PASSAGE_CHARACTERS)
        gap = _BEFORE_A_WORD.search(*window) or _LINE_END.search(*window)
        end = gap.start() if gap else at + _PASSAGE_CHARACTERS
        yield text[at:end]
        at = end
    yield text[at:]


def _calls(message: Message) -> list[dict[str, Any]]:
    calls = message.get("tool_calls")
    return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


def _call(call: dict[str, Any]) -> str:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = function.get("arguments") or {}
    written = arguments if isinstance(arguments, str) else _as_json(arguments)
    return f'{{"name": {_as_json(function.get("name"))}, "arguments": {written}}}'


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
