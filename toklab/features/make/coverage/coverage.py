"""How much held-out text a vocabulary covers at each size."""

from collections.abc import Iterable
from typing import Any

from toklab.core.errors import ToklabError
from toklab.core.progress import Advance, Progress, tracking
from toklab.corpus.training.arguments import check_sizes
from toklab.corpus.training.holdout import Split, hold_out, rereadable
from toklab.corpus.training.passages import TrainingText
from toklab.counting.totals import count_corpus
from toklab.features.make.coverage.result import Coverage, Point
from toklab.features.make.train.fit import check_size, fit, fit_sizes, smallest_size
from toklab.features.make.train.recipes import Recipe, make_recipe
from toklab.features.make.train.train import as_tokenizer, training_text
from toklab.features.make.train.words import Words
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.presets import Tokens

_LARGEST = 128_000
_ROUND_SIZES = (16, 32, 64, *(125 * 2**step for step in range(17)))
_METRICS = ("lost_share", "fertility", "bytes_per_token")


def coverage(
    corpus: Any,
    *,
    model: str = "wordlevel",
    sizes: Iterable[int] | None = None,
    held_out: Any = None,
    min_frequency: int = 2,
    special_tokens: Tokens | None = None,
    words: str = "whitespace",
    progress: Progress = True,
    **options: Any,
) -> Coverage:
    """Train at several vocabulary sizes and measure each on text that it has not seen.

    That text is `held_out`, less any of it that `corpus` holds; by default a tenth of `corpus` is
    set aside. `sizes` defaults to doublings up to 128,000, or to what the corpus yields. The other
    options are those of `train`.
    """
    recipe = make_recipe(model, min_frequency, special_tokens, words, **options)
    wanted = check_sizes([_LARGEST] if sizes is None else sizes)
    with (
        rereadable(recipe.read(corpus), held_out) as (source, given),
        tracking(progress, "Training") as advance,
    ):
        split = hold_out(source, given, advance)
        return measure_sizes(recipe, split, wanted, advance, add_smaller=sizes is None)[0]


def measure_sizes(
    recipe: Recipe, split: Split, sizes: list[int], advance: Advance, *, add_smaller: bool
) -> tuple[Coverage, dict[int, HuggingFaceEngine]]:
    """The curve, and the vocabulary of each size. `add_smaller` adds some round sizes."""
    words = Words(training_text(recipe, split.train, advance), recipe.pipeline)
    check_size(recipe, words, min(sizes))
    largest = fit(recipe, words, max(sizes), advance)
    if add_smaller:
        smallest = smallest_size(recipe, words)
        smaller = [size for size in _ROUND_SIZES if smallest < size < largest.size * 0.9]
        how_many = 7 if recipe.nested else 3  # each of the others takes a training
        sizes = [*sizes, *smaller[-how_many:]]
    engines = dict(fit_sizes(recipe, words, largest, sorted(set(sizes)), advance))

    distinct = list({engine.size: engine for engine in engines.values()}.values())
    tokenizers = [as_tokenizer(engine, f"{engine.size:,} tokens") for engine in distinct]
    totals = count_corpus(tokenizers, split.test, metrics=_METRICS, progress=advance)
    for index, message in totals.failures.items():
        raise ToklabError(f"The vocabulary of {tokenizers[index].name} failed: ", message)
    held_out = TrainingText(split.test, recipe.special_tokens, advance)
    [counts] = Words(held_out, recipe.pipeline).counts().values()
    total = sum(counts.values())
    points = []
    for index, engine in enumerate(distinct):
        known = sum(n for word, n in counts.items() if engine.backend.token_to_id(word) is not None)
        figures = {name: totals.value(name, index) for name in _METRICS}
        points.append(Point(engine.size, known / total, **figures))
    exhausted = largest.size < max(sizes)
    return Coverage(recipe.label, split.description, total, tuple(points), exhausted), engines
