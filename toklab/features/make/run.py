"""Run an edit: make the tokenizer, save it, fit the model to it, and measure it.

The command line, the app and the lab file all call `run_edit`.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from toklab.conversations.sandbox.processes import warm_up
from toklab.core.errors import ToklabError, notice
from toklab.core.files import check_free
from toklab.core.messages import Message, Option
from toklab.core.progress import Progress, tracking
from toklab.core.results import Result
from toklab.corpus import Corpus, CorpusSource, is_replayable, read_corpus, replayable, udhr
from toklab.corpus.training.arguments import corpus_to_learn
from toklab.corpus.training.holdout import hold_out, with_other_languages
from toklab.features.make.edit import Edit, Job
from toklab.features.make.embeddings.result import ModelCheck
from toklab.tokenizer.internals import settings_of
from toklab.tokenizer.tokenizer import Tokenizer
from toklab.tokenizer.transformers_api import import_beside

_WITH_MODEL = Option("with_model")
_WEIGHTS = ("*.safetensors", "pytorch_model*.bin", "?_*/*.safetensors")  # last: 0_StaticEmbedding/


@dataclass(frozen=True)
class ModelOptions:
    """How the model is written beside the tokenizer."""

    train_minutes: float | None = None  # for the new rows; None is the default budget
    check: bool = False  # measure it before and after, on text that nothing has learnt from
    pad_to_multiple_of: int = 1


@dataclass(frozen=True)
class Output:
    """The folder to save into. One that is taken is refused here, before any work."""

    folder: Path
    overwrite: bool = False
    model: ModelOptions | None = None  # None saves the tokenizer alone

    def __post_init__(self) -> None:
        check_free(self.folder, self.overwrite)

    def refuse_other_ids(self, *, can_fit_model: bool = False) -> None:
        """Raise if the folder holds weights, whose rows belong to the old ids."""
        if any(any(self.folder.glob(pattern)) for pattern in _WEIGHTS):
            raise ToklabError(
                f"{self.folder} holds a model, which a tokenizer with other ids would break. ",
                Message("Add ", _WITH_MODEL, " to move its rows too. ") if can_fit_model else "",
                "Another folder leaves the model as it is.",
            )

    def save(self, tok: Tokenizer) -> str:
        """Save the tokenizer alone, and return the receipt."""
        tok.save(self.folder, overwrite=self.overwrite)
        return f"Saved the tokenizer to {self.folder} and verified it through AutoTokenizer."


class Outcome(NamedTuple):
    tokenizer: Tokenizer
    result: Result | None  # the before and after, unless `report` was False
    receipt: str  # what was saved, if anything


def run_edit(
    edit: Edit,
    inputs: Sequence[Tokenizer] = (),
    corpus: CorpusSource | None = None,
    *,
    held_out: CorpusSource | None = None,
    output: Output | None = None,
    name: str | None = None,
    measure: bool = True,
    report: bool = True,
    progress: Progress = True,
) -> Outcome:
    """Make a tokenizer, save it with or without its model, and say what changed.

    Args:
        edit: What to do, with its options.
        inputs: The tokenizers to start from.
        corpus: The text that the tokenizer, and the model's new rows, learn from.
        held_out: The text to measure on. By default it is a tenth of what the edit learns from,
            or else the UDHR.
        output: Where to save. Saving comes before measuring, so a failure there loses nothing.
        name: The new tokenizer's name; by default that of the output folder, or the edit's choice.
        measure: False compares the vocabularies, and encodes no text.
        report: False compares nothing, and gives no result.
        progress: True for a bar, False for none, or a callback that may raise to cancel.
    """
    job = Job(tuple(inputs), None, None, progress, measure)
    model = output.model if output else None
    if output:
        _check_output(edit, job, output)
    several_passes = (measure and report) or model is not None
    with _corpora(edit, corpus, held_out, several_passes) as (source, given):
        job = replace(job, corpus=source, held_out=given)
        if model and model.check:
            job = _with_unseen_text(job)

        _warm_up(job, saves=output is not None and not model, reports=report)
        tok = edit.make(job)
        folder_name = output.folder.resolve().name if output else None
        tok = tok.with_name(name or folder_name or tok.name)

        receipt = ""
        if output:
            receipt, check = _save(edit, job, tok, output)
            job = replace(job, model_check=check)

        with _reporting_on_failure(receipt):
            return Outcome(tok, edit.measure(job, tok) if report else None, receipt)


def _check_output(edit: Edit, job: Job, output: Output) -> None:
    """Before the long work, refuse a model that is missing or unsuitable, or would be broken."""
    if output.model:
        from toklab.features.make.embeddings.evaluation import require_checkable

        first, *_ = edit.model_arguments(job)["models"]
        if output.model.check:
            require_checkable(first)
    elif not edit.keeps_ids:
        output.refuse_other_ids(can_fit_model=edit.inputs > 0)


def _warm_up(job: Job, *, saves: bool, reports: bool) -> None:
    """Start what the save and the report's audit will need, beside the work."""
    if reports and (not job.inputs or any(settings_of(tok).chat_templates for tok in job.inputs)):
        warm_up()
    if saves:
        import_beside()


@contextmanager
def _corpora(
    edit: Edit, corpus: CorpusSource | None, held_out: CorpusSource | None, several_passes: bool
) -> Iterator[tuple[Corpus | None, Corpus | None]]:
    """The text to learn from and the text to measure on. A stream is copied to disk if need be."""
    source = given = None
    with ExitStack() as stack:
        if held_out is not None:
            given = read_corpus(held_out)
            if is_replayable(given):
                deque(given, maxlen=0)  # a bad row shows now, and not after the training
            given = stack.enter_context(replayable(given))
        if corpus is not None or edit.learns == "always":
            source = edit.read(corpus_to_learn(corpus))
            if several_passes:
                source = stack.enter_context(replayable(source))
        yield source, given


def _with_unseen_text(job: Job) -> Job:
    """Set a tenth of the corpus aside before anything learns, to check the model on."""
    if job.corpus is None:
        return job
    with tracking(job.progress, "Reading") as advance:
        split = hold_out(job.corpus, job.held_out, advance)
        if job.held_out is None:
            notice(f"To check the model, {split.description} are not learnt from.")
            split = with_other_languages(split, job.corpus, udhr("English"), advance)
    return replace(job, corpus=split.train, held_out=split.test)


def _save(edit: Edit, job: Job, tok: Tokenizer, output: Output) -> tuple[str, ModelCheck | None]:
    """Write the tokenizer, and the model if asked. Returns the receipt and the model's check."""
    if output.model is None:
        return output.save(tok), None
    written = edit.write_model(
        job,
        tok,
        output.folder,
        train_minutes=output.model.train_minutes,
        check=output.model.check,
        pad_to_multiple_of=output.model.pad_to_multiple_of,
        overwrite=output.overwrite,
        progress=job.progress,
    )
    return written.receipt, written.check


@contextmanager
def _reporting_on_failure(receipt: str) -> Iterator[None]:
    """After an error or Ctrl-C, the user still hears what was saved."""
    try:
        yield
    except BaseException:
        if receipt:
            notice(receipt)
        raise
