"""Add learnt merges to a BPE vocabulary, whatever its spelling."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby, islice

from tokenizers import models

from toklab.core.progress import Advance
from toklab.core.tokens import is_whole
from toklab.features.make.train.merges import PairCounts, learn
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

    `costs` is as in `learn`. No new token spans more than `most_words` words.
    """
    advance(0, new_tokens)
    languages = _pair_counts(draft, words, min_frequency)
    steps = learn(
        languages,
        draft.vocab,
        partial(_joined, draft, most_words),
        _pair_counts(draft, costs, min_frequency) if costs else None,
    )
    for done, (token, merge) in enumerate(islice(steps, new_tokens), 1):
        draft.add(token)
        if merge:
            draft.merges.append(merge)
        advance(done, new_tokens)
    return sum(language.tokens for language in languages.values())


def _pair_counts(draft: Draft, words: WordsByLanguage, min_frequency: int) -> dict[str, PairCounts]:
    model = _model(draft, words)
    return {
        name: PairCounts(_as_symbols(draft, model, counts), draft.vocab, min_frequency)
        for name, counts in words.items()
    }


def _model(draft: Draft, words: WordsByLanguage) -> models.BPE | None:
    """The present merges, with a token for every character. None if it would cut at each one."""
    notation = draft.notation
    vocab = dict(draft.vocab)
    if not (notation.prefix or notation.suffix):
        if not draft.merges and all(len(token) > 1 for token in draft.added):
            return None
        letters = set("".join("".join(counts) for counts in words.values()))
        missing = sorted(letters - vocab.keys())
        vocab |= {letter: token_id for token_id, letter in enumerate(missing, draft.size)}
    options = {
        "continuing_subword_prefix": notation.prefix,
        "end_of_word_suffix": notation.suffix,
        "unk_token": draft.model.get("unk_token"),
    }
    return models.BPE(vocab, draft.merges, **{key: v for key, v in options.items() if v})


def _as_symbols(
    draft: Draft, model: models.BPE | None, counts: Mapping[str, int]
) -> Iterator[tuple[list[str], int]]:
    """Each word as its present tokens, cut at those that must not be merged."""
    whole = draft.vocab if draft.model.get("ignore_merges") else {}
    barred = {draft.model.get("unk_token"), *draft.added}
    for word, count in counts.items():
        if word in whole:
            yield [word], count
        elif model is None:
            yield list(word), count
        else:
            symbols = (token.value for token in model.tokenize(word))
            for is_barred, run in groupby(symbols, barred.__contains__):
                if not is_barred:
                    yield list(run), count


def _joined(draft: Draft, most_words: int | None, left: str, right: str) -> str | None:
    """The token that a merge would make, unless it would be mistaken or straddle a character."""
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
