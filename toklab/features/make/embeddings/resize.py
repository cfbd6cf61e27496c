"""Write a copy of a model whose embedding and output rows match a new tokenizer."""

import math
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from toklab.core.errors import ToklabError, notice, unknown_choice
from toklab.core.files import check_free, new_folder
from toklab.core.progress import Progress, tracking
from toklab.core.text import inert
from toklab.corpus.training.arguments import check_count
from toklab.model.checkpoint import Checkpoint, open_checkpoint
from toklab.model.companions import copy_side_files, write_index, write_model_configs
from toklab.model.download import download_side_files
from toklab.model.names import INDEX, SINGLE
from toklab.model.plan import (
    donor_of,
    kept_rows,
    replacement_of,
    rows_needed,
    unused_rows,
)
from toklab.model.tensors import Replacement, rewrite
from toklab.tokenizer.formats.huggingface.vocabulary import id_map
from toklab.tokenizer.internals import engine_of, exported, origin_of, parts_of
from toklab.tokenizer.loading.sources import load
from toklab.tokenizer.saving.save import write_verified
from toklab.tokenizer.saving.surroundings import MISTRAL_CONFIG, WEIGHT_SUFFIXES, Surroundings
from toklab.tokenizer.tokenizer import Tokenizer

METHODS = ("mean", "slerp")


@dataclass(frozen=True)
class Resized:
    """Where the model went. Each of its `rows` was copied, combined or initialised.

    `untrained` counts the initialised rows that stand for a token. The megabytes are those of all
    the model's weights.
    """

    folder: Path
    rows_before: int
    rows: int
    copied: int
    combined: int
    initialised: int
    tensors: tuple[str, ...]
    untrained: int = 0
    megabytes_before: float = 0.0
    megabytes: float = 0.0

    def __fspath__(self) -> str:
        return str(self.folder)

    def __str__(self) -> str:
        lines = [
            f"Wrote the model to {self.folder}: {self.rows_before:,} → {self.rows:,} rows in "
            f"{', '.join(self.tensors)} ({self.copied:,} copied, {self.combined:,} combined, "
            f"{self.initialised:,} initialised)."
        ]
        saved = self.megabytes_before - self.megabytes
        if saved > 0 or round(saved, 1):
            lines.append(
                f"Weights: {self.megabytes_before:,.1f} → {self.megabytes:,.1f} MB "
                f"({abs(saved):,.1f} MB {'saved' if saved > 0 else 'more'})."
            )
        if self.untrained:
            rows = "row is" if self.untrained == 1 else "rows are"
            lines.append(
                f"{self.untrained:,} new {rows} untrained: until it is fine-tuned, the model will "
                "do worse on text that uses the new tokens."
            )
        return inert("\n".join(lines))


def resize_embeddings(
    models: Any,
    tokenizer: Any,
    output: str | os.PathLike[str],
    *,
    weights: Sequence[float] | None = None,
    method: str = "mean",
    pad_to_multiple_of: int = 1,
    overwrite: bool = False,
    progress: Progress = True,
) -> Resized:
    """Write to `output` a copy of a model, with `tokenizer` and a row for each of its tokens.

    `models` is a folder or Hub id with safetensors weights and their tokenizer, or a list of them,
    the first being the one that is copied. Rows that several have are combined by their `weights`,
    as a "mean" or, for two models, by "slerp". A token that none has starts from the mean of its
    old pieces. The rows of tokens that are gone are dropped, and other weights are copied.
    """
    single = isinstance(models, str | os.PathLike) or not isinstance(models, Iterable)
    sources = [models] if single else list(models)
    shares = check_blend(len(sources), weights, method)
    multiple = check_count("pad_to_multiple_of", pad_to_multiple_of, 1, 65_536)
    folder = Path(output).expanduser()
    check_free(folder, overwrite)
    new = exported(load(tokenizer))
    checkpoints = [open_checkpoint(source) for source in sources]
    base = checkpoints[0]
    if commit := origin_of(base.tokenizer).revision:
        download_side_files(base.folder, commit, base.name)

    maps = [kept_rows(checkpoint, new) for checkpoint in checkpoints]
    rows = -(-rows_needed(base, maps[0], new) // multiple) * multiple
    maps[0] |= unused_rows(base, maps[0], new)
    fresh = set(engine_of(new).ids).difference(*(mapping.values() for mapping in maps))
    donors = [
        donor_of(checkpoint, mapping, share, engine_of(new), fresh, rows)
        for checkpoint, mapping, share in zip(checkpoints, maps, shares, strict=True)
    ]
    replacements = {
        name: replacement_of(base.tensors[name], checkpoints, donors, slerp=method == "slerp")
        for name in base.by_token
    }
    size = _write(base, new, replacements, rows, folder, overwrite, progress)

    having = sum(donor.own >= 0 for donor in donors)
    copied, combined = int(np.sum(having == 1)), int(np.sum(having > 1))
    return Resized(
        folder,
        rows_before=base.rows,
        rows=rows,
        copied=copied,
        combined=combined,
        initialised=rows - copied - combined,
        tensors=tuple(replacements),
        untrained=len(fresh),
        megabytes_before=base.size_with({}) / 1e6,
        megabytes=size / 1e6,
    )


def _write(
    base: Checkpoint,
    new: Tokenizer,
    replacements: dict[str, Replacement],
    rows: int,
    folder: Path,
    overwrite: bool,
    progress: Progress,
) -> int:
    """Write the whole model, and return the size of its weights."""
    shapes = {name: replacement.shape for name, replacement in replacements.items()}
    total = base.size_with(shapes)
    there = Surroundings.of_folder(folder)
    beside = Surroundings.of_folder(base.folder)
    # Ids in the config files may name tokens that have no row, such as an image placeholder.
    new_ids = id_map(engine_of(base.tokenizer), engine_of(new))
    new_ids |= unused_rows(base, new_ids, new)
    with (
        new_folder(
            folder,
            overwrite=overwrite,
            stale={*there.outdated, SINGLE, INDEX, MISTRAL_CONFIG},
            spared={*there.irreplaceable, MISTRAL_CONFIG},
        ) as draft,
        tracking(progress, "Writing") as advance,
    ):
        write_verified(parts_of(new), draft, beside)
        write_model_configs(base, draft, new, new_ids, rows)
        if base.sharded:
            write_index(base, draft, shapes)
        if base.folder.resolve() != folder.resolve():
            copy_side_files(base, draft)
        done = 0
        for file in base.files:
            for written in rewrite(file, draft / file.name, replacements):
                done += written
                advance(done, total)
    _warn_of_old_weights(there.names, {file.name for file in base.files})
    return total


def _warn_of_old_weights(before: Collection[str], written: Collection[str]) -> None:
    old = sorted(n for n in before if n.endswith(WEIGHT_SUFFIXES) and n not in {*written, SINGLE})
    if old:
        notice(
            f"The folder also holds weights that were not resized: {', '.join(old)}. Delete them, "
            "or a loader may take them for this model's."
        )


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
