"""What the commands that make a tokenizer share: their options, and how they finish."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toklab.cli.options.chat import template_source
from toklab.cli.options.corpus import CorpusArguments
from toklab.cli.output import complain, emit
from toklab.core.errors import ToklabError

if TYPE_CHECKING:
    from toklab.corpus import Corpus
    from toklab.features.make.run import Outcome, Output


def option(panel: str, *names: str, help: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


MinFrequency = Annotated[int, typer.Option(help="Learn nothing that occurs fewer times than this.")]
OptionalFolder = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FOLDER", help="The folder to save into.")
]
Digits = Annotated[
    str | None,
    option("Pre-tokenizer", metavar="RULE", help="single, or threes from the left or the right."),
]
Normalizer = Annotated[
    list[str] | None,
    option("Pre-tokenizer", metavar="NAME", help="nfc, nfd, nfkc, nfkd or lowercase. Repeatable."),
]
Special = Annotated[
    list[str] | None,
    typer.Option(metavar="TOKEN", help="Special tokens in place of the usual ten. Repeatable."),
]
SampleMb = Annotated[
    float | None, typer.Option(metavar="MB", help="Learn from a sample of this many megabytes.")
]
HeldOut = Annotated[
    list[str] | None,
    option(
        "Before and after",
        metavar="CORPUS",
        help="Measure on this text, not on a tenth of the corpus. Repeatable.",
    ),
]
MeasureOn = Annotated[
    list[str] | None,
    option(
        "Before and after",
        metavar="CORPUS",
        help="Measure on this text, not on the bundled UDHR. Repeatable.",
    ),
]
TextColumn = Annotated[
    list[str] | None,
    option("Before and after", metavar="NAME", help="The column to read, in a table."),
]
Measure = Annotated[
    bool, option("Before and after", help="Measure the result, which takes a second training.")
]
ModelOutput = Annotated[
    bool,
    option(
        "Model",
        "--with-model",
        help="Also write the model into the folder. With PyTorch, its new rows are trained.",
    ),
]
CheckModel = Annotated[
    bool,
    option(
        "Model",
        "--check-model",
        help="As --with-model, and measure the model on text that even the tokenizer never saw.",
    ),
]
TrainMinutes = Annotated[
    float | None,
    option(
        "Model",
        metavar="MINUTES",
        help="The longest that training the new rows may take: 10 by default, 0 for none.",
    ),
]
TrainOn = Annotated[
    list[str] | None,
    option("Model", "--corpus", metavar="CORPUS", help="Train the new rows on this. Repeatable."),
]
Multiple = Annotated[
    int, option("Model", metavar="N", help="Round the model's rows up to a multiple of N.")
]
Template = Annotated[
    str | None,
    option("Settings", metavar="TEMPLATE", help="A file, chatml, roles, plain, or Jinja source."),
]
PaddingSide = Annotated[str | None, option("Settings", metavar="SIDE", help="left or right.")]
TruncationSide = Annotated[str | None, option("Settings", metavar="SIDE", help="left or right.")]
MaxLength = Annotated[
    int | None, option("Settings", metavar="N", help="The longest input that the model takes.")
]


def held_out_corpus(corpus: CorpusArguments, paths: list[str] | None) -> "Corpus | None":
    """Read with the options of the training corpus."""
    if not paths:
        return None
    return replace(corpus, paths=paths, languages=None, samples=False, parallel=False).read(
        allow_plain_text=True
    )


def read_paths(paths: list[str] | None, text_column: list[str] | None) -> "Corpus | None":
    """A corpus of a command that lacks the options of the Corpus panel."""
    return CorpusArguments(paths, text_column=text_column).read() if paths else None


def special_tokens(typed: list[str] | None) -> Any:
    from toklab.core.tokens import parse_range

    return list(map(parse_range, typed)) if typed else None


def template(given: str | None) -> str | Path | None:
    return None if given is None else template_source(given)


def output(
    folder: Path,
    overwrite: bool,
    with_model: bool = False,
    check_model: bool = False,
    train_minutes: float | None = None,
    pad_to_multiple_of: int = 1,
) -> "Output":
    """What -o and the options of the Model panel ask for."""
    from toklab.features.make.run import ModelOptions, Output

    model = ModelOptions(train_minutes, check_model, pad_to_multiple_of)
    if with_model or check_model:
        return Output(folder, overwrite, model)
    if model != ModelOptions():
        flag = "--train-minutes" if train_minutes is not None else "--pad-to-multiple-of"
        complain("note", f"{flag} has no effect without --with-model.")
    return Output(folder, overwrite)


def rows_corpus(
    paths: list[str] | None, text_column: list[str] | None, with_model: bool
) -> "Corpus | None":
    """The text of --corpus, which only a model's rows learn from."""
    if paths and not with_model:
        raise ToklabError("--corpus is the text that trains a model's new rows. Add --with-model.")
    return read_paths(paths, text_column)


def finish(outcome: "Outcome", as_json: bool, quote: bool = False) -> None:
    """Print the before and after, and then what was saved."""
    try:
        if outcome.result is not None:
            emit(outcome.result, as_json=as_json, quote=quote)
    finally:
        complain("note", outcome.receipt)
