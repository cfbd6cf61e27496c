"""An outline as HTML."""

from collections.abc import Sequence

from toklab.core.findings import Finding
from toklab.display import components, tables
from toklab.display.chips import chip
from toklab.display.components import in_own_words
from toklab.display.markup import Content, Markup, join, tag
from toklab.display.outline import blocks as b
from toklab.display.text import counted, direction, short_names

_DIFF_LINES = {"+": "tl-diff-added", "-": "tl-diff-removed", "@": "tl-diff-place"}


def html(blocks: b.Blocks, under: str = "") -> Markup:
    """`under` is the heading above the blocks, which a table does not repeat."""
    return join(_drawn(block, under) for block in b.flattened(blocks))


def _drawn(block: object, under: str) -> Content:
    match block:
        case Markup():
            return block
        case str():
            return tag("p", in_own_words(block), class_="tl-paragraph")
        case tables.Table():
            return tables.html(block, titled=block.title != under)
        case b.Top():
            return _drawn(block.table, under)
        case b.Answer():
            return _answer(block)
        case b.Small():
            return components.muted(block.text) if block.text else None
        case b.Note():
            return components.note(block.text, block.tone, title=block.title)
        case b.Facts():
            return tag("ul", map(_fact, block.items), class_="tl-facts") if block.items else None
        case b.Section():
            body = html(block.body, block.title)
            is_empty = not body and not block.lead
            return None if is_empty else components.section(block.title, body, lead=block.lead)
        case b.Card():
            badges = [components.badge(*badge) for badge in block.badges]
            aside = join([components.stats(block.stats), *badges], " ")
            return components.card(block.title, html(block.body), aside=aside, detail=block.detail)
        case b.Details():
            body = html(block.body, block.title)
            return components.folded(block.title, body) if body else None
        case b.Findings():
            return _findings(block.findings)
        case b.Failures():
            return components.failure_notes(block.failures)
        case b.Chips():
            return _chips(block)
        case b.Code():
            return _code(block)
        case b.Picture():
            return html(block.draw, under)
        case b.BySurface():
            return html(block.html, under)
    raise TypeError(f"{block!r} is not a block of an outline.")


def _answer(answer: b.Answer) -> Markup:
    badge = [components.badge(answer.badge, answer.tone), " "] if answer.badge else None
    more = [tag("li", _with_names(sentence, answer.names)) for sentence in answer.more]
    return tag(
        "div",
        tag("p", badge, _with_names(answer.text, answer.names)),
        tag("ul", more) if more else None,
        class_=f"tl-answer tl-{answer.tone}",
    )


def _with_names(sentence: str, names: Sequence[str]) -> Content:
    """The sentence with each tokenizer's name short and set off."""
    short, pieces = short_names(names), b.split_at_names(str(in_own_words(sentence)), names)
    return [
        tag("bdi", short[piece], class_="tl-name", title=piece) if place % 2 else piece
        for place, piece in enumerate(pieces)
    ]


def _fact(item: str | tuple[str, str]) -> Markup:
    if isinstance(item, str):
        return tag("li", in_own_words(item))
    label, value = item
    return tag("li", tag("b", label, ":"), " ", in_own_words(value))


def _findings(findings: Sequence[Finding]) -> Content:
    shown, notes = b.notes_apart(findings)
    if not notes:
        return components.finding_list(shown)
    title = f"{counted(len(notes), 'note')}: {', '.join(note.code for note in notes)}"
    folded = components.folded(title, components.finding_list(notes))
    return [components.finding_list(shown), folded]


def _chips(block: b.Chips) -> Content:
    tokens = [b.chip_parts(token) for token in block.tokens[: block.most]]
    chips = [
        chip(text, colour=number, kind=kind, title=tooltip)
        for number, (text, kind, tooltip) in enumerate(tokens)
    ]
    if (rest := len(block.tokens) - block.most) > 0:
        chips.append(tag("span", f"and {rest:,} more", class_="tl-muted"))
    way = direction("".join(text for text, kind, _ in tokens if kind == "text"))
    label = tag("span", block.label, class_="tl-muted") if block.label else None
    return tag("div", label, tag("div", chips, class_="tl-chips", dir=way), class_="tl-labelled")


def _code(block: b.Code) -> Content:
    if not block.text:
        return None
    if block.language != "diff":
        return tag("pre", block.text)
    lines = [
        tag("span", line or " ", class_=_DIFF_LINES.get(line[:1]))
        for line in block.text.split("\n")
    ]
    return tag("pre", lines, class_="tl-diff")
