"""WordPiece and Unigram, which walk a trie of the vocabulary.

The trie is an open-addressing hash table of `size` rows. A row stands for a node: it holds the
parent and the symbol that lead to it, its token, and whether it has children. A free row is zeros.
"""

from toklab.counting.compiled.kernels import NO_TOKEN, REFUSED, Floats, Int32s, Int64s

ROW = 4
WORD_START, CONTINUATION = 1, 2  # the two roots

_TOKEN, _HAS_CHILDREN = 2, 3
_FIRST_NODE = 3  # a node's number is this plus the place of its row


def _find(trie: Int32s, size: int, node: int, symbol: int) -> int:
    """The place of the child's row, or else of the free row where it belongs."""
    code = (node << 31 | symbol) * 0x2545F4914F6CDD1D
    row = ((code >> 32 & 0xFFFFFFFF) * size >> 32) * ROW
    while trie[row] != 0 and (trie[row] != node or trie[row + 1] != symbol):
        row += ROW
        if row == size * ROW:
            row = 0
    return row


def fill_trie(
    trie: Int32s,
    size: int,
    symbols: Int32s,
    offsets: Int64s,
    roots: Int32s,
    ids: Int32s,
    count: int,
) -> int:
    """Add `count` tokens. Returns the number of nodes, or -1 if the table is too small."""
    nodes = 0
    for entry in range(count):
        node, row = roots[entry], -1
        for place in range(offsets[entry], offsets[entry + 1]):
            if row >= 0:
                trie[row + _HAS_CHILDREN] = 1
            row = _find(trie, size, node, symbols[place])
            if trie[row] == 0:
                nodes += 1
                if 4 * nodes > 3 * size:
                    return -1
                trie[row] = node
                trie[row + 1] = symbols[place]
                trie[row + _TOKEN] = NO_TOKEN
            node = row + _FIRST_NODE
        if row >= 0:
            trie[row + _TOKEN] = ids[entry]
    return nodes


def word_piece(
    symbols: Int32s,
    words: Int64s,
    count: int,
    trie: Int32s,
    size: int,
    unknown: int,
    longest: int,
    ids: Int32s,
) -> int:
    for word in range(count):
        start, stop = words[word], words[word + 1]
        place = start
        while place < stop and stop - start <= longest:
            node = WORD_START if place == start else CONTINUATION
            reach = place
            for end in range(place, stop):
                row = _find(trie, size, node, symbols[end])
                if trie[row] == 0:
                    break
                if trie[row + _TOKEN] != NO_TOKEN:
                    ids[place] = trie[row + _TOKEN]
                    reach = end + 1
                if not trie[row + _HAS_CHILDREN]:
                    break
                node = row + _FIRST_NODE
            if reach == place:
                break
            place = reach
        if place < stop:
            for undone in range(start, place):
                ids[undone] = NO_TOKEN
            ids[start] = unknown
    return 0


def unigram(
    symbols: Int32s,
    words: Int64s,
    count: int,
    trie: Int32s,
    size: int,
    scores: Floats,
    unknown_score: float,
    tie: float,
    best: Floats,
    origins: Int32s,
    arrivals: Int32s,
    ids: Int32s,
) -> int:
    """Viterbi. A word is refused if its best path takes an unknown character, or leads another by
    less than `tie`.

    For each end in a word: the `best` score, and the start and id of the token that arrives there.
    """
    for word in range(count):
        start, length = words[word], words[word + 1] - words[word]
        best[0] = 0.0
        for end in range(1, length + 1):
            best[end] = -1e300
        for place in range(length):
            node = WORD_START
            for end in range(place + 1, length + 1):
                row = _find(trie, size, node, symbols[start + end - 1])
                token = trie[row + _TOKEN] if trie[row] else NO_TOKEN
                if token != NO_TOKEN or end == place + 1:
                    score = best[place] + (unknown_score if token == NO_TOKEN else scores[token])
                    if abs(score - best[end]) < tie:
                        arrivals[end] = NO_TOKEN
                    elif score > best[end]:
                        best[end] = score
                        origins[end] = place
                        arrivals[end] = token
                if not trie[row + _HAS_CHILDREN]:
                    break
                node = row + _FIRST_NODE
        end = length
        while end > 0 and arrivals[end] != NO_TOKEN:
            ids[start + origins[end]] = arrivals[end]
            end = origins[end]
        if end > 0:
            ids[start] = REFUSED
    return 0
