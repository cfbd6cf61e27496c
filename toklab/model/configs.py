"""Bring a model's config.json and generation_config.json into line with a changed tokenizer."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeGuard

from toklab.core.errors import ToklabError, notice
from toklab.core.files import check_free, new_folder, read_json
from toklab.core.findings import Finding
from toklab.model.names import GENERATION_CONFIG
from toklab.tokenizer.internals import exported, origin_of, parts_of
from toklab.tokenizer.saving.save import Saved, write_verified
from toklab.tokenizer.saving.surroundings import MODEL_CONFIG, Surroundings
from toklab.tokenizer.tokenizer import Tokenizer

Config = dict[str, Any]

_ROLES = ("bos_token", "eos_token", "pad_token")
_LANGUAGE_MODEL_KEYS = ("text_config", "llm_config", "language_config", "thinker_config", "decoder")
_ID_KEY = re.compile(
    r"(?!codec_|codebook_|audio_stream_|tag_|subs_)"  # ids of other vocabularies
    r".*(?:_token_ids?|_token_index|suppress_tokens|(?:start|end|patch|newline|low_res)_id)|"
    r"(?:bos|eos|pad|unk|mask)_index"
)
_OTHER_SIZE = re.compile("(?:type|entity|audio|vision|shape|pronunciation|codebook)_vocab_size")
# These compute with the ids themselves: they hash them, or cut the vocabulary at a fixed id.
_ARITHMETIC_KEY = re.compile("vocab_offset|ngram_vocab_size.*|engram_.*|encoder_hash_.*")
_PER_LAYER_ROWS = "vocab_size_per_layer_input"
# These number a text's positions from the pad id plus one.
_POSITIONS_FROM_PAD = frozenset(
    [
        "altclip_text_model",
        "bridgetower_text_model",
        "camembert",
        "clap_text_model",
        "data2vec-text",
        "esm",
        "fsmt",
        "ibert",
        "kosmos_2_text_model",
        "kosmos_2_5_text_model",
        "layoutlmv3",
        "lilt",
        "longformer",
        "luke",
        "m2m_100",
        "markuplm",
        "mpnet",
        "nllb-moe",
        "prophetnet",
        "roberta",
        "roberta-prelayernorm",
        "seamless_m4t",
        "seamless_m4t_v2",
        "speech_to_text",
        "speecht5",
        "trocr",
        "xlm-roberta",
        "xlm-roberta-xl",
        "xmod",
    ]
)


@dataclass(frozen=True)
class SavedWithConfigs(Saved):
    """`changes` has a line for each value of the model's files that was changed."""

    changes: tuple[str, ...] = ()


def save_with_configs(
    tokenizer: Tokenizer,
    output: str | os.PathLike[str],
    *,
    stop_tokens: Sequence[str] = (),
    overwrite: bool = False,
) -> SavedWithConfigs:
    """Save a tokenizer with its model's config files, whose special ids are set from its roles.

    The files are those that `output` already has, or else those of the folder that the tokenizer
    was loaded from. `stop_tokens` also end generation. No weight changes, so vocab_size stays.
    """
    folder = Path(output).expanduser()
    check_free(folder, overwrite)
    source = folder if (folder / MODEL_CONFIG).is_file() else origin_of(tokenizer).model_folder
    configs, changes = _aligned(tokenizer, source, stop_tokens)
    there = Surroundings.of_folder(folder).with_model(configs.get(MODEL_CONFIG, {}))
    with new_folder(
        folder, overwrite=overwrite, stale=there.outdated, spared=there.irreplaceable
    ) as draft:
        findings = write_verified(parts_of(tokenizer), draft, there)
        write_configs(draft, configs)
    too_few = _too_few_rows(tokenizer, configs.get(MODEL_CONFIG, {}))
    return SavedWithConfigs(folder, (*findings, *too_few), changes)


def config_changes(tokenizer: Tokenizer, stop_tokens: Sequence[str] = ()) -> tuple[str, ...]:
    """What `save_with_configs` would change, without writing anything."""
    return _aligned(tokenizer, origin_of(tokenizer).model_folder, stop_tokens)[1]


def aligned_configs(tokenizer: Tokenizer, stop_tokens: Sequence[str] = ()) -> dict[str, Config]:
    """The config files that `save_with_configs` would write, by name."""
    return _aligned(tokenizer, origin_of(tokenizer).model_folder, stop_tokens)[0]


def read_configs(folder: Path | None) -> dict[str, Config]:
    """The model's config files that the folder has, by name."""
    configs = {}
    for name in (MODEL_CONFIG, GENERATION_CONFIG):
        if folder and (folder / name).is_file():
            configs[name] = read_json(folder / name)
            if not isinstance(configs[name], dict):
                raise ToklabError(f"{folder / name} must hold a JSON object.")
    return configs


def write_configs(folder: Path, configs: Mapping[str, Config]) -> None:
    for name, content in configs.items():
        (folder / name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def text_config(config: Config) -> Config:
    """The part of a configuration that describes the language model."""
    for key in _LANGUAGE_MODEL_KEYS:
        inner = config.get(key)
        if isinstance(inner, dict) and ("vocab_size" in inner or "vocab_size" not in config):
            return text_config(inner)
    return config


def layer_sizes(config: Config) -> set[int]:
    """The sizes that an axis may have for other reasons than the vocabulary."""
    stated = {
        value
        for part in _nested(config)
        for key, value in part.items()
        if _is_id(value) and not _is_vocab_size(key) and not _ID_KEY.fullmatch(key)
    }
    widths = {
        part.get(key) for part in _nested(config) for key in ("hidden_size", "d_model", "n_embd")
    }
    return stated | {width * n for width in stated & widths for n in (2, 3, 4)}


def ids_in(config: Config) -> set[int]:
    """The ids that it gives a job, such as ending a reply."""
    return {
        token_id
        for part in _parts(config)
        for key, value in part.items()
        if _ID_KEY.fullmatch(key) and not key.endswith("suppress_tokens")
        for token_id in (value if isinstance(value, list) else [value])
        if _is_id(token_id)
    }


def counts_positions_from_pad(config: Config) -> bool:
    """Whether the pad id is part of the architecture, as in RoBERTa, and so must not change."""
    return any(part.get("model_type") in _POSITIONS_FROM_PAD for part in _parts(config))


def require_movable_ids(config: Config, new_ids: Mapping[int, int], model: str) -> None:
    """Refuse a model whose outputs depend on the numbers that `new_ids` changes."""
    for part in _nested(config):
        keys = [key for key in part if _ARITHMETIC_KEY.fullmatch(key) and part[key]]
        if part.get(_PER_LAYER_ROWS) not in (None, part.get("vocab_size")):  # as in Gemma 3n
            keys.append(_PER_LAYER_ROWS)
        if keys:
            raise ToklabError(
                f"{model} computes with the token ids themselves ({keys[0]} in its config.json), "
                "so they cannot be renumbered. Keep its tokenizer's ids."
            )
    if counts_positions_from_pad(config):
        pad = text_config(config).get("pad_token_id", 1)
        if _is_id(pad) and new_ids.get(pad) != pad:
            raise ToklabError(
                f"{model} counts positions from its pad id, {pad}, and the new tokenizer has "
                "another token there. Use a tokenizer that keeps the pad token at that id."
            )


def require_room_for_tokens(config: Config, model: str) -> None:
    if any(part.get("vocab_offset") for part in _nested(config)):
        raise ToklabError(
            f"{model} takes every id from its vocab_offset up for an image or a sound, so no token "
            "can be added after them. Use one of its reserved tokens."
        )


def state_default_ids(config: Config, defaults: Config, new_ids: Mapping[int, int]) -> None:
    """Write out each id that the file leaves to its class's `defaults`, if that token moves."""
    for key, value in defaults.items():
        if isinstance(value, dict) and isinstance(config.get(key), dict):
            if any(config[key] is part for part in _parts(config)):
                state_default_ids(config[key], value, new_ids)
        elif key not in config and _renumbered(key, value, new_ids) != value:
            config[key] = value


def configured_rows(tokenizer: Tokenizer) -> int | None:
    """How many embedding rows the files of the tokenizer's model give it."""
    origin = origin_of(tokenizer)
    rows = text_config(read_configs(origin.model_folder).get(MODEL_CONFIG, {})).get("vocab_size")
    return origin.model_rows or (rows if _is_id(rows) else None)


def role_ids(tokenizer: Tokenizer) -> dict[str, int]:
    """The ids that a model's files repeat, such as `{"eos_token_id": 2}`."""
    special = tokenizer.special_tokens
    return {f"{role}_id": special[text] for role, text in tokenizer.roles.items() if role in _ROLES}


def set_ids(config: Config, ids: Mapping[str, int]) -> None:
    """Set these keys in the language model's part, and wherever else they stand.

    A list of stop ids keeps the ones that it has, and a pad id that positions count from stays.
    """
    if counts_positions_from_pad(config):
        ids = {key: token_id for key, token_id in ids.items() if key != "pad_token_id"}
    for part in _parts(config):
        for key, token_id in ids.items():
            old = part.get(key)
            if isinstance(old, list):
                part[key] = old if token_id in old else [token_id, *old]
            elif key in part or part is text_config(config):
                part[key] = token_id


def stop_ids(config: Config) -> list[int]:
    stated = _stopping_part(config).get("eos_token_id")
    return stated if _is_ids(stated) else [stated] if _is_id(stated) else []


def add_stop_ids(config: Config, ids: Sequence[int]) -> None:
    listed = stop_ids(config)
    if added := [token_id for token_id in ids if token_id not in listed]:
        _stopping_part(config)["eos_token_id"] = [*listed, *added]


def _stopping_part(config: Config) -> Config:
    return config if config.get("eos_token_id") is not None else text_config(config)


def set_vocab_size(config: Config, old: int, new: int) -> None:
    for part in _parts(config):
        part.update({key: new for key in part if _is_vocab_size(key) and part[key] == old})
    text_config(config)["vocab_size"] = new  # Gemma 3 leaves it to its class


def renumber(config: Config, new_ids: Mapping[int, int], *, quiet: Collection[str]) -> None:
    """Have each id follow its token. One that is gone is unset, with a notice unless `quiet`."""
    for part in _parts(config):
        for key, value in part.items():
            part[key] = _renumbered(key, value, new_ids)
            if value is not None and part[key] is None and key not in quiet:
                notice(f"The new tokenizer lacks the token of {key} ({value}), so it is unset.")


def _renumbered(key: str, value: Any, new_ids: Mapping[int, int]) -> Any:
    if _ID_KEY.fullmatch(key) and _is_id(value):
        return new_ids.get(value)
    if _ID_KEY.fullmatch(key) and _is_ids(value):
        return [new_ids[i] for i in value if i in new_ids]
    if key.endswith(("_to_id", "vocabulary_map")) and isinstance(value, dict):  # as in Whisper
        return {name: new_ids[i] for name, i in value.items() if _is_id(i) and i in new_ids}
    if key == "forced_decoder_ids" and isinstance(value, list):  # pairs of a position and an id
        return [[*pair[:1], *map(new_ids.get, pair[1:])] for pair in value]
    if key == "sequence_bias" and isinstance(value, list):  # pairs of ids and a bias
        biased = [(ids, bias) for ids, bias in value if all(i in new_ids for i in ids)]
        return [[[new_ids[i] for i in ids], bias] for ids, bias in biased] or None
    if key == "bad_words_ids" and isinstance(value, list):
        whole = [ids for ids in value if _is_ids(ids) and all(i in new_ids for i in ids)]
        return [[new_ids[i] for i in ids] for ids in whole] or None
    return value


def _is_id(value: Any) -> TypeGuard[int]:
    return type(value) is int and value >= 0


def _is_ids(value: Any) -> TypeGuard[list[int]]:
    return isinstance(value, list) and all(map(_is_id, value))


def _is_vocab_size(key: str) -> bool:
    return "vocab_size" in key and not _OTHER_SIZE.search(key)


def _nested(config: Config) -> Iterator[Config]:
    yield config
    for value in config.values():
        if isinstance(value, dict):
            yield from _nested(value)


def _parts(config: Config) -> list[Config]:
    """The config and its nested parts, but for those with another vocabulary, such as a codec's."""
    text = text_config(config)
    rows = text.get("vocab_size")

    def within(part: Config) -> Iterator[Config]:
        yield part
        for inner in part.values():
            if isinstance(inner, dict) and inner.get("vocab_size", rows) in (rows, None):
                yield from within(inner)

    parts = list(within(config))
    return parts if any(part is text for part in parts) else [*parts, text]


def _aligned(
    tokenizer: Tokenizer, source: Path | None, stop_tokens: Sequence[str]
) -> tuple[dict[str, Config], tuple[str, ...]]:
    tokenizer = exported(tokenizer)
    before, configs = read_configs(source), read_configs(source)
    stops = _single_ids(tokenizer, stop_tokens) if configs else []
    for config in configs.values():
        set_ids(config, role_ids(tokenizer))
        _drop_stale_stops(config, tokenizer, stops)
    # Without a generation_config.json, transformers takes the stop ids from config.json.
    add_stop_ids(configs.get(GENERATION_CONFIG, configs.get(MODEL_CONFIG, {})), stops)
    changes = [f"{n}: {line}" for n in configs for line in _differences(before[n], configs[n])]
    return configs, tuple(changes)


def _drop_stale_stops(config: Config, tokenizer: Tokenizer, stops: Sequence[int]) -> None:
    """A stop id from another vocabulary would end a reply at some ordinary word."""
    markers = tokenizer.added_tokens | tokenizer.special_tokens
    may_stop = {*markers.values(), *stops}
    for part in _parts(config):
        listed = part.get("eos_token_id")
        if _is_ids(listed) and (kept := [i for i in listed if i in may_stop]):
            part["eos_token_id"] = kept


def _single_ids(tokenizer: Tokenizer, texts: Sequence[str]) -> list[int]:
    whole = tokenizer.added_tokens | tokenizer.special_tokens
    found = []
    for text in dict.fromkeys(texts):
        ids = [whole[text]] if text in whole else tokenizer.encode(text)
        if len(ids) != 1:
            raise ToklabError(f"{text!r} is {len(ids)} tokens, so it cannot stop generation.")
        found += ids
    return found


def _differences(before: Config, after: Config) -> Iterator[str]:
    for key, value in after.items():
        old = before.get(key)
        if isinstance(value, dict) and isinstance(old, dict):
            yield from (f"{key}.{line}" for line in _differences(old, value))
        elif json.dumps(value) != json.dumps(old):  # NaN is not equal to itself
            yield f"{key} {'unset' if old is None else old} → {value}"


def _too_few_rows(tokenizer: Tokenizer, config: Config) -> list[Finding]:
    rows, needed = text_config(config).get("vocab_size"), exported(tokenizer).vocab_size
    if not isinstance(rows, int) or needed <= rows:
        return []
    return [
        Finding(
            "needs-resize",
            "warning",
            f"The tokenizer needs {needed:,} embedding rows, and the model has {rows:,}.",
            remedy="Write a model that fits with toklab.resize_embeddings, or call "
            f"model.resize_token_embeddings({needed}) before training.",
        )
    ]
