"""Measure whether tokens follow the text's own units."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

from toklab.core.errors import ToklabError, capture_notices, message_of, notice
from toklab.core.findings import Failure
from toklab.core.messages import Option
from toklab.core.progress import Progress, tracking
from toklab.counting.intervals.bootstrap import Bootstrap
from toklab.features.measure.align.code import CODE
from toklab.features.measure.align.cuts import Cutter
from toklab.features.measure.align.gold import read_gold
from toklab.features.measure.align.morphemes import MORPHEMES
from toklab.features.measure.align.numbers import NUMBERS, number_groups
from toklab.features.measure.align.result import AlignmentScores, Example, Row
from toklab.features.measure.align.scoring import score_subject
from toklab.features.measure.align.source_files import read_code
from toklab.features.measure.align.subject import Group, Subject
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.loading.sources import TokenizerSources, load_all
from toklab.tokenizer.tokenizer import Tokenizer

_Path: TypeAlias = str | os.PathLike[str]
MorphemeSource: TypeAlias = _Path | Iterable[_Path] | Mapping[str, _Path]
CodeSource: TypeAlias = _Path | Iterable[_Path] | Mapping[str, str | Iterable[str]] | bool
_Data: TypeAlias = list[tuple[Subject, Sequence[Group]]]


def align(
    tokenizers: TokenizerSources,
    morphemes: MorphemeSource | None = None,
    code: CodeSource | None = None,
    numbers: bool | Iterable[int | str] | None = None,
    *,
    seed: int = 0,
    progress: Progress = True,
) -> AlignmentScores:
    """Whether tokens follow morphemes, the syntax of code, and the place value of digits.

    Args:
        tokenizers: One source, a list of them, or `{label: source}`.
        morphemes: A file of gold segmentations, a folder or list of them, or `{language: file}`.
        code: Source files or folders, `{language: texts}`, or True for a few bundled samples.
        numbers: True for random numbers in eight scripts, or a list of your own. With neither
            morphemes nor code, the default is True.
        seed: Fixes those numbers and the bootstrap.
        progress: False, or a function of the work done and the total, which cancels by raising.

    >>> align("bytes").summary[["number_scheme", "tokens_per_digit"]]
       number_scheme  tokens_per_digit
    0  single digits               1.0
    """
    seed = _checked(seed)
    with capture_notices() as notes:
        data = _read(morphemes, code, numbers, seed)
    return _scores(tokenizers, data, notes, [], seed, progress)


def align_readable(
    tokenizers: TokenizerSources,
    morphemes: MorphemeSource | None = None,
    code: CodeSource | None = None,
    *,
    seed: int = 0,
    progress: Progress = True,
) -> AlignmentScores:
    """As `align` with numbers, where morphemes or code that cannot be read are just a failure."""
    seed = _checked(seed)
    data: _Data = []
    unread = []
    with capture_notices() as notes:
        for subject, source, read in ((MORPHEMES, morphemes, read_gold), (CODE, code, read_code)):
            try:
                data += [(subject, read(source))] if _is_given(source) else []
            except ToklabError as error:
                unread.append(Failure(subject.label, message_of(error)))
    data.append((NUMBERS, number_groups(True, seed)))
    return _scores(tokenizers, data, notes, unread, seed, progress)


def _checked(seed: object) -> int:
    if not isinstance(seed, Integral):
        raise ToklabError(f"The seed {seed!r} is not a whole number. Give one, such as 0.")
    return int(seed)


def _scores(
    tokenizers: TokenizerSources,
    data: _Data,
    notes: Sequence[str],
    unread: Sequence[Failure],
    seed: int,
    progress: Progress,
) -> AlignmentScores:
    for note in notes:
        notice(note)
    loaded, load_failures = load_all(tokenizers)
    failures = [*load_failures, *unread]
    items = sum(len(group.items) for _, groups in data for group in groups)
    total, done = len(loaded) * items, 0

    subject_rows: list[Row] = []
    group_rows: list[Row] = []
    examples: list[Example] = []
    hashes = {}
    with tracking(progress, "Aligning", unit=" items") as advance:

        def step() -> None:
            nonlocal done
            done += 1
            advance(done, total)

        for number, tok in enumerate(loaded, 1):
            try:
                scored = [_scored(tok, subject, groups, seed, step) for subject, groups in data]
            except ToklabError as error:
                failures.append(Failure(tok.name, message_of(error)))
                continue
            finally:
                done = number * items
                advance(done, total)  # raises again if the work was cancelled
            hashes[tok.name] = engine_of(tok).fingerprint
            for whole, rows, worst in scored:
                subject_rows.append(whole)
                group_rows += rows
                examples += worst
    if not hashes:
        raise ToklabError("\n".join(f"{each.tokenizer}: {each.message}" for each in failures))
    return AlignmentScores(
        subject_rows=tuple(subject_rows),
        group_rows=tuple(group_rows),
        examples=tuple(examples),
        hashes=hashes,
        seed=seed,
        notes=tuple(notes),
        failures=tuple(failures),
    )


def _scored(
    tok: Tokenizer, subject: Subject, groups: Sequence[Group], seed: int, step: Callable[[], None]
) -> tuple[Row, list[Row], list[Example]]:
    """toklab's own numbers follow from the seed, so a large vocabulary's scores are cached."""
    engine, bootstrap = engine_of(tok), Bootstrap(seed, parallel=False)
    score = partial(score_subject, tok.name, Cutter(engine), subject, groups, bootstrap, step)
    if subject is not NUMBERS or not groups[0].bundled:
        return score()
    whole, rows, worst = engine.derived(f"number-scores-1-seed{seed}", score)
    worst = [replace(example, tokenizer=tok.name) for example in worst]
    named = {"tokenizer": tok.name}
    return whole | named, [row | named for row in rows], worst


def _read(morphemes: Any, code: Any, numbers: Any, seed: int) -> _Data:
    data: _Data = []
    if _is_given(morphemes):
        data.append((MORPHEMES, read_gold(morphemes)))
    if _is_given(code):
        data.append((CODE, read_code(code)))
    if numbers is None and not data:
        numbers = True
    if _is_given(numbers):
        data.append((NUMBERS, number_groups(numbers, seed)))
    if not data:
        raise ToklabError(
            "There is nothing to measure. Give ",
            Option("morphemes"),
            " or ",
            Option("code"),
            ", or leave numbers on.",
        )
    return data


def _is_given(argument: object) -> bool:
    return argument is not None and argument is not False
