"""Save in a chosen format: the folder for transformers, or any format that has a writer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.files import new_file
from toklab.core.findings import Finding
from toklab.tokenizer.formats.format import Format, Writer
from toklab.tokenizer.formats.registry import FORMATS
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.saving.model_class import frame_arguments
from toklab.tokenizer.saving.reopening import check_reopened
from toklab.tokenizer.saving.save import Saved, announce, new_save, save, write_verified

DEFAULT = "transformers"


def format_for(path: Path, name: str | None) -> Format | None:
    """The format with this name, or else that of the path's ending. None is the default one."""
    writable = {each.writer.name: each for each in FORMATS if each.writer}
    implied = next((n for n, each in writable.items() if _is_file_of(each, path)), None)
    if name is not None and name not in (DEFAULT, *writable):
        raise unknown_choice("format", name, [DEFAULT, *writable])
    if implied and name not in (None, implied):
        raise ToklabError(
            f"{path.name} is named like a {implied} file, and the format is {name}. Change one."
        )
    return writable.get(name or implied or DEFAULT)


def export(parts: Parts, path: Path, name: str | None, *, overwrite: bool) -> Saved:
    """A path with the format's ending is one file. Any other is a folder with that file in it."""
    kind = format_for(path, name)
    if kind is None or kind.writer is None:
        return save(parts, path, overwrite=overwrite)
    write = _as_file if _is_file_of(kind, path) else _as_folder
    return Saved(path, write(parts, kind, kind.writer, path, overwrite))


def _is_file_of(kind: Format, path: Path) -> bool:
    return path.suffix.lower() in kind.suffixes and not path.is_dir()


def _as_file(
    parts: Parts, kind: Format, writer: Writer, file: Path, overwrite: bool
) -> tuple[Finding, ...]:
    if not writer.stands_alone:
        raise ToklabError(
            f"A {file.suffix} file alone lacks the pattern and the special tokens. Name a folder, "
            f"with the format {writer.name}."
        )
    if overwrite and file.is_file() and writer.holds_weights(file):
        raise ToklabError(
            f"{file} holds a model's weights, and would be replaced by a vocabulary alone. Choose "
            "another name."
        )
    with new_file(file, overwrite=overwrite) as stream, refusing(parts, writer.name):
        draft = Path(stream.name)
        findings = check_reopened(parts.engine, kind, draft, writer.write(parts, draft))
    if parts.settings.chat_templates and not writer.holds_templates:
        message = f"{file.name} cannot hold the chat template. To keep it, save to a folder."
        findings.append(Finding("template-left-out", "warning", message))
    announce(findings)
    return tuple(findings)


def _as_folder(
    parts: Parts, kind: Format, writer: Writer, folder: Path, overwrite: bool
) -> tuple[Finding, ...]:
    # Only tokenizer.json holds the BOS and EOS to add. Other formats look for them in the config.
    frame = {key: True for key, is_added in frame_arguments(parts).items() if is_added}
    settings = replace(parts.settings, passed_on={**parts.settings.passed_on, **frame})
    with new_save(folder, overwrite) as (draft, there):
        verified = write_verified(replace(parts, settings=settings), draft, there)
        file = draft / writer.filename
        with refusing(parts, writer.name):
            findings = check_reopened(parts.engine, kind, file, writer.write(parts, file))
    announce(findings)
    return *verified, *findings


@contextmanager
def refusing(parts: Parts, name: str) -> Iterator[None]:
    """Make a sentence of a writer's reason."""
    try:
        yield
    except ToklabError as error:
        raise ToklabError(
            f"{parts.origin.name} was not saved as {name}, because {str(error).rstrip('.')}. The "
            f"format {DEFAULT} holds any tokenizer."
        ) from error
