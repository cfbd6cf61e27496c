"""`toklab repair`"""

from pathlib import Path
from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.options.chat import TEMPLATE_HELP, Variables, template_source, variables_of
from toklab.cli.options.corpus import CorpusArguments, with_chat_data
from toklab.cli.output import complain, emit


@with_chat_data
def command(
    corpus: CorpusArguments,
    tokenizer: options.Sources = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FOLDER",
            help="Save the tokenizer and the model's config files here. Without it, only report.",
        ),
    ] = None,
    template: Annotated[
        str | None, typer.Option("--template", metavar="TEMPLATE", help=TEMPLATE_HELP)
    ] = None,
    keep_history: Annotated[
        bool,
        typer.Option(
            "--keep-history",
            help="Write earlier replies as they were when last, with their reasoning. This "
            "changes the text.",
        ),
    ] = False,
    data_output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the rows, mended or dropped, as JSON Lines."),
    ] = None,
    labels: Annotated[
        bool, typer.Option("--labels", help="Give each written row input_ids and labels.")
    ] = False,
    max_length: Annotated[
        int | None,
        typer.Option(metavar="TOKENS", help="Drop longer rows. Without it, all are kept."),
    ] = None,
    variable: Variables = None,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
    quote: options.Quote = False,
) -> None:
    """Make a tokenizer ready for a fine-tune. CORPUS is a chat data set to prove it on and mend."""
    from toklab.conversations.sandbox.processes import warm_up

    warm_up()  # the sandbox starts while the rest is imported
    from toklab.features.finetune.repair.repair import repair

    result = repair(
        options.chosen_one(tokenizer, lab, pattern),
        corpus.read() if corpus.given else None,
        template=template_source(template) if template is not None else None,
        keep_history=keep_history,
        output=output,
        data_output=data_output,
        labels=labels,
        max_length=max_length,
        variables=variables_of(variable),
        overwrite=overwrite,
    )
    emit(result, as_json=as_json, quote=quote)
    if output is None:
        complain("note", "The tokenizer was not saved. Name a folder with --output.")
