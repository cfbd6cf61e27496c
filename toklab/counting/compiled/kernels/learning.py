"""Keep the counts of neighbouring pairs while BPE merges them.

All the words stand in one array, `text`, with a GAP between them. A pair is numbered when the
newer of its two symbols is made, and can only get rarer after that. So no hash table is needed, and
the heap is corrected lazily. Each array holds records, whose fields are named below.
"""

from toklab.counting.compiled.kernels import AHEAD, Flags, Int32s, Int64s, prefetch

GAP, NONE = 0, -1

# text: a place. A symbol stands at its first and last place. PAIR is the pair that starts there.
PLACE = 3
SYMBOL, PAIR, WORD = range(PLACE)
# pairs: KEY holds the left symbol above the right one. A pair's run of `uses` has the places where
# it once stood, ascending.
PAIR_SIZE = 4
COUNT, KEY, FIRST_USE, END_USE = range(PAIR_SIZE)
# fresh: a use of a new pair, until all of them are known and can be sorted into `uses`.
FRESH_SIZE = 2
AT, FRESH_PAIR = range(FRESH_SIZE)
# symbols: the pairs numbered with a symbol, its latest pair with a newer one on either side, and
# how many places it covers.
SYMBOL_SIZE = 5
FIRST_PAIR, END_PAIR, AS_LEFT, AS_RIGHT, LENGTH = range(SYMBOL_SIZE)
# heap: a pair with its COUNT and KEY as they were when it was queued.
ENTRY = 3
QUEUED_PAIR = 2
# state: how much of each array is filled, the least count worth queueing, and the tokens saved.
STATE = 6
PAIRS, USES, FRESH, QUEUED, LEAST, SAVED = range(STATE)


def lay_out(
    text: Int32s, weights: Int64s, spelt: Int32s, totals: Int64s, newest: Int64s, places: int
) -> int:
    """Fill `text` with a GAP and then `spelt`. A GAP belongs to the word after it.

    For each symbol, `totals` gets how often it occurs, and `newest` in how many places it is the
    newer of a pair.
    """
    word, before = -1, GAP
    for place in range(places):
        symbol, record = spelt[place - 1] if place else GAP, place * PLACE
        word += symbol == GAP
        text[record + SYMBOL], text[record + PAIR], text[record + WORD] = symbol, NONE, word
        totals[symbol] += weights[word]
        newest[_newer(before, symbol)] += 1
        before = symbol
    return 0


def _newer(left: int, right: int) -> int:
    """GAP where there is no pair."""
    return max(left, right) if min(left, right) != GAP else GAP


def count_pairs(
    text: Int32s,
    weights: Int64s,
    pairs: Int64s,
    uses: Int32s,
    fresh: Int32s,
    symbols: Int32s,
    heap: Int64s,
    state: Int64s,
    ends: Int64s,
    order: Int32s,
    places: int,
    alphabet: int,
) -> int:
    """Number the first pairs, as if the symbols of the alphabet were made one after another.

    The places are first sorted into `order` by their newer symbol, whose share `ends` there.
    """
    for place in range(places - 2, -1, -1):
        newer = _newer(text[place * PLACE + SYMBOL], text[(place + 1) * PLACE + SYMBOL])
        ends[newer] -= 1
        order[ends[newer]] = place
    for symbol in range(alphabet):
        symbols[symbol * SYMBOL_SIZE + LENGTH] = 1
    for symbol in range(GAP + 1, alphabet):
        symbols[symbol * SYMBOL_SIZE + FIRST_PAIR] = state[PAIRS]
        for turn in range(ends[symbol], ends[symbol + 1]):
            _fetch_ahead(text, weights, order, turn, ends[symbol + 1])
            weight = weights[text[order[turn] * PLACE + WORD]]
            _add_use(text, pairs, fresh, symbols, state, order[turn], symbol, weight)
        _queue_new_pairs(pairs, uses, fresh, symbols, heap, state, symbol)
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
    fresh: Int32s,
    symbols: Int32s,
    heap: Int64s,
    state: Int64s,
    left: int,
    right: int,
    new: int,
) -> int:
    """Replace the pair by the symbol `new` in every word, and recount its neighbours."""
    newer = max(left, right) * SYMBOL_SIZE
    pair, first, end = NONE, 0, 0
    for candidate in range(symbols[newer + FIRST_PAIR], symbols[newer + END_PAIR]):
        record = candidate * PAIR_SIZE
        if pairs[record + KEY] == left << 32 | right:
            pair, first, end = candidate, pairs[record + FIRST_USE], pairs[record + END_USE]
            break
    symbols[new * SYMBOL_SIZE + FIRST_PAIR] = state[PAIRS]
    length = symbols[left * SYMBOL_SIZE + LENGTH] + symbols[right * SYMBOL_SIZE + LENGTH]
    symbols[new * SYMBOL_SIZE + LENGTH] = length
    for use in range(first, end):  # so a run such as `aaa` is merged from the left
        _fetch_ahead(text, weights, uses, use, end)
        if text[uses[use] * PLACE + PAIR] == pair:
            _merge_at(text, weights, pairs, fresh, symbols, state, uses[use], new)
    _queue_new_pairs(pairs, uses, fresh, symbols, heap, state, new)
    return 0


def _fetch_ahead(text: Int32s, weights: Int64s, places: Int32s, now: int, end: int) -> None:
    """The `places` lie far apart, and waiting for each in turn would take most of the time."""
    if now + 2 * AHEAD < end:
        prefetch(text, places[now + 2 * AHEAD] * PLACE - PLACE)
        prefetch(text, places[now + 2 * AHEAD] * PLACE + 4 * PLACE)
    if now + AHEAD < end:
        prefetch(weights, text[places[now + AHEAD] * PLACE + WORD])


def _next(text: Int32s, symbols: Int32s, place: int) -> int:
    return place + symbols[text[place * PLACE + SYMBOL] * SYMBOL_SIZE + LENGTH]


def _previous(text: Int32s, symbols: Int32s, place: int) -> int:
    return place - symbols[text[(place - 1) * PLACE + SYMBOL] * SYMBOL_SIZE + LENGTH]


def _merge_at(
    text: Int32s,
    weights: Int64s,
    pairs: Int64s,
    fresh: Int32s,
    symbols: Int32s,
    state: Int64s,
    first: int,
    new: int,
) -> None:
    """Merge the pair that starts at `first`."""
    weight = weights[text[first * PLACE + WORD]]
    before, second = _previous(text, symbols, first), _next(text, symbols, first)
    after = first + symbols[new * SYMBOL_SIZE + LENGTH]
    _drop_use(text, pairs, before, weight)
    _drop_use(text, pairs, first, weight)
    _drop_use(text, pairs, second, weight)
    text[first * PLACE + SYMBOL] = text[(after - 1) * PLACE + SYMBOL] = new
    if text[before * PLACE + SYMBOL] != GAP:
        _add_use(text, pairs, fresh, symbols, state, before, new, weight)
    if text[after * PLACE + SYMBOL] != GAP:
        _add_use(text, pairs, fresh, symbols, state, first, new, weight)
    state[SAVED] += weight


def _drop_use(text: Int32s, pairs: Int64s, place: int, weight: int) -> None:
    pair = text[place * PLACE + PAIR]
    if pair != NONE:
        pairs[pair * PAIR_SIZE + COUNT] -= weight
        text[place * PLACE + PAIR] = NONE


def _add_use(
    text: Int32s,
    pairs: Int64s,
    fresh: Int32s,
    symbols: Int32s,
    state: Int64s,
    place: int,
    newest: int,
    weight: int,
) -> None:
    """Count the pair that starts at `place`, one of whose symbols is the `newest`."""
    left = text[place * PLACE + SYMBOL]
    right = text[_next(text, symbols, place) * PLACE + SYMBOL]
    slot = right * SYMBOL_SIZE + AS_RIGHT if left == newest else left * SYMBOL_SIZE + AS_LEFT
    if symbols[slot] < symbols[newest * SYMBOL_SIZE + FIRST_PAIR]:  # its first use
        symbols[slot] = state[PAIRS]
        record = state[PAIRS] * PAIR_SIZE
        pairs[record + COUNT] = pairs[record + END_USE] = 0
        pairs[record + KEY] = left * (1 << 32) + right
        state[PAIRS] += 1
    pair, entry = symbols[slot], state[FRESH] * FRESH_SIZE
    pairs[pair * PAIR_SIZE + COUNT] += weight
    pairs[pair * PAIR_SIZE + END_USE] += 1
    fresh[entry + AT], fresh[entry + FRESH_PAIR] = place, pair
    state[FRESH] += 1
    text[place * PLACE + PAIR] = pair


def _queue_new_pairs(
    pairs: Int64s,
    uses: Int32s,
    fresh: Int32s,
    symbols: Int32s,
    heap: Int64s,
    state: Int64s,
    newest: int,
) -> None:
    """Give each pair of the `newest` symbol its run of `uses`, and its place in the heap."""
    symbols[newest * SYMBOL_SIZE + END_PAIR] = state[PAIRS]
    for pair in range(symbols[newest * SYMBOL_SIZE + FIRST_PAIR], state[PAIRS]):
        record = pair * PAIR_SIZE
        length = pairs[record + END_USE]
        pairs[record + FIRST_USE] = pairs[record + END_USE] = state[USES]
        state[USES] += length
        _push(pairs, heap, state, pair)
    for entry in range(0, state[FRESH] * FRESH_SIZE, FRESH_SIZE):
        end = fresh[entry + FRESH_PAIR] * PAIR_SIZE + END_USE
        uses[pairs[end]] = fresh[entry + AT]
        pairs[end] += 1
    state[FRESH] = 0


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


def tag_words(
    points: Int32s, starts: Flags, count: int, salt: int, offsets: Int32s, tags: Int32s
) -> int:
    """Write where words start, and their tags as `number_pieces` takes them; returns how many."""
    written, code = 0, salt
    for place in range(count):  # one loop for all the words, with no branch at their ends
        offsets[written] = place
        written += starts[place]
        code = salt if starts[place] else code
        code = (code ^ (code >> 29) ^ points[place]) * 0x2545F4914F6CDD1D
        tags[max(written - 1, 0)] = code >> 33 & 0x7FFFFFFE
    offsets[written] = count
    return written
