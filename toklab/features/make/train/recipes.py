"""The choices of one training, checked before any text is read."""

from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import Any

from toklab.core.errors import ToklabError, capture_notices, unknown_choice
from toklab.core.messages import Option
from toklab.corpus import Corpus, is_replayable, read_corpus
from toklab.corpus.training.arguments import check_min_frequency, check_sample, corpus_to_learn
from toklab.features.make.train.pipeline import TextRules
from toklab.features.make.train.roles import SPECIAL_TOKENS, unknown_among
from toklab.features.make.train.weights import Weights, check_weights, describe_weights
from toklab.tokenizer.presets import Tokens, listed

MODELS = {
    "wordlevel": "WordLevel",
    "bpe": "byte-level BPE",
    "unigram": "Unigram",
    "wordpiece": "WordPiece",
}
WORD_RULES = ("whitespace", "icu")
OBJECTIVES = ("frequency", "parity")
SUPERWORD_SHARE = 0.2

_DIGIT_RULES = {
    "single": "single digits",
    "left": "digits in threes from the left",
    "right": "digits in threes from the right",
}
_BPE = Option("model", python='model="bpe"', cli="--model bpe")
_ICU = Option("words", python='words="icu"', cli="--words icu")
_PARITY = Option("objective", python='objective="parity"', cli="--objective parity")


@dataclass(frozen=True)
class Recipe:
    """Everything about a training but the corpus and the size."""

    pipeline: TextRules
    min_frequency: int
    special_tokens: tuple[str, ...]
    unknown: str | None
    weights: Weights
    parity: bool
    parity_corpus: Corpus | None
    superwords: float  # their share of the vocabulary
    sample_mb: float | None

    @property
    def model(self) -> str:
        return self.pipeline.model

    @property
    def label(self) -> str:
        if self.pipeline.byte_fallback:
            return f"{'BPE' if self.model == 'bpe' else MODELS[self.model]} with byte fallback"
        return MODELS[self.model]

    @property
    def nested(self) -> bool:
        """Whether a smaller vocabulary is the start of a larger one."""
        return self.model != "unigram" and not self.superwords

    @property
    def by_group(self) -> bool:
        """Whether the words of each group are counted apart."""
        return self.parity or self.weights is not None

    def details(self) -> list[str]:
        """The choices in words, for a tokenizer's history."""
        pipeline = self.pipeline
        choices = [
            self.model != "unigram" and f"minimum frequency {self.min_frequency}",
            pipeline.words == "icu" and "ICU words",
            pipeline.pattern and f"the pattern {pipeline.pattern}",
            pipeline.digits and _DIGIT_RULES[pipeline.digits],
            pipeline.normalizer and f"normalised by {' and '.join(pipeline.normalizer)}",
            describe_weights(self.weights),
            self.parity and "parity between languages",
            self.parity_corpus and f"their costs counted on {self.parity_corpus.name}",
            self.superwords and f"{self.superwords:.0%} superword tokens",
        ]
        return [str(choice) for choice in choices if choice]

    def read(self, source: Any) -> Corpus:
        """The corpus to learn from. Parity compares the groups, so they must be translations."""
        corpus = corpus_to_learn(source)
        if not self.parity or self.parity_corpus is not None or corpus.parallel:
            return corpus
        if is_replayable(corpus):
            _check_translations(corpus)
        return read_corpus(corpus, parallel=True)


def make_recipe(
    model: str = "wordlevel",
    min_frequency: int = 2,
    special_tokens: Tokens | None = None,
    words: str = "whitespace",
    *,
    pattern: str | None = None,
    digits: str | None = None,
    normalizer: Any = None,
    byte_fallback: bool = False,
    weights: Any = None,
    objective: str = "frequency",
    parity_corpus: Any = None,
    superwords: bool | float = False,
    sample_mb: float | None = None,
) -> Recipe:
    """The arguments are those of `train`."""
    model = str(model).lower()
    if model not in MODELS:
        raise unknown_choice("model", model, MODELS)
    if words not in WORD_RULES:
        raise unknown_choice("word rule", words, WORD_RULES)
    if objective not in OBJECTIVES:
        raise unknown_choice("objective", objective, OBJECTIVES)
    tokens = listed(SPECIAL_TOKENS if special_tokens is None else special_tokens)
    unknown = unknown_among(tokens)
    if unknown is None and model != "bpe":
        unknown = "<unk>"
        tokens.append(unknown)
    recipe = Recipe(
        pipeline=TextRules(model, words, pattern, digits, _names(normalizer), bool(byte_fallback)),
        min_frequency=check_min_frequency(min_frequency),
        special_tokens=tuple(tokens),
        unknown=unknown,
        weights=check_weights(weights),
        parity=objective == "parity",
        parity_corpus=None if parity_corpus is None else read_corpus(parity_corpus, parallel=True),
        superwords=_superword_share(superwords),
        sample_mb=check_sample(sample_mb),
    )
    _check_combination(recipe)
    return recipe


def _check_translations(corpus: Corpus) -> None:
    with capture_notices():  # the training gives them
        documents = Counter(document.group for document in corpus)
    (largest, most), (smallest, fewest) = documents.most_common()[0], documents.most_common()[-1]
    if most != fewest:
        raise ToklabError(
            f"Parity compares the cost of translations, and in {corpus.name} the group "
            f"{largest!r} has {most:,} documents and {smallest!r} has {fewest:,}. Give "
            "translations to count the costs on, with ",
            Option("parity_corpus"),
            ". Or balance the groups with ",
            Option("weights", python='weights="equal"', cli="--weight equal"),
            ".",
        )


def _names(normalizer: Any) -> tuple[str, ...]:
    """One name, several with commas between them, or a list."""
    given = normalizer if isinstance(normalizer, list | tuple) else [normalizer or ""]
    names = (name.strip().lower() for each in given for name in str(each).split(","))
    return tuple(name for name in names if name not in ("", "none"))


def _superword_share(value: Any) -> float:
    if isinstance(value, bool):
        return SUPERWORD_SHARE if value else 0
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise ToklabError(
            Option("superwords"),
            f" is {value!r}. Give their share of the vocabulary, from 0 to under 1, such as 0.2.",
        )
    return float(value)


def _check_combination(recipe: Recipe) -> None:
    pipeline, name = recipe.pipeline, MODELS[recipe.model]
    if pipeline.words == "icu" and recipe.model != "wordlevel":
        raise ToklabError(
            f"A {name} tokenizer that cuts at ICU words cannot be saved faithfully: "
            "tokenizer.json has no place for ICU's dictionaries. Use the model wordlevel, whose "
            "vocabulary stands in for them, or leave out ",
            _ICU,
            ".",
        )
    if pipeline.words == "icu" and (pipeline.pattern or pipeline.digits):
        other = Option("pattern" if pipeline.pattern else "digits")
        raise ToklabError(_ICU, " and ", other, " both say where to cut. Give one of them.")
    if pipeline.byte_fallback and recipe.model not in ("bpe", "unigram"):
        raise ToklabError(
            f"{name} has no byte fallback. Train BPE or Unigram, or leave out ",
            Option("byte_fallback"),
            ".",
        )
    if recipe.model != "bpe" and (recipe.parity or recipe.superwords):
        wanted = _PARITY if recipe.parity else Option("superwords")
        raise ToklabError(wanted, f" chooses merges, and {name} has none. Use ", _BPE, ".")
    if recipe.parity and recipe.weights is not None:
        raise ToklabError(
            _PARITY,
            " and ",
            Option("weights", cli="--weight"),
            " both share out the vocabulary. Give one of them.",
        )
    if recipe.parity_corpus is not None and not recipe.parity:
        raise ToklabError(Option("parity_corpus"), " has no effect without ", _PARITY, ".")
