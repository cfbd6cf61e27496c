"""Look for what would spoil a fine-tune: in the vocabulary, the template and the data."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from toklab.conversations.checks import rendering as checks
from toklab.conversations.checks.template import pad_is_eos
from toklab.conversations.reader import template_variables
from toklab.conversations.renderer import Renderers
from toklab.conversations.sandbox.client import TimeBudget
from toklab.conversations.sandbox.processes import warm_up
from toklab.core.errors import ToklabError, message_of
from toklab.core.findings import Failure
from toklab.core.progress import Progress
from toklab.corpus import Corpus, read_corpus
from toklab.features.finetune.audit.dataset import DatasetTally, check_batch
from toklab.features.finetune.audit.model_files import model_findings
from toklab.features.finetune.audit.pipeline import missing_pad, pipeline_findings
from toklab.features.finetune.audit.problems import dataset_findings
from toklab.features.finetune.audit.reading import batches
from toklab.features.finetune.audit.result import Audit, Audited, DatasetAudit
from toklab.features.finetune.audit.rows import RowChecker
from toklab.features.finetune.audit.template import template_findings
from toklab.features.finetune.audit.vocabulary import vocabulary_findings
from toklab.features.finetune.chat.loader import loader_findings
from toklab.features.finetune.special.special import special_tokens
from toklab.tokenizer.chat_templates import TemplateSource
from toklab.tokenizer.internals import engine_of, settings_of
from toklab.tokenizer.loading.sources import load_all


def audit(
    tokenizer: Any,
    corpus: Any = None,
    *,
    template: TemplateSource | None = None,
    max_length: int | None = None,
    variables: Mapping[str, Any] | None = None,
    markers: str | Iterable[str] = (),
    progress: Progress = True,
) -> Audit:
    """Check a tokenizer (or each of a list), its chat template, and a chat data set if given.

    `template` and `variables` are as in `chat`. `max_length` is the length at which training
    truncates rows of the `corpus`; by default, the tokenizer's `model_max_length`.
    `markers` are texts to show in the table of special tokens, as in `special_tokens`.

    >>> audit("bytes").findings
    ()
    """
    check_max_length(max_length, corpus)
    extra = template_variables(variables)
    dataset = None if corpus is None else read_corpus(corpus)
    loaded = load_all(tokenizer)
    if template is not None or any(settings_of(tok).chat_templates for tok in loaded.tokenizers):
        warm_up()

    audits: list[Audited] = []
    usable: list[Renderers] = []
    failures, time_budget = list(loaded.failures), TimeBudget()
    for tok in loaded.tokenizers:
        try:
            renderers = Renderers.choose(tok, template, extra)
            audits.append(audit_tokenizer(renderers, time_budget, training=dataset is not None))
            usable.append(renderers)
        except ToklabError as error:
            failures.append(Failure(tok.name, message_of(error)))
    results = (
        _audit_rows(usable, dataset, max_length, progress, failures) if dataset is not None else {}
    )
    if not audits or (dataset is not None and not results):
        raise ToklabError(f"{failures[-1].tokenizer}: ", failures[-1].message)

    audits = [with_dataset(audited, results.get(audited.name)) for audited in audits]
    special = special_tokens(loaded.tokenizers, markers=markers)
    return Audit(tuple(audits), (*failures, *special.failures), special)


def check_max_length(max_length: Any, corpus: Any) -> None:
    if max_length is None:
        return
    if isinstance(max_length, bool) or not isinstance(max_length, int) or max_length < 1:
        raise ToklabError(f"The maximum length is {max_length!r}. Give a whole number above 0.")
    if corpus is None:
        raise ToklabError("A maximum length applies to the rows of a data set. Name one as well.")


def audit_tokenizer(renderers: Renderers, time_budget: TimeBudget, *, training: bool) -> Audited:
    """Everything but the rows. A pad token is asked for only with a template, or for `training`."""
    tok, default = renderers.tokenizer, renderers.default
    findings = [*model_findings(tok), *pipeline_findings(tok), *pad_is_eos(tok)]
    if default is not None:
        findings += template_findings(default, renderers.tool_use or default, time_budget)
    if default is not None or training:
        findings += missing_pad(tok)
    findings += [*loader_findings(tok), *vocabulary_findings(engine_of(tok))]
    return Audited(tok.name, default.label if default else None, checks.gravest_of_each(findings))


def with_dataset(audited: Audited, dataset: DatasetAudit | None) -> Audited:
    if dataset is None:
        return audited
    findings = checks.gravest_of_each([*dataset_findings(dataset), *audited.findings])
    return replace(audited, findings=findings, dataset=dataset)


def _audit_rows(
    usable: list[Renderers],
    corpus: Corpus,
    max_length: int | None,
    progress: Progress,
    failures: list[Failure],
) -> dict[str, DatasetAudit]:
    """One pass for all tokenizers. One that fails joins `failures`, and the others go on."""
    running = {
        each.tokenizer.name: (RowChecker(each), DatasetTally(each.tokenizer, max_length))
        for each in usable
    }
    for batch in batches(corpus, progress, "Auditing"):
        for name, (checker, tally) in list(running.items()):
            try:
                for row, checked in zip(batch, check_batch(checker, batch), strict=True):
                    tally.context.add_faults(row, checked)
                    tally.add(row, checked)
            except ToklabError as error:
                failures.append(Failure(name, message_of(error)))
                del running[name]
        if not running:
            break
    return {name: tally.result(corpus.name) for name, (_, tally) in running.items()}
