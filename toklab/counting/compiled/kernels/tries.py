"""WordPiece and Unigram, which walk a trie of the vocabulary.

The trie is an open-addressing hash table of `size` rows, behind one that is not used. A row stands
for a node: it holds the parent and the symbol that lead to it, its token + 1, and a bit for each
child, which saves most searches that would fail. A free row is zeros. A node's number is the place
of its row.

Most steps miss the processor's cache, so many walks take turns, and each prefetches its next row.
"""

from toklab.counting.compiled.kernels import (
    NO_TOKEN,
    REFUSED,
    Flags,
    Floats,
    Int32s,
    Int64s,
    choose,
    prefetch,
)

ROW = 4
WORD_START, CONTINUATION = 1, 2  # the two roots
WALKS = 256  # how many take turns

_SYMBOL, _TOKEN, _CHILDREN = 1, 2, 3


def _home(size: int, node: int, symbol: int) -> int:
    """The row at which the search for a child starts."""
    code = (node << 31 | symbol) * 0x2545F4914F6CDD1D
    return ((code >> 32 & 0xFFFFFFFF) * size >> 32) * ROW + ROW


def _find(trie: Int32s, size: int, node: int, symbol: int) -> int:
    """The child's row, or else the free row where it belongs."""
    row = _home(size, node, symbol)
    while choose((trie[row] == node) & (trie[row + _SYMBOL] == symbol), 0, trie[row]):
        row = row + ROW if row < size * ROW else ROW
    return row


def _may_follow(trie: Int32s, row: int, symbol: int) -> int:
    return trie[row + _CHILDREN] >> (symbol & 31) & 1


def fill_trie(
    trie: Int32s,
    size: int,
    symbols: Int32s,
    offsets: Int64s,
    ids: Int32s,
    count: int,
    walking: Int32s,
    nodes: Int32s,
) -> int:
    """Add `count` tokens, whose `nodes` are their roots. Returns 0, or -1 if there is no room."""
    filled = 0
    for first in range(0, count, WALKS):
        busy = depth = 0
        for entry in range(first, min(first + WALKS, count)):
            walking[busy] = entry
            busy += offsets[entry] < offsets[entry + 1]
        while busy:
            for entry in range(busy):
                symbol = symbols[offsets[walking[entry]] + depth]
                prefetch(trie, _home(size, nodes[walking[entry]], symbol))
            turns, busy = busy, 0
            for turn in range(turns):
                entry = walking[turn]
                node, place = nodes[entry], offsets[entry] + depth
                row = _find(trie, size, node, symbols[place])
                filled += trie[row] == 0
                if 4 * filled > 3 * size:
                    return -1
                goes_on = place + 1 < offsets[entry + 1]
                trie[row], trie[row + _SYMBOL] = node, symbols[place]
                trie[row + _TOKEN] = choose(goes_on, trie[row + _TOKEN], ids[entry] + 1)
                trie[row + _CHILDREN] |= goes_on << (symbols[place + goes_on] & 31)
                nodes[entry], walking[busy] = row, entry
                busy += goes_on
            depth += 1
    return 0


def word_piece(
    symbols: Int32s,
    words: Int64s,
    count: int,
    trie: Int32s,
    size: int,
    unknown: int,
    longest: int,
    walking: Int32s,
    nodes: Int32s,
    starts: Int32s,
    places: Int32s,
    reaches: Int32s,
    ids: Int32s,
) -> int:
    """Each word that is `walking` seeks the longest token from one of its `starts`.

    It has read up to `places`, and the longest so far ends at `reaches`.
    """
    word = busy = 0
    while word < count or busy:
        while word < count and busy < WALKS:
            start = starts[busy] = places[busy] = reaches[busy] = words[word]
            walking[busy], nodes[busy] = word, WORD_START
            if words[word + 1] - start > longest:
                ids[start] = unknown
            else:
                busy += start < words[word + 1]
            word += 1

        for turn in range(busy):
            prefetch(trie, _home(size, nodes[turn], symbols[places[turn]]))
        for turn in range(busy):
            nodes[turn] = _find(trie, size, nodes[turn], symbols[places[turn]])
        for turn in range(busy):
            row, start, place = nodes[turn], starts[turn], places[turn] + 1
            stop, token = words[walking[turn] + 1], trie[row + _TOKEN] - 1
            ids[start] = choose(token == NO_TOKEN, ids[start], token)
            reach = choose(token == NO_TOKEN, reaches[turn], place)
            goes_on = _may_follow(trie, row, symbols[min(place, stop - 1)]) & (place < stop)
            if goes_on | (reach - start) == 0:  # no token starts here, so the word is unknown
                for undone in range(words[walking[turn]], start):
                    ids[undone] = NO_TOKEN
                ids[words[walking[turn]]] = unknown
                reach = stop
            nodes[turn] = choose(goes_on, row, CONTINUATION)
            places[turn] = choose(goes_on, place, reach)
            starts[turn] = choose(goes_on, start, reach)
            reaches[turn] = reach

        turns, busy = busy, 0
        for turn in range(turns):
            goes_on = places[turn] < words[walking[turn] + 1]
            walking[busy], nodes[busy], places[busy] = walking[turn], nodes[turn], places[turn]
            starts[busy], reaches[busy] = starts[turn], reaches[turn]
            busy += goes_on
    return 0


def unigram(
    symbols: Int32s,
    starts: Flags,
    count: int,
    trie: Int32s,
    size: int,
    scores: Floats,
    unknown_score: float,
    tie: float,
    walking: Int32s,
    nodes: Int32s,
    found: Int32s,
    edges: Int32s,
    best: Floats,
    origins: Int32s,
    arrivals: Int32s,
    ids: Int32s,
) -> int:
    """Viterbi. A token is refused if it is unknown, or leads another by less than `tie`.

    A walk from each of some places lists the `edges` that it has `found`: a token and its end.
    Then each end gets its `best` score, and the start and id of the token that arrives there.
    """
    for first in range(0, count, WALKS):
        places = busy = min(WALKS, count - first)
        for walk in range(places):
            walking[walk], nodes[walk], found[walk] = walk, WORD_START, 0
        depth = 0
        while busy:
            for turn in range(busy):
                prefetch(trie, _home(size, nodes[turn], symbols[first + walking[turn] + depth]))
            for turn in range(busy):
                nodes[turn] = _find(trie, size, nodes[turn], symbols[first + walking[turn] + depth])
            turns, busy = busy, 0
            for turn in range(turns):
                walk, row = walking[turn], nodes[turn]
                end = first + walk + depth + 1
                goes_on = _may_follow(trie, row, symbols[min(end, count - 1)]) & (starts[end] ^ 1)
                token, edge = trie[row + _TOKEN] - 1, 2 * (found[walk] * WALKS + walk)
                prefetch(scores, token)
                found[walk] += (token != NO_TOKEN) | (depth == 0)
                edges[edge], edges[edge + 1] = token, end
                walking[busy], nodes[busy] = walk, row
                busy += goes_on
            depth += 1

        for walk in range(places):
            place = first + walk
            before = 0.0 if starts[place] else best[place]
            for edge in range(2 * walk, 2 * found[walk] * WALKS, 2 * WALKS):
                token, end = edges[edge], edges[edge + 1]
                score = before + (unknown_score if token == NO_TOKEN else scores[token])
                is_doubtful = (abs(score - best[end]) < tie) | (token == NO_TOKEN)
                arrives = score > best[end] - tie
                origins[end] = choose(arrives, place, origins[end])
                arrivals[end] = choose(arrives, choose(is_doubtful, REFUSED, token), arrivals[end])
                best[end] = max(best[end], score)
    end = count
    while end:
        ids[origins[end]] = arrivals[end]
        end = origins[end]
    return 0
