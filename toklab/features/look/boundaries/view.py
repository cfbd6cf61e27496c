"""Token boundaries side by side: as HTML whose rows light up together, and for the terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from toklab.core.findings import Failure
from toklab.core.tokens import Span
from toklab.display import components, plots
from toklab.display.chips import visible
from toklab.display.markup import Markup, join, tag
from toklab.display.outline import Blocks, BySurface, Details
from toklab.display.outline import html as drawn_outline
from toklab.display.text import counted, visible_text
from toklab.features.look.boundaries import spans, terminal
from toklab.features.look.boundaries.differences import as_text, differences
from toklab.features.look.boundaries.result import Boundaries, CellKind, TokenRow
from toklab.features.look.boundaries.runs import decoded_excerpt
from toklab.features.look.boundaries.spans import Stretch, View

_WARNINGS: dict[CellKind, components.Tone] = {CellKind.UNKNOWN: "warning", CellKind.LOST: "error"}
_KEYS = {
    CellKind.SPLIT: ("é", "shared by that many tokens"),
    CellKind.SPECIAL: ("<s>", "special"),
    CellKind.UNKNOWN: ("abc", "unknown token"),
    CellKind.LOST: ("abc", "lost"),
    CellKind.INSERTED: ("", "token without text"),
}


class CardContent(NamedTuple):
    tokenizer: str
    tokens: int
    stretches: list[tuple[int, Stretch]]  # each with its offset in the text
    missing: Counter[CellKind]  # characters
    decoded: str | None  # if that is not the text
    below: Markup | None = None


def outline(result: Boundaries, *, view: View = "both", window: Span | None = None) -> Blocks:
    """`window` limits what a page draws to the cells that start in it; counts are for the whole."""
    start, end = window or (0, len(result.text))
    tokens = BySurface(
        lambda: cards(result, view=view, window=window), lambda: terminal.outline(result)
    )
    places = BySurface(lambda: differences(result, start, end), lambda: as_text(result))
    can_differ = len(result.rows) > 1 and result.text.strip()
    return [tokens, Details("Where they disagree", places) if can_differ else None]


def html(result: Boundaries, *, view: View = "both", window: Span | None = None) -> Markup:
    return drawn_outline(outline(result, view=view, window=window))


def cards(result: Boundaries, *, view: View = "both", window: Span | None = None) -> Markup:
    """A card for each tokenizer, and a key."""
    text, window = result.text, window or (0, len(result.text))
    contents = [
        CardContent(
            row.tokenizer,
            len(row.tokens),
            [(0, spans.drawn(text, row, window, view))],
            spans.missing_characters(row.cells),
            row.decoded,
            _plain_cuts(text, row, window) if view == "both" and row.tokens else None,
        )
        for row in result.rows
    ]
    return laid_out(text, contents, result.failures, view)


def laid_out(
    text: str, contents: Sequence[CardContent], failures: Sequence[Failure], view: View
) -> Markup:
    most = max(content.tokens for content in contents) or 1
    colours = plots.colours([content.tokenizer for content in contents])
    boxes = []
    for content, colour in zip(contents, colours, strict=True):
        share = f"width:{content.tokens / most:.1%};background:{colour}"
        bar = tag("div", tag("div", style=share), class_="tl-boundaries-bar")
        body = [bar, _token_row(content, view), _decoded_note(text, content.decoded), content.below]
        boxes.append(components.card(content.tokenizer, body, aside=_counts(content)))
    stretches = [stretch for content in contents for _, stretch in content.stretches]
    key = None if view == "ids" else _key(stretches)
    notes = components.failure_notes(failures)
    return tag("div", notes, components.grid(boxes), key, class_="tl-boundaries")


def _plain_cuts(text: str, row: TokenRow, window: Span) -> Markup:
    """The cuts for a viewer that strips the styles, and the ids."""
    cells = spans.joined_cells(text, row, window)
    cut = "│".join(visible_text(text[cell.start : cell.end]) for cell in cells)
    ids = components.details("Ids", tag("pre", str(row.ids)))
    return tag("p", tag("code", cut), class_="tl-unstyled") + ids


def _decoded_note(text: str, decoded: str | None) -> Markup | None:
    if decoded is None:
        return None
    excerpt = tag("code", visible(decoded_excerpt(text, decoded)), dir="auto")
    return components.muted(["The text does not come back. It decodes as ", excerpt])


def _counts(content: CardContent) -> Markup:
    badges = [
        components.badge(f"{counted(content.missing[kind], 'character')} {kind}", tone)
        for kind, tone in _WARNINGS.items()
        if content.missing[kind]
    ]
    unit = "token" if content.tokens == 1 else "tokens"
    return join([*badges, components.stats([(f"{content.tokens:,}", unit)])], " ")


def _token_row(content: CardContent, view: View) -> Markup:
    """The script adds `data-position` at a click, for a host that can explain the word there."""
    look, label, separator = ("tl-ids", "Ids", ", ") if view == "ids" else ("tl-text", "Tokens", "")
    return tag(
        "div",
        spans.placed(content.stretches, separator),
        class_=[look, "tl-boundaries-row"],
        tabindex=0,
        role="group",
        aria_label=f"{label} of {content.tokenizer}; the arrow keys step through them",
        data_action="explain",
        data_tokenizer=content.tokenizer,
    )


def _key(stretches: Sequence[Stretch]) -> Markup:
    """A legend of the kinds that occur, and the figures drawn under shared characters."""
    kinds = {kind for stretch in stretches for kind in stretch.kinds}
    counts = sorted({count for stretch in stretches for count in stretch.shared_by})
    entries = []
    for kind, (sample, meaning) in _KEYS.items():
        if kind not in kinds:
            continue
        if kind is CellKind.SPLIT:
            mark = tag("span", sample, class_="tl-c0 tl-split", data_n=counts[0])
        else:
            mark = tag("span", sample, class_=f"tl-{kind}")
        entries.append(tag("span", tag("span", mark, class_="tl-text"), " ", meaning))
    if any(stretch.has_rewritten for stretch in stretches):
        mark = tag("span", tag("span", "Abc", class_="tl-c0 tl-rewritten"), class_="tl-text")
        entries.append(tag("span", mark, " rewritten or stripped"))
    # Each figure is a background image, as a box between two letters would break a joined script.
    figures = "".join(
        f'.toklab [data-n="{count}"]{{--tl-count:url("data:image/svg+xml,%3Csvg '
        "xmlns='http://www.w3.org/2000/svg' width='30' height='10'%3E%3Ctext x='15' y='9' "
        "text-anchor='middle' font-family='sans-serif' font-size='9.5' font-weight='700' "
        f"fill='%23777e88'%3E{count}%3C/text%3E%3C/svg%3E\")}}"
        for count in counts
    )
    return tag("div", tag("style", Markup(figures)), join(entries, " "), class_="tl-boundaries-key")
