"""`toklab lab`"""

from pathlib import Path
from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.output import exit_on, write


def command(
    file: Annotated[Path, typer.Argument(help="A lab file, or a folder with one.")] = Path(
        "toklab.toml"
    ),
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Save each as FOLDER/NAME."),
    ] = None,
    tokenizer: Annotated[
        list[str] | None,
        typer.Option("--tokenizer", "-t", metavar="NAME", help="Only this one. Repeatable."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Check a lab file and list its tokenizers, or with -o make and save them all."""
    from toklab.core.errors import unknown_choice
    from toklab.display.text import one_line
    from toklab.features.lab.lab import load_lab, save_some, summaries

    lab = load_lab(file)
    names = list(dict.fromkeys(tokenizer or lab.names))
    for name in names:
        if name not in lab:
            raise unknown_choice("lab tokenizer", name, lab.names)
    width = max(map(len, names))
    if output is None:
        lines = summaries(lab)
        for name in names:
            write(f"{name:<{width}}  {one_line(lines[name])}")
        return
    saved, failures = save_some(lab, names, output, overwrite)
    for name, folder in saved.items():
        write(f"{name:<{width}}  {lab[name].vocab_size:>9,} tokens  saved to {folder}")
    exit_on(failures)
