"""`toklab repair`"""

from pathlib import Path
from typing import Annotated

import typer

from toklab.cli.options import common as options
from toklab.cli.options.chat import TEMPLATE_HELP, Variables, template_source, variables_of
from toklab.cli.options.corpus import CorpusArguments, with_corpus
from toklab.cli.output import complain, emit


@with_corpus
def command(
    corpus: CorpusArguments,
    tokenizer: options.Sources = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FOLDER",
            help="Save the tokenizer and the model's config files here. Without it, only report.",
        ),
    ] = None,
    template: Annotated[
        str | None, typer.Option("--template", metavar="TEMPLATE", help=TEMPLATE_HELP)
    ] = None,
    keep_history: Annotated[
        bool,
        typer.Option(
            "--keep-history",
            help="Write earlier replies as they were when last, with their reasoning. This "
            "changes the text.",
        ),
    ] = False,
    data_output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the rows, mended or dropped, as JSON Lines."),
    ] = None,
    labels: Annotated[
        bool, typer.Option("--labels", help="Give each written row input_ids and labels.")
    ] = False,
    max_length: Annotated[
        int | None, typer.Option(metavar="TOKENS", help="Drop the rows that are longer.")
    ] = None,
    variable: Variables = None,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Make a tokenizer ready for a fine-tune. CORPUS is a chat data set to prove it on and mend."""
    from toklab.core.files import check_free
    from toklab.features.finetune.repair.repair import repair

    if output is not None:
        check_free(output.expanduser(), overwrite)
    result = repair(
        options.chosen_one(tokenizer, lab, pattern),
        corpus.read() if corpus.given else None,
        template=template_source(template) if template is not None else None,
        keep_history=keep_history,
        data_output=data_output,
        labels=labels,
        max_length=max_length,
        variables=variables_of(variable),
        overwrite=overwrite,
    )
    saved = None
    if output is not None:
        saved = result.save(output, overwrite=overwrite or _holds_only(output, data_output))
    emit(result, as_json=as_json)
    if saved is None:
        complain("note", "The tokenizer was not saved. Name a folder with --output.")
        return
    reported = {finding.code for finding in result.findings}
    for finding in saved.findings:
        if finding.code not in reported and finding.severity != "info":
            complain("warning", finding.message)
    complain("note", f"Saved to {saved.folder}.")


def _holds_only(folder: Path, rows: Path | None) -> bool:
    """Whether the rows just written are all that is in the folder."""
    if rows is None:
        return False
    files = (path.resolve() for path in folder.expanduser().rglob("*") if path.is_file())
    return list(files) == [rows.expanduser().resolve()]
