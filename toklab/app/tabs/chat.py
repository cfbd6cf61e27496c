"""The Chat tab: edit a conversation, and see what each model is given."""

import json
from functools import partial
from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.work.outcome import attempt
from toklab.app.tabs.chat_examples import EXAMPLES, STARTER
from toklab.app.ui.buttons import action_button, example_buttons
from toklab.app.ui.tab import Tab
from toklab.conversations.reader import parse_conversation, parse_json, parse_tools
from toklab.conversations.sandbox.processes import warm_up
from toklab.core.errors import ToklabError, notice, unknown_choice
from toklab.display.components import empty, note
from toklab.display.markup import Markup, join, tag
from toklab.features.finetune.chat import view
from toklab.features.finetune.chat.chat import TemplateError, chat
from toklab.features.finetune.chat.loader import conversation_mismatch
from toklab.tokenizer.chat_templates import SHIPPED, is_jinja
from toklab.tokenizer.internals import engine_of, settings_of
from toklab.tokenizer.loading.sources import load_all
from toklab.tokenizer.tokenizer import Tokenizer

_OWN, _EDITED = "own", "edited"
_TEMPLATES = [("Its own", _OWN), *((name, name) for name in SHIPPED), ("Editor", _EDITED)]
_ENDINGS = [("As it is", "plain"), ("Generation prompt", "prompt"), ("Continue", "continue")]
_NO_JINJA = "The template in the editor has no Jinja: it needs {{ … }} or {% … %}."
_CHOOSE_KEPT = """() => requestAnimationFrame(() =>
    toklabApp.choose(document.querySelector("#tl-chat-kept [data-kept]")?.dataset.kept))"""
_NAME_START = 100  # a kept name may be cut short, or end in a number
_AROUND = 2  # lines shown on either side of an error


def build(tab: Tab) -> None:
    tab.controls |= {
        "safe": "Safe mode",
        "variables": "Template variables",
        "template": "Templates",
    }
    with gr.Row(elem_id="tl-chat-controls"):
        with tab.panel(scale=3, min_width=300):
            messages = gr.HTML(
                _json(next(iter(EXAMPLES.values()))[0]),
                html_template='<div class="toklab tl-messages"></div>',
                js_on_load="toklabApp.messages(element, props, watch)",
                apply_default_css=False,
                label="Conversation",
                elem_id="tl-chat-messages",
            )
            examples = tab.view(_example_buttons(), elem_id="tl-chat-examples")
        with tab.panel(scale=2, min_width=300):
            templates = gr.CheckboxGroup(
                _TEMPLATES,
                value=_opening_templates(tab),
                label="Templates",
                elem_id="tl-chat-templates",
            )
            ending = gr.Radio(_ENDINGS, value="plain", label="Ending")
            safe = gr.Checkbox(
                label="Safe mode: special tokens in messages stay text", container=False
            )
            with gr.Accordion("Tools and variables", open=False) as extras:
                tools = _code("Tool definitions (JSON)", "json", "tl-chat-tools", lines=3)
                variables = gr.Textbox(
                    label="Template variables (JSON)",
                    placeholder='{"enable_thinking": false}',
                    elem_classes="tl-chat-mono",
                )
    with tab.panel(visible=False) as editor:
        with gr.Row(elem_classes="tl-chat-editing"):
            start = gr.Dropdown(
                list(SHIPPED), value=None, label="Template to copy", allow_custom_value=True
            )
            load = gr.Button("Copy into the editor", scale=0, min_width=190)
        source = _code("Template (Jinja)", "jinja2", "tl-chat-source", lines=6, value=STARTER)
        fault = tab.view(elem_id="tl-chat-fault")
        with gr.Row(elem_classes="tl-chat-editing"):
            receiver = tab.choice("Tokenizer to keep it on")
            keep = gr.Button("Keep this template", scale=0, min_width=190)
        kept = tab.view(elem_id="tl-chat-kept")
    result = tab.view(empty("Rendering…"), elem_id="tl-chat-result")

    examples.click(
        None,
        None,
        [messages, tools, extras],
        js="""() => {
            const [messages, tools] = JSON.parse(toklabApp.action.example);
            return [messages, tools, {__type__: "update", open: Boolean(tools)}];
        }""",
    )
    result.click(
        None,
        templates,
        templates,
        js="(chosen) => [[...new Set([...chosen, toklabApp.action.template])]]",
    )
    tab.reveal(templates, {_EDITED: editor})
    inputs = [tab.picked, messages, tools, variables, templates, source, ending, safe]
    tab.live(_update, inputs, [result, fault])
    tab.live(_offer_starts, [tab.picked, start], start)
    tab.on(load.click, _starting_source, [tab.picked, start], source, errors=fault)
    tab.on(keep.click, _keep_template, [receiver, source], kept, errors=kept)
    kept.change(None, js=_CHOOSE_KEPT)
    # The editor's source is not shared: opening a link must not run a program that it carries.
    tab.share(messages=messages, tools=tools, variables=variables)
    tab.share(templates=templates, ending=ending, safe=safe)
    warm_up()
    if tab.limits.public:
        _open_in_transformers(tab)


def _open_in_transformers(tab: Tab) -> None:
    """Each rendering is checked against AutoTokenizer, whose first use takes many seconds.

    They pass before the server opens, so that no visitor waits for them.
    """
    for name in tab.site.opening:
        attempt(partial(conversation_mismatch, tab.site.workspaces.store.offered[name], "Hello"))


def _opening_templates(tab: Tab) -> list[str]:
    """The tab opens with at least two renderings to compare."""
    offered = tab.site.workspaces.store.offered
    with_own = [name for name in tab.site.opening if offered[name].chat_template]
    if len(with_own) >= 2:
        return [_OWN]
    return [_OWN, "chatml"] if with_own else ["chatml", "plain"]


def _code(label: str, language: str, name: str, *, lines: int, value: str = "") -> Any:
    most = lines * 5 // 2
    return gr.Code(
        value,
        language=language,
        label=label,
        lines=lines,
        max_lines=most,
        wrap_lines=True,
        interactive=True,
        buttons=["copy"],
        elem_id=name,
    )


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) if value else ""


def _example_buttons() -> Markup:
    return example_buttons(
        {name: [_json(messages), _json(tools)] for name, (messages, tools) in EXAMPLES.items()}
    )


def _update(
    visitor: Visitor,
    names: list[str],
    typed: str,
    tools: str,
    variables: str,
    templates: list[str],
    source: str,
    ending: str,
    safe: bool,
) -> tuple[str, str]:
    if not names:
        return empty("Add a tokenizer above to see what its model is given."), ""
    if not templates:
        return empty("Choose at least one template."), ""
    messages, own_tools = parse_conversation(str(typed or ""), "The conversation")
    boxed_tools = parse_tools(tools, "The tool definitions")
    if own_tools and boxed_tools and own_tools != boxed_tools:
        notice(
            "The conversation has its own tools, so those under “Tools and variables” are not used."
        )
    if not messages:
        return empty("Add a message to see how it is rendered."), ""
    if _EDITED in templates and not is_jinja(source):
        raise ToklabError(_NO_JINJA)
    sources = {_OWN: None, _EDITED: source, **SHIPPED}
    try:
        result = chat(
            visitor.sources(names),
            messages,
            own_tools or boxed_tools,
            {name: sources[name] for name in sources if name in templates},
            ending == "prompt",
            continue_final_message=ending == "continue",
            safe=bool(safe),
            variables=parse_json(variables, "The template variables"),
        )
    except TemplateError as error:
        if _EDITED not in templates or error.source != source:
            raise
        return "", _fault(source, str(error), error.line)
    failed = [each for each in result if each.template == _EDITED and each.error]
    fault = _fault(source, failed[0].error or "", failed[0].error_line) if failed else ""
    offer = _offer(templates) if any(not rendering.template for rendering in result) else ""
    return view.html(result, offer=offer), fault


def _offer(ticked: list[str]) -> Markup:
    others = [name for name in SHIPPED if name not in ticked]
    return join(action_button(f"Try {name}", "template", data_template=name) for name in others)


def _fault(source: str, message: str, line: int | None) -> Markup:
    lines = list(enumerate(source.split("\n"), 1))
    near = lines[max(line - 1 - _AROUND, 0) : line + _AROUND] if line else []
    rows = [
        tag(
            "div",
            tag("b", number),
            " ",
            tag("span", text[:400]),
            class_="tl-chat-at" if number == line else None,
        )
        for number, text in near
    ]
    return join(
        [note(message, "error"), tag("div", rows, class_="tl-chat-lines") if rows else None]
    )


def _starts(visitor: Visitor, names: list[str]) -> dict[str, str]:
    try:
        tokenizers = load_all(visitor.sources(names)).tokenizers
    except ToklabError:
        tokenizers = []
    own = {
        tok.name if name == "default" else f"{tok.name} ({name})": source
        for tok in tokenizers
        for name, source in settings_of(tok).chat_templates.items()
    }
    return {**own, **SHIPPED}


def _offer_starts(visitor: Visitor, names: list[str], chosen: str | None) -> Any:
    starts = list(_starts(visitor, names))
    return gr.update(choices=starts, value=chosen or starts[0])


def _starting_source(visitor: Visitor, names: list[str], start: str) -> str:
    starts = _starts(visitor, names)
    if start not in starts:
        raise unknown_choice("template", start, starts)
    return starts[start]


def _keep_template(visitor: Visitor, chosen: str, source: str) -> Markup:
    if not is_jinja(source):
        raise ToklabError(_NO_JINJA)
    tokenizer = visitor.tokenizer(chosen)
    edited, wanted = tokenizer.with_chat_template(source), f"{tokenizer.name} + template"
    name = _kept_before(visitor, edited, wanted) or visitor.keep(edited, wanted)
    said = note(f"Kept as “{visitor.label(name)}”, and chosen in Fine-tune and for saving.", "good")
    return tag("div", said, data_kept=name)


def _kept_before(visitor: Visitor, edited: Tokenizer, wanted: str) -> str | None:
    """The same edit from an earlier press, as a double click makes. It is picked again."""
    for name in visitor.own:
        if not name.startswith(wanted[:_NAME_START]):
            continue
        own = visitor.tokenizer(name)
        same_ids = engine_of(own).fingerprint == engine_of(edited).fingerprint
        if same_ids and settings_of(own) == settings_of(edited):
            visitor.kept.append(name)
            return name
    return None
