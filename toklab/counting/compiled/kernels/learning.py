"""Keep the counts of neighbouring pairs while BPE merges them.

All the words stand in one linked list, `text`, with a GAP between them. A pair is numbered when the
newer of its two symbols is made, and can only get rarer after that. So no hash table is needed, and
the heap is corrected lazily. Each array holds records, whose fields are named below.
"""

from toklab.counting.compiled.kernels import Int32s, Int64s

GAP, NONE = 0, -1

# text: a place. PAIR is the pair that starts there.
PLACE = 5
SYMBOL, NEXT, PREVIOUS, PAIR, WORD = range(PLACE)
# pairs: KEY holds the left symbol above the right one, and LAST_USE starts its list in `uses`.
PAIR_SIZE = 3
COUNT, KEY, LAST_USE = range(PAIR_SIZE)
# uses: a place where a pair once stood, and the pair's use before that.
USE = 2
AT, EARLIER = range(USE)
# symbols: the pairs numbered with a symbol, and its latest pair with a newer one on either side.
SYMBOL_SIZE = 4
FIRST_PAIR, END_PAIR, AS_LEFT, AS_RIGHT = range(SYMBOL_SIZE)
# heap: a pair with its COUNT and KEY as they were when it was queued.
ENTRY = 3
QUEUED_PAIR = 2
# state: how much of each array is filled, the least count worth queueing, and the tokens saved.
STATE = 5
PAIRS, USES, QUEUED, LEAST, SAVED = range(STATE)


def count_pairs(
    text: Int32s,
    weights: Int64s,
    pairs: Int64s,
    uses: Int32s,
    symbols: Int32s,
    heap: Int64s,
    state: Int64s,
    places: int,
    alphabet: int,
) -> int:
    """Number the first pairs, as if the symbols of the alphabet were made one after another."""
    # Until its turn, a symbol's END_PAIR starts a list of places, which is linked through PAIR.
    for place in range(places - 1):
        left, right = text[place * PLACE + SYMBOL], text[(place + 1) * PLACE + SYMBOL]
        if left != GAP and right != GAP:
            head = max(left, right) * SYMBOL_SIZE + END_PAIR
            text[place * PLACE + PAIR] = symbols[head]
            symbols[head] = place
    for symbol in range(alphabet):
        symbols[symbol * SYMBOL_SIZE + FIRST_PAIR] = state[PAIRS]
        place = symbols[symbol * SYMBOL_SIZE + END_PAIR]
        while place != NONE:
            following = text[place * PLACE + PAIR]
            weight = weights[text[place * PLACE + WORD]]
            _add_use(text, pairs, uses, symbols, state, place, symbol, weight)
            place = following
        _queue_new_pairs(pairs, symbols, heap, state, symbol)
    return 0


def pop_most_frequent(pairs: Int64s, heap: Int64s, state: Int64s, above: int) -> int:
    """The KEY of the most frequent pair, or NONE if it occurs no more often than `above`."""
    while state[QUEUED] and heap[COUNT] > above:
        queued, key, pair = heap[COUNT], heap[KEY], heap[QUEUED_PAIR]
        _pop(heap, state)
        if pairs[pair * PAIR_SIZE + COUNT] == queued:
            return key
        _push(pairs, heap, state, pair)  # its count has fallen since it was queued
    return NONE


def merge_pair(
    text: Int32s,
    weights: Int64s,
    pairs: Int64s,
    uses: Int32s,
    symbols: Int32s,
    heap: Int64s,
    state: Int64s,
    left: int,
    right: int,
    new: int,
) -> int:
    """Replace the pair by the symbol `new` in every word, and recount its neighbours."""
    newer = max(left, right) * SYMBOL_SIZE
    pair = use = NONE
    for candidate in range(symbols[newer + FIRST_PAIR], symbols[newer + END_PAIR]):
        if pairs[candidate * PAIR_SIZE + KEY] == left << 32 | right:
            pair, use = candidate, pairs[candidate * PAIR_SIZE + LAST_USE]
            break
    symbols[new * SYMBOL_SIZE + FIRST_PAIR] = state[PAIRS]
    while use != NONE:
        place, use = uses[use * USE + AT], uses[use * USE + EARLIER]
        # In a run such as `aaa`, merging goes from the left.
        while (
            text[place * PLACE + PAIR]
            == pair
            == text[text[place * PLACE + PREVIOUS] * PLACE + PAIR]
        ):
            place = text[place * PLACE + PREVIOUS]
        while text[place * PLACE + PAIR] == pair:
            place = _merge_at(text, weights, pairs, uses, symbols, state, place, new)
    _queue_new_pairs(pairs, symbols, heap, state, new)
    return 0


def _merge_at(
    text: Int32s,
    weights: Int64s,
    pairs: Int64s,
    uses: Int32s,
    symbols: Int32s,
    state: Int64s,
    first: int,
    new: int,
) -> int:
    """Merge the pair that starts at `first`, and return the place after it."""
    weight = weights[text[first * PLACE + WORD]]
    before, second = text[first * PLACE + PREVIOUS], text[first * PLACE + NEXT]
    after = text[second * PLACE + NEXT]
    _drop_use(text, pairs, before, weight)
    _drop_use(text, pairs, first, weight)
    _drop_use(text, pairs, second, weight)
    text[first * PLACE + SYMBOL] = new
    text[first * PLACE + NEXT] = after
    text[after * PLACE + PREVIOUS] = first
    if text[before * PLACE + SYMBOL] != GAP:
        _add_use(text, pairs, uses, symbols, state, before, new, weight)
    if text[after * PLACE + SYMBOL] != GAP:
        _add_use(text, pairs, uses, symbols, state, first, new, weight)
    state[SAVED] += weight
    return after


def _drop_use(text: Int32s, pairs: Int64s, place: int, weight: int) -> None:
    pair = text[place * PLACE + PAIR]
    if pair != NONE:
        pairs[pair * PAIR_SIZE + COUNT] -= weight
        text[place * PLACE + PAIR] = NONE


def _add_use(
    text: Int32s,
    pairs: Int64s,
    uses: Int32s,
    symbols: Int32s,
    state: Int64s,
    place: int,
    newest: int,
    weight: int,
) -> None:
    """Count the pair that starts at `place`, one of whose symbols is the `newest`."""
    left = text[place * PLACE + SYMBOL]
    right = text[text[place * PLACE + NEXT] * PLACE + SYMBOL]
    slot = right * SYMBOL_SIZE + AS_RIGHT if left == newest else left * SYMBOL_SIZE + AS_LEFT
    if symbols[slot] < symbols[newest * SYMBOL_SIZE + FIRST_PAIR]:  # its first use
        symbols[slot] = state[PAIRS]
        record = state[PAIRS] * PAIR_SIZE
        pairs[record + COUNT] = 0
        pairs[record + KEY] = left * (1 << 32) + right
        pairs[record + LAST_USE] = NONE
        state[PAIRS] += 1
    pair, use = symbols[slot], state[USES]
    pairs[pair * PAIR_SIZE + COUNT] += weight
    uses[use * USE + AT] = place
    uses[use * USE + EARLIER] = pairs[pair * PAIR_SIZE + LAST_USE]
    pairs[pair * PAIR_SIZE + LAST_USE] = use
    state[USES] += 1
    text[place * PLACE + PAIR] = pair


def _queue_new_pairs(
    pairs: Int64s, symbols: Int32s, heap: Int64s, state: Int64s, newest: int
) -> None:
    symbols[newest * SYMBOL_SIZE + END_PAIR] = state[PAIRS]
    for pair in range(symbols[newest * SYMBOL_SIZE + FIRST_PAIR], state[PAIRS]):
        _push(pairs, heap, state, pair)


def _precedes(heap: Int64s, slot: int, count: int, key: int) -> bool:
    """On equal counts, the pair of older symbols is merged first."""
    queued = heap[slot * ENTRY + COUNT]
    return queued > count or (queued == count and heap[slot * ENTRY + KEY] < key)


def _push(pairs: Int64s, heap: Int64s, state: Int64s, pair: int) -> None:
    count, key = pairs[pair * PAIR_SIZE + COUNT], pairs[pair * PAIR_SIZE + KEY]
    if count < state[LEAST]:
        return
    slot = state[QUEUED]
    state[QUEUED] += 1
    while slot and not _precedes(heap, (slot - 1) >> 1, count, key):
        _move(heap, (slot - 1) >> 1, slot)
        slot = (slot - 1) >> 1
    heap[slot * ENTRY + COUNT] = count
    heap[slot * ENTRY + KEY] = key
    heap[slot * ENTRY + QUEUED_PAIR] = pair


def _pop(heap: Int64s, state: Int64s) -> None:
    state[QUEUED] -= 1
    last = state[QUEUED]
    count, key = heap[last * ENTRY + COUNT], heap[last * ENTRY + KEY]
    slot, child = 0, 1
    while child < last:
        if child + 1 < last and _precedes(
            heap, child + 1, heap[child * ENTRY + COUNT], heap[child * ENTRY + KEY]
        ):
            child += 1
        if not _precedes(heap, child, count, key):
            break
        _move(heap, child, slot)
        slot, child = child, 2 * child + 1
    _move(heap, last, slot)


def _move(heap: Int64s, source: int, target: int) -> None:
    for field in range(ENTRY):
        heap[target * ENTRY + field] = heap[source * ENTRY + field]


def tag_words(points: Int32s, starts: Int32s, words: int, salt: int, tags: Int32s) -> int:
    """A hash of each word, in the form that `number_pieces` takes."""
    for word in range(words):
        code = salt
        for place in range(starts[word], starts[word + 1]):
            code = (code ^ (code >> 29) ^ points[place]) * 0x2545F4914F6CDD1D
        tags[word] = code >> 33 & 0x7FFFFFFE
    return 0
