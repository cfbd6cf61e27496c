"""`toklab prune`"""

from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.options import making
from toklab.cli.options.corpus import CorpusArguments, with_corpus
from toklab.cli.output import complain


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
    quote: options.Quote = False,
) -> None:
    """Shrink a vocabulary to what a corpus or some scripts need. Its ids change.

    A model can read the result only if --with-model moves its rows too.
    """
    from toklab.features.make.edit import is_unchanged
    from toklab.features.make.prune.edit import Prune
    from toklab.features.make.run import run_edit

    destination = making.output(
        output,
        overwrite,
        with_model=with_model,
        check_model=check_model,
        pad_to_multiple_of=pad_to_multiple_of,
    )
    edit = Prune(vocab_size, script)
    source = corpus.read() if corpus.given else None
    measure_on = making.held_out_corpus(corpus, held_out)
    base = options.chosen_one(tokenizer, lab, pattern)
    outcome = run_edit(
        edit, [base], source, held_out=measure_on, output=destination, measure=measure
    )
    making.finish(outcome, as_json, quote)
    if destination.model is None and not is_unchanged(base, outcome.tokenizer):
        complain("note", "The ids have changed, so a model needs its rows moved by --with-model.")
