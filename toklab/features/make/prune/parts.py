"""The tokens that a BPE token is merged from. It is reachable only while they are kept."""

from collections import defaultdict
from itertools import pairwise

from toklab.tokenizer.formats.huggingface.vocabulary import Draft


def merge_parts(draft: Draft) -> dict[int, tuple[int, ...]]:
    """For each merged token, the ids of its parts. Other models have none.

    A converted rank file lists every way to split a token, of which encoding takes only one.
    """
    merges_of: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for merge in draft.merges:
        merges_of[draft.joined(*merge)].append(merge)
    ranks = {merge: rank for rank, merge in enumerate(draft.merges)}
    spelt_as_text = not (draft.notation.prefix or draft.notation.suffix)
    parts = {}
    for token, merges in merges_of.items():
        if len(merges) > 1 and spelt_as_text and (taken := _last_merge(token, ranks)):
            merges = [taken]
        parts[draft.vocab[token]] = tuple(draft.vocab[part] for merge in merges for part in merge)
    return parts


def _last_merge(token: str, ranks: dict[tuple[str, str], int]) -> tuple[str, str] | None:
    """Encode the token's own spelling, which is merged in the same way wherever it stands."""
    symbols = list(token)
    while len(symbols) > 2:
        possible = [(ranks[pair], at) for at, pair in enumerate(pairwise(symbols)) if pair in ranks]
        if not possible:
            return None
        _, at = min(possible)
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]
    last = (symbols[0], symbols[1])
    return last if last in ranks else None
