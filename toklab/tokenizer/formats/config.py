"""`tokenizer_config.json` and the files around it: roles, added tokens, templates, sides."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from toklab.core.errors import ToklabError
from toklab.core.files import read_json, read_unicode
from toklab.tokenizer.formats.huggingface.specs import Spec
from toklab.tokenizer.settings import ROLE_NAME, Settings

NAMED_TEMPLATES = "additional_chat_templates"
CONFIG_FILES = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
)

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized")
_LISTS = ("additional_special_tokens", "extra_special_tokens")
_PASSED_ON = (
    "chat_control_tokens",
    "clean_up_tokenization_spaces",
    "model_input_names",
    "processor_class",
    "response_template",
    "sanitize_control_tokens",
    "toklab_training_record",
    "toklab_training_text",
    # What a model's own transformers class takes:
    "errors",
    "extra_ids",
    "language",
    "legacy",
    "predict_timestamps",
    "src_lang",
    "task",
    "tgt_lang",
    "trim_offsets",
)
_PLAIN_CLASSES = ("PreTrainedTokenizerFast", "TokenizersBackend")
_NO_LIMIT = 10**12  # transformers writes 1e30 for "none"

# Older repos leave their roles to the defaults of a transformers class. These are those defaults.
_CONVENTIONS = (
    {"unk": "[UNK]", "sep": "[SEP]", "pad": "[PAD]", "cls": "[CLS]", "mask": "[MASK]"},
    {"bos": "<s>", "eos": "</s>", "unk": "<unk>", "pad": "<pad>", "mask": "<mask>"}
    | {"cls": "<s>", "sep": "</s>"},
    {"bos": "<bos>", "eos": "<eos>", "unk": "<unk>", "pad": "<pad>"},
    {"bos": "<s>", "eos": "</s>", "unk": "<unk>"},
    {"eos": "</s>", "unk": "<unk>", "pad": "<pad>"},
    {"bos": "<|begin_of_text|>", "eos": "<|end_of_text|>", "pad": "<|pad|>"},
    dict.fromkeys(["bos", "eos", "unk"], "<|endoftext|>"),
)


class Config:
    """The configuration files of a folder; with no folder, an empty configuration."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.model = self._read("config.json")
        self.values = self._read("tokenizer_config.json")
        self._old_added = {}
        if "added_tokens_decoder" not in self.values:  # the older files count only without it
            self.values |= self._read("special_tokens_map.json")
            self._old_added = self._read("added_tokens.json")

    def _read(self, name: str) -> dict[str, Any]:
        if self.folder is None or not (self.folder / name).is_file():
            return {}
        content = read_json(self.folder / name)
        if not isinstance(content, dict):
            raise ToklabError(f"{name} must hold a JSON object, not a {type(content).__name__}.")
        return content

    @property
    def class_name(self) -> str | None:
        return self.values.get("tokenizer_class") or self.model.get("tokenizer_class")

    @property
    def added_tokens_file(self) -> str:
        return "added_tokens.json" if self._old_added else "tokenizer_config.json"

    @property
    def model_rows(self) -> int | None:
        text_model = self.model.get("text_config") or {}
        rows = self.model.get("vocab_size") or text_model.get("vocab_size")
        return rows if isinstance(rows, int) else None

    @property
    def history(self) -> tuple[str, ...]:
        return tuple(map(str, (self.values.get("toklab") or {}).get("history", ())))

    @property
    def template_replaced(self) -> bool:
        """Version 0.1 noted this in the history alone."""
        stored = (self.values.get("toklab") or {}).get("template_replaced")
        return "Set the chat template." in self.history if stored is None else bool(stored)

    def frame(self, roles: dict[str, str], adds_bos: bool = False) -> tuple[str | None, str | None]:
        """The BOS and EOS to put around a text, for a format whose own file does not say."""
        adds_bos = adds_bos or str(self.class_name).startswith(("Llama", "CodeLlama", "Gemma"))
        return (
            roles.get("bos_token") if self.values.get("add_bos_token", adds_bos) else None,
            roles.get("eos_token") if self.values.get("add_eos_token") else None,
        )

    def roles(self, has: Callable[[str], bool]) -> dict[str, str]:
        """The roles that are named, over those of the first convention whose tokens it `has`."""
        named = dict(self.values)
        for key in ("extra_special_tokens", "model_specific_special_tokens"):
            if isinstance(self.values.get(key), dict):
                named |= self.values[key]
        if self.class_name not in _PLAIN_CLASSES:
            usual = next((c for c in _CONVENTIONS if all(map(has, c.values()))), {})
            named = {f"{role}_token": token for role, token in usual.items()} | named
        roles = {key: _content(value) for key, value in named.items() if ROLE_NAME.fullmatch(key)}
        return {role: token for role, token in roles.items() if token}

    def added_tokens(self) -> dict[int, str]:
        """The text that `added_tokens_decoder` gives each id."""
        if "added_tokens_decoder" not in self.values:
            return {}
        return {entry["id"]: entry["content"] for entry in self.entries({}) if "id" in entry}

    def entries(self, roles: dict[str, str]) -> list[Spec]:
        """The added and special tokens that the files name: those with an id, then the rest."""
        listed = []
        for key in _LISTS:
            if isinstance(self.values.get(key), list):
                listed += self.values[key]
        special = dict.fromkeys(filter(None, [*roles.values(), *map(_content, listed)]))
        placed = [{"content": text, "id": number} for text, number in self._old_added.items()]
        for number, token in (self.values.get("added_tokens_decoder") or {}).items():
            if not (number.isdecimal() and isinstance(token, dict) and _content(token)):
                raise ToklabError(
                    f"tokenizer_config.json has {number!r}: {token!r} in added_tokens_decoder, "
                    "which must map each id to an object with its content."
                )
            flags = {flag: bool(token[flag]) for flag in (*_FLAGS, "special") if flag in token}
            placed.append({"content": token["content"], "id": int(number), **flags})
        for entry in placed:
            entry["special"] = entry.get("special", False) or entry["content"] in special
        placed.sort(key=lambda entry: entry["id"])
        return placed + [{"content": text, "special": True} for text in special]

    def settings(self, roles: dict[str, str]) -> Settings:
        length = self.values.get("model_max_length", self.values.get("max_len"))
        length = int(length) if isinstance(length, int | float) and 0 < length < _NO_LIMIT else None
        return Settings(
            roles=roles,
            chat_templates=self._templates(),
            padding_side=self._side("padding_side"),
            truncation_side=self._side("truncation_side"),
            model_max_length=length,
            passed_on={key: self.values[key] for key in _PASSED_ON if key in self.values},
            class_name=_content(self.class_name),
            model_type=_content(self.model.get("model_type")),
        )

    def _side(self, key: str) -> str | None:
        side = self.values.get(key)
        if side not in (None, "left", "right"):
            raise ToklabError(f'tokenizer_config.json has {key} {side!r}; use "left" or "right".')
        return side

    def _templates(self) -> dict[str, str]:
        files = {}
        if self.folder is not None:
            files = {"default": self.folder / "chat_template.jinja"}
            files |= {f.stem: f for f in sorted((self.folder / NAMED_TEMPLATES).glob("*.jinja"))}
        # transformers reads these files with universal newlines.
        templates = {
            name: read_unicode(file).replace("\r\n", "\n").replace("\r", "\n")
            for name, file in files.items()
            if file.is_file()
        }
        inline = self.values.get("chat_template")
        inline = inline or self._read("chat_template.json").get("chat_template")
        if templates or not inline:
            return templates
        if isinstance(inline, list):
            inline = {entry["name"]: entry["template"] for entry in inline}
        named = inline if isinstance(inline, dict) else {"default": inline}
        if not all(isinstance(part, str) for pair in named.items() for part in pair):
            raise ToklabError("The chat_template in tokenizer_config.json must be text.")
        return named


def _content(token: object) -> str | None:
    content = token.get("content") if isinstance(token, dict) else token
    return content if isinstance(content, str) else None
