"""Train rows on the next-token loss within a budget of time, and write the best into the model."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from time import monotonic

import numpy as np
import torch

from toklab.core.progress import Advance
from toklab.model.checkpoint import Checkpoint
from toklab.model.names import Part
from toklab.model.training.lesson import Lesson, Passage, Training
from toklab.model.training.optimiser import Evidence, Grouping, RowOptimiser
from toklab.model.training.student import Cached, Student

_BATCH_TOKENS = {"cpu": 160, "cuda": 1024}
_CACHED_TOKENS_A_STEP = 256
_MOST_PASSES = 4
_PATIENCE = 2  # validations in a row without a new best
_VALIDATION_INTERVAL = 10  # in tokens of training, for each token of the validation text
_SETUP_SHARE = 0.08  # of the budget, at most, for each text that is read before the training
# Prior deviations of a row's offsets, in deviations of the matrix's values.
_OWN, _SHARED, _BY_PIECE, _BY_KIND = 0.3, 0.3, 0.15, 0.075

Batch = list[Passage]


def train_rows(
    base: Checkpoint, written: Checkpoint, lesson: Lesson, seconds: float, advance: Advance
) -> Training:
    """`written` was made from `base`. Its files get the rows that did best in validation."""
    student = Student(written, lesson.ids, lesson.start)
    clock = _Clock(seconds, advance)
    trainer = _Trainer(base, student, lesson, clock)
    first = best = trainer.prepare()
    best_rows = student.inputs.clone(), student.outputs.clone()
    misses = 0
    for _ in trainer.rounds():
        loss = trainer.validate()
        misses = 0 if loss < best else misses + 1
        if not misses:
            best, best_rows = loss, (student.inputs.clone(), student.outputs.clone())
        if misses == _PATIENCE:
            break
    if best < first:
        _write(written, lesson.ids, *best_rows)
    return Training(
        rows=len(lesson.ids),
        tokens=trainer.tokens,
        passes=trainer.tokens / _tokens(lesson.train),
        seconds=clock.elapsed(),
        loss_before=first / math.log(2),
        loss=best / math.log(2),
        out_of_time=trainer.out_of_time and not misses,
    )


def _write(model: Checkpoint, ids: list[int], inputs: torch.Tensor, outputs: torch.Tensor) -> None:
    parts: dict[Part, torch.Tensor] = {"input": inputs, "output": outputs}
    for part, rows in parts.items():
        if tensor := model.playing(part):  # a tied head is seldom stored
            tensor.set_rows(model.rows, np.array(ids), rows.cpu().numpy())


class _Clock:
    """Each reading also reports progress, which lets the user cancel."""

    def __init__(self, seconds: float, advance: Advance) -> None:
        self.budget, self._advance, self._started = seconds, advance, monotonic()

    def elapsed(self) -> float:
        seconds = monotonic() - self._started
        self._advance(int(min(seconds, self.budget)), math.ceil(self.budget))
        return seconds

    def while_setting_up(self, batches: list[Batch]) -> Iterator[Batch]:
        """The first batch, and as many more as there is time for."""
        until = self.elapsed() + _SETUP_SHARE * self.budget
        for batch in batches:
            yield batch
            if self.elapsed() > until:
                return


class _Trainer:
    def __init__(self, base: Checkpoint, student: Student, lesson: Lesson, clock: _Clock) -> None:
        self._student, self._lesson, self._clock = student, lesson, clock
        self._random = random.Random(0)
        self._cached: list[tuple[Cached, float]] = []
        self._validation: list[Batch] = []
        self._validation_seconds = 0.0
        self.tokens, self.out_of_time = 0, False
        self._optimisers = [_optimiser(base, "input", student.inputs, lesson)]
        if not student.tied:
            self._optimisers.append(_optimiser(base, "output", student.outputs, lesson))

    def prepare(self) -> float:
        """Read what is read only once, and return the validation loss of the untrained rows."""
        for passages, weight in self._lesson.unchanged:
            batches = self._clock.while_setting_up(self._batches(passages))
            parts = [self._student.cache(batch) for batch in batches]
            self._cached.append((Cached(*map(torch.cat, zip(*parts, strict=True))), weight))
        started, nats = self._clock.elapsed(), 0.0
        for batch in self._clock.while_setting_up(self._batches(self._lesson.validation)):
            self._validation.append(batch)
            nats += self._student.loss(batch)
        self._validation_seconds = self._clock.elapsed() - started
        return self._objective(nats)

    def validate(self) -> float:
        return self._objective(sum(map(self._student.loss, self._validation)))

    def rounds(self) -> Iterator[None]:
        """Train, and yield whenever a validation is due."""
        interval = _VALIDATION_INTERVAL * sum(map(_tokens, self._validation))
        deadline = self._clock.budget - self._validation_seconds
        due = interval
        for _ in range(_MOST_PASSES):
            batches = self._batches(self._lesson.train)
            for batch in batches:
                self._step(batch)
                self.tokens += _tokens(batch)
                self.out_of_time = self._clock.elapsed() >= deadline
                if self.out_of_time or batch is batches[-1] or self.tokens >= due:
                    due = self.tokens + interval
                    yield
                if self.out_of_time:
                    return

    def _step(self, batch: Batch) -> None:
        evidence = [Evidence(optimiser.rows) for optimiser in self._optimisers]
        reading, writing = evidence[0], evidence[-1]
        self._student.learn(batch, reading, writing)
        for cached, weight in self._cached:
            picks = self._random.choices(range(len(cached.states)), k=_CACHED_TOKENS_A_STEP)
            sample = Cached(cached.states[picks], cached.others[picks])
            _, errors = self._student.leak(sample)
            writing.add_outputs(sample.states, errors * weight * _tokens(batch) / len(picks))
        for optimiser, found in zip(self._optimisers, evidence, strict=True):
            optimiser.step(found)
        self._student.load_rows()

    def _objective(self, validation_nats: float) -> float:
        leaks = (w * float(self._student.leak(cached)[0].mean()) for cached, w in self._cached)
        return validation_nats / sum(map(_tokens, self._validation)) + sum(leaks)

    def _batches(self, passages: list[Passage]) -> list[Batch]:
        """In random order, each with passages of about one length."""
        most = _BATCH_TOKENS[self._student.ids.device.type]
        batches: list[Batch] = [[]]
        for passage in sorted(self._random.sample(passages, len(passages)), key=len):
            if batches[-1] and (len(batches[-1]) + 1) * len(passage) > most:
                batches.append([])
            batches[-1].append(passage)
        self._random.shuffle(batches)
        return batches


def _optimiser(base: Checkpoint, part: Part, rows: torch.Tensor, lesson: Lesson) -> RowOptimiser:
    tensor = base.playing(part) or base.playing("input")
    assert tensor

    def old_rows(ids: list[int]) -> torch.Tensor:
        return torch.from_numpy(tensor.rows(base.rows, np.array(ids)).astype(np.float32)).to(rows)

    # A token starts like its first piece and ends like its last. Training finds how much of each.
    directions = rows.new_zeros(2, *rows.shape)
    for place, pieces in enumerate(lesson.pieces.values()):
        if pieces:
            values = old_rows(pieces)
            directions[:, place] = values[[0, -1]] - values.mean(0)
    deviation = float(old_rows(list(range(0, base.rows, base.rows // 1000 + 1))).std())
    return RowOptimiser(rows, deviation, _groupings(lesson), directions)


def _groupings(lesson: Lesson) -> list[Grouping]:
    counts = Counter(token_id for passage in lesson.train for token_id in passage)
    pieces = [tuple(lesson.pieces.get(i) or [-1 - i]) for i in lesson.ids]
    is_new = [i in lesson.pieces for i in lesson.ids]
    # Tokens that the corpus lacks go with those seen once. Alone, they would only be pushed down.
    rarity = [(counts[i] or 1).bit_length() for i in lesson.ids]
    return [
        Grouping(lesson.ids, _OWN),
        Grouping(is_new, _SHARED),
        Grouping([each[0] for each in pieces], _BY_PIECE),
        Grouping([each[-1] for each in pieces], _BY_PIECE),
        Grouping([each[:2] for each in pieces], _BY_KIND),
        Grouping([(each[0], len(each)) for each in pieces], _BY_KIND),
        Grouping([min(len(each), 4) for each in pieces], _BY_KIND),
        Grouping(list(zip(is_new, rarity, strict=True)), _BY_KIND),
    ]


def _tokens(passages: list[Passage]) -> int:
    return sum(map(len, passages))
