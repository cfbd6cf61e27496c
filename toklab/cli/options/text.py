"""The options of the commands that look at a text."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from toklab.core.errors import ToklabError

Text = Annotated[
    list[str] | None, typer.Argument(help="The text. Without it, or with -, standard input.")
]
File = Annotated[Path | None, typer.Option("--file", "-f", help="Take the text from a file.")]
Special = Annotated[
    Literal["parse", "text"],
    typer.Option(help="Read text such as <|endoftext|> as a special token, or as plain text."),
]


def token_limit(typed: str) -> int:
    from toklab.core.rates import windows

    try:
        [limit] = windows({"": typed}, [""]).values()
    except ToklabError as error:
        raise ToklabError(
            f"--max-tokens {typed[:40]!r} is not a whole number above 0, such as 128000 or 128k."
        ) from error
    return int(limit)
