"""An alignment: each subject's tables, and its worst examples drawn as tokens."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest

from rich.console import RenderableType
from rich.text import Text

from toklab.display import components, console, tables
from toklab.display.chips import chip
from toklab.display.markup import Markup, join, tag
from toklab.display.tables import Cell, Column, Table, Value
from toklab.display.text import direction, short_names, visible_text
from toklab.features.measure.align.result import AlignmentScores, Example
from toklab.features.measure.align.subject import Subject
from toklab.features.measure.align.tables import (
    details_table,
    group_tables,
    groups,
    subject_table,
    subjects,
)

_EXAMPLES_EACH = 3
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def html(result: AlignmentScores, *, brief: bool = False) -> Markup:
    """With `brief`, the tables by category and by group are folded away."""
    return tag(
        "div",
        components.failure_notes(result.failures),
        (components.note(note, "warning") for note in result.notes),
        (_section(result, subject, brief) for subject in subjects(result)),
        class_="tl-alignment",
    )


def terminal(result: AlignmentScores) -> RenderableType:
    blocks = []
    for subject in subjects(result):
        main = subject_table(result, subject)
        shown = [replace(main, notes=[subject.caution, *main.notes]), *_breakdowns(result, subject)]
        examples = _examples_table(result, subject, 1)
        if examples.rows:
            shown.append(examples)
        blocks += [tables.terminal(table) for table in shown]
    return console.paragraphs([*blocks, Text("Under a figure stands its 95% interval.", "dim")])


def definitions(result: AlignmentScores) -> list[tuple[str, str]]:
    return [(each.label, each.definition) for one in subjects(result) for each in one.measures]


def _section(result: AlignmentScores, subject: Subject, brief: bool) -> Markup:
    main = subject_table(result, subject)
    parts = [tables.html(main, titled=False)]
    for table in _breakdowns(result, subject):
        drawn = tables.html(table, titled=not brief)
        parts.append(components.folded(table.title, drawn) if brief else drawn)
    examples = _examples_table(result, subject, _EXAMPLES_EACH)
    if examples.rows:
        parts.append(components.folded(examples.title, tables.html(examples, titled=False)))
    lead = f"{subject.caution} Small figures are 95% intervals."
    return components.section(main.title, parts, lead=lead)


def _breakdowns(result: AlignmentScores, subject: Subject) -> Iterator[Table]:
    if subject.details:
        yield details_table(result, subject)
    yield from group_tables(result, subject)


def _examples_table(result: AlignmentScores, subject: Subject, each: int) -> Table:
    """Each tokenizer's worst examples, taken from the groups in turn."""
    shown_groups = groups(result, subject) if subject.pooled else groups(result, subject)[:1]
    rows: list[list[Cell | Value]] = []
    for name, short in short_names(result.tokenizers).items():
        own = [e for e in result.examples if (e.tokenizer, e.subject) == (name, subject.name)]
        by_group = ([example for example in own if example.group == g] for g in shown_groups)
        in_turn = filter(None, chain.from_iterable(zip_longest(*by_group)))
        for example in islice(in_turn, each):
            rows.append([Cell(name, text=short), example.group, _units(example), _tokens(example)])
    columns = [Column(label) for label in ("Tokenizer", subject.group_label, "Units", "Tokens")]
    return Table("The worst examples", columns, rows)


def _units(example: Example) -> Cell:
    chips = (chip(unit, kind="unit") for unit in example.units)
    return Cell("│".join(map(visible_text, example.units)), html=_chips(example, join(chips)))


def _tokens(example: Example) -> Cell:
    """A raised figure says how many tokens share a piece, as the bytes of a character do."""
    pieces = [(text, tokens) for text, tokens in example.pieces if text.strip()]
    counts = [str(tokens).translate(_RAISED) if tokens > 1 else "" for _, tokens in pieces]
    texts, chips = [], []
    for index, ((text, tokens), count) in enumerate(zip(pieces, counts, strict=True)):
        texts.append(visible_text(text) + count)
        chips.append(
            tag("span", chip(text, colour=index, kind="text" if tokens else "lost"), count)
        )
    return Cell("│".join(texts), html=_chips(example, join(chips)))


def _chips(example: Example, chips: Markup) -> Markup:
    text_direction = "ltr" if example.subject == "code" else direction("".join(example.units))
    return tag("div", chips, class_="tl-chips", dir=text_direction)
