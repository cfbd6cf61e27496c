"""Tokens that no text encodes to. Their embedding rows are never trained."""

from collections.abc import Collection
from typing import Any

from toklab.core.cache import WORTH_CACHING
from toklab.core.tokens import is_whole
from toklab.tokenizer.engine import Engine

_WORDS_A_TEXT = 2000
_KIND = "unreachable-1"


def unreachable_ids(engine: Engine) -> list[int]:
    """The ordinary ids, ascending, that the model can be shown never to produce.

    The test errs toward silence. Unigram and TokenMonster can match any entry directly, so they
    have none, and placeholders such as BERT's `[unused0]` are not counted.
    """
    find = {"WordPiece": _normalised_away, "WordLevel": _split_words}.get(engine.model)
    if engine.model == "BPE":
        find = _without_halves if engine.skeleton is None else _not_merged
    if find is None:
        return []
    # Which tokens the merges make is the same whatever is added on top.
    lost = engine.derived(_KIND, lambda: find(engine), of_model=find is _not_merged)
    named = {*engine.added_tokens.values(), *engine.special_ids, engine.unknown_id}
    return [token_id for token_id in lost if token_id not in named]


def inherit_unreachable(extended: Engine, base: Engine) -> None:
    """Prepare the audit of a BPE model that appends merges to `base`, trying only what changed.

    The new merges rank last, so a token that arose before still does.
    """
    if extended.base_size >= WORTH_CACHING:
        lost = base.derived(_KIND, lambda: _not_merged(base), of_model=True)
        sound = set(base.arrays.ids.tolist()).difference(lost)  # type: ignore[attr-defined]
        extended.derived(_KIND, lambda: _not_merged(extended, sound), of_model=True)


def _not_merged(engine: Any, sound: Collection[int] = ()) -> list[int]:
    """With a list of merges, a token arises in some word only if its own spelling merges to it.

    The `sound` ids are known to arise.
    """
    import tokenizers

    options, arrays, notation = engine.outline["model"], engine.arrays, engine.notation
    if options.get("ignore_merges") and not (notation.prefix or notation.suffix):
        return []
    tokens = zip(arrays.ids.tolist(), arrays.spellings(), strict=True)
    spellings = {token_id: spelling for token_id, spelling in tokens if token_id not in sound}
    if notation.prefix or notation.suffix:  # a spelling is then not a word to try
        made = set(arrays.merges[:, 2].tolist())
        made |= {i for i, spelling in spellings.items() if len(notation.bare(spelling)) <= 1}
    else:
        words = list(spellings.values())
        batch = [
            words[start : start + _WORDS_A_TEXT] for start in range(0, len(words), _WORDS_A_TEXT)
        ]
        model_alone = tokenizers.Tokenizer(engine.backend.model)
        encodings = model_alone.encode_batch_fast(batch, is_pretokenized=True)
        made = {token_id for encoding in encodings for token_id in encoding.ids}
    if options.get("byte_fallback"):
        made |= {arrays.id_of(f"<0x{byte:02X}>") for byte in range(256)}
    return [token_id for token_id in spellings if token_id not in made]


def _without_halves(engine: Engine) -> list[int]:
    """With ranks, a token must be two others joined, or be matched whole."""
    known = set(engine.pieces.values())
    lost = []
    for token_id, piece in engine.pieces.items():
        if len(piece) < 2 or any(
            piece[:cut] in known and piece[cut:] in known for cut in range(len(piece) - 1, 0, -1)
        ):
            continue
        if not is_whole(piece) or not _arises(engine, token_id, piece.decode()):
            lost.append(token_id)
    return lost


def _normalised_away(engine: Engine) -> list[int]:
    """WordPiece can match any entry, but not `Paris` once it has lower-cased the text."""
    normalizer = getattr(engine.skeleton, "normalizer", None)
    if normalizer is None:
        return []
    words = {i: piece.decode(errors="replace").strip() for i, piece in engine.pieces.items()}
    return [i for i, word in words.items() if normalizer.normalize_str(word).strip() != word]


def _split_words(engine: Engine) -> list[int]:
    """A word that normalisation changes, or that is cut in two first, is never looked up."""
    candidates = list(engine.pieces)
    words = [engine.pieces[token_id].decode(errors="replace").strip() for token_id in candidates]
    return [
        token_id
        for token_id, word, ids in zip(candidates, words, engine.encode_batch(words), strict=True)
        if word and token_id not in ids and not _arises(engine, token_id, word)
    ]


def _arises(engine: Engine, token_id: int, text: str) -> bool:
    contexts = (text, f" {text}", f"a{text}", f"{text}a", f"\n{text}\n", f"{text} a")
    return any(token_id in engine.encode(context) for context in contexts)
