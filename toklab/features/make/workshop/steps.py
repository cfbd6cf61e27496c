"""Make a tokenizer and then measure it, in the same way for every front end.

Merging needs no step here, because `merge` measures its own result.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

from toklab.core.errors import notice
from toklab.core.progress import Progress, tracking
from toklab.corpus import Corpus, is_replayable, read_corpus, replayable, udhr
from toklab.corpus.training.holdout import hold_out, rereadable
from toklab.features.make.diff.diff import describe, diff
from toklab.features.make.diff.result import Changes
from toklab.features.make.embeddings.evaluation import check_model
from toklab.features.make.extend.extend import extend
from toklab.features.make.prune.prune import prune
from toklab.features.make.train.recipes import make_recipe
from toklab.features.make.train.train import train_by
from toklab.features.make.workshop.edits import apply_edits
from toklab.features.make.workshop.evaluation import (
    UNMEASURED,
    evaluate_extension,
    evaluate_pruning,
    evaluate_training,
    with_other_languages,
)
from toklab.tokenizer.loading.sources import load
from toklab.tokenizer.tokenizer import Tokenizer

Keep = Callable[[Tokenizer], object]
"""Gets the tokenizer as soon as it exists, so that a failure while measuring cannot lose it."""

Models = tuple[Any, Any]
"""A model, and the folder into which `keep` writes it with the new tokenizer."""


class Outcome(NamedTuple):
    tokenizer: Tokenizer
    changes: Changes


def train_and_measure(
    corpus: Any,
    held_out: Any = None,
    *,
    vocab_size: int = 32_000,
    name: str | None = None,
    edits: Mapping[str, Any] | None = None,
    measure: bool = True,
    keep: Keep | None = None,
    progress: Progress = True,
    **options: Any,
) -> Outcome:
    """`options` are those of `train`, and `edits` those of `apply_edits`."""
    recipe = make_recipe(**options)
    edits = edits or {}
    apply_edits(load("bytes"), **edits)  # a mistyped setting must not cost a training
    with rereadable(recipe.read(corpus), _read_now(held_out)) as (source, given):
        tok = train_by(recipe, source, vocab_size, name, progress)
        tok = apply_edits(tok, **edits)
        if keep:
            keep(tok)
        evaluation = UNMEASURED
        if measure:
            with tracking(progress, "Measuring") as advance:
                evaluation = evaluate_training(recipe, vocab_size, source, given, advance)
        return Outcome(tok, describe(None, tok, evaluation, progress))


def extend_and_measure(
    base: Tokenizer,
    corpus: Any,
    held_out: Any = None,
    *,
    new_tokens: int = 2000,
    name: str | None = None,
    measure: bool = True,
    keep: Keep | None = None,
    check: Models | None = None,
    progress: Progress = True,
    **options: Any,
) -> Outcome:
    """`options` are those of `extend`."""
    with _corpora(corpus, held_out, check, progress) as (source, given):
        tok = extend(base, source, new_tokens=new_tokens, name=name, progress=progress, **options)
        if keep:
            keep(tok)
        evaluation, plan = UNMEASURED, None
        if measure:
            with tracking(progress, "Measuring") as advance:
                evaluation, plan = evaluate_extension(
                    base, new_tokens, source, given, advance, options
                )
        changes = replace(describe(base, tok, evaluation, progress), plan=plan)
        return Outcome(tok, _with_model_check(changes, check, given, progress))


def prune_and_measure(
    base: Tokenizer,
    corpus: Any = None,
    held_out: Any = None,
    *,
    name: str | None = None,
    measure: bool = True,
    keep: Keep | None = None,
    check: Models | None = None,
    progress: Progress = True,
    **options: Any,
) -> Outcome:
    """`options` are those of `prune`. With neither text, it is measured on the UDHR."""
    with _corpora(corpus, held_out, check, progress, optional=True) as (source, given):
        tok = prune(base, source, name=name, progress=progress, **options)
        if keep:
            keep(tok)
        evaluation = UNMEASURED
        if measure:
            with tracking(progress, "Measuring") as advance:
                evaluation = evaluate_pruning(base, source, given, advance, options)
        changes = describe(base, tok, evaluation, progress)
        return Outcome(tok, _with_model_check(changes, check, given, progress))


def edit_and_measure(
    base: Tokenizer,
    corpus: Any = None,
    *,
    name: str | None = None,
    keep: Keep | None = None,
    progress: Progress = True,
    **edits: Any,
) -> Outcome:
    """`edits` are those of `apply_edits`. If they change nothing, `changes.steps` is empty."""
    tok = apply_edits(base, **edits).with_name(name or base.name)
    if keep:
        keep(tok)
    return Outcome(tok, diff(base, tok, corpus, progress=progress))


@contextmanager
def _corpora(
    corpus: Any, held_out: Any, check: Models | None, progress: Progress, *, optional: bool = False
) -> Iterator[tuple[Any, Corpus | None]]:
    """What to learn from, which may be nothing if it is `optional`, and any text to measure on.

    A model has no stand-in. So if it is to be checked, the tokenizer itself does not learn from the
    held-out text.
    """
    other = _read_now(held_out)
    if corpus is None and optional:
        with nullcontext() if other is None else replayable(other) as given:
            yield None, given
        return
    with rereadable(corpus, other) as (source, given):
        if check:
            with tracking(progress, "Reading") as advance:
                split = hold_out(source, given, advance)
                if given is None:
                    notice(f"To check the model, {split.description} are not learnt from.")
                    split = with_other_languages(split, source, udhr("English"), advance)
            source, given = split.train, split.test
        yield source, given


def _with_model_check(
    changes: Changes, models: Models | None, text: Corpus | None, progress: Progress
) -> Changes:
    if models is None:
        return changes
    return replace(changes, model_check=check_model(*models, text, progress=progress))


def _read_now(held_out: Any) -> Corpus | None:
    """A bad row of the held-out text must not cost a training."""
    if held_out is None:
        return None
    given = read_corpus(held_out)
    if is_replayable(given):  # a stream is checked as it is copied to disk
        deque(given, maxlen=0)
    return given
