"""Continue a BPE tokenizer's training on new text."""

from typing import NamedTuple

from toklab.core.errors import ToklabError, notice
from toklab.core.messages import Message, Option
from toklab.core.progress import Progress, tracking
from toklab.corpus import Corpus, CorpusSource
from toklab.corpus.training.arguments import check_count, check_min_frequency, corpus_to_learn
from toklab.corpus.training.passages import TooLittleText, TrainingText
from toklab.features.make.extend.pretokens import (
    JOIN_MARKS,
    marks_would_help,
    with_marks_joined,
    word_splitter,
)
from toklab.features.make.train.growing import grow
from toklab.features.make.train.words import count_words
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.vocabulary import Draft, as_hugging_face
from toklab.tokenizer.internals import edited, engine_of, settings_of
from toklab.tokenizer.loading.sources import TokenizerSource, load
from toklab.tokenizer.tokenizer import Tokenizer

NEAR_THE_FLOOR = 1.05  # tokens over pre-tokens

_MORE = Message("Give more text, or lower ", Option("min_frequency"), ".")
_AT_THE_FLOOR = "Nearly every pre-token of it is one token already, and no token can be longer."
_ADD_TOKENS = Option("add_tokens", cli="toklab add-tokens")
_REMEDY = Message("To give it new tokens, use ", _ADD_TOKENS, ".")


class Extension(NamedTuple):
    tokenizer: Tokenizer
    advice: str  # on what limits it; empty if nothing does


def extend(
    tokenizer: TokenizerSource,
    corpus: CorpusSource,
    *,
    new_tokens: int = 2000,
    min_frequency: int = 2,
    join_marks: bool = False,
    name: str | None = None,
    progress: Progress = True,
) -> Tokenizer:
    """Learn up to `new_tokens` more BPE tokens from a corpus, by carrying on the training.

    Every old id stays, the new tokens follow the highest, and each of them is reachable. A
    tiktoken or SentencePiece BPE tokenizer comes back as a Hugging Face one with the same ids.

    Args:
        tokenizer: A BPE tokenizer of any format.
        corpus: The text to learn from.
        new_tokens: The most tokens to learn. `plan_extension` shows what each number saves.
        min_frequency: A pair that occurs fewer times than this is not merged.
        join_marks: Change the pattern so that combining marks stay with their letters. Many
            patterns cut Hindi or Thai at every vowel sign, and no token can cross such a cut.
        name: The new tokenizer's name.
        progress: True for a bar, False for none, or a callback that may raise to cancel.

    >>> tok = extend("bytes", ["low lower lowest"], new_tokens=2)
    >>> [token.bytes for token in tok.tokenize("slow")]
    [b's', b'low']
    """
    base = load(tokenizer)
    tok, advice = continue_training(
        base,
        corpus_to_learn(corpus),
        new_tokens=new_tokens,
        min_frequency=min_frequency,
        join_marks=join_marks,
        progress=progress,
    )
    if advice:
        notice(advice)
    return tok.with_name(name or f"{base.name}+{tok.vocab_size - base.vocab_size}")


def continue_training(
    base: Tokenizer,
    corpus: Corpus,
    *,
    new_tokens: int = 2000,
    min_frequency: int = 2,
    join_marks: bool = False,
    progress: Progress,
) -> Extension:
    """`extend` without its notice and its new name."""
    wanted = check_count(Option("new_tokens"), new_tokens, 1)
    least = check_min_frequency(min_frequency)
    original = extensible(base)
    engine = with_marks_joined(original) if join_marks else original
    draft = Draft(engine)
    with tracking(progress, "Reading") as advance:
        text = TrainingText(corpus, draft.added, advance)
        counts = count_words(text, word_splitter(engine), engine.skeleton.normalizer)
    with tracking(progress, "Learning", unit=" tokens") as advance:
        tokens = grow(draft, {"": counts}, wanted, least, advance)

    gained = draft.size - engine.size
    if not gained:
        raise TooLittleText(
            f"{base.name} has nothing to learn from {corpus.name}: no pair of its tokens occurs "
            f"{least} times within a word there. ",
            _MORE,
        )
    advice: list[str] = []
    if gained < wanted:
        advice.append(f"{corpus.name} yields only {gained:,} of the {wanted:,} new tokens.")
    near_the_floor = NEAR_THE_FLOOR * sum(counts.values())
    if marks_would_help(engine, counts):
        # Other text has about as many unseen pre-tokens as this has single ones (Good–Turing).
        unseen = sum(count == 1 for count in counts.values())
        advice.append(_about_marks(base.name, tokens + unseen <= near_the_floor))
    elif gained < wanted:
        advice.append(_AT_THE_FLOOR if tokens <= near_the_floor else _MORE)
    if join_marks and engine is original:
        advice.append(Message(JOIN_MARKS, f" changes nothing in the pattern of {base.name}."))

    step = f"Extended by {gained:,} tokens, by continuing its BPE training on {text}."
    if engine is not original:
        step += " Its pattern now keeps combining marks with their letters."
    extended = draft.engine()
    settings = text.record.kept_for(extended, settings_of(base))
    tok = edited(base, step, engine=extended, settings=settings)
    return Extension(tok, _joined(advice))


def first_tokens(tok: Tokenizer, vocab_size: int) -> Tokenizer:
    """An extension as it stood when its vocabulary had this size."""
    draft = Draft(extensible(tok))
    draft.cut_at(vocab_size)
    return edited(tok, f"Cut back to {vocab_size:,} tokens.", engine=draft.engine())


def extensible(tok: Tokenizer) -> HuggingFaceEngine:
    """The tokenizer as a list of merges to append to, or the reason why it has none."""
    if tok.model not in ("BPE", "bytes"):
        raise ToklabError(
            f"{tok.name} is a {tok.model} tokenizer, and only BPE training can be continued. ",
            _REMEDY,
        )
    try:
        return as_hugging_face(engine_of(tok))
    except ToklabError as error:
        raise ToklabError(f"{tok.name} cannot be extended. ", error, " ", _REMEDY) from error


def _about_marks(name: str, at_the_floor: bool) -> str:
    problem = f"The pattern of {name} cuts this text at every vowel sign or other combining mark, "
    if at_the_floor:
        problem += "and the result is at the floor that this sets, so more text would not help."
    else:
        problem += "which sets a floor on what new tokens can save."
    return Message(problem, " Lift the floor with ", JOIN_MARKS, ".")


def _joined(sentences: list[str]) -> str:
    spaced = [part for sentence in sentences for part in (" ", sentence)]
    return Message(*spaced[1:])
