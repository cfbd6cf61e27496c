"""A repair as one zip file, for the app to hand out."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from toklab.core.files import write_file
from toklab.features.finetune.repair.repair import repair
from toklab.features.finetune.repair.result import Repair

_ROWS_FILE = "train.jsonl"


def repair_into_zip(tokenizer: Any, corpus: Any, *, archive: Path, **options: Any) -> Repair:
    """The tokenizer, the model's config files, the rows, and the result as repair.json."""
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        folder = Path(scratch)
        rows = None if corpus is None else folder / _ROWS_FILE
        result = repair(tokenizer, corpus, data_output=rows, **options)
        result.save(folder / "tokenizer")
        dataset = result.dataset and replace(result.dataset, output=_ROWS_FILE)
        result = replace(result, dataset=dataset)
        write_file(folder / "repair.json", result.to_json())
        shutil.make_archive(str(archive.with_suffix("")), "zip", folder)
    return result
