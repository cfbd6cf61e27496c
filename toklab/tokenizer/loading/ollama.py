"""Open the tokenizer of `ollama:NAME` from the local Ollama store. No server is asked."""

import os
import re
import shutil
from pathlib import Path

from toklab.core.errors import ToklabError
from toklab.core.files import read_json, scratch_folder
from toklab.tokenizer.formats.format import Opened
from toklab.tokenizer.loading import folders, layouts
from toklab.tokenizer.settings import Access

_NAME = re.compile(r"(?P<model>\w[\w.-]*(?:/\w[\w.-]*){0,2})(?::(?P<tag>\w[\w.-]*))?", re.ASCII)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_DEFAULT_PARTS = ("registry.ollama.ai", "library")  # a name may leave out its host and owner
_WEIGHTS = "application/vnd.ollama.image.model"
_SERVICE_STORE = Path("/usr/share/ollama/.ollama/models")  # of the Linux installer


def open_model(name: str, access: Access) -> Opened:
    if not access.local_files:
        raise ToklabError(
            f"ollama:{name} would be read from this server's disk, which is closed. Give the Hub "
            "id of a GGUF repo."
        )
    parsed = _NAME.fullmatch(name)
    if parsed is None:
        raise ToklabError(f"{name!r} is not the name of an Ollama model, such as qwen3:8b.")
    parts = parsed["model"].split("/")
    wanted = "/".join([*_DEFAULT_PARTS[: 3 - len(parts)], *parts, parsed["tag"] or "latest"])
    manifests = {
        file.relative_to(store / "manifests").as_posix(): (store, file)
        for store in _stores()
        for file in sorted(store.glob("manifests/*/*/*/*"))
    }
    for listed, (store, file) in manifests.items():
        if listed.lower() == wanted.lower():
            return _open(name, store, file)
    names = layouts.some(list(map(_short_name, manifests)))
    held = f"It has {names}." if manifests else "It is empty."
    raise ToklabError(
        f"Ollama's store in {_stores()[0]} has no model {name}. {held} Run `ollama pull {name}`, "
        "or set OLLAMA_MODELS if the store is elsewhere."
    )


def _stores() -> list[Path]:
    if chosen := os.environ.get("OLLAMA_MODELS"):
        return [Path(chosen).expanduser()]
    stores = [Path.home() / ".ollama" / "models", _SERVICE_STORE]
    return [store for store in stores if os.access(store, os.R_OK)] or stores[:1]


def _short_name(manifest: str) -> str:
    model, _, tag = manifest.rpartition("/")
    for part in _DEFAULT_PARTS:
        model = model.removeprefix(f"{part}/")
    return f"{model}:{tag}"


def _open(name: str, store: Path, manifest: Path) -> Opened:
    """A GGUF model is one layer. A safetensors model has a layer for each file, by its name."""
    try:
        layers = read_json(manifest)["layers"] or ()
        layers = [layer for layer in layers if _DIGEST.fullmatch(layer["digest"])]
        weights = [layer["digest"] for layer in layers if layer["mediaType"] == _WEIGHTS]
        named = {str(layer["name"]): layer["digest"] for layer in layers if "name" in layer}
    except (KeyError, TypeError, ToklabError) as error:
        raise ToklabError(f"{manifest} is damaged. Run `ollama pull {name}`.") from error

    def blob(digest: str) -> Path:
        file = store / "blobs" / digest.replace(":", "-")
        if not file.is_file():
            raise ToklabError(f"Files of ollama:{name} are missing. Run `ollama pull {name}`.")
        return file

    if weights:
        return folders.open_path(blob(weights[0]))
    if not named:
        raise ToklabError(
            f"ollama:{name} has no files on this machine, as is usual for a cloud model. Load its "
            "Hub repo instead."
        )
    place = f"ollama:{name}"
    folder = layouts.tokenizer_folder(list(named), place)
    with scratch_folder() as copy:
        for file in layouts.needed_files(layouts.inside(folder, named), place):
            (copy / file).parent.mkdir(exist_ok=True)
            shutil.copyfile(blob(named[f"{folder}/{file}" if folder else file]), copy / file)
        return folders.open_path(copy, place=place)._replace(folder=None)
