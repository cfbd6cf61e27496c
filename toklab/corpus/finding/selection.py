"""Choose which files of a folder or a glob to read, and how to cut them into documents."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import islice

from toklab.core.errors import ToklabError
from toklab.core.messages import Message, Option
from toklab.corpus.log import FileNote, ReadLog
from toklab.corpus.options import Options
from toklab.corpus.passes import Pass
from toklab.corpus.readers import formats, streams
from toklab.corpus.readers.file_parts import FilePart
from toklab.corpus.readers.parquet import MAGIC

_ABOUT_THE_DATA = re.compile(
    r"(readme|licen[cs]e)(\.(md|rst|txt))?|dataset_(infos?|dict)\.json", re.IGNORECASE
)
_TRIED_DOCUMENTS = 1000

_BINARY = FileNote("Left out, as they are not text")
_DESCRIPTIONS = FileNote("Left out, as they only describe the data")
_UNREADABLE = FileNote(
    "Left out, as they cannot be read as documents", " Name one on its own to see why."
)
_JSON_AS_SOURCE = FileNote("Read as source code, as they are JSON without rows of text")
_MAYBE_A_LANGUAGE = FileNote(
    "Read as source code, a document a file",
    Message(
        " If the suffix stands for a language, use ",
        Option("unit", python='unit="line"', cli="--unit line"),
        ".",
    ),
)


def readable(
    parts: list[FilePart], options: Options, log: ReadLog, *, is_checkout: bool
) -> list[FilePart]:
    """The files that hold text. The others are noted in `log`.

    In a folder of data, a table that cannot be read is an error. A checkout holds all sorts of
    files, so there each is tried first; so is a workbook that lies among other files.
    """
    only_workbooks = all(part.format == "spreadsheet" for part in parts)
    kept: list[FilePart] = []
    errors: list[ToklabError] = []
    for part in parts:
        may_fail = is_checkout or (part.format == "spreadsheet" and not only_workbooks)
        if formats.named_format(part.location) is None and _is_binary(part):
            log.note_file(_BINARY, part.label)
            continue
        error = _error_on_trial(part, options) if may_fail else None
        if error is None:
            kept.append(part)
            continue
        # If nothing can be read, a table's error is the one that lists its columns.
        errors.insert(0 if part.format in formats.TABLE_FORMATS else len(errors), error)
        as_source = replace(part, format="text", unit=options.unit or "file")
        if part.format == "json" and not options.format and not _error_on_trial(as_source, options):
            log.note_file(_JSON_AS_SOURCE, part.label)
            kept.append(as_source)
        else:
            log.note_file(_UNREADABLE, part.label)
    if errors and not kept:
        raise errors[0]
    return _without_descriptions(kept, log)


def has_code(locations: list[str]) -> bool:
    """Whether there are programs among these files, and not just texts such as news.pl."""
    in_a_language = _named_for_languages(locations)
    programs = (name for name in locations if formats.suffix(name) in formats.PROGRAM_SUFFIXES)
    return any(name not in in_a_language for name in programs)


def with_language_suffixes(parts: list[FilePart], options: Options, log: ReadLog) -> list[FilePart]:
    """Read train.cs as lines of Czech beside train.de, or if the corpus is parallel."""
    if options.unit:
        return parts
    in_a_language = _named_for_languages([part.location for part in parts])
    settled, in_doubt = [], []
    for part in parts:
        if formats.suffix(part.location) in formats.LANGUAGE_CODES:
            if options.parallel or part.location in in_a_language:
                part = replace(part, format=options.format, unit="line")
            else:
                in_doubt.append(part)
        settled.append(part)
    if len(in_doubt) == sum(part.unit == "file" for part in settled):  # no other source code
        for part in in_doubt:
            log.note_file(_MAYBE_A_LANGUAGE, part.label)
    return settled


def _named_for_languages(locations: list[str]) -> set[str]:
    """Files such as train.cs that share their stem with one such as train.de."""
    by_stem = defaultdict(list)
    for location in locations:
        by_stem[formats.file_name(location).stem].append(location)
    found = set()
    for siblings in by_stem.values():
        unknown = (formats.suffix(name) for name in siblings if not formats.named_format(name))
        if any(re.fullmatch("[a-z]{2,3}", suffix) for suffix in unknown):
            found |= {name for name in siblings if formats.suffix(name) in formats.LANGUAGE_CODES}
    return found


def _is_binary(part: FilePart) -> bool:
    if part.once:
        return False
    try:
        head = streams.head(part.location, part.label)
    except ToklabError:
        return False  # reading it will name the cause
    return not head.startswith(MAGIC) and formats.why_not_text(head) is not None


def _error_on_trial(part: FilePart, options: Options) -> ToklabError | None:
    if part.once:
        return None
    try:
        for _ in islice(Pass([part], options), _TRIED_DOCUMENTS):
            pass
    except ToklabError as error:
        return error
    return None


def _without_descriptions(parts: list[FilePart], log: ReadLog) -> list[FilePart]:
    """A data set's README and licence are not its text. Those of code or of a manual are."""
    descriptions = [part for part in parts if _describes_data(part)]
    rest = [part for part in parts if not _describes_data(part)]
    locations = [part.location for part in rest]
    texts = _named_for_languages(locations)
    if not rest or any(formats.named_format(n) == "text" and n not in texts for n in locations):
        return parts
    for part in descriptions:
        log.note_file(_DESCRIPTIONS, part.label)
    return rest


def _describes_data(part: FilePart) -> bool:
    return _ABOUT_THE_DATA.fullmatch(formats.file_name(part.location).name) is not None
