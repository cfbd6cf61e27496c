"""The width of the model that a tokenizer was loaded with."""

import json

from toklab.tokenizer.internals import origin_of
from toklab.tokenizer.tokenizer import Tokenizer

_KEYS = ("hidden_size", "n_embd", "d_model")


def model_width(tok: Tokenizer) -> int | None:
    """From the `config.json` beside an unedited tokenizer, if there is one that says."""
    folder = origin_of(tok).folder
    if folder is None:
        return None
    try:
        config = json.loads((folder / "config.json").read_bytes())
        config = config.get("text_config") or config
        return next((config[key] for key in _KEYS if isinstance(config.get(key), int)), None)
    except (OSError, ValueError, AttributeError):
        return None
