"""The tokenizers to compare when none is named. Every front end starts from the same ones."""

import os
from collections.abc import Sequence

from toklab.core.errors import ToklabError, notice
from toklab.tokenizer.loading import catalogue
from toklab.tokenizer.loading.sources import load_all
from toklab.tokenizer.tokenizer import Tokenizer


def default_tokenizers() -> list[str] | list[Tokenizer]:
    """The sources in TOKLAB_TOKENIZERS, or else today's ungated tokenizers, loaded.

    An older tokenizer stands in for each of today's that cannot be loaded, with a notice.
    """
    if os.environ.get("TOKLAB_TOKENIZERS", "").strip(", "):
        return catalogue.default_sources()
    wanted = catalogue.opening_names()
    loaded = _those_that_load(wanted)
    missing = [name for name in wanted if name not in {tok.name for tok in loaded}]
    if not missing:
        return loaded
    older: list[Tokenizer] = []
    for source in catalogue.DEFAULTS:
        if len(older) < len(missing):
            older += _those_that_load([source])
    if not loaded and not older:
        raise ToklabError(
            f"None of the default tokenizers ({', '.join(wanted)}) could be loaded. Check the "
            "connection, or name a tokenizer, such as a folder of your own or bytes."
        )
    instead = f", so this uses {', '.join(tok.name for tok in older)} instead" if older else ""
    notice(f"Could not load {', '.join(missing)}{instead}. Name one to see why.")
    return loaded + older


def _those_that_load(sources: Sequence[str]) -> list[Tokenizer]:
    try:
        return load_all(sources).tokenizers
    except ToklabError:
        return []
