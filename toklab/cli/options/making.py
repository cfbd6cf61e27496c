"""What the commands that make a tokenizer share: their options, and how they finish."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import typer

from toklab.cli.options.chat import template_source
from toklab.cli.options.corpus import CorpusArguments
from toklab.cli.output import complain
from toklab.core.errors import ToklabError
from toklab.core.files import check_free

if TYPE_CHECKING:
    from toklab.corpus import Corpus
    from toklab.tokenizer.tokenizer import Tokenizer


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
    option("Before and after", metavar="NAME", help="The column of that text to read."),
]
Measure = Annotated[
    bool, option("Before and after", help="Measure the result, which takes a second training.")
]
ModelOutput = Annotated[
    bool,
    option(
        "Model",
        "--with-model",
        help="Also write the model into the folder, with embeddings for the new vocabulary.",
    ),
]
CheckModel = Annotated[
    bool,
    option(
        "Model",
        "--check-model",
        help="As --with-model, and give its bits per byte before and after. Needs PyTorch.",
    ),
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


def corpus_to_measure(paths: list[str] | None, text_column: list[str] | None) -> "Corpus":
    return CorpusArguments(paths, text_column=text_column).read()


def special_tokens(typed: list[str] | None) -> Any:
    from toklab.core.tokens import parse_range

    return list(map(parse_range, typed)) if typed else None


def template(given: str | None) -> str | Path | None:
    return None if given is None else template_source(given)


def model_to_check(tok: "Tokenizer", output: Path) -> tuple[str, Path]:
    """The model before and after, for --check-model."""
    from toklab.features.make.embeddings.evaluation import require_checkable
    from toklab.features.make.workshop.models import model_of

    model = model_of(tok)
    require_checkable(model)
    if Path(model).resolve() == output.resolve():
        raise ToklabError("--check-model needs the model as it was. Save into another folder.")
    return model, output


class Destination:
    """The output folder. On the way out it says what was saved, whatever became of the report."""

    def __init__(self, folder: Path, overwrite: bool) -> None:
        check_free(folder, overwrite)
        self.name = folder.resolve().name
        self._folder = folder
        self._overwrite = overwrite
        self._receipt = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._receipt:
            complain("note", self._receipt)

    def save(self, tok: "Tokenizer", models: Sequence[str] = (), **options: Any) -> None:
        """Save the tokenizer, with a resized model if there are any."""
        if models:
            from toklab.features.make.embeddings.resize import resize_embeddings

            resized = resize_embeddings(
                models, tok, self._folder, overwrite=self._overwrite, **options
            )
            self._receipt = str(resized)
            return
        if options.get("pad_to_multiple_of", 1) != 1:
            complain("note", "--pad-to-multiple-of has no effect without --with-model.")
        tok.save(self._folder, overwrite=self._overwrite)
        self._receipt = (
            f"Saved the tokenizer to {self._folder} and verified it through AutoTokenizer."
        )
