"""Write a model with other rows: its weights, configuration, tokenizer and side files."""

import json
import math
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from toklab.core.errors import ToklabError, native_failures
from toklab.core.files import new_folder, read_json, write_file
from toklab.core.progress import Advance
from toklab.model import configs
from toklab.model.checkpoint import Checkpoint
from toklab.model.names import (
    GENERATION_CONFIG,
    INDEX,
    MODULES,
    SINGLE,
    copies_of_weights,
    is_side_file,
)
from toklab.model.plan import RowPlan
from toklab.model.tensors import list_tensors, rewrite
from toklab.tokenizer.internals import engine_of, parts_of
from toklab.tokenizer.saving.save import write_verified
from toklab.tokenizer.saving.surroundings import MISTRAL_CONFIG, MODEL_CONFIG, Surroundings
from toklab.tokenizer.tokenizer import Tokenizer
from toklab.tokenizer.transformers_api import transformers

_LARGEST_TEXT = 10_000_000
_CARD, _ORIGINAL_CARD = "README.md", "ORIGINAL_README.md"


@contextmanager
def model_folder(folder: Path, overwrite: bool) -> Iterator[Path]:
    """A draft that replaces `folder`. Weights there that still have the old rows are renamed."""
    there = Surroundings.of_folder(folder)
    exports = copies_of_weights(folder) - {SINGLE, INDEX}
    with new_folder(
        folder,
        overwrite=overwrite,
        stale={*there.outdated, *exports, SINGLE, INDEX, MISTRAL_CONFIG},
        spared={*there.irreplaceable, *exports, MISTRAL_CONFIG},
    ) as draft:
        yield draft


def write_model(
    base: Checkpoint,
    new: Tokenizer,
    plan: RowPlan,
    draft: Path,
    advance: Advance,
    *,
    in_place: bool,
) -> Checkpoint:
    """Fill an empty folder. `in_place` says that its files will join the base's own."""
    shapes = {name: replacement.shape for name, replacement in plan.replacements.items()}
    files = _fitted_configs(base, new, plan)
    write_verified(parts_of(new), draft, Surroundings.of_folder(base.folder))
    configs.write_configs(draft, files)
    if base.sharded:
        _write_index(base, draft, shapes)
    if not in_place:
        _copy_side_files(base, draft)
        _set_card_aside(draft, plan.rows)
    done, total = 0, base.size_with(shapes)
    for file in base.files:
        for written in rewrite(file, draft / file.name, plan.replacements):
            done += written
            advance(done, total)
    tensors = {t.name: t for file in base.files for t in list_tensors(draft / file.name)}
    config = files.get(MODEL_CONFIG, {})
    return replace(
        base,
        name=new.name,
        folder=draft,
        tokenizer=new,
        config=config,
        tensors=tensors,
        rows=plan.rows,
    )


def _fitted_configs(base: Checkpoint, new: Tokenizer, plan: RowPlan) -> dict[str, configs.Config]:
    """Ids follow their tokens, but a role that has a new token gets that token's id."""
    new_ids, rows = plan.new_ids, plan.rows
    files = configs.read_configs(base.folder)
    model = files.get(MODEL_CONFIG, {})
    moved = any(new_ids.get(token_id) != token_id for token_id in engine_of(base.tokenizer).ids)
    defaults = _class_defaults(base) if moved else {}
    # An id beyond both vocabularies names no token, and stays as it is.
    beyond = max(rows, base.rows, base.tokenizer.vocab_size)
    named = set().union(*map(configs.ids_in, [*files.values(), defaults]))
    new_ids = {**new_ids, **{i: i for i in named if i >= beyond}}
    if moved:
        configs.state_default_ids(model, defaults, new_ids)
        configs.require_movable_ids(model, new_ids, base.name)
    elif rows > base.rows:
        configs.require_room_for_tokens(model, base.name)
    old_roles = base.tokenizer.roles
    changed = {f"{role}_id" for role, text in new.roles.items() if old_roles.get(role) != text}
    reassigned = {key: i for key, i in configs.role_ids(new).items() if key in changed}
    replaced = {*reassigned, *(f"{role}_id" for role in old_roles.keys() - new.roles.keys())}
    for config in files.values():
        stops = configs.stop_ids(config)
        configs.renumber(config, new_ids, quiet=replaced)
        configs.set_ids(config, reassigned)
        # Tokens that share a stop token's row share its probability, so each of them must stop.
        if config is files.get(GENERATION_CONFIG, model):
            configs.add_stop_ids(config, [i for i, old in plan.by_role.items() if old in stops])
    configs.set_vocab_size(model, base.rows, rows)
    return files


def _class_defaults(base: Checkpoint) -> configs.Config:
    """The config as transformers completes it, if it knows the architecture."""
    with suppress(ToklabError), native_failures("transformers cannot read the config"):
        config = transformers().AutoConfig.from_pretrained(base.folder, trust_remote_code=False)
        return json.loads(config.to_json_string(use_diff=False))
    return {}


def _write_index(base: Checkpoint, folder: Path, shapes: Mapping[str, tuple[int, ...]]) -> None:
    index = read_json(base.folder / INDEX)
    metadata = index["metadata"] = dict(index.get("metadata") or {})
    metadata["total_size"] = base.size_with(shapes)
    if isinstance(metadata.get("total_parameters"), int):
        for name, shape in shapes.items():
            metadata["total_parameters"] += math.prod(shape) - math.prod(base.tensors[name].shape)
    configs.write_configs(folder, {INDEX: index})


def _copy_side_files(base: Checkpoint, folder: Path) -> None:
    """All but the old tokenizer's files, and params.json, which describes weights left behind."""
    outdated = {*Surroundings.of_folder(base.folder).outdated, MISTRAL_CONFIG}
    for file in (*base.folder.glob("*"), *base.root.glob("*"), *base.root.glob("[0-9]*/**/*")):
        name = file.relative_to(base.folder if file.parent == base.folder else base.root).as_posix()
        wanted = file.is_file() and is_side_file(name) and name not in outdated
        # A large file with no suffix is data or weights, and no licence.
        if wanted and ("/" in name or file.stat().st_size <= _LARGEST_TEXT):
            target = folder / name
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
    if base.root != base.folder and (folder / MODULES).is_file():
        modules = read_json(folder / MODULES)
        modules[0]["path"] = ""  # the module that reads the tokens is now written at the top
        configs.write_configs(folder, {MODULES: modules})


def _set_card_aside(folder: Path, rows: int) -> None:
    """The copied model card has the credit and the terms, but its figures are another model's."""
    card, original = folder / _CARD, folder / _ORIGINAL_CARD
    if not card.is_file():
        return
    if not original.exists():
        card.rename(original)
    write_file(
        card,
        f"toklab made this model from another, by changing its tokenizer. It has {rows:,} "
        f"embedding rows.\n\n[{_ORIGINAL_CARD}]({_ORIGINAL_CARD}) is the other's card, with its "
        "authors and its licence. The languages and results there were not measured on this "
        "model.\n",
    )
