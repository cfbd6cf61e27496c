"""The blocks that a view's outline is made of. They are data: nothing here draws."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from toklab.core.findings import Failure, Finding
from toklab.display.components import Tone
from toklab.display.tables import Table

Blocks: TypeAlias = "Block | str | Table | Iterable[Blocks] | Callable[[], Blocks] | None"
"""A block, a paragraph, a table, any number of these, or None for nothing.

A function is called only if its blocks are drawn, which spares the work of folded details.
"""


class Block:
    """Base of the blocks."""


@dataclass(frozen=True)
class Answer(Block):
    """What the user asked, in a sentence, and `more` sentences under it. It comes first.

    `badge` is a verdict in a word, coloured by `tone`. Any of `names` in the text is shortened.
    """

    text: str
    more: Sequence[str] = ()
    _: KW_ONLY
    badge: str = ""
    tone: Tone = "accent"
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Small(Block):
    """A paragraph of small print. An ordinary paragraph is just a string."""

    text: str


@dataclass(frozen=True)
class Note(Block):
    """A sentence set apart, such as a warning."""

    text: str
    tone: Tone = "info"
    title: str = ""


@dataclass(frozen=True)
class Facts(Block):
    """A list. Each item is a sentence, or a label and its value."""

    items: Sequence[str | tuple[str, str]]


@dataclass(frozen=True)
class Top(Block):
    """A long table, of which the terminal shows the first `rows` unless all is asked for."""

    table: Table
    rows: int = 10


@dataclass(frozen=True)
class Section(Block):
    """A heading, a sentence under it, and a body. With neither of the last two it is left out.

    A table inside a section of the same title does not repeat it.
    """

    title: str
    body: Blocks
    lead: str = ""


@dataclass(frozen=True)
class Card(Block):
    """A box for one tokenizer. Its header holds `stats` as (figure, unit), and `badges`."""

    title: str
    body: Blocks = None
    _: KW_ONLY
    detail: str = ""
    stats: Sequence[tuple[str, str]] = ()
    badges: Sequence[tuple[str, Tone]] = ()


@dataclass(frozen=True)
class Details(Block):
    """Folded on a page. The terminal names it at the end, and shows it with `--all`."""

    title: str
    body: Blocks


@dataclass(frozen=True)
class Findings(Block):
    """Errors and warnings, with the notes folded under them.

    The terminal gives the first `most` in full and names the others, unless all is asked for.
    """

    findings: Sequence[Finding]
    most: int = 4


@dataclass(frozen=True)
class Failures(Block):
    """The tokenizers that failed. Only a page draws them: a command writes them to stderr."""

    failures: Sequence[Failure]


@dataclass(frozen=True)
class Chips(Block):
    """Tokens in a row, each as its text, or (text, kind), or (text, kind, tooltip).

    A page shows the first `most`; so does the terminal with `--all`, and otherwise a line or two.
    """

    tokens: Sequence[str | tuple[str, ...]]
    label: str = ""
    most: int = 200


@dataclass(frozen=True)
class Code(Block):
    """Text to copy, which is never wrapped. A `diff` is coloured by each line's first character."""

    text: str
    language: Literal["", "diff"] = ""


@dataclass(frozen=True)
class Picture(Block):
    """A chart that `draw` returns as markup, and the blocks that a terminal shows `instead`."""

    draw: Callable[[], Blocks]
    instead: Blocks = None


@dataclass(frozen=True)
class BySurface(Block):
    """For the few things that really differ. Either side may be left out.

    `html` may also hold markup, and `terminal` anything that rich prints. Text that goes straight
    to rich must have passed through `inert`.
    """

    html: Blocks = None
    terminal: Any = None


def flattened(blocks: Any) -> Iterator[Any]:
    """Each block in order, with lists opened, functions called, and nothing that is empty."""
    if blocks is None or (isinstance(blocks, str) and not blocks):
        return
    if callable(blocks):
        yield from flattened(blocks())
    elif isinstance(blocks, Iterable) and not isinstance(blocks, str):
        for block in blocks:
            yield from flattened(block)
    else:
        yield blocks


def notes_apart(findings: Iterable[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The errors and warnings, and the notes. Notes that stand alone count as the former."""
    findings = list(findings)
    grave = [finding for finding in findings if finding.severity != "info"]
    notes = [finding for finding in findings if finding.severity == "info"]
    return (grave, notes) if grave else (notes, [])


def chip_parts(token: str | tuple[str, ...]) -> tuple[str, str, str]:
    """A token of `Chips` as its text, kind and tooltip."""
    given = (token,) if isinstance(token, str) else token
    text, kind, tooltip = (*given, *("", "text", "")[len(given) :])
    return text, kind, tooltip


def split_at_names(sentence: str, names: Sequence[str]) -> list[str]:
    """The parts of a sentence, with any of `names` at the odd places."""
    if not names:
        return [sentence]
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.split(rf"(?<![\w/-])({choices})(?![\w/-])", sentence)
