"""Sum up what a chat template makes of every row of a data set."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from toklab.conversations.messages import Conversation, media_parts
from toklab.features.finetune.audit.columns import column_faults
from toklab.features.finetune.audit.forms import FormTally
from toklab.features.finetune.audit.lengths import TruncationTally, histogram, quantiles
from toklab.features.finetune.audit.problems import PROBLEMS
from toklab.features.finetune.audit.reading import DataRow
from toklab.features.finetune.audit.result import DatasetAudit, RowLength, RowProblem
from toklab.features.finetune.audit.rows import Checked, RowChecker
from toklab.tokenizer.tokenizer import Tokenizer

ROWS_KEPT = 10_000  # for each code
_AT_ONCE = 2

T = TypeVar("T")
R = TypeVar("R")


def overlapped(work: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
    """`map(work, batches)`. While one batch renders in the sandbox, the next is checked here."""
    running: deque[Future[R]] = deque()
    threads = ThreadPoolExecutor(_AT_ONCE)
    try:
        for batch in batches:
            running.append(threads.submit(work, batch))
            if len(running) > _AT_ONCE:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)


def check_batch(checker: RowChecker, batch: Sequence[DataRow]) -> list[Checked]:
    """The faults that each row has by itself."""
    results = iter(checker.check([row.conversation for row in batch if row.conversation]))
    checked = []
    for row in batch:
        result = next(results) if row.conversation else Checked({"template-refused": row.problem})
        if row.conversation and row.cells.keys() != {"messages"}:
            for code, detail in column_faults(row.cells, row.conversation, result.sequences):
                result.note(code, detail)
        checked.append(result)
    return checked


class RowContext:
    """Finds the faults that depend on more than the row: repetition, and the maximum length.

    Unless training `truncates`, a row that is too long loses nothing.
    """

    def __init__(self, max_length: int | None, side: str, *, truncates: bool = True) -> None:
        self._max_length, self._side, self._truncates = max_length, side, truncates
        self._first_seen: dict[int, tuple[str, int]] = {}

    def add_faults(self, row: DataRow, checked: Checked) -> None:
        if not checked.sequences or row.conversation is None:
            return
        if _has_media(row.conversation):
            checked.note("media-not-counted", "an image or a sound counts as its placeholder")
        elif not checked.omitted:  # rows may differ in just their images, or in what is left out
            self._note_repetition(row, checked)
        for sequence in checked.sequences:
            if self._max_length and len(sequence.ids) > self._max_length:
                checked.note("over-length", f"{len(sequence.ids):,} tokens")
                if self._truncates:
                    self._note_truncation(checked, self._max_length)

    def _note_repetition(self, row: DataRow, checked: Checked) -> None:
        key = hash(tuple([(sequence.text, *sequence.trained) for sequence in checked.sequences]))
        if first := self._first_seen.get(key):
            place = f"line {first[1]}" if first[0] == row.file else f"{first[0]}:{first[1]}"
            checked.note("duplicate-row", f"the same text as {place}")
        else:
            self._first_seen[key] = row.file, row.line

    def _note_truncation(self, checked: Checked, length: int) -> None:
        cuts = f"truncation to {length} cuts all"
        for sequence in checked.sequences:
            if not sequence.trained_within(length, self._side):
                lost = sequence.trained_within(None)
                checked.note("nothing-trained", f"{cuts} {lost:,} of its trained tokens")
        kept = slice(length) if self._side == "right" else slice(-length, None)
        chosen, *rejected = (sequence.ids[kept] for sequence in checked.sequences)
        if [chosen] == rejected:
            checked.note("identical-pair", f"{cuts} that tells chosen from rejected")


def _has_media(conversation: Conversation) -> bool:
    lists = [m for m in conversation.messages if type(m.get("content")) is list]
    return any(map(media_parts, lists))


class DatasetTally:
    """Takes a data set a row at a time, and keeps only numbers."""

    def __init__(
        self, tokenizer: Tokenizer, max_length: int | None, *, truncates: bool = True
    ) -> None:
        self._limit = tokenizer.model_max_length
        self._max_length = max_length or self._limit
        self._side = tokenizer.truncation_side
        self._truncation = TruncationTally(self._side, [max_length, self._limit])
        self._lengths: list[RowLength] = []
        self._problems: list[RowProblem] = []
        self._counts: Counter[str] = Counter()
        self._converted: Counter[str] = Counter()
        self._rows = self._tokens = self._trained = self._untemplated = 0
        self._reasoning = self._reasoning_dropped = 0
        self._context = RowContext(self._max_length, self._side, truncates=truncates)
        self._forms = FormTally()

    def add(self, row: DataRow, checked: Checked) -> None:
        self._context.add_faults(row, checked)
        self._rows += 1
        for code, detail in checked.faults.items():
            self._counts[code] += 1
            if self._counts[code] <= ROWS_KEPT:
                self._problems.append(RowProblem(code, row.file, row.line, detail))
        if row.conversation is None:
            return
        self._forms.add(row.cells, row.conversation)
        if row.conversation.dialect:
            self._converted[row.conversation.dialect] += 1
        self._untemplated += not row.conversation.templated
        if not checked.sequences:
            return
        length = trained = 0
        for sequence in checked.sequences:
            length = max(length, len(sequence.ids))
            trained += sequence.trained_within(None)
            self._tokens += len(sequence.ids)
            self._trained += sequence.trained_within(self._max_length, self._side)
        self._lengths.append(RowLength(row.file, row.line, length, trained))
        self._truncation.add(checked.sequences, length, trained)
        self._reasoning += checked.reasoning
        self._reasoning_dropped += checked.reasoning_dropped

    def result(self, name: str) -> DatasetAudit:
        lengths = np.array([row.tokens for row in self._lengths], dtype=np.int64)
        recommended = self._truncation.recommended(self._limit)
        return DatasetAudit(
            name=name,
            rows=self._rows,
            rendered=len(lengths),
            tokens=self._tokens,
            trained_tokens=self._trained,
            lengths=quantiles(lengths),
            histogram=histogram(lengths, self._max_length),
            max_length=self._max_length,
            truncation_side=self._side,
            counts={code: self._counts[code] for code in PROBLEMS},
            problems=tuple(sorted(self._problems, key=lambda row: (row.file, row.line))),
            row_lengths=tuple(self._lengths),
            length_costs=self._truncation.costs(recommended),
            recommended_length=recommended,
            reasoning=self._reasoning,
            reasoning_dropped=self._reasoning_dropped,
            converted=dict(self._converted),
            untemplated=self._untemplated,
            mixtures=tuple(self._forms.mixtures()),
            unwanted=self._forms.unwanted,
            trainer=self._forms.trainer(),
        )
