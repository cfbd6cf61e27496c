"""`toklab count`"""

import os
import sys
from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.options import text as text_options
from toklab.cli.output import complain, emit
from toklab.cli.rates import typed_rates
from toklab.core import rates
from toklab.core.errors import ToklabError

_DEFAULT = "tiktoken:o200k_base"


def command(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="Files, folders or globs; - is standard input."),
    ] = None,
    tokenizer: options.Sources = None,
    price: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[SOURCE=]NUMBER", help="The price of a million tokens, for all or for one."
        ),
    ] = None,
    max_tokens: Annotated[
        str | None,
        typer.Option(metavar="TOKENS", help="Exit with 1 if a total is above this, such as 128k."),
    ] = None,
    special: text_options.Special = "text",
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The files' encoding. By default, detected.")
    ] = None,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    as_json: options.AsJson = False,
) -> None:
    """Count the tokens in files and folders, by default with o200k_base."""
    from toklab.features.look.count.count import count

    if not paths and (sys.stdin is None or sys.stdin.isatty()):
        raise ToklabError("No path was given. Try: toklab count README.md src/")
    limit = None if max_tokens is None else rates.count("--max-tokens", max_tokens)
    if not (tokenizer or lab or os.environ.get("TOKLAB_TOKENIZERS")):
        tokenizer = [_DEFAULT]
    result = count(
        options.chosen(tokenizer, lab, pattern),
        paths or ["-"],
        typed_rates("--price", price),
        special=special,
        encoding=encoding,
    )
    emit(result, as_json=as_json)
    problems = result.problems(limit)
    for problem in problems:
        complain("error", problem)
    if problems:
        raise typer.Exit(1)
