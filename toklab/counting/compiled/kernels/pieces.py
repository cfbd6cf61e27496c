"""Cut texts into pieces, number the distinct ones, and add up what is cached for them."""

from toklab.counting.compiled.kernels import AHEAD, Flags, Int8s, Int32s, Int64s, UInt16s, prefetch

# A character's class. A text is cut between SOLID and SPACE, between ALPHANUMERIC and STOP, and
# maybe within the BLANK ones before an OPENER.
SOLID, ALPHANUMERIC, BLANK = 1, 2, 4
SPACE, STOP, OPENER = SOLID << 3, ALPHANUMERIC << 3, BLANK << 3
MID_WORD = 64  # a stop that words may hold, as in 3.14, is cut only if whitespace follows it

_SPACE, _TAB, _LINE_FEED = map(ord, " \t\n")


def _within_blanks(points: Int32s, classes: Int8s, start: int, end: int, at_lines: int) -> int:
    """Where to cut a piece that has whitespace before an opener at `end`; `start` if nowhere."""
    if at_lines:
        while end > start and (points[end - 1] == _SPACE or points[end - 1] == _TAB):
            end -= 1
        return end if end > start and points[end - 1] == _LINE_FEED else start
    if end - start > 1 and points[end - 1] == _SPACE and classes[points[end - 2]] & BLANK:
        return end - 1
    return start


def cut_pieces(
    points: Int32s,
    offsets: Int64s,
    continues: Flags,
    texts: int,
    classes: Int8s,
    at_lines: int,
    salt: int,
    starts: Int32s,
    tags: Int32s,
    firsts: Int64s,
) -> int:
    """Write where pieces start, their tags, and each text's first one; returns how many there are.

    A tag is a hash of the piece, above one bit for whether it continues a document.
    """
    written = starts[0] = 0
    for text in range(texts):
        end, stop, continuing = offsets[text], offsets[text + 1], continues[text]
        while True:
            start, limit, code, previous = end, stop, salt + continuing, 0
            while end < limit:
                kind = classes[points[end]]
                meeting = previous & kind >> 3
                if meeting == BLANK:
                    within = _within_blanks(points, classes, start, end, at_lines)
                    if within > start:  # the shorter piece is hashed afresh
                        end, limit, code, previous = start, within, salt + continuing, 0
                        continue
                elif meeting:  # noqa: SIM102
                    if not kind & MID_WORD or (end + 1 < stop and points[end + 1] <= _SPACE):
                        break
                previous = kind & SOLID + ALPHANUMERIC + BLANK
                code = (code ^ (code >> 29) ^ points[end]) * 0x2545F4914F6CDD1D
                end += 1
            starts[written + 1] = end
            tags[written] = code >> 33 & 0x7FFFFFFE | continuing
            written += 1
            if end == stop:
                break
            continuing = 1
        firsts[text + 1] = written
    return written


def _number(slot: int) -> int:
    return (slot & 0xFFFFFFFF) - 1


def number_pieces(
    points: Int32s,
    starts: Int32s,
    tags: Int32s,
    pieces: int,
    slots: Int64s,
    slot_mask: int,
    kept: Int32s,
    kept_offsets: Int64s,
    kept_continues: Flags,
    count: int,
    numbers: Int32s,
) -> int:
    """Write each piece's number, and add new pieces to the `count` that are kept; returns that.

    A slot of the hash table holds a piece's tag above its number + 1.
    """
    for piece in range(pieces):
        if piece + 3 * AHEAD < pieces:
            prefetch(slots, tags[piece + 3 * AHEAD] >> 1 & slot_mask)
            prefetch(kept_offsets, _number(slots[tags[piece + 2 * AHEAD] >> 1 & slot_mask]))
            likely = _number(slots[tags[piece + AHEAD] >> 1 & slot_mask])
            prefetch(kept, kept_offsets[max(likely, 0)])
        start, length, tag = starts[piece], starts[piece + 1] - starts[piece], tags[piece]
        slot = tag >> 1 & slot_mask
        while slots[slot]:
            if slots[slot] >> 32 == tag:
                at, same = kept_offsets[_number(slots[slot])], 0
                if kept_offsets[_number(slots[slot]) + 1] - at == length:
                    while same < length and kept[at + same] == points[start + same]:
                        same += 1
                    if same == length:
                        break
            slot = (slot + 1) & slot_mask
        if not slots[slot]:
            at = kept_offsets[count]
            for step in range(length):
                kept[at + step] = points[start + step]
            kept_continues[count] = tag & 1
            count += 1
            kept_offsets[count] = at + length
            slots[slot] = tag << 32 | count
        numbers[piece] = _number(slots[slot])
    return count


def sum_rows(
    table: UInt16s, width: int, numbers: Int32s, firsts: Int64s, texts: int, sums: Int32s
) -> int:
    """For each text, add the rows of its pieces to its own row of `sums`."""
    for text in range(texts):
        for place in range(firsts[text], firsts[text + 1]):
            ahead = numbers[min(place + AHEAD, firsts[texts] - 1)] * width
            prefetch(table, ahead)
            prefetch(table, ahead + width - 1)
            row = numbers[place] * width
            for column in range(width):
                sums[text * width + column] += table[row + column]
    return 0


def count_ids(
    numbers: Int32s, uses: Int64s, pieces: int, offsets: Int32s, ids: Int32s, counts: Int64s
) -> int:
    """Add the `uses` of each of some pieces to the `counts` of its `ids`."""
    for piece in range(pieces):
        for place in range(offsets[numbers[piece]], offsets[numbers[piece] + 1]):
            counts[ids[place]] += uses[piece]
    return 0
