"""Boxes for numbers.

They hold text, because a browser's number box drops what it does not know: `32k` becomes 32.
"""

from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.ui.inputs import InputGroup
from toklab.core.errors import ToklabError
from toklab.core.messages import shortened
from toklab.core.rates import windows


def count_box(label: str, value: int | None = None, **options: Any) -> InputGroup:
    """A whole number above 0. Only a box with a placeholder may be left empty, and gives None."""
    text = "" if value is None else f"{value:,}"
    box = gr.Textbox(text, label=label, max_lines=1, min_width=130, **options)

    def read(visitor: Visitor, typed: str) -> int | None:
        return None if box.placeholder and not typed.strip() else _count(label, typed)

    return InputGroup([box], read)


def _count(label: str, typed: str) -> int:
    try:
        [count] = windows({label: typed}, [label]).values()
    except ToklabError as error:
        raise ToklabError(
            f"“{label}” takes a whole number above 0, such as 2000 or 2k, "
            f"not {shortened(repr(typed), 40)}."
        ) from error
    return int(count)
