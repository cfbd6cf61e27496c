"""The step that trains many candidates and keeps the one that it recommends."""

from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.tabs.workshop import parts
from toklab.app.tabs.workshop.train import MODELS, PATTERNS, check_patterns
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.numbers import amount_box, count_box
from toklab.app.ui.tab import Tab
from toklab.core.progress import Advance
from toklab.features import render
from toklab.features.make.sweep import sweep as sweeping
from toklab.features.make.sweep.typed import parse_sizes

_MIXES = [("As it is", "natural"), ("Equal bytes", "equal"), ("Parity", "parity")]


def _form(tab: Tab) -> list[Any]:
    tab.controls |= {
        "models": "Algorithms",
        "sizes": "Sizes",
        "patterns": "Split patterns",
        "mixes": "Language mixes",
        "width": "Width of the model",
        "layers": "Layers",
    }
    corpus = tab.corpus_picker("upload", label="Learn from")
    with parts.fields():
        models = gr.CheckboxGroup(
            MODELS, value=list(sweeping.MODELS), label="Algorithms", min_width=270
        )
        mixes = gr.CheckboxGroup(_MIXES, value=["natural"], label="Language mixes", min_width=270)
    patterns = gr.CheckboxGroup(PATTERNS, value=["o200k"], label="Split patterns")
    with parts.fields():
        sizes = parts.line("Sizes", "8k, 16k", value="4k, 8k, 16k, 32k")
        width, layers = count_box("Width of the model", 2048), count_box("Layers", 24)
        sample = amount_box("Sample in MB", "All the text")
    options = parts.named(
        models=models,
        mixes=mixes,
        patterns=patterns,
        sizes=sizes,
        width=width,
        layers=layers,
        sample_mb=sample,
    )
    return [corpus, options, tab.choice("Measure beside", multiple=True)]


def sweep(
    visitor: Visitor,
    progress: Advance,
    held_out: CorpusChoice,
    corpus: CorpusChoice,
    typed: dict[str, Any],
    beside: list[str],
    name: str,
) -> parts.Done:
    sizes = parse_sizes([typed["sizes"]])
    parts.check_room(visitor, max(sizes, default=0))
    check_patterns(visitor, typed["patterns"] or [])
    existing = visitor.sources(beside) if beside else {}
    result = visitor.in_subprocess(
        sweeping.sweep,
        corpus.read(),
        against={label: load() for label, load in existing.items()},
        held_out=held_out.read(),
        progress=progress,
        **typed | {"sizes": sizes},
    )
    if result.recommended is None:
        return render.html(result), gr.skip(), gr.skip()
    name = visitor.keep(result.tokenizer, name.strip() or None)
    return render.html(result), name, name


STEP = parts.Step(
    title="Sweep",
    lead="Train every combination, and keep the one that is best for your corpus and model.",
    form=_form,
    button="Run the sweep",
    work=sweep,
    progress_label="Sweeping",
)
