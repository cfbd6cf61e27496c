"""What models call their files, and their tensors that have a row a token."""

import re
from pathlib import Path
from typing import Literal

from toklab.core.errors import ToklabError
from toklab.core.files import read_json

SINGLE, INDEX = "model.safetensors", "model.safetensors.index.json"
GENERATION_CONFIG = "generation_config.json"

MODULES = "modules.json"  # the stages of a sentence-transformers model

Part = Literal["input", "output", "bias", "table"]
"""What a tensor with a row for each token does. A table is anything else that ids look up."""

_INPUTS = (
    "embed_tokens|wte|word_embeddings?|tok_embeddings|token_embeddings?|tokens_embed|embed_in|"
    r"shared|embeddings?|emb|embed|embed_tokens_per_layer"
)
_OUTPUTS = (
    "lm_head|embed_out|output|output_layer|output_projection|proj_out|head|decoder|predictions|"
    "unembed|vocab_projector|generator_lm_head|lm_loss"
)
_PARTS: dict[Part, re.Pattern[str]] = {
    # A bare `embeddings` is model2vec's, and `w` is CTRL's.
    "input": re.compile(rf"(?:^|\.)(?:{_INPUTS}|w)\.weight$|^embeddings$"),
    "output": re.compile(rf"(?:^|\.)(?:{_OUTPUTS})\.weight$"),
    "bias": re.compile(rf"(?:^|\.)(?:(?:{_OUTPUTS})\.bias|final_logits_bias)$"),
    "table": re.compile(r"\.tid2eid$"),  # DeepSeek V4's experts for each token
}
_IN_A_LAYER = re.compile(r"\.\d+\.")
# Inside a layer, `output` is something else. These names are sure, as in DeepSeek V3's last layer.
_SURE_NAMES = re.compile(
    r"\.(?:(?:embed_tokens|word_embeddings|wte|lm_head|shared_head\.head)\.\w+|tid2eid)$"
)
_HIDDEN_LAYER = re.compile(
    r"(?:mlp|attn|attention|norm|ln_|proj|dense|fc\d|ffn|feed_forward|conv|expert|mixer|pooler|"
    r"position|wpe|classifier).*\.(?:weight|bias)$",
    re.IGNORECASE,
)
_ABOUT_TOKENS = re.compile("tok|vocab|word|lm_head")


def in_a_layer(tensor: str) -> bool:
    return bool(_IN_A_LAYER.search(tensor))


def part_of(tensor: str) -> Part | None:
    """What a tensor of this name does with tokens, if the name says so."""
    if in_a_layer(tensor) and not _SURE_NAMES.search(tensor):
        return None
    return next((part for part, pattern in _PARTS.items() if pattern.search(tensor)), None)


def is_hidden_layer(tensor: str) -> bool:
    """Whether the name is that of a weight whose size does not depend on the vocabulary."""
    return bool(_HIDDEN_LAYER.search(tensor)) and not _ABOUT_TOKENS.search(tensor)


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
_TOKEN_MODULES = ("_Transformer", "_StaticEmbedding")

_EXPORT_FOLDERS = ("onnx", "openvino", "coreml", "original", "gguf", "tflite")
_EXPORT = re.compile(
    r"\.(?:onnx|onnx_data|onnx\.data|gguf|tflite|mlmodel|llamafile)$|"
    r"(?:model|consolidated|weight)[^/]*\.(?:safetensors|bin|h5|msgpack|pth?|ckpt|ot|xml|index\.json)$"
)


def is_side_file(name: str) -> bool:
    """Whether a file of a model's repo goes with its weights, whatever the vocabulary.

    Weights in other formats would still have the old rows, so they do not.
    """
    folder, _, rest = name.partition("/")
    if rest:
        return bool(_MODULE_FOLDER.fullmatch(folder)) and not is_token_module(folder)
    return Path(name).suffix in _TEXT_SUFFIXES and not name.endswith(".index.json")


def is_token_module(folder: str) -> bool:
    """Whether this is the folder of the sentence-transformers module that reads the tokens."""
    return bool(_MODULE_FOLDER.fullmatch(folder)) and folder.endswith(_TOKEN_MODULES)


def copies_of_weights(folder: Path) -> set[str]:
    """The files under `folder` that hold its model's weights in any format, by relative path."""
    files = [
        *folder.glob("*"),
        *(f for name in _EXPORT_FOLDERS for f in folder.glob(f"{name}/**/*")),
    ]
    return {
        f.relative_to(folder).as_posix() for f in files if f.is_file() and _EXPORT.search(f.name)
    }
