"""The arguments that name a corpus, for every command that reads one.

@with_corpus
def command(corpus: CorpusArguments, sources: Sources = None) -> None:
    compare(..., corpus.read())
"""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toklab.cli.output import write
from toklab.core.errors import ToklabError

if TYPE_CHECKING:
    from toklab.corpus import Corpus

_FOR_TEXTS_ONLY = (
    "group_column",
    "unit",
    "parallel",
    "skip_bad_rows",
    "languages",
    "list_languages",
    "as_published",
    "samples",
)


def _option(*names: str, help: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Corpus", **settings)


def _list_languages(asked: bool) -> None:
    if asked:
        from toklab.corpus import translations

        write("\n".join(f"{t.key:<18}{t.bcp47:<14}{t.name}" for t in translations()))
        raise typer.Exit


@dataclass(frozen=True)
class CorpusArguments:
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="CORPUS",
            help="Files, folders, globs, URLs, - for standard input, or data sets on the Hub as "
            "org/name, org/name:config or org/name:config:split.",
        ),
    ] = None
    text_column: Annotated[
        list[str] | None,
        _option(
            metavar="NAME", help="The column to read. Several, as in en,de, make a group each."
        ),
    ] = None
    group_column: Annotated[
        str | None, _option(metavar="NAME", help="Group by this column instead of by file.")
    ] = None
    unit: Annotated[
        str | None,
        _option("--unit", metavar="UNIT", help="A document is a line, a paragraph or a file."),
    ] = None
    parallel: Annotated[
        bool, _option("--parallel", help="The groups are translations, aligned row by row.")
    ] = False
    corpus_format: Annotated[
        str | None,
        _option(metavar="FORMAT", help="text, jsonl, json, csv, tsv, parquet or spreadsheet."),
    ] = None
    encoding: Annotated[
        str | None, _option(metavar="NAME", help="The files' encoding. By default, detected.")
    ] = None
    skip_bad_rows: Annotated[
        bool, _option("--skip-bad-rows", help="Report bad rows and go on without them.")
    ] = False
    sample_rows: Annotated[
        int | None,
        _option(metavar="ROWS", help="Read the first so many rows of a data set on the Hub."),
    ] = None
    languages: Annotated[
        list[str] | None,
        _option(
            "--language",
            "--languages",
            "-l",
            metavar="NAMES",
            help="Use the bundled UDHR in these languages, such as en,th,Hindi, or all.",
        ),
    ] = None
    list_languages: Annotated[
        bool,
        _option(
            "--list-languages",
            callback=_list_languages,
            is_eager=True,
            help="List the languages of the bundled UDHR.",
        ),
    ] = False
    as_published: Annotated[
        bool, _option("--as-published", help="Use the bundled UDHR as published, not in NFC.")
    ] = False
    samples: Annotated[
        bool, _option("--samples", help="Use the bundled samples of code, numbers and emoji.")
    ] = False

    @property
    def given(self) -> bool:
        """Whether the user named a corpus."""
        return bool(self.paths or self.languages or self.as_published or self.samples)

    def read(self, *, required: bool = False, allow_plain_text: bool = False) -> "Corpus":
        """The corpus. If none was named, the default UDHR, or with `required` an error.

        `allow_plain_text` is for a second corpus that borrows the text column of the first.
        """
        from toklab.corpus import read_corpus, read_files, samples, udhr

        if required and not self.given:
            raise ToklabError(
                "No corpus was given. Name files or folders, - for standard input, or languages "
                "of the bundled UDHR with --language."
            )
        if bool(self.paths) + bool(self.languages) + self.samples > 1:
            raise ToklabError(
                "Files, --language and --samples each name a corpus of their own. Give one of them."
            )
        if self.as_published and (self.paths or self.samples):
            raise ToklabError(
                "--as-published is for the bundled UDHR. Other text is never normalised."
            )
        options: dict[str, Any] = {
            "text_column": self.text_column,
            "group_column": self.group_column,
            "unit": self.unit,
            "parallel": self.parallel,
            "format": self.corpus_format,
            "encoding": self.encoding,
            "skip_bad_rows": self.skip_bad_rows,
            "sample_rows": self.sample_rows,
        }
        if self.paths:
            return read_files(self.paths, allow_plain_text=allow_plain_text, **options)
        if self.samples:
            return read_corpus(samples(), **options)
        return read_corpus(udhr(self.languages or None, as_published=self.as_published), **options)


def with_corpus(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the corpus arguments, which it receives as its parameter `corpus`."""
    return _with_arguments(command, inspect.signature(CorpusArguments).parameters)


def with_chat_data(command: Callable[..., None]) -> Callable[..., None]:
    """As `with_corpus`, without the arguments that cannot apply to a chat data set."""
    every = inspect.signature(CorpusArguments).parameters
    return _with_arguments(command, {n: p for n, p in every.items() if n not in _FOR_TEXTS_ONLY})


def _with_arguments(
    command: Callable[..., None], shared: Mapping[str, inspect.Parameter]
) -> Callable[..., None]:
    own = inspect.signature(command, eval_str=True).parameters
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (shared.values() if name == "corpus" else [own[name]])
    ]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        corpus = CorpusArguments(**{name: given.pop(name) for name in shared})
        command(corpus=corpus, **given)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
