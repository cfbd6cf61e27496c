"""Well-known tokenizers by name, from `catalogue.toml`, and the ones to start with."""

import os
import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from toklab.core.errors import ToklabError

DEFAULTS = (
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-multilingual-cased",
)


class Entry(NamedTuple):
    """A well-known tokenizer. `load` takes its name, its aliases and its source alike."""

    name: str
    group: str
    source: str
    aliases: Sequence[str] = ()
    gated: bool = False
    chat: bool = False  # whether it has a chat template


@cache
def _data() -> dict[str, Any]:
    import tomllib

    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def entries() -> list[Entry]:
    return [
        Entry(name, group, **details)
        for group, members in _data()["groups"].items()
        for name, details in members.items()
    ]


def find(name: str) -> Entry | None:
    """The entry with this name, alias or source."""
    for entry in entries():
        if name == entry.source or _key(name) in map(_key, [entry.name, *entry.aliases]):
            return entry
    return None


def nearest(name: str) -> str | None:
    """The known name that `name` may be a slip for."""
    known = {_key(each): each for entry in entries() for each in [entry.name, *entry.aliases]}
    # `llama-3-70b` is no near miss by its letters, but it starts with a name.
    starts = sorted((key for key in known if _key(name).startswith(key)), key=len, reverse=True)
    found = get_close_matches(_key(name), known, n=1, cutoff=0.75) or starts
    return known[found[0]] if found else None


def check_published(name: str) -> None:
    """Refuse the name of a model whose maker keeps its tokenizer private."""
    for model, advice in _data()["unpublished"].items():
        if _key(name).startswith(model):
            raise ToklabError(f"No tokenizer is public for {name}. {advice}")


def opening_names() -> list[str]:
    """Today's ungated tokenizers, for a page to open on."""
    return list(_data()["opening"])


def _key(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def default_sources() -> list[str]:
    """The sources in TOKLAB_TOKENIZERS, separated by commas, or else the four defaults."""
    named = [source.strip() for source in os.environ.get("TOKLAB_TOKENIZERS", "").split(",")]
    return [source for source in named if source] or list(DEFAULTS)
