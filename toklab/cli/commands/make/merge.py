"""`toklab merge`"""

from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.options import making
from toklab.core.errors import ToklabError


def command(
    output: options.OutputFolder,
    tokenizer: options.Sources = None,
    source: Annotated[
        str, typer.Option(metavar="NAME", help="union, base, or one of the tokenizers.")
    ] = "union",
    base: Annotated[
        str | None, typer.Option(metavar="NAME", help="The base, if it is not the first.")
    ] = None,
    held_out: making.MeasureOn = None,
    text_column: making.TextColumn = None,
    with_model: making.ModelOutput = False,
    weight: Annotated[
        list[float] | None,
        making.option("Model", metavar="X", help="The weight of each model's rows, in -t order."),
    ] = None,
    method: Annotated[
        str, making.option("Model", metavar="NAME", help="mean, or slerp for two models.")
    ] = "mean",
    corpus: making.TrainOn = None,
    train_minutes: making.TrainMinutes = None,
    pad_to_multiple_of: making.Multiple = 1,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
    quote: options.Quote = False,
) -> None:
    """Make one tokenizer for several models, as mergekit's tokenizer_source does.

    With --json, the output has each input's map from old ids to new ones.
    """
    from toklab.features.make.merge.edit import MergeTokenizers
    from toklab.features.make.merge.merge import load_inputs
    from toklab.features.make.run import run_edit

    if not (tokenizer or lab):
        raise ToklabError("No tokenizer was given. Name two or more, each with -t SOURCE.")
    if (weight or method != "mean") and not with_model:
        raise ToklabError("--weight and --method say how to combine models. Add --with-model.")
    destination = making.output(
        output,
        overwrite,
        with_model=with_model,
        train_minutes=train_minutes,
        pad_to_multiple_of=pad_to_multiple_of,
    )
    edit = MergeTokenizers(source, base, weight or None, method)
    train_on = making.rows_corpus(corpus, text_column, with_model)
    measure_on = making.read_paths(held_out, text_column)
    inputs = load_inputs(options.chosen(tokenizer, lab, pattern))
    making.finish(
        run_edit(edit, inputs, train_on, held_out=measure_on, output=destination), as_json, quote
    )
