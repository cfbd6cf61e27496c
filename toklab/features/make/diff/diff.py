"""The before and after of any operation on a tokenizer."""

import zlib
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Self

from toklab.core.cache import cached
from toklab.core.errors import ToklabError
from toklab.core.findings import Finding
from toklab.core.progress import Progress, tracking
from toklab.corpus import Corpus, CorpusSource, read_corpus, replayable
from toklab.corpus.training.holdout import Split, hold_out
from toklab.features.finetune.audit.audit import audit
from toklab.features.make.coverage.result import Coverage
from toklab.features.make.diff.changed_texts import (
    Tally,
    TextChange,
    changed_texts,
    first_texts,
    sample,
    text_change,
)
from toklab.features.make.diff.result import (
    AFTER,
    BEFORE,
    Changes,
    SettingChange,
)
from toklab.features.make.diff.tokens import is_start_of, token_changes
from toklab.features.make.diff.verdict import judge
from toklab.features.make.extend.result import ExtensionPlan
from toklab.features.measure.compare.compare import compare
from toklab.tokenizer.chat_templates import SHIPPED
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import engine_of, exported, origin_of, settings_of
from toklab.tokenizer.loading.sources import TokenizerSource, load
from toklab.tokenizer.tokenizer import Tokenizer

_SHIPPED = {source: name for name, source in SHIPPED.items()}
_AROUND_A_TEXT, _AROUND_A_PAIR = "around a text", "around a pair"


@dataclass(frozen=True)
class Evaluation:
    """What to measure on. `stand_in` was made like the new tokenizer, but without that text."""

    corpus: Corpus | None
    method: str
    held_out: bool = False
    stand_in: Tokenizer | None = None
    coverage: Coverage | None = None
    plan: ExtensionPlan | None = None
    credit: str = ""
    findings: tuple[Finding, ...] = ()  # about the new tokenizer, beside those of its audit

    @classmethod
    def on(cls, split: Split, stand_in: Tokenizer | None = None) -> Self:
        method = f"Held out: {split.description}."
        if stand_in:
            method += " The figures and examples are those of a copy made without them."
        return cls(split.test, method, held_out=True, stand_in=stand_in, credit=split.credit)


def diff(
    before: TokenizerSource | None,
    after: TokenizerSource,
    corpus: CorpusSource | None = None,
    *,
    trained_on: CorpusSource | None = None,
    progress: Progress = True,
) -> Changes:
    """Whether two tokenizers are the same, and what differs.

    Args:
        before: The first tokenizer, or None to describe a new one.
        after: The second.
        corpus: The text that both are measured on; by default the UDHR in a dozen languages.
        trained_on: The text that `after` learnt from. Documents of `corpus` that it holds are left
            out, so that the figures are held out.
        progress: True for a bar, False for none, or a callback that may raise to cancel.

    >>> import toklab
    >>> changes = diff("bytes", toklab.load("bytes").add_tokens(["the"]))
    >>> changes.verdict, changes.added[0].text, changes.embedding_rows
    ('extends', 'the', 257)
    """
    old, new = None if before is None else load(before), load(after)
    if old and not is_start_of(engine_of(old), engine_of(new)):
        for tok in (old, new):  # the search for a difference encodes many short texts
            engine_of(tok).warm_up()
    with ExitStack() as stack:
        text = stack.enter_context(replayable(read_corpus(corpus)))
        evaluation = Evaluation(text, f"Measured on {text.name}.")
        if trained_on is not None:
            with tracking(progress, "Reading") as advance:
                split = hold_out(read_corpus(trained_on), text, advance)
            evaluation = Evaluation.on(split)
        changes = describe(old, new, evaluation, progress)
        return _with_verdict(changes, old, new, text) if old else changes


def describe(
    old: Tokenizer | None, new: Tokenizer, evaluation: Evaluation, progress: Progress
) -> Changes:
    comparison = None
    tallies: tuple[Tally, ...] = ()
    examples: tuple[TextChange, ...] = ()
    if (corpus := evaluation.corpus) is not None:
        measured = evaluation.stand_in or new
        sides = {BEFORE: old, AFTER: measured} if old else {AFTER: measured}
        comparison = compare(sides, corpus, progress=progress)
        for failure in comparison.failures:
            raise ToklabError(f"{sides[failure.tokenizer].name}: {failure.message}")
        if old:
            tallies, examples = changed_texts(old, measured, corpus)
        else:
            examples = first_texts(measured, corpus)
    earlier = audit(old).findings if old else ()
    findings = (*audit(new).findings, *evaluation.findings)
    old_codes, new_codes = ({finding.code for finding in each} for each in (earlier, findings))
    tokens = token_changes(engine_of(old) if old else None, engine_of(new))
    return Changes(
        before=old.name if old else None,
        after=new.name,
        steps=_steps(old, new),
        vocab_size_before=old.vocab_size if old else None,
        embedding_rows=exported(new).vocab_size,
        model_rows=origin_of(old).model_rows if old else None,
        added=tokens.added,
        removed=tokens.removed,
        moved=tokens.moved,
        settings=_settings(old, new),
        texts=tallies,
        examples=examples,
        comparison=comparison,
        method=evaluation.method,
        held_out=evaluation.held_out,
        findings=findings,
        new_findings=tuple(f.code for f in findings if f.code not in old_codes),
        resolved_findings=tuple(f for f in earlier if f.code not in new_codes),
        coverage=evaluation.coverage,
        plan=evaluation.plan,
        retyped=tokens.retyped,
        credit=evaluation.credit,
    )


def _with_verdict(changes: Changes, old: Tokenizer, new: Tokenizer, corpus: Corpus) -> Changes:
    found = judge(engine_of(old), engine_of(new), (document.text for document in sample(corpus)))
    verdict = found.verdict
    if verdict == "identical" and (changes.settings or changes.retyped):
        verdict = "same-ids"
    shortest = None
    if found.shortest is not None:
        quotable = bool(corpus.credit) or not found.from_corpus
        shortest = replace(text_change(old, new, found.shortest), quotable=quotable)
    return replace(
        changes,
        verdict=verdict,
        responsible=found.responsible,
        shortest=shortest,
        texts_tried=found.texts_tried,
    )


def _steps(old: Tokenizer | None, new: Tokenizer) -> tuple[str, ...]:
    """The history of `new`, without the start that it shares with `old`."""
    history = origin_of(new).history
    earlier = origin_of(old).history if old else ()
    return history[len(earlier) :] if history[: len(earlier)] == earlier else history


def _settings(old: Tokenizer | None, new: Tokenizer) -> tuple[SettingChange, ...]:
    before, after = _described(old) if old else {}, _described(new)
    names = [name for name in after | before if before.get(name) != after.get(name)]
    if _AROUND_A_TEXT in names and _AROUND_A_PAIR in names:  # the one follows from the other
        names.remove(_AROUND_A_PAIR)
    return tuple(SettingChange(name, before.get(name), after.get(name)) for name in names)


def _frame(engine: Engine, pair: bool) -> str | None:
    """The special tokens that transformers puts around a text, as in `<s> … </s>`."""
    parts = ["…" if isinstance(p, str) else engine.spelling(p) for p in engine.frame(pair=pair)]
    return " ".join(parts) if set(parts) != {"…"} else None


def _described(tok: Tokenizer) -> dict[str, str]:
    """Everything beside the ids that changes what a model is given."""
    engine = engine_of(tok)
    if engine_of(exported(tok)) is engine:  # its format's default roles are those of a saved copy
        tok = exported(tok)
    settings = settings_of(tok)
    values: dict[str, object] = {"special tokens": len(tok.special_tokens), **tok.roles}
    for name, source in settings.chat_templates.items():
        key = "chat_template" if name == "default" else f"chat_template {name}"
        values[key] = _SHIPPED.get(source) or f"custom ({zlib.crc32(source.encode()):08x})"
    values |= {
        _AROUND_A_TEXT: _frame(engine, pair=False),
        _AROUND_A_PAIR: _frame(engine, pair=True),
        "padding_side": settings.padding_side or _default_padding(tok),
        "truncation_side": tok.truncation_side,
        "model_max_length": tok.model_max_length,
        "split_special_tokens": settings.passed_on.get("split_special_tokens") or None,
    }
    return {name: str(value) for name, value in values.items() if value is not None}


def _default_padding(tok: Tokenizer) -> str:
    """It comes from the model's class in transformers, whose import takes longer than a diff."""
    settings = settings_of(tok)
    if not (settings.class_name or settings.model_type):
        return tok.padding_side
    source = f"{settings.class_name} {settings.model_type} {version('transformers')}"
    return cached("padding-side-1", source, lambda: tok.padding_side)
