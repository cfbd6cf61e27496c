"""Write a model for a tokenizer that was made here. Only on the visitor's own machine."""

from pathlib import Path
from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.tabs.workshop import parts
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.inputs import InputGroup
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError
from toklab.core.progress import Advance
from toklab.display.components import note
from toklab.display.markup import Markup
from toklab.features.make.edit import model_of
from toklab.features.make.embeddings import view
from toklab.features.make.embeddings.evaluation import check_model, require_checkable
from toklab.features.make.embeddings.resize import resize_embeddings

_TITLE = "Fit a model to it"
_CHECK = "Give bits per byte before and after, on the held-out text (needs PyTorch)"


def build(tab: Tab, chosen: Any, held_out: InputGroup) -> None:
    """`chosen` is the control that names the tokenizer."""
    if tab.limits.public:
        tab.heading(_TITLE, "To resize a model's weights as well, run toklab on your own machine.")
        return
    tab.heading(_TITLE, "A copy of a model with a row for each token of the tokenizer to save.")
    with tab.panel(elem_id="tl-workshop-model"):
        with gr.Row(elem_classes="tl-workshop-go"):
            source = tab.choice("The model of", own=False)
            folder = parts.line("New folder", "~/models/adapted")
            button = gr.Button("Write the model", scale=0, min_width=170)
        with gr.Row(elem_classes="tl-switches"):
            check = gr.Checkbox(label=_CHECK)
        status, receipt = tab.status(), tab.view()
    inputs = [chosen, source, folder, check, held_out]
    tab.job(button, write_model, inputs, receipt, label="Writing the model", status=status)


def write_model(
    visitor: Visitor,
    progress: Advance,
    chosen: str,
    source: str,
    folder: str,
    check: bool,
    held_out: CorpusChoice,
) -> Markup:
    assert not visitor.limits.public, "a public server writes to no folder that a visitor names"
    if not folder.strip():
        raise ToklabError("Name a folder for the model, as in ~/models/adapted.")
    corpus = held_out.read() if check else None
    if check and corpus is None:
        raise ToklabError("Bits per byte need a text. Choose one under “Measure on other text”.")
    tok, model = visitor.tokenizer(chosen), model_of(visitor.tokenizer(source))
    if check:
        require_checkable(model)
    output = Path(folder.strip()).expanduser().absolute()
    # Not in a subprocess: Cancel would kill it, and leave the draft of the folder behind.
    receipt = note(str(resize_embeddings(model, tok, output, progress=progress)), "good")
    if not check:
        return receipt
    visitor.preview(receipt)
    try:
        checked = visitor.in_subprocess(check_model, model, output, corpus, progress=progress)
    except ToklabError as error:
        raise ToklabError(f"The model is in {output}, but it was not checked. ", error) from error
    return receipt + view.html(checked)
