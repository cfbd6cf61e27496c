"""Make a tokenizer, its chat template and a data set ready for a fine-tune."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from toklab.conversations.checks import rendering as checks
from toklab.conversations.reader import template_variables
from toklab.conversations.renderer import Renderers, no_template, refusal_text
from toklab.conversations.sandbox.client import TimeBudget
from toklab.conversations.sandbox.processes import warm_up
from toklab.conversations.sandbox.protocol import Refusal
from toklab.conversations.template.probes import probe_conversation
from toklab.conversations.template.profile import profile
from toklab.core.errors import ToklabError
from toklab.core.files import check_not_inputs, new_file
from toklab.core.findings import Finding
from toklab.core.messages import Option
from toklab.core.progress import Progress
from toklab.corpus import Corpus, files_of, read_corpus
from toklab.features.finetune.audit.audit import audit_tokenizer, check_max_length
from toklab.features.finetune.audit.model_files import model_rows, wrong_ids
from toklab.features.finetune.audit.problems import dataset_findings
from toklab.features.finetune.audit.reading import batches
from toklab.features.finetune.chat.stops import configured_stops
from toklab.features.finetune.repair.result import Change, Repair, RepairedRows
from toklab.features.finetune.repair.rows import RowRepair
from toklab.features.finetune.repair.template import TemplateRepair
from toklab.features.finetune.repair.tokens import TokenRepair
from toklab.model.configs import aligned_configs, config_changes
from toklab.tokenizer.chat_templates import TemplateSource
from toklab.tokenizer.internals import edited, engine_of, origin_of, settings_of
from toklab.tokenizer.loading.sources import load
from toklab.tokenizer.tokenizer import Tokenizer

DATA_OUTPUT = Option("data_output")
_TEMPLATE_SET = "Set the chat template."  # as `with_chat_template` puts it in the history
_MENDED_BY_SAVING = ("baked-truncation", "baked-dropout")


def repair(
    tokenizer: Any,
    corpus: Any = None,
    *,
    template: TemplateSource | None = None,
    keep_history: bool = False,
    data_output: str | os.PathLike[str] | None = None,
    labels: bool = False,
    max_length: int | None = None,
    variables: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    progress: Progress = True,
) -> Repair:
    """Return a tokenizer that is ready to train, with what was changed and what remains.

    The template gets `{% generation %}` tags, proved on probes and on the `corpus` to leave its
    text as it is. Missing markers, EOS and pad are set, as are a decoder and the post-processor's
    ids. A template that is new to the model gets a missing BOS. `template` and `variables` are as
    in `chat`. `keep_history` has earlier replies written as they were when last, which changes the
    text. `data_output` names a JSON Lines file for the rows, mended or dropped; with `labels` they
    get `input_ids` and `labels`, and with `max_length` longer ones are dropped.

    >>> fixed = repair("bytes", template="chatml")
    >>> fixed.tokenizer.roles["eos_token"], fixed.settings
    ('<|im_end|>', {'assistant_only_loss': True})
    """
    _check_options(corpus, data_output, labels, max_length)
    extra = template_variables(variables)
    dataset = None if corpus is None else read_corpus(corpus)
    destination = None if data_output is None else Path(data_output).expanduser()
    if destination is not None and dataset is not None:
        check_not_inputs([destination], files_of(dataset))
    warm_up()
    original = load(tokenizer)
    chosen = _with_template(original, template)
    changes = [Change("template", "Set the one that was given.")] if chosen is not original else []

    tokens = TokenRepair(_checked(Renderers.choose(chosen, None, extra)))
    renderers = Renderers.choose(tokens.tokenizer, None, extra)
    # A model may have been tuned on its own template as it is, without BOS.
    is_new = template is not None or _TEMPLATE_SET in origin_of(original).history
    templates = {
        name: TemplateRepair(renderer, keep_history=keep_history, add_bos=is_new)
        for name, renderer in (("default", renderers.default), ("tool_use", renderers.tool_use))
        if renderer is not None
    }
    rows, forms = None, Counter[str]()
    if dataset is not None:
        with new_file(destination, overwrite=overwrite) if destination else nullcontext() as file:
            repairing = RowRepair(_untagged(tokens.tokenizer, templates), max_length, file, labels)
            _feed(repairing, templates, dataset, progress)
        output = str(destination) if destination else None
        audited = repairing.tally.result(dataset.name)
        rows = RepairedRows(repairing.rows, output, audited, tuple(repairing.changes))
        forms = repairing.forms

    repaired = _with_sources(tokens.tokenizer, templates)
    stops = tokens.stop_tokens
    changes += [change for each in templates.values() for change in each.changes()]
    changes += tokens.changes
    changes += [Change(*line.split(": ", 1)) for line in config_changes(repaired, stops)]
    resize_to = _rows_needed(original, repaired)
    findings = [
        *(problem for each in templates.values() for problem in each.problems),
        *_resizing(repaired, resize_to),
        *_mixed_forms(forms, labels),
        *(dataset_findings(rows.audit) if rows else ()),
        *(
            replace(finding, remedy="Correct or remove these ids in the saved files.")
            for finding in wrong_ids(repaired, aligned_configs(repaired, stops))
        ),
        *_remaining(Renderers.choose(repaired, None, extra)),
    ]
    is_tagged = bool(templates) and all(each.final.tagged for each in templates.values())
    result = Repair(
        name=original.name,
        changes=tuple(changes),
        findings=checks.gravest_of_each(findings),
        settings=_trainer_settings(is_tagged, rows, forms, labels),
        trainer="DPO" if "chosen" in forms else "SFT",
        stop_tokens=stops,
        resize_to=resize_to,
        template_diff="\n".join(filter(None, (t.source_diff() for t in templates.values()))),
        text_diff="\n".join(filter(None, (t.text_diff() for t in templates.values()))),
        dataset=rows,
    )
    vars(result)["_tokenizer"] = repaired
    return result


def _check_options(corpus: Any, data_output: Any, labels: bool, max_length: Any) -> None:
    check_max_length(max_length, corpus)
    if data_output is not None and corpus is None:
        raise ToklabError(
            "There is no data set to write. Name one, or leave out ", DATA_OUTPUT, "."
        )
    if labels and data_output is None:
        raise ToklabError("Labels are written with the rows. Name a file with ", DATA_OUTPUT, ".")
    if data_output is not None and Path(data_output).suffix.lower() != ".jsonl":
        raise ToklabError(
            f"The rows are written as JSON Lines, so {data_output} must end in .jsonl."
        )


def _with_template(tokenizer: Tokenizer, template: TemplateSource | None) -> Tokenizer:
    """A template that is given serves every row, with tools or without."""
    if template is None:
        return tokenizer
    chosen = Renderers.choose(tokenizer, template, {}).default
    assert chosen is not None
    settings = settings_of(tokenizer)
    own = {name: text for name, text in settings.chat_templates.items() if name != "tool_use"}
    settings = replace(settings, chat_templates=own | {"default": chosen.source})
    if settings == settings_of(tokenizer):
        return tokenizer
    return edited(tokenizer, _TEMPLATE_SET, settings=settings)


def _checked(renderers: Renderers) -> Renderers:
    for renderer in filter(None, [renderers.default, renderers.tool_use]):
        [outcome] = renderer.render([probe_conversation()])
        if isinstance(outcome, Refusal) and outcome.cause != "raised":
            raise ToklabError(f"{refusal_text(outcome)} {checks.remedy_for(outcome)}")
    return renderers


def _untagged(tokenizer: Tokenizer, templates: Mapping[str, TemplateRepair]) -> Renderers:
    """The rows are checked without the new tags, so that their labels do not depend on them."""
    bases = {name: each.base for name, each in templates.items()}
    return Renderers(tokenizer, bases.get("default"), bases.get("tool_use"))


def _feed(
    rows: RowRepair, templates: Mapping[str, TemplateRepair], corpus: Corpus, progress: Progress
) -> None:
    for batch in batches(corpus, progress, "Repairing"):
        by_template: dict[str, list[Any]] = {"default": [], "tool_use": []}
        for row in rows.add(batch):
            if row.conversation and row.conversation.templated:
                has_own = row.conversation.tools and "tool_use" in templates
                by_template["tool_use" if has_own else "default"].append(row)
        for name, template in templates.items():
            template.prove_on(by_template[name])


def _with_sources(tokenizer: Tokenizer, templates: Mapping[str, TemplateRepair]) -> Tokenizer:
    changed = {name: each.final.source for name, each in templates.items() if each.source_diff()}
    if not changed:
        return tokenizer
    settings = settings_of(tokenizer)
    settings = replace(settings, chat_templates={**settings.chat_templates, **changed})
    return edited(tokenizer, "Repaired the chat template for training.", settings=settings)


def _rows_needed(original: Tokenizer, repaired: Tokenizer) -> int | None:
    rows = model_rows(original) or original.vocab_size
    return repaired.vocab_size if repaired.vocab_size > rows else None


def _resizing(tokenizer: Tokenizer, needed: int | None) -> Iterator[Finding]:
    if needed is None:
        return
    rows = model_rows(tokenizer)
    has = f"the model has {rows:,}" if rows else "a model made for it as it was may have fewer"
    yield Finding(
        "needs-resize",
        "warning",
        f"The embeddings must be resized: the tokenizer needs {needed:,} rows, and {has}.",
        f"model.resize_token_embeddings({needed})",
        "Resize them before training, and train the new rows too (in LoRA, modules_to_save).",
    )


def _mixed_forms(forms: Mapping[str, int], labels: bool) -> Iterator[Finding]:
    """Rows with labels are all read alike. Otherwise TRL goes by the columns of the first row."""
    if len(forms) > 1 and not labels:
        yield Finding(
            "mixed-forms",
            "warning",
            "The rows are in several forms, and TRL reads all of a data set in one.",
            ", ".join(f"{count:,} with {column!r}" for column, count in forms.items()),
            "Give each form a file and a run of its own.",
        )


def _remaining(renderers: Renderers) -> Iterator[Finding]:
    """The audit of the repaired tokenizer, less what saving it puts right."""
    tokenizer = renderers.tokenizer
    if renderers.default is None:
        yield no_template(tokenizer)
    mended = set(_MENDED_BY_SAVING)
    if configured_stops(tokenizer) and renderers.default and profile(renderers.default).stop_tokens:
        mended.add("stop-not-eos")
    # Away from its folder, it is not held against the files that saving will rewrite.
    origin = origin_of(tokenizer)
    origin = replace(origin, folder=None, edited_from=origin.model_folder)
    copy = Tokenizer(engine_of(tokenizer), settings_of(tokenizer), origin)
    default, tool_use = (
        each and replace(each, tokenizer=copy) for each in (renderers.default, renderers.tool_use)
    )
    audited = audit_tokenizer(Renderers(copy, default, tool_use), TimeBudget(), training=True)
    for finding in audited.findings:
        if finding.remedy.endswith(checks.REPAIR):  # evidently it did not
            finding = replace(finding, remedy=finding.remedy.removesuffix(checks.REPAIR).rstrip())
        if finding.code not in mended:
            yield finding


def _trainer_settings(
    is_tagged: bool, rows: RepairedRows | None, forms: Mapping[str, int], labels: bool
) -> dict[str, Any]:
    """Arguments of TRL's SFTConfig; for preference pairs, of its DPOConfig."""
    settings: dict[str, Any] = {}
    is_templated = rows is None or not rows.audit.untemplated
    if is_tagged and is_templated and not labels and "chosen" not in forms:
        settings["assistant_only_loss"] = True
    if "completion" in forms and not labels and "chosen" not in forms:
        settings["completion_only_loss"] = True
    if rows is not None and rows.audit.recommended_length:
        settings["max_length"] = rows.audit.recommended_length
    return settings
