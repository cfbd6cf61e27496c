"""A view states once what it shows, as a list of blocks. A page and the terminal both draw it.

    def outline(result: Longest) -> Blocks:
        return [
            Failures(result.failures),
            Answer(f"The longest token has {result.size} bytes."),
            Chips(result.tokens, "The ten longest"),
            Details("By script", lambda: table(result)),
        ]

`as_html.html(blocks)` and `as_terminal.terminal(blocks)` draw any blocks.
"""

from toklab.display.outline.as_html import html
from toklab.display.outline.blocks import (
    Answer,
    Blocks,
    BySurface,
    Card,
    Chips,
    Code,
    Details,
    Facts,
    Failures,
    Findings,
    Note,
    Picture,
    Section,
    Small,
    Top,
)

__all__ = [
    "Answer",
    "Blocks",
    "BySurface",
    "Card",
    "Chips",
    "Code",
    "Details",
    "Facts",
    "Failures",
    "Findings",
    "Note",
    "Picture",
    "Section",
    "Small",
    "Top",
    "html",
]
