"""Write a model: for a tokenizer that was edited here, or with a transplanted one."""

from pathlib import Path
from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.tabs.workshop import parts
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.inputs import InputGroup
from toklab.app.ui.numbers import amount_box
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError
from toklab.core.progress import Advance
from toklab.display import outline
from toklab.display.components import section
from toklab.display.markup import Markup
from toklab.features.make.diff.result import Changes
from toklab.features.make.edit import FitModel
from toklab.features.make.embeddings import view
from toklab.features.make.run import ModelOptions, Outcome, Output, run_edit
from toklab.features.make.transplant.edit import Transplant
from toklab.tokenizer.internals import origin_of
from toklab.tokenizer.loading.sources import load
from toklab.tokenizer.tokenizer import Tokenizer


def build(tab: Tab, chosen: Any, held_out: InputGroup) -> None:
    """`chosen` is the control that names the tokenizer."""
    if tab.limits.public:
        return
    with gr.Column(visible=False) as whole:
        heading = tab.view(elem_classes="tl-heading")
        with tab.panel(elem_id="tl-workshop-model"):
            corpus = tab.corpus_picker("learnt", label="Train the new rows on")
            with gr.Row(elem_classes="tl-workshop-go"):
                output = _output_fields(tab)
                button = gr.Button("Write the model", scale=0, min_width=170)
            status, receipt = tab.status(), tab.view()
    tab.live(_offer, [tab.picked, chosen], [heading, whole])
    chosen.change(None, None, receipt, js="() => ''")
    inputs = [tab.picked, chosen, corpus, output, held_out]
    tab.job(button, write_model, inputs, receipt, label="Writing the model", status=status)


def _output_fields(tab: Tab) -> InputGroup:
    """Where a model goes, and how long its rows may train. Give the value to `_output_of`."""
    tab.controls |= {"train_minutes": "Minutes of training", "corpus": "Train the new rows on"}
    folder = parts.line("New folder", "~/models/adapted", scale=2)
    return parts.named(folder=folder, minutes=amount_box("Minutes of training", "At most 10"))


def _output_of(visitor: Visitor, typed: dict[str, Any]) -> Output:
    visitor.require_owner("Writing a model")
    if not typed["folder"].strip():
        raise ToklabError("Name a folder for the model, as in ~/models/adapted.")
    folder = Path(typed["folder"].strip()).expanduser().absolute()
    return Output(folder, model=ModelOptions(train_minutes=typed["minutes"]))


def _receipt_of(outcome: Outcome) -> Markup:
    check = outcome.result.model_check if isinstance(outcome.result, Changes) else None
    return outline.html([view.outline(check) if check else None, outline.Note(outcome.receipt)])


def _offer(visitor: Visitor, picked: list[str], chosen: str) -> tuple[Markup, bool]:
    original = _original(visitor, picked, chosen)
    if original is None:
        return Markup(), False
    lead = f"A copy of {parts.short_name(original.name)} with a row for each token of {chosen}."
    return section("Fit the model to it", None, lead=lead), True


def _original(visitor: Visitor, picked: list[str], chosen: str) -> Tokenizer | None:
    """The tokenizer that `chosen` was made from, if that came with a model."""
    if chosen not in visitor.own:
        return None
    folder = origin_of(visitor.tokenizer(chosen)).edited_from
    models = parts.with_models(visitor, picked).values()
    return next((tok for tok in models if origin_of(tok).folder == folder), None)


def write_model(
    visitor: Visitor,
    progress: Advance,
    picked: list[str],
    chosen: str,
    corpus: CorpusChoice,
    typed: dict[str, Any],
    held_out: CorpusChoice,
) -> Markup:
    output, original = _output_of(visitor, typed), _original(visitor, picked, chosen)
    if original is None:
        raise ToklabError(f"{chosen} was not made from a chosen tokenizer that has a model.")
    if corpus.kind == "learnt":
        corpus = visitor.workspace.learnt_from.get(chosen) or corpus
    # Not in a subprocess: Cancel would kill it, and leave the draft of the folder behind.
    outcome = run_edit(
        FitModel(),
        [original, visitor.tokenizer(chosen)],
        corpus.read(),
        held_out=held_out.read(),
        output=output,
        measure=False,
        progress=progress,
    )
    return _receipt_of(outcome)


def _transplant_form(tab: Tab) -> list[Any]:
    with parts.fields():
        base = parts.model_choice(tab, "Model to change", min_width=270)
        donor = tab.choice("Tokenizer to give it", position=1, min_width=270)
    corpus = tab.corpus_picker("none", label="Train the new rows on")
    with parts.fields():
        output = _output_fields(tab)
    with gr.Row(elem_classes="tl-switches"):
        keep_template = gr.Checkbox(label="Keep the model's own chat template")
    return [base, donor, corpus, output, keep_template]


def transplant(
    visitor: Visitor,
    progress: Advance,
    held_out: CorpusChoice,
    base: str | None,
    donor: str,
    corpus: CorpusChoice,
    typed: dict[str, Any],
    keep_template: bool,
    name: str,
) -> parts.Done:
    output = _output_of(visitor, typed)
    if not base:
        raise ToklabError("No chosen tokenizer comes with a model. Add a model's Hub id or folder.")
    # Not in a subprocess: Cancel would kill it, and leave the draft of the folder behind.
    outcome = run_edit(
        Transplant(keep_template),
        [visitor.tokenizer(base), visitor.tokenizer(donor)],
        corpus.read(),
        held_out=held_out.read(),
        output=output,
        measure=False,
        progress=progress,
    )
    # As written, so that later edits fit this model and not the donor.
    name = visitor.keep(load(output.folder), name.strip() or outcome.tokenizer.name)
    return _receipt_of(outcome), name, name


TRANSPLANT = parts.Step(
    title="Transplant",
    lead="Write a copy of a model that reads another tokenizer, as a draft model or a student.",
    form=_transplant_form,
    button="Transplant",
    work=transplant,
    progress_label="Transplanting",
    for_owner=True,
)
