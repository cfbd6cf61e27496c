"""Train every design at every size, from one pass over the corpus."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.messages import Option
from toklab.core.progress import Advance, Progress, tracking
from toklab.corpus import Corpus
from toklab.corpus.training.passages import TrainingText
from toklab.features.make.train.fit import check_size, fit, fit_sizes, smallest_size
from toklab.features.make.train.recipes import Recipe, make_recipe
from toklab.features.make.train.train import as_trained
from toklab.features.make.train.weights import check_groups, check_weights, describe_weights
from toklab.features.make.train.words import Words, count_together
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS
from toklab.tokenizer.tokenizer import Tokenizer

MIXES: dict[str, dict[str, str]] = {
    "natural": {},
    "equal": {"weights": "equal"},
    "parity": {"objective": "parity"},
}
_ROUND_SIZES = (16, 32, 64, *(125 * 2**step for step in range(17)))


class Candidate(NamedTuple):
    tokenizer: Tokenizer
    design: str


def designs(models: Any, patterns: Any, mixes: Any, **options: Any) -> dict[str, Recipe]:
    """Each combination by name. The name has only the choices that vary."""
    models = _listed(Option("models", cli="--model"), models)
    patterns = _listed(Option("patterns", cli="--pattern"), patterns)
    mixes = _listed(Option("mixes", cli="--mix"), mixes)
    recipes = {}
    for model, pattern, mix in product(models, patterns, mixes):
        model = str(model).lower()
        if mix == "parity" and model != "bpe" and "bpe" in models:
            continue
        recipe = make_recipe(
            model, pattern=pattern, byte_fallback=model == "unigram", **_mix(mix), **options
        )
        words = [model]
        if len(patterns) > 1:
            words.append(pattern if pattern in PATTERNS else f"regex {patterns.index(pattern) + 1}")
        if len(mixes) > 1:
            words.append(mix if isinstance(mix, str) else describe_weights(recipe.weights))
        recipes[" ".join(words)] = recipe
    return recipes


def train_candidates(
    recipes: Mapping[str, Recipe],
    sizes: Sequence[int],
    corpus: Corpus,
    progress: Progress,
    *,
    every_size: bool = False,
    add_smaller: bool = False,
) -> tuple[list[Candidate], list[str]]:
    """The distinct candidates, and a note on each design that cannot have every size.

    With `every_size`, a size that is too small is an error. `add_smaller` adds some round sizes.
    """
    with tracking(progress, "Reading") as advance:
        words = _count(recipes, corpus, advance)
    candidates: dict[str, Candidate] = {}
    notes: list[str] = []
    with tracking(progress, "Training", unit=" designs") as advance:
        for done, (design, recipe) in enumerate(recipes.items()):

            def still_at_it(*_: object, done: int = done) -> None:
                advance(done, len(recipes))

            if every_size:
                check_size(recipe, words[design], sizes[0])
            trained = _at_each_size(
                design, recipe, words[design], sizes, add_smaller, notes, still_at_it
            )
            for tok in trained:
                candidates.setdefault(tok.name, Candidate(tok, design))
        advance(len(recipes), len(recipes))
    if not candidates:
        raise ToklabError(f"No candidate can be trained. {' '.join(notes)} Give larger sizes.")
    return list(candidates.values()), notes


def _listed(option: Option, given: Any) -> list[Any]:
    several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    listed = list(given) if several else [given]
    if not listed or None in listed:
        raise ToklabError(option, f" is {given!r}. Give one or more.")
    return listed


def _mix(mix: Any) -> dict[str, Any]:
    """The options of `train` that a mix stands for."""
    if not isinstance(mix, str):
        return {"weights": check_weights(mix)}
    if mix not in MIXES:
        raise unknown_choice("mix", mix, MIXES)
    return MIXES[mix]


def _count(recipes: Mapping[str, Recipe], corpus: Corpus, advance: Advance) -> dict[str, Words]:
    first = next(iter(recipes.values()))
    text = TrainingText(
        corpus,
        first.special_tokens,
        advance,
        by_group=any(recipe.by_group for recipe in recipes.values()),
        sample_mb=first.sample_mb,
        aligned=any(recipe.parity and recipe.parity_corpus is None for recipe in recipes.values()),
    )
    # Models that spell their words alike share the counts.
    keys = {name: (r.pipeline.pattern, r.pipeline.byte_level) for name, r in recipes.items()}
    pipelines = {keys[name]: recipe.pipeline for name, recipe in recipes.items()}
    counts = dict(zip(pipelines, count_together(text, list(pipelines.values())), strict=True))
    for recipe in recipes.values():
        check_groups(recipe.weights, text.group_bytes)
    return {name: Words(text, r.pipeline, counts[keys[name]]) for name, r in recipes.items()}


def _at_each_size(
    design: str,
    recipe: Recipe,
    words: Words,
    sizes: Sequence[int],
    add_smaller: bool,
    notes: list[str],
    advance: Advance,
) -> Iterator[Tokenizer]:
    advance(0, None)
    smallest = smallest_size(recipe, words)
    possible = [size for size in sizes if size >= smallest]
    if len(possible) < len(sizes):
        notes.append(f"{design} needs at least {smallest:,} tokens for this corpus.")
    if not possible:
        return
    largest = fit(recipe, words, possible[-1], advance)
    if largest.size < possible[-1]:
        notes.append(f"The corpus yields no more than {largest.size:,} tokens for {design}.")
    if add_smaller:
        smaller = [size for size in _ROUND_SIZES if smallest < size < largest.size * 0.9]
        how_many = 7 if recipe.nested else 3  # each of the others takes a training
        possible = sorted({*possible, *smaller[-how_many:]})
    for size, engine in fit_sizes(recipe, words, largest, possible, advance):
        advance(0, None)
        yield as_trained(engine, f"{design} {engine.size}", recipe, words.text, size)
