"""Whether a list of BPE merges can be stored as one rank for each token.

tiktoken and SentencePiece keep no merges: they join any two neighbours that spell a token, best
rank first. That gives the same ids if each join that they would make is a listed merge, and the
ranks keep the order of the list.
"""

from collections.abc import Mapping, Sequence

from toklab.tokenizer.formats.huggingface.merge_rules import last_merges


def out_of_order(merges: Sequence[tuple[str, str]], ranks: Mapping[str, int]) -> str | None:
    """A token that these ranks would make otherwise than the merges do, if there is one."""
    places = {merge: place for place, merge in enumerate(merges)}
    previous = -1
    for left, right in last_merges(ranks):
        place = places.get((left, right), -1)
        if place <= previous:
            return left + right
        previous = place
    return None


def unmerged(vocab: Mapping[str, int], merges: Sequence[tuple[str, str]]) -> list[str]:
    """The tokens that merges do not make. Only `ignore_merges` reaches them, as whole words."""
    from tokenizers.models import BPE

    tokenize = BPE(dict(vocab), list(merges), cache_capacity=0).tokenize
    return [token for token, number in vocab.items() if [t.id for t in tokenize(token)] != [number]]
