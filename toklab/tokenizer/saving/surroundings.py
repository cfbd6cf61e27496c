"""The files that a save will lie beside, in a folder or a Hub repo, and which it outdates."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from toklab.core.errors import ToklabError
from toklab.core.files import read_json
from toklab.tokenizer.loading.layouts import TOKENIZER_FILES, VOCABULARY_FILES

MODEL_CONFIG = "config.json"
PROCESSOR_TEMPLATE = "chat_template.json"  # a vision model's; it can differ from the tokenizer's
MISTRAL_CONFIG = "params.json"
WEIGHT_SUFFIXES = (
    ".safetensors",
    ".bin",
    ".gguf",
    ".onnx",
    ".h5",
    ".msgpack",
    ".pt",
    ".pth",
    ".ckpt",
)

_TEMPLATE, _TOKENIZER_CONFIG = "chat_template.jinja", "tokenizer_config.json"
# vLLM takes Mistral's own files in preference to tokenizer.json, if it finds them.
_MISTRAL_VOCABULARY = re.compile(r"tekken[\w.-]*\.json|tokenizer\.(mm\.)?model\.v\d+(m\d+)?")
_FOR_ONE_VERSION = re.compile(r"tokenizer\.\d[\d.]*\.json")  # of transformers
# All that AutoTokenizer reads from config.json to choose a class. None of it can name code.
_CHOOSING_KEYS = ("model_type", "model_name")


def is_vocabulary(name: str) -> bool:
    """Whether some loader would take its ids from a file of this name."""
    return name in VOCABULARY_FILES or any(
        pattern.fullmatch(name) for pattern in (_MISTRAL_VOCABULARY, _FOR_ONE_VERSION)
    )


@dataclass(frozen=True)
class Surroundings:
    """What is at the destination before a save. The default is an empty place."""

    names: frozenset[str] = frozenset()
    model_config: Mapping[str, Any] = field(default_factory=dict)
    processor_template: str | None = None
    shares_template: bool = False  # whether the processor's template is the tokenizer's too

    @classmethod
    def of_folder(cls, folder: Path) -> Self:
        names = [entry.name for entry in folder.iterdir()] if folder.is_dir() else []
        return cls.read(names, folder.joinpath)

    @classmethod
    def read(cls, names: Collection[str], fetch: Callable[[str], Path]) -> Self:
        """`fetch` gives the local path of one of the `names`."""

        def content(name: str) -> dict[str, Any]:
            if name not in names:
                return {}
            path = fetch(name)
            with suppress(ToklabError):  # a damaged file is not the save's to judge
                if isinstance(found := read_json(path), dict):
                    return found
            return {}

        has_tokenizer = _TOKENIZER_CONFIG in names  # one with no template takes the processor's
        template = content(PROCESSOR_TEMPLATE).get("chat_template")
        own = None
        if template and _TEMPLATE in names:
            own = fetch(_TEMPLATE).read_text(encoding="utf-8", errors="replace")
        elif template:
            own = content(_TOKENIZER_CONFIG).get(
                "chat_template", template if has_tokenizer else None
            )
        return cls(frozenset(names), content(MODEL_CONFIG), template, bool(own) and own == template)

    def with_model(self, config: Mapping[str, Any]) -> Self:
        """As they will be once this config.json has been written there too."""
        return replace(self, model_config=config) if config else self

    @property
    def model_type(self) -> str | None:
        found = self.model_config.get("model_type")
        return found if isinstance(found, str) else None

    @property
    def outdated(self) -> frozenset[str]:
        """The files that a loader would mix with the new tokenizer, or prefer to it."""
        names = set(TOKENIZER_FILES)
        names |= {name for name in self.names if name.split("/")[0] in TOKENIZER_FILES}
        names |= set(filter(is_vocabulary, self.names))
        # params.json sends vLLM to Mistral's vocabulary. Without config.json, it is all there is.
        if any(map(_MISTRAL_VOCABULARY.fullmatch, self.names)) and MODEL_CONFIG in self.names:
            names |= self.names & {MISTRAL_CONFIG}
        return frozenset(names - {PROCESSOR_TEMPLATE})

    @property
    def irreplaceable(self) -> frozenset[str]:
        """The outdated files that a save cannot write again, so a folder keeps them as backups."""
        return frozenset(
            name for name in self.outdated if is_vocabulary(name) or name == MISTRAL_CONFIG
        )

    @contextmanager
    def imitated_in(self, folder: Path) -> Iterator[None]:
        """Have AutoTokenizer choose its class for `folder` as it will at the destination."""
        file = folder / MODEL_CONFIG
        if self.model_type:
            known = self.model_config
            keys = {key: known[key] for key in _CHOOSING_KEYS if isinstance(known.get(key), str)}
            file.write_text(json.dumps(keys), encoding="utf-8")
        try:
            yield
        finally:
            file.unlink(missing_ok=True)
