"""The special tokens of a trained tokenizer, and the roles that convention gives them."""

from collections.abc import Collection

from toklab.tokenizer.chat_templates import SHIPPED
from toklab.tokenizer.presets import PRESET_ROLES, preset_tokens
from toklab.tokenizer.settings import Settings

SPECIAL_TOKENS = ("<s>", "</s>", "<pad>", "<unk>", "<mask>", *preset_tokens("roles"))

_ROLES = {
    "bos_token": ("<s>", "<bos>", "[BOS]", "<|bos|>", "<|begin_of_text|>"),
    "eos_token": ("</s>", "<eos>", "[EOS]", "<|eos|>", "<|endoftext|>", "<|end_of_text|>"),
    "pad_token": ("<pad>", "[PAD]", "<|pad|>"),
    "unk_token": ("<unk>", "[UNK]", "<|unk|>"),
    "mask_token": ("<mask>", "[MASK]"),
    "cls_token": ("<cls>", "[CLS]"),
    "sep_token": ("<sep>", "[SEP]"),
    **{role: (token,) for role, token in PRESET_ROLES["roles"].items()},
}


def unknown_among(special_tokens: Collection[str]) -> str | None:
    return _roles(special_tokens).get("unk_token")


def conventional_settings(special_tokens: Collection[str]) -> Settings:
    """The roles, and the shipped chat template if all its tokens are there."""
    roles = _roles(special_tokens)
    converses = "eos_token" in roles and set(special_tokens) >= set(preset_tokens("roles"))
    return Settings(roles, {"default": SHIPPED["roles"]} if converses else {})


def _roles(special_tokens: Collection[str]) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role, names in _ROLES.items():
        for token in names:
            if token in special_tokens:
                roles.setdefault(role, token)
    return roles
