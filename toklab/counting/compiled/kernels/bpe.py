"""Byte-pair encoding, and looking up whole words.

Both tables are open-addressing hash tables of `size` slots, in which 0 is free. A slot of merges
packs the left id, the right id and the rank + 1, in BITS each, and its sign tells whether some
merge had to pass it for a later slot. A slot of words holds half of the word's hash above the place
of its symbols in `entries`, where its id and length precede them.
"""

from toklab.counting.compiled.kernels import (
    AHEAD,
    NO_TOKEN,
    REFUSED,
    Flags,
    Int32s,
    Int64s,
    prefetch,
)

BITS = 21
LONGEST_MERGED = 1000  # merging here is quadratic in the length of a word
PAIR_SLOTS = 1 << 20
TOGETHER = 128  # how many words are merged in turns
STRIDE = 16  # priorities are read this many at a time, which may be past the last

_RANK_MASK = (1 << BITS) - 1
_PAIR_MASK = (1 << 2 * BITS) - 1
_PASSED = -(2**63)
_PLACE_BITS = 10
_NO_MERGE = 2**31 - 1
_MULTIPLIER = 0x2545F4914F6CDD1D


def _home(size: int, pair: int) -> int:
    """The slot at which the search for a pair starts."""
    return (pair * _MULTIPLIER >> 32 & 0xFFFFFFFF) * size >> 32


def _priority(table: Int64s, size: int, left: int, right: int, place: int) -> int:
    """The pair's rank above its place, so that the least is the merge to make next."""
    pair = left << BITS | right
    slot = _home(size, pair)
    while (table[slot] < 0) & (table[slot] >> BITS & _PAIR_MASK != pair):
        slot = slot + 1 if slot + 1 < size else 0
    # All ones if the pair is absent. A branch here would be guessed wrong half the time.
    absent = 0 - ((table[slot] >> BITS & _PAIR_MASK != pair) | (table[slot] == 0))
    return (((table[slot] & _RANK_MASK) - 1) << _PLACE_BITS | place | absent) & _NO_MERGE


def _hash(symbols: Int32s, start: int, stop: int) -> int:
    code = stop - start
    for place in range(start, stop):
        code = (code ^ (code >> 29) ^ symbols[place]) * _MULTIPLIER
    return code >> 32 & 0x7FFFFFFF


def _pair_slot(left: int, right: int) -> int:
    return (left * 2053 + right) & (PAIR_SLOTS - 1)


def fill_neighbours(neighbours: Flags, symbols: Int32s, offsets: Int64s, count: int) -> int:
    """Flag the pairs of symbols that some token holds side by side, and by chance a few more."""
    for token in range(count):
        for place in range(offsets[token] + 1, offsets[token + 1]):
            neighbours[_pair_slot(symbols[place - 1], symbols[place])] = True
    return 0


def cut_words(symbols: Int32s, starts: Flags, count: int, neighbours: Flags, parts: Int64s) -> int:
    """Write where words start, and where no token reaches across; returns how many parts."""
    written = previous = 0
    for place in range(count):
        parts[written] = place
        written += starts[place] | (neighbours[_pair_slot(previous, symbols[place])] ^ 1)
        previous = symbols[place]
    parts[written] = count
    return written


def drop_repeats(
    symbols: Int32s,
    words: Int64s,
    count: int,
    recent: Int32s,
    size: int,
    kept: Int32s,
    kept_words: Int64s,
    sources: Int64s,
) -> int:
    """Copy the words to `kept`, but for most of those that are there already; returns how many.

    `sources` gets each symbol's place in `kept`. `recent` has the last word + 1 of each hash.
    """
    written = 0
    for word in range(count):
        start, length = words[word], words[word + 1] - words[word]
        slot = _hash(symbols, start, start + length) * size >> 31
        earlier, at, same = recent[slot] - 1, 0, 0
        if earlier >= 0 and kept_words[earlier + 1] - kept_words[earlier] == length:
            at = kept_words[earlier]
            while same < length and kept[at + same] == symbols[start + same]:
                sources[start + same] = at + same
                same += 1
        if same < length:
            at = kept_words[written]
            for step in range(length):
                kept[at + step] = symbols[start + step]
                sources[start + step] = at + step
            written += 1
            kept_words[written] = at + length
            recent[slot] = written
    return written


def fill_merges(table: Int64s, size: int, merges: Int32s, count: int) -> int:
    """`merges` has rows of left id, right id and rank."""
    for row in range(count):
        pair = merges[3 * row] << BITS | merges[3 * row + 1]
        slot = _home(size, pair)
        while table[slot] and table[slot] >> BITS & _PAIR_MASK != pair:
            table[slot] |= _PASSED
            slot = slot + 1 if slot + 1 < size else 0
        table[slot] = table[slot] & _PASSED | pair << BITS | merges[3 * row + 2] + 1
    return 0


def fill_words(
    table: Int64s,
    size: int,
    symbols: Int32s,
    offsets: Int64s,
    ids: Int32s,
    count: int,
    entries: Int32s,
) -> int:
    at = 0
    for token in range(count):
        start, length = offsets[token], offsets[token + 1] - offsets[token]
        code = _hash(symbols, start, start + length)
        slot = code * size >> 31
        while table[slot]:
            slot = slot + 1 if slot + 1 < size else 0
        entries[at], entries[at + 1] = ids[token], length
        at += 2
        table[slot] = code << 32 | at
        for step in range(length):
            entries[at + step] = symbols[start + step]
        at += length
    return 0


def find_words(
    symbols: Int32s,
    starts: Int64s,
    stops: Int64s,
    count: int,
    table: Int64s,
    size: int,
    entries: Int32s,
    ids: Int32s,
) -> int:
    """Write the id that each run of `symbols` spells, or NO_TOKEN."""
    for word in range(count):
        ids[word] = _hash(symbols, starts[word], stops[word])
    for word in range(count):
        if word + 2 * AHEAD < count:
            prefetch(table, ids[word + 2 * AHEAD] * size >> 31)
            prefetch(entries, table[ids[word + AHEAD] * size >> 31] & 0xFFFFFFFF)
        code, start, length = ids[word], starts[word], stops[word] - starts[word]
        slot, found = code * size >> 31, NO_TOKEN
        while table[slot] and found == NO_TOKEN:
            at = table[slot] & 0xFFFFFFFF
            if table[slot] >> 32 == code and entries[at - 1] == length:
                found = entries[at - 2]
                for step in range(length):
                    if entries[at + step] != symbols[start + step]:
                        found = NO_TOKEN
            slot = slot + 1 if slot + 1 < size else 0
        ids[word] = found
    return 0


def _spell(symbols: Int32s, start: int, stop: int, alphabet: Int32s, ids: Int32s) -> bool:
    """Give each symbol of a word its own token. False if the word is refused."""
    refused = stop - start > LONGEST_MERGED
    for at in range(start, stop):
        ids[at] = alphabet[symbols[at]] - 1
        refused |= ids[at] < 0
    if refused:
        ids[start] = REFUSED
    return not refused


def _least(priorities: Int32s, start: int, stop: int) -> int:
    """Most words take one stride, which is a few vector instructions with no branch."""
    least = _NO_MERGE
    for first in range(start, stop, STRIDE):
        for at in range(first, first + STRIDE):
            least = min(least, (priorities[at] | stop - 1 - at >> 63) & _NO_MERGE)
    return least


def bpe(
    symbols: Int32s,
    words: Int64s,
    count: int,
    alphabet: Int32s,
    table: Int64s,
    size: int,
    joined: Int32s,
    waiting: Int32s,
    chosen: Int32s,
    changed: Int32s,
    priorities: Int32s,
    previous: Int32s,
    following: Int32s,
    ids: Int32s,
) -> int:
    """`alphabet` gives a symbol's id + 1, and `joined` the id that each rank makes.

    While a word is merged, its tokens are a list linked by `previous` and `following`. The
    `waiting` words each make their `chosen` merge, and only then are the `changed` pairs looked up,
    together with those of new words, so that all of them are fetched from memory at once.
    """
    word = busy = asked = 0
    while word < count or busy:
        while word < count and busy < TOGETHER:
            start, stop = words[word], words[word + 1]
            if _spell(symbols, start, stop, alphabet, ids):
                for at in range(start, stop):
                    previous[at], following[at] = at - 1, at + 1
                    changed[asked], changed[asked + 1] = at, at - start
                    asked += 2
                asked -= 2 * (start < stop)  # the last symbol starts no pair
                waiting[busy] = word
                busy += 1
            word += 1

        for entry in range(0, asked, 2):
            at = changed[entry]
            prefetch(table, _home(size, ids[at] << BITS | ids[following[at]]))
        for entry in range(0, asked, 2):
            at, place = changed[entry], changed[entry + 1]
            priorities[at] = _priority(table, size, ids[at], ids[following[at]], place)

        turns, busy = busy, 0
        for turn in range(turns):
            start, stop = words[waiting[turn]], words[waiting[turn] + 1]
            least = _least(priorities, start, stop - 1)
            prefetch(joined, least >> _PLACE_BITS)
            waiting[busy], chosen[busy] = waiting[turn], least
            busy += least != _NO_MERGE

        asked = 0
        for turn in range(busy):
            start, stop = words[waiting[turn]], words[waiting[turn] + 1]
            least = chosen[turn]
            at, token = start + (least & (1 << _PLACE_BITS) - 1), joined[least >> _PLACE_BITS]
            before, absorbed = previous[at], following[at]
            after = following[absorbed]
            ids[at], ids[absorbed] = token, NO_TOKEN
            priorities[at] = priorities[absorbed] = _NO_MERGE
            following[at] = after
            previous[after if after < stop else absorbed] = at
            changed[asked], changed[asked + 1] = at, at - start
            asked += 2 * (after < stop)
            changed[asked], changed[asked + 1] = before, before - start
            asked += 2 * (before >= start)
    return 0
