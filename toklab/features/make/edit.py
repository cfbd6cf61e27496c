"""The declaration of an edit: its options, how it makes a tokenizer, and how that is measured.

An edit is a frozen dataclass on `Edit`, in the `edit.py` of a folder beside this module. Its fields
are its options. `run_edit` does the rest for the command line, the app and the lab file.

    @dataclass(frozen=True)
    class Markers(Edit, key="markers"):
        count: int = 8

        def make(self, job: Job) -> Tokenizer:
            return job.base.add_special_tokens([f"<m{n}>" for n in range(self.count)])
"""

from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Literal

from toklab.core.errors import ToklabError, capture_notices
from toklab.core.messages import Message
from toklab.core.progress import Advance, Progress, tracking
from toklab.core.results import Result
from toklab.corpus import Corpus, read_corpus, udhr
from toklab.corpus.training.holdout import Split, hold_out, with_other_languages
from toklab.corpus.training.passages import TooLittleText
from toklab.features.make.diff.diff import Evaluation, describe
from toklab.features.make.diff.result import Changes
from toklab.features.make.embeddings.result import ModelCheck, Resized
from toklab.tokenizer.formats.gguf.fitting import llama_cpp_findings
from toklab.tokenizer.internals import engine_of, origin_of
from toklab.tokenizer.tokenizer import Tokenizer

EDITS: dict[str, type["Edit"]] = {}
"""Each edit that has a table in a lab file, by the table's key. Read it with `declared_edits`."""

OF_THE_MODEL = {"of_the_model": True}
"""Field metadata for an option that only writing a model uses. A lab file does not take it."""


@dataclass(frozen=True)
class Job:
    """What one run of an edit works on."""

    inputs: tuple[Tokenizer, ...]
    corpus: Corpus | None  # to learn from
    held_out: Corpus | None  # to measure on
    progress: Progress
    measure: bool = True  # if False, only the vocabularies are compared
    model_check: ModelCheck | None = None  # once the model is written
    shared: dict[str, Any] = field(default_factory=dict)  # what `make` leaves for the later steps

    @property
    def base(self) -> Tokenizer:
        """The tokenizer that is edited."""
        return self.inputs[0]

    def with_other_languages(self, split: Split, advance: Advance) -> Split:
        """The held-out part of the corpus, and the UDHR to show what other languages pay."""
        assert self.corpus is not None
        return with_other_languages(split, self.corpus, udhr(), advance)


class Edit:
    """A way to make a tokenizer. A subclass needs only `make`, and overrides what else differs."""

    inputs: ClassVar[int] = 1  # the tokenizers that it starts from: 0, 1, or 2 for several
    learns: ClassVar[Literal["always", "optionally", "never"]] = "never"  # from a corpus
    keeps_ids: ClassVar[bool] = True

    def __init_subclass__(cls, key: str | None = None) -> None:
        if key:
            EDITS[key] = cls

    def read(self, corpus: Corpus) -> Corpus:
        """The corpus as this edit must read it."""
        return corpus

    def make(self, job: Job) -> Tokenizer:
        """The new tokenizer, which has learnt from all of `job.corpus`."""
        raise NotImplementedError

    def model_arguments(self, job: Job) -> dict[str, Any]:
        """For `resize_embeddings`: the models whose rows the new tokenizer gets."""
        return {"models": [model_of(job.base)]}

    def write_model(self, job: Job, tok: Tokenizer, folder: Path, **options: Any) -> Resized:
        """Write `tok` into `folder` with a model that fits it, whose new rows are trained."""
        from toklab.features.make.embeddings.resize import resize_embeddings

        texts = {"corpus": job.corpus, "held_out": job.held_out}
        arguments: dict[str, Any] = texts | self.model_arguments(job) | options
        return resize_embeddings(tokenizer=tok, output=folder, **arguments)

    def measure(self, job: Job, tok: Tokenizer) -> Result:
        """The result that is shown to the user."""
        return self.changes(job, job.base if job.inputs else None, tok)

    def changes(self, job: Job, before: Tokenizer | None, after: Tokenizer) -> Changes:
        """The before and after, on text that `after` has not learnt from."""
        for_gguf = llama_cpp_findings(engine_of(after), engine_of(before) if before else None)
        evaluation = replace(self.evaluation(job), findings=tuple(for_gguf))
        changes = describe(before, after, evaluation, job.progress)
        return replace(changes, model_check=job.model_check)

    def evaluate(self, job: Job, split: Split, advance: Advance) -> Evaluation:
        """What to measure on, given the corpus's held-out part.

        The saved tokenizer has learnt from that part too. So unless the user gave other text, a
        stand-in is measured in its place: a second tokenizer, made without that part.
        """
        if job.held_out is not None:
            return Evaluation.on(split)
        with capture_notices():  # they were given for the tokenizer itself
            stand_in = self.make(replace(job, corpus=split.train, progress=advance, shared={}))
        return Evaluation.on(job.with_other_languages(split, advance), stand_in)

    def evaluation(self, job: Job) -> Evaluation:
        """The text and the stand-in of this run. They are made once."""
        if "evaluation" not in job.shared:
            job.shared["evaluation"] = self._new_evaluation(job)
        return job.shared["evaluation"]

    def _new_evaluation(self, job: Job) -> Evaluation:
        if not job.measure:
            return Evaluation(None, "")
        if job.corpus is None or self.learns == "never":
            text = read_corpus(job.held_out)
            return Evaluation(text, f"Measured on {text.name}.")
        with tracking(job.progress, "Measuring") as advance:
            try:
                return self.evaluate(job, hold_out(job.corpus, job.held_out, advance), advance)
            except TooLittleText as error:
                return Evaluation(None, Message("There are no held-out figures. ", error))


class FitModel(Edit):
    """Writes the first input's model for the second, which earlier edits have made of it."""

    inputs = 2

    def make(self, job: Job) -> Tokenizer:
        return job.inputs[1]


def declared_edits() -> dict[str, type[Edit]]:
    """The edits by key, in the order in which a lab file applies them: new ids come first."""
    for module in sorted(Path(__file__).parent.glob("*/edit.py")):
        import_module(f"{__package__}.{module.parent.name}.edit")
    return dict(sorted(EDITS.items(), key=lambda item: (item[1].keeps_ids, item[0])))


def is_unchanged(before: Tokenizer, after: Tokenizer) -> bool:
    """Whether an edit found nothing to do."""
    return origin_of(before).history == origin_of(after).history


def model_of(tok: Tokenizer) -> str:
    """The folder or Hub id of the model that `tok` came with. Its weights are checked."""
    from toklab.model.checkpoint import comes_with_model, open_checkpoint

    if not comes_with_model(tok):
        raise ToklabError(
            f"{tok.name} does not come with a model. Take the tokenizer from a folder or Hub id "
            "that holds config.json and safetensors weights."
        )
    source = str(origin_of(tok).source)
    open_checkpoint(source)
    return source
