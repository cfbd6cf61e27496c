"""`toklab decode`"""

import re
from pathlib import Path
from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.output import emit
from toklab.core.errors import ToklabError

# Without this, -100 would be taken for an option.
CONTEXT_SETTINGS = {"ignore_unknown_options": True}


def command(
    ids: Annotated[
        list[str] | None,
        typer.Argument(help="Ids as a log prints them. Without them, or with -, standard input."),
    ] = None,
    tokenizer: options.Sources = None,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", help="Take the ids from a file.")
    ] = None,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    as_json: options.AsJson = False,
) -> None:
    """Show the text of token ids, token by token."""
    from toklab.features.look.decode.decode import decode

    for word in ids or ():
        if re.match(r"--?[A-Za-z]", word):
            raise ToklabError(f"There is no option {word}. See toklab decode --help.")
    given = options.typed_or_read(ids, file, "list of ids", 'toklab decode -t gpt2 "[15496, 995]"')
    emit(decode(options.chosen_one(tokenizer, lab, pattern), given), as_json=as_json)
