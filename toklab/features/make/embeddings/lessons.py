"""Choose the rows to train and the text to train them on."""

from collections import Counter
from pathlib import Path

from toklab.core.progress import Advance
from toklab.corpus import Corpus, samples
from toklab.features.make.embeddings.passages import LONGEST, random_passages
from toklab.model.checkpoint import Checkpoint
from toklab.model.network import context_of, start_id
from toklab.model.plan import RowPlan
from toklab.model.rows import Source
from toklab.model.training.lesson import Lesson, Passage
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.tokenizer import Tokenizer

_REPLAY = Path(__file__).with_name("replay.txt")  # model-written English
_CHARACTERS_A_MINUTE = {"cpu": 200_000, "cuda": 3_000_000}  # more than can be trained on
_MOST_CHARACTERS = 50_000_000
_VALIDATION_TOKENS = 1500
_UNCHANGED_TOKENS = 2500
_REPLAY_WEIGHT = 3.0  # of English beside a corpus that is full of new tokens
_REPURPOSED = 3  # the factor by which a token's use changes, for its row to be trained
_FULL = 0.25  # the share of a corpus's tokens that are new, for it to count as full


def plan_lesson(
    base: Checkpoint,
    model: Checkpoint,
    plan: RowPlan,
    corpus: Corpus,
    minutes: float,
    device: str,
    advance: Advance,
) -> tuple[Lesson, list[str]] | None:
    """The lesson, and the passages that it sets aside. None if the corpus holds no new token.

    `model` is the written one, which has the new tokenizer.
    """
    source, fresh = plan.source, plan.fresh
    tokenizer, engine = model.tokenizer, engine_of(model.tokenizer)
    whole = {
        i: text
        for text, i in (tokenizer.added_tokens | tokenizer.special_tokens).items()
        if i in fresh
    }
    characters = min(_MOST_CHARACTERS, int(_CHARACTERS_A_MINUTE[device] * max(minutes, 1)))
    longest = min(LONGEST, (context_of(model) or LONGEST) - 2)
    texts = random_passages(corpus, characters, longest, list(whole.values()), advance)
    encoded = {t: ids for t, ids in zip(texts, engine.encode_batch(texts), strict=True) if ids}
    counts = Counter(token_id for ids in encoded.values() for token_id in ids)
    if not any(counts[token_id] for token_id in fresh):
        return None

    replay = [ids[:longest] for ids in map(tokenizer.encode, _replay_texts()) if ids]
    # An added token that the corpus lacks is left as it is: it would only learn not to be written.
    pieces = {i: source.pieces.get(i, []) for i in sorted(fresh) if counts[i] or i not in whole}
    if plan.transplanted:
        old_ids = _repurposed(base.tokenizer, plan, texts, counts)
    else:
        learnt = [pieces[i] for i in pieces if i not in whole]
        old_ids = _foreign_pieces(engine, source, learnt, {i for ids in replay for i in ids})
    moving = {*pieces, *old_ids}

    held_out = _set_aside(encoded, moving, {i for i in whole if counts[i]})
    aside = [encoded.pop(text) for text in held_out]
    train, quiet = _split(list(encoded.values()), moving)
    replay_to_train, english = _split(replay, moving)
    new_share = sum(counts[i] for i in fresh) / counts.total()
    unchanged = [
        (_first_tokens(quiet, _UNCHANGED_TOKENS), _tokens(quiet) / _tokens(train)),
        (english, _REPLAY_WEIGHT * min(1, new_share / _FULL)),
    ]
    lesson = Lesson(
        pieces,
        old_ids,
        start_id(model),
        train=train + replay_to_train[: len(train) // 10],
        validation=_split(aside, moving)[0] or _first_tokens(train, _VALIDATION_TOKENS),
        unchanged=[
            (passages, weight) for passages, weight in unchanged if weight > 0.02 and passages
        ],
    )
    return lesson, held_out


def _replay_texts() -> list[str]:
    """English prose, and one sample each of code and other text that is not prose."""
    by_kind = {document.group: document.text[:200] for document in samples()}
    return [*_REPLAY.read_text(encoding="utf-8").splitlines(), *by_kind.values()]


def _foreign_pieces(
    engine: Engine, source: Source, pieces: list[list[int]], english: set[int]
) -> list[int]:
    """The old pieces that English has no use for. The model must learn to write them less."""
    used = {old_id for each in pieces for old_id in each}
    ids = [new_id for new_id, old_id in enumerate(source.own.tolist()) if old_id in used]
    return [i for i in ids if i not in english and _is_foreign(engine.piece(i))]


def _repurposed(old: Tokenizer, plan: RowPlan, texts: list[str], counts: Counter[int]) -> list[int]:
    """The shared tokens that the new tokenizer uses far more often than the old, or far less.

    A lone space is one: SmolLM2 writes it before every number, and gpt2 hardly ever.
    """
    before = Counter(i for ids in engine_of(old).encode_batch(texts) for i in ids)
    return [
        new_id
        for old_id, new_id in plan.copied.items()
        for fewer, more in [sorted((before[old_id], counts[new_id]))]
        if more >= _REPURPOSED * (fewer + 1)
    ]


def _is_foreign(piece: bytes) -> bool:
    """Whether it holds a character beyond ASCII, or a part of one, that is not punctuation."""
    # UTF-8 starts Latin-1's symbols with C2, and quotes, dashes and arrows with E2.
    return not piece.isascii() and not any(start in piece for start in (b"\xe2", b"\xc2"))


def _set_aside(encoded: dict[str, Passage], moving: set[int], added: set[int]) -> list[str]:
    """Up to a tenth of the passages, but never the last one that holds an `added` token."""
    left = Counter(i for ids in encoded.values() for i in added.intersection(ids))
    active = sum(not moving.isdisjoint(ids) for ids in encoded.values())
    chosen: list[str] = []
    tokens = 0
    for text, ids in encoded.items():
        if tokens >= _VALIDATION_TOKENS or len(chosen) >= len(encoded) // 10 or active < 2:
            break
        if all(left[i] > 1 for i in added.intersection(ids)):
            left.subtract(added.intersection(ids))
            chosen.append(text)
            if not moving.isdisjoint(ids):
                tokens += len(ids)
                active -= 1
    return chosen


def _split(passages: list[Passage], moving: set[int]) -> tuple[list[Passage], list[Passage]]:
    """Those that hold a token whose row moves, and the others."""
    return (
        [ids for ids in passages if not moving.isdisjoint(ids)],
        [ids for ids in passages if moving.isdisjoint(ids)],
    )


def _first_tokens(passages: list[Passage], tokens: int) -> list[Passage]:
    chosen = []
    for ids in passages:
        if tokens <= 0:
            break
        chosen.append(ids)
        tokens -= len(ids)
    return chosen


def _tokens(passages: list[Passage]) -> int:
    return sum(map(len, passages))
