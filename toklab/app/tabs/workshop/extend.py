"""The step that continues a BPE tokenizer's training."""

from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.tabs.workshop import parts
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.numbers import count_box
from toklab.app.ui.tab import Tab
from toklab.core.progress import Advance
from toklab.features.make.extend.edit import Extend


def _form(tab: Tab) -> list[Any]:
    tab.controls |= {"new_tokens": "New tokens", "join_marks": "Join marks", "extend": "Extend"}
    with parts.fields():
        chosen = tab.choice("Tokenizer to extend", scale=2, min_width=270)
        new_tokens, least = count_box("New tokens", 2_000), count_box("Minimum frequency", 2)
    with gr.Row(elem_classes="tl-switches"):
        join_marks = gr.Checkbox(
            label="Join marks: let tokens span the vowel signs of Hindi or Thai"
        )
    corpus = tab.corpus_picker("upload", label="Learn from")
    options = parts.named(new_tokens=new_tokens, min_frequency=least, join_marks=join_marks)
    return [chosen, corpus, options]


def extend(
    visitor: Visitor,
    progress: Advance,
    held_out: CorpusChoice,
    chosen: str,
    corpus: CorpusChoice,
    options: dict[str, Any],
    name: str,
) -> parts.Done:
    base = visitor.tokenizer(chosen)
    parts.check_room(visitor, base.vocab_size + options["new_tokens"])
    outcome = parts.run(visitor, progress, Extend(**options), [base], corpus, held_out)
    name = name.strip() or parts.short_name(outcome.tokenizer.name)
    return parts.keep(visitor, outcome, name, corpus)


STEP = parts.Step(
    title="Extend",
    lead="Continue a BPE tokenizer's training, and see what fewer or more new tokens would save.",
    form=_form,
    button="Extend",
    work=extend,
    progress_label="Extending",
)
