"""The Fine-tune tab: audit one tokenizer with a chat data set, repair both, and download them."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.work.counting import run_on_corpus
from toklab.app.ui import corpora
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.inputs import InputGroup, Inputs, label_of
from toklab.app.ui.numbers import count_box
from toklab.app.ui.tab import Tab
from toklab.core.progress import Advance
from toklab.corpus import Corpus
from toklab.display.markup import Markup
from toklab.features import render
from toklab.features.finetune.audit.audit import audit
from toklab.features.finetune.audit.result import Audit
from toklab.features.finetune.repair.archive import repair_into_zip
from toklab.features.finetune.repair.result import Repair
from toklab.tokenizer.chat_templates import SHIPPED

_TEMPLATES = [("Its own", "own"), *((name, name) for name in SHIPPED)]


class _Setup(NamedTuple):
    """What is to be trained, and on what."""

    source: str
    template: str
    data: CorpusChoice
    max_length: int | None

    def corpus(self) -> Corpus | None:
        return None if self.data.is_pending else self.data.read()

    def options(self) -> dict[str, Any]:
        return {
            "template": self.template if self.template in SHIPPED else None,
            "max_length": None if self.data.is_pending else self.max_length,
        }


class _Repaired(NamedTuple):
    result: Repair
    archive: Path


def build(tab: Tab) -> None:
    setup = _build_setup(tab)
    name = label_of(setup.components[0])
    tab.heading("Findings", "What would spoil the fine-tune: in the tokenizer, template or data.")
    audited = tab.result(_audit, setup, label="Auditing")
    tab.live(_findings, [audited, name], tab.view(elem_id="tl-finetune-findings"))
    _build_repair(tab, setup, name)


def _build_setup(tab: Tab) -> InputGroup:
    with tab.panel():
        with gr.Row(elem_classes="tl-controls"):
            chosen = tab.choice(
                "Tokenizer to fine-tune", position=_first_with_template(tab), follows_edits=True
            )
            template = gr.Radio(_TEMPLATES, value="own", label="Chat template")
            length = count_box(
                "Maximum length in tokens", placeholder="None: Repair keeps long rows"
            )
        data = corpora.build_for_chats(tab, link="chats")
    tab.controls |= {"template": "Chat template", "max_length": "Maximum length in tokens"}
    tab.share(tuned=chosen, audited=template, length=length.components[0])
    inputs = Inputs([chosen, template, data, length])
    return InputGroup(inputs.components, lambda visitor, *raw: _Setup(*inputs.values(visitor, raw)))


def _first_with_template(tab: Tab) -> int:
    offered = tab.site.workspaces.store.offered
    return next((n for n, name in enumerate(tab.site.opening) if offered[name].chat_template), 0)


def _build_repair(tab: Tab, setup: InputGroup, name: InputGroup) -> None:
    with gr.Row(elem_id="tl-finetune-repair-bar"):
        start = gr.Button("Repair", variant="primary", scale=0, min_width=140)
        save = gr.Button("Download the repair", scale=0, min_width=200)
        history = gr.Checkbox(
            label="Keep earlier turns as they were written (changes the text)", container=False
        )
        labels = gr.Checkbox(label="Give the rows input_ids and labels", container=False)
    tab.controls |= {"labels": labels.label, "keep_history": "Keep earlier turns"}
    repaired = tab.result(_repair, [setup, history, labels], label="Repairing", button=start)
    tab.live(_report, [repaired, name], tab.view(elem_id="tl-finetune-repair"))
    tab.download(save, _download, repaired)


def _audit(visitor: Visitor, progress: Advance, setup: _Setup) -> Audit:
    visitor.tokenizer(setup.source)  # says so if none is chosen
    corpus = setup.corpus()
    return run_on_corpus(
        visitor, audit, [setup.source], corpus, progress, uploaded=True, **setup.options()
    )


def _findings(visitor: Visitor, result: Audit, name: str) -> Markup:
    """The table of special tokens is left to its own tab."""
    audited = tuple(replace(each, name=name) for each in result.tokenizers)
    return render.html(replace(result, tokenizers=audited, special=None))


def _repair(
    visitor: Visitor, progress: Advance, setup: _Setup, history: bool, labels: bool
) -> _Repaired:
    tokenizer, corpus = visitor.tokenizer(setup.source), setup.corpus()
    archive = visitor.new_folder(private=True) / "repaired.zip"
    options = setup.options()
    options.update(archive=archive, keep_history=history, labels=labels)
    if corpus is None:
        result = repair_into_zip(tokenizer, None, progress=progress, **options)
    else:
        result = visitor.in_subprocess(
            repair_into_zip, tokenizer, corpus, progress=progress, **options
        )
    return _Repaired(result, archive)


def _report(visitor: Visitor, repaired: _Repaired, name: str) -> Markup:
    return render.html(replace(repaired.result, name=name))


def _download(visitor: Visitor, progress: Advance, repaired: _Repaired) -> Path:
    return Path(shutil.copy(repaired.archive, visitor.new_folder()))
