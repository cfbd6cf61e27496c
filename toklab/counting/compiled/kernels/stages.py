"""The work before and after a model: normalising, splitting, and gathering the tokens.

`origins` gives, for each symbol, the position of the character that it comes from.
"""

from toklab.counting.compiled.kernels import NO_TOKEN, REFUSED, Flags, Int8s, Int32s, Int64s

LONGEST_IMAGE = 4
MAX_CLASSES = 64
DEAD, START = 0, 1  # two states of an automaton
END_OF_TEXT = 0  # its class

_LONGEST_LOOK = 2000  # scanning is quadratic where long attempts fail
_LONGEST_MATCH = 50_000  # the libraries give up on some much longer ones, and so must a count


def replace_characters(
    points: Int32s, count: int, lengths: Int8s, images: Int32s, values: Int32s, origins: Int32s
) -> int:
    """Write each character's image, which has `lengths` code points."""
    written = 0
    for place in range(count):
        for step in range(lengths[place]):
            values[written] = images[points[place] * LONGEST_IMAGE + step]
            origins[written] = place
            written += 1
    return written


def split_by_automaton(
    classes: Int8s,
    words: Int64s,
    count: int,
    steps: Int32s,
    keeps_gaps: int,
    starts: Flags,
    refused: Flags,
) -> int:
    """Within each word, mark the `starts` of a pattern's matches and of the gaps between them.

    `steps` gives, for a state and the next class, twice the next state, plus 1 if a match ends
    before that class. Returns how many symbols are marked as `refused`.
    """
    refusals = 0
    for word in range(count):
        start, stop = words[word], words[word + 1]
        while start < stop:
            state, place, end = START, start, start
            while state != DEAD:
                step = steps[
                    state * MAX_CLASSES + (classes[place] if place < stop else END_OF_TEXT)
                ]
                if step & 1:
                    end = place
                state = step >> 1
                place += 1
            too_long = place - end > _LONGEST_LOOK or end - start > _LONGEST_MATCH
            if too_long or (end == start and not keeps_gaps):
                refused[start] = True
                refusals += 1
                break
            if end == start:
                start += 1
            else:
                starts[start] = True
                if end < stop:
                    starts[end] = True
                start = end
    return refusals


def to_bytes(
    values: Int32s,
    origins: Int32s,
    starts: Flags,
    count: int,
    spellings: Int32s,
    new_values: Int32s,
    new_origins: Int32s,
    new_starts: Flags,
) -> int:
    """Write the spelling of each UTF-8 byte of the symbols; returns how many there are."""
    written = 0
    for place in range(count):
        point = values[place]
        more = (point > 0x7F) + (point > 0x7FF) + (point > 0xFFFF)  # continuation bytes
        lead = (0xFF80 >> more & 0xFF | point >> 6 * more) if more else point
        new_values[written] = spellings[lead]
        new_origins[written] = origins[place]
        new_starts[written] = starts[place]
        written += 1
        for left in range(more - 1, -1, -1):
            new_values[written] = spellings[0x80 | point >> 6 * left & 0x3F]
            new_origins[written] = origins[place]
            new_starts[written] = False
            written += 1
    return written


def mark_different(
    points: Int32s, offsets: Int64s, others: Int32s, other_offsets: Int64s, count: int, out: Flags
) -> int:
    """Mark each text that is not the same as its counterpart among `others`."""
    for text in range(count):
        start, other = offsets[text], other_offsets[text]
        length, same = offsets[text + 1] - start, 0
        if other_offsets[text + 1] - other == length:
            while same < length and points[start + same] == others[other + same]:
                same += 1
            out[text] = same < length
        else:
            out[text] = True
    return 0


def gather_tokens(
    found: Int32s,
    values: Int32s,
    origins: Int32s,
    count: int,
    offsets: Int64s,
    texts: int,
    inserted: int,
    refused: Flags,
    lengths: Int64s,
    ids: Int32s,
    starts: Int32s,
    ends: Int32s,
) -> int:
    """List the tokens that a model `found`, but for texts that are refused; returns how many.

    A token that is only the symbol `inserted` gets an empty span.
    """
    written, place = 0, 0
    for text in range(texts):
        before = written
        while place < count and origins[place] < offsets[text + 1]:
            if found[place] == REFUSED:
                refused[text] = True
            if found[place] != NO_TOKEN:
                ids[written] = found[place]
                starts[written] = origins[place]
                ends[written] = origins[place] + (values[place] != inserted)
                written += 1
            elif written > before:
                ends[written - 1] = origins[place] + 1
            place += 1
        if refused[text]:
            written = before
        lengths[text] = written - before
    return written
