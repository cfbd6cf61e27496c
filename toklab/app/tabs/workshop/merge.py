"""The step that makes one tokenizer of several."""

from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.tabs.workshop import parts
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError
from toklab.core.progress import Advance
from toklab.features.make.merge.edit import MergeTokenizers
from toklab.features.make.merge.merge import load_inputs

_SOURCES = [("Union", "union"), ("The base's", "base"), ("The last one's", "last")]


def _form(tab: Tab) -> list[Any]:
    chosen = tab.choice("Tokenizers to merge", multiple=True)
    return [chosen, gr.Radio(_SOURCES, value="union", label="Vocabulary")]


def merge(
    visitor: Visitor,
    progress: Advance,
    held_out: CorpusChoice,
    chosen: list[str],
    source: str,
    name: str,
) -> parts.Done:
    if len(chosen or ()) < 2:
        raise ToklabError("A merge takes two or more tokenizers. Choose another.")
    inputs = load_inputs(visitor.sources(chosen))
    parts.check_room(visitor, inputs[0].vocab_size)
    edit = MergeTokenizers(inputs[-1].name if source == "last" else source)
    outcome = parts.run(visitor, progress, edit, inputs, None, held_out)
    return parts.keep(visitor, outcome, name.strip() or None)


STEP = parts.Step(
    title="Merge",
    lead="One tokenizer for a merge of models. A union keeps the ids of the first, the base.",
    form=_form,
    button="Merge",
    work=merge,
    progress_label="Merging",
)
