"""The edit behind `toklab train`."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from toklab.core.errors import notice
from toklab.core.messages import Option
from toklab.core.progress import Advance
from toklab.core.tokens import parse_range
from toklab.corpus import Corpus
from toklab.corpus.training.arguments import MAX_VOCABULARY, check_count
from toklab.corpus.training.holdout import Split
from toklab.features.make.add_tokens.edit import AddTokens
from toklab.features.make.coverage.coverage import measure_sizes
from toklab.features.make.diff.diff import Evaluation
from toklab.features.make.diff.result import Changes
from toklab.features.make.edit import Edit, Job
from toklab.features.make.train.recipes import Recipe, make_recipe
from toklab.features.make.train.train import train_by
from toklab.tokenizer.loading.sources import load
from toklab.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Train(Edit, key="train"):
    """The options are those of `train`, and then settings for the new tokenizer."""

    inputs = 0
    learns = "always"
    keeps_ids = False

    model: str = "wordlevel"
    vocab_size: int = 32_000
    min_frequency: int = 2
    special_tokens: list[str] | None = None
    words: str = "whitespace"
    pattern: str | None = None
    digits: str | None = None
    normalizer: list[str] | None = None
    byte_fallback: bool = False
    weights: Any = None
    objective: str = "frequency"
    parity_corpus: Corpus | None = None
    superwords: bool | float = False
    sample_mb: float | None = None
    chat_template: str | Path | None = None
    padding_side: str | None = None
    truncation_side: str | None = None
    model_max_length: int | None = None

    def __post_init__(self) -> None:
        """A mistyped option must not cost a training."""
        check_count(Option("vocab_size"), self.vocab_size, 1)
        _ = self._recipe
        self._with_settings(load("bytes"))

    def read(self, corpus: Corpus) -> Corpus:
        return self._recipe.read(corpus)

    def make(self, job: Job) -> Tokenizer:
        assert job.corpus is not None
        tok = train_by(self._recipe, job.corpus, self.vocab_size, None, job.progress)
        return self._with_settings(tok)

    def evaluate(self, job: Job, split: Split, advance: Advance) -> Evaluation:
        """One more training gives the stand-in, and the coverage of smaller and larger sizes."""
        sizes = [self.vocab_size]
        if self._recipe.nested:
            sizes.append(min(2 * self.vocab_size, MAX_VOCABULARY))
        curve, trained = measure_sizes(self._recipe, split, sizes, advance, add_smaller=True)
        fitting = [tok for tok in trained if tok.vocab_size <= self.vocab_size]
        stand_in = None if job.held_out else fitting[-1]
        return replace(Evaluation.on(split, stand_in), coverage=curve)

    def changes(self, job: Job, before: Tokenizer | None, after: Tokenizer) -> Changes:
        if (size := after.vocab_size) < self.vocab_size:
            notice(f"The corpus yields only {size:,} of the {self.vocab_size:,} tokens.")
        return super().changes(job, before, after)

    @cached_property
    def _recipe(self) -> Recipe:
        special = self.special_tokens
        return make_recipe(
            self.model,
            self.min_frequency,
            list(map(parse_range, special)) if special is not None else None,
            self.words,
            pattern=self.pattern,
            digits=self.digits,
            normalizer=self.normalizer,
            byte_fallback=self.byte_fallback,
            weights=self.weights,
            objective=self.objective,
            parity_corpus=self.parity_corpus,
            superwords=self.superwords,
            sample_mb=self.sample_mb,
        )

    def _with_settings(self, tok: Tokenizer) -> Tokenizer:
        settings = AddTokens(
            chat_template=self.chat_template,
            padding_side=self.padding_side,
            truncation_side=self.truncation_side,
            model_max_length=self.model_max_length,
        )
        return settings.applied_to(tok)
