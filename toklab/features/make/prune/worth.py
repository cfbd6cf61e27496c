"""How often each token can be expected in more text like the corpus.

A corpus uses only part of the tokens that its language needs. So each token gets its count, plus
an estimate from two things: how common the vocabulary itself takes it to be, and how much the
corpus uses tokens of its sort. English prose uses many lower-case words and few runs of brackets.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from toklab.features.measure.overlap.scripts import scripts_of
from toklab.tokenizer.formats.huggingface.vocabulary import Draft

_CHARACTER_BONUS = 30  # without a character's own token, it is lost or falls apart into bytes
_FOREIGN_PENALTY = 0.01  # for a token with a character that the corpus lacks


def expected_uses(
    draft: Draft, pieces: Mapping[int, bytes], uses: Sequence[int] | None
) -> dict[int, float]:
    """For each id of `pieces`. Without `uses`, the vocabulary's own order decides."""
    texts = {token_id: piece.decode(errors="ignore") for token_id, piece in pieces.items()}
    expected = _zipf(draft, pieces)
    if uses is not None:
        expected = _calibrated(expected, _sorts(pieces), uses)
        characters = set("".join(text for token_id, text in texts.items() if uses[token_id]))
        for token_id, text in texts.items():
            if len(text) > 1 and not characters.issuperset(text):
                expected[token_id] *= _FOREIGN_PENALTY
            expected[token_id] += uses[token_id]
    if not draft.notation.byte_level and draft.kind != "WordLevel":
        for token_id, text in texts.items():
            if len(text.strip()) <= 1:
                expected[token_id] *= _CHARACTER_BONUS
    return expected


def _zipf(draft: Draft, pieces: Mapping[int, bytes]) -> dict[int, float]:
    """Zipf's law on the vocabulary's order: by score for Unigram, and by id for the others."""
    order = list(pieces)
    if draft.kind == "Unigram":
        order.sort(key=lambda token_id: -draft.model["vocab"][token_id][1])
    return {token_id: 1 / (rank + 100) for rank, token_id in enumerate(order)}


def _calibrated(
    prior: Mapping[int, float], sorts: Mapping[int, Hashable], uses: Sequence[int]
) -> dict[int, float]:
    """The chance that each token occurs in as much text again, given how many of its sort did."""
    scale = sum(uses) / sum(prior.values())
    chance = {i: share * scale / (1 + share * scale) for i, share in prior.items()}
    occurred: defaultdict[Hashable, float] = defaultdict(lambda: 0.01)
    predicted: defaultdict[Hashable, float] = defaultdict(lambda: 1.0)
    for token_id, sort in sorts.items():
        occurred[sort] += uses[token_id] > 0
        predicted[sort] += chance[token_id]
    return {i: chance[i] * occurred[sort] / predicted[sort] for i, sort in sorts.items()}


def _sorts(pieces: Mapping[int, bytes]) -> dict[int, Hashable]:
    """Each token's script, whether it starts a word, its case, and its length if it is short."""
    sorts: dict[int, Hashable] = {}
    for token_id, script in zip(pieces, scripts_of(list(pieces.values())), strict=True):
        text = pieces[token_id].decode(errors="replace")
        word = text.strip()
        case = "lower" if word.islower() else "upper" if word.isupper() else "mixed"
        sorts[token_id] = (script, word.isascii(), text.startswith(" "), case, min(len(word), 5))
    return sorts
