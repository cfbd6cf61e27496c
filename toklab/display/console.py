"""The small parts that terminal views are made of."""

import os
import sys
from collections.abc import Iterable

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from toklab.core.findings import Finding
from toklab.core.messages import reword
from toklab.display.components import gravest_first
from toklab.display.text import inert

_PIPE_WIDTH = 100
_TOKEN_BACKGROUNDS = ("#cfe2f7", "#f8e3b4", "#cfe9d2", "#f7d5d8", "#e0d8f5", "#c6e9e8")
_SEVERITY_COLOURS = {"info": "cyan", "warning": "yellow", "error": "red"}


def show(renderable: RenderableType) -> None:
    """Print to standard output. A pipe gets 100 columns, or `COLUMNS`, and no trailing spaces."""
    console = Console(highlight=False, markup=False, emoji=False, force_jupyter=False)
    if console.is_terminal:
        console.print(renderable, crop=False)
        return
    if not os.environ.get("COLUMNS", "").isdigit():
        console.width = _PIPE_WIDTH
    with console.capture() as captured:
        console.print(renderable, crop=False)
    lines = captured.get().rstrip("\n").split("\n")
    sys.stdout.write("".join(line.rstrip(" ") + "\n" for line in lines))


def token_style(colour: int) -> str:
    """The rich style of a token, legible on a light or a dark terminal."""
    return f"#1d2127 on {_TOKEN_BACKGROUNDS[colour % len(_TOKEN_BACKGROUNDS)]}"


def paragraphs(blocks: Iterable[RenderableType]) -> Group:
    """`blocks` with a blank line between each two."""
    spaced: list[RenderableType] = []
    for block in blocks:
        spaced += [Text(), block]
    return Group(*spaced[1:])


def finding_text(findings: Iterable[Finding]) -> Group:
    """Findings, the gravest first."""
    blocks: list[RenderableType] = []
    for finding in gravest_first(findings):
        label = (finding.severity, f"bold {_SEVERITY_COLOURS[finding.severity]}")
        lines = [Text(with_flags(finding.message))]
        lines += [Text(line, "dim") for line in inert(finding.example).splitlines()]
        if finding.remedy:
            lines.append(Text(f"Remedy: {with_flags(finding.remedy)}"))
        blocks.append(Text.assemble(label, " ", (finding.code, "bold")))
        blocks.append(Padding(Text("\n").join(lines), (0, 0, 0, 4), expand=False))
    return Group(*blocks)


def with_flags(message: str) -> str:
    """`message` made safe for a terminal, with its options named as flags."""
    return inert(reword(message, lambda option: option.flag))
