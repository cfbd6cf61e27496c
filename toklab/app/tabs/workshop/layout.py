"""The Workshop tab: make a tokenizer, see whether it is better, and take it away."""

import gradio as gr

from toklab.app.tabs.workshop import (
    add,
    extend,
    merge,
    model,
    parts,
    prune,
    publish,
    sweep,
    train,
    undertrained,
)
from toklab.app.ui.tab import Tab
from toklab.display.components import empty, intro

_STEPS = {
    "train": train.STEP,
    "sweep": sweep.STEP,
    "add": add.STEP,
    "extend": extend.STEP,
    "prune": prune.STEP,
    "merge": merge.STEP,
    "transplant": model.TRANSPLANT,
}
_HELD_OUT = (
    "With none, a step that learns from a corpus sets a tenth of it aside, and the others are "
    "measured on the UDHR. Text that was learnt from is left out."
)
_HINT = "The result appears here, and what you make joins every tab."


def build(tab: Tab) -> None:
    steps = {
        key: step for key, step in _STEPS.items() if not (step.for_owner and tab.limits.public)
    }
    tab.controls |= {"held_out": "Held-out text"}
    choices = [(step.title, key) for key, step in steps.items()]
    shown = gr.Radio(
        choices, value="train", label="Step", show_label=False, elem_id="tl-workshop-step"
    )
    panels, inputs, buttons = {}, {}, {}
    for key, step in steps.items():
        with tab.panel(visible=key == "train", elem_id=f"tl-workshop-{key}") as panels[key]:
            parts.lead(tab, step.lead)
            inputs[key] = step.form(tab)
            with gr.Row(elem_classes="tl-workshop-go"):
                inputs[key].append(parts.line("Name", "Optional"))
                buttons[key] = gr.Button(step.button, variant="primary", scale=0, min_width=170)
    tab.reveal(shown, panels)
    with gr.Accordion("Measure on other text", open=False):
        tab.view(intro(_HELD_OUT))
        held_out = tab.corpus_picker("none", label="Held-out text")

    # Steps may run at the same time, so each has its own progress and its own result.
    statuses, places, results = {}, {}, {}
    with gr.Column(elem_id="tl-workshop-result"):
        for key in steps:
            statuses[key] = tab.status()
            with gr.Column(visible=key == "train") as places[key]:
                results[key] = tab.view(empty(_HINT))
    tab.reveal(shown, places)
    to_save = publish.build(tab)
    model.build(tab, to_save, held_out)

    to_edit = inputs["add"][0]
    for key, step in steps.items():
        tab.job(
            buttons[key],
            step.work,
            [held_out, *inputs[key]],
            [results[key], to_edit, to_save],
            label=step.progress_label,
            status=statuses[key],
        )
    tab.share(step=shown)
    undertrained.build(tab)
