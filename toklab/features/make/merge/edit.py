"""The edit behind `toklab merge`."""

from dataclasses import dataclass, field, replace
from typing import Any

from toklab.features.make.edit import OF_THE_MODEL, Edit, Job, model_of
from toklab.features.make.merge.merge import base_index, merge
from toklab.features.make.merge.result import Merge
from toklab.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class MergeTokenizers(Edit, key="merge"):
    """`source` and `base` are those of `merge`; the others those of `resize_embeddings`."""

    inputs = 2

    source: str = "union"
    base: str | None = None
    weights: list[float] | None = field(default=None, metadata=OF_THE_MODEL)
    method: str = field(default="mean", metadata=OF_THE_MODEL)

    def make(self, job: Job) -> Tokenizer:
        merged = merge(job.inputs, source=self.source, base=self.base, measure=False)
        job.shared["merge"] = merged
        return merged.tokenizer

    def model_arguments(self, job: Job) -> dict[str, Any]:
        """The base's model comes first, because the first is the one that is copied."""
        from toklab.features.make.embeddings.resize import check_blend

        weights = check_blend(len(job.inputs), self.weights, self.method)
        first = base_index(job.inputs, self.base)
        order = sorted(range(len(job.inputs)), key=lambda index: index != first)
        return {
            "models": [model_of(job.inputs[index]) for index in order],
            "weights": [weights[index] for index in order],
            "method": self.method,
        }

    def measure(self, job: Job, tok: Tokenizer) -> Merge:
        before = job.inputs[base_index(job.inputs, self.base)]
        merged = replace(job.shared["merge"], name=tok.name, changes=self.changes(job, before, tok))
        return merged.carrying(tokenizer=tok)
