"""Turn uploaded files, or a zip of them, into a tokenizer; and look into an uploaded table."""

import shutil
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path, PurePosixPath

from toklab.app.server.visitors.limits import MB, Limits
from toklab.app.server.visitors.visitor import Visitor
from toklab.core.errors import ToklabError
from toklab.core.messages import Message, Option
from toklab.core.progress import Advance
from toklab.core.tokens import parse_range
from toklab.corpus import Corpus
from toklab.corpus.preview import Columns, columns_of
from toklab.tokenizer.internals import engine_of, origin_of, settings_of
from toklab.tokenizer.loading import catalogue, layouts
from toklab.tokenizer.loading.sources import LoadRequest
from toklab.tokenizer.tokenizer import Tokenizer

_MAX_MEMBERS = 1_000


def add_upload(visitor: Visitor, files: list[Path], pattern: str = "", special: str = "") -> str:
    """Keep the tokenizer that `files` make up, and return its name."""
    if not files:
        raise ToklabError("No file arrived. Upload a tokenizer's files, or a zip of its folder.")
    visitor.workspace.load_rate.charge()
    folder = visitor.new_folder(private=True)
    try:
        for file in files:
            if file.suffix.lower() == ".zip":
                _unpack(file, folder, visitor.limits)
            else:
                shutil.copyfile(file, folder / file.name)
        content = list(folder.iterdir())
        alone = len(content) == 1 and content[0].is_file()
        request = LoadRequest(
            content[0] if alone else folder,
            pattern=pattern.strip() or None,
            special_tokens=[parse_range(text) for text in special.split()] or None,
            access=visitor.workspace.store.access_for_uploads(),
        )
        loaded = visitor.workspace.store.untrusted(request)
        history = (f"Loaded from {', '.join(file.name for file in files)}.",)
        origin = replace(origin_of(loaded), source=None, history=history)  # no path of the server's
        tokenizer = Tokenizer(engine_of(loaded), settings_of(loaded), origin)
        return visitor.keep(tokenizer, _name(files, tokenizer, visitor.own))
    except ToklabError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise ToklabError(*_without(folder, error)) from error


def table_columns(corpus: Corpus, progress: Advance | None = None) -> Columns:
    """`columns_of` for a child process, which is given `progress` and need not import Gradio."""
    return columns_of(corpus)


def _without(folder: Path, error: ToklabError) -> list[str | Option]:
    """The parts of the error's message, without the server's path."""
    return [
        part.replace(f"{folder}/", "").replace(str(folder), "the upload")
        if isinstance(part, str)
        else part
        for part in Message(error).parts
    ]


def _name(files: list[Path], tokenizer: Tokenizer, taken: list[str]) -> str:
    """A file's own name if that says anything, or else what kind of tokenizer it holds."""
    usual = {Path(name).stem for name in (*layouts.standard_names(), *layouts.side_files())}
    file = files[0]
    if len(files) == 1 and file.stem.lower() not in usual:
        return file.name if catalogue.find(file.stem) else file.stem  # `qwen` is the Hub's
    kind = tokenizer.model if tokenizer.family == "Hugging Face" else tokenizer.family
    size = tokenizer.vocab_size
    name = f"{kind} {size // 1000}k" if size >= 1000 else f"{kind} {size}"
    return f"{name} {engine_of(tokenizer).fingerprint[:4]}" if name in taken else name


def _unpack(archive: Path, folder: Path, limits: Limits) -> None:
    """Write the tokenizer files of the topmost folder that has any. Member paths are not used."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = _wanted(opened.infolist())
            if not 0 < len(members) <= _MAX_MEMBERS:
                raise ToklabError(
                    f"{archive.name} holds {len(members):,} files that could be a tokenizer's. "
                    "Zip one folder, with its tokenizer.json or vocabulary."
                )
            # A member never yields more than its stated size, so that can be checked up front.
            limits.check("upload_mb", sum(member.file_size for member in members.values()) / MB)
            for name, member in members.items():
                (folder / name).parent.mkdir(exist_ok=True)
                with opened.open(member) as packed, (folder / name).open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError, ValueError) as error:
        raise ToklabError(f"{archive.name} cannot be unpacked: {error}. Zip it again.") from error


def _wanted(members: list[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    paths = {
        path: member
        for member in members
        if (path := PurePosixPath(member.filename.replace("\\", "/"))).suffix.lower()
        in layouts.suffixes()
        and not (member.is_dir() or path.name.startswith(".") or ":" in path.name)
        and member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    }
    if not paths:
        return {}
    top = min(paths, key=lambda path: (path.name != "tokenizer.json", len(path.parts))).parent
    kept = (top, top / "additional_chat_templates")
    return {str(p.relative_to(top)): member for p, member in paths.items() if p.parent in kept}
