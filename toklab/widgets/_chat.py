"""The chat explorer."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ipywidgets as ui
import traitlets

from toklab.conversations.reader import SAMPLE, conversation, parse_conversation
from toklab.display.markup import Markup
from toklab.features.finetune.chat import view
from toklab.features.finetune.chat.chat import Chat, chat
from toklab.tokenizer.chat_templates import SHIPPED, resolve_template
from toklab.tokenizer.loading.sources import TokenizerSources
from toklab.widgets._explorer import Explorer, row, switch

_OWN, _CUSTOM = "Each tokenizer's own", "Your own Jinja"


class ChatExplorer(Explorer):
    """Edit a conversation and see what each model is given. `result` is that of `toklab.chat`.

    `conversation` is the editor's JSON: a list of messages, or an object with messages and tools.
    `template` is a shipped name or Jinja source, or None for each tokenizer's own.
    """

    conversation = traitlets.Unicode()
    template = traitlets.Unicode(None, allow_none=True)
    add_generation_prompt = traitlets.Bool()
    safe = traitlets.Bool()

    _inputs = ("conversation", "template", "add_generation_prompt", "safe")

    def __init__(
        self,
        tokenizers: TokenizerSources | None = None,
        messages: Iterable[Any] = SAMPLE,
        *,
        tools: Iterable[Any] | None = None,
        template: str | Path | None = None,
        add_generation_prompt: bool = False,
        safe: bool = False,
    ) -> None:
        super().__init__(
            tokenizers,
            conversation=_as_json(messages, tools),
            template=resolve_template(template) if isinstance(template, Path) else template,
            add_generation_prompt=add_generation_prompt,
            safe=safe,
        )

    def _controls(self) -> list[ui.Widget]:
        lines = self.conversation.count("\n") + 2
        editor = ui.Textarea(rows=min(lines, 16), placeholder="Messages, as JSON")
        self._menu = ui.Dropdown(options=[_OWN, *SHIPPED, _CUSTOM], description="Template")
        self._source = ui.Textarea(rows=8, placeholder="{% for message in messages %}…")
        self._source_row = row(self._source.add_class("tl-wide").add_class("tl-code"))
        self._show_template()
        self.observe(self._show_template, "template")
        self._menu.observe(self._picked, "value")
        self._source.observe(lambda change: setattr(self, "template", change.new), "value")
        return [
            row(self._linked("conversation", editor, "tl-wide", "tl-code")),
            row(
                self._menu,
                self._linked("add_generation_prompt", switch("Add the generation prompt")),
                self._linked("safe", switch("Special-token text in messages stays text")),
            ),
            self._source_row,
        ]

    def _show_template(self, _: Any = None) -> None:
        custom = self.template is not None and self.template not in SHIPPED
        if custom:
            self._source.value = self.template
        self._menu.value = _CUSTOM if custom else self.template or _OWN
        self._source_row.layout.display = None if custom else "none"

    def _picked(self, change: Any) -> None:
        if change.new == _CUSTOM:
            self.template = self._source.value or resolve_template(self.template or "chatml")
        else:
            self.template = None if change.new == _OWN else change.new

    def _compute(self, tokenizers: Any) -> Chat:
        messages, tools = parse_conversation(self.conversation, "The conversation")
        return chat(
            tokenizers, messages, tools, self.template, self.add_generation_prompt, safe=self.safe
        )

    def _markup(self) -> Markup:
        return view.html(self.result, offer="Choose a template above.")


def _as_json(messages: Iterable[Any], tools: Iterable[Any] | None) -> str:
    """A message a line, which is easier to edit than indented JSON."""
    job = conversation(messages, tools)

    def listed(items: Iterable[Any]) -> str:
        return "[\n" + ",\n".join(f"  {json.dumps(i, ensure_ascii=False)}" for i in items) + "\n]"

    if not job.tools:
        return listed(job.messages)
    return f'{{"messages": {listed(job.messages)}, "tools": {listed(job.tools)}}}'
