"""Options that several commands share."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from toklab.core.errors import ToklabError

Sources = Annotated[
    list[str] | None,
    typer.Option(
        "--tokenizer",
        "-t",
        metavar="SOURCE",
        help="A name (qwen3), Hub id or address, file or folder, tiktoken:NAME or bytes. "
        "NAME=SOURCE sets a label. Repeatable.",
    ),
]
LabFile = Annotated[
    Path | None,
    typer.Option("--lab", metavar="FILE", help="Use the tokenizers of a lab file; -t picks some."),
]
Pattern = Annotated[
    str | None,
    typer.Option(
        "--pattern",
        metavar="PATTERN",
        help="For a .tiktoken file: gpt2, cl100k, o200k, llama3, qwen, kimi, fish, or a regex.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Quote = Annotated[
    bool,
    typer.Option("--quote", help="Let the JSON and other files quote your corpus."),
]
OutputFolder = Annotated[
    Path, typer.Option("--output", "-o", metavar="FOLDER", help="The folder to save into.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the files of a folder that is not empty.")
]


def chosen(sources: list[str] | None, lab: Path | None, pattern: str | None = None) -> Any:
    """What `-t`, `--lab` and `--pattern` name, in a form that `load_all` takes.

    With none of them, the default tokenizers.
    """
    from toklab.features.measure.defaults import default_tokenizers
    from toklab.tokenizer.loading.sources import LoadRequest, split_label

    requests = [LoadRequest(source, pattern=pattern) for source in sources or ()]
    if lab is None:
        return requests or default_tokenizers()
    from toklab.features.lab.lab import load_lab

    opened = load_lab(lab)
    if not sources:
        return {name: partial(opened.__getitem__, name) for name in opened.names}
    picked: dict[str, Any] = {}
    for typed, request in zip(sources, requests, strict=True):
        label, source = (None, typed) if typed in opened.names else split_label(typed)
        in_lab = source in opened.names
        picked[label or typed] = partial(opened.__getitem__, source) if in_lab else request
    return picked


def chosen_one(sources: list[str] | None, lab: Path | None, pattern: str | None = None) -> Any:
    """The one Tokenizer that a command works on."""
    from toklab.tokenizer.loading.sources import load_all

    named = chosen(sources, lab, pattern) if sources or lab else ()
    if len(named) != 1:
        raise ToklabError(
            f"This command takes one tokenizer and was given {len(named)}. Name one with -t SOURCE."
        )
    return load_all(named).tokenizers[0]


def typed_or_read(words: list[str] | None, file: Path | None, what: str, example: str) -> str:
    """A command's input: its arguments, the text of `--file`, or standard input."""
    from toklab.core.files import decode_text, read_text

    if file and words:
        raise ToklabError(f"Both a {what} and --file were given. Give one of them.")
    if file:
        return read_text(file)
    if words and words != ["-"]:
        return " ".join(words)
    if sys.stdin is not None and (words or not sys.stdin.isatty()):
        return decode_text(sys.stdin.buffer.read(), "Standard input")
    raise ToklabError(f"No {what} was given. Try: {example}")
