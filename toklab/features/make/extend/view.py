"""Tokens added against tokens saved, with the floor that the pre-tokenizer sets."""

from toklab.core.messages import Message
from toklab.display import curve as chart
from toklab.display.outline import Answer, Blocks, BySurface, Facts, Picture, Section, Small
from toklab.display.tables import Column, Table
from toklab.features.make.extend.pretokens import JOIN_MARKS
from toklab.features.make.extend.result import ExtensionPlan

TITLE = "Tokens added against tokens saved"


def outline(result: ExtensionPlan) -> Blocks:
    return [
        Answer(_answer(result), [_about_the_floor(result)]),
        Picture(lambda: chart.html(_chart(result, result.enough))),
        Section(TITLE, _table(result), lead=_method(result)),
    ]


def curve(result: ExtensionPlan, chosen: int) -> Blocks:
    """The plan in brief, for the report of an extension by `chosen` tokens."""
    near = [point for point in result.points[1:] if point.new_tokens >= chosen / 4]
    savings = [
        f"{point.new_tokens:,} save {point.saved:.1%}" for point in near or result.points[-1:]
    ]
    drawn = Picture(lambda: chart.html(_chart(result, chosen)))
    return BySurface(
        html=Section(TITLE, drawn, lead=_method(result)),
        terminal=Facts([("By number of new tokens", f"{'; '.join(savings)}.")]),
    )


def figures(result: ExtensionPlan) -> Blocks:
    return [Small(_method(result)), _table(result), _about_the_floor(result)]


def _answer(result: ExtensionPlan) -> str:
    last = result.points[-1]
    if last.saved <= 0:
        return "New tokens save nothing on the held-out text."
    answer = f"{last.new_tokens:,} new tokens save {last.saved:.1%}"
    if result.enough < last.new_tokens:
        answer += f", and {result.enough:,} give nearly all of that"
    return f"{answer}. The corpus yields no more." if result.exhausted else f"{answer}."


def _method(result: ExtensionPlan) -> str:
    return f"{result.tokenizer}, on {result.held_out}."


def _about_the_floor(result: ExtensionPlan) -> str:
    last = result.points[-1]
    above = last.tokens / max(result.floor, 1) - 1
    floor = (
        f"No token crosses a cut of the pre-tokenizer, so this text needs at least "
        f"{result.floor:,} tokens. With {last.new_tokens:,} new ones it is {above:.1%} above that."
    )
    if result.floor_with_join_marks is None:
        return floor
    return Message(
        floor,
        " The pattern cuts at every vowel sign or other combining mark. With ",
        JOIN_MARKS,
        f" the floor would be {result.floor_with_join_marks:,}.",
    )


def _table(result: ExtensionPlan) -> Table:
    columns = [Column("New tokens", ","), Column("Tokens", ","), Column("Saved", ".1%")]
    rows = [[point.new_tokens, point.tokens, point.saved] for point in result.points]
    if result.width is None:
        return Table(TITLE, columns, rows)
    rows = [[*row, point.parameters or 0] for row, point in zip(rows, result.points, strict=True)]
    note = f"Parameters are at width {result.width:,}. An untied output layer adds as many again."
    return Table(TITLE, [*columns, Column("New parameters", ",")], rows, [note])


def _chart(result: ExtensionPlan, chosen: int) -> chart.Chart:
    start, *points = result.points
    marked = min(points, key=lambda point: abs(point.new_tokens - chosen))
    dots = [
        chart.Dot(
            size=point.new_tokens,
            value=point.saved,
            title=f"{point.new_tokens:,} new tokens save {point.saved:.1%}",
            label=f"{point.saved:.0%}",
            look="chosen" if point is marked else "open",
        )
        for point in points
    ]
    floors = {
        "The floor": result.floor,
        "The floor with marks joined": result.floor_with_join_marks,
    }
    width = result.width
    return chart.Chart(
        {"": dots},
        size_title="New tokens, and their embedding parameters" if width else "New tokens",
        value_title="Tokens saved",
        value_format=".0%",
        value_range=(min(0, *(dot.value for dot in dots)), 1),
        levels={label: 1 - floor / start.tokens for label, floor in floors.items() if floor},
        under_size=(lambda size: chart.short(size * width)) if width else None,
    )
