"""Shrink a vocabulary to what a corpus or some scripts need."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from toklab.core.errors import ToklabError, capture_notices, notice
from toklab.core.messages import Option
from toklab.core.progress import Progress
from toklab.corpus import Corpus, CorpusSource, read_corpus
from toklab.corpus.training.arguments import check_count
from toklab.counting.totals import count_corpus
from toklab.features.finetune.chat.chat import chat
from toklab.features.make.prune.letters import Letters, in_use, spelt_like
from toklab.features.make.prune.parts import Parts
from toklab.features.make.prune.renumbering import post_processor_ids, renumbered
from toklab.features.make.prune.scripts import SCRIPTS, Scripts
from toklab.features.make.prune.worth import expected_uses
from toklab.model.configs import ids_in, read_configs
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.vocabulary import as_hugging_face
from toklab.tokenizer.internals import edited, engine_of, origin_of
from toklab.tokenizer.loading.sources import TokenizerSource, load
from toklab.tokenizer.reachability import unreachable_ids
from toklab.tokenizer.tokenizer import Tokenizer

_SIZE = Option("vocab_size")


def prune(
    tokenizer: TokenizerSource,
    corpus: CorpusSource | None = None,
    vocab_size: int | None = None,
    scripts: str | Iterable[str] | None = None,
    *,
    name: str | None = None,
    progress: Progress = True,
) -> Tokenizer:
    """A smaller tokenizer, whose ids are numbered anew in their old order.

    Special and added tokens, the bytes and the parts of each kept BPE token always stay, so text
    whose tokens are all kept is cut as before. No character of the corpus's scripts, of ASCII or of
    the common symbols becomes unknown.

    Args:
        tokenizer: The tokenizer to shrink.
        corpus: Text in the languages to keep. With no size, every token that is spelt in its
            letters stays, since unseen text needs far more tokens than a corpus shows.
        vocab_size: How many tokens to keep: those that the corpus uses, and then those that more
            such text is likeliest to need.
        scripts: Unicode scripts, such as "Latin,Thai". All that text in them can use is kept.
        name: The new tokenizer's name.
        progress: True for a bar, False for none, or a callback that may raise to cancel.

    >>> import toklab
    >>> tok = toklab.train(["tea tea cat cat"], model="wordlevel", special_tokens=[])
    >>> prune(tok, ["tea"]).encode("tea cat")
    [1, 0]
    """
    base = load(tokenizer)
    if corpus is None and vocab_size is None and scripts is None:
        raise ToklabError("Nothing says what to keep. Give a corpus, ", SCRIPTS, " or ", _SIZE, ".")
    size = None if vocab_size is None else check_count(_SIZE, vocab_size, 1)
    alphabets = None if scripts is None else Scripts(scripts)
    source = None if corpus is None else read_corpus(corpus)
    engine = _prunable(base)
    letters, parts = Letters(engine.pieces), Parts(engine)
    uses = None if source is None else _id_counts(base, source, progress)[letters.ids]

    kept = parts.closed(_named(base, engine) | _alphabet(engine, letters, uses, alphabets))
    if size is not None and size < len(kept):
        raise ToklabError(
            _SIZE,
            f" is {size:,}, and {base.name} has {len(kept):,} special, added, template and "
            f"single-character tokens that must stay. Give {len(kept):,} or more.",
        )
    wanted = _candidates(engine, letters, uses, alphabets, sized=size is not None)
    if size is None:
        kept = parts.closed(kept.union(letters.ids[wanted].tolist()))
    else:
        worth = np.zeros(engine.size)
        worth[letters.ids] = expected_uses(engine, letters, wanted, uses)
        _keep_best(kept, worth, _used(letters, uses), parts, size)

    if len(kept) == base.vocab_size:
        notice(f"{base.name} has no token to spare, and keeps all {len(kept):,}.")
        return base.with_name(name or base.name)
    if size is not None and len(kept) < size:
        notice(f"Only {len(kept):,} tokens are of use, which is fewer than ", _SIZE, ".")
    step = _step(len(engine.ids), len(kept), source, alphabets)
    pruned = edited(base, step, engine=renumbered(engine, kept))
    return pruned.with_name(name or f"{base.name} pruned to {len(kept)}")


def _prunable(tok: Tokenizer) -> HuggingFaceEngine:
    try:
        return as_hugging_face(engine_of(tok))
    except ToklabError as error:
        raise ToklabError(f"{tok.name} cannot be pruned. ", error) from error


def _id_counts(tok: Tokenizer, corpus: Corpus, progress: Progress) -> np.ndarray:
    totals = count_corpus([tok], corpus, id_counts=True, progress=progress)
    if totals.failures:
        raise ToklabError(f"{tok.name}: ", totals.failures[0])
    if not totals.tokens(0):
        raise ToklabError(f"The corpus {corpus.name!r} has no tokens to keep. Give it some text.")
    return totals.id_counts(0)


def _named(tok: Tokenizer, engine: HuggingFaceEngine) -> set[int]:
    """The tokens that the settings of the tokenizer, and of its model, depend on."""
    spellings = [*tok.roles.values(), engine.notation.space]
    if engine.notation.byte_fallback:
        spellings += [f"<0x{byte:02X}>" for byte in range(256)]
    ids = {*engine.added, engine.unknown_id, *map(engine.token_id, spellings)}
    ids |= post_processor_ids(engine) | _template_ids(tok)
    for config in read_configs(origin_of(tok).model_folder).values():
        ids |= {token_id for token_id in ids_in(config) if token_id in engine.spellings}
    return {token_id for token_id in ids if token_id is not None}


def _alphabet(
    engine: HuggingFaceEngine, letters: Letters, uses: np.ndarray | None, scripts: Scripts | None
) -> set[int]:
    """The tokens without which a byte or a character in use could not be encoded."""
    notation = engine.notation
    if notation.byte_level:
        short = np.flatnonzero(letters.visible <= 1)
        ids = letters.ids[short].tolist()
        return {i for i in ids if len(notation.bare(engine.spellings[i])) == 1}
    if notation.byte_fallback:
        return set()
    is_used = in_use(letters, Counter() if uses is None else letters.characters(uses))
    needed = letters.all(lambda c: is_used(c) or (scripts and scripts.has(c)))
    needed &= (letters.visible == 1) | letters.is_single
    pieces = {int(letters.ids[at]): letters.pieces[at] for at in np.flatnonzero(needed)}
    if notation.prefix or notation.suffix:  # each place in a word has a token of its own
        return set(pieces)
    alone = set(pieces.values())
    return {
        i for i, piece in pieces.items() if piece.strip() == piece or piece.strip() not in alone
    }


def _template_ids(tok: Tokenizer) -> set[int]:
    """The words that the chat template writes, such as `assistant` and a default system prompt."""
    ids: set[int] = set()
    if tok.chat_template is None:
        return ids
    for roles in (("user", "assistant"), ("system", "user", "assistant")):
        messages = [{"role": role, "content": "a"} for role in roles]
        with suppress(ToklabError), capture_notices():  # a template may refuse a role
            ids.update(chat(tok, messages).renderings[0].ids)
    return ids


def _candidates(
    engine: HuggingFaceEngine,
    letters: Letters,
    uses: np.ndarray | None,
    scripts: Scripts | None,
    sized: bool,
) -> np.ndarray:
    """Which of the ordinary tokens may be kept."""
    wanted = np.full(len(letters.ids), sized)
    if scripts:
        wanted = letters.all(scripts.has)
        for at in np.flatnonzero(letters.is_partial).tolist():
            wanted[at] = scripts.can_make(letters.pieces[at])
    if uses is not None and not sized:
        wanted |= spelt_like(letters, uses)
    wanted &= ~np.isin(letters.ids, unreachable_ids(engine))
    if uses is not None:
        wanted |= uses > 0
    return wanted & ~np.isin(letters.ids, list(engine.added))


def _used(letters: Letters, uses: np.ndarray | None) -> dict[int, int]:
    if uses is None:
        return {}
    return dict(zip(letters.ids[uses > 0].tolist(), uses[uses > 0].tolist(), strict=True))


def _keep_best(
    kept: set[int],
    worth: np.ndarray,
    used: dict[int, int],
    parts: Parts,
    size: int,
) -> None:
    """Add to `kept` up to `size`: all that the corpus uses if there is room, then the best."""
    needed = parts.missing(used, kept)
    if len(kept) + len(needed) <= size:
        kept |= needed
    else:
        for token_id, count in used.items():  # a part is used whenever what is made of it is
            worth[list(parts.missing(parts.of(token_id), kept))] += count
    order = np.argsort(-worth, kind="stable")[: np.count_nonzero(worth)]
    for token_id in order.tolist():
        if len(kept) == size:
            return
        needed = parts.missing([token_id], kept)
        if len(kept) + len(needed) <= size:
            kept |= needed


def _step(before: int, after: int, corpus: Corpus | None, scripts: Scripts | None) -> str:
    purposes = [corpus.name] if corpus else []
    if scripts:
        purposes.append(f"text in {', '.join(scripts.names)}")
    purpose = f", for {' and '.join(purposes)}" if purposes else ""
    return f"Pruned from {before:,} to {after:,} tokens{purpose}. The ids are numbered anew."
