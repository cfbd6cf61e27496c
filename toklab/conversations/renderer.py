"""A tokenizer paired with a chat template: the thing that renders a conversation."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from toklab.conversations.messages import Conversation
from toklab.conversations.sandbox.client import TimeBudget, render
from toklab.conversations.sandbox.protocol import Refusal, Rendered, RenderRequest
from toklab.core.errors import ToklabError
from toklab.core.findings import Finding
from toklab.core.messages import Message, Option
from toklab.tokenizer.chat_templates import (
    SHIPPED,
    TemplateSource,
    has_generation_tag,
    resolve_template,
)
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import engine_of, exported, settings_of
from toklab.tokenizer.splitting.added_tokens import marker_pattern
from toklab.tokenizer.tokenizer import Tokenizer

PIPED_MARKER = re.compile(r"<[|｜][^\s<>]{1,60}[|｜]>")
_MARKER = re.compile(rf"{PIPED_MARKER.pattern}|<[/|]?[A-Za-z_][\w.:-]{{0,60}}\|?>")
_UNDEFINED_ROLE = re.compile(r"'(\w+_token)' is undefined")
_MAX_ROLES = 8
_JOINING = (
    "{{ before }}{% for message in messages %}{% if message.role == 'assistant' %}{% generation %}"
    "{{ message.content }}{{ '' if message.content.endswith(eos) else eos }}{{ after }}"
    "{% endgeneration %}{% else %}{{ message.content }}{% endif %}{% endfor %}"
)
TEMPLATE = Option("template")


@dataclass(frozen=True)
class Renderer:
    tokenizer: Tokenizer
    label: str  # the template's name
    source: str
    extra: Mapping[str, Any]  # the caller's template variables
    time_budget: TimeBudget | None = None

    @property
    def engine(self) -> Engine:
        return engine_of(self.tokenizer)

    @cached_property
    def roles(self) -> Mapping[str, str]:
        return settings_of(self.tokenizer).roles

    @cached_property
    def tagged(self) -> bool:
        return has_generation_tag(self.source)

    @cached_property
    def special(self) -> re.Pattern[str]:
        """Matches the tokenizer's special tokens."""
        return marker_pattern(frozenset(filter(str.strip, self.engine.special_tokens)))

    @cached_property
    def control(self) -> re.Pattern[str]:
        """Matches the special tokens and the `ordinary_markers`."""
        texts = [*self.engine.special_tokens, *self.ordinary_markers.values()]
        return marker_pattern(frozenset(filter(str.strip, texts)))

    @cached_property
    def marker(self) -> re.Pattern[str]:
        """Matches the tokenizer's special tokens, and anything written like one."""
        return re.compile(f"{self.special.pattern}|{_MARKER.pattern}")

    @cached_property
    def ordinary_markers(self) -> dict[int, str]:
        """Added tokens that are not special but that the template writes, as DeepSeek's does."""
        return {
            token_id: text
            for text, token_id in self.engine.added_tokens.items()
            if _MARKER.fullmatch(text) and text in self.source
        }

    @cached_property
    def blanked(self) -> list[str]:
        """The roles that the template needs and the tokenizer lacks. They render as nothing."""
        return []

    def render(
        self,
        requests: Sequence[RenderRequest],
        *,
        budget: float = math.inf,
        give_up_after: float = math.inf,
    ) -> list[Rendered | Refusal]:
        while True:
            variables = {**dict.fromkeys(self.blanked, ""), **self.roles, **self.extra}
            outcomes = list(
                render(
                    self.source,
                    requests,
                    variables,
                    budget=budget,
                    give_up_after=give_up_after,
                    time_budget=self.time_budget,
                )
            )
            missing = {
                match[1]
                for outcome in outcomes
                if isinstance(outcome, Refusal)
                and (match := _UNDEFINED_ROLE.fullmatch(outcome.message))
                and match[1] not in variables
            }
            if not missing or len(self.blanked) >= _MAX_ROLES:
                return outcomes
            self.blanked.extend(sorted(missing))


def choose_renderer(
    tokenizer: Tokenizer,
    template: TemplateSource | None,
    variables: Mapping[str, Any],
    *,
    has_tools: bool = False,
    label: str | None = None,
) -> Renderer | None:
    """The template that transformers would use; None if there is none to use."""
    own = settings_of(tokenizer).chat_templates
    if template is None:
        name = "tool_use" if has_tools and "tool_use" in own else "default"
        if name not in own:
            return None
        return Renderer(
            tokenizer, label or ("own" if len(own) == 1 else name), own[name], variables
        )
    source = resolve_template(template, own)
    if not isinstance(template, str):
        name = Path(template).stem
    else:
        name = template if template in own or template in SHIPPED else "custom"
    return Renderer(tokenizer, label or name, source, variables)


@dataclass(frozen=True)
class Renderers:
    """The templates of one tokenizer that a data set's rows may need."""

    tokenizer: Tokenizer
    default: Renderer | None
    tool_use: Renderer | None  # None unless rows with tools get another template

    @classmethod
    def choose(
        cls, tokenizer: Tokenizer, template: TemplateSource | None, variables: Mapping[str, Any]
    ) -> "Renderers":
        default = choose_renderer(tokenizer, template, variables)
        tool_use = choose_renderer(tokenizer, template, variables, has_tools=True)
        if default and tool_use and default.source == tool_use.source:
            tool_use = None
        return cls(tokenizer, default, tool_use)

    def for_row(self, conversation: Conversation) -> Renderer:
        if not conversation.templated:
            return self._joining
        renderer = (self.tool_use if conversation.tools else None) or self.default
        if renderer is None:
            finding = no_template(self.tokenizer)
            raise ToklabError(finding.message, " ", finding.remedy)
        return renderer

    @cached_property
    def _joining(self) -> Renderer:
        """What TRL does with two strings: it joins them, adds EOS, and encodes the usual way."""
        saved = exported(self.tokenizer)
        engine = engine_of(saved)
        frame = [
            "\0" if item == "A" else engine.spelling(int(item)) for item in engine.frame(False)
        ]
        before, _, after = "".join(frame).partition("\0")
        eos = settings_of(saved).roles.get("eos_token", "")
        variables = {"before": before, "after": after, "eos": eos}
        return Renderer(self.tokenizer, "no template", _JOINING, variables)


def no_template(tokenizer: Tokenizer) -> Finding:
    own = settings_of(tokenizer).chat_templates
    lack = "has several chat templates and no default" if own else "has no chat template"
    names = ", ".join([*own, *SHIPPED])
    return Finding(
        "no-chat-template",
        "warning",
        f"This tokenizer {lack}.",
        remedy=Message(f"Choose one by name ({names}), or give Jinja source, with ", TEMPLATE, "."),
    )


def refusal_text(refusal: Refusal) -> str:
    """What went wrong, as a sentence."""
    place = f" at line {refusal.line}" if refusal.line else ""
    said = refusal.message if refusal.message.endswith((".", "!", "?")) else f"{refusal.message}."
    if refusal.cause == "syntax":
        return f"The template has a syntax error{place}: {said}"
    if refusal.cause == "limit":
        return f"The template was stopped{place}: {said}"
    return f"The template refused this conversation{place}: {said}"
