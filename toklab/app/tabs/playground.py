"""The Playground tab: a text, or ids, through every picked tokenizer as they are typed."""

from collections.abc import Mapping
from typing import Any
from zlib import crc32

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.ui.buttons import action_button, example_buttons
from toklab.app.ui.tab import Tab
from toklab.display.components import empty, failure_notes, grid
from toklab.display.markup import Markup, tag
from toklab.features import render
from toklab.features.look.boundaries import keystrokes
from toklab.features.look.boundaries import view as boundaries
from toklab.features.look.boundaries.differences import differences
from toklab.features.look.boundaries.show import show
from toklab.features.look.decode.decode import decode
from toklab.features.look.explain import view as explanation
from toklab.features.look.explain.explain import explain_word
from toklab.tokenizer.loading.sources import load_all
from toklab.tokenizer.tokenizer import Special

PAGE = 5_000
"""Characters drawn at a time. A longer text is still tokenized and counted whole."""

EXAMPLES = {
    "A bit of everything": "Tokenizers disagree: unbelievably, 1234567 isn't one number.\n"
    "Le thé est prêt. Чай готов. お茶をどうぞ 🍵",
    "English": "The lighthouse keeper's granddaughter couldn't believe how unremarkable the "
    "storm had been. Strawberry, strawberry, STRAWBERRY.",
    "Code": "def mean(values: list[float]) -> float:\n    if not values:\n"
    '        raise ValueError("empty")\n\treturn sum(values) / len(values)  # O(n)',
    "Numbers": "1234567890 + 987 = 1234568877\n3.14159, 1,000,000, 2024-02-29, 0xDEADBEEF, ½",
    "Right to left": "الشاي جاهز، تفضلوا إلى الحديقة.\nהתה מוכן, בואו לגינה.",
    "Indic and Thai": "चाय तैयार है, कृपया बगीचे में आइए।\nதேநீர் தயாராக உள்ளது.\nชาพร้อมแล้ว เชิญที่สวน",
    "East Asian": "茶泡好了，请到花园来。\nお茶が入りました。庭へどうぞ。\n차가 준비되었습니다.",
    "Emoji": "A giraffe 🦒, a family 👨‍👩‍👧, a flag 🇳🇿 and a wave 👋🏽",
    "Special and lost": "<|im_start|>user\nIs <s> or [MASK] special? a\x04b<|endoftext|>",
}
_FIRST = next(iter(EXAMPLES.values()))
_FIRST_IDS = "tensor([[-100, 9707, 11, 1879, 0]])"
_NO_TOKENIZER = "Add a tokenizer above to see how it cuts the text."
_SCROLL_TO_STEPS = """() => requestAnimationFrame(() =>
    document.querySelector("#tl-why .tl-card")?.scrollIntoView({ block: "nearest" }))"""


def build(tab: Tab) -> None:
    direction = gr.Radio(
        [("Encode", "encode"), ("Decode", "decode")],
        value="encode",
        label="Direction",
        show_label=False,
        container=False,
    )
    with gr.Column() as encoding:
        _build_encoding(tab)
    with gr.Column(visible=False) as decoding:
        _build_decoding(tab)
    tab.reveal(direction, {"encode": encoding, "decode": decoding})
    tab.share(direction=direction)


def _build_encoding(tab: Tab) -> None:
    text = gr.Textbox(
        _FIRST,
        label="Text",
        show_label=False,
        placeholder="Type or paste any text",
        lines=3,
        max_lines=10,
        elem_id="tl-text",
        html_attributes=gr.InputHTMLAttributes(
            spellcheck=False, autocapitalize="off", autocorrect="off"
        ),
        autoscroll=False,
    )
    with gr.Row(elem_id="tl-playground-bar"):
        examples = tab.view(example_buttons(EXAMPLES), elem_id="tl-examples")
        special = gr.Checkbox(True, label="Parse special tokens", container=False)
        view = gr.Radio(
            [("Tokens", "tokens"), ("Ids", "ids")],
            value="tokens",
            label="Show",
            show_label=False,
            container=False,
        )
    offered = tab.site.workspaces.store.offered
    cards, _ = markup({name: offered[name] for name in tab.site.opening}, _FIRST)
    result = tab.view(cards, elem_id="tl-tokens")
    why = tab.view(explanation.invitation(), elem_id="tl-why")
    with tab.fold("Where they disagree", link="disagree") as opened:
        below = tab.view(elem_id="tl-differences")
    bookmark = gr.Textbox(visible=False, elem_id="tl-bookmark")

    examples.click(None, None, text, js="() => JSON.parse(toklabApp.action.example)")
    result.click(None, bookmark, bookmark, js="(old) => toklabApp.action.bookmark ?? old")
    tab.live(_update, [tab.picked, text, view, special, bookmark, opened], [result, below])
    tab.live(_explain, [tab.picked, text, special], why, also=result.click)
    why.change(None, js=_SCROLL_TO_STEPS)
    tab.share(text=text, view=view, special=special, page=bookmark)


def _build_decoding(tab: Tab) -> None:
    ids = gr.Textbox(
        _FIRST_IDS,
        label="Token numbers",
        show_label=False,
        placeholder="Paste ids as a log prints them: [1, 2], tensor([[1, 2]]) or 1 2",
        lines=3,
        max_lines=10,
        elem_id="tl-ids",
    )
    tab.live(_decode, [tab.picked, ids], tab.view(elem_id="tl-decoded"))
    tab.share(ids=ids)


def markup(
    sources: Mapping[str, Any],
    text: str,
    view: Any = "tokens",
    parse: bool = True,
    start: int = 0,
    *,
    places: bool = False,
    typist: str = "",
) -> tuple[Markup, Markup]:
    """The cards of one page of the text, and if asked the `places` on it where they disagree."""
    special: Special = "parse" if parse else "text"
    if len(text) <= PAGE and not places:
        cards = keystrokes.cards(sources, text, special=special, view=view, typist=typist)
        return cards, Markup()
    result = show(sources, text, special=special)
    window = (start, min(start + PAGE, len(text)))
    pager = _pager(text, *window) if len(text) > PAGE else None
    cards = boundaries.cards(result, view=view, window=window)
    return tag("div", pager) + cards, differences(result, *window) if places else Markup()


def _update(
    visitor: Visitor,
    names: list[str],
    text: str,
    view: str,
    parse: bool,
    bookmark: str,
    places: bool,
) -> tuple[Markup, Markup]:
    if not names:
        return empty(_NO_TOKENIZER), Markup()
    marked = (start for start in range(0, len(text), PAGE) if bookmark.startswith(f"{start}-"))
    start = next((start for start in marked if _bookmark(text, start) == bookmark), 0)
    sources, typist = visitor.sources(names), visitor.workspace.name
    return markup(sources, text, view, parse, start, places=places, typist=typist)


def _explain(
    visitor: Visitor, names: list[str], text: str, parse: bool, *, event: dict[str, Any]
) -> Markup:
    position = str(event.get("position", ""))
    if not position.isdecimal():
        return explanation.invitation() if names and text else Markup()
    tok = visitor.tokenizer(event.get("tokenizer", ""))
    steps = explain_word(tok, text, int(position[:9]), special="parse" if parse else "text")
    return render.html(steps)


def _decode(visitor: Visitor, names: list[str], ids: str) -> Markup:
    if not names or not ids.strip():
        return empty("Add a tokenizer above, and paste ids to see their text.")
    tokenizers, failures = load_all(visitor.sources(names))
    cards = [render.html(decode(tok, ids)) for tok in tokenizers]
    return failure_notes(failures) + grid(tag("div", card, class_="tl-stack") for card in cards)


def _bookmark(text: str, start: int) -> str:
    """A page stays open while the text before it is the same, so a new text opens at its start."""
    return f"{start}-{crc32(text[:start].encode(errors='replace')):x}"


def _pager(text: str, start: int, end: int) -> Markup:
    length = len(text)
    steps = {"First": 0, "Previous": start - PAGE, "Next": end, "Last": (length - 1) // PAGE * PAGE}
    buttons = [
        action_button(
            label,
            "page",
            data_bookmark=_bookmark(text, to),
            disabled=to == start or not 0 <= to < length,
        )
        for label, to in steps.items()
    ]
    extent = (
        f"Characters {start + 1:,} to {end:,} of {length:,}. "
        "Counts and agreement are for the whole text."
    )
    return tag("div", tag("span", extent), buttons, class_="tl-pager")
