"""`toklab extend`"""

from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.options import making
from toklab.cli.options.corpus import CorpusArguments, with_corpus
from toklab.cli.output import complain, emit
from toklab.core.errors import ToklabError


@with_corpus
def command(
    context: typer.Context,
    corpus: CorpusArguments,
    output: making.OptionalFolder = None,
    tokenizer: options.Sources = None,
    new_tokens: Annotated[
        int, typer.Option(help="How many tokens to learn. Without it, --plan goes up to 32,000.")
    ] = 2000,
    min_frequency: making.MinFrequency = 2,
    join_marks: Annotated[
        bool,
        typer.Option("--join-marks", help="Let tokens span vowel signs and other combining marks."),
    ] = False,
    plan: Annotated[
        bool, typer.Option("--plan", help="Save nothing; show what each number of tokens saves.")
    ] = False,
    held_out: making.HeldOut = None,
    measure: making.Measure = True,
    with_model: making.ModelOutput = False,
    check_model: making.CheckModel = False,
    train_minutes: making.TrainMinutes = None,
    pad_to_multiple_of: making.Multiple = 1,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
    quote: options.Quote = False,
) -> None:
    """Continue a BPE tokenizer's training on a corpus. Its ids stay as they are."""
    from toklab.features.make.extend.edit import Extend
    from toklab.features.make.extend.plan import plan_extension, sizes_up_to
    from toklab.features.make.run import run_edit

    with_model = with_model or check_model
    if plan:
        if output or with_model or not measure:
            raise ToklabError(
                "--plan only measures. Leave out --output, --with-model and --no-measure."
            )
        source_of_size = context.get_parameter_source("new_tokens")
        is_default = source_of_size is None or source_of_size.name == "DEFAULT"
        result = plan_extension(
            options.chosen_one(tokenizer, lab, pattern),
            corpus.read(required=True),
            sizes=None if is_default else sizes_up_to(new_tokens),
            held_out=making.held_out_corpus(corpus, held_out),
            min_frequency=min_frequency,
            join_marks=join_marks,
        )
        emit(result, as_json=as_json)
        return
    if output is None:
        raise ToklabError(
            "No folder was given. Name one with -o FOLDER, or save nothing with --plan."
        )
    destination = making.output(
        output,
        overwrite,
        with_model=with_model,
        check_model=check_model,
        train_minutes=train_minutes,
        pad_to_multiple_of=pad_to_multiple_of,
    )
    edit = Extend(new_tokens, min_frequency, join_marks)
    source, measure_on = corpus.read(required=True), making.held_out_corpus(corpus, held_out)
    base = options.chosen_one(tokenizer, lab, pattern)
    outcome = run_edit(
        edit, [base], source, held_out=measure_on, output=destination, measure=measure
    )
    making.finish(outcome, as_json, quote)
    if not with_model:
        complain(
            "note", "A model needs rows for the new tokens. --with-model adds and trains them."
        )
