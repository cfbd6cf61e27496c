"""Compare tokenizers on a corpus."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from numbers import Integral
from typing import Any, Protocol

import icu4py

import toklab
from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.findings import Failure
from toklab.core.messages import Option
from toklab.core.progress import Advance, Progress, tracking
from toklab.corpus import Corpus, CorpusSource, arguments_of, read_corpus
from toklab.counting.fast.planning import prepare
from toklab.counting.intervals.bootstrap import REPLICATES
from toklab.counting.job import DEFAULT_TUNING, ENGINES, Job, Tuning
from toklab.counting.running import count_here
from toklab.counting.tally import Tally
from toklab.counting.totals import Totals
from toklab.features.measure.compare.deriving import Figures, reference_group
from toklab.features.measure.compare.notes import notes, training_notes
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.signature import CorpusSignature, Signature, TokenizerSignature
from toklab.metrics.columns import METRICS
from toklab.metrics.words import RULES
from toklab.tokenizer.internals import allowed_special, engine_of, origin_of
from toklab.tokenizer.loading.sources import TokenizerSources, load_all
from toklab.tokenizer.tokenizer import Tokenizer


class DaskClient(Protocol):
    """A `distributed.Client`. Dask is optional, so its own type cannot be named here."""

    def scheduler_info(self) -> Any: ...


def compare(
    tokenizers: TokenizerSources,
    corpus: CorpusSource | None = None,
    *,
    words: str = "icu",
    special: str | Collection[str] = "text",
    reference: str | None = None,
    seed: int = 0,
    engine: str = "auto",
    workers: int | None = None,
    scheduler: str | DaskClient | None = None,
    progress: Progress = True,
    **reading: Any,
) -> Comparison:
    """Count every metric for each tokenizer on a corpus, and say which is the cheapest.

    Args:
        tokenizers: One source, a list of them, or `{label: source}`. Those that fail are listed in
            the result's `failures`.
        corpus: Files, texts or anything else that `read_corpus` takes. By default the bundled UDHR.
        words: What a word is. "icu" finds words in every script. "whitespace" follows most papers,
            and inflates fertility for Chinese, Japanese, Thai and Khmer.
        special: "text" reads the corpus as plain text. "parse" makes a special token's text that
            one token, and a set of special tokens does so for just those.
        reference: The group of a parallel corpus that premiums are relative to. By default the one
            named as English, or else the first.
        seed: Fixes the bootstrap.
        engine: "reference" turns every fast path off. No figure changes.
        workers: How many threads count. By default one a core.
        scheduler: A Dask client or a scheduler's address, to count on a cluster.
        progress: False, or a function of the work done and the total, which cancels by raising.
        reading: Options of `read_corpus`, such as `parallel`, `text_column` and `group_column`.

    >>> compare("bytes", ["Good day", "Bonjour"]).summary[["tokens", "words", "fertility"]]
       tokens  words  fertility
    0      15      3        5.0
    """
    known = [*(compare.__kwdefaults__ or ()), *(read_corpus.__kwdefaults__ or ())]
    for option in reading.keys() - known:
        raise unknown_choice("option", option, known)
    group = None if reference is None else str(reference)
    choices = Choices(words, special, group, seed, engine, workers, scheduler)
    return run(tokenizers, read_corpus(corpus, **reading), choices, progress)


@dataclass(frozen=True)
class Choices:
    """The options of `compare` that are not about reading the corpus."""

    words: str = "icu"
    special: str | Collection[str] = "text"
    reference: str | None = None
    seed: int = 0
    engine: str = "auto"
    workers: int | None = None
    scheduler: Any = None
    tuning: Tuning = DEFAULT_TUNING

    def check(self, corpus: Corpus) -> None:
        if self.words not in RULES:
            raise unknown_choice("word rule", self.words, RULES)
        if self.engine not in ENGINES:
            raise unknown_choice("engine", self.engine, ENGINES)
        if not isinstance(self.seed, Integral):
            raise ToklabError(f"The seed {self.seed!r} is not a whole number. Give one, such as 0.")
        if self.workers is not None and not (
            isinstance(self.workers, Integral) and self.workers > 0
        ):
            raise ToklabError(f"{self.workers!r} workers cannot count anything. Give 1 or more.")
        if self.reference is not None and not corpus.parallel:
            raise ToklabError(
                f"The reference group {self.reference!r} needs a parallel corpus. If the groups "
                "are translations of one another, add ",
                Option("parallel", python="parallel=True"),
                ".",
            )


def run(
    sources: TokenizerSources, corpus: Corpus, choices: Choices, progress: Progress
) -> Comparison:
    choices.check(corpus)
    if choices.engine == "auto" and choices.scheduler is None:
        prepare(corpus, choices.tuning)
    tokenizers, failures = load_all(sources)
    job = Job(
        engines=tuple(map(engine_of, tokenizers)),
        allowed=tuple(allowed_special(tokenizer, choices.special) for tokenizer in tokenizers),
        metrics=tuple(METRICS.values()),
        word_rule=choices.words,
        engine=choices.engine,
        intervals=True,
        examples=True,
        tuning=choices.tuning,
    )
    with tracking(progress, "Comparing") as advance:
        if choices.scheduler is None:
            tally = count_here(job, corpus, advance, choices.workers)
        else:
            tally = _count_elsewhere(job, corpus, choices.scheduler, advance)

    failed = [Failure(tokenizers[i].name, why) for i, why in sorted(tally.failures.items())]
    counted = {i: tokenizer for i, tokenizer in enumerate(tokenizers) if i not in tally.failures}
    if not counted:
        raise ToklabError("\n".join(f"{f.tokenizer}: {f.message}" for f in (*failures, *failed)))
    reference = reference_group(tally, choices.reference) if corpus.parallel else None
    totals = Totals(job, tally, reference)
    names = {index: tokenizer.name for index, tokenizer in counted.items()}
    figures = Figures(totals, names, choices.seed)
    return Comparison(
        summary_rows=figures.summary,
        group_rows=figures.by_group,
        differences=tuple(figures.differences),
        examples=figures.examples(),
        notes=(
            *notes(totals, names, figures.by_group, choices.reference),
            *training_notes(list(counted.values()), corpus),
        ),
        signature=_signature(counted, corpus, tally, choices, reference),
        failures=(*failures, *failed),
    )


def _count_elsewhere(job: Job, corpus: Corpus, scheduler: Any, advance: Advance) -> Tally:
    if not find_spec("distributed"):
        raise ToklabError(
            'A scheduler needs Dask. In the toklab folder, run: pip install ".[cluster]"'
        )
    from toklab.counting.cluster import count_on_cluster

    return count_on_cluster(job, corpus, scheduler, advance)


def _signature(
    counted: Mapping[int, Tokenizer],
    corpus: Corpus,
    tally: Tally,
    choices: Choices,
    reference: str | None,
) -> Signature:
    tokenizers = tuple(
        TokenizerSignature(
            name=tokenizer.name,
            source=origin_of(tokenizer).source,
            revision=origin_of(tokenizer).revision,
            hash=engine_of(tokenizer).fingerprint,
            family=tokenizer.family,
            model=tokenizer.model,
            vocabulary=tokenizer.vocab_size,
            engine="+".join(sorted(tally.engines[index])),
        )
        for index, tokenizer in counted.items()
    )
    used = sorted({name for tok in counted.values() if (name := engine_of(tok).library)})
    libraries = {"icu": icu4py.icu_version} if choices.words == "icu" else {}
    special = choices.special
    return Signature(
        toklab_version=toklab.__version__,
        tokenizers=tokenizers,
        corpus=CorpusSignature(
            corpus.name,
            tally.corpus_hash(),
            corpus.parallel,
            corpus.credit or None,
            arguments_of(corpus),
        ),
        words=choices.words,
        special=special if isinstance(special, str) else tuple(sorted(special)),
        reference=reference,
        seed=int(choices.seed),
        engine=choices.engine,
        replicates=REPLICATES,
        libraries=libraries | {name: version(name) for name in used},
    )
