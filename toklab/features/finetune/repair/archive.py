"""A repair as one zip file, for the app to hand out."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from toklab.core.files import scratch_folder, write_file
from toklab.corpus import CorpusSource
from toklab.features.finetune.repair.repair import repair
from toklab.features.finetune.repair.result import Repair
from toklab.tokenizer.loading.sources import TokenizerSource

_ROWS_FILE, _FOLDER = "train.jsonl", "tokenizer"


def repair_into_zip(
    tokenizer: TokenizerSource, corpus: CorpusSource | None, *, archive: Path, **options: Any
) -> Repair:
    """The tokenizer, the model's config files, the rows, and the result as repair.json."""
    with scratch_folder(archive.parent) as folder:
        rows = None if corpus is None else folder / _ROWS_FILE
        result = repair(tokenizer, corpus, output=folder / _FOLDER, data_output=rows, **options)
        dataset = result.dataset and replace(result.dataset, output=_ROWS_FILE)
        result = replace(result, dataset=dataset, output=_FOLDER)
        write_file(folder / "repair.json", result.to_json())
        shutil.make_archive(str(archive.with_suffix("")), "zip", folder)
    return result
