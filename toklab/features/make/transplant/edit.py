"""The edit behind `toklab transplant`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from toklab.features.make.edit import Edit, Job, model_of
from toklab.features.make.embeddings.result import Resized
from toklab.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Transplant(Edit):
    """The inputs are the model's tokenizer and the donor's. The option is that of `transplant`."""

    inputs = 2
    keeps_ids = False

    keep_template: bool = False

    def make(self, job: Job) -> Tokenizer:
        from toklab.features.make.transplant.transplant import transplanted

        base, donor = job.inputs
        tok, job.shared["notes"] = transplanted(base, donor, keep_template=self.keep_template)
        return tok

    def model_arguments(self, job: Job) -> dict[str, Any]:
        return {"models": [model_of(job.base)], "donor": job.inputs[1]}

    def write_model(self, job: Job, tok: Tokenizer, folder: Path, **options: Any) -> Resized:
        written = super().write_model(job, tok, folder, **options)
        return replace(written, notes=(*written.notes, *job.shared["notes"]))
