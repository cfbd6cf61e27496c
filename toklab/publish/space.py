"""The app as a folder that a Hugging Face Space, or any server, can run."""

import shutil
import sys
from copy import copy
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

import toklab
from toklab.core.errors import ToklabError
from toklab.core.files import new_folder, read_text
from toklab.publish.upload import Destination, Plan
from toklab.tokenizer.loading import catalogue

_DISTRIBUTION = "tokenizer-lab"
_PACKAGE = Path(toklab.__file__).resolve().parent
_TEMPLATES = Path(__file__).parent / "templates"
_HEADER = "# Written by `toklab space`."
_TOP_FILES = ("README.md", "requirements.txt", "app.py", "LICENSE")
_PRELOADED = "tokenizer.json,tokenizer_config.json"  # without names, the weights would come too


def write_space(folder: Path, *, overwrite: bool = False) -> None:
    """Front matter, pinned requirements, `app.py`, the licence and the package."""
    target = folder.resolve()
    if target == _PACKAGE.parent or target.is_relative_to(_PACKAGE):
        raise ToklabError(f"{folder} holds toklab itself. Write the Space into another folder.")
    try:
        distribution = metadata.distribution(_DISTRIBUTION)
        pins = list(map(_pinned, _needed(distribution)))
    except metadata.PackageNotFoundError as error:
        raise ToklabError(
            f"{error.name} is not installed here, so the Space's requirements cannot be pinned. "
            "Run `pip install .` in a clone of toklab first."
        ) from error
    front_page = (_TEMPLATES / "space.md").read_text(encoding="utf-8")
    texts = {
        "README.md": front_page.format(
            gradio=metadata.version("gradio"),
            python=f"{sys.version_info.major}.{sys.version_info.minor}",
            toklab=toklab.__version__,
            preload="\n".join(f"  - {repo} {_PRELOADED}" for repo in _opening_repos()),
        ),
        "requirements.txt": "\n".join([_HEADER, *pins, ""]),
        "app.py": 'from toklab.app import launch\n\nif __name__ == "__main__":\n    launch()\n',
        "LICENSE": distribution.read_text("licenses/LICENSE"),
    }
    with new_folder(folder, overwrite=overwrite) as draft:
        for name, text in texts.items():
            if text:
                (draft / name).write_text(text, encoding="utf-8", newline="\n")
        for name, path in _package_files(_PACKAGE).items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, draft / name)


def is_space(folder: Path) -> bool:
    """Whether `write_space` made this folder."""
    requirements = folder / "requirements.txt"
    return requirements.is_file() and _HEADER.encode() in requirements.read_bytes()


def push_space(folder: Path, repo_id: str, *, private: bool, overwrite: bool) -> tuple[str, Plan]:
    """Upload the Space's own files, and return its address and what was done.

    Whatever else lies in the folder, a `.env` for one, stays behind.
    """
    files = {name: folder / name for name in _TOP_FILES if (folder / name).is_file()}
    files |= _package_files(folder / "toklab")
    try:
        destination = Destination(repo_id, "space", None)
        plan = destination.plan(files, lambda path: path.startswith("toklab/"), private)
        card = read_text(files["README.md"]) if "README.md" in files else None
        message = f"Deploy toklab {toklab.__version__}"
        return destination.commit(plan, card=card, message=message, overwrite=overwrite), plan
    except ToklabError as error:
        raise ToklabError(error, f" The Space stays saved in {folder}.") from None


def _package_files(package: Path) -> dict[str, Path]:
    found = {path.relative_to(package): path for path in sorted(package.rglob("*"))}
    return {
        f"toklab/{name.as_posix()}": path
        for name, path in found.items()
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }


def _opening_repos() -> list[str]:
    """The Hub repos of the tokenizers that the page opens with. OpenAI's come from elsewhere."""
    entries = map(catalogue.find, catalogue.opening_names())
    return [entry.source for entry in entries if entry and ":" not in entry.source]


def _needed(distribution: metadata.Distribution) -> list[Requirement]:
    return [Requirement(line) for line in distribution.requires or () if "extra ==" not in line]


def _pinned(requirement: Requirement) -> str:
    """The version installed here, or the newest that Gradio's extras allow.

    Spaces install those extras beside the requirements, and a pin above their cap fails the build.
    """
    if requirement.marker and not requirement.marker.evaluate():
        return str(requirement)  # it is for another platform, so no version was tried here
    version = Version(Version(metadata.version(requirement.name)).public)
    for other in map(Requirement, metadata.requires("gradio") or ()):
        if other.name == requirement.name:
            caps = [
                Version(clause.version) for clause in other.specifier if clause.operator == "<="
            ]
            version = min([version, *caps])
    pinned = copy(requirement)
    pinned.specifier = SpecifierSet(f"=={version}")
    if requirement.name == "gradio":
        pinned.extras = {"oauth"}
    return str(pinned)
