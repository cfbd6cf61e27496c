"""Make a Corpus of whatever a user gives."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from typing_extensions import TypeAliasType

from toklab.core.errors import ToklabError, notice
from toklab.core.messages import Message
from toklab.corpus.bundled import udhr
from toklab.corpus.collection import Corpus
from toklab.corpus.finding.listing import Name, file_parts
from toklab.corpus.hub.address import names_a_dataset, parse_address
from toklab.corpus.log import ReadLog, some_of
from toklab.corpus.options import ENCODING, FORMAT, SAMPLE_ROWS, UNIT, Options
from toklab.corpus.passes import Part
from toklab.corpus.readers.columns import find_column
from toklab.corpus.readers.file_parts import FilePart
from toklab.corpus.readers.formats import TABLE_FORMATS, named_format
from toklab.corpus.readers.memory import memory_part
from toklab.corpus.spooling import is_replayable
from toklab.corpus.subsets import CorpusPart

if TYPE_CHECKING:
    import pandas as pd

CorpusSource = TypeAliasType(
    "CorpusSource",
    "str | os.PathLike[str] | Corpus | pd.DataFrame | Mapping[Any, Any] | Iterable[Any]",
)
"""Whatever `read_corpus` takes: a path, texts or rows, `{group: texts}`, a table or a Corpus."""

_TEXTS = "texts"


def read_corpus(
    source: CorpusSource | None = None,
    *,
    text_column: str | Sequence[str] | None = None,
    group_column: str | None = None,
    unit: str | None = None,
    parallel: bool = False,
    format: str | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    sample_rows: int | None = None,
) -> Corpus:
    """Describe a corpus; nothing is read until it is used.

    Args:
        source: A file, folder, glob or fsspec URL; "-" for standard input; a data set on the Hub,
            as "org/name[@revision][:config[:split]]"; a list or iterable of texts, rows or Path
            objects; a `{group: texts}` mapping; a DataFrame; or a `datasets` object. None is the
            bundled UDHR.
        text_column: By default text, content, messages or conversations. Given several, as a list
            or as "en, de", each is a group.
        group_column: The column that names each row's group. By default each file is a group.
        unit: Cuts plain text by "line", "paragraph" or "file".
        parallel: Says that the groups are translations, aligned row by row.
        format: "text", "jsonl", "json", "csv", "tsv", "parquet" or "spreadsheet", where the name
            and the content of a file mislead.
        encoding: The files' encoding. By default it is detected.
        skip_bad_rows: Leave out rows that cannot be read, with a warning, instead of failing.
        sample_rows: Read the first so many rows of a data set on the Hub. By default 10,000 are
            taken from the starts of up to eight of its files.

    >>> corpus = read_corpus({"en": ["Good day"], "fr": ["Bonjour"]}, parallel=True)
    >>> [(document.group, document.text) for document in corpus]
    [('en', 'Good day'), ('fr', 'Bonjour')]
    """
    options = _options(
        text_column,
        group_column=group_column,
        unit=unit,
        parallel=parallel,
        format=format,
        encoding=encoding,
        skip_bad_rows=skip_bad_rows,
        sample_rows=sample_rows,
    )
    if source is None or isinstance(source, Corpus):
        return _with_options(udhr() if source is None else source, options)
    if isinstance(source, str | os.PathLike):
        return _of_files([source], options)
    source = _as_collection(source)
    if isinstance(source, list | tuple) and source and all(map(_is_path, source)):
        return _of_files(source, options)
    if isinstance(source, Mapping) and any(isinstance(v, Iterator) for v in source.values()):
        return _made(partial(_of_objects, source), options)  # a trial would use up their first rows
    return _by_column_names(partial(_of_objects, source), options)


def read_files(
    names: Sequence[Name],
    *,
    literal: bool = False,
    text_column: str | Sequence[str] | None = None,
    **options: Any,
) -> Corpus:
    """A corpus of files, with the options of `read_corpus`. Here strings are paths too.

    For a server: with `literal`, each name is exactly one regular file (no folder, glob, URL or
    standard input) and its folder is never shown; `max_bytes` limits a pass after decompression.
    """
    return _of_files(names, _options(text_column, **options), literal)


def read_datasets(
    names: Sequence[str],
    *,
    token: str | bool | None = None,
    text_column: str | Sequence[str] | None = None,
    **options: Any,
) -> Corpus:
    """Data sets on the Hub, with the options of `read_files`. No name is taken for a path.

    `token` is as in huggingface_hub: None is the stored one, and False is none.
    """
    parts = [_hub_part(name.strip(), token) for name in names]
    return _by_column_names(partial(_of_datasets, parts), _options(text_column, **options))


def _hub_part(name: str, token: str | bool | None) -> Any:
    from toklab.corpus.hub.sample import hub_part

    address = parse_address(name)
    if address is None:
        raise ToklabError(
            f"{name[:200]!r} is not the id of a data set. Write org/name, org/name:config or "
            "org/name:config:split."
        )
    return hub_part(address, token)


def _of_datasets(parts: Sequence[Any], options: Options, log: ReadLog) -> Corpus:
    """Its name and its arguments hold the commit, and so does a result's signature."""
    names = (f"{part.group} at {part.address.revision[:8]}" for part in parts)
    arguments = (*map(str, parts), *options.arguments())
    return Corpus(some_of(list(names)), tuple(parts), options, _arguments=arguments)


def _options(text_column: str | Sequence[str] | None, **others: Any) -> Options:
    several = isinstance(text_column, Iterable) and not isinstance(text_column, str)
    columns: Iterable[Any] = text_column if several else [text_column]  # type: ignore[assignment]
    named = (str(column) for column in columns if column not in (None, ""))
    if others.get("group_column") is not None:
        others["group_column"] = str(others["group_column"]) or None
    return Options(text_columns=tuple(dict.fromkeys(named)), **others)


def _of_files(names: Sequence[Name], options: Options, literal: bool = False) -> Corpus:
    datasets = [] if literal else [str(name) for name in names if names_a_dataset(name)]
    if not datasets:
        return _by_column_names(partial(_of_listing, names, literal), options)
    if len(datasets) < len(names):
        raise ToklabError(
            f"There is no file or folder {datasets[0]!r}. Check the path. If it is a data set on "
            "the Hub, it cannot be named together with files."
        )
    parts = [_hub_part(name, None) for name in datasets]
    return _by_column_names(partial(_of_datasets, parts), options)


def _of_listing(names: Sequence[Name], literal: bool, options: Options, log: ReadLog) -> Corpus:
    parts = file_parts(names, options, log, literal=literal)
    typed = [part.label for part in parts] if literal else [os.fspath(name) for name in names]
    if len(parts) == 1:
        name = PurePath(parts[0].label).name
    else:
        folder = PurePath(os.path.abspath(typed[0])).name if len(typed) == 1 else ""  # noqa: PTH100
        name = folder or f"{len(parts)} files"
    return Corpus(name, tuple(parts), options, _arguments=(*typed, *options.arguments()))


def _of_objects(source: Any, options: Options, log: ReadLog) -> Corpus:
    if isinstance(source, Mapping):
        return Corpus(_TEXTS, tuple(_mapping_parts(source, options, log)), options)
    return Corpus(_TEXTS, tuple(_parts(source, None, options, log)), options)


def _by_column_names(make: Callable[[Options, ReadLog], Corpus], options: Options) -> Corpus:
    """The corpus that `make` gives. "en, de" names two text columns, unless one has that name."""
    if any("," in name for name in options.text_columns) and not _can_be_read(make, options):
        names = (name.strip() for name in ",".join(options.text_columns).split(","))
        options = replace(options, text_columns=tuple(dict.fromkeys(filter(None, names))))
    return _made(make, options)


def _made(make: Callable[[Options, ReadLog], Corpus], options: Options) -> Corpus:
    """Make the corpus, and warn of the files that it leaves out and the options it cannot use."""
    log = ReadLog()
    corpus = make(options, log)
    files = [part for part in corpus._parts if isinstance(part, FilePart)]
    on_hub = [name for part in corpus._parts for name in getattr(part, "files", ())]
    notes = (*log.notes, *_unused_options(files, on_hub, options))
    for note in notes:
        notice(note)
    if any(file.format in TABLE_FORMATS for file in files):
        options = replace(options, allow_plain_text=True)
    return replace(corpus, _options=options, _notes=notes)


def _can_be_read(make: Callable[[Options, ReadLog], Corpus], options: Options) -> bool:
    """Whether the first row can. A stream cannot be tried, so it is taken at its word."""
    try:
        corpus = make(replace(options, skip_bad_rows=False), ReadLog())
        if is_replayable(corpus):
            next(iter(corpus))
    except ToklabError:
        return False
    return True


def _unused_options(
    files: list[FilePart], on_hub: list[str], options: Options
) -> Iterator[Message]:
    formats = {file.format for file in files}
    formats |= {options.format or named_format(name) for name in on_hub}
    if options.unit and formats <= set(TABLE_FORMATS):
        yield Message("A document is a row here, so ", UNIT, " has no effect: it cuts plain files.")
    if options.encoding and formats <= {"parquet", "spreadsheet"}:
        yield Message("There is no file of text here, so ", ENCODING, " has no effect.")
    if options.sample_rows and not on_hub:
        yield Message("This is no data set on the Hub, so ", SAMPLE_ROWS, " has no effect.")
    if options.format and not formats:
        yield Message("There is no file here, so ", FORMAT, " has no effect.")


def _with_options(corpus: Corpus, options: Options) -> Corpus:
    """An existing Corpus can still be declared parallel; no other option applies to it."""
    if replace(options, parallel=False) != Options():
        raise ToklabError(
            f"The corpus {corpus.name!r} already has its texts and groups, so "
            f"{' '.join(replace(options, parallel=False).arguments())} does not apply. Give it "
            "with the files that it is meant for."
        )
    if corpus.parallel or not options.parallel:
        return corpus
    arguments = corpus._arguments and (*corpus._arguments, "--parallel")
    return replace(corpus, _options=replace(corpus._options, parallel=True), _arguments=arguments)


def _is_path(item: Any) -> bool:
    return isinstance(item, os.PathLike)


def _as_collection(source: Any) -> Any:
    """An iterator of paths, as from `Path.glob`, becomes a sorted list; a text file, its lines."""
    if isinstance(source, io.TextIOBase):
        return (line.rstrip("\r\n") for line in source if line.strip())
    if isinstance(source, set | frozenset):
        return sorted(source, key=str)
    if not isinstance(source, Iterator):
        return source
    first = list(islice(source, 1))
    if first and _is_path(first[0]):
        return sorted([*first, *source], key=str)
    return chain(first, source)


def _mapping_parts(source: Mapping[Any, Any], options: Options, log: ReadLog) -> Iterator[Part]:
    named = options.named_columns
    if any(find_column(name, source) is not None for name in named):
        lengths = {len(v) if isinstance(v, list | tuple) else None for v in source.values()}
        if len(lengths) == 1 and None not in lengths:
            cells = zip(*source.values(), strict=True)
            yield memory_part(
                [dict(zip(source, row, strict=True)) for row in cells], _TEXTS, options
            )
            return
    for group, texts in source.items():
        listed = [texts] if isinstance(texts, str | os.PathLike) else _as_collection(texts)
        yield from _parts(listed, str(group), options, log)


def _parts(source: Any, group: str | None, options: Options, log: ReadLog) -> list[Part]:
    """The parts of a collection. `group` is the key that it has in a mapping."""
    if isinstance(source, Corpus):
        return [CorpusPart(source, group=group or source.name)]
    tabular = hasattr(source, "column_names") or hasattr(source, "columns")
    if isinstance(source, bytes | Mapping) or not (tabular or isinstance(source, Iterable)):
        raise ToklabError(
            f"Cannot read a corpus from {type(source).__name__}"
            f"{f' (the group {group!r})' if group else ''}. Give a path, a list of texts or rows, "
            "a {group: texts} mapping, a DataFrame or a data set."
        )
    if not isinstance(source, list | tuple) or not any(map(_is_path, source)):
        _warn_if_file_names(source)
        return [memory_part(source, group or _TEXTS, options)]
    files: list[FilePart] = file_parts(list(filter(_is_path, source)), options, log)
    parts: list[Part] = [replace(file, group=group or file.group) for file in files]
    for is_path, items in groupby(source, _is_path):
        if not is_path:
            parts.append(memory_part(list(items), group or _TEXTS, options))
    return parts


def _warn_if_file_names(source: Any) -> None:
    if not isinstance(source, list | tuple) or not source:
        return
    if all(isinstance(item, str) and os.path.isfile(item) for item in source):  # noqa: PTH113
        notice(
            f"Strings in a list are texts, but every one of these names a file ({source[0]!r}). "
            "To read the files, pass Path objects."
        )
