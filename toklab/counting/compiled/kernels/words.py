"""Find words, and the tokens that overlap them.

Unicode's word rules are applied here to alphabets, digits and punctuation. ICU takes the rest.
"""

from toklab.counting.compiled.kernels import Flags, Int8s, Int32s, Int64s, call

LETTER, DIGIT, CONNECTOR, MID_EITHER, MID_LETTER, MID_NUMBER, OTHER, COMPLEX = range(8)
MAKES_A_WORD = 8  # added to the class of a letter or a number

BETWEEN_TEXTS = -1


def mark_joined(classes: Int8s, offsets: Int64s, texts: int, joined: Flags, for_icu: Int32s) -> int:
    """Mark each character that is in one segment with the next. Runs of whitespace stay apart.

    `for_icu` gets the places of each text with a complex character, and then BETWEEN_TEXTS.
    Returns how many that makes.
    """
    written = 0
    for text in range(texts):
        start, stop = offsets[text], offsets[text + 1]
        before, middle, is_complex = OTHER, OTHER, False
        for place in range(start, stop):
            after = classes[place] & MAKES_A_WORD - 1
            is_complex |= after == COMPLEX
            joined[place] = False
            if (middle <= CONNECTOR) & (after <= CONNECTOR):
                joined[place - 1] = True
            elif (before == after) & _joins(middle, after):
                joined[place - 2] = joined[place - 1] = True
            before, middle = middle, after
        if is_complex:
            for place in range(start, stop):
                for_icu[written + place - start] = place
            written += stop - start + 1
            for_icu[written - 1] = BETWEEN_TEXTS
    return written


def _joins(middle: int, side: int) -> bool:
    """Whether a word goes on through `middle`, if that has the same class on either side."""
    letters = (side == LETTER) & ((middle == MID_EITHER) | (middle == MID_LETTER))
    return letters | (side == DIGIT) & ((middle == MID_EITHER) | (middle == MID_NUMBER))


def list_breaks(next_break: int, breaker: int, room: int, breaks: Int32s) -> int:
    """Write what ICU's `ubrk_next` gives until it is done; returns how many."""
    for written in range(room):
        breaks[written] = call(next_break, breaker)
        if breaks[written] < 0:
            return written
    return room


def list_words(
    classes: Int8s,
    joined: Flags,
    offsets: Int64s,
    texts: int,
    starts: Int64s,
    ends: Int64s,
    firsts: Int64s,
) -> int:
    """Write the segments with a letter or a number, and each text's first; returns how many."""
    written = firsts[0] = 0
    for text in range(texts):
        start, stop, is_word = offsets[text], offsets[text + 1], False
        # Each character is written as a word's end and kept only if it is one, with no branch.
        for place in range(start, stop):
            is_word |= classes[place] >= MAKES_A_WORD
            is_last = (joined[place] == 0) | (place + 1 == stop)
            starts[written], ends[written] = start, place + 1
            written += is_word & is_last
            start = place + 1 if is_last else start
            is_word &= not is_last
        firsts[text + 1] = written
    return written


def count_up_to(
    places: Int32s,
    chosen: Flags,
    count: int,
    limits: Int64s,
    asked: int,
    seen: Int32s,
    size: int,
    counts: Int32s,
) -> int:
    """For each limit, count the chosen places at or before it. `seen` starts as `size` zeros."""
    for entry in range(count):
        seen[max(0, min(places[entry], size - 1))] += chosen[entry]
    total = 0
    for place in range(size):
        total += seen[place]
        seen[place] = total
    for entry in range(asked):
        counts[entry] = seen[limits[entry]]
    return 0
