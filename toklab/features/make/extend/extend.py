"""Continue a BPE tokenizer's training on new text."""

from collections.abc import Mapping
from copy import copy
from itertools import islice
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
from toklab.tokenizer.formats.gguf.fitting import warn_of_llama_cpp
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.vocabulary import Draft, as_hugging_face
from toklab.tokenizer.internals import edited, engine_of, settings_of
from toklab.tokenizer.loading.sources import TokenizerSource, load
from toklab.tokenizer.reachability import inherit_unreachable
from toklab.tokenizer.tokenizer import Tokenizer

NEAR_THE_FLOOR = 1.05  # tokens over pre-tokens

_MORE = Message("Give more text, or lower ", Option("min_frequency"), ".")
_AT_THE_FLOOR = "Nearly every pre-token of it is one token already, and no token can be longer."
_ADD_TOKENS = Option("add_tokens", cli="toklab add-tokens")
_REMEDY = Message("To give it new tokens, use ", _ADD_TOKENS, ".")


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
    extender = Extender(load(tokenizer), min_frequency, join_marks)
    tok = extender.extended(corpus_to_learn(corpus), new_tokens, progress, name)
    warn_of_llama_cpp(engine_of(tok), engine_of(extender.base))
    return tok


class Learnt(NamedTuple):
    """What one run of the training added to the base."""

    tokens: list[str]  # in the order of their ids
    merges: dict[str, tuple[str, str]]  # by the token that each makes; a new character has none
    text: TrainingText
    counts: Mapping[str, int]  # of the text's pre-tokens
    cost: int  # of those pre-tokens, with all the new tokens


class Extender:
    """Continues one tokenizer's training. Its file is parsed once for any number of runs."""

    def __init__(self, base: Tokenizer, min_frequency: int, join_marks: bool) -> None:
        self.base = base
        self._least, self._join_marks = check_min_frequency(min_frequency), join_marks
        self._original = extensible(base)
        self.engine = with_marks_joined(self._original) if join_marks else self._original
        self._draft = Draft(self.engine)

    def extended(
        self, corpus: Corpus, new_tokens: int, progress: Progress, name: str | None = None
    ) -> Tokenizer:
        """The extended tokenizer, with a notice of whatever limits it."""
        learnt = self.learn(corpus, new_tokens, progress)
        if advice := self._advice(learnt, corpus.name, new_tokens):
            notice(advice)
        tok = self.tokenizer(learnt)
        inherit_unreachable(engine_of(tok), self._original)
        return tok.with_name(name or f"{self.base.name}+{len(learnt.tokens)}")

    def learn(self, corpus: Corpus, new_tokens: int, progress: Progress) -> Learnt:
        wanted = check_count(Option("new_tokens"), new_tokens, 1)
        draft = self._new_draft()
        with tracking(progress, "Reading") as advance:
            text = TrainingText(corpus, draft.added, advance)
            counts = count_words(text, word_splitter(self.engine), self.engine.skeleton.normalizer)
        with tracking(progress, "Learning", unit=" tokens") as advance:
            cost = grow(draft, {"": counts}, wanted, self._least, advance)

        tokens = list(islice(draft.vocab, len(self._draft.vocab), None))
        if not tokens:
            raise TooLittleText(
                f"{self.base.name} has nothing to learn from {corpus.name}: no pair of its tokens "
                f"occurs {self._least} times within a word there. ",
                _MORE,
            )
        merges = {draft.joined(*pair): pair for pair in draft.merges[len(self._draft.merges) :]}
        return Learnt(tokens, merges, text, counts, cost)

    def tokenizer(self, learnt: Learnt, most: int | None = None) -> Tokenizer:
        """The base with the learnt tokens, or with the first `most`: a shorter run's result."""
        draft, tokens = self._new_draft(), learnt.tokens[:most]
        for token in tokens:
            draft.add(token)
        draft.merges += [learnt.merges[token] for token in tokens if token in learnt.merges]
        engine = draft.engine()

        step = (
            f"Extended by {len(tokens):,} tokens, by continuing its BPE training on {learnt.text}."
        )
        if self.engine is not self._original:
            step += " Its pattern now keeps combining marks with their letters."
        settings = learnt.text.record.kept_for(engine, settings_of(self.base))
        return edited(self.base, step, engine=engine, settings=settings)

    def _new_draft(self) -> Draft:
        draft = copy(self._draft)
        draft.vocab, draft.merges = dict(draft.vocab), list(draft.merges)
        draft.model = draft.model | {"vocab": draft.vocab}
        return draft

    def _advice(self, learnt: Learnt, corpus: str, wanted: int) -> str:
        """On what limits the extension; empty if nothing does."""
        advice: list[str] = []
        name, gained = self.base.name, len(learnt.tokens)
        if gained < wanted:
            advice.append(f"{corpus} yields only {gained:,} of the {wanted:,} new tokens.")
        near_the_floor = NEAR_THE_FLOOR * sum(learnt.counts.values())
        if marks_would_help(self.engine, learnt.counts):
            # Other text has about as many unseen pre-tokens as this has single ones (Good–Turing).
            unseen = sum(count == 1 for count in learnt.counts.values())
            advice.append(_about_marks(name, learnt.cost + unseen <= near_the_floor))
        elif gained < wanted:
            advice.append(_AT_THE_FLOOR if learnt.cost <= near_the_floor else _MORE)
        if self._join_marks and self.engine is self._original:
            advice.append(Message(JOIN_MARKS, f" changes nothing in the pattern of {name}."))
        return _joined(advice)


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
