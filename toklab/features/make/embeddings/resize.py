"""Fit a model to a new tokenizer: move its rows, verify it, train the new rows, and measure it."""

import math
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.files import check_free
from toklab.core.progress import Progress, tracking
from toklab.corpus import Corpus, CorpusSource, read_corpus, replayable, udhr
from toklab.corpus.training.arguments import check_count
from toklab.features.make.embeddings.evaluation import Subject, check_if_possible, require_checkable
from toklab.features.make.embeddings.result import Resized
from toklab.features.make.embeddings.teaching import teach
from toklab.model.checkpoint import open_checkpoint
from toklab.model.download import download_side_files
from toklab.model.network import has_torch
from toklab.model.plan import RowPlan, plan_rows
from toklab.model.training.lesson import check_minutes
from toklab.model.verification import verify
from toklab.model.writing import model_folder, write_model
from toklab.tokenizer.internals import exported, origin_of
from toklab.tokenizer.loading.sources import TokenizerSource, load

METHODS = ("mean", "slerp")
_SEEN_BY_THE_TOKENIZER = (
    "The rows were not trained on the corpus's passages, but a tokenizer that learnt from them "
    "does better there than on new text."
)


def resize_embeddings(
    models: TokenizerSource | Iterable[TokenizerSource],
    tokenizer: TokenizerSource,
    output: str | os.PathLike[str],
    *,
    corpus: CorpusSource | None = None,
    held_out: CorpusSource | None = None,
    train_minutes: float | None = None,
    check: bool = False,
    donor: TokenizerSource | None = None,
    weights: Sequence[float] | None = None,
    method: str = "mean",
    pad_to_multiple_of: int = 1,
    overwrite: bool = False,
    progress: Progress = True,
) -> Resized:
    """Write a copy of a model with a new tokenizer and a row for each of its tokens.

    A token that the model had keeps its row, and a new one starts from the mean of its old pieces.
    With PyTorch, the new rows are trained on `corpus`, and the model is opened and measured before
    it arrives in `output`. No other weight changes.

    Args:
        models: A folder or Hub id with safetensors weights and their tokenizer, or several. The
            first is the one that is copied, and rows that several have are combined.
        tokenizer: The new tokenizer.
        output: The folder to write.
        corpus: Text to train the new rows of a causal language model on.
        held_out: Text to measure the model on, before and after. By default it is a part of
            `corpus` that the training sets aside, and English.
        train_minutes: The longest that the training may take; 10 by default, and 0 for none.
        check: Raise an error if the model cannot be measured, and measure even a large one.
        donor: The model that `tokenizer` comes from, as in `transplant`. Special tokens then map
            by role, and new rows are predicted from the donor's, if it has weights.
        weights: The weight of each of several models in a combined row.
        method: "mean", or "slerp" for two models.
        pad_to_multiple_of: Round the number of rows up to a multiple of this.
        overwrite: Replace the files of a folder that is not empty, which may be the model's own.
        progress: True for a bar, False for none, or a callback that may raise to cancel.
    """
    single = isinstance(models, str | os.PathLike) or not isinstance(models, Iterable)
    sources: list[Any] = [models] if single else list(models)  # type: ignore[arg-type]
    shares = check_blend(len(sources), weights, method)
    multiple = check_count("pad_to_multiple_of", pad_to_multiple_of, 1, 65_536)
    minutes = check_minutes(train_minutes)
    folder = Path(output).expanduser()
    check_free(folder, overwrite)
    new = exported(load(tokenizer))
    checkpoints = [open_checkpoint(source) for source in sources]
    base = checkpoints[0]
    if check:
        require_checkable(base)
    if commit := origin_of(base.tokenizer).revision:
        download_side_files(base.root, commit, base.name)
    lender = None if donor is None else load(donor)
    plan = plan_rows(checkpoints, shares, new, multiple, lender, slerp=method == "slerp")

    with ExitStack() as stack:
        text = None if corpus is None else read_corpus(corpus)
        unseen = (
            None if held_out is None else stack.enter_context(replayable(read_corpus(held_out)))
        )
        draft = stack.enter_context(model_folder(folder, overwrite))
        with tracking(progress, "Writing") as advance:
            in_place = base.folder.resolve() == folder.resolve()
            written = write_model(base, new, plan, draft, advance, in_place=in_place)
        verified = verify(base, written, plan.copied)
        taught = teach(base, written, plan, text, minutes, progress)
        measured, unmeasured = None, ""
        if unseen is None and (taught.held_out or check or (plan.transplanted and has_torch())):
            unseen = _with_english(taught.held_out)
        if unseen is not None:
            subjects = Subject(base), Subject(written)
            measured, unmeasured = check_if_possible(*subjects, unseen, check, progress)
        if measured and held_out is None and taught.held_out:
            measured = replace(measured, notes=(*measured.notes, _SEEN_BY_THE_TOKENIZER))
        size = written.size_with({})

    return Resized(
        folder,
        rows_before=base.rows,
        rows=plan.rows,
        copied=plan.rows_from(1),
        combined=plan.rows - plan.rows_from(0) - plan.rows_from(1),
        initialised=plan.rows_from(0),
        tensors=tuple(plan.replacements),
        untrained=taught.untrained,
        megabytes_before=base.size_with({}) / 1e6,
        megabytes=size / 1e6,
        training=taught.training,
        check=measured,
        notes=tuple(filter(None, [_about_the_donor(plan), verified, taught.note, unmeasured])),
    )


def _about_the_donor(plan: RowPlan) -> str:
    if not (plan.transplanted and plan.fresh):
        return ""
    if plan.predicted:
        return "The new rows were predicted from the donor's embeddings."
    return (
        "The new rows start from their pieces alone: the donor has no embeddings at hand, or "
        "shares too few tokens."
    )


def _with_english(passages: list[str]) -> Corpus:
    groups = {"Corpus": passages, "UDHR English": [each.text for each in udhr("English")][:20]}
    text = read_corpus({group: texts for group, texts in groups.items() if texts})
    return replace(text, name="the held-out text")


def check_blend(count: int, weights: Sequence[float] | None, method: str) -> list[float]:
    """The weight of each of `count` models."""
    if not count:
        raise ToklabError("No model was given. Name the folder or Hub id of at least one.")
    if method not in METHODS:
        raise unknown_choice("method", method, METHODS)
    if method == "slerp" and count != 2:
        raise ToklabError(f"SLERP runs between two models, and there are {count}. Use 'mean'.")
    if weights is None:
        return [1.0] * count
    shares = list(weights) if isinstance(weights, Iterable) else []
    sound = all(isinstance(w, Real) and math.isfinite(w) and w >= 0 for w in shares)
    if len(shares) != count or not sound or not any(shares):
        raise ToklabError(
            f"The weights are {weights!r}. Give {count} numbers, one a model, none negative and "
            "not all zero."
        )
    return [float(share) for share in shares]
