"""`toklab space`: write the app as a Hugging Face Space, and upload it."""

from pathlib import Path
from typing import Annotated

import typer

from toklab.cli.output import write
from toklab.core.errors import ToklabError, notice


def command(
    folder: Annotated[Path, typer.Argument(help="The folder to write the Space into.")],
    repo_id: Annotated[
        str | None,
        typer.Argument(help="With --push: the Space, as user/name. Default: the folder's name."),
    ] = None,
    push: Annotated[bool, typer.Option("--push", help="Upload the Space to the Hub.")] = False,
    private: Annotated[
        bool,
        typer.Option(
            "--private/--public",
            help="Who can see a new Space. A push to one that is public needs --public.",
        ),
    ] = True,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace the files in the folder and in the Hub's Space."),
    ] = False,
) -> None:
    """Write the app as a complete Hugging Face Space."""
    from toklab.publish.space import is_space, push_space, write_space
    from toklab.publish.upload import check_repo_id

    if repo_id is not None and not push:
        raise ToklabError("A Space's name was given without --push. Add --push to upload it.")
    repo_id = repo_id or folder.resolve().name
    if push:
        check_repo_id(repo_id)
    if push and is_space(folder) and not overwrite:
        notice(f"{folder} already holds a Space, which is uploaded as it stands.")
    else:
        write_space(folder, overwrite=overwrite)
        write(f"Wrote the Space to {folder}")
    if push:
        url, plan = push_space(folder, repo_id, private=private, overwrite=overwrite)
        write(f"Pushed a {'private' if plan.private else 'public'} Space: {url}")
        for name in plan.removed:
            write(f"  {name} (removed)")
