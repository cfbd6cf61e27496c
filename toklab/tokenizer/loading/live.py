"""Tokenizer objects of other libraries. Each is copied, so later changes to it do not show."""

from dataclasses import replace
from typing import Any

from toklab.core.errors import ToklabError
from toklab.core.files import scratch_folder
from toklab.tokenizer.formats.config import CONFIG_FILES, Config
from toklab.tokenizer.formats.configuring import configured
from toklab.tokenizer.formats.format import Opened
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.loading.folders import open_path
from toklab.tokenizer.settings import Settings


def library_of(source: Any) -> str | None:
    """The library that an object comes from, found without importing any of them."""
    packages = {cls.__module__.partition(".")[0] for cls in type(source).__mro__}
    return next((name for name in _READERS if name in packages), None)


def open_live(source: Any) -> tuple[str, Opened]:
    """A name for the object, and its engine and settings."""
    library = library_of(source)
    if library is None:
        raise _no_tokenizer(source)
    return _READERS[library](source)


def _no_tokenizer(source: Any) -> ToklabError:
    *others, last = _READERS
    return ToklabError(
        f"This {type(source).__name__} is not a tokenizer. Give a Hub id, a path, or a tokenizer "
        f"object from {', '.join(others)} or {last}."
    )


def _from_transformers(source: Any) -> tuple[str, Opened]:
    with scratch_folder() as scratch:
        source.save_pretrained(scratch)
        if {file.name for file in scratch.iterdir()} <= set(CONFIG_FILES):
            raise ToklabError(
                f"{type(source).__name__} is written in Python and saves no vocabulary that "
                'toklab could read. For byte tokens as in ByT5, load "bytes".'
            )
        opened = open_path(scratch)
    engine = opened.engine
    if isinstance(engine, HuggingFaceEngine):
        # Its truncation and padding are those of its last call, and no fault of any file.
        engine = HuggingFaceEngine(engine.tokenizer_json())
    settings = replace(
        opened.settings, padding_side=source.padding_side, truncation_side=source.truncation_side
    )
    name = source.name_or_path or type(source).__name__
    return name, opened._replace(engine=engine, settings=settings)


def _from_tokenizers(source: Any) -> tuple[str, Opened]:
    if not hasattr(source, "to_str"):
        raise _no_tokenizer(source)
    engine = HuggingFaceEngine.from_json(source.to_str())
    return engine.model, configured(engine, Config())


def _from_tiktoken(source: Any) -> tuple[str, Opened]:
    from toklab.tokenizer.formats.tiktoken import openai

    engine = openai.live_engine(source)
    return source.name, Opened(engine, openai.usual_settings(engine))


def _from_sentencepiece(source: Any) -> tuple[str, Opened]:
    from toklab.tokenizer.formats.sentencepiece.engine import SentencePieceEngine

    engine = SentencePieceEngine(source.serialized_model_proto())
    return engine.family, Opened(engine, Settings(roles=engine.roles))


def _from_tokenmonster(source: Any) -> tuple[str, Opened]:
    from toklab.tokenizer.formats.tokenmonster.engine import MonsterEngine
    from toklab.tokenizer.formats.tokenmonster.live import live_file

    file = live_file(source)
    return file.stem, Opened(MonsterEngine.from_bytes(file.read_bytes()), Settings())


_READERS = {
    "transformers": _from_transformers,
    "tokenizers": _from_tokenizers,
    "tiktoken": _from_tiktoken,
    "sentencepiece": _from_sentencepiece,
    "tokenmonster": _from_tokenmonster,
}
