"""`toklab align`"""

from typing import Annotated

import typer

from toklab.cli.figures import Figures, write_figures
from toklab.cli.options.common import AsJson, LabFile, Pattern, Quote, Sources, chosen
from toklab.cli.output import emit, exit_on, write
from toklab.core.errors import ToklabError

Morphemes = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATH",
        help="Gold segmentations: MorphScore's CSV, SIGMORPHON's TSV, or word<TAB>parts. "
        "Repeatable.",
    ),
]
Code = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="Source files, or a folder of them. Repeatable."),
]


def command(
    sources: Sources = None,
    morphemes: Morphemes = None,
    code: Code = None,
    numbers: Annotated[
        bool, typer.Option("--numbers", help="Measure numbers too. Alone, they are the default.")
    ] = False,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The seed of the numbers and the intervals.")
    ] = 0,
    as_json: AsJson = False,
    quote: Quote = False,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print a row for each tokenizer and group as CSV.")
    ] = False,
    figures: Figures = None,
    lab: LabFile = None,
    pattern: Pattern = None,
) -> None:
    """Measure whether tokens follow morphemes, the syntax of code, and place value."""
    from toklab.features.measure.align.align import align

    if as_json and as_csv:
        raise ToklabError("--json and --csv both write to standard output. Give one of them.")
    tokenizers = chosen(sources, lab, pattern)
    result = align(tokenizers, morphemes or None, code or None, numbers or None, seed=seed)
    write_figures(result, figures)
    if as_csv:
        write(result.export("csv", table="by_group"))
        exit_on(result.failures)
    else:
        emit(result, as_json=as_json, quote=quote)
