"""Train a written model's new rows if that can be done, and say what is left to do."""

import sys
from dataclasses import dataclass, field

from toklab.core.errors import ToklabError, notice
from toklab.core.messages import Message
from toklab.core.progress import Progress, tracking
from toklab.corpus import Corpus
from toklab.features.make.embeddings.lessons import plan_lesson
from toklab.model.checkpoint import Checkpoint
from toklab.model.network import INSTALL_TORCH, device_for, has_torch, is_causal, start_id
from toklab.model.plan import RowPlan
from toklab.model.training.lesson import MINUTES, Training, Untrainable


@dataclass(frozen=True)
class Taught:
    untrained: int  # new tokens that no training text held
    note: str = ""
    training: Training | None = None
    held_out: list[str] = field(default_factory=list)  # passages that were not trained on


def teach(
    base: Checkpoint,
    written: Checkpoint,
    plan: RowPlan,
    corpus: Corpus | None,
    minutes: float,
    progress: Progress,
) -> Taught:
    """The trained rows go into the files of `written`."""
    new = len(plan.fresh)
    if not new:
        return Taught(0)
    if obstacle := _obstacle(written, corpus, minutes):
        return _untrained(new, obstacle)
    assert corpus is not None
    device = device_for(written)
    with tracking(progress, "Reading") as advance:
        planned = plan_lesson(base, written, plan, corpus, minutes, device, advance)
    if planned is None:
        return _untrained(new, f"{corpus.name} holds no new token to train on.")
    lesson, held_out = planned

    from toklab.model.training.loop import train_rows  # imports PyTorch

    _state_budget(len(lesson.ids), device, minutes, progress)
    try:
        with tracking(progress, "Training the rows", unit="s") as advance:
            training = train_rows(base, written, lesson, 60 * minutes, advance)
    except Untrainable as error:
        return _untrained(new, error)
    if training.loss >= training.loss_before:
        reason = f"Training on {training.tokens:,} tokens did not improve them. Give more text."
        return _untrained(new, reason)
    absent = len(plan.fresh.difference(*lesson.train))
    return Taught(absent, _account(training, len(lesson.old_ids), absent), training, held_out)


def _obstacle(model: Checkpoint, corpus: Corpus | None, minutes: float) -> str:
    if not is_causal(model):
        return "Fine-tune it: toklab trains the rows of causal language models only."
    if corpus is None:
        return "To train them, give a corpus that holds them."
    if not minutes:
        return Message("No time was given to train them. Raise ", MINUTES, ".")
    if not has_torch():
        return f"Training them needs PyTorch. {INSTALL_TORCH}"
    try:
        start_id(model)
        device_for(model)
    except ToklabError as error:
        return Message("They cannot be trained here. ", error)
    return ""


def _state_budget(rows: int, device: str, minutes: float, progress: Progress) -> None:
    where = "GPU" if device == "cuda" else "CPU"
    budget = f"Training {rows:,} rows on the {where}, for at most {minutes:g} min."
    message = Message(budget, " Change that with ", MINUTES, ".")
    if callable(progress):  # a front end that draws its own progress also shows notices
        notice(message)
    elif progress:
        print(message, file=sys.stderr, flush=True)


def _untrained(count: int, reason: object) -> Taught:
    rows = "1 new row is" if count == 1 else f"{count:,} new rows are"
    effect = "so the model does worse on text that uses the new tokens"
    return Taught(count, Message(f"{rows} untrained, {effect}. ", reason))


def _account(training: Training, old: int, absent: int) -> str:
    rows = f"{training.rows - old:,} new rows" + (f" and {old:,} old" if old else "")
    parts: list[object] = [
        f"Trained {rows} on {training.tokens:,} tokens ({training.passes:.1f} passes) in "
        f"{training.seconds / 60:.1f} min."
    ]
    if training.out_of_time:
        parts += [" They were still improving. Give them longer with ", MINUTES, "."]
    if absent:
        parts.append(f" The training text lacks {absent:,} of the new tokens.")
    return Message(*parts)
