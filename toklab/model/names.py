"""What models call their files, and their tensors that have a row a token."""

import re
from pathlib import Path
from typing import Literal

from toklab.core.errors import ToklabError
from toklab.core.files import read_json

SINGLE, INDEX = "model.safetensors", "model.safetensors.index.json"
GENERATION_CONFIG = "generation_config.json"

Part = Literal["input", "output", "bias"]

_INPUTS = (
    "embed_tokens|wte|word_embeddings?|tok_embeddings|token_embeddings?|tokens_embed|embed_in|"
    r"shared|embeddings?|emb|embed_tokens_per_layer"
)
_OUTPUTS = (
    "lm_head|embed_out|output|output_layer|output_projection|proj_out|head|decoder|predictions|"
    "vocab_projector|generator_lm_head|lm_loss"
)
_PARTS: dict[Part, re.Pattern[str]] = {
    "input": re.compile(rf"(?:^|\.)(?:{_INPUTS})\.weight$"),
    "output": re.compile(rf"(?:^|\.)(?:{_OUTPUTS})\.weight$"),
    "bias": re.compile(rf"(?:^|\.)(?:(?:{_OUTPUTS})\.bias|final_logits_bias)$"),
}
_IN_A_LAYER = re.compile(r"\.\d+\.")
# Inside a layer, `output` is something else. These names are sure, as in DeepSeek V3's last layer.
_SURE_NAMES = re.compile(r"\.(?:embed_tokens|word_embeddings|wte|lm_head|shared_head\.head)\.\w+$")


def in_a_layer(tensor: str) -> bool:
    return bool(_IN_A_LAYER.search(tensor))


def part_of(tensor: str) -> Part | None:
    """What a tensor of this name does with tokens, if it does anything."""
    if in_a_layer(tensor) and not _SURE_NAMES.search(tensor):
        return None
    return next((part for part, pattern in _PARTS.items() if pattern.search(tensor)), None)


def weight_files(folder: Path, model: str, *, embeddings_only: bool = False) -> list[Path]:
    """The safetensors files of a folder, or only those that hold the embeddings and the head."""
    if (folder / SINGLE).is_file():
        return [folder / SINGLE]
    if not (folder / INDEX).is_file():
        raise ToklabError(
            f"{model} has neither {SINGLE} nor {INDEX}. Only safetensors weights are read: "
            "transformers' save_pretrained writes them."
        )
    index = read_json(folder / INDEX)
    shards = index.get("weight_map") if isinstance(index, dict) else None
    if not isinstance(shards, dict) or not all(
        isinstance(shard, str) and Path(shard).name == shard for shard in shards.values()
    ):
        raise ToklabError(
            f"{INDEX} of {model} is damaged: its weight_map must name files beside it. "
            "Download the model again."
        )
    if embeddings_only:
        shards = {name: f for name, f in shards.items() if part_of(name) and not in_a_layer(name)}
    return [folder / shard for shard in sorted(set(shards.values()))]


_TEXT_SUFFIXES = (".json", ".py", ".txt", ".md", ".jinja", "")
_MODULE_FOLDER = re.compile(r"\d+_\w+")  # sentence-transformers' 1_Pooling, 2_Dense


def is_side_file(name: str) -> bool:
    """Whether a file of a model's repo goes with its weights, whatever the vocabulary.

    Weights in other formats would still have the old rows, so they do not.
    """
    folder, _, rest = name.partition("/")
    if rest:
        return bool(_MODULE_FOLDER.fullmatch(folder)) and not folder.endswith("_Transformer")
    return Path(name).suffix in _TEXT_SUFFIXES and not name.endswith(".index.json")
