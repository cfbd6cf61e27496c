"""The Workshop's section on the tokens that a model barely learnt."""

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.tabs.workshop import parts
from toklab.app.ui.tab import Tab
from toklab.core.progress import Advance
from toklab.display.markup import Markup
from toklab.features import render
from toklab.features.finetune.undertrained.result import Undertrained
from toklab.features.finetune.undertrained.undertrained import undertrained
from toklab.tokenizer.tokenizer import Tokenizer


def build(tab: Tab) -> None:
    if tab.limits.public:  # a model's weights are gigabytes, which no stranger may ask for
        return
    with gr.Column(visible=False) as whole:
        tab.heading(
            "Under-trained tokens",
            "The tokens that a model barely learnt. This downloads the weights that hold its "
            "embeddings, which can be several gigabytes.",
        )
        with tab.panel(elem_id="tl-workshop-undertrained"):
            with gr.Row(elem_classes="tl-workshop-go"):
                chosen = parts.model_choice(tab, "Model to search", whole)
                button = gr.Button("Find tokens", scale=0, min_width=170)
            status = tab.status()
        found = tab.view(elem_id="tl-workshop-undertrained-result")
    tab.job(button, _find, [chosen], found, label="Reading the embeddings", status=status)


def _find(visitor: Visitor, progress: Advance, chosen: str) -> Markup:
    visitor.require_owner("Reading a model's weights")
    # In a process of its own, so that Cancel also stops the download.
    return render.html(visitor.in_subprocess(_rank, visitor.tokenizer(chosen), progress=progress))


def _rank(model: Tokenizer, progress: Advance) -> Undertrained:
    return undertrained(model)
