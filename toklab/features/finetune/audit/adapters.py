"""A LoRA adapter's tokenizer against the base model that adapter_config.json names."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from toklab.core.errors import ToklabError
from toklab.core.files import read_json
from toklab.core.findings import Finding
from toklab.model.configs import read_configs, text_config
from toklab.model.names import part_of
from toklab.tokenizer.internals import origin_of
from toklab.tokenizer.loading.layouts import ADAPTER
from toklab.tokenizer.tokenizer import Tokenizer

_WEIGHTS = "adapter_model.safetensors"


def adapter_findings(tokenizer: Tokenizer) -> Iterator[Finding]:
    folder = origin_of(tokenizer).folder
    config = _adapter_config(folder)
    if folder is None or not config:
        return
    rows, saved, needed = base_rows(folder), _saved_rows(folder), tokenizer.vocab_size
    if rows is None:
        yield Finding(
            "base-not-checked",
            "info",
            "This is an adapter, and its base model is not on this machine, so the tokenizer was "
            "not checked against the base's embeddings.",
            remedy="Download the base model's config.json, and audit again.",
        )
    elif needed > rows or saved not in (None, rows):
        size = saved if saved and saved >= needed else needed
        has = f"the tokenizer has {needed:,} ids" if needed > rows else f"the adapter has {size:,}"
        yield Finding(
            "base-needs-resize",
            "error",
            f"The adapter's base model has {rows:,} embedding rows, and {has}. Loading the adapter "
            "stops with a size mismatch, or a new id with an index error.",
            f"vocab_size in the base's config.json is {rows}",
            f"Call model.resize_token_embeddings({size}) on the base before you load the adapter.",
        )
    if saved is not None and saved < needed:
        yield _unsaved(f"Its embeddings have {saved:,} rows, and the tokenizer {needed:,} ids.")
    elif rows and needed > rows and saved is None and not _trains_tokens(config):
        yield _unsaved("It holds no embeddings, so the new rows are random on every load.")


def base_rows(folder: Path | None) -> int | None:
    """The embedding rows of an adapter's base, if that is a folder or in the Hub's cache."""
    name = _adapter_config(folder).get("base_model_name_or_path")
    if folder is None or not isinstance(name, str) or not name:
        return None
    with suppress(ToklabError, OSError, ValueError):  # it may be no path and no repo's name
        for place in _places(name, folder):
            rows = text_config(read_configs(place).get("config.json", {})).get("vocab_size")
            if isinstance(rows, int):
                return rows
    return None


def _places(name: str, adapter: Path) -> Iterator[Path]:
    yield from (Path(name).expanduser(), adapter / name, adapter.parent / name)
    from huggingface_hub import try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, "config.json"), str):
        yield Path(cached).parent


def _adapter_config(folder: Path | None) -> dict[str, Any]:
    if folder is None or not (folder / ADAPTER).is_file():
        return {}
    config = read_json(folder / ADAPTER)
    return config if isinstance(config, dict) else {}


def _saved_rows(folder: Path) -> int | None:
    """The rows of the whole embedding table that an adapter may hold beside its LoRA matrices."""
    from toklab.model.tensors import list_tensors

    with suppress(ToklabError, OSError):
        for tensor in list_tensors(folder / _WEIGHTS):
            name = tensor.name.replace(".base_layer", "").replace(".modules_to_save", "")
            is_whole = len(tensor.shape) == 2 and name.endswith(".weight") and "lora_" not in name
            if is_whole and part_of(name) == "input":
                return tensor.shape[0]
    return None


def _trains_tokens(config: dict[str, Any]) -> bool:
    return bool(config.get("trainable_token_indices") or config.get("modules_to_save"))


def _unsaved(evidence: str) -> Finding:
    return Finding(
        "adapter-lacks-tokens",
        "warning",
        f"The adapter has no embeddings for the tokenizer's new tokens. {evidence}",
        remedy="Train with the embeddings and the head in modules_to_save, or with the new ids in "
        "trainable_token_indices.",
    )
