"""`toklab report`: one HTML file that answers which tokenizer to use."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toklab.cli.commands.measure.align import Code, Morphemes
from toklab.cli.commands.measure.compare import (
    Columns,
    Engine,
    Reference,
    Scheduler,
    Seed,
    Special,
    Words,
    Workers,
    corpus_of,
)
from toklab.cli.figures import Figures, write_figures
from toklab.cli.options.common import AsJson, LabFile, Pattern, Quote, Sources, chosen
from toklab.cli.options.corpus import CorpusArguments, with_corpus
from toklab.cli.output import emit, write
from toklab.cli.rates import typed_rates
from toklab.core.errors import ToklabError
from toklab.core.files import check_free, check_not_inputs

if TYPE_CHECKING:
    from toklab.features.report.result import Report


@with_corpus
def command(
    corpus: CorpusArguments,
    sources: Sources = None,
    lab: LabFile = None,
    pattern: Pattern = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The page to write: report.html by default. A .json file holds the result.",
        ),
    ] = None,
    price: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[SOURCE=]NUMBER",
            help="The price of a million tokens, such as 2.50 or $2.50/M, for all or for one.",
        ),
    ] = None,
    window: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[SOURCE=]TOKENS", help="The context length, such as 128k, for all or for one."
        ),
    ] = None,
    title: Annotated[str | None, typer.Option(help="The heading of the page.")] = None,
    texts: Annotated[
        list[str] | None,
        typer.Option("--example", metavar="TEXT", help="Show the tokens of this text. Repeatable."),
    ] = None,
    tables: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Also write each table as Markdown, LaTeX and CSV."),
    ] = None,
    figures: Figures = None,
    columns: Columns = None,
    quote: Quote = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that no toklab report wrote.")
    ] = False,
    morphemes: Morphemes = None,
    code: Code = None,
    saved: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Draw a saved comparison or report (JSON)."),
    ] = None,
    as_json: AsJson = False,
    words: Words = "icu",
    special: Special = "text",
    reference: Reference = None,
    seed: Seed = 0,
    engine: Engine = "auto",
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Write one self-contained page that compares tokenizers and says which to use."""
    from toklab.corpus import files_of
    from toklab.features.measure.compare.tables import check_columns
    from toklab.features.report.files import kind_of_result
    from toklab.features.report.report import report
    from toklab.features.stored import load_result

    paths = [Path(path) for path in corpus.paths or ()]
    if saved is None and len(paths) == 1 and kind_of_result(paths[0]):
        saved = paths[0]
    elif saved is not None and corpus.given:
        raise ToklabError("--from draws a saved result, so it takes no corpus. Give one of them.")
    recounted = (words, special, reference, seed) != ("icu", "text", None, 0)
    if saved is not None and (sources or lab or morphemes or code or recounted):
        raise ToklabError(
            f"{saved} is a saved result and is not counted again. Leave out -t, --lab, --words, "
            "--special, --reference, --seed, --morphemes and --code."
        )
    output = output or (None if as_json else Path("report.html"))
    given = {"price": typed_rates("--price", price), "window": typed_rates("--window", window)}
    if saved is not None:
        _check_outputs(output, tables, [saved], overwrite)
        result = report(load_result(saved), title=title, texts=texts, **given)
    else:
        documents = corpus_of(corpus, lab)
        check_columns(columns, parallel=documents.parallel)
        named = [*(morphemes or ()), *(code or ()), *(sources or ()), *([lab] if lab else ())]
        _check_outputs(output, tables, [*files_of(documents), *named], overwrite)
        result = report(
            chosen(sources, lab, pattern),
            documents,
            title=title,
            texts=texts,
            morphemes=morphemes or None,
            code=code or None,
            words=words,
            special=special,
            reference=reference,
            seed=seed,
            engine=engine,
            workers=workers,
            scheduler=scheduler,
            **given,
        )
    if saved is None and (lab or pattern):
        typed = [("--lab", lab), *(("-t", name) for name in sources or ()), ("--pattern", pattern)]
        result = replace(result, loading=tuple((flag, str(to)) for flag, to in typed if to))
    if lab and not corpus.given:
        result = _on_the_corpus_of_its_lab(result)
    if output is not None:
        result.save(output, columns=columns, quote=quote, overwrite=overwrite)
    if tables is not None:
        result.save_tables(tables, columns=columns, overwrite=overwrite)
    write_figures(result, figures, quote=quote, overwrite=overwrite)
    wrote = " and ".join(str(path) for path in (output, tables) if path is not None)
    try:
        emit(result, as_json=as_json, quote=quote, columns=columns)
    finally:
        if not as_json:
            write(f"\nWrote {wrote}")


def _on_the_corpus_of_its_lab(result: "Report") -> "Report":
    """`--lab` alone names that corpus again, and does so on any machine."""
    signature = result.comparison.signature
    signature = replace(signature, corpus=replace(signature.corpus, arguments=()))
    return replace(result, comparison=replace(result.comparison, signature=signature))


def _check_outputs(
    output: Path | None, tables: Path | None, inputs: Sequence[Path | str], overwrite: bool
) -> None:
    """Refuse before the long work, not after it."""
    from toklab.features.report import files

    if tables is not None:
        check_not_inputs(files.table_files(tables), inputs)
        files.check_table_folder(tables, overwrite)
    if output is not None:
        check_not_inputs([output], inputs)
        files.check_destination(output, overwrite)
        if not os.path.exists(output):  # noqa: PTH110 - Path.exists raises on too long a name
            check_free(output.parent, overwrite=True)
