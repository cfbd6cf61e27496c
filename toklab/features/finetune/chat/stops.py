"""The tokens at which the model's own files stop generation."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from toklab.conversations.renderer import Renderer
from toklab.conversations.template.profile import profile
from toklab.core.findings import Finding
from toklab.model.configs import read_configs, text_config
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import origin_of
from toklab.tokenizer.tokenizer import Tokenizer


def id_list(value: Any) -> list[int]:
    """The ids under a key such as eos_token_id, which holds one, a list or nothing."""
    return [item for item in (value if isinstance(value, list) else [value]) if type(item) is int]


def marker_id(engine: Engine, marker: str) -> int | None:
    return engine.special_tokens.get(marker, engine.added_tokens.get(marker))


def configured_stops(tokenizer: Tokenizer) -> tuple[str, list[int]] | None:
    """The file from which `generate` takes its stop ids, and those ids; None without a model."""
    configs = read_configs(origin_of(tokenizer).model_folder)
    for name in ("generation_config.json", "config.json"):
        if name in configs:
            config = configs[name]
            return name, id_list(
                config.get("eos_token_id", text_config(config).get("eos_token_id"))
            )
    return None


def with_model_stops(renderer: Renderer, findings: Iterable[Finding]) -> Iterator[Finding]:
    """A stop token that is not EOS is only worth a note if the model's files list it."""
    for finding in findings:
        if finding.code == "stop-not-eos" and (configured := configured_stops(renderer.tokenizer)):
            file, ids = configured
            stops = profile(renderer).stop_tokens
            if stops and marker_id(renderer.engine, stops[0]) in ids:
                message = f"An assistant turn ends with {stops[0]}, not EOS. {file} lists it."
                remedy = "Give the same stop ids to any server that does not read that file."
                finding = replace(finding, severity="info", message=message, remedy=remedy)
        yield finding
