"""`toklab convert`: save any tokenizer for transformers, llama.cpp, tiktoken or SentencePiece."""

from pathlib import Path
from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.output import complain, write


def command(
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="PATH", help="A folder, or a .gguf or .model file, to write."
        ),
    ],
    tokenizer: options.Sources = None,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT",
            help="transformers, tiktoken, sentencepiece or gguf. The default is that of the "
            "output's ending, or else transformers.",
        ),
    ] = None,
    llama_cpp: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="A clone of llama.cpp. With it, the .gguf file holds the model's weights too.",
        ),
    ] = None,
    pattern: options.Pattern = None,
    special_token: Annotated[
        list[str] | None,
        typer.Option(
            "--special",
            metavar="TOKEN",
            help="Add a special token, or a range such as '<|semantic:{i}|>*1024'. Repeatable.",
        ),
    ] = None,
    preset: Annotated[
        str | None, typer.Option(help="Add a set of special tokens: chatml, fim, roles or fish.")
    ] = None,
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=TOKEN", help="Set a role, as in 'pad=<pad>'. Repeatable."),
    ] = None,
    lab: options.LabFile = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Save a tokenizer for transformers, llama.cpp, tiktoken or SentencePiece, ids unchanged."""
    from toklab.core.errors import ToklabError
    from toklab.core.tokens import parse_range
    from toklab.features.make.add_tokens.typed import parse_roles
    from toklab.tokenizer.internals import parts_of
    from toklab.tokenizer.saving.export import export, format_for
    from toklab.tokenizer.saving.llama_cpp import convert_model, model_folder

    kind = format_for(output, to)
    name = kind.writer.name if kind and kind.writer else None
    if llama_cpp and output.suffix.lower() != ".gguf":
        raise ToklabError("--llama-cpp writes one GGUF file. Give -o a name that ends in .gguf.")
    tok = options.chosen_one(tokenizer, lab, pattern).add_special_tokens(
        map(parse_range, special_token or ()), preset=preset, **parse_roles(role or ())
    )
    parts = parts_of(tok)
    if llama_cpp:
        saved = convert_model(parts, output, llama_cpp.expanduser(), overwrite=overwrite)
    else:
        saved = export(parts, output, to, overwrite=overwrite)

    what = tok.name
    if name == "gguf":
        what = f"{tok.name} with its weights" if llama_cpp else f"the vocabulary of {tok.name}"
    how = f"its ids by reopening it as {name}" if name else "it through AutoTokenizer"
    write(f"Saved {what} to {saved.folder} and verified {how}.")
    for finding in saved.findings:
        if finding.severity == "info":
            complain("note", finding.message)
    if name == "gguf" and not llama_cpp and model_folder(parts):
        complain("note", "For a file that llama.cpp can run, add --llama-cpp with a clone of it.")
