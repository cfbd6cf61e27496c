"""The model that a tokenizer was loaded with."""

from toklab.core.errors import ToklabError
from toklab.model.checkpoint import open_checkpoint
from toklab.tokenizer.internals import origin_of
from toklab.tokenizer.tokenizer import Tokenizer


def model_of(tok: Tokenizer) -> str:
    """The folder or Hub id of an unedited tokenizer's model, checked before any long work."""
    origin = origin_of(tok)
    if origin.source is None or origin.folder is None or origin.model_rows is None:
        raise ToklabError(
            f"{tok.name} does not come with a model. Take the tokenizer from a folder or Hub id "
            "that holds config.json and safetensors weights."
        )
    open_checkpoint(origin.source)
    return origin.source
