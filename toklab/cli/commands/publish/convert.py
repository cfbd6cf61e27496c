"""`toklab convert`: save any tokenizer as a folder that transformers opens."""

from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.output import complain, write


def command(
    output: options.OutputFolder,
    tokenizer: options.Sources = None,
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
    """Save a tokenizer of any family as a folder that transformers opens with the same ids."""
    from toklab.core.files import check_free
    from toklab.core.tokens import parse_range
    from toklab.features.make.add_tokens.typed import parse_roles

    check_free(output, overwrite)
    tok = options.chosen_one(tokenizer, lab, pattern).add_special_tokens(
        map(parse_range, special_token or ()), preset=preset, **parse_roles(role or ())
    )
    saved = tok.save(output, overwrite=overwrite)
    for finding in saved.findings:
        if finding.severity == "info":
            complain("note", finding.message)
    write(f"Saved {tok.name} to {saved.folder} and verified it through AutoTokenizer.")
