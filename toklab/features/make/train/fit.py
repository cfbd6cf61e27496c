"""From counted words to a vocabulary of a given size, for each of the four models."""

import json
from collections.abc import Iterable, Iterator, Mapping

import tokenizers
from tokenizers import models, trainers

from toklab.core.errors import ToklabError
from toklab.core.messages import Option
from toklab.core.progress import Advance
from toklab.corpus.training.passages import TooLittleText
from toklab.features.make.train import bpe, icu_words, unigram
from toklab.features.make.train.recipes import Recipe
from toklab.features.make.train.trainers import assembled, train_on_counts
from toklab.features.make.train.weights import weighted
from toklab.features.make.train.words import Words
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.vocabulary import Draft


def fit(recipe: Recipe, words: Words, size: int, advance: Advance) -> HuggingFaceEngine:
    """A vocabulary of at most `size` tokens. `advance` counts tokens, where toklab learns them."""
    check_size(recipe, words, size)
    if recipe.model == "bpe":
        return bpe.fit(recipe, words, size, advance)
    counts = _counts(recipe, words)
    if recipe.model == "unigram":
        model = unigram.fit(recipe, counts, size, advance)
    elif recipe.model == "wordpiece":
        model = _fit_wordpiece(recipe, counts, size)
    else:
        model = _fit_wordlevel(recipe, counts, size)
    return _with_icu_words(recipe, assembled(model, recipe.pipeline, recipe.special_tokens))


def fit_sizes(
    recipe: Recipe, words: Words, largest: HuggingFaceEngine, sizes: Iterable[int], advance: Advance
) -> Iterator[tuple[int, HuggingFaceEngine]]:
    """What `fit` gives for each size. Nested vocabularies are cut from the `largest`."""
    for size in sizes:
        if size >= largest.size:
            yield size, largest
        elif recipe.nested:
            draft = Draft(largest)
            draft.cut_at(size)
            yield size, _with_icu_words(recipe, draft.engine())
        else:
            yield size, fit(recipe, words, size, advance)


def smallest_size(recipe: Recipe, words: Words) -> int:
    """The special tokens, and what comes before anything is learnt."""
    if recipe.model == "wordlevel":
        return len(recipe.special_tokens) + 1
    if recipe.model == "bpe":
        alphabet = bpe.alphabet(recipe)
    elif recipe.model == "unigram":
        alphabet = unigram.alphabet(recipe, _counts(recipe, words))
    else:
        alphabet = _wordpiece_alphabet(recipe, _counts(recipe, words))
    return len({*recipe.special_tokens, *alphabet})


def check_size(recipe: Recipe, words: Words, size: int) -> None:
    smallest, special = smallest_size(recipe, words), len(recipe.special_tokens)
    if size < smallest:
        characters = f"{smallest - special:,} tokens for the characters of this corpus"
        held = {"wordlevel": "a word", "bpe": "the 256 bytes"}.get(recipe.model, characters)
        raise ToklabError(
            Option("vocab_size"),
            f" is {size:,}, and a {recipe.label} vocabulary must hold {special:,} special tokens "
            f"and {held}. Give {smallest:,} or more.",
        )


def _counts(recipe: Recipe, words: Words) -> Mapping[str, int]:
    return weighted(words.counts(), recipe.weights, words.text.group_bytes)


def _fit_wordlevel(recipe: Recipe, counts: Mapping[str, int], size: int) -> models.Model:
    frequent = [word for word, count in counts.items() if count >= recipe.min_frequency]
    if not frequent:
        raise TooLittleText(
            f"No word of the corpus occurs {recipe.min_frequency} times, so the vocabulary would "
            "be empty. Give more text, or lower ",
            Option("min_frequency"),
            ".",
        )
    frequent.sort(key=lambda word: (-counts[word], word))
    tokens = list(dict.fromkeys([*recipe.special_tokens, *frequent]))[:size]
    return models.WordLevel({token: n for n, token in enumerate(tokens)}, recipe.unknown)


def _wordpiece_alphabet(recipe: Recipe, counts: Mapping[str, int]) -> list[str]:
    letters = sorted(set("".join(counts)))
    continuing = sorted(set("".join(word[1:] for word in counts)))
    return letters + [recipe.pipeline.continuing_prefix + letter for letter in continuing]


def _fit_wordpiece(recipe: Recipe, counts: Mapping[str, int], size: int) -> models.Model:
    # Left to itself the trainer numbers the ## letters in hash order, and breaks ties by id.
    # Listing them first makes the result the same on every run.
    first = dict.fromkeys([*recipe.special_tokens, *_wordpiece_alphabet(recipe, counts)])
    trainer = trainers.WordPieceTrainer(
        vocab_size=size,
        min_frequency=recipe.min_frequency,
        special_tokens=list(first),
        continuing_subword_prefix=recipe.pipeline.continuing_prefix,
        show_progress=False,
    )
    backend = tokenizers.Tokenizer(models.WordPiece(unk_token=recipe.unknown))
    train_on_counts(backend, trainer, counts)
    return backend.model


def _with_icu_words(recipe: Recipe, engine: HuggingFaceEngine) -> HuggingFaceEngine:
    """The pre-tokenizer that stands in for ICU is made from the finished vocabulary."""
    if recipe.pipeline.words != "icu":
        return engine
    spec = json.loads(engine.tokenizer_json())
    learnt = spec["model"]["vocab"].keys() - set(recipe.special_tokens)
    spec["pre_tokenizer"] = icu_words.pre_tokenizer(learnt)
    return HuggingFaceEngine.from_json(specs.dump(spec))
