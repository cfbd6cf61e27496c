"""Train a tokenizer from nothing."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext

from toklab.core.messages import Option
from toklab.core.progress import Advance, Progress, tracking
from toklab.corpus import Corpus, CorpusSource, replayable
from toklab.corpus.training.arguments import check_count
from toklab.corpus.training.passages import TrainingText
from toklab.features.make.train.fit import fit
from toklab.features.make.train.recipes import Recipe, make_recipe
from toklab.features.make.train.roles import conventional_settings
from toklab.features.make.train.words import Words
from toklab.tokenizer.formats.gguf.fitting import warn_of_llama_cpp
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.presets import Tokens
from toklab.tokenizer.settings import Origin
from toklab.tokenizer.tokenizer import Tokenizer


def train(
    corpus: CorpusSource,
    *,
    model: str = "wordlevel",
    vocab_size: int = 32_000,
    min_frequency: int = 2,
    special_tokens: Tokens | None = None,
    words: str = "whitespace",
    pattern: str | None = None,
    digits: str | None = None,
    normalizer: str | Sequence[str] | None = None,
    byte_fallback: bool = False,
    weights: Mapping[str, float] | str | None = None,
    objective: str = "frequency",
    parity_corpus: CorpusSource | None = None,
    superwords: bool | float = False,
    sample_mb: float | None = None,
    name: str | None = None,
    progress: Progress = True,
) -> Tokenizer:
    """Train a tokenizer on a corpus, which is streamed.

    Args:
        corpus: The text to learn from.
        model: "wordlevel", "bpe" (byte-level), "unigram" or "wordpiece".
        vocab_size: A ceiling that includes the special tokens.
        min_frequency: Rarer words or merges are left out. Unigram has no such threshold.
        special_tokens: In place of the ten default ones, which come with a chat template. `<unk>`
            is added where the model needs an unknown token.
        words: "icu" has WordLevel learn ICU's words, which serve scripts without spaces too.
        pattern: Where to cut before the model runs: "gpt2", "cl100k", "o200k", "llama3", "qwen", or
            a regex as tiktoken reads it. Text between its matches is kept.
        digits: "single" (1·2·3·4), or threes from the "left" (123·4) or the "right" (1·234). It
            overrides the pattern's own rule.
        normalizer: "nfc", "nfd", "nfkc", "nfkd" or "lowercase", or several in order.
        byte_fallback: BPE or Unigram over characters, with `<0xNN>` tokens for those that it lacks.
        weights: How many times a group's text counts, from 0 to 100, as `{"Thai": 3}`; or "equal",
            which gives each group as many bytes. It counts for `min_frequency` too.
        objective: "parity" takes each BPE merge from the language that costs most so far. The
            groups must be translations, unless `parity_corpus` is given.
        parity_corpus: Translations to count the costs on, with the group names of `corpus`.
        superwords: The share of a BPE vocabulary that is learnt across spaces; True is a fifth.
        sample_mb: Learn from this many megabytes, drawn by hash from all of the corpus.
        name: The new tokenizer's name.
        progress: True for a bar, False for none, or a callback that may raise to cancel.

    >>> tok = train(["the cat sat", "the cat ran"])
    >>> tok.decode(tok.encode("the cat flew"))
    'the cat <unk>'
    """
    recipe = make_recipe(
        model,
        min_frequency,
        special_tokens,
        words,
        pattern=pattern,
        digits=digits,
        normalizer=normalizer,
        byte_fallback=byte_fallback,
        weights=weights,
        objective=objective,
        parity_corpus=parity_corpus,
        superwords=superwords,
        sample_mb=sample_mb,
    )
    tok = train_by(recipe, recipe.read(corpus), vocab_size, name, progress)
    warn_of_llama_cpp(engine_of(tok))
    return tok


def train_by(
    recipe: Recipe, corpus: Corpus, vocab_size: int, name: str | None, progress: Progress
) -> Tokenizer:
    size = check_count(Option("vocab_size"), vocab_size, 1)
    with (
        replayable(corpus) if recipe.superwords else nullcontext(corpus) as readable,
        tracking(progress, "Reading") as reading,
        tracking(progress, "Learning", unit=" tokens") as learning,
    ):
        text = training_text(recipe, readable, reading)
        engine = fit(recipe, Words(text, recipe.pipeline), size, learning)
    return as_trained(engine, name or f"{recipe.model}-{engine.size}", recipe, text, size)


def training_text(recipe: Recipe, corpus: Corpus, advance: Advance) -> TrainingText:
    return TrainingText(
        corpus,
        recipe.special_tokens,
        advance,
        by_group=recipe.by_group,
        sample_mb=recipe.sample_mb,
        aligned=recipe.parity and recipe.parity_corpus is None,
    )


def as_trained(
    engine: HuggingFaceEngine, name: str, recipe: Recipe, text: TrainingText, size: int
) -> Tokenizer:
    """The tokenizer with its history and the record of its training text."""
    details = ", ".join([f"at most {size:,} tokens", *recipe.details()])
    origin = Origin(name, history=(f"Trained as {recipe.label} on {text}: {details}.",))
    settings = text.record.kept_for(engine, conventional_settings(engine.special_tokens))
    return Tokenizer(engine, settings, origin)
