"""The work before and after a model: normalising, splitting, and gathering the tokens.

`origins` gives, for each symbol, the position of the character that it comes from.
"""

from toklab.counting.compiled.kernels import NO_TOKEN, REFUSED, Flags, Int8s, Int32s, Int64s

LONGEST_IMAGE = 4
MAX_CLASSES = 64
DEAD, START = 0, 1  # two states of an automaton
END_OF_TEXT = 0  # its class
JOINED, REMOVED, ISOLATED, APART, UNSURE = range(5)  # what a splitter does with a character

SPACE, MARK = ord(" "), ord("▁")
_LONGEST_LOOK = 2000  # scanning is quadratic where long attempts fail
_LONGEST_MATCH = 50_000  # the libraries give up on some much longer ones, and so must a count


def look_up(table: Int8s, points: Int32s, count: int, classes: Int8s) -> int:
    for place in range(count):
        classes[place] = table[points[place]]
    return 0


def list_starts(starts: Flags, count: int, words: Int64s) -> int:
    """Write where words start, and then `count`; returns how many words there are."""
    written = 0
    for place in range(count):
        words[written] = place
        written += starts[place]
    words[written] = count
    return written


def replace_characters(
    points: Int32s, count: int, lengths: Int8s, images: Int32s, values: Int32s, origins: Int32s
) -> int:
    """Write each character's image, which has `lengths` code points."""
    written = 0
    for place in range(count):
        for step in range(LONGEST_IMAGE):  # what is written in excess is then written over
            values[written + step] = images[points[place] * LONGEST_IMAGE + step]
            origins[written + step] = place
        written += lengths[place]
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


def split_by_class(
    values: Int32s,
    origins: Int32s,
    starts: Flags,
    count: int,
    classes: Int8s,
    new_values: Int32s,
    new_origins: Int32s,
    new_starts: Flags,
) -> int:
    """Start a word where the class changes, and drop what is REMOVED; returns how much is left."""
    written = 0
    previous = classes[0] if count else JOINED
    for place in range(count):
        kind = classes[place]
        new_values[written], new_origins[written] = values[place], origins[place]
        new_starts[written] = starts[place] | (kind != previous) | (kind == ISOLATED)
        written += kind != REMOVED
        previous = kind
    return written


def mark_spaces(
    values: Int32s,
    origins: Int32s,
    starts: Flags,
    count: int,
    prepends: int,
    splits: int,
    new_values: Int32s,
    new_origins: Int32s,
    new_starts: Flags,
) -> int:
    """Write spaces as "▁", as Metaspace does; returns how many symbols that makes."""
    written = 0
    for place in range(count):
        value = MARK if values[place] == SPACE else values[place]
        new_values[written], new_origins[written], new_starts[written] = MARK, origins[place], True
        lacks_mark = prepends & starts[place] & (value != MARK)
        written += lacks_mark
        new_values[written], new_origins[written] = value, origins[place]
        new_starts[written] = starts[place] ^ lacks_mark | splits & (value == MARK)
        written += 1
    return written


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


def find_texts(origins: Int32s, count: int, offsets: Int64s, texts: int, firsts: Int64s) -> int:
    """Write where each text's symbols start. A text has about as many as it has characters."""
    place = firsts[0] = 0
    for text in range(texts):
        stop = offsets[text + 1]
        place = min(count, place + stop - offsets[text])
        while place > 0 and origins[place - 1] >= stop:
            place -= 1
        while place < count and origins[place] < stop:
            place += 1
        firsts[text + 1] = place
    return 0


def mark_different(
    points: Int32s,
    offsets: Int64s,
    values: Int32s,
    firsts: Int64s,
    stops: Int64s,
    spaced: Flags,
    count: int,
    different: Flags,
) -> int:
    """Mark each text that is not its run of `values`, with a space before the `spaced` ones."""
    for text in range(count):
        at, end, place = offsets[text], offsets[text + 1], firsts[text]
        while place < stops[text] and at + spaced[place] < end:
            if (spaced[place] & (points[at] != SPACE)) | (
                points[at + spaced[place]] != values[place]
            ):
                break
            at += 1 + spaced[place]
            place += 1
        different[text] = at < end or place < stops[text]
    return 0


def gather_tokens(
    found: Int32s,
    values: Int32s,
    origins: Int32s,
    firsts: Int64s,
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
    written = 0
    for text in range(texts):
        before, is_refused = written, refused[text] != 0
        # Each symbol is written as a token and kept only if it starts one, which needs no branch.
        for place in range(firsts[text], firsts[text + 1]):
            token, origin = found[place], origins[place]
            is_refused |= token == REFUSED
            ids[written], starts[written] = token, origin
            written += token != NO_TOKEN
            covers = (token == NO_TOKEN) | (values[place] != inserted)
            ends[max(before, written - 1)] = origin + covers
        if is_refused:
            refused[text], written = True, before
        lengths[text] = written - before
    return written
