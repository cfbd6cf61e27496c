"""`toklab audit`"""

from typing import Annotated, Literal

import typer

from toklab.cli.options import common as options
from toklab.cli.options.chat import TEMPLATE_HELP, Variables, template_source, variables_of
from toklab.cli.options.corpus import CorpusArguments, with_chat_data
from toklab.cli.output import emit
from toklab.core.errors import ToklabError


@with_chat_data
def command(
    corpus: CorpusArguments,
    tokenizer: options.Sources = None,
    template: Annotated[
        str | None, typer.Option("--template", metavar="TEMPLATE", help=TEMPLATE_HELP)
    ] = None,
    max_length: Annotated[
        int | None,
        typer.Option(metavar="TOKENS", help="Where training truncates the rows of the corpus."),
    ] = None,
    marker: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Show how this text encodes in each. Repeatable."),
    ] = None,
    fail_on: Annotated[
        Literal["info", "warning", "error"] | None,
        typer.Option(help="Exit with status 1 on a finding of this severity or a graver one."),
    ] = None,
    variable: Variables = None,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    as_json: options.AsJson = False,
    quote: options.Quote = False,
) -> None:
    """Find what would spoil a fine-tune, and list special tokens. CORPUS is a chat data set."""
    from toklab.conversations.sandbox.processes import warm_up

    warm_up()  # the sandbox starts while the rest is imported
    from toklab.features.finetune.audit.audit import audit

    result = audit(
        options.chosen(tokenizer, lab, pattern),
        corpus.read() if corpus.given else None,
        template=template_source(template) if template is not None else None,
        max_length=max_length,
        variables=variables_of(variable),
        markers=marker or (),
    )
    emit(result, as_json=as_json, quote=quote)
    if fail_on and (grave := result.at_least(fail_on)):
        codes = ", ".join(dict.fromkeys(finding.code for finding in grave))
        raise ToklabError(f"The audit failed on {fail_on} or graver findings: {codes}.")
