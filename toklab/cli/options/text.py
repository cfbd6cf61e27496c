"""The options of the commands that look at a text."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Text = Annotated[
    list[str] | None, typer.Argument(help="The text. Without it, or with -, standard input.")
]
File = Annotated[Path | None, typer.Option("--file", "-f", help="Take the text from a file.")]
Special = Annotated[
    Literal["parse", "text"],
    typer.Option(help="Read text such as <|endoftext|> as a special token, or as plain text."),
]
