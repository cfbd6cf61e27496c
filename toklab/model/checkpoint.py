"""A model's folder: its weights, its configuration, and the tensors that have a row a token."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toklab.core.errors import ToklabError, notice
from toklab.model.configs import Config, read_configs, text_config
from toklab.model.download import download_weights
from toklab.model.names import SINGLE, Part, in_a_layer, part_of, weight_files
from toklab.model.tensors import FLOATS, Tensor, list_tensors
from toklab.tokenizer.internals import origin_of
from toklab.tokenizer.loading.sources import load
from toklab.tokenizer.saving.surroundings import MODEL_CONFIG
from toklab.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Checkpoint:
    """`rows` is the model's vocabulary size; `by_token` names the tensors of that many rows."""

    name: str
    folder: Path
    tokenizer: Tokenizer
    config: Config
    tensors: dict[str, Tensor]
    rows: int
    by_token: dict[str, Part]

    @property
    def files(self) -> list[Path]:
        return sorted({tensor.file for tensor in self.tensors.values()})

    @property
    def sharded(self) -> bool:
        return not (self.folder / SINGLE).is_file()

    def size_with(self, shapes: Mapping[str, tuple[int, ...]]) -> int:
        """The bytes of all its tensors, if some had these shapes."""
        return sum(t.size_as(shapes.get(t.name, t.shape)) for t in self.tensors.values())

    def playing(self, part: Part) -> Tensor | None:
        """Its main tensor for `part`, and not a layer's copy or a per-layer table."""
        names = [name for name, played in self.by_token.items() if played == part]
        names.sort(key=lambda name: in_a_layer(name) or "per_layer" in name)
        return self.tensors[names[0]] if names else None

    def counterpart(self, name: str, part: Part) -> Tensor | None:
        """Its tensor that matches another model's `name`. A tied head is the input embedding."""
        if self.by_token.get(name) == part:
            return self.tensors[name]
        return self.playing(part) or (self.playing("input") if part == "output" else None)


def open_checkpoint(source: Any, *, embeddings_only: bool = False) -> Checkpoint:
    """A folder, or a Hub id, whose weights are then downloaded.

    With `embeddings_only`, shards that hold neither the embeddings nor the head are left out.
    """
    tokenizer = load(source)
    name, origin = tokenizer.name, origin_of(tokenizer)
    if origin.folder is None:
        raise ToklabError(
            f"{name} has no model. Name a folder or Hub id that holds config.json, safetensors "
            "weights and the tokenizer that they were trained with."
        )
    if not (origin.folder / MODEL_CONFIG).is_file():
        raise ToklabError(f"{name} has no config.json. Name a model's folder, not a tokenizer's.")
    if origin.revision:
        download_weights(origin.folder, origin.revision, name, embeddings_only=embeddings_only)
    checkpoint = read_checkpoint(origin.folder, tokenizer, embeddings_only=embeddings_only)
    if not embeddings_only:
        _warn_of_unknown_tensors(checkpoint)
    return checkpoint


def read_checkpoint(folder: Path, tokenizer: Tokenizer, *, embeddings_only: bool) -> Checkpoint:
    """From the files on disk, reading only the headers of the weights."""
    name = tokenizer.name
    config = read_configs(folder).get(MODEL_CONFIG, {})
    files = weight_files(folder, name, embeddings_only=embeddings_only)
    tensors = {tensor.name: tensor for file in files for tensor in list_tensors(file)}
    rows = _vocabulary_size(config, tensors, name)
    by_token = {
        tensor.name: part
        for tensor in tensors.values()
        if (part := part_of(tensor.name)) and _has_rows(tensor, rows)
    }
    if "input" not in by_token.values():
        raise ToklabError(
            f"{name} has no embedding tensor of {rows:,} rows, the vocab_size of its config.json, "
            "under a name that toklab knows. Check that number, or resize it in transformers."
        )
    for tensor in map(tensors.__getitem__, by_token):
        if tensor.dtype not in FLOATS:
            raise ToklabError(
                f"{tensor.name} of {name} is quantised ({tensor.dtype}), so its rows cannot be "
                "read as numbers. Use the unquantised model."
            )
    return Checkpoint(name, folder, tokenizer, config, tensors, rows, by_token)


def _vocabulary_size(config: Config, tensors: Mapping[str, Tensor], model: str) -> int:
    """From config.json. Where that leaves it to the model's class, from the embeddings."""
    stated = text_config(config).get("vocab_size")
    if isinstance(stated, int) and stated > 0:
        return stated
    inputs = [t for t in tensors.values() if part_of(t.name) == "input" and len(t.shape) == 2]
    if not inputs:
        raise ToklabError(
            f"{model} has no embedding tensor under a name that toklab knows. Resize it in "
            "transformers."
        )
    return max(tensor.shape[0] for tensor in inputs)


def _has_rows(tensor: Tensor, rows: int) -> bool:
    return tensor.shape[:1] == (rows,) or tensor.shape == (1, rows)


def _warn_of_unknown_tensors(checkpoint: Checkpoint) -> None:
    rows = checkpoint.rows
    others = {k: v for k, v in text_config(checkpoint.config).items() if k != "vocab_size"}
    if rows in others.values():  # such as a hidden size that happens to be the same
        return
    for name, tensor in checkpoint.tensors.items():
        if name not in checkpoint.by_token and not in_a_layer(name) and _has_rows(tensor, rows):
            notice(f"{name} of {checkpoint.name} may have a row a token; it is left as it is.")
