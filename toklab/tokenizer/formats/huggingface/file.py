"""A `tokenizer.json` in two parts: a small outline, and a vocabulary that is parsed only once."""

import hashlib
import re
from contextlib import suppress
from dataclasses import fields
from itertools import islice
from pathlib import Path
from typing import Any

import xxhash
from pydantic_core import from_json

from toklab.core import cache
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.arrays import VocabularyArrays

_MODEL_KEY = re.compile(rb'"model"\s*:')
_KIND = "vocabulary-1"
_SLOW_TO_HASH = 4_000_000  # bytes


class TokenizerFile:
    """The file is cut before its "model" key. The part from there on is cached by its hash, so a
    copy with other added tokens or another pipeline shares the cached vocabulary.
    """

    def __init__(self, data: bytes, path: Path | None = None) -> None:
        self.data, self._path = data, path
        self._head, self._model_start = _head_of(data)
        self.model_hash = self.sha256(self._model_start)
        parts = cache.load(_KIND, self.model_hash) or self._parse_model()
        self._tail: specs.Spec = parts.pop("outline")
        self.vocabulary = VocabularyArrays(**parts)
        self.outline = self._head | self._tail
        """Everything but the model's `vocab` and `merges`."""
        for entry in self.outline.get("added_tokens") or ():
            specs.check_id(entry["content"], entry["id"])

    def sha256(self, start: int = 0) -> str:
        """Of the data from `start` on. For a large file, a quick checksum finds it in the cache.

        A checksum can be forged, so it is trusted only at the same path.
        """
        part = memoryview(self.data)[start:]

        def digest() -> str:
            return hashlib.sha256(part).hexdigest()

        if self._path is None or len(part) < _SLOW_TO_HASH:
            return digest()
        source = f"{self._path.absolute()} {xxhash.xxh3_128_hexdigest(part)}"
        return cache.cached("sha256", source, digest)

    @property
    def _from_model(self) -> memoryview:
        return memoryview(self.data)[self._model_start :]

    def _parse_model(self) -> dict[str, Any]:
        outline = _parse(b"{" + self._from_model)
        vocabulary = VocabularyArrays.of(outline["model"])
        outline["model"].pop("vocab")
        outline["model"].pop("merges", None)
        parts = {field.name: getattr(vocabulary, field.name) for field in fields(vocabulary)}
        parts["outline"] = outline
        if len(vocabulary) >= cache.WORTH_CACHING:
            cache.store(_KIND, self.model_hash, parts)
        return parts

    def spec(self) -> specs.Spec:
        """The whole file, parsed anew."""
        return _parse(self.data)

    def changed(self, changes: specs.Spec) -> bytes:
        """The file with other values for some top-level keys, of which "model" is not one."""
        if self._tail.keys() == {"model"}:
            head = specs.dump({"version": "1.0"} | self._head | changes).removesuffix("}")
            return f"{head}, ".encode() + self._from_model
        spec = self.spec() | changes
        spec["model"] = spec.pop("model")  # last, so that the next change is quick
        return specs.dump(spec).encode()


def _parse(data: bytes) -> Any:
    return from_json(data, allow_inf_nan=False, cache_strings=False)


def _head_of(data: bytes) -> tuple[specs.Spec, int]:
    """The top-level keys before "model", and where that starts; or none, and where they all do."""
    for match in islice(_MODEL_KEY.finditer(data), 8):
        with suppress(ValueError):  # the key is nested in another value
            head = _parse(data[: match.end()] + b"null}")
            del head["model"]
            return head, match.start()
    if not data.lstrip().startswith(b"{"):
        raise ValueError("The file is not a JSON object.")
    return {}, data.index(b"{") + 1
