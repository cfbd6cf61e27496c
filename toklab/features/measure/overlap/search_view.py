"""A page of a vocabulary search as HTML."""

from toklab.display import components
from toklab.display.chips import chip, visible
from toklab.display.markup import Markup, join, tag
from toklab.display.tables import MISSING
from toklab.display.tables.as_html import scrolling
from toklab.display.text import counted, one_line, short_names
from toklab.features.measure.overlap.search import Match, Page, Spelling


def html(page: Page, *, buttons: bool = False) -> Markup:
    """The tokens, with their ids in each tokenizer. `buttons` send `data-page` when clicked."""
    notes = components.failure_notes(page.failures)
    if not page.entries:
        return notes + components.empty("No token matches.")
    names = [
        tag("th", tag("bdi", one_line(short)), scope="col", title=name)
        for name, short in short_names(page.tokenizers).items()
    ]
    head = tag("thead", tag("tr", tag("th", "Token", scope="col"), names))
    table = tag("table", head, tag("tbody", map(_row, page.entries)))
    pager = tag(
        "div",
        tag("span", position(page), role="status"),
        _buttons(page) if buttons and page.pages > 1 else None,
        class_="tl-overlap-pager",
    )
    listing = tag("div", pager, scrolling(table, "Tokens"), class_="tl-table tl-overlap-tokens")
    return notes + listing


def position(page: Page) -> str:
    if page.pages == 1:
        return counted(page.total, "token")
    return f"{page.first + 1:,}–{page.first + len(page.entries):,} of {page.total:,} tokens"


def _buttons(page: Page) -> Markup:
    targets = {"First": 1, "Previous": page.number - 1, "Next": page.number + 1, "Last": page.pages}
    buttons = [
        tag(
            "button",
            label,
            type="button",
            class_="tl-button",
            data_action="page",
            data_page=target,
            disabled=target == page.number or not 1 <= target <= page.pages,
        )
        for label, target in targets.items()
    ]
    return tag("nav", buttons, aria_label="Pages")


def _row(entry: Match) -> Markup:
    token = chip(entry.text, kind=entry.kind, title=entry.piece.hex(" ").upper())
    return tag("tr", tag("th", token, scope="row"), map(_cell, entry.holders))


def _cell(held: tuple[Spelling, ...]) -> Markup:
    if not held:
        return tag("td", MISSING, class_="tl-overlap-absent", aria_label="absent")
    lines = ([tag("b", one.id), " ", tag("bdi", visible(one.spelling))] for one in held)
    return tag("td", join(lines, tag("br")))
