"""The way to transformers, which is slow to import and so is imported only on use.

Every name of transformers that is private or undocumented is reached from here and nowhere else.
tests/tokenizer/saving/test_transformers_api.py holds what toklab expects of each.
"""

import logging
import os
import shutil
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

from toklab.core.cache import cached
from toklab.core.errors import ToklabError
from toklab.tokenizer.settings import Settings

_CHAT = "utils.chat_template_utils"
_AUTO = "models.auto.tokenization_auto"
_SCANNER, _SCAN = "transformers.utils.import_utils", "create_import_structure_from_path"
_CLASS_DEFAULTS = ("model_input_names", "padding_side")

_importing = threading.Lock()
_without_torch = threading.Event()


def import_lightly() -> None:
    """Have transformers import in a fraction of the time: without PyTorch, and without reading the
    source of all its models again.

    It holds for the whole process, so only one that runs no model may ask for it.
    """
    _without_torch.set()
    sys.meta_path.insert(0, _ScannerLoader)


class _ScannerLoader(SourceFileLoader):
    """Loads the module that lists what the models export, and keeps that list in the disk cache."""

    @classmethod
    def find_spec(cls, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _SCANNER else None
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        spec.loader = cls(name, spec.loader.path)
        return spec

    def exec_module(self, module: Any) -> None:
        super().exec_module(module)
        if scan := getattr(module, _SCAN, None):
            models = Path(self.path).parents[1] / "models"

            @cache
            def of_models() -> Any:
                source = _stamps(models) + _stamps(Path(self.path).parent)
                return cached("transformers-models", source, lambda: scan(str(models)))

            whole = (models, models / "__init__.py")
            setattr(module, _SCAN, lambda path: of_models() if Path(path) in whole else scan(path))


def _stamps(folder: Path | str) -> str:
    """Text that changes if a source file under `folder` does."""
    stamps = []
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            stamps.append(f"{entry.path} {entry.stat().st_size} {entry.stat().st_mtime_ns}")
        elif entry.name != "__pycache__" and entry.is_dir():
            stamps.append(_stamps(entry.path))
    return "\n".join(stamps)


def _import() -> None:
    with _importing:
        if not _without_torch.is_set() or sys.modules.keys() & {"torch", "transformers"}:
            import_module("transformers")
            return
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import_module("transformers").is_torch_available()  # it remembers the answer
        finally:
            del sys.modules["torch"]


def transformers() -> Any:
    """The package, without its advice to install PyTorch, which toklab's main jobs never need."""

    def relevant(record: logging.LogRecord) -> bool:
        return "PyTorch was not found" not in record.getMessage()

    logger = logging.getLogger("transformers")
    logger.addFilter(relevant)
    try:
        _import()
    finally:
        logger.removeFilter(relevant)
    # It swaps itself for a lazy module, and a thread that waited for the import gets the old one.
    return sys.modules["transformers"]


def import_beside() -> None:
    """Start to import what a save needs, on a thread that runs while kernels or libraries do."""

    def work() -> None:
        with suppress(Exception):  # the save imports it again, and reports the error
            transformers().AutoTokenizer  # noqa: B018

    if "transformers" not in sys.modules:
        threading.Thread(target=work, name="toklab-import").start()


def model_class(settings: Settings) -> Any:
    """The tokenizer class that the files name or their model implies, if transformers has it."""
    if not (settings.class_name or settings.model_type):
        return None
    by_model_type = _internal(_AUTO, "TOKENIZER_MAPPING_NAMES")
    name = settings.class_name or by_model_type.get(settings.model_type) or ""
    if not name.endswith(("Tokenizer", "TokenizerFast")):
        return None
    with suppress(ImportError):  # a class that needs a package which is not here
        return _internal(_AUTO, "tokenizer_class_from_name")(name)
    return None


def is_model_class(found: Any) -> bool:
    """Whether this class reads tokenizer.json, and is a model's own and not the generic one."""
    generic = transformers().PreTrainedTokenizerFast
    return isinstance(found, type) and issubclass(found, generic) and found is not generic


def class_defaults(settings: Settings) -> dict[str, Any]:
    """What the files leave to their class, such as BERT's type ids and Llama's left padding.

    A save that names the generic class has to write these out.
    """
    with suppress(ImportError, AttributeError):  # a class that needs a package which is not here
        if own := model_class(settings):
            generic = transformers().PreTrainedTokenizerFast
            values = {key: getattr(own, key) for key in _CLASS_DEFAULTS}
            return {key: value for key, value in values.items() if value != getattr(generic, key)}
    return {}


def forget_copied_code(opened: Any) -> None:
    """Remove the copy that transformers keeps of the code in a temporary folder that it opened."""
    package = type(opened).__module__.split(".")[:2]
    if package[0] == "transformers_modules" and "tmp" in package[-1]:
        shutil.rmtree(Path(_internal("utils", "HF_MODULES_CACHE"), *package), ignore_errors=True)


def compile_chat_template(source: str) -> Any:
    """A Jinja template in transformers' own environment, with its filters and its tags."""
    return _original_compiler()(source)


def replace_template_compiler(compile_template: Callable[[str], Any]) -> None:
    """Have `render_chat_template` compile with this function, for the rest of this process."""
    _original_compiler()  # remembered before it is replaced
    module: Any = import_module(f"transformers.{_CHAT}")
    module._compile_jinja_template = compile_template


def render_chat_template(**arguments: Any) -> Any:
    """The renderer behind `apply_chat_template`. It returns the texts and the generated spans."""
    return _internal(_CHAT, "render_jinja_template")(**arguments)


@cache
def _original_compiler() -> Any:
    return _internal(_CHAT, "_compile_jinja_template")


def _internal(module: str, name: str) -> Any:
    version = transformers().__version__
    try:
        return getattr(import_module(f"transformers.{module}"), name)
    except (ImportError, AttributeError) as error:
        raise ToklabError(
            f"transformers {version} has no {module}.{name}, which toklab relies on. Upgrade "
            "toklab, or install an earlier transformers."
        ) from error
