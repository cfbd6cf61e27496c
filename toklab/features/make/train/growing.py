"""Add learnt merges to a BPE vocabulary, whatever its spelling."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain

import numpy as np
from tokenizers import models

from toklab.core.progress import Advance
from toklab.core.tokens import is_whole
from toklab.counting.compiled.kernels.learning import GAP
from toklab.counting.learning.merges import CutWords, Learner
from toklab.counting.learning.words import CountedWords
from toklab.metrics.arrays import distinct
from toklab.tokenizer.formats.huggingface.spellings import BYTE_TOKEN, read_bytes
from toklab.tokenizer.formats.huggingface.vocabulary import Draft

WordsByLanguage = Mapping[str, Mapping[str, int]]


def grow(
    draft: Draft,
    words: WordsByLanguage,
    new_tokens: int,
    min_frequency: int,
    advance: Advance,
    *,
    costs: WordsByLanguage | None = None,
    most_words: int | None = None,
) -> int:
    """Learn up to `new_tokens` into `draft`, and return how many tokens `words` then cost.

    `costs` is as in `Learner`. No new token spans more than `most_words` words.
    """
    advance(0, new_tokens)
    languages = {name: CountedWords.of(counts) for name, counts in words.items()}
    costed = {name: CountedWords.of(counts) for name, counts in (costs or {}).items()}
    cutter = _Cutter(draft, [*languages.values(), *costed.values()])
    learner = Learner(
        {name: cutter.cut(counted) for name, counted in languages.items()},
        cutter.spellings,
        draft.vocab,
        new_tokens=new_tokens,
        min_frequency=min_frequency,
        costs={name: cutter.cut(counted) for name, counted in costed.items()},
    )
    for done, (token, merge) in enumerate(learner.learn(partial(_joined, draft, most_words)), 1):
        draft.add(token)
        if merge:
            draft.merges.append(merge)
        advance(done, new_tokens)
    return sum(language.tokens for language in learner.languages.values())


class _Cutter:
    """Cuts words into the draft's present tokens. A token's symbol is its id plus one.

    Characters that the vocabulary lacks are numbered after its tokens.
    """

    def __init__(self, draft: Draft, texts: Sequence[CountedWords]) -> None:
        self._draft = draft
        self._ids = dict(draft.vocab)
        notation = draft.notation
        has_word_marks = bool(notation.prefix or notation.suffix)
        if not has_word_marks:
            used = distinct(np.concatenate([distinct(words.points) for words in texts]))
            missing = [letter for letter in map(chr, used) if letter not in draft.vocab]
            self._ids |= {letter: token_id for token_id, letter in enumerate(missing, draft.size)}
        self._is_alphabet = not (has_word_marks or draft.merges or draft.model.get("ignore_merges"))
        self.spellings = [""] * (max(self._ids.values()) + 2)
        for token, token_id in self._ids.items():
            self.spellings[token_id + 1] = token
        # No merge may hold these, so they become gaps.
        self._symbols = np.arange(len(self.spellings), dtype=np.int32)
        barred = self._ids.keys() & {draft.model.get("unk_token"), *draft.added}
        self._symbols[[self._ids[token] + 1 for token in barred]] = GAP

    def cut(self, words: CountedWords) -> CutWords:
        symbols, ends = self._letters(words) if self._is_alphabet else self._tokens(words)
        # A barred token cuts its word in two, and each part has the word's count.
        split = np.searchsorted(ends, np.flatnonzero(symbols == GAP), "right")
        counts = np.insert(words.counts, split, words.counts[split])
        return CutWords(np.insert(symbols, ends, GAP), counts)

    def _letters(self, words: CountedWords) -> tuple[np.ndarray, np.ndarray]:
        """The symbols, and where each word ends among them."""
        letters = {ord(token): token_id for token, token_id in self._ids.items() if len(token) == 1}
        by_point = np.zeros(max(letters) + 1, np.int32)
        by_point[list(letters)] = self._symbols[1:][list(letters.values())]
        return by_point[words.points], words.offsets[1:]

    def _tokens(self, words: Collection[str]) -> tuple[np.ndarray, np.ndarray]:
        whole = self._draft.vocab if self._draft.model.get("ignore_merges") else {}
        cut = [
            [whole[word]] if word in whole else [token.id for token in self._model.tokenize(word)]
            for word in words
        ]
        ids = np.fromiter(chain.from_iterable(cut), np.int32)
        return self._symbols[ids + 1], np.cumsum(np.fromiter(map(len, cut), np.int64))

    @cached_property
    def _model(self) -> models.BPE:
        options = {
            "continuing_subword_prefix": self._draft.notation.prefix,
            "end_of_word_suffix": self._draft.notation.suffix,
            "unk_token": self._draft.model.get("unk_token"),
        }
        return models.BPE(self._ids, self._draft.merges, **{k: v for k, v in options.items() if v})


def _joined(draft: Draft, most_words: int | None, left: str, right: str) -> str | None:
    """The token that a merge would make, unless it would be mistaken or straddle a character.

    The `tokenizers` trainer allows tokens such as a letter with the first bytes of the next. Each
    takes a place, and hides the pair of whole letters from later merges.
    """
    notation, token = draft.notation, draft.joined(left, right)
    if token in draft.added or (notation.byte_fallback and BYTE_TOKEN.fullmatch(token)):
        return None
    if notation.byte_level:
        inside_a_character = read_bytes(notation.bare(right))[0] & 0xC0 == 0x80
        if not (inside_a_character or is_whole(notation.piece(token))):
            return None
    if most_words and len(notation.piece(token).split()) > most_words:
        return None
    return token
