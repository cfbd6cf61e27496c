"""A model's folder: its weights, its configuration, and the tensors that have a row a token."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from toklab.core.errors import ToklabError
from toklab.core.files import read_json
from toklab.model.configs import Config, layer_sizes, read_configs, text_config
from toklab.model.download import download_modules, download_weights
from toklab.model.names import (
    INDEX,
    MODULES,
    SINGLE,
    Part,
    in_a_layer,
    is_hidden_layer,
    is_token_module,
    part_of,
    weight_files,
)
from toklab.model.tensors import FLOATS, Tensor, list_tensors
from toklab.tokenizer.internals import origin_of
from toklab.tokenizer.loading.sources import TokenizerSource, load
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
    static: bool  # it is only a table of token vectors, whose mean is a text's vector

    @property
    def files(self) -> list[Path]:
        return sorted({tensor.file for tensor in self.tensors.values()})

    @property
    def sharded(self) -> bool:
        return not (self.folder / SINGLE).is_file()

    @property
    def root(self) -> Path:
        """The folder of the whole model, if this is one module of a sentence-transformers model."""
        return _root(self.folder)

    @property
    def parameters(self) -> int:
        return sum(math.prod(tensor.shape) for tensor in self.tensors.values())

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
        if part == "table":
            return None
        return self.playing(part) or (self.playing("input") if part == "output" else None)


def comes_with_model(tokenizer: Tokenizer) -> bool:
    """Whether it is unedited, and was loaded from beside a model. No weights are downloaded."""
    origin = origin_of(tokenizer)
    if origin.source is None or origin.folder is None:
        return False
    if any((origin.folder / name).is_file() for name in (MODEL_CONFIG, SINGLE, INDEX)):
        return True
    if origin.revision:
        download_modules(_root(origin.folder), origin.revision)
    return _is_static(origin.folder)


def open_checkpoint(source: TokenizerSource, *, embeddings_only: bool = False) -> Checkpoint:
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
    if origin.revision and not (origin.folder / MODEL_CONFIG).is_file():
        download_modules(_root(origin.folder), origin.revision)
    if not (origin.folder / MODEL_CONFIG).is_file() and not _is_static(origin.folder):
        raise ToklabError(f"{name} has no config.json. Name a model's folder, not a tokenizer's.")
    if origin.revision:
        download_weights(origin.folder, origin.revision, name, embeddings_only=embeddings_only)
    return read_checkpoint(origin.folder, tokenizer, embeddings_only=embeddings_only)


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
        if tensor.dtype not in FLOATS and by_token[tensor.name] != "table":
            raise ToklabError(
                f"{tensor.name} of {name} is quantised ({tensor.dtype}), so its rows cannot be "
                "read as numbers. Use the unquantised model."
            )
    if not embeddings_only:
        others = [tensor for tensor in tensors.values() if tensor.name not in by_token]
        by_token |= dict.fromkeys(_other_tables(others, rows, config, name), "table")
    static = _is_static(folder) or config.get("model_type") == "model2vec"
    return Checkpoint(name, folder, tokenizer, config, tensors, rows, by_token, static)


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


def _other_tables(tensors: list[Tensor], rows: int, config: Config, model: str) -> list[str]:
    """The tensors of unknown name that have a row a token. One that cannot be moved is refused."""
    coincides = rows in layer_sizes(config)  # such as a hidden size that happens to be the same
    tables = []
    for tensor in tensors:
        if rows not in tensor.shape or is_hidden_layer(tensor.name):
            continue
        if coincides and (in_a_layer(tensor.name) or "position" in tensor.name):
            continue
        # Whole numbers may be ids themselves, which would have to be renumbered.
        if coincides or not _has_rows(tensor, rows) or tensor.dtype not in FLOATS:
            raise ToklabError(
                f"{tensor.name} of {model} ({tensor.dtype}, shape {tensor.shape}) has an axis as "
                "long as the vocabulary, and toklab cannot tell how it depends on the tokens. "
                "Resize this model with its own code."
            )
        tables.append(tensor.name)
    return tables


def _root(folder: Path) -> Path:
    return folder.parent if is_token_module(folder.name) else folder


def _is_static(folder: Path) -> bool:
    listing = _root(folder) / MODULES
    modules = read_json(listing) if listing.is_file() else None
    first = modules[0] if isinstance(modules, list) and modules else None
    return isinstance(first, dict) and str(first.get("type")).endswith("StaticEmbedding")
