"""Sum up what a chat template makes of every row of a data set."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from toklab.conversations.messages import Conversation, media_parts
from toklab.features.finetune.audit.lengths import TruncationTally, histogram, quantiles
from toklab.features.finetune.audit.problems import PROBLEMS
from toklab.features.finetune.audit.reading import DataRow, image_mismatch
from toklab.features.finetune.audit.result import DatasetAudit, RowLength, RowProblem
from toklab.features.finetune.audit.rows import Checked, RowChecker
from toklab.tokenizer.tokenizer import Tokenizer

ROWS_KEPT = 10_000  # for each code


def check_batch(checker: RowChecker, batch: Sequence[DataRow]) -> list[Checked]:
    """The faults that each row has by itself."""
    results = iter(checker.check([row.conversation for row in batch if row.conversation]))
    checked = []
    for row in batch:
        result = next(results) if row.conversation else Checked({"template-refused": row.problem})
        if "images" in row.cells and (mismatch := image_mismatch(row)):
            result.note("image-mismatch", mismatch)
        checked.append(result)
    return checked


class RowContext:
    """Finds the faults that depend on more than the row: repetition, and the maximum length."""

    def __init__(self, max_length: int | None, side: str) -> None:
        self._max_length, self._side = max_length, side
        self._first_seen: dict[int, tuple[str, int]] = {}

    def add_faults(self, row: DataRow, checked: Checked) -> None:
        sequences = checked.sequences
        if not sequences or row.conversation is None:
            return
        if _has_media(row.conversation):
            checked.note("media-not-counted", "an image or a sound counts as its placeholder")
        elif not checked.omitted:  # rows may differ in just their images, or in what is left out
            key = hash(tuple(sequence.text for sequence in sequences))
            if first := self._first_seen.get(key):
                place = f"line {first[1]}" if first[0] == row.file else f"{first[0]}:{first[1]}"
                checked.note("duplicate-row", f"the same text as {place}")
            else:
                self._first_seen[key] = row.file, row.line
        for sequence in sequences:
            if self._max_length and len(sequence.ids) > self._max_length:
                checked.note("over-length", f"{len(sequence.ids):,} tokens")
                if not sequence.trained_within(self._max_length, self._side):
                    lost = sequence.trained_within(None)
                    cut = (
                        f"truncation to {self._max_length} cuts all {lost:,} of its trained tokens"
                    )
                    checked.note("nothing-trained", cut)
        if len(sequences) == 2 and self._max_length and "over-length" in checked.faults:
            kept = (
                slice(self._max_length) if self._side == "right" else slice(-self._max_length, None)
            )
            if sequences[0].ids[kept] == sequences[1].ids[kept]:
                cut = f"truncation to {self._max_length} cuts all that tells chosen from rejected"
                checked.note("identical-pair", cut)


def _has_media(conversation: Conversation) -> bool:
    lists = (m for m in conversation.messages if type(m.get("content")) is list)
    return any(map(media_parts, lists))


class DatasetTally:
    """Takes a data set a row at a time, and keeps only numbers."""

    def __init__(self, tokenizer: Tokenizer, max_length: int | None) -> None:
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
        self.context = RowContext(self._max_length, self._side)

    def add(self, row: DataRow, checked: Checked) -> None:
        self._rows += 1
        for code, detail in checked.faults.items():
            self._counts[code] += 1
            if self._counts[code] <= ROWS_KEPT:
                self._problems.append(RowProblem(code, row.file, row.line, detail))
        if row.conversation is None:
            return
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
        )
