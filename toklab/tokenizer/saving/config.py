"""Write `tokenizer_config.json` and the chat templates as transformers 4 and 5 read them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toklab.core.files import read_json
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.huggingface.specs import Spec, added_entry
from toklab.tokenizer.loading.layouts import NAMED_TEMPLATES
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.saving.model_class import pipeline_arguments
from toklab.tokenizer.saving.surroundings import PROCESSOR_TEMPLATE, Surroundings
from toklab.tokenizer.settings import STANDARD_ROLES
from toklab.tokenizer.transformers_api import class_defaults

_FORMAT_VERSION = 1
# transformers loads `additional_special_tokens` in quadratic time. The tokens beyond these are
# special by their entries in `added_tokens_decoder` alone.
MOST_LISTED = 5000


def write_config(
    folder: Path, parts: Parts, there: Surroundings, class_keys: Mapping[str, Any]
) -> None:
    """Write the settings beside the vocabulary. `class_keys` name the class and its arguments."""
    settings = parts.settings
    config: dict[str, Any] = {
        "clean_up_tokenization_spaces": False,
        # Left to itself, transformers 4 adds token_type_ids, which `generate` refuses.
        "model_input_names": ["input_ids", "attention_mask"],
    }
    config |= class_defaults(settings)
    config |= settings.passed_on
    config.pop("toklab_training_text", None)  # hashes of the training lines, in a save of 0.1
    config |= pipeline_arguments(parts.engine)

    config |= dict.fromkeys(STANDARD_ROLES)  # a class would fill a role that is left out
    config |= settings.roles
    if custom := {r: text for r, text in settings.roles.items() if r not in STANDARD_ROLES}:
        config["extra_special_tokens"] = custom  # transformers 4 finds them only here

    entries = _added_entries(folder, parts.engine)
    config["added_tokens_decoder"] = {str(entry.pop("id")): entry for entry in entries}
    with_role = set(settings.roles.values())
    special = [entry["content"] for entry in entries if entry["special"]]
    if without_role := [text for text in special if text not in with_role]:
        config["additional_special_tokens"] = without_role[:MOST_LISTED]

    for key in ("padding_side", "truncation_side", "model_max_length"):
        if (value := getattr(settings, key)) is not None:
            config[key] = value
    config |= _write_templates(folder, settings.chat_templates, there)
    config["toklab"] = {"format_version": _FORMAT_VERSION, "history": parts.origin.history}
    config["toklab"]["template_replaced"] = parts.origin.template_replaced
    config |= class_keys
    text = json.dumps(config, indent=2, ensure_ascii=False)
    (folder / "tokenizer_config.json").write_text(text + "\n", encoding="utf-8")


def _write_templates(
    folder: Path, templates: Mapping[str, str], there: Surroundings
) -> dict[str, Any]:
    """Write one file a template. If files cannot hold them, return them as a config key."""
    if there.shares_template and templates.get("default") not in (None, there.processor_template):
        shared = json.dumps({"chat_template": templates["default"]}, indent=2)
        (folder / PROCESSOR_TEMPLATE).write_text(shared + "\n", encoding="utf-8")
    # A name must be a safe file name, and transformers drops a file's carriage returns.
    fit = all(name.isidentifier() and "\r" not in source for name, source in templates.items())
    # A processor refuses to load if it finds named template files beside its own.
    clash = PROCESSOR_TEMPLATE in there.names and any(name != "default" for name in templates)
    if fit and not clash:
        for name, source in templates.items():
            file = "chat_template.jinja" if name == "default" else f"{NAMED_TEMPLATES}/{name}.jinja"
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_bytes(source.encode())
        return {}
    if list(templates) == ["default"]:
        return {"chat_template": templates["default"]}
    return {"chat_template": [{"name": name, "template": text} for name, text in templates.items()]}


def _added_entries(folder: Path, engine: Engine) -> list[Spec]:
    """The added and special tokens, with the flags that the written tokenizer.json gives them."""
    if (folder / "tokenizer.json").is_file():
        ids = {**engine.added_tokens, **engine.special_tokens}
        spec = getattr(engine, "outline", None) or read_json(folder / "tokenizer.json")
        written = spec.get("added_tokens") or ()
        return [e | {"id": ids[e["content"]]} for e in written if e["content"] in ids]
    return [
        added_entry(text, token_id, special, normalized=False)
        for special, tokens in [(False, engine.added_tokens), (True, engine.special_tokens)]
        for text, token_id in tokens.items()
    ]
