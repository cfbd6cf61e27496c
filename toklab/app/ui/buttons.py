"""Buttons inside a view. A click on one reaches `view.click` with its `data-*` attributes."""

import json
from collections.abc import Mapping
from typing import Any

from toklab.display.markup import Markup, tag


def action_button(label: str, action: str, **attributes: object) -> Markup:
    return tag("button", label, type="button", class_="tl-button", data_action=action, **attributes)


def example_buttons(examples: Mapping[str, Any]) -> Markup:
    """A click gives the example's value as JSON, in `toklabApp.action.example`."""
    buttons = [
        tag("button", name, type="button", data_action="example", data_example=json.dumps(value))
        for name, value in examples.items()
    ]
    return tag("div", buttons, class_="tl-examples", role="group", aria_label="Examples")
