"""`toklab diff`"""

from typing import Annotated, Literal

import typer

from toklab.cli.options import common as options
from toklab.cli.options.corpus import CorpusArguments, with_corpus
from toklab.cli.output import emit, exit_on
from toklab.core.errors import ToklabError


@with_corpus
def command(
    corpus: CorpusArguments,
    tokenizer: options.Sources = None,
    fail_on: Annotated[
        Literal["same-ids", "extends", "same-vocabulary", "different"] | None,
        typer.Option(help="Exit with status 1 on this verdict, or one later in this list."),
    ] = None,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    as_json: options.AsJson = False,
    quote: options.Quote = False,
) -> None:
    """Say whether two tokenizers are the same, and if not, which part differs."""
    from toklab.features.make.diff.diff import diff
    from toklab.features.make.diff.result import VERDICTS
    from toklab.tokenizer.loading.sources import load_all

    if len(tokenizer or ()) != 2:
        raise ToklabError(
            f"This command takes two tokenizers and was given {len(tokenizer or ())}. "
            "Name them with -t FIRST -t SECOND."
        )
    loaded, failures = load_all(options.chosen(tokenizer, lab, pattern))
    exit_on(failures)
    result = diff(loaded[0], loaded[-1], corpus.read())
    emit(result, as_json=as_json, quote=quote)
    if fail_on and result.verdict in VERDICTS[VERDICTS.index(fail_on) :]:
        raise ToklabError(f"The verdict is {result.verdict}, and --fail-on is {fail_on}.")
