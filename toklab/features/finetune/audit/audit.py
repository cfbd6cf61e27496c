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
from toklab.core.findings import Failure, Finding
from toklab.core.progress import Progress
from toklab.corpus import Corpus, CorpusSource, read_corpus
from toklab.features.finetune.audit.dataset import DatasetTally, check_batch, overlapped
from toklab.features.finetune.audit.model_files import model_findings
from toklab.features.finetune.audit.pipeline import missing_pad, pipeline_findings
from toklab.features.finetune.audit.problems import dataset_findings
from toklab.features.finetune.audit.reading import DataRow, batches
from toklab.features.finetune.audit.result import Audit, Audited, DatasetAudit
from toklab.features.finetune.audit.rows import Checked, RowChecker
from toklab.features.finetune.audit.template import template_findings
from toklab.features.finetune.audit.vocabulary import vocabulary_findings
from toklab.features.finetune.chat.loader import LoaderCheck
from toklab.features.finetune.special.special import special_tokens
from toklab.tokenizer.chat_templates import TemplateSource
from toklab.tokenizer.internals import engine_of, settings_of
from toklab.tokenizer.loading.sources import TokenizerSources, load_all


def audit(
    tokenizer: TokenizerSources,
    corpus: CorpusSource | None = None,
    *,
    template: TemplateSource | None = None,
    max_length: int | None = None,
    variables: Mapping[str, Any] | None = None,
    markers: str | Iterable[str] = (),
    progress: Progress = True,
) -> Audit:
    """Find what would spoil a fine-tune in a tokenizer, its chat template and a chat data set.

    Args:
        tokenizer: A tokenizer or a source, or a list or a `{name: source}` mapping of them.
        corpus: A chat data set. Every row is rendered as it stands, the way a trainer would.
        template: Replaces each tokenizer's own template: Jinja source, a name or a Path.
        max_length: Where training truncates the rows; by default, at `model_max_length`.
        variables: Template variables, such as `enable_thinking`. A row's own come first.
        markers: Texts to show in the table of special tokens, as in `special_tokens`.
        progress: Whether to show progress, or a function that takes what is done and the total.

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
    with LoaderCheck(loaded.tokenizers) as loader:  # it runs beside the rest
        for tok in loaded.tokenizers:
            try:
                renderers = Renderers.choose(tok, template, extra)
                audits.append(audit_tokenizer(renderers, time_budget, training=bool(dataset)))
                usable.append(renderers)
            except ToklabError as error:
                failures.append(Failure(tok.name, message_of(error)))
        rows = _audit_rows(usable, dataset, max_length, progress, failures) if dataset else {}
        if not audits or (dataset and not rows):
            raise ToklabError(f"{failures[-1].tokenizer}: ", failures[-1].message)
        special = special_tokens(loaded.tokenizers, markers=markers)
        audits = [
            _completed(each, rows.get(each.name), loader.findings(each.name)) for each in audits
        ]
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
    of_vocabulary = vocabulary_findings(engine_of(tok))  # first, while the sandbox starts
    findings = [*model_findings(tok), *pipeline_findings(tok), *pad_is_eos(tok)]
    if default is not None:
        findings += template_findings(default, renderers.tool_use or default, time_budget)
    if default is not None or training:
        findings += missing_pad(tok)
    findings += of_vocabulary
    return Audited(tok.name, default.label if default else None, checks.gravest_of_each(findings))


def _completed(audited: Audited, dataset: DatasetAudit | None, more: list[Finding]) -> Audited:
    findings = [*audited.findings, *more]
    if dataset is not None:
        findings = [*_all_zeros(audited, dataset), *dataset_findings(dataset), *findings]
    return replace(audited, findings=checks.gravest_of_each(findings), dataset=dataset)


def _all_zeros(audited: Audited, dataset: DatasetAudit) -> list[Finding]:
    """For whoever is about to train on conversations, a template without tags comes first."""
    if dataset.trainer != "SFT" or dataset.untemplated == dataset.rendered:
        return []
    untagged = (finding for finding in audited.findings if finding.code == "no-generation-tag")
    return [replace(finding, severity="warning") for finding in untagged]


def _audit_rows(
    usable: list[Renderers],
    corpus: Corpus,
    max_length: int | None,
    progress: Progress,
    failures: list[Failure],
) -> dict[str, DatasetAudit]:
    """One pass for all tokenizers. One that fails joins `failures`, and the others go on."""
    checkers = {each.tokenizer.name: RowChecker(each) for each in usable}
    tallies = {each.tokenizer.name: DatasetTally(each.tokenizer, max_length) for each in usable}

    def check(batch: list[DataRow]) -> tuple[list[DataRow], dict[str, list[Checked] | ToklabError]]:
        outcomes: dict[str, list[Checked] | ToklabError] = {}
        for name in list(tallies):
            try:
                outcomes[name] = check_batch(checkers[name], batch)
            except ToklabError as error:
                outcomes[name] = error
        return batch, outcomes

    for batch, outcomes in overlapped(check, batches(corpus, progress, "Auditing")):
        for name, tally in list(tallies.items()):
            outcome = outcomes[name]
            if isinstance(outcome, ToklabError):
                failures.append(Failure(name, message_of(outcome)))
                del tallies[name]
                continue
            for row, checked in zip(batch, outcome, strict=True):
                tally.add(row, checked)
        if not tallies:
            break
    return {name: tally.result(corpus.name) for name, tally in tallies.items()}
