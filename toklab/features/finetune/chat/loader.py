"""Does `AutoTokenizer` give the ids that the tokenizer's own file defines?"""

import sys
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self

from toklab.conversations.template.turns import shared_length
from toklab.core import cache
from toklab.core.errors import ToklabError, native_failures
from toklab.core.findings import Finding
from toklab.core.processes import run_in_subprocess
from toklab.tokenizer.formats.config import Config
from toklab.tokenizer.formats.huggingface.legacy import auto_tokenizer
from toklab.tokenizer.internals import engine_of, origin_of
from toklab.tokenizer.probes import PROBES
from toklab.tokenizer.tokenizer import Tokenizer

_AS_WRITTEN = ("PreTrainedTokenizerFast", "TokenizersBackend")
_REMEDY = (
    "Load it with PreTrainedTokenizerFast, or save a copy with toklab, which pins that class. "
    "Saving from AutoTokenizer makes the difference permanent."
)
_SENTENCEPIECE_REMEDY = (
    "Use the one that the model was trained with. A copy saved with toklab has the .model file's "
    "ids in transformers; toklab.load(AutoTokenizer.from_pretrained(...)) has AutoTokenizer's."
)
_OVERRIDE_REMEDY = (
    "In tokenizer_config.json, remove split_special_tokens, and make added_tokens_decoder agree "
    "with tokenizer.json. A copy that is saved or repaired with toklab has neither fault."
)
_MATCHING_FLAGS = ("single_word", "lstrip", "rstrip", "normalized")
_MARKERS_TRIED = 20
_AUTO_MODULE = "transformers.models.auto.tokenization_auto"


_Encoded = tuple[str, list[list[int]]]
"""The name of the class that AutoTokenizer chose, and its ids for each text."""


class _AutoIds(NamedTuple):
    file: str  # that toklab read
    class_name: str
    ids: list[list[int]]
    overrides: bool  # whether the config changes how some added token is matched

    @property
    def remedy(self) -> str:
        if self.overrides:
            return _OVERRIDE_REMEDY
        return _REMEDY if self.file == "tokenizer.json" else _SENTENCEPIECE_REMEDY

    def beside(self, ours: list[int], theirs: list[int]) -> str:
        return f"{self.file}: {ours}\n{'AutoTokenizer:':{len(self.file) + 1}} {theirs}"


class LoaderCheck:
    """The comparison on test texts for each tokenizer, begun at once and run in the background."""

    def __init__(self, tokenizers: Sequence[Tokenizer]) -> None:
        self._closed, self._thread = threading.Event(), ThreadPoolExecutor(1)
        self._running = {
            each.name: self._thread.submit(_on_test_texts, each, self._closed)
            for each in tokenizers
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._thread.shutdown(cancel_futures=True)

    def findings(self, name: str) -> list[Finding]:
        return self._running[name].result()


def _on_test_texts(tokenizer: Tokenizer, closed: threading.Event) -> list[Finding]:
    markers = _overridden(tokenizer)[:_MARKERS_TRIED]
    texts = [*PROBES, *(f"Ten{marker}ten {marker} ten" for marker in markers)]
    auto = _auto_ids(tokenizer, texts, closed)
    if auto is None:
        return []
    cases = zip(texts, engine_of(tokenizer).encode_batch(texts), auto.ids, strict=True)
    differing = [(text, ours, theirs) for text, ours, theirs in cases if ours != theirs]
    if not differing:
        return []
    text, ours, theirs = min(differing, key=lambda case: (not case[0].strip(), len(case[0])))
    only_edges = all(_is_edge_case(text) for text, _, _ in differing)
    return [
        Finding(
            "loader-mismatch",
            "info" if only_edges else "warning",
            f"AutoTokenizer rebuilds this tokenizer as {auto.class_name} and gives other ids than "
            f"{auto.file} for {len(differing)} of {len(texts)} test texts"
            + (", all with unusual whitespace or characters." if only_edges else "."),
            f"{text!r}\n{auto.beside(ours, theirs)}",
            auto.remedy,
        )
    ]


def conversation_mismatch(tokenizer: Tokenizer, text: str) -> list[Finding]:
    """The comparison on one rendered conversation."""
    auto, engine = _auto_ids(tokenizer, [text]), engine_of(tokenizer)
    if auto is None:
        return []
    ours, [theirs] = engine.encode(text), auto.ids
    if ours == theirs:
        return []
    at = shared_length(ours, theirs)
    window = slice(max(at - 2, 0), at + 4)
    return [
        Finding(
            "loader-mismatch",
            "warning",
            f"AutoTokenizer rebuilds this tokenizer as {auto.class_name} and gives this "
            f"conversation other ids: {len(theirs):,} of them, where {auto.file} gives these "
            f"{len(ours):,}. They first differ at token {at}.",
            f"{engine.decode(ours[window])!r}\n{auto.beside(ours[window], theirs[window])}",
            auto.remedy,
        )
    ]


def _is_edge_case(text: str) -> bool:
    return text != text.strip() or any(mark in text for mark in "\x00\u200b\u200d▁")


def _overridden(tokenizer: Tokenizer) -> list[str]:
    """The added tokens that tokenizer_config.json has matched otherwise than tokenizer.json."""
    folder = origin_of(tokenizer).folder
    engine: Any = engine_of(tokenizer)
    if folder is None or engine.skeleton is None:
        return []
    values = Config(folder).values
    if values.get("split_special_tokens"):
        return list(engine.special_tokens)
    listed = values.get("added_tokens_decoder")
    if not isinstance(listed, dict):
        return []
    return [
        token.content
        for token_id, token in engine.added.items()
        if isinstance(entry := listed.get(str(token_id)), dict)
        and any(entry.get(f, getattr(token, f)) != getattr(token, f) for f in _MATCHING_FLAGS)
    ]


def _auto_ids(
    tokenizer: Tokenizer, texts: list[str], closed: threading.Event | None = None
) -> _AutoIds | None:
    """None if AutoTokenizer would read the file as it is, or cannot open the folder.

    With `closed`, the texts are toklab's own, so the answer is kept on disk. It is then found in a
    child process, which ends when `closed` is set, unless transformers is loaded here already.
    """
    folder, engine = origin_of(tokenizer).folder, engine_of(tokenizer)
    if folder is None:
        return None
    names = [file.name for file in folder.iterdir()] if folder.is_dir() else []
    if engine.library == "sentencepiece" and "tokenizer.json" not in names:
        file = next((name for name in names if name.endswith(".model")), None)
    else:
        file = "tokenizer.json" if engine.skeleton is not None else None
    if file is None or file not in names:
        return None
    config = Config(folder)
    named = config.values.get("tokenizer_class")
    overrides = bool(_overridden(tokenizer))
    if not config.model and named in (None, *_AS_WRITTEN) and not overrides:
        return None  # nothing names a class that would rebuild the pipeline
    key = repr((file, engine.fingerprint, config.values, config.model))
    if closed is None or _AUTO_MODULE in sys.modules:
        found = _encoded(folder, file, key, texts)
    else:
        source = repr((key, texts, version("transformers"), version("tokenizers")))
        found = cache.cached(
            "auto-ids", source, lambda: _in_child(closed, folder, file, key, texts)
        )
    return _AutoIds(file, *found, overrides) if found else None


def _in_child(closed: threading.Event, *arguments: Any) -> _Encoded | None:
    def go_on(done: int, total: int | None) -> None:
        if closed.is_set():
            raise CancelledError

    try:
        return run_in_subprocess(_without_torch, arguments, what="AutoTokenizer", progress=go_on)
    except ToklabError:
        return None


def _without_torch(*arguments: Any, progress: object) -> _Encoded | None:
    """transformers imports PyTorch if it finds it, which takes longer than all the rest."""
    sys.modules["torch"] = None  # type: ignore[assignment]
    return _encoded(*arguments)


def _encoded(folder: Path, file: str, key: str, texts: list[str]) -> _Encoded | None:
    auto = _opened(folder, file, key)
    if auto is None:
        return None
    try:
        with native_failures("AutoTokenizer failed"):
            ids = auto(texts, add_special_tokens=False, verbose=False)["input_ids"]
    except ToklabError:
        return None
    return type(auto).__name__, ids


@lru_cache(maxsize=8)
def _opened(folder: Path, file: str, key: str) -> Any:
    """None if transformers cannot open it without the repo's own code or another package."""
    try:
        with native_failures("AutoTokenizer failed"):
            return auto_tokenizer(folder, [file])
    except ToklabError:
        return None
