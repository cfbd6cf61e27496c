"""`toklab sweep`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from toklab.cli.options import common as options
from toklab.cli.options import making
from toklab.cli.options.corpus import CorpusArguments, with_corpus
from toklab.cli.output import complain, emit


def _choices(*names: str, metavar: str, help: str) -> Any:
    return making.option("Candidates", *names, metavar=metavar, help=f"{help} Repeatable.")


@with_corpus
def command(
    corpus: CorpusArguments,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Save the recommended one here."),
    ] = None,
    model: Annotated[
        list[str] | None,
        _choices("--model", "--models", metavar="KINDS", help="By default bpe,unigram."),
    ] = None,
    size: Annotated[
        list[str] | None,
        _choices("--size", "--sizes", metavar="SIZES", help="By default 4k,8k,16k,32k,64k."),
    ] = None,
    pattern: Annotated[
        list[str] | None,
        _choices("--pattern", metavar="PATTERN", help="A name or a regex; by default o200k."),
    ] = None,
    mix: Annotated[
        list[str] | None,
        _choices("--mix", metavar="MIX", help="natural, equal, parity, or weights: th=3,en=0.5."),
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            "--against",
            "--tokenizer",
            "-t",
            metavar="SOURCE",
            help="An existing tokenizer to measure too, or none. Repeatable.",
        ),
    ] = None,
    width: Annotated[int, making.option("Model", help="Its hidden size.")] = 2048,
    layers: Annotated[int, making.option("Model", help="Its number of layers.")] = 24,
    min_frequency: making.MinFrequency = 2,
    special: making.Special = None,
    digits: making.Digits = None,
    normalizer: making.Normalizer = None,
    sample_mb: making.SampleMb = None,
    held_out: making.HeldOut = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Train candidates of several models and sizes, and recommend one."""
    from toklab.features.make.sweep.sweep import MODELS, SIZES, sweep
    from toklab.features.make.sweep.typed import parse_mixes, parse_names, parse_sizes

    destination = making.output(output, overwrite) if output else None
    if destination:
        destination.refuse_other_ids()
    result = sweep(
        corpus.read(required=True),
        models=parse_names(model) if model else MODELS,
        sizes=parse_sizes(size) if size else SIZES,
        patterns=pattern or "o200k",
        mixes=parse_mixes(mix) if mix else "natural",
        against=[] if against == ["none"] else against or None,
        held_out=making.held_out_corpus(corpus, held_out),
        width=width,
        layers=layers,
        min_frequency=min_frequency,
        special_tokens=making.special_tokens(special),
        digits=digits,
        normalizer=normalizer,
        sample_mb=sample_mb,
    )
    try:
        if destination:
            complain("note", destination.save(result.tokenizer))
    finally:  # the figures are worth having even if nothing could be saved
        emit(result, as_json=as_json)
