"""Train a Unigram model, with its special tokens and perhaps bytes to fall back on."""

from collections.abc import Mapping

from tokenizers import models

from toklab.core.progress import Advance
from toklab.counting.learning.unigram import learn_unigram
from toklab.features.make.train.recipes import Recipe
from toklab.features.make.train.trainers import BYTE_TOKENS

_ALWAYS = {"\n": 1, "\t": 1}  # rows of a table may hold neither, and real text does
_DECIMALS = 6  # the last bits of a logarithm differ between machines


def alphabet(recipe: Recipe, counts: Mapping[str, int]) -> list[str]:
    return [*_byte_tokens(recipe), *set("".join([*_ALWAYS, *counts]))]


def fit(recipe: Recipe, counts: Mapping[str, int], size: int, advance: Advance) -> models.Model:
    special, fallback = list(recipe.special_tokens), _byte_tokens(recipe)
    reserved = {*special, *fallback}
    scores = learn_unigram({**_ALWAYS, **counts}, size - len(reserved), advance)
    learnt = [(text, round(scores[text], _DECIMALS)) for text in scores.keys() - reserved]
    learnt.sort(key=lambda piece: (-piece[1], piece[0]))
    # The six characters of the text `<0x41>` must together score better than that byte.
    byte_score = 7 * learnt[-1][1]
    pieces = [(token, 0.0) for token in special] + [(token, byte_score) for token in fallback]
    assert recipe.unknown is not None
    unknown = special.index(recipe.unknown)
    return models.Unigram(pieces + learnt, unknown, byte_fallback=bool(fallback))


def _byte_tokens(recipe: Recipe) -> tuple[str, ...]:
    return BYTE_TOKENS if recipe.pipeline.byte_fallback else ()
