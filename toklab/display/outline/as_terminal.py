"""An outline in the terminal: by default the answer alone, and a line that names the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.text import Text

from toklab.core.messages import reword
from toklab.display import console, tables
from toklab.display.components import gravest_first
from toklab.display.console import with_flags
from toklab.display.outline import blocks as b
from toklab.display.text import counted, inert, one_line, short_names, visible_text

_BRIEF_CHIPS = 160  # columns
_TONES = {"good": "green", "info": "cyan", "warning": "yellow", "error": "red"}
_DIFF_LINES = {"+": "green", "-": "red", "@": "dim"}
_SET_APART = (tables.Table, b.Top, b.Section, b.Card, b.Details)


def terminal(blocks: b.Blocks, *, everything: bool = False) -> RenderableType:
    """Something that rich prints. With `everything`, no detail is left out."""
    drawing = _Drawing(everything)
    parts = [part for block in _for_terminal(blocks) if (part := drawing.block(block)) is not None]
    if drawing.left_out:
        names = "; ".join(dict.fromkeys(drawing.left_out))
        parts.append(Text(one_line(f"More with --all: {names.rstrip('.')}."), "dim"))
    return console.paragraphs(parts)


@dataclass
class _Drawing:
    everything: bool
    left_out: list[str] = field(default_factory=list)

    def block(self, block: Any, under: str = "") -> RenderableType | None:
        match block:
            case str():
                return Text(with_flags(block))
            case tables.Table():
                return tables.terminal(replace(block, title="") if block.title == under else block)
            case b.Top():
                return self.block(self._top(block), under)
            case b.Answer():
                return _answer(block)
            case b.Small():
                return Text(with_flags(block.text), "dim") if block.text else None
            case b.Note():
                title = f"{one_line(block.title)}: " if block.title else ""
                return Text(title + with_flags(block.text), _TONES.get(block.tone, ""))
            case b.Facts():
                return Group(*map(_fact, block.items)) if block.items else None
            case b.Section():
                return self._titled(block.title, [b.Small(block.lead), block.body])
            case b.Card():
                return Group(_card_header(block), *self._body(block.body))
            case b.Details() if self.everything:
                return self._titled(block.title, block.body)
            case b.Details():
                if callable(block.body) or any(_for_terminal(block.body)):
                    self.left_out.append(block.title)
                return None
            case b.Findings():
                return self._findings(block)
            case b.Failures():
                return None
            case b.Chips():
                return self._chips(block)
            case b.Code():
                return _code(block)
        return block  # rich's own

    def _body(self, blocks: b.Blocks, under: str = "") -> list[RenderableType]:
        """Lines follow each other; a blank line goes before a table or a heading."""
        parts: list[RenderableType] = []
        last = None
        for block in _for_terminal(blocks):
            if (part := self.block(block, under)) is None:
                continue
            if parts and isinstance(block, _SET_APART) and not isinstance(last, b.Small):
                parts.append(Text())
            parts.append(part)
            last = block
        return parts

    def _titled(self, title: str, blocks: b.Blocks) -> RenderableType | None:
        body = self._body(blocks, title)
        return Group(Text(one_line(title), "bold"), *body) if body else None

    def _top(self, block: b.Top) -> tables.Table:
        table, rest = block.table, len(block.table.rows) - block.rows
        if self.everything or rest <= 0:
            return table
        self.left_out.append(counted(rest, "more row"))
        notes = [f"The first {block.rows:,} of {len(table.rows):,}.", *table.notes]
        return replace(table, rows=table.rows[: block.rows], notes=notes)

    def _findings(self, block: b.Findings) -> RenderableType | None:
        if not block.findings:
            return None
        if self.everything:
            return console.finding_text(block.findings)
        shown, notes = b.notes_apart(gravest_first(block.findings))
        parts: list[RenderableType] = [console.finding_text(shown[: block.most])]
        if others := [*shown[block.most :], *notes]:
            self.left_out.append(counted(len(others), "more finding"))
            named = ", ".join(f"{finding.code} ({finding.severity})" for finding in others)
            parts.append(Text(one_line(f"Also: {named}.")))
        return Group(*parts)

    def _chips(self, block: b.Chips) -> Text:
        chips: list[Text] = []
        width = 0
        for number, token in enumerate(block.tokens[: block.most]):
            text, kind, _ = b.chip_parts(token)
            shown = visible_text(text) + "?" * (kind == "unknown")
            width += cell_len(shown) + 1
            if chips and width > _BRIEF_CHIPS and not self.everything:
                self.left_out.append("more tokens")
                break
            chips.append(Text(shown, console.token_style(number)))
        label = f"{one_line(block.label)}  " if block.label else ""
        rest = len(block.tokens) - len(chips)
        ending = f" and {rest:,} more" if rest else ""
        return Text.assemble((label, "dim"), Text("│").join(chips), (ending, "dim"))


def _for_terminal(blocks: b.Blocks) -> Iterator[Any]:
    """Each block, or what stands in for it here."""
    for block in b.flattened(blocks):
        if isinstance(block, b.Picture):
            yield from _for_terminal(block.instead)
        elif isinstance(block, b.BySurface):
            yield from _for_terminal(block.terminal)
        else:
            yield block


def _answer(answer: b.Answer) -> Group:
    badge = f"{one_line(answer.badge)}: " if answer.badge else ""
    colour = _TONES.get(answer.tone, "")
    short = short_names(answer.names)

    def worded(sentence: str) -> str:
        pieces = b.split_at_names(reword(sentence, lambda option: option.flag), answer.names)
        return inert("".join(short[piece] if n % 2 else piece for n, piece in enumerate(pieces)))

    first = Text.assemble((badge, f"bold {colour}"), (worded(answer.text), "bold"))
    return Group(first, *(Text(worded(sentence)) for sentence in answer.more))


def _fact(item: str | tuple[str, str]) -> Text:
    if isinstance(item, str):
        return Text(with_flags(item))
    label, value = item
    return Text.assemble((f"{one_line(label)}: ", "bold"), with_flags(value))


def _card_header(card: b.Card) -> Text:
    figures = [f"{value} {unit}" for value, unit in card.stats]
    aside = ", ".join([*figures, *(text for text, _ in card.badges)])
    parts = [(card.title, "bold"), (card.detail, "dim"), (aside, "")]
    return Text("  ").join(Text(one_line(text), style) for text, style in parts if text)


def _code(block: b.Code) -> Group | None:
    if not block.text:
        return None
    styles = _DIFF_LINES if block.language == "diff" else {}
    lines = with_flags(block.text).split("\n")
    return Group(
        *(Text(line, styles.get(line[:1], ""), no_wrap=True, overflow="ignore") for line in lines)
    )
