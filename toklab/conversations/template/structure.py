"""The tags and loops of a template's source, and how to add to them without changing its text.

Jinja's parser forgets where things stood, so this works on the lexer's tokens. Additions go inside
an existing tag's delimiters, which leaves its whitespace control as it was.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jinja2 import Environment

TURN_HOOK = "toklab_turn"
TAGGED_PIECE = "turn_piece"  # the variable of a loop that a repair adds, over text and not messages
_CAPTURING = ("macro", "call", "filter", "generation")  # their output is not written in place

Edit = tuple[int, int, str]
"""Replace `source[start:end]` with the text."""


class Word(NamedTuple):
    """A name, literal or operator inside a tag."""

    text: str
    start: int
    end: int


class Loop(NamedTuple):
    """A `for` loop that writes straight to the output and is inside no other loop."""

    variable: str
    opening: list[Word]  # the words of its `for` tag
    closing: list[Word]  # and of its `endfor`


def with_unix_lines(source: str) -> str:
    """Jinja reads every line ending as a line feed, and positions here count on that."""
    return re.sub(r"\r\n?", "\n", source)


def _tokens(source: str) -> Iterator[tuple[str, Word]]:
    position = 0
    for _, kind, text in Environment(trim_blocks=True, lstrip_blocks=True).lex(source):
        start = source.index(text, position)  # the lexer leaves out the whitespace that it strips
        position = start + len(text)
        yield kind, Word(text, start, position)


def tags(source: str) -> Iterator[tuple[bool, list[Word]]]:
    """The words of each `{% statement %}` (True), and of each `{{ output }}` (False)."""
    words: list[Word] = []
    for kind, word in _tokens(source):
        if kind in ("block_begin", "variable_begin"):
            words = []
        elif kind in ("block_end", "variable_end"):
            if words:
                yield kind == "block_end", words
            words = []
        elif kind != "whitespace":
            words.append(word)


def outer_loops(source: str) -> list[Loop]:
    """The loops that could write one message in each round."""
    loops = []
    open_tags: list[list[Word]] = []
    for is_statement, words in tags(source):
        if not is_statement:
            continue
        texts = [word.text for word in words]
        name = texts[0]
        if name == "for" or name in _CAPTURING or (name == "set" and "=" not in texts):
            open_tags.append(words)
        elif open_tags and name == f"end{open_tags[-1][0].text}":
            opening = open_tags.pop()
            before_in = _loop_variable(opening)
            if name == "endfor" and not open_tags and before_in and before_in != TAGGED_PIECE:
                loops.append(Loop(before_in, opening, words))
    return loops


def _loop_variable(opening: list[Word]) -> str | None:
    """The last name before `in`, so `message` in `for index, message in pairs`."""
    texts = [word.text for word in opening]
    targets = texts[1 : texts.index("in")] if "in" in texts else []
    return next((text for text in reversed(targets) if text.isidentifier()), None)


def own_tags(source: str, loop: Loop) -> Iterator[tuple[bool, list[Word]]]:
    """The tags in a loop's body, less what stands inside its inner loops.

    If the loop has an `else`, that is the last of them.
    """
    loops = conditions = 0
    for is_statement, words in tags(source):
        if not loop.opening[0].start < words[0].start < loop.closing[0].start:
            continue
        name = words[0].text if is_statement else ""
        if not loops:
            yield is_statement, words
        if name == "else" and not loops and not conditions:
            return
        loops += (name == "for") - (name == "endfor")
        conditions += (name == "if") - (name == "endif")


def body_end(source: str, loop: Loop) -> Word:
    """The `else` or `endfor` at which each round of a loop ends."""
    last = [words[0] for is_statement, words in own_tags(source, loop) if is_statement][-1:]
    return last[0] if last and last[0].text == "else" else loop.closing[0]


def branch_end(source: str, position: int) -> Word | None:
    """The `elif`, `else` or `endif` that ends the branch at `position`; None outside any."""
    depth = 0
    for is_statement, (first, *_) in tags(source):
        if not is_statement or first.start < position:
            continue
        if not depth and first.text in ("elif", "else", "endif"):
            return first
        depth += (first.text in ("if", "for")) - (first.text in ("endif", "endfor"))
    return None


def edited(source: str, edits: Iterable[Edit]) -> str:
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text + source[end:]
    return source


def without_last_line_break(source: str) -> str:
    """Jinja ignores a line break at the very end, and would write it if more source followed."""
    return with_unix_lines(source).removesuffix("\n")


def literal(text: str) -> str:
    """`text` as a Jinja string."""
    return json.dumps(text, ensure_ascii=False)


def after_tag(words: list[Word], addition: str) -> Edit:
    """Add source after a tag. `addition` stops short of its last `%}`: it gets the tag's own."""
    return words[-1].end, words[-1].end, f" %}}{addition}"


def with_turn_hooks(source: str) -> str:
    """The same template, calling TURN_HOOK as each round of a loop begins and as the loop ends."""
    source = with_unix_lines(source)
    edits = []
    for number, loop in enumerate(outer_loops(source)):
        for words, item in ((loop.opening, loop.variable), (loop.closing, "none")):
            call = f"{{% if {TURN_HOOK}({number}, {item}) %}}{{% endif"
            edits.append(after_tag(words, call))
    return edited(source, edits)
