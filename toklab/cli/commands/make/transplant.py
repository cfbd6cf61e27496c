"""`toklab transplant`"""

from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.options import making


def command(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model's folder or Hub id.")],
    tokenizer: Annotated[
        str,
        typer.Option(
            "--tokenizer",
            "-t",
            metavar="SOURCE",
            help="The tokenizer to give it. If that comes with a model, its embeddings are used.",
        ),
    ],
    output: options.OutputFolder,
    corpus: Annotated[
        list[str] | None,
        making.option("Model", metavar="CORPUS", help="Train the new rows on this. Repeatable."),
    ] = None,
    train_minutes: making.TrainMinutes = None,
    keep_template: Annotated[
        bool,
        making.option(
            "Model",
            "--keep-template",
            help="Add the chat template's markers, even if the vocabulary outgrows the donor's.",
        ),
    ] = False,
    held_out: making.MeasureOn = None,
    text_column: making.TextColumn = None,
    check_model: making.CheckModel = False,
    pattern: options.Pattern = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
    quote: options.Quote = False,
) -> None:
    """Give a model another model's tokenizer, for a draft model or for distillation."""
    from toklab.features.make.run import run_edit
    from toklab.features.make.transplant.edit import Transplant

    destination = making.output(output, overwrite, True, check_model, train_minutes)
    inputs = [
        options.chosen_one([model], None, None),
        options.chosen_one([tokenizer], None, pattern),
    ]
    outcome = run_edit(
        Transplant(keep_template),
        inputs,
        making.read_paths(corpus, text_column),
        held_out=making.read_paths(held_out, text_column),
        output=destination,
    )
    making.finish(outcome, as_json, quote)
