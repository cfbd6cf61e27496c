"""The Special tokens tab: the picked tokenizers' roles and markers, side by side."""

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError
from toklab.display.components import empty
from toklab.display.markup import Markup
from toklab.features import render
from toklab.features.finetune.special.special import special_tokens

_MOST_MARKERS = 12


def build(tab: Tab) -> None:
    table = tab.view(elem_id="tl-special-table")
    with tab.panel():
        markers = gr.Textbox(
            "<|im_end|>",
            label="Markers to try",
            info="Separate several with spaces. The table's last rows show how each one encodes.",
            max_lines=1,
            elem_classes="tl-chat-mono",
        )
    tab.live(_table, [tab.picked, markers], table)
    tab.share(markers=markers)


def _table(visitor: Visitor, sources: list[str], typed: str) -> Markup:
    if not sources:
        return empty("Add a tokenizer above to see its special tokens.")
    markers = typed.split()
    if len(markers) > _MOST_MARKERS:
        raise ToklabError(f"That is {len(markers):,} markers. Try up to {_MOST_MARKERS} at a time.")
    return render.html(special_tokens(visitor.sources(sources), markers=markers))
