"""Gradio's components in toklab's colours and type, with nothing fetched from elsewhere."""

import json
import re
from pathlib import Path
from typing import Any

import gradio as gr

from toklab.app.gradio_internals import FOR_SCRIPTS
from toklab.display import page

STATIC = Path(__file__).parents[1] / "static"

# Gradio's variable, and the design token in display/static/base.css that it takes.
_COLOURS = {
    "page": ["body_background_fill"],
    "surface": [
        "background_fill_primary",
        "input_background_fill",
        "input_background_fill_focus",
        "input_background_fill_hover",
        "button_secondary_background_fill",
        "table_even_background_fill",
        "button_primary_text_color",
        "button_primary_text_color_hover",
        "checkbox_background_color",
        "button_cancel_background_fill",
        "table_odd_background_fill",
    ],
    "sunken": [
        "background_fill_secondary",
        "button_secondary_background_fill_hover",
        "code_background_fill",
        "button_cancel_background_fill_hover",
        "table_row_focus",
    ],
    "line": ["border_color_primary", "block_border_color", "table_border_color"],
    "line-strong": [
        "input_border_color",
        "input_border_color_hover",
        "button_secondary_border_color",
        "button_secondary_border_color_hover",
        "checkbox_border_color",
        "button_cancel_border_color",
    ],
    "ink": [
        "body_text_color",
        "button_secondary_text_color",
        "button_secondary_text_color_hover",
        "block_title_text_color",
        "block_label_text_color",
        "accordion_text_color",
        "checkbox_label_text_color",
        "checkbox_label_text_color_selected",
        "button_cancel_text_color",
    ],
    "muted": ["body_text_color_subdued", "block_info_text_color"],
    "faint": ["input_placeholder_color"],
    "accent": [
        "border_color_accent",
        "input_border_color_focus",
        "link_text_color",
        "slider_color",
        "button_primary_background_fill",
        "button_primary_background_fill_hover",
        "loader_color",
        "button_primary_border_color",
        "button_primary_border_color_hover",
        "link_text_color_hover",
        "checkbox_background_color_selected",
        "checkbox_border_color_selected",
        "checkbox_border_color_focus",
    ],
    "accent-soft": ["color_accent_soft"],
}

_SHAPES = {
    "body_text_size": "14px",
    "input_text_size": "14px",
    "block_title_text_size": "12.5px",
    "block_title_text_weight": "600",
    "block_info_text_size": "12px",
    "block_padding": "0px",
    "block_border_width": "0px",
    "block_shadow": "none",
    "block_radius": "8px",
    "block_background_fill": "transparent",
    "block_background_fill_dark": "transparent",
    "input_border_width": "1px",
    "input_radius": "8px",
    "input_padding": "8px 11px",
    "input_shadow": "none",
    "input_shadow_dark": "none",
    "input_shadow_focus": "none",
    "input_shadow_focus_dark": "none",
    "button_border_width": "1px",
    "layout_gap": "14px",
    "form_gap_width": "14px",
    "button_large_text_size": "14px",
    "button_large_padding": "8px 16px",
    "button_large_text_weight": "600",
    "button_large_radius": "8px",
    "button_medium_radius": "8px",
    "button_medium_text_size": "13.5px",
    "button_small_text_size": "13px",
    "button_small_radius": "7px",
    "button_small_padding": "5px 12px",
    "checkbox_shadow": "none",
    "checkbox_label_text_size": "13.5px",
    "checkbox_label_border_width": "0px",
    "checkbox_label_padding": "4px 10px 4px 0",
    "checkbox_label_shadow": "none",
}


def theme() -> Any:
    pairs = re.findall(r"--tl-([\w-]+): light-dark\((#\w+), (#\w+)\)", page.styles(""))
    tokens = {name: (light, dark) for name, light, dark in pairs}
    values = dict(_SHAPES, color_accent=tokens["accent"][0])
    for token, variables in _COLOURS.items():
        for variable in variables:
            values[variable], values[f"{variable}_dark"] = tokens[token]
    font = gr.themes.LocalFont  # Gradio ships these two; only these weights hold Latin
    return gr.themes.Base(
        primary_hue="teal",
        neutral_hue="stone",
        font=[
            font("IBM Plex Sans", weights=(400, 700)),
            "ui-sans-serif",
            "system-ui",
            "sans-serif",
        ],
        font_mono=[font("IBM Plex Mono", weights=(400, 700)), "ui-monospace", "monospace"],
    ).set(**values)


def head() -> str:
    """All styles and scripts. Gradio would rewrite the selectors of its `css=`.

    Each script has a scope of its own. They share only `app`, which events call `toklabApp`.
    """
    css = "\n".join([page.styles(), *_read(".css")])
    own = (f"((app) => {{\n{js}}})(window.toklabApp);" for js in _read(".js"))
    scripts = [page.scripts(), f"window.toklabApp = {json.dumps({'gradio': FOR_SCRIPTS})};", *own]
    return f"<style>{css}</style>" + "".join(f"<script>{source}</script>" for source in scripts)


def _read(suffix: str) -> list[str]:
    files = sorted(STATIC.glob(f"*{suffix}"), key=lambda file: (file.stem != "shell", file.stem))
    return [file.read_text(encoding="utf-8") for file in files]
