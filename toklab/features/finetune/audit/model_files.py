"""The tokenizer against the model's files beside it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import toklab
from toklab.conversations.checks.rendering import listed
from toklab.core import cache
from toklab.core.errors import ToklabError
from toklab.core.findings import Finding
from toklab.features.finetune.audit.adapters import adapter_findings
from toklab.features.finetune.chat.stops import configured_stops, id_list, marker_id
from toklab.model.configs import (
    configured_rows,
    counts_positions_from_pad,
    read_configs,
    text_config,
)
from toklab.model.names import part_of, weight_files
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import engine_of, origin_of, settings_of
from toklab.tokenizer.tokenizer import Tokenizer

Configs = Mapping[str, Mapping[str, Any]]

_ROLE_KEYS = ("bos_token_id", "eos_token_id", "pad_token_id")
_TIMESTAMP = re.compile(r"<\|\d+\.\d+\|>")
_OLD_CLIP_EOS = 2  # with this in its config, CLIP takes the highest id of a text for its end


def model_findings(tokenizer: Tokenizer) -> Iterator[Finding]:
    """An edited tokenizer is not yet beside any files: saving it brings them into line."""
    yield from positional_ids(tokenizer)
    yield from adapter_findings(tokenizer)
    origin = origin_of(tokenizer)
    if origin.folder is not None and (configs := read_configs(origin.model_folder)):
        yield from _beyond_rows(tokenizer)
        yield from wrong_ids(tokenizer, configs)


def positional_ids(tokenizer: Tokenizer) -> Iterator[Finding]:
    yield from _after_timestamps(engine_of(tokenizer))
    if _pools_at_highest_id(read_configs(origin_of(tokenizer).model_folder)):
        yield from _above_eos(tokenizer)


def _names(engine: Engine, ids: Sequence[int]) -> str:
    return listed(f"{engine.spelling(token_id)} (id {token_id})" for token_id in ids)


def _weights(tokenizer: Tokenizer) -> list[Path]:
    """What reads weights is slow to import, so it is imported only if there are some."""
    folder = origin_of(tokenizer).model_folder
    return sorted(filter(Path.is_file, folder.glob("*.safetensors"))) if folder else []


def model_rows(tokenizer: Tokenizer) -> int | None:
    """The rows in the model's config, or in its weights if those are on disk and have fewer."""
    stated, folder = configured_rows(tokenizer), origin_of(tokenizer).model_folder
    if folder is None or not _weights(tokenizer):
        return stated
    from toklab.model.tensors import list_tensors

    with suppress(ToklabError, OSError):  # some of them may not be here
        files = weight_files(folder, tokenizer.name, embeddings_only=True)
        tensors = [each for file in files for each in list_tensors(file) if len(each.shape) == 2]
        rows = max((each.shape[0] for each in tensors if part_of(each.name) == "input"), default=0)
        # A table of less than half the size embeds something else, such as positions.
        if rows and (not stated or stated / 2 < rows < stated):
            return rows
    return stated


def _beyond_rows(tokenizer: Tokenizer) -> Iterator[Finding]:
    engine, rows = engine_of(tokenizer), model_rows(tokenizer)
    evidence = f"vocab_size in config.json is {rows}"
    if rows != configured_rows(tokenizer):
        evidence = f"the weights have {rows} rows"
    if rows and (beyond := [token_id for token_id in engine.ids if token_id >= rows]):
        yield Finding(
            "beyond-model-rows",
            "error",
            f"The model has {rows:,} embedding rows, and none for {_names(engine, beyond)}. Such "
            "an id in a batch ends training with an index error.",
            evidence,
            f"Resize the model's embeddings to at least {engine.size:,} rows.",
        )


def wrong_ids(tokenizer: Tokenizer, configs: Configs) -> Iterator[Finding]:
    faults = []
    for file, config in configs.items():
        values = {**config, **text_config(dict(config))}
        if _pools_at_highest_id(configs):  # those configs hold placeholders for the roles
            values = {key: value for key, value in values.items() if key not in _ROLE_KEYS}
        if counts_positions_from_pad(dict(configs.get("config.json", {}))):
            values.pop("pad_token_id", None)  # it is part of the model's arithmetic, and stays
        for key, value in values.items():
            if fault := _id_fault(tokenizer, key, value):
                faults.append(f"{key} in {file} {fault}")
        stops = id_list(values.get("eos_token_id"))
        if stops and set(stops) <= set(id_list(values.get("suppress_tokens"))):
            faults.append(f"suppress_tokens in {file} has every stop id, so nothing can end")
    if faults:
        yield Finding(
            "special-id-mismatch",
            "warning",
            f"The model's files and the tokenizer disagree: {'; '.join(faults[:3])}.",
            "\n".join(faults[:8]),
            "Set each id from the tokenizer.",
            repairable=True,
        )


def _id_fault(tokenizer: Tokenizer, key: str, value: Any) -> str:
    engine = engine_of(tokenizer)
    if key.endswith("_to_id") and isinstance(value, dict):  # such as Whisper's languages
        for name, token_id in value.items():
            if marker_id(engine, name) not in (None, token_id):
                return f"gives {name} the id {token_id}, but it is {marker_id(engine, name)}"
    if not key.endswith(("_token_id", "_token_index")) or not (ids := id_list(value)):
        return ""
    role = settings_of(tokenizer).roles.get(key.removesuffix("_id").removesuffix("_index"))
    own = marker_id(engine, role) if role else None
    # A model may rightly stop at other special tokens than EOS, such as the end of a turn.
    other_stops = key == "eos_token_id" and len(ids) > 1 and engine.special_ids.issuperset(ids)
    if own is not None and own not in ids and not other_stops:
        return f"is {value}, but {role} is {own}"
    markers = engine.special_ids | set(engine.added_tokens.values())
    for token_id in ids:
        if token_id in engine.pieces and token_id not in markers and markers:
            return f"has {token_id}, which is the ordinary token {engine.spelling(token_id)!r}"
        if token_id >= engine.size or (key in _ROLE_KEYS and token_id < 0):
            return f"has {token_id}, which is no token"
    return ""


def _after_timestamps(engine: Engine) -> Iterator[Finding]:
    """Whisper reads every id above that of <|notimestamps|> as a time."""
    boundary = marker_id(engine, "<|notimestamps|>")
    if boundary is None:
        return
    later = [i for i in engine.ids if i > boundary and not _TIMESTAMP.fullmatch(engine.spelling(i))]
    if later:
        yield Finding(
            "positional-id",
            "error",
            f"The model takes every id above <|notimestamps|> ({boundary}) for a timestamp, and "
            f"so misreads {_names(engine, later)}.",
            f"id {later[0]} is read as {(later[0] - boundary - 1) * 0.02:.2f} seconds",
            "Do not append tokens to this tokenizer. Give the meaning to a token that it has.",
        )


def _pools_at_highest_id(configs: Configs) -> bool:
    config = dict(configs.get("config.json", {}))
    eos = text_config(config).get("eos_token_id")
    return "clip" in str(config.get("model_type")) and eos == _OLD_CLIP_EOS


def _above_eos(tokenizer: Tokenizer) -> Iterator[Finding]:
    engine = engine_of(tokenizer)
    eos = marker_id(engine, settings_of(tokenizer).roles.get("eos_token", ""))
    if eos is not None and (later := [token_id for token_id in engine.ids if token_id > eos]):
        yield Finding(
            "positional-id",
            "error",
            "The model pools a text at its highest id, which it expects to be EOS. A text with "
            f"{_names(engine, later)} is pooled there instead.",
            f"eos_token_id in config.json is {_OLD_CLIP_EOS}",
            f"Set eos_token_id to {eos} in the text model's config.",
        )


def unlisted_stops(tokenizer: Tokenizer, stops: Sequence[str]) -> Iterator[Finding]:
    configured = configured_stops(tokenizer) if origin_of(tokenizer).folder else None
    if configured is None:
        return
    file, ids = configured
    engine = engine_of(tokenizer)
    stop_ids = (marker_id(engine, stop) for stop in stops)
    if missing := [i for i in stop_ids if i is not None and i not in ids]:
        yield Finding(
            "stop-not-configured",
            "warning",
            f"The assistant stops with {_names(engine, missing)}, which {file} does not list, so "
            "generation runs on past it.",
            f"eos_token_id: {ids or None}",
            "Add it to eos_token_id there.",
            repairable=True,
        )


def _untrained(tokenizer: Tokenizer, ids: list[int]) -> dict[int, float]:
    """Scoring reads every embedding, so its answer is kept until the weights change."""

    def score() -> dict[int, float]:
        from toklab.features.finetune.undertrained.scores import untrained_among

        return untrained_among(tokenizer, ids) or {}

    files = [(file, file.stat()) for file in _weights(tokenizer)]
    if not files:
        return {}
    stamps = [
        (str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        for file, status in files
    ]
    source = repr((stamps, engine_of(tokenizer).fingerprint, ids, toklab.__version__))
    return cache.cached("untrained-markers", source, score)


def untrained_markers(tokenizer: Tokenizer, markers: Sequence[str]) -> Iterator[Finding]:
    """Only where the weights are on disk already."""
    engine, pad = engine_of(tokenizer), settings_of(tokenizer).roles.get("pad_token")
    ids = {text: marker_id(engine, text) for text in [*markers, *filter(None, [pad])]}
    known = [token_id for token_id in ids.values() if token_id is not None]
    scores = _untrained(tokenizer, known) if known else None
    if not scores:
        return
    written = [text for text in markers if ids[text] in scores]
    if written:
        yield Finding(
            "untrained-marker",
            "warning",
            f"The model's embeddings look untrained for the template's markers {listed(written)}. "
            "With frozen embeddings, as in LoRA, it cannot learn to tell them apart or to stop.",
            listed(f"{text}: score {scores[ids[text] or 0]:.3f}" for text in written),
            "Train the input and output embeddings too, or use the markers that the model knows. "
            "These are candidates until checked on the model.",
        )
    if pad and pad not in written and ids[pad] in scores:
        yield Finding(
            "untrained-pad",
            "warning",
            f"The model's embedding for the pad token {pad} looks untrained. A row near zero can "
            "give NaN gradients where padding is attended to or has labels.",
            f"{pad}: score {scores[ids[pad] or 0]:.3f}",
            "Make sure that padding has attention_mask 0 and the label -100. It is then harmless.",
        )
