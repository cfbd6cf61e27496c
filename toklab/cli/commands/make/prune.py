"""`toklab prune`"""

from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.options import making
from toklab.cli.options.corpus import CorpusArguments, with_corpus
from toklab.cli.output import complain, emit


@with_corpus
def command(
    corpus: CorpusArguments,
    output: options.OutputFolder,
    tokenizer: options.Sources = None,
    vocab_size: Annotated[
        int | None, typer.Option(help="How many tokens to keep; by default, all that are needed.")
    ] = None,
    script: Annotated[
        list[str] | None,
        typer.Option(
            "--script",
            "--scripts",
            metavar="NAMES",
            help="Keep what text in these scripts can use, such as Latin,Thai.",
        ),
    ] = None,
    held_out: making.HeldOut = None,
    measure: making.Measure = True,
    with_model: making.ModelOutput = False,
    check_model: making.CheckModel = False,
    pad_to_multiple_of: making.Multiple = 1,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Shrink a vocabulary to what a corpus or some scripts need. Its ids change."""
    from toklab.features.make.workshop.models import model_of
    from toklab.features.make.workshop.steps import prune_and_measure

    with_model = with_model or check_model
    with making.Destination(output, overwrite) as destination:
        source = corpus.read() if corpus.given else None
        other = making.held_out_corpus(corpus, held_out)
        base = options.chosen_one(tokenizer, lab, pattern)
        models = [model_of(base)] if with_model else []
        outcome = prune_and_measure(
            base,
            source,
            other,
            vocab_size=vocab_size,
            scripts=script,
            name=destination.name,
            measure=measure,
            check=making.model_to_check(base, output) if check_model else None,
            keep=lambda tok: destination.save(tok, models, pad_to_multiple_of=pad_to_multiple_of),
        )
        emit(outcome.changes, as_json=as_json)
    if outcome.changes.moved and not with_model:
        complain("note", "The ids have changed, so a model needs its rows moved by --with-model.")
