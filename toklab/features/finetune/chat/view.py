"""Renderings of a conversation, side by side: coloured by role, with the loss mask on top."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from rich.cells import cell_len
from rich.text import Text

from toklab.core.findings import Finding
from toklab.core.tokens import Kind
from toklab.display import components, console, tables
from toklab.display import outline as o
from toklab.display.chips import visible
from toklab.display.markup import Content, Markup, join, tag
from toklab.display.tables import Column, Table
from toklab.display.text import (
    counted,
    inert,
)
from toklab.features.finetune.chat.result import Chat, ChatToken, Rendering, Turn

SHOWN_TOKENS = 4_000
_TEXT_LINES, _LINE_WIDTH, _MOST_CARDS = 16, 90, 3  # in the terminal, without --all
_COLOURS = {"user": 0, "tool": 1, "assistant": 2, "other": 3, "system": 4, "definition": 5}
_ALIASES = {"developer": "system", "ipython": "tool", "function": "tool", "model": "assistant"}
_LEGEND = {
    "definition": "tool definition",
    "tool": "tool result",
    "special": "special token",
    "trained": "trained on",
}
_MASKS = {"template": "from generation tags", "derived": "derived", None: "none"}
_MARGINS = {"preamble": "preamble", "generation prompt": "prompt"}


class _Cell(NamedTuple):
    """Text that is drawn as one: a token, or all those that share a character."""

    before: str  # with `after`, text that no token covers, such as the spaces WordPiece drops
    text: str
    after: str
    tokens: Sequence[ChatToken]


def outline(result: Chat) -> o.Blocks:
    return o.BySurface(html=lambda: html(result), terminal=lambda: _terminal(result))


def html(result: Chat, *, offer: Content = None) -> Markup:
    """The cards, side by side. `offer` replaces the advice to tokenizers with no template."""
    shown = [rendering for rendering in result if rendering.error is None]
    bare = [rendering for rendering in result if not rendering.template]
    cards = [_card(result, rendering) for rendering in result if rendering.template]
    parts = [components.failure_notes(result.failures)]
    if shown:
        parts.append(_legend(result))
    if cards:
        parts.append(components.grid(cards))
    if bare:
        parts.append(_no_template(bare, offer))
    if len(shown) > 1:
        table = tables.html(summary_table(result), titled=False)
        parts.append(components.section("Overhead", table))
    return tag("div", parts, class_="tl-chat")


def _no_template(renderings: Sequence[Rendering], offer: Content) -> Markup:
    names = ", ".join(rendering.tokenizer for rendering in renderings)
    advice = offer or " ".join(finding.remedy for finding in renderings[0].findings)
    return tag(
        "div",
        tag("div", tag("strong", "No chat template"), " ", names),
        tag("div", advice),
        class_="tl-note tl-info tl-chat-bare",
        role="note",
    )


def summary_table(result: Chat) -> Table:
    columns = [
        Column("Tokenizer", key="tokenizer"),
        Column("Template", key="template"),
        *_count_columns(),
        Column("Overhead share", ".0%", key="overhead_share"),
        Column("Mask", key="mask_source"),
    ]
    rows: list[list[tables.Value]] = [
        [
            rendering.tokenizer,
            rendering.template,
            *_counts(rendering.turns),
            rendering.overhead / len(rendering.tokens) if rendering.tokens else None,
            _MASKS[rendering.mask_source],
        ]
        for rendering in result
        if rendering.error is None
    ]
    return Table("Chat overhead", columns, rows)


def _count_columns() -> list[Column]:
    return [
        Column("Tokens", ",", key="tokens"),
        Column("Content", ",", key="content", help="Tokens of the messages themselves."),
        Column("Tools", ",", key="tools", help="Tokens of the tool definitions."),
        Column("Overhead", ",", key="overhead", help="Tokens that the template wrote."),
        Column("Trained", ",", key="trained", help="Tokens under the assistant mask."),
    ]


def _counts(turns: Sequence[Turn]) -> list[int | None]:
    columns = zip(
        *((t.tokens, t.content, t.tools, t.overhead, t.trained) for t in turns), strict=True
    )
    return [None if None in column else sum(filter(None, column)) for column in columns]


def _look(result: Chat, token: ChatToken) -> str:
    if token.source == "message" and 0 <= (token.index or 0) < len(result.roles):
        role = result.roles[token.index or 0]
        role = _ALIASES.get(role, role)
        return role if role in ("user", "tool", "assistant", "system") else "other"
    return {"template": "template", "tool": "definition"}.get(token.source, "other")


def _cells(rendering: Rendering) -> Iterator[_Cell]:
    groups: list[list[ChatToken]] = []
    reach = 0
    for token in rendering.tokens[:SHOWN_TOKENS]:
        if groups and token.start < reach:
            groups[-1].append(token)
        else:
            groups.append([token])
        reach = max(reach, token.end)
    text, starts = rendering.text, [group[0].start for group in groups]
    limits = [*starts[1:], reach if _rest(rendering) else len(text)]
    for number, (group, start, limit) in enumerate(zip(groups, starts, limits, strict=False)):
        end = max(token.end for token in group)
        yield _Cell("" if number else text[:start], text[start:end], text[end:limit], group)


def _rest(rendering: Rendering) -> str:
    if (hidden := len(rendering.tokens) - SHOWN_TOKENS) > 0:
        return f"{hidden:,} more tokens are counted but not drawn."
    return ""


def _legend(result: Chat) -> Markup:
    present = {_look(result, token) for rendering in result for token in rendering.tokens}
    roles = ("system", "user", "assistant", "tool", "definition", "other")
    looks = ["template", *(role for role in roles if role in present), "special", "trained"]
    keys = [
        tag("span", _LEGEND.get(look, look), class_=f"tl-chat-key tl-chat-{look}") for look in looks
    ]
    box = tag("input", type="checkbox")
    switch = tag("label", box, " Fade what is not trained on", class_="tl-chat-switch")
    return tag("div", tag("div", join(keys, " ")), switch, class_="tl-chat-legend")


def _card(result: Chat, rendering: Rendering) -> Markup:
    detail = f"{rendering.template} template"
    if rendering.error is not None:
        findings = components.finding_list(rendering.findings)
        return components.card(rendering.tokenizer, findings, detail=detail)
    counts = {
        "tokens": len(rendering.tokens),
        "overhead": rendering.overhead,
        "trained": rendering.trained,
    }
    aside = components.stats((f"{n:,}", unit) for unit, n in counts.items() if n is not None)
    body = [
        tag("div", _rows(result, rendering), class_="tl-chat-turns"),
        components.muted(_rest(rendering)) if _rest(rendering) else None,
        tag("p", _mask_sentence(rendering), class_="tl-chat-mask"),
        _ids(rendering),
        _folded_findings(rendering.findings) if rendering.findings else None,
    ]
    return components.card(rendering.tokenizer, body, aside=aside, detail=detail)


def _ids(rendering: Rendering) -> Markup:
    ids = tag("pre", str(rendering.ids), class_="tl-chat-ids", tabindex="0")
    return components.details("Ids (click them to select all)", ids, class_="tl-chat-copy")


def _mask_sentence(rendering: Rendering) -> str:
    if rendering.mask_source is None:
        return f"No loss mask: {rendering.mask_note}."
    if rendering.mask_source == "derived":
        return "Loss mask derived: from the header of each reply through its stop token."
    return "Loss mask from the template's generation tags."


def _rows(result: Chat, rendering: Rendering) -> Iterator[Markup]:
    """For each turn, its label in the margin and then its tokens."""
    by_message = {turn.message: turn for turn in rendering.turns if turn.message is not None}
    without_message = (turn for turn in rendering.turns if turn.message is None)
    position = 0
    for number, cells in groupby(_cells(rendering), key=lambda cell: cell.tokens[-1].turn):
        turn = next(without_message, None) if number is None else by_message.pop(number, None)
        spans = []
        for cell in cells:
            spans.append(_span(result, cell, position))
            position += len(cell.tokens)
        yield tag("div", _margin(turn) if turn else None, class_="tl-chat-who")
        yield tag("div", spans, class_="tl-chat-text", dir="ltr")


def _margin(turn: Turn) -> Markup:
    if turn.message is None:
        name = tag("b", _MARGINS.get(turn.role, turn.role)[:24])
    else:
        name = tag("b", tag("i", turn.message), " ", turn.role[:24])
    hint = f"{turn.content:,} content + {turn.tools:,} tools + {turn.overhead:,} overhead"
    cost = f"{turn.tokens - turn.overhead:,} + {turn.overhead:,} overhead"
    return join([name, tag("small", cost, title=hint)], " ")


def _span(result: Chat, cell: _Cell, position: int) -> Content:
    token = cell.tokens[-1]
    classes = [f"tl-chat-{_look(result, token)}"]
    if token.kind == Kind.SPECIAL:
        classes.append("tl-chat-special" if token.source == "template" else "tl-chat-injected")
    elif token.kind == Kind.UNKNOWN:
        classes.append("tl-unknown")
    if any(part.trained for part in cell.tokens):
        classes.append("tl-chat-trained")
    owner = "template" if token.index is None else f"{token.source} {token.index}"
    ids = ", ".join(str(part.id) for part in cell.tokens)
    trained = {True: " · trained on", False: " · not trained on", None: ""}[token.trained]
    span = tag(
        "span",
        visible(cell.text, breaks=True) if cell.text else tag("sub", "·"),
        tag("sub", len(cell.tokens)) if len(cell.tokens) > 1 else None,
        class_=classes,
        title=f"#{position} · id {ids} · {owner}{trained}",
    )
    if not cell.before and not cell.after:
        return span
    return [visible(cell.before, breaks=True), span, visible(cell.after, breaks=True)]


def _folded_findings(findings: Sequence[Finding]) -> Markup:
    ordered = components.gravest_first(findings)
    badges = [components.badge(finding.code, finding.severity) for finding in ordered]
    return components.details(
        join(badges, " "),
        components.finding_list(findings),
        class_="tl-chat-findings",
        open=ordered[0].severity == "error",
    )


def _terminal(result: Chat) -> Iterator[o.Blocks]:
    """The renderings share the screen. With many, the table alone compares them."""
    shown = [rendering for rendering in result if rendering.error is None]
    yield _answer(shown)
    lines = _TEXT_LINES // len(result) - (len(result) > 1)
    cards = [_terminal_card(result, rendering, lines) for rendering in result]
    if len(shown) > 1:
        yield _brief_table(shown)
    yield cards if len(result) <= _MOST_CARDS else o.Details("Each rendering", cards)


def _brief_table(shown: Sequence[Rendering]) -> Table:
    columns = [Column("Tokenizer"), Column("Template"), *_count_columns()]
    rows: list[list[tables.Value]] = [[r.tokenizer, r.template, *_counts(r.turns)] for r in shown]
    return Table("", columns, rows)


def _answer(shown: Sequence[Rendering]) -> o.Answer:
    sizes = sorted(len(rendering.tokens) for rendering in shown)
    if not sizes:
        return o.Answer("Nothing was rendered.", tone="error")
    if sizes[0] != sizes[-1]:
        return o.Answer(f"This conversation is from {sizes[0]:,} to {sizes[-1]:,} tokens.")
    text = f"This conversation is {counted(sizes[0], 'token')}"
    if len(shown) == 1:
        text += f": {shown[0].overhead:,} of overhead"
        text += (
            "" if shown[0].trained is None else f", {shown[0].trained:,} trained on (underlined)"
        )
    return o.Answer(f"{text}.")


def _terminal_card(result: Chat, rendering: Rendering, most_lines: int) -> o.Blocks:
    body: list[Any] = []
    if rendering.error is None:
        text = _coloured(result, rendering)
        cut = _length_of_lines(text.plain, most_lines)
        body.append(text[:cut] + Text("…" * (cut < len(text)), "dim"))
        if cut < len(text):
            body.append(o.Details("The whole text", o.BySurface(terminal=text)))
        body.append(o.Details("Tokens by turn", _turn_table(rendering)))
    alone = len(result) == 1
    body.append(o.Findings(rendering.findings, 3 if alone else int(rendering.error is not None)))
    detail = f"{rendering.template} template" if rendering.template else ""
    return o.Card(rendering.tokenizer, body, detail=detail)


def _length_of_lines(text: str, lines: int) -> int:
    """How many characters fill that many lines of the terminal."""
    width = 0
    for position, character in enumerate(text):
        width += cell_len(character)
        if character == "\n" or width >= _LINE_WIDTH:
            lines, width = lines - 1, 0
        if lines <= 0:
            return position
    return len(text)


def _coloured(result: Chat, rendering: Rendering) -> Text:
    text = Text(overflow="fold")
    for cell in _cells(rendering):
        token = cell.tokens[-1]
        look = _look(result, token)
        style = console.token_style(_COLOURS[look]) if look in _COLOURS else ""
        if token.kind == Kind.SPECIAL:
            style = "bold" if look == "template" else "bold white on red"
        text.append(inert(cell.before))
        text.append(
            inert(cell.text).replace("\n", "↵\n"),
            (style or "dim") + " underline" * bool(token.trained),
        )
        text.append(inert(cell.after))
    text.rstrip()
    if rest := _rest(rendering):
        text.append(f"\n{rest}", "dim")
    return text


def _turn_table(rendering: Rendering) -> Table:
    rows: list[list[tables.Value]] = [
        [turn.role if turn.message is None else f"{turn.message} {turn.role}", *_counts([turn])]
        for turn in rendering.turns
    ]
    rows.append(["total", *_counts(rendering.turns)])
    return Table("", [Column("Turn"), *_count_columns()], rows, [_mask_sentence(rendering)])
