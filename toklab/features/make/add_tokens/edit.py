"""The edit behind `toklab add-tokens`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toklab.core.tokens import parse_range
from toklab.features.make.edit import Edit, Job
from toklab.tokenizer.internals import with_roles
from toklab.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class AddTokens(Edit):
    """The options apply in this order. A text such as `<|a:{i}|>*8` is a numbered range.

    It has no key, because a lab file writes these options straight into a tokenizer's table.
    """

    tokens: Sequence[str] = ()
    special_tokens: Sequence[str] = ()
    presets: Sequence[str] = ()
    roles: Mapping[str, str] = field(default_factory=dict)
    chat_template: str | Path | None = None
    padding_side: Any = None
    truncation_side: Any = None
    model_max_length: int | None = None

    def make(self, job: Job) -> Tokenizer:
        return self.applied_to(job.base)

    def applied_to(self, tok: Tokenizer) -> Tokenizer:
        tok = tok.add_tokens(list(map(parse_range, self.tokens)))
        tok = tok.add_special_tokens(list(map(parse_range, self.special_tokens)))
        for preset in self.presets:
            tok = tok.add_special_tokens(preset=preset)
        tok = with_roles(tok, self.roles)
        if self.chat_template is not None:
            tok = tok.with_chat_template(self.chat_template)
        return tok.with_settings(
            padding_side=self.padding_side,
            truncation_side=self.truncation_side,
            model_max_length=self.model_max_length,
        )
