"""`toklab cut`"""

import sys
from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.options import text as text_options
from toklab.cli.output import write
from toklab.core import rates


def command(
    max_tokens: Annotated[
        str, typer.Option(metavar="TOKENS", help="The most tokens to keep, such as 512 or 128k.")
    ],
    text: text_options.Text = None,
    tokenizer: options.Sources = None,
    file: text_options.File = None,
    special: text_options.Special = "text",
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
) -> None:
    """Print the longest start of a text that fits in so many tokens."""
    limit = rates.count("--max-tokens", max_tokens)
    given = options.typed_or_read(text, file, "text", "toklab cut -t gpt2 --max-tokens 9 -f a.txt")
    start = options.chosen_one(tokenizer, lab, pattern).truncate(given, limit, special=special)
    if sys.stdout.isatty():
        write(start)
    else:  # a line end after it could be one token too many
        sys.stdout.buffer.write(start.encode(errors="surrogateescape"))
