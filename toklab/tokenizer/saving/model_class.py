"""Name the model's own tokenizer class in a save, wherever that class gives the same ids.

Processors need its methods, such as Whisper's `get_decoder_prompt_ids`. But in transformers 5 it
rebuilds the pipeline from its arguments and can change ids, where the generic class cannot.
"""

import random
from typing import Any

from toklab.tokenizer.engine import Engine
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.probes import PROBES
from toklab.tokenizer.settings import Settings
from toklab.tokenizer.transformers_api import is_model_class, model_class

GENERIC_CLASS = "PreTrainedTokenizerFast"

_MIXED_TEXTS = 400
_GAPS = ("", "", " ", " ", "  ", "\n", " \n", "\n\n", "\t", "\r\n", "\u00a0")


def model_class_keys(parts: Parts, model_type: str | None) -> dict[str, Any]:
    """The config keys that open a save with its model's class, or none if there is no such class.

    `model_type` is that of the model at the destination, for a tokenizer that names no class.
    """
    for settings in (parts.settings, Settings(model_type=model_type)):
        found = model_class(settings)
        if is_model_class(found):
            # The name as the files gave it is the one that transformers 4 knows, too.
            name = settings.class_name or found.__name__
            return {"tokenizer_class": name, **frame_arguments(parts)}
    return {}


def pipeline_arguments(engine: Engine) -> dict[str, Any]:
    """The arguments with which transformers overwrites steps of tokenizer.json, set to match."""
    if engine.skeleton is None:
        return {}
    arguments = {}
    normalizer, pre_tokenizer = engine.skeleton.normalizer, engine.skeleton.pre_tokenizer
    if type(pre_tokenizer).__name__ == "ByteLevel":
        arguments["add_prefix_space"] = pre_tokenizer.add_prefix_space
    if type(normalizer).__name__ == "BertNormalizer":
        arguments["do_lower_case"] = normalizer.lowercase
        arguments["strip_accents"] = normalizer.strip_accents
        arguments["tokenize_chinese_chars"] = normalizer.handle_chinese_chars
    return arguments


def rebuilt_differently(opened: Any, engine: Engine) -> str | None:
    """An example of how a model's class departs from the engine, if it does."""
    if len(opened) != len(engine.ids):
        return f"it has {len(opened):,} tokens, not {len(engine.ids):,}"
    for text, token_id in {**engine.added_tokens, **engine.special_tokens}.items():
        if (found := opened.convert_tokens_to_ids(text)) != token_id:
            return f"{text!r} has id {token_id} here and {found} there"

    texts = _mixed_texts()
    readings = opened(texts, add_special_tokens=False, verbose=False)["input_ids"]
    for text, expected, found in zip(texts, engine.encode_batch(texts), readings, strict=True):
        if found != expected:
            return f"{text!r} gives {expected} here and {found} there"

    inner = {"A": engine.encode("a"), "B": engine.encode("b")}
    for second in (None, "b"):
        frame = engine.frame(pair=second is not None)
        expected = [i for part in frame for i in (inner[part] if isinstance(part, str) else [part])]
        if (found := opened("a", second)["input_ids"]) != expected:
            return f"with special tokens, it gives {found} for {expected}"
    return None


def frame_arguments(parts: Parts) -> dict[str, bool]:
    """In transformers 4, classes such as Llama's rebuild the post-processor from these two."""
    frame = parts.engine.frame(pair=False)
    ids = {role: parts.engine.special_tokens[text] for role, text in parts.settings.roles.items()}
    return {
        "add_bos_token": frame[0] == ids.get("bos_token"),
        "add_eos_token": frame[-1] == ids.get("eos_token"),
    }


def _mixed_texts() -> list[str]:
    """Scraps of the probes with odd whitespace between, which is where pipelines differ."""
    generator = random.Random(0)

    def scrap() -> str:
        probe = generator.choice(PROBES)
        start = generator.randint(0, len(probe))
        return generator.choice(_GAPS) + probe[start : start + generator.randint(1, 12)]

    return ["".join(scrap() for _ in range(4)) for _ in range(_MIXED_TEXTS)]
