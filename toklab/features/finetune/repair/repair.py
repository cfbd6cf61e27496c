"""Make a tokenizer, its chat template and a data set ready for a fine-tune."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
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
from toklab.core.findings import Finding
from toklab.core.messages import Option
from toklab.core.progress import Progress
from toklab.corpus import CorpusSource, files_of, read_corpus
from toklab.features.finetune.audit.adapters import base_rows
from toklab.features.finetune.audit.audit import audit_tokenizer, check_max_length
from toklab.features.finetune.audit.model_files import model_rows, wrong_ids
from toklab.features.finetune.audit.problems import RowFinding, dataset_findings
from toklab.features.finetune.chat.stops import configured_stops
from toklab.features.finetune.repair.conforming import Target
from toklab.features.finetune.repair.dataset import RowsOutcome, repair_rows
from toklab.features.finetune.repair.outputs import Outputs
from toklab.features.finetune.repair.result import Change, Repair, RepairedRows
from toklab.features.finetune.repair.spools import InputRows, OutputRows
from toklab.features.finetune.repair.template import TemplateRepair
from toklab.features.finetune.repair.tokens import TokenRepair
from toklab.model.configs import aligned_configs, config_changes
from toklab.tokenizer.chat_templates import SHIPPED, TemplateSource
from toklab.tokenizer.internals import edited, engine_of, origin_of, settings_of
from toklab.tokenizer.loading.sources import TokenizerSource, load
from toklab.tokenizer.tokenizer import Tokenizer

DATA_OUTPUT = Option("data_output")
_MENDED_BY_SAVING = ("baked-truncation", "baked-dropout")


def repair(
    tokenizer: TokenizerSource,
    corpus: CorpusSource | None = None,
    *,
    template: TemplateSource | None = None,
    keep_history: bool = False,
    output: str | os.PathLike[str] | None = None,
    data_output: str | os.PathLike[str] | None = None,
    labels: bool = False,
    max_length: int | None = None,
    variables: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    progress: Progress = True,
) -> Repair:
    """Return a tokenizer that is ready to train, with what was changed and what remains.

    The template gets `{% generation %}` tags, which are proved to leave its text as it is. Missing
    markers, EOS and pad are set, and the rows are mended or dropped. Nothing is written unless all
    of it succeeds.

    Args:
        tokenizer: A tokenizer, or anything that `load` takes.
        corpus: A chat data set to prove the template on and to mend.
        template: Becomes the tokenizer's own template: Jinja source, a name or a Path.
        keep_history: Write earlier replies as they were when last, with their reasoning. This
            changes what the model is given, so serve it with the same template.
        output: A folder for the tokenizer and the model's config files, as `Repair.save` writes.
        data_output: A JSON Lines file for the rows. It cannot be a file of the data set itself.
        labels: Give each written row `input_ids` and `labels`. Rows also get them if the template
            cannot take tags. Preference rows and rows with images cannot have them.
        max_length: Drop the rows that have more tokens. Without it, none is dropped for its length.
        variables: Template variables, such as `enable_thinking`. They are written into each row.
        overwrite: Replace what is at `output` and `data_output`.
        progress: Whether to show progress, or a function that takes what is done and the total.

    >>> fixed = repair("bytes", template="chatml")
    >>> fixed.tokenizer.roles["eos_token"], fixed.settings
    ('<|im_end|>', {'assistant_only_loss': True})
    """
    _check_options(corpus, data_output, labels, max_length)
    extra = template_variables(variables)
    dataset = None if corpus is None else read_corpus(corpus)
    outputs = Outputs(_path(output), _path(data_output), overwrite)
    outputs.check(dataset)
    warm_up()
    original = load(tokenizer)
    with ExitStack() as spools:
        given = spools.enter_context(InputRows(dataset, progress)) if dataset else None
        written = spools.enter_context(OutputRows()) if outputs.file else None
        target = Target.choose(given.forms, extra) if given else Target()
        tokens, templates = _repair_tokenizer(original, template, extra, target, keep_history)
        rows = None
        if given and dataset:
            rows = repair_rows(
                given, tokens.tokenizer, templates, target, written, max_length, labels
            )
            if rows.changes and not files_of(dataset):
                outputs.check_not_piped(given)
        result = _result(original, tokens, templates, target, rows, outputs)
        if written and result.dataset and not result.dataset.kept:
            raise _nothing_kept(result.dataset)
        of_save = outputs.write(result, written)
    findings = [*result.findings, *(each for each in of_save if each.severity != "info")]
    finished = replace(result, findings=checks.gravest_of_each(findings))
    return finished.carrying(tokenizer=result.tokenizer)


def _path(given: str | os.PathLike[str] | None) -> Path | None:
    return None if given is None else Path(given).expanduser()


def _check_options(corpus: Any, data_output: Any, labels: bool, max_length: Any) -> None:
    check_max_length(max_length, corpus)
    if data_output is not None and corpus is None:
        raise ToklabError(
            "There is no data set to write. Name one, or leave out ", DATA_OUTPUT, "."
        )
    if labels and data_output is None:
        raise ToklabError("Labels are written with the rows. Name a file with ", DATA_OUTPUT, ".")


def _repair_tokenizer(
    original: Tokenizer,
    template: TemplateSource | None,
    variables: Mapping[str, Any],
    target: Target,
    keep_history: bool,
) -> tuple[TokenRepair, dict[str, TemplateRepair]]:
    """The tokens first, since a template's markers must be tokens before its masks are learnt."""
    chosen = _with_template(original, template)
    renderers = _checked(Renderers.choose(chosen, None, variables))
    # A model may have been tuned on its own template as it is: without BOS, or with split tags.
    is_new = template is not None or origin_of(original).template_replaced
    is_shipped = renderers.default is not None and renderers.default.source in SHIPPED.values()
    add_tags = is_new and (target.has_tools or not is_shipped)
    former = "" if origin_of(original).template_replaced else _own_sources(original)
    tokens = TokenRepair(renderers, add_tags=add_tags, former_template=former)
    if chosen is not original:
        tokens.changes.insert(0, Change("template", "Set the one that was given."))
    renderers = Renderers.choose(tokens.tokenizer, None, variables)
    templates = {
        name: TemplateRepair(
            renderer, keep_history=keep_history, add_bos=is_new, needs_weights=target.has_weights
        )
        for name, renderer in (("default", renderers.default), ("tool_use", renderers.tool_use))
        if renderer is not None
    }
    return tokens, templates


def _own_sources(tokenizer: Tokenizer) -> str:
    return "".join(settings_of(tokenizer).chat_templates.values())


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
    return edited(tokenizer, "Set the chat template.", settings=settings)


def _checked(renderers: Renderers) -> Renderers:
    for renderer in filter(None, [renderers.default, renderers.tool_use]):
        [outcome] = renderer.render([probe_conversation()])
        if isinstance(outcome, Refusal) and outcome.cause != "raised":
            raise ToklabError(f"{refusal_text(outcome)} {checks.remedy_for(outcome)}")
    return renderers


def _result(
    original: Tokenizer,
    tokens: TokenRepair,
    templates: Mapping[str, TemplateRepair],
    target: Target,
    rows: RowsOutcome | None,
    outputs: Outputs,
) -> Repair:
    repaired, stops = _with_sources(tokens.tokenizer, templates), tokens.stop_tokens
    changes = [
        *tokens.changes,
        *(change for each in templates.values() for change in each.changes()),
    ]
    changes += [Change(*line.split(": ", 1)) for line in config_changes(repaired, stops)]
    has_rows = model_rows(original) or base_rows(origin_of(original).model_folder)
    resize_to = (
        repaired.vocab_size if repaired.vocab_size > (has_rows or original.vocab_size) else None
    )
    has_labels = rows is not None and rows.has_labels
    if has_labels:
        changes.append(Change("rows", "Each has input_ids and labels, which need no tags."))
    variables = next((each.base.extra for each in templates.values()), {})
    findings = [
        *(problem for each in templates.values() for problem in each.problems),
        *_resizing(resize_to, has_rows),
        *(_left_out(rows) if rows and outputs.file else ()),
        *(dataset_findings(rows.audit) if rows else ()),
        *(
            replace(finding, remedy="Correct or remove these ids in the saved files.")
            for finding in wrong_ids(repaired, aligned_configs(repaired, stops))
        ),
        *_remaining(Renderers.choose(repaired, None, variables)),
    ]
    is_tagged = bool(templates) and all(each.final.tagged for each in templates.values())
    file = str(outputs.file) if outputs.file else None
    result = Repair(
        name=original.name,
        changes=tuple(changes),
        findings=checks.gravest_of_each(replace(each, repairable=False) for each in findings),
        settings=_trainer_settings(target, is_tagged, rows),
        trainer=target.trainer,
        stop_tokens=stops,
        resize_to=resize_to,
        template_diff="\n".join(filter(None, (t.source_diff() for t in templates.values()))),
        text_diff="\n".join(filter(None, (t.text_diff() for t in templates.values()))),
        dataset=RepairedRows(rows.total, file, rows.audit, rows.changes) if rows else None,
        output=str(outputs.folder) if outputs.folder else None,
    )
    return result.carrying(tokenizer=repaired)


def _with_sources(tokenizer: Tokenizer, templates: Mapping[str, TemplateRepair]) -> Tokenizer:
    changed = {name: each.final.source for name, each in templates.items() if each.source_diff()}
    if not changed:
        return tokenizer
    settings = settings_of(tokenizer)
    settings = replace(settings, chat_templates={**settings.chat_templates, **changed})
    repaired = edited(tokenizer, "Repaired the chat template for training.", settings=settings)
    # The model's own template stays its own, so that a second repair changes nothing.
    was_replaced = origin_of(tokenizer).template_replaced
    origin = replace(origin_of(repaired), template_replaced=was_replaced)
    return Tokenizer(engine_of(repaired), settings_of(repaired), origin)


def _resizing(needed: int | None, rows: int | None) -> Iterator[Finding]:
    if needed is None:
        return
    has = f"the model has {rows:,}" if rows else "a model made for it as it was may have fewer"
    yield Finding(
        "needs-resize",
        "warning",
        f"The embeddings must be resized: the tokenizer needs {needed:,} rows, and {has}.",
        f"model.resize_token_embeddings({needed})",
        "Resize them before training, and train the new rows too (in LoRA, modules_to_save).",
    )


def _left_out(rows: RowsOutcome) -> Iterator[Finding]:
    if others := [change for change in rows.changes if "mixed-forms" in change.kinds]:
        yield RowFinding(
            "mixed-forms",
            "warning",
            f"{len(others):,} of {rows.total:,} rows were left out, because no one trainer takes "
            "them together with the rest.",
            f"line {others[0].line}: {others[0].reason}",
            "Give them a file and a run of their own.",
        )


def _nothing_kept(rows: RepairedRows) -> ToklabError:
    counts = Counter(change.kinds[0] for change in rows.changes)
    reasons = ", ".join(f"{count:,} for {code}" for code, count in counts.most_common())
    first = rows.changes[0]
    return ToklabError(
        f"Every row would be dropped ({reasons}), so nothing was written. Line {first.line}: ",
        first.reason.rstrip("."),
        ". Audit the data set for the remedies.",
    )


def _remaining(renderers: Renderers) -> Iterator[Finding]:
    """The audit of the repaired tokenizer, less what saving it puts right."""
    tokenizer = renderers.tokenizer
    if renderers.default is None:
        yield no_template(tokenizer)
    mended = set(_MENDED_BY_SAVING)
    if configured_stops(tokenizer) and renderers.default and profile(renderers.default).stop_tokens:
        mended.add("stop-not-eos")
    # Audit a copy without its folder: the config files there are about to be replaced.
    origin = origin_of(tokenizer)
    origin = replace(origin, folder=None, edited_from=origin.model_folder)
    copy = Tokenizer(engine_of(tokenizer), settings_of(tokenizer), origin)
    default, tool_use = (
        each and replace(each, tokenizer=copy) for each in (renderers.default, renderers.tool_use)
    )
    audited = audit_tokenizer(Renderers(copy, default, tool_use), TimeBudget(), training=True)
    yield from (finding for finding in audited.findings if finding.code not in mended)


def _trainer_settings(target: Target, is_tagged: bool, rows: RowsOutcome | None) -> dict[str, Any]:
    """Arguments of TRL's SFTConfig, DPOConfig or KTOConfig."""
    settings: dict[str, Any] = {}
    if target.trainer == "SFT" and not (rows and rows.has_labels):
        if is_tagged and target.templated:
            settings["assistant_only_loss"] = True
        if target.has_prompts:
            settings["completion_only_loss"] = True
    if rows and rows.max_length:
        settings["max_length"] = rows.max_length
    return settings
