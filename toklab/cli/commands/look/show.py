"""`toklab show`"""

from typing import Annotated

import typer

import toklab
from toklab.cli.figures import Figures, write_figures
from toklab.cli.options import common as options
from toklab.cli.options import text as text_options
from toklab.cli.output import emit
from toklab.core.errors import ToklabError


def command(
    text: text_options.Text = None,
    tokenizer: options.Sources = None,
    file: text_options.File = None,
    special: text_options.Special = "parse",
    explain: Annotated[
        bool, typer.Option("--explain", help="Show each step from the text to one tokenizer's ids.")
    ] = False,
    figures: Figures = None,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    as_json: options.AsJson = False,
) -> None:
    """Show where each tokenizer cuts a text."""
    if explain and figures:
        raise ToklabError("--figures draws boundaries, not the steps of --explain. Give one.")
    given = options.typed_or_read(text, file, "text", 'toklab show "Hello, world"')
    if explain:
        one = options.chosen_one(tokenizer, lab, pattern)
        emit(toklab.explain(one, given, special=special), as_json=as_json)
    else:
        result = toklab.show(options.chosen(tokenizer, lab, pattern), given, special=special)
        write_figures(result, figures)
        emit(result, as_json=as_json)
