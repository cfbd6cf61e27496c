"""From a name, a path or an address to the tokenizer that is there."""

import os
from dataclasses import replace
from pathlib import Path

from toklab.core.errors import ToklabError
from toklab.tokenizer.formats.format import Opened
from toklab.tokenizer.formats.tiktoken.engine import ByteEngine
from toklab.tokenizer.internals import engine_of, origin_of, settings_of
from toklab.tokenizer.loading import addresses, catalogue, folders, layouts
from toklab.tokenizer.loading.addresses import Address
from toklab.tokenizer.settings import Access, Origin, Settings
from toklab.tokenizer.tokenizer import Tokenizer

_MAX_ADAPTERS = 3  # an adapter may be trained on another, and two may name each other


def is_path(text: str, access: Access) -> bool:
    # Unlike Path.exists, this does not raise on a name that is too long.
    exists = os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111
    return access.local_files and bool(text.strip()) and exists


def open_text(source: str, pattern: str | None, access: Access, depth: int = 0) -> Tokenizer:
    """In order: `bytes`, a path, a prefix, an OpenAI name, a name in the catalogue, the Hub."""
    text = source.strip()
    if text != "bytes" and is_path(source, access):
        return open_local(source, pattern, access, depth)
    if opened := _built_in(text, access):
        origin = Origin(source, source=text, history=(f"Loaded from {text}.",))
        return Tokenizer(opened.engine, opened.settings, origin)

    name, at, revision = text.partition("@")
    is_bare = "/" not in name and ":" not in name
    entry = catalogue.find(name) if is_bare else None
    if entry and at and addresses.parse(entry.source + at + revision) is None:
        raise ToklabError(f"{name} is {entry.source}, which has no revision {revision!r}.")
    if entry and ":" in entry.source:
        return open_text(entry.source, pattern, access).with_name(source)
    if is_bare and entry is None:
        catalogue.check_published(name)

    address = addresses.parse(entry.source + at + revision if entry else text)
    try:
        if address is None or _is_missing_file(text, address, access):
            raise _unknown_source(source, access)
        return _open_repo(address, pattern, access, depth).with_name(source)
    except ToklabError as error:
        near = catalogue.nearest(name) if is_bare and entry is None else None
        if near is None:
            raise
        raise ToklabError(
            f"{name} is no name in the catalogue. Did you mean {near!r}? As a Hub id: ", error
        ) from error


def open_local(given: str, pattern: str | None, access: Access, depth: int = 0) -> Tokenizer:
    path = Path(given).expanduser().absolute()
    if not os.path.exists(path):  # noqa: PTH110
        raise ToklabError(f"{given} does not exist. Check the path.")
    path = folders.tokenizer_path(path)
    if base := folders.base_model(path):
        return _open_base(base, given, pattern, access, depth)
    opened = folders.open_path(path, pattern)
    return _tokenizer(opened, given, opened.history or (f"Loaded from {path.name}.",))


def _tokenizer(
    opened: Opened, source: str, history: tuple[str, ...], commit: str | None = None
) -> Tokenizer:
    origin = Origin(
        name=source,
        source=source,
        revision=commit,
        folder=opened.folder,
        model_rows=opened.model_rows,
        history=history,
        template_replaced=opened.template_replaced,
    )
    return Tokenizer(opened.engine, opened.settings, origin)


def _built_in(text: str, access: Access) -> Opened | None:
    """A tokenizer that a prefix names, or one of OpenAI's names; None for any other text."""
    prefix, colon, rest = text.partition(":")
    if text == "bytes":
        return Opened(ByteEngine(), Settings())
    if colon and prefix == "tokenmonster":
        from toklab.tokenizer.loading.tokenmonster import named_file

        return folders.open_path(named_file(rest, access))
    if colon and prefix == "ollama":
        from toklab.tokenizer.loading.ollama import open_model

        return open_model(rest, access)
    is_prefixed = bool(colon) and prefix == "tiktoken"
    # Bare `gpt2` is the Hub repo, which has the same ids.
    if is_prefixed or not ("/" in text or "@" in text or text == "gpt2"):
        from toklab.tokenizer.formats.tiktoken import openai

        if is_prefixed or openai.encoding_name(text):
            engine = openai.named_engine(rest if is_prefixed else text)
            return Opened(engine, openai.usual_settings(engine))
    return None


def _is_missing_file(text: str, address: Address, access: Access) -> bool:
    """Whether text that could be a Hub id is more likely a path with a slip in it."""
    if not access.local_files or text != str(address):
        return False
    if address.path:
        return is_path(address.repo.partition("/")[0], access)
    return text.endswith(tuple(layouts.suffixes()))


def _unknown_source(source: str, access: Access) -> ToklabError:
    local = "an existing file or folder, " if access.local_files else ""
    ollama = "ollama:NAME, " if access.local_files else ""
    return ToklabError(
        f"{source!r} is not {local}a Hub id (org/name) or address, a name such as qwen3, "
        f"tiktoken:NAME, tokenmonster:NAME, {ollama}or bytes. Check the spelling."
    )


def _open_repo(address: Address, pattern: str | None, access: Access, depth: int) -> Tokenizer:
    from toklab.tokenizer.loading.repos import download

    path, found, commit = download(address, access)
    if base := folders.base_model(path):
        # A stranger's file never gets to name a path on this machine.
        return _open_base(base, found.place, pattern, replace(access, local_files=False), depth)
    place = found.place if path.is_dir() else found.place.rpartition("/")[0]
    opened = folders.open_path(path, pattern, place)
    history = (*opened.history, f"Loaded from {found.place} at revision {commit[:7]}.")
    return _tokenizer(opened, str(address), history, commit)


def _open_base(
    base: str, adapter: str, pattern: str | None, access: Access, depth: int
) -> Tokenizer:
    if depth == _MAX_ADAPTERS:
        raise ToklabError("These adapters name only each other. Load their base model.")
    try:
        tok = open_text(base, pattern, access, depth + 1)
    except ToklabError as error:
        raise ToklabError(f"{adapter} is an adapter for {base}. ", error) from error
    origin = origin_of(tok)
    history = (*origin.history, f"That is the base model of the adapter {adapter}.")
    origin = replace(origin, name=adapter, history=history)
    return Tokenizer(engine_of(tok), settings_of(tok), origin)
