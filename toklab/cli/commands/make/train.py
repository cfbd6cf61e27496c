"""`toklab train`"""

from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.options import making
from toklab.cli.options.corpus import CorpusArguments, with_corpus


@with_corpus
def command(
    corpus: CorpusArguments,
    output: options.OutputFolder,
    model: Annotated[
        str, typer.Option(metavar="KIND", help="wordlevel, bpe, unigram or wordpiece.")
    ] = "wordlevel",
    vocab_size: Annotated[int, typer.Option(help="The most tokens it may have.")] = 32_000,
    min_frequency: making.MinFrequency = 2,
    words: Annotated[
        str, typer.Option(metavar="RULE", help="For wordlevel: whitespace, or icu for ICU's words.")
    ] = "whitespace",
    special: making.Special = None,
    byte_fallback: Annotated[
        bool, typer.Option("--byte-fallback", help="bpe or unigram over characters, then bytes.")
    ] = False,
    superwords: Annotated[
        float,
        typer.Option(
            metavar="SHARE", help="For bpe: learn this share, such as 0.2, across spaces."
        ),
    ] = 0,
    sample_mb: making.SampleMb = None,
    pattern: Annotated[
        str | None,
        making.option(
            "Pre-tokenizer",
            "--pattern",
            metavar="PATTERN",
            help="Where to cut: gpt2, cl100k, o200k, llama3, qwen, or a regex.",
        ),
    ] = None,
    digits: making.Digits = None,
    normalizer: making.Normalizer = None,
    weight: Annotated[
        list[str] | None,
        making.option(
            "Languages", metavar="GROUP=X", help="Count a group X times. Repeatable. Or: equal."
        ),
    ] = None,
    objective: Annotated[
        str,
        making.option(
            "Languages", metavar="NAME", help="frequency, or for bpe parity between the groups."
        ),
    ] = "frequency",
    parity_corpus: Annotated[
        list[str] | None,
        making.option(
            "Languages",
            metavar="CORPUS",
            help="Translations to count costs on, if the corpus is not parallel. Repeatable.",
        ),
    ] = None,
    chat_template: making.Template = None,
    padding_side: making.PaddingSide = None,
    truncation_side: making.TruncationSide = None,
    model_max_length: making.MaxLength = None,
    held_out: making.HeldOut = None,
    measure: making.Measure = True,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
    quote: options.Quote = False,
) -> None:
    """Train a tokenizer on a corpus, and show its coverage of held-out text."""
    from toklab.conversations.sandbox.processes import warm_up

    warm_up()  # the sandbox starts while the rest is imported
    from toklab.features.make.run import run_edit
    from toklab.features.make.train.edit import Train
    from toklab.features.make.train.weights import parse_weights

    destination = making.output(output, overwrite)
    source, measure_on = corpus.read(required=True), making.held_out_corpus(corpus, held_out)
    edit = Train(
        model=model,
        vocab_size=vocab_size,
        min_frequency=min_frequency,
        special_tokens=special or None,
        words=words,
        pattern=pattern,
        digits=digits,
        normalizer=normalizer,
        byte_fallback=byte_fallback,
        weights=parse_weights(weight or ()),
        objective=objective,
        parity_corpus=making.held_out_corpus(corpus, parity_corpus),
        superwords=superwords,
        sample_mb=sample_mb,
        chat_template=making.template(chat_template),
        padding_side=padding_side,
        truncation_side=truncation_side,
        model_max_length=model_max_length,
    )
    outcome = run_edit(edit, [], source, held_out=measure_on, output=destination, measure=measure)
    making.finish(outcome, as_json, quote)
