"""`toklab push`: publish a tokenizer to the Hugging Face Hub."""

from pathlib import Path
from typing import Annotated

import typer

from toklab.cli.options.common import LabFile, Pattern, Sources, chosen_one
from toklab.cli.output import complain, write


def command(
    repo_id: Annotated[str, typer.Argument(help="The repo on the Hub, as user/name.")],
    sources: Sources = None,
    lab: LabFile = None,
    pattern: Pattern = None,
    private: Annotated[
        bool,
        typer.Option(
            "--private/--public",
            help="Who can see a new repo. A push to one that is public needs --public.",
        ),
    ] = True,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the tokenizer of a repo that has one.")
    ] = False,
    create_pr: Annotated[
        bool, typer.Option("--create-pr", "--pr", help="Open a pull request instead.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what a push would do, and send nothing.")
    ] = False,
    folder: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Keep a copy of the files here."),
    ] = None,
    corpus: Annotated[
        list[str] | None,
        typer.Option(
            "--corpus", metavar="PATH", help="Measure the card's figures on this. Repeatable."
        ),
    ] = None,
    text_column: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The column of --corpus to read.")
    ] = None,
    license: Annotated[
        str | None, typer.Option(metavar="ID", help="The card's licence, such as apache-2.0.")
    ] = None,
    message: Annotated[
        str | None, typer.Option("--message", "-m", help="The commit message.")
    ] = None,
) -> None:
    """Publish a tokenizer and its model card to the Hub. Sign in with `hf auth login` first."""
    from toklab.corpus import read_files
    from toklab.publish.hub import push
    from toklab.tokenizer.internals import origin_of

    tok = chosen_one(sources, lab, pattern)
    origin = origin_of(tok)
    if origin.folder and not origin.revision and any(origin.folder.glob("*.safetensors")):
        complain("note", "Only the tokenizer is pushed. Send the weights with `hf upload`.")
    pushed = push(
        tok,
        repo_id,
        private=private,
        overwrite=overwrite,
        create_pr=create_pr,
        dry_run=dry_run,
        folder=folder,
        corpus=read_files(corpus, text_column=text_column) if corpus else None,
        license=license,
        message=message,
    )
    write(f"{pushed}\n\n{pushed.card}" if dry_run else str(pushed))
