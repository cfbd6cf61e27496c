"""Boxes for numbers.

They hold text, because a browser's number box drops what it does not know: `32k` becomes 32.
"""

from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.ui.inputs import InputGroup
from toklab.core import rates
from toklab.core.errors import ToklabError
from toklab.core.messages import shortened


def count_box(label: str, value: int | None = None, **options: Any) -> InputGroup:
    """A whole number above 0. Only a box with a placeholder may be left empty, and gives None."""
    text = "" if value is None else f"{value:,}"
    box = gr.Textbox(text, label=label, max_lines=1, min_width=130, **options)

    def read(visitor: Visitor, typed: str) -> int | None:
        if box.placeholder and not typed.strip():
            return None
        return rates.count(f"“{label}”", typed)

    return InputGroup([box], read)


def amount_box(label: str, placeholder: str, **options: Any) -> InputGroup:
    """A number of 0 or more, with or without decimals. Left empty, it gives None."""
    box = gr.Textbox(label=label, placeholder=placeholder, max_lines=1, min_width=130, **options)

    def read(visitor: Visitor, typed: str) -> float | None:
        amount = rates.number(typed)
        if amount is None and typed.strip():
            raise ToklabError(
                f"“{label}” takes a number, such as 2.5, not {shortened(repr(typed), 40)}."
            )
        return amount

    return InputGroup([box], read)
