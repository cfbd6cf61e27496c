"""The step that adds tokens and changes settings."""

from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.tabs.workshop import parts
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.numbers import count_box
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError
from toklab.core.progress import Advance
from toklab.core.tokens import TokenRange, parse_range
from toklab.features.make.add_tokens.edit import AddTokens
from toklab.features.make.add_tokens.typed import lines, parse_roles
from toklab.features.make.edit import is_unchanged
from toklab.features.make.run import run_edit
from toklab.tokenizer.chat_templates import SHIPPED

_MANY_TOKENS = 5_000  # more would hold up other people's typing, and so go to another process
_PRESETS = [
    ("ChatML", "chatml"),
    ("Fill in the middle", "fim"),
    ("Role tokens", "roles"),
    ("Fish Speech", "fish"),
]
_SIDES = [("As it is", ""), ("Left", "left"), ("Right", "right")]


def _form(tab: Tab) -> list[Any]:
    tab.controls |= {"add_tokens": "Add tokens"}
    chosen = tab.choice("Tokenizer to edit", info="Each Apply starts from this one again.")
    with parts.fields("tl-workshop-code"):
        special = _box("Special tokens", "<|tool_call|>")
        ordinary = _box("Ordinary tokens", "mitochondria")
        roles = _box("Roles", "pad=<pad>\nuser=<user>")
    presets = gr.CheckboxGroup(_PRESETS, label="Presets")
    with gr.Accordion("Chat template, padding and length", open=False):
        with gr.Row(elem_classes="tl-workshop-code"):
            template = _box("Chat template", f"{', '.join(SHIPPED)}, or Jinja source")
        with parts.fields():
            padding = parts.menu("Padding side", _SIDES)
            truncation = parts.menu("Truncation side", _SIDES)
            length = count_box("Maximum length", placeholder="As it is")
    edits = parts.named(
        special_tokens=special,
        tokens=ordinary,
        roles=roles,
        presets=presets,
        chat_template=template,
        padding_side=padding,
        truncation_side=truncation,
        model_max_length=length,
    )
    return [chosen, edits]


def _box(label: str, example: str) -> Any:
    return gr.Textbox(label=label, placeholder=example, lines=3, max_lines=12, min_width=220)


def add(
    visitor: Visitor,
    progress: Advance,
    held_out: CorpusChoice,
    chosen: str,
    typed: dict[str, Any],
    name: str,
) -> parts.Done:
    base = visitor.tokenizer(chosen)
    edit = AddTokens(
        tokens=lines(typed["tokens"]),
        special_tokens=[token.strip() for token in lines(typed["special_tokens"])],
        presets=typed["presets"] or (),
        roles=parse_roles(lines(typed["roles"])),
        chat_template=_template(typed["chat_template"]),
        padding_side=typed["padding_side"] or None,
        truncation_side=typed["truncation_side"] or None,
        model_max_length=typed["model_max_length"],
    )
    tokens = map(parse_range, [*edit.special_tokens, *edit.tokens])
    count = sum(len(token) if isinstance(token, TokenRange) else 1 for token in tokens)
    parts.check_room(visitor, base.vocab_size + count)
    if count > _MANY_TOKENS or held_out.is_users:
        outcome = parts.run(visitor, progress, edit, [base], None, held_out)
    else:
        outcome = run_edit(edit, [base], held_out=held_out.read(), progress=progress)
    if is_unchanged(base, outcome.tokenizer):
        raise ToklabError(
            f"That changes nothing. Name a token, a preset or a setting that {base.name} lacks."
        )
    usual = parts.short_name(base.name).partition(" edited")[0] + " edited"
    report, _, name = parts.keep(visitor, outcome, name.strip() or usual)
    return report, chosen, name  # so that a corrected form replaces its mistake


def _template(typed: str) -> str | None:
    """The whitespace around a name means nothing. That around Jinja source is rendered."""
    if typed.strip() in SHIPPED:
        return typed.strip()
    return typed if typed.strip() else None


STEP = parts.Step(
    title="Add tokens",
    lead="Existing ids stay. Write one token a line; <|code:{i}|>*1024 is a numbered range.",
    form=_form,
    button="Apply",
    work=add,
    progress_label="Adding",
)
