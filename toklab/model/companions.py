"""The files beside a resized model's weights: configuration, index and the rest."""

import math
import shutil
from collections.abc import Mapping
from pathlib import Path

from toklab.core.files import read_json
from toklab.model import configs
from toklab.model.checkpoint import Checkpoint
from toklab.model.names import INDEX, is_side_file
from toklab.tokenizer.saving.surroundings import MISTRAL_CONFIG, MODEL_CONFIG, Surroundings
from toklab.tokenizer.tokenizer import Tokenizer

_LARGEST_TEXT = 10_000_000


def write_model_configs(
    base: Checkpoint, folder: Path, new: Tokenizer, new_ids: Mapping[int, int], rows: int
) -> None:
    """Ids follow their tokens, but a role that has a new token gets that token's id."""
    old_roles = base.tokenizer.roles
    changed = {f"{role}_id" for role, text in new.roles.items() if old_roles.get(role) != text}
    reassigned = {key: i for key, i in configs.role_ids(new).items() if key in changed}
    files = configs.read_configs(base.folder)
    for config in files.values():
        configs.renumber(config, new_ids, quiet=reassigned)
        configs.set_ids(config, reassigned)
    configs.set_vocab_size(files[MODEL_CONFIG], base.rows, rows)
    configs.write_configs(folder, files)


def write_index(base: Checkpoint, folder: Path, shapes: Mapping[str, tuple[int, ...]]) -> None:
    index = read_json(base.folder / INDEX)
    metadata = index["metadata"] = dict(index.get("metadata") or {})
    metadata["total_size"] = base.size_with(shapes)
    if isinstance(metadata.get("total_parameters"), int):
        for name, shape in shapes.items():
            metadata["total_parameters"] += math.prod(shape) - math.prod(base.tensors[name].shape)
    configs.write_configs(folder, {INDEX: index})


def copy_side_files(base: Checkpoint, folder: Path) -> None:
    """All but the old tokenizer's files, and params.json, which describes weights left behind."""
    outdated = {*Surroundings.of_folder(base.folder).outdated, MISTRAL_CONFIG}
    for file in (*base.folder.glob("*"), *base.folder.glob("*/*")):
        name = file.relative_to(base.folder).as_posix()
        wanted = file.is_file() and is_side_file(name) and name not in outdated
        # A large file with no suffix is data or weights, and no licence.
        if wanted and ("/" in name or file.stat().st_size <= _LARGEST_TEXT):
            target = folder / name
            if not target.exists():
                target.parent.mkdir(exist_ok=True)
                shutil.copyfile(file, target)
