"""The edit behind `toklab prune`."""

from dataclasses import dataclass

from toklab.features.make.edit import Edit, Job
from toklab.features.make.prune.prune import prune
from toklab.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Prune(Edit, key="prune"):
    """The options are those of `prune`."""

    learns = "optionally"
    keeps_ids = False

    vocab_size: int | None = None
    scripts: list[str] | None = None

    def make(self, job: Job) -> Tokenizer:
        return prune(job.base, job.corpus, self.vocab_size, self.scripts, progress=job.progress)
