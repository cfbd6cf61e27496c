"""What Ollama corrects in the headers of its own GGUF files as it loads them.

Many of its published files name the wrong pre-tokenizer or kind of vocabulary. The facts are from
`llama/compat/llama-ollama-compat.cpp` in Ollama's source.
"""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# Architectures that llama.cpp does not know by these names, and the pre-tokenizer that each gets.
_OWN_ARCHITECTURES = {"gptoss": "gpt-4o", "glmocr": "chatglm-bpe", "glm4moelite": "glm4"}
_LLAMA_3_END_OF_TEXT, _LLAMA_3_END_OF_TURN = 128_001, 128_009


def is_blob(file: Path) -> bool:
    """Whether a file is named as those in Ollama's store are."""
    return file.name.startswith("sha256-")


def has_own_architecture(header: Mapping[str, Any]) -> bool:
    """Whether only Ollama would run a file."""
    return str(header.get("general.architecture")) in _OWN_ARCHITECTURES


def corrections(header: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that Ollama sets."""
    prefix = "tokenizer.ggml."
    stored = {key.removeprefix(prefix): value for key, value in header.items()}
    architecture = str(header.get("general.architecture"))
    return {prefix + key: value for key, value in _corrected(architecture, stored).items()}


def _corrected(architecture: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    is_unnamed = stored.get("pre", "") in ("", "default")
    if architecture == "glm4moelite":
        ends = zip(
            ["eot_token_id", "eom_token_id"], stored.get("eos_token_ids", ())[1:], strict=False
        )
        return {"pre": "glm4"} | {key: stored.get(key, number) for key, number in ends}
    if architecture in _OWN_ARCHITECTURES:
        return {"pre": _OWN_ARCHITECTURES[architecture]}
    if architecture == "lfm2":
        return {"pre": "lfm2"}
    if architecture == "mistral3" and is_unnamed:
        return {"pre": "tekken"}
    if architecture == "gemma4" and stored.get("model") == "llama":
        return {"model": "gemma4"}
    if architecture == "gemma3n":
        return {"model": "llama"}
    if architecture == "llama":
        return _llama_3(stored, is_unnamed)
    if architecture == "bert" and isinstance(table := stored.get("precompiled_charsmap"), list):
        return {"precompiled_charsmap": base64.b64decode("".join(table))}
    return {}


def _llama_3(stored: Mapping[str, Any], is_unnamed: bool) -> dict[str, Any]:
    """Early files name no pre-tokenizer, and end a reply with the end of a document."""
    is_llama_3 = stored.get("tokens", [])[_LLAMA_3_END_OF_TURN:][:1] == ["<|eot_id|>"]
    if not is_llama_3 or not (is_unnamed or stored.get("eos_token_id") == _LLAMA_3_END_OF_TEXT):
        return {}
    corrected: dict[str, Any] = {"pre": "llama-bpe"} if is_unnamed else {}
    for key in ("eos_token_id", "eot_token_id"):
        if stored.get(key) in (None, _LLAMA_3_END_OF_TEXT):
            corrected[key] = _LLAMA_3_END_OF_TURN
    return corrected
