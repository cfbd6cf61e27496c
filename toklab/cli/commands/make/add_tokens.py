"""`toklab add-tokens`"""

from pathlib import Path
from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.options import making
from toklab.cli.output import complain
from toklab.core.errors import ToklabError


def command(
    output: options.OutputFolder,
    tokens: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TOKEN]...", help="Ordinary tokens, or ranges like 'w{i}*100'."),
    ] = None,
    tokenizer: options.Sources = None,
    special: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TOKEN",
            help="A special token, or a range such as '<|semantic:{i}|>*1024'. Repeatable.",
        ),
    ] = None,
    preset: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Special tokens: chatml, fim, roles or fish. Repeatable."
        ),
    ] = None,
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=TOKEN", help="A special token with a job, as in 'pad=<pad>'."),
    ] = None,
    from_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Ordinary tokens, one a line.")
    ] = None,
    chat_template: making.Template = None,
    padding_side: making.PaddingSide = None,
    truncation_side: making.TruncationSide = None,
    model_max_length: making.MaxLength = None,
    held_out: making.MeasureOn = None,
    text_column: making.TextColumn = None,
    with_model: making.ModelOutput = False,
    corpus: making.TrainOn = None,
    train_minutes: making.TrainMinutes = None,
    pad_to_multiple_of: making.Multiple = 1,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
    quote: options.Quote = False,
) -> None:
    """Add tokens, or set roles, the chat template and padding. Existing ids stay as they are."""
    from toklab.core.files import read_text
    from toklab.features.make.add_tokens.edit import AddTokens
    from toklab.features.make.add_tokens.typed import lines, parse_roles
    from toklab.features.make.edit import is_unchanged
    from toklab.features.make.run import run_edit

    settings = (chat_template, padding_side, truncation_side, model_max_length)
    if not (tokens or special or preset or role or from_file) and set(settings) == {None}:
        raise ToklabError(
            "Nothing was given. Name tokens, or use --special, --role, --preset or a setting."
        )
    destination = making.output(
        output,
        overwrite,
        with_model=with_model,
        train_minutes=train_minutes,
        pad_to_multiple_of=pad_to_multiple_of,
    )
    listed = lines(read_text(from_file)) if from_file else []
    edit = AddTokens(
        tokens=[*(tokens or ()), *listed],
        special_tokens=special or (),
        presets=preset or (),
        roles=parse_roles(role or ()),
        chat_template=making.template(chat_template),
        padding_side=padding_side,
        truncation_side=truncation_side,
        model_max_length=model_max_length,
    )
    train_on = making.rows_corpus(corpus, text_column, with_model)
    measure_on = making.read_paths(held_out, text_column)
    base = options.chosen_one(tokenizer, lab, pattern)
    outcome = run_edit(edit, [base], train_on, held_out=measure_on, output=destination)
    if is_unchanged(base, outcome.tokenizer):
        complain("note", f"{base.name} has all of that already, so it is saved as it is.")
    making.finish(outcome, as_json, quote)
