"""What toklab needs of tiktoken beyond its public interface."""

from collections.abc import Callable
from importlib.util import find_spec, module_from_spec
from typing import Any, NamedTuple

from toklab.core.cache import cached
from toklab.core.errors import ToklabError
from toklab.tokenizer.formats.tiktoken.files import parse_ranks


class Parts(NamedTuple):
    ranks: dict[bytes, int]
    pattern: str
    special_tokens: dict[str, int]


def parts_of(encoding: Any) -> Parts:
    try:
        return Parts(encoding._mergeable_ranks, encoding._pat_str, encoding._special_tokens)
    except AttributeError as error:
        raise ToklabError(
            f"This version of tiktoken no longer has Encoding.{error.name}, so toklab cannot copy "
            "the object. Load it as tiktoken:NAME or from its rank file, or upgrade toklab."
        ) from error


def constructors() -> dict[str, Callable[[], dict[str, Any]]]:
    """For each of OpenAI's encodings, a function that gives its ranks, pattern and special tokens.

    They come from a copy of tiktoken's module in which ranks are parsed in bulk and then cached.
    If tiktoken renames its parser, they are only slower.
    """
    spec = find_spec("tiktoken_ext.openai_public")
    if spec is None or spec.loader is None:
        raise ToklabError("This version of tiktoken lists no encodings for toklab. Upgrade toklab.")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    vars(module)["load_tiktoken_bpe"] = _load_ranks
    return module.ENCODING_CONSTRUCTORS


def _load_ranks(url: str, expected_hash: str | None = None) -> dict[bytes, int]:
    from tiktoken.load import read_file_cached

    data = read_file_cached(url, expected_hash)
    return cached("ranks-1", data, lambda: parse_ranks(data))
