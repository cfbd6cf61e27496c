"""`toklab count`"""

import os
import sys
from typing import Annotated, Literal

import typer

from toklab.cli.options import common as options
from toklab.cli.output import complain, emit
from toklab.cli.rates import typed_rates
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
    special: Annotated[
        Literal["parse", "text"], typer.Option(help="What becomes of special-token text.")
    ] = "parse",
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")
    ] = None,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    as_json: options.AsJson = False,
) -> None:
    """Count the tokens in files and folders, by default with o200k_base."""
    from toklab.features.look.count.count import count

    if not paths and (sys.stdin is None or sys.stdin.isatty()):
        raise ToklabError("No path was given. Try: toklab count README.md src/")
    limit = None if max_tokens is None else _limit(max_tokens)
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
    over = [each for each in result.tokenizers if limit is not None and each.total > limit]
    for each in over:
        complain("error", f"{each.name}: {each.total:,} tokens are over the limit of {limit:,}.")
    if over:
        raise typer.Exit(1)


def _limit(typed: str) -> int:
    from toklab.core.rates import windows

    try:
        [limit] = windows({"": typed}, [""]).values()
    except ToklabError as error:
        raise ToklabError(
            f"--max-tokens {typed[:40]!r} is not a whole number above 0, such as 128000 or 128k."
        ) from error
    return int(limit)
