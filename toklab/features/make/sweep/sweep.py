"""Train candidates over models, sizes, patterns and language mixes, and recommend one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from toklab.core.errors import ToklabError, message_of
from toklab.core.findings import Failure
from toklab.core.messages import Message, Option
from toklab.core.progress import Progress, tracking
from toklab.corpus import CorpusSource
from toklab.corpus.training.arguments import check_count, check_sizes
from toklab.corpus.training.holdout import hold_out, rereadable
from toklab.counting.totals import Totals, count_corpus
from toklab.features.make.sweep.candidates import designs, train_candidates
from toklab.features.make.sweep.ranking import Model, ranked, reason
from toklab.features.make.sweep.result import Sweep, SweepGroupRow, SweepRow
from toklab.features.measure.defaults import default_tokenizers
from toklab.metrics.columns import LOSS_LIMIT
from toklab.tokenizer.loading.sources import TokenizerSources, load_all
from toklab.tokenizer.presets import Tokens
from toklab.tokenizer.tokenizer import Tokenizer

MODELS = ("bpe", "unigram")
SIZES = (4_000, 8_000, 16_000, 32_000, 64_000)
_METRICS = ("tokens", "bytes_per_token", "lost_share")


def sweep(
    corpus: CorpusSource,
    *,
    models: str | Iterable[str] = MODELS,
    sizes: Iterable[int] = SIZES,
    patterns: str | Iterable[str] = "o200k",
    mixes: str | Iterable[str | Mapping[str, float]] = "natural",
    against: TokenizerSources | None = None,
    held_out: CorpusSource | None = None,
    width: int = 2048,
    layers: int = 24,
    min_frequency: int = 2,
    special_tokens: Tokens | None = None,
    digits: str | None = None,
    normalizer: str | Sequence[str] | None = None,
    sample_mb: float | None = None,
    progress: Progress = True,
) -> Sweep:
    """Train every combination, measure each on held-out text, and recommend one.

    The recommendation is the candidate with which a model does the least work on the held-out
    text, or a smaller one within 1% of it. One that loses text is never recommended.

    Args:
        corpus: The text to learn from.
        models: As `model` in `train`. Unigram is trained with byte fallback.
        sizes: One that the corpus cannot fill, or that is too small, gets a note.
        patterns: As `pattern` in `train`. Every model gets the same ones.
        mixes: "natural" (the corpus as it is), "equal", "parity" (BPE only), or weights by group.
        against: Existing tokenizers to measure too; the default ones if None, and none if `[]`.
        held_out: The text to measure on. By default a tenth of `corpus` is set aside.
        width: The hidden size of the model that the tokenizer is for.
        layers: Its number of layers.
        min_frequency: As in `train`, for every candidate.
        special_tokens: Likewise.
        digits: Likewise.
        normalizer: Likewise.
        sample_mb: Likewise.
        progress: True for a bar, False for none, or a callback that may raise to cancel.

    >>> import toklab
    >>> result = sweep(toklab.udhr("English"), models="bpe", sizes=[300, 600], against=[])
    >>> result.tokenizer.vocab_size
    600
    """
    model = Model(check_count(Option("width"), width, 1), check_count(Option("layers"), layers, 1))
    wanted = check_sizes(sizes)
    recipes = designs(
        models,
        patterns,
        mixes,
        min_frequency=min_frequency,
        special_tokens=special_tokens,
        digits=digits,
        normalizer=normalizer,
        sample_mb=sample_mb,
    )
    strictest = max(recipes.values(), key=lambda recipe: recipe.parity)
    source = strictest.read(corpus)
    existing, failures = _existing(against)
    with rereadable(source, held_out) as (source, given):
        with tracking(progress, "Reading") as advance:
            split = hold_out(source, given, advance)
        candidates, notes = train_candidates(recipes, wanted, split.train, progress)
        design_of = {tok.name: design for tok, design in candidates}
        tokenizers = [tok for tok, _ in candidates] + _renamed_apart(existing, design_of)
        totals = count_corpus(tokenizers, split.test, metrics=_METRICS, progress=progress)

    counted = {i: tok for i, tok in enumerate(tokenizers) if i not in totals.failures}
    failures += [Failure(tokenizers[i].name, why) for i, why in totals.failures.items()]
    if not design_of.keys() & {tok.name for tok in counted.values()}:
        raise ToklabError("No candidate could be measured. ", failures[-1].message)
    if against is None:  # nobody asked for these, so their absence is no failure
        absent = [failure for failure in failures if failure.tokenizer not in design_of]
        notes += [Message(f"{each.tokenizer} is left out: ", each.message) for each in absent]
        failures = [failure for failure in failures if failure not in absent]
    if given is None:
        notes.append("The candidates have learnt from the corpus without the held-out documents.")

    parallel = (given or source).parallel
    rows = ranked(
        [
            _row(totals, i, tok, design_of.get(tok.name), width, parallel)
            for i, tok in counted.items()
        ],
        model,
    )
    index_of = {tok.name: i for i, tok in counted.items()}
    result = Sweep(
        recommended=None if rows[0].lossy else rows[0].tokenizer,
        reason=reason(rows, model, max(wanted)),
        held_out=split.description,
        width=model.width,
        layers=model.layers,
        summary_rows=tuple(rows),
        group_rows=tuple(
            _group_row(totals, index_of[row.tokenizer], row.tokenizer, group)
            for row in rows
            for group in totals.groups
        ),
        notes=tuple(notes),
        failures=tuple(failures),
    )
    best_first = (counted[index_of[row.tokenizer]] for row in rows if row.design is not None)
    return result.carrying(candidates=tuple(best_first))


def _existing(against: Any) -> tuple[list[Tokenizer], list[Failure]]:
    if isinstance(against, list | tuple | dict) and not against:
        return [], []
    try:
        tokenizers, failures = load_all(default_tokenizers() if against is None else against)
    except ToklabError as error:
        if against is not None:
            raise
        return [], [Failure("Each default tokenizer", message_of(error))]
    return list(tokenizers), list(failures)


def _renamed_apart(existing: Sequence[Tokenizer], taken: Mapping[str, str]) -> list[Tokenizer]:
    """The candidate of an earlier sweep has the name of one in this."""
    return [tok.with_name(f"{tok.name} (given)") if tok.name in taken else tok for tok in existing]


def _row(
    totals: Totals, index: int, tok: Tokenizer, design: str | None, width: int, parallel: bool
) -> SweepRow:
    lost = max(totals.value("lost_share", index, group) or 0.0 for group in totals.groups)
    costs = [totals.tokens(index, group) for group in totals.groups]
    return SweepRow(
        tokenizer=tok.name,
        design=design,
        vocab_size=tok.vocab_size,
        parameters=tok.vocab_size * width,
        tokens=totals.tokens(index),
        bytes_per_token=totals.value("bytes_per_token", index),
        compute=None,
        lost_share=lost,
        spread=max(costs) / min(costs) if parallel and min(costs) else None,
        lossy=lost > LOSS_LIMIT,
        pareto=False,
    )


def _group_row(totals: Totals, index: int, name: str, group: str) -> SweepGroupRow:
    figures = {metric: totals.value(metric, index, group) for metric in _METRICS}
    return SweepGroupRow(name, group, **figures)
