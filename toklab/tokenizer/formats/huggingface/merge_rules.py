"""The merge list of a BPE model that stores only a priority for each token.

tiktoken and SentencePiece join any two neighbours that spell a token, best token first. Whatever
surrounds it, a token is always completed by the same last join: the one that completes it when it
stands alone. So one merge a token gives exactly the same segmentation.
"""

import json
from collections.abc import Mapping
from itertools import pairwise

from toklab.core.cache import WORTH_CACHING, cached


def last_merges(priority: Mapping[str, float]) -> list[tuple[str, str]]:
    """The merges, best first, given each token's priority (lower joins earlier).

    Among equals the longer token comes first, which is what joining from the left comes to.
    """
    tokens = sorted(priority, key=lambda token: (priority[token], -len(token)))

    def find_cuts() -> list[int]:
        return [_last_cut(token, priority) for token in tokens]

    if len(tokens) < WORTH_CACHING:
        cuts = find_cuts()
    else:
        source = json.dumps([tokens, [priority[token] for token in tokens]])
        cuts = cached("merges-1", source.encode(), find_cuts)
    return [(token[:cut], token[cut:]) for token, cut in zip(tokens, cuts, strict=True) if cut]


def _last_cut(token: str, priority: Mapping[str, float]) -> int:
    """The length of the left half in the join that completes `token`; 0 if no join does."""
    parts = list(token)
    while len(parts) > 2:
        joins = [
            (priority[joined], index)
            for index, (left, right) in enumerate(pairwise(parts))
            if (joined := left + right) in priority
        ]
        if not joins:
            return 0
        index = min(joins)[1]
        parts[index : index + 2] = [parts[index] + parts[index + 1]]
    is_made = len(parts) == 2 and parts[0] in priority and parts[1] in priority
    return len(parts[0]) if is_made else 0
