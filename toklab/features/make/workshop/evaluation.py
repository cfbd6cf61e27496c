"""The text and the tokenizer that a step's held-out figures come from.

A tokenizer learns from the whole corpus. Unless other text is given, its figures come from a
stand-in: a second tokenizer, made the same way without the documents that it is measured on.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from toklab.core.errors import capture_notices
from toklab.core.messages import Message
from toklab.core.progress import Advance
from toklab.corpus import Corpus, read_corpus, udhr
from toklab.corpus.training.arguments import MAX_VOCABULARY
from toklab.corpus.training.holdout import Split, hold_out
from toklab.corpus.training.passages import TooLittleText
from toklab.features.make.coverage.coverage import measure_sizes
from toklab.features.make.diff.diff import Evaluation
from toklab.features.make.extend.extend import continue_training, first_tokens
from toklab.features.make.extend.plan import measure_extension, sizes_up_to
from toklab.features.make.extend.result import ExtensionPlan
from toklab.features.make.prune.prune import prune
from toklab.features.make.train.recipes import Recipe
from toklab.features.make.train.train import as_tokenizer
from toklab.tokenizer.tokenizer import Tokenizer

UNMEASURED = Evaluation(None, "")


def evaluate_training(
    recipe: Recipe, vocab_size: int, corpus: Corpus, given: Corpus | None, advance: Advance
) -> Evaluation:
    """Held-out text, with the coverage of sizes on both sides of `vocab_size`."""
    sizes = [vocab_size]
    if recipe.nested:  # a smaller vocabulary is a prefix of a larger one
        sizes.append(min(2 * vocab_size, MAX_VOCABULARY))
    try:
        split = hold_out(corpus, given, advance)
        curve, engines = measure_sizes(recipe, split, sizes, advance, add_smaller=True)
    except TooLittleText as error:
        return _impossible(error)
    stand_in = None if given else as_tokenizer(engines[vocab_size], "stand-in")
    return replace(_on(split, stand_in), coverage=curve)


def evaluate_extension(
    base: Tokenizer,
    new_tokens: int,
    corpus: Corpus,
    given: Corpus | None,
    advance: Advance,
    options: Mapping[str, Any],
) -> tuple[Evaluation, ExtensionPlan | None]:
    """One more training gives the stand-in, and the saving on both sides of `new_tokens`."""
    most = min(4 * new_tokens, MAX_VOCABULARY)
    try:
        split = hold_out(corpus, given, advance)
        largest, _ = continue_training(
            base, split.train, new_tokens=most, progress=advance, **options
        )
    except TooLittleText as error:
        return _impossible(error), None
    sizes = [*sizes_up_to(new_tokens), 2 * new_tokens, most]
    plan = measure_extension(base, largest, split, sizes, advance)
    if given:
        return _on(split, None), plan
    stand_in = first_tokens(largest, base.vocab_size + new_tokens)
    return _on(with_other_languages(split, corpus, udhr(), advance), stand_in), plan


def evaluate_pruning(
    base: Tokenizer,
    corpus: Corpus | None,
    given: Corpus | None,
    advance: Advance,
    options: Mapping[str, Any],
) -> Evaluation:
    if corpus is None:
        text = read_corpus(given)
        return Evaluation(text, f"Measured on {text.name}.")
    try:
        split = hold_out(corpus, given, advance)
    except TooLittleText as error:
        return _impossible(error)
    if given:
        return _on(split, None)
    with capture_notices():  # they were given for the tokenizer itself
        stand_in = prune(base, split.train, progress=advance, **options)
    return _on(with_other_languages(split, corpus, udhr(), advance), stand_in)


def _on(split: Split, stand_in: Tokenizer | None) -> Evaluation:
    method = f"Held out: {split.description}."
    if stand_in:
        method += " The figures and examples are those of a copy made without them."
    return Evaluation(split.test, method, held_out=True, stand_in=stand_in)


def _impossible(error: TooLittleText) -> Evaluation:
    return Evaluation(None, Message("There are no held-out figures. ", error))


def with_other_languages(split: Split, corpus: Corpus, others: Corpus, advance: Advance) -> Split:
    """`others` joins the part set aside, to show what other languages pay."""
    try:
        others = hold_out(corpus, others, advance).test
    except TooLittleText:  # the corpus holds all of it
        return split
    groups = defaultdict(list)
    for document in split.test:
        groups[document.group].append(document.text)
    for document in others:
        groups[f"{others.name} {document.group}"].append(document.text)
    test = replace(read_corpus(groups), name=split.test.name, credit=others.credit)
    return Split(split.train, test, f"{split.description}, and the {others.name}")
