"""Shrink a vocabulary to what a corpus or some scripts need."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from toklab.core.errors import ToklabError, capture_notices, notice
from toklab.core.messages import Option
from toklab.core.progress import Progress
from toklab.corpus import Corpus, read_corpus
from toklab.corpus.training.arguments import check_count
from toklab.counting.totals import count_corpus
from toklab.features.finetune.chat.chat import chat
from toklab.features.make.prune.parts import merge_parts
from toklab.features.make.prune.renumbering import post_processor_ids, renumbered
from toklab.features.make.prune.scripts import SCRIPTS, Scripts
from toklab.features.make.prune.worth import expected_uses
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.spellings import BYTE_TOKEN
from toklab.tokenizer.formats.huggingface.vocabulary import Draft, as_hugging_face
from toklab.tokenizer.internals import edited, engine_of
from toklab.tokenizer.loading.sources import load
from toklab.tokenizer.reachability import unreachable_ids
from toklab.tokenizer.tokenizer import Tokenizer

Parts = Mapping[int, tuple[int, ...]]

_SIZE = Option("vocab_size")


def prune(
    tokenizer: Any,
    corpus: Any = None,
    vocab_size: int | None = None,
    scripts: str | Iterable[str] | None = None,
    *,
    name: str | None = None,
    progress: Progress = True,
) -> Tokenizer:
    """A smaller tokenizer, whose ids are numbered anew in their old order.

    It keeps the tokens that `corpus` uses, and all that text in `scripts` can use. With
    `vocab_size` it keeps that many, the most useful first; given a corpus alone, it fills up with
    those that more such text is likeliest to need. Special and added tokens, the bytes and the
    parts of each kept BPE token always stay, so text whose tokens are all kept is cut as before.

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
    uses = None if source is None else _id_counts(base, source, progress)

    draft = Draft(engine)
    parts = merge_parts(draft)
    kept = _with_parts(_essential(base, engine, draft), parts, set())
    if size is not None and size < len(kept):
        raise ToklabError(
            _SIZE,
            f" is {size:,}, and {base.name} has {len(kept):,} special, added, byte and template "
            f"tokens that must stay. Give {len(kept):,} or more.",
        )
    wanted = _candidates(engine, uses, alphabets, fill_up=size is not None)
    if size is None:
        kept |= _with_parts(wanted, parts, kept)
    else:
        used = {token_id: uses[token_id] for token_id in wanted if uses and uses[token_id]}
        _keep_best(kept, used, expected_uses(draft, wanted, uses), parts, size)

    if len(kept) == base.vocab_size:
        notice(f"{base.name} has no token to spare, and keeps all {len(kept):,}.")
        return base.with_name(name or base.name)
    if size is not None and len(kept) < size:
        notice(f"Only {len(kept):,} tokens are of use, which is fewer than ", _SIZE, ".")
    step = _step(len(engine.ids), len(kept), source, alphabets)
    pruned = edited(base, step, engine=renumbered(draft, kept))
    return pruned.with_name(name or f"{base.name} pruned to {len(kept)}")


def _prunable(tok: Tokenizer) -> HuggingFaceEngine:
    try:
        return as_hugging_face(engine_of(tok))
    except ToklabError as error:
        raise ToklabError(f"{tok.name} cannot be pruned. ", error) from error


def _id_counts(tok: Tokenizer, corpus: Corpus, progress: Progress) -> list[int]:
    totals = count_corpus([tok], corpus, id_counts=True, progress=progress)
    if totals.failures:
        raise ToklabError(f"{tok.name}: ", totals.failures[0])
    if not totals.tokens(0):
        raise ToklabError(f"The corpus {corpus.name!r} has no tokens to keep. Give it some text.")
    return totals.id_counts(0).tolist()


def _essential(tok: Tokenizer, engine: HuggingFaceEngine, draft: Draft) -> set[int]:
    """What the tokenizer's settings name, and what lets it encode any text."""
    ids = {entry["id"] for entry in draft.added.values()} | post_processor_ids(draft)
    ids |= {draft.vocab[token] for token in tok.roles.values() if token in draft.vocab}
    ids |= _template_ids(tok)
    if engine.unknown_id is not None:
        ids.add(engine.unknown_id)
    notation = draft.notation
    for token, token_id in draft.vocab.items():
        is_byte = notation.byte_level and len(notation.bare(token)) == 1
        is_fallback = notation.byte_fallback and BYTE_TOKEN.fullmatch(token)
        if is_byte or is_fallback or token == notation.space:
            ids.add(token_id)
    return ids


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
    engine: HuggingFaceEngine, uses: Sequence[int] | None, scripts: Scripts | None, fill_up: bool
) -> dict[int, bytes]:
    """The ordinary tokens that may be kept, with their bytes."""
    added = set(engine.added_tokens.values())
    unreachable = set(unreachable_ids(engine))

    def is_candidate(token_id: int, piece: bytes) -> bool:
        if token_id in added:
            return False
        if uses is not None and uses[token_id]:
            return True
        if token_id in unreachable:
            return False
        return scripts.can_make(piece) if scripts else fill_up

    return {i: piece for i, piece in engine.pieces.items() if is_candidate(i, piece)}


def _with_parts(ids: Iterable[int], parts: Parts, kept: set[int]) -> set[int]:
    """`ids` and all that they are merged from, but for what is `kept` already."""
    needed: set[int] = set()
    waiting = list(ids)
    while waiting:
        token_id = waiting.pop()
        if token_id not in needed and token_id not in kept:
            needed.add(token_id)
            waiting += parts.get(token_id, ())
    return needed


def _keep_best(
    kept: set[int], used: Mapping[int, int], expected: Mapping[int, float], parts: Parts, size: int
) -> None:
    """Add to `kept` up to `size`: all that the corpus uses if there is room, then the best."""
    needed = _with_parts(used, parts, kept)
    if len(kept) + len(needed) <= size:
        kept |= needed
    worth = dict(expected)
    for token_id, count in used.items():  # a part is used whenever what is made of it is
        for part in _with_parts(parts.get(token_id, ()), parts, kept):
            worth[part] = worth.get(part, 0) + count
    for token_id in sorted(worth, key=lambda token_id: (-worth[token_id], token_id)):
        if len(kept) == size:
            return
        needed = _with_parts([token_id], parts, kept)
        if len(kept) + len(needed) <= size:
            kept |= needed


def _step(before: int, after: int, corpus: Corpus | None, scripts: Scripts | None) -> str:
    purposes = [corpus.name] if corpus else []
    if scripts:
        purposes.append(f"text in {', '.join(scripts.names)}")
    purpose = f", for {' and '.join(purposes)}" if purposes else ""
    return f"Pruned from {before:,} to {after:,} tokens{purpose}. The ids are numbered anew."
