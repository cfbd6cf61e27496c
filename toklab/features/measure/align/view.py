"""An alignment: each subject's tables, and its worst examples drawn as tokens."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest

from toklab.display.chips import chip
from toklab.display.markup import Markup, join, tag
from toklab.display.outline import Answer, Blocks, BySurface, Details, Failures, Note, Section
from toklab.display.tables import Cell, Column, Table, Value, formatted
from toklab.display.text import direction, listed, short_names, visible_text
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


def outline(result: AlignmentScores) -> Blocks:
    shown = subjects(result)
    first, *others = (_leader(result, subject) for subject in shown)
    notes = [Note(note, "warning") for note in result.notes]
    return [
        Failures(result.failures),
        Answer(first, others, names=result.tokenizers),
        BySurface(html=notes),  # a command has written them to stderr
        [_section(result, subject) for subject in shown],
    ]


def definitions(result: AlignmentScores) -> list[tuple[str, str]]:
    return [(each.label, each.definition) for one in subjects(result) for each in one.measures]


def _leader(result: AlignmentScores, subject: Subject) -> str:
    """A sentence on the subject's first measure."""
    measure = subject.measures[0]
    rows = [row for row in result.subject_rows if row["subject"] == subject.name]
    scores = {row["tokenizer"]: row[measure.name] for row in rows if not row["lossy"]}
    ranked = sorted((score for score in scores.values() if score is not None), reverse=True)
    if not ranked:
        return f"{subject.label}: no tokenizer that keeps the text has a {measure.label}."

    def having(score: float) -> str:
        names = [name for name, own in scores.items() if own == score]
        return f"{formatted(score, measure.spec)} for {listed(names, 3)}"

    if ranked[0] == ranked[-1]:
        return f"{subject.label}: {measure.label} is {having(ranked[0])}."
    ends = f"from {having(ranked[0])} down to {having(ranked[-1])}"
    return f"{subject.label}: {measure.label} runs {ends}."


def _section(result: AlignmentScores, subject: Subject) -> Blocks:
    main = subject_table(result, subject)
    examples = _examples_table(result, subject, _EXAMPLES_EACH)
    folded = [*_breakdowns(result, subject), *([examples] if examples.rows else [])]
    return Section(
        main.title,
        [
            BySurface(
                html=replace(main, notes=["Small figures are 95% intervals.", *main.notes]),
                terminal=[main.without_intervals(), Details("Intervals", replace(main, title=""))],
            ),
            [Details(table.title, table) for table in folded],
        ],
        lead=subject.caution,
    )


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
        own = [example for example in own if example.units]  # a shared result may lack the text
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
    return tag("div", chips, class_="tl-chips tl-alignment", dir=text_direction)
