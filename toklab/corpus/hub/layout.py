"""Which files of a data set hold a config's split, by the Hub's rules for a repository's layout.

The card's `configs` say so. Without them, the names of folders or files do.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from fsspec.utils import glob_translate

from toklab.core.errors import ToklabError
from toklab.corpus.hub.address import Address
from toklab.corpus.log import some_of
from toklab.corpus.readers.formats import named_format

Splits = dict[str, list[str]]

_FORMATS = ("parquet", "jsonl", "json", "csv", "tsv", "txt")  # a split's best one is read
_NOT_DATA = re.compile(r"(^|/)(\.|__)|(^|/)(config|dataset_infos?|dataset_dict)\.json$")
_SHARD = re.compile(r"data/([^/]+)-\d{5}-of-\d{5}[^/]*")
_SPLIT_WORDS = {
    "train": "train|training",
    "validation": "validation|valid|dev|val",
    "test": "test|testing|eval|evaluation",
}
_BETWEEN_WORDS = r"[-._ 0-9/]"


class Selection(NamedTuple):
    config: str
    split: str
    files: list[str]


def select(address: Address, paths: Iterable[str], card: Mapping[str, Any]) -> Selection:
    """The files that `address` names. The split is `train` by default, or the only one."""
    data = sorted(p for p in paths if named_format(p) in _FORMATS and not _NOT_DATA.search(p))
    if not data:
        raise ToklabError(
            f"{address.repo} has no Parquet, JSON Lines, CSV or text files, and toklab runs no "
            "loading script. Load it with the datasets library, and pass that."
        )
    try:
        configs = {str(each["config_name"]): each for each in card.get("configs") or ()}
        configs = configs or {"default": {}}
        config = address.config or _default_config(configs)
        if config not in configs:
            raise _choose(address, "config", config, list(configs), f"{address.repo}:CONFIG")
        splits = _splits(configs[config], data)
    except (AttributeError, KeyError, TypeError, ValueError, re.error) as error:
        raise ToklabError(f"The configs in the card of {address.repo} are malformed.") from error
    split = address.split or (next(iter(splits)) if len(splits) == 1 else "train")
    if not splits.get(split):
        choices = [name for name in splits if splits[name]]
        raise _choose(address, "split", split, choices, f"{address.repo}:{config}:SPLIT")
    best = min((named_format(path) or "" for path in splits[split]), key=_FORMATS.index)
    return Selection(config, split, [p for p in splits[split] if named_format(p) == best])


def _default_config(configs: Mapping[str, Any]) -> str | None:
    marked = [name for name, each in configs.items() if each.get("default") or name == "default"]
    return next(iter(marked or configs)) if marked or len(configs) == 1 else None


def _choose(
    address: Address, what: str, asked: str | None, choices: Sequence[str], form: str
) -> ToklabError:
    problem = f"has no {what} {asked!r}" if asked else f"has {len(choices):,} {what}s"
    near = [name for name in choices if asked and asked.lower() in name.lower()]
    return ToklabError(
        f"{address.repo} {problem}. Write {form}, with one of: {some_of(near or choices)}."
    )


def _splits(config: Mapping[str, Any], paths: list[str]) -> Splits:
    folder = (config.get("data_dir") or "").strip("./")
    prefix = f"{folder}/" if folder else ""
    inside = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
    listed = config.get("data_files")
    if listed is None:
        splits = _by_name(inside)
    elif isinstance(listed, str) or isinstance(listed[0], str):
        splits = {"train": _matching(listed, inside)}
    else:
        splits = {str(each["split"]): _matching(each["path"], inside) for each in listed}
    return {split: [prefix + path for path in found] for split, found in splits.items()}


def _matching(globs: str | list[str], paths: list[str]) -> list[str]:
    listed = [globs] if isinstance(globs, str) else globs
    patterns = [re.compile(glob_translate(glob.removeprefix("./"))) for glob in listed]
    return [path for pattern in patterns for path in paths if pattern.match(path)]


def _by_name(paths: list[str]) -> Splits:
    """Shards such as data/test-00000-of-00002, or else a split's word in a folder or a file."""
    shards: Splits = {}
    for path in paths:
        if found := _SHARD.fullmatch(path):
            shards.setdefault(found[1], []).append(path)
    folders = {path: path.rpartition("/")[0] + "/" for path in paths}
    files = {path: path.rpartition("/")[2] for path in paths}
    return shards or _by_word(folders) or _by_word(files) or {"train": paths}


def _by_word(names: Mapping[str, str]) -> Splits:
    splits = {}
    for split, words in _SPLIT_WORDS.items():
        word = re.compile(rf"(^|{_BETWEEN_WORDS})({words}){_BETWEEN_WORDS}")
        if found := [path for path, name in names.items() if word.search(name)]:
            splits[split] = found
    return splits
