"""The Special tokens tab: the table of the picked tokenizers, their audit, and a repair."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.work.counting import run_on_corpus
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.numbers import count_box
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError, notice
from toklab.core.progress import Advance
from toklab.display.components import empty
from toklab.display.markup import Markup
from toklab.features.finetune.audit import view as audit_view
from toklab.features.finetune.audit.audit import audit
from toklab.features.finetune.audit.result import Audit
from toklab.features.finetune.repair import view as repair_view
from toklab.features.finetune.repair.archive import repair_into_zip
from toklab.features.finetune.repair.result import Repair
from toklab.features.finetune.special import view as special_view
from toklab.features.finetune.special.special import special_tokens
from toklab.tokenizer.chat_templates import SHIPPED
from toklab.tokenizer.loading.sources import load_all

_MOST_MARKERS = 12
_TEMPLATES = [("Its own", "own"), *((name, name) for name in SHIPPED)]


def build(tab: Tab) -> None:
    with tab.panel():
        markers = gr.Textbox(
            "<|im_end|>",
            label="Markers to try",
            info="Separate several with spaces. The last rows show how each one encodes.",
            max_lines=1,
            elem_classes="tl-chat-mono",
        )
    table = tab.view(elem_id="tl-special-table")
    tab.heading("Audit", "What would spoil a fine-tune: in the vocabulary, the template, the data.")
    with tab.panel():
        template = gr.Radio(_TEMPLATES, value="own", label="Chat template")
        with gr.Accordion("Check a chat data set", open=False):
            files = tab.files("Chat data set", elem_id="tl-special-files")
            length = count_box(
                "Maximum length in tokens",
                2048,
                placeholder="The tokenizer's own",
                elem_id="tl-special-length",
            )
    status, findings = tab.status(), tab.view(elem_id="tl-special-audit")

    tab.controls |= {"template": "Chat template", "max_length": "Maximum length in tokens"}
    tab.live(_table, [tab.picked, markers], table)
    audited = tab.result(
        _audit, [tab.picked, template, files, length], label="Auditing", status=status
    )
    tab.live(_findings, audited, findings)
    tab.share(markers=markers, audited=template, length=length.components[0])
    _build_repair(tab, template, files, length)


def _table(visitor: Visitor, names: list[str], typed: str) -> str:
    if not names:
        return empty("Add a tokenizer above to see its special tokens.")
    markers = typed.split()
    if len(markers) > _MOST_MARKERS:
        raise ToklabError(f"That is {len(markers):,} markers. Try up to {_MOST_MARKERS} at a time.")
    return special_view.html(special_tokens(visitor.sources(names), markers=markers))


def _audit(
    visitor: Visitor,
    progress: Advance,
    names: list[str],
    template: str,
    files: tuple[Path, ...],
    length: int | None,
) -> Audit | None:
    if not names:
        return None
    options: dict[str, Any] = {"template": template if template in SHIPPED else None}
    corpus = CorpusChoice(visitor.limits, "upload", files=files).read() if files else None
    if corpus is not None and length is not None:
        options["max_length"] = length
    if corpus is not None and options["template"] is None:
        names = _with_templates(visitor, names)
    if not names:
        return None
    return run_on_corpus(visitor, audit, names, corpus, progress, uploaded=True, **options)


def _with_templates(visitor: Visitor, names: list[str]) -> list[str]:
    tokenizers = load_all(visitor.sources(names)).tokenizers
    bare = [tok.name for tok in tokenizers if tok.chat_template is None]
    if bare:
        notice(
            f"No chat template: {', '.join(bare)}. "
            "Choose one above to check the data set with these too."
        )
    return [name for name in names if name not in bare]


def _findings(visitor: Visitor, result: Audit) -> Markup:
    return audit_view.html(replace(result, special=None))  # the table stands above


class _Repaired(NamedTuple):
    result: Repair
    archive: Path


def _build_repair(tab: Tab, template: Any, files: Any, length: Any) -> None:
    tab.heading("Repair", "A tokenizer that is ready to train, with the data set above mended.")
    with tab.panel():
        chosen = tab.choice("Tokenizer to repair", elem_id="tl-repair-choice")
        history = gr.Checkbox(
            label="Keep earlier turns as they were written (changes the text)", container=False
        )
        labels = gr.Checkbox(label="Give the rows input_ids and labels", container=False)
        wanted = gr.Checkbox(label="Repair it", container=False, elem_id="tl-repair-switch")
    status, report = tab.status(), tab.view(elem_id="tl-repair")
    with gr.Column(visible=False) as ready, gr.Row():
        save = gr.Button("Download the repair", variant="primary", scale=0, min_width=200)

    tab.controls |= {"labels": labels.label, "keep_history": "Keep earlier turns"}
    inputs = [wanted, chosen, template, files, length, history, labels]
    repaired = tab.result(_repair, inputs, label="Repairing", status=status)
    tab.live(_report, repaired, [report, ready])
    tab.download(save, _download_repair, repaired)


def _repair(
    visitor: Visitor,
    progress: Advance,
    wanted: bool,
    chosen: str,
    template: str,
    files: tuple[Path, ...],
    length: int | None,
    history: bool,
    labels: bool,
) -> _Repaired | None:
    if not wanted:
        return None
    corpus = CorpusChoice(visitor.limits, "upload", files=files).read() if files else None
    archive = visitor.new_folder(private=True) / "repaired.zip"
    tokenizer = visitor.tokenizer(chosen)
    options: dict[str, Any] = {
        "archive": archive,
        "template": template if template in SHIPPED else None,
        "keep_history": bool(history),
        "progress": progress,
    }
    if corpus is None:
        return _Repaired(repair_into_zip(tokenizer, None, **options), archive)
    options |= {"labels": bool(labels), "max_length": length}
    result = visitor.in_subprocess(repair_into_zip, tokenizer, corpus, **options)
    return _Repaired(result, archive)


def _report(visitor: Visitor, repaired: _Repaired) -> tuple[Markup, bool]:
    return repair_view.html(repaired.result), True


def _download_repair(visitor: Visitor, progress: Advance, repaired: _Repaired) -> Path:
    return Path(shutil.copy(repaired.archive, visitor.new_folder()))
