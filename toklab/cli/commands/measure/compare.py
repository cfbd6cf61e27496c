"""`toklab compare`"""

from typing import TYPE_CHECKING, Annotated

import typer

from toklab.cli.figures import Figures, write_figures
from toklab.cli.options.common import AsJson, LabFile, Pattern, Quote, Sources, chosen
from toklab.cli.options.corpus import CorpusArguments, with_corpus
from toklab.cli.output import emit, exit_on, write
from toklab.core.errors import ToklabError

if TYPE_CHECKING:
    from toklab.corpus import Corpus

Words = Annotated[
    str, typer.Option(metavar="RULE", help="What a word is: icu, or whitespace as in most papers.")
]
Special = Annotated[
    str,
    typer.Option(metavar="POLICY", help="Special tokens in the corpus: read as text, or parse."),
]
Reference = Annotated[
    str | None,
    typer.Option(metavar="GROUP", help="The group that premiums are relative to, if not English."),
]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed of the bootstrap intervals.")]
Engine = Annotated[
    str, typer.Option(metavar="NAME", help="auto, or reference to turn every fast path off.")
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="How many threads count; by default one a core.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Count on this Dask scheduler's workers.")
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="NAMES",
        help="The summary's columns, such as tokens,fertility,gini, or all.",
    ),
]


def corpus_of(arguments: CorpusArguments, lab: LabFile) -> "Corpus":
    """The corpus that was named, or else the lab's, or else the default."""
    if lab is not None and not arguments.given:
        from toklab.features.lab.lab import load_lab

        if (corpus := load_lab(lab).corpus()) is not None:
            return corpus
    return arguments.read()


@with_corpus
def command(
    corpus: CorpusArguments,
    sources: Sources = None,
    columns: Columns = None,
    words: Words = "icu",
    special: Special = "text",
    reference: Reference = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    quote: Quote = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the summary as CSV.")] = False,
    by_group: Annotated[
        bool, typer.Option("--by-group", help="With --csv, a row for each tokenizer and group.")
    ] = False,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="With --csv, a row for each pair of tokenizers.")
    ] = False,
    figures: Figures = None,
    engine: Engine = "auto",
    workers: Workers = None,
    scheduler: Scheduler = None,
    lab: LabFile = None,
    pattern: Pattern = None,
) -> None:
    """Compare tokenizers on a corpus: fertility, compression, loss and fairness."""
    from toklab.features.measure.compare.compare import compare
    from toklab.features.measure.compare.tables import check_columns

    if as_json and as_csv:
        raise ToklabError("--json and --csv both write to standard output. Give one of them.")
    if pairs and (by_group or not as_csv):
        raise ToklabError("--pairs chooses the table of --csv. Give it with --csv alone.")
    if columns and (as_json or pairs):
        raise ToklabError("--json and --pairs have fixed columns. Leave out --columns.")
    table = "by_group" if by_group else "summary"
    documents = corpus_of(corpus, lab)
    check_columns(columns, parallel=documents.parallel, by_group=by_group and as_csv)
    result = compare(
        chosen(sources, lab, pattern),
        documents,
        words=words,
        special=special,
        reference=reference,
        seed=seed,
        engine=engine,
        workers=workers,
        scheduler=scheduler,
    )
    write_figures(result, figures)
    if as_csv:
        write(result.export("csv", table="pairs" if pairs else table, columns=columns))
        exit_on(result.failures)
    else:
        emit(result, as_json=as_json, quote=quote, columns=columns)
