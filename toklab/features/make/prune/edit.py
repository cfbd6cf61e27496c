"""The edit behind `toklab prune`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from toklab.core.messages import Option
from toklab.corpus import subset
from toklab.corpus.training.arguments import check_count
from toklab.corpus.training.holdout import is_other_language
from toklab.features.make.edit import Edit, Job, model_of
from toklab.features.make.embeddings.result import Resized
from toklab.features.make.prune.prune import prune
from toklab.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Prune(Edit, key="prune"):
    """The options are those of `prune`."""

    learns = "optionally"
    keeps_ids = False

    vocab_size: int | None = None
    scripts: list[str] | None = None

    def __post_init__(self) -> None:
        if self.vocab_size is not None:
            check_count(Option("vocab_size"), self.vocab_size, 1)

    def make(self, job: Job) -> Tokenizer:
        return prune(job.base, job.corpus, self.vocab_size, self.scripts, progress=job.progress)

    def write_model(self, job: Job, tok: Tokenizer, folder: Path, **options: Any) -> Resized:
        """Write the model, and check it on text that the pruning has not seen.

        On the corpus itself every token was kept, so the model would seem unharmed. The check
        therefore uses a second pruning, made without the held-out text.
        """
        from toklab.features.make.embeddings.evaluation import Subject, check_if_possible
        from toklab.model.checkpoint import open_checkpoint

        evaluation = self.evaluation(job)
        if evaluation.stand_in is None or evaluation.corpus is None:
            return super().write_model(job, tok, folder, **options)
        # The other languages are the ones that were pruned away.
        text = subset(evaluation.corpus, lambda document: not is_other_language(document.group))
        model = open_checkpoint(model_of(job.base))
        subjects = Subject(model), Subject(model, evaluation.stand_in)
        check, why_not = check_if_possible(*subjects, text, False, job.progress)
        written = super().write_model(job, tok, folder, **options)
        if check is None:
            return replace(written, notes=(*written.notes, why_not))
        return replace(written, check=replace(check, after=tok.name))
