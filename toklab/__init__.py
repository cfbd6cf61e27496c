"""Compare, debug, train and publish tokenizers.

The names in `__all__` and the module `toklab.widgets` are the public API; every other module is
private. Each name is imported on first use, so `import toklab` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from toklab.analysis.audit import audit
    from toklab.analysis.boundaries import show
    from toklab.analysis.chat import chat
    from toklab.analysis.comparison import compare
    from toklab.analysis.overlap import overlap
    from toklab.analysis.report import report
    from toklab.analysis.special import special_tokens
    from toklab.backends.sources import load
    from toklab.backends.tokenizer import Tokenizer
    from toklab.corpus import read_corpus, samples, udhr
    from toklab.errors import ToklabError, ToklabWarning
    from toklab.findings import Finding
    from toklab.stored import load_result
    from toklab.tokens import Token, TokenRange
    from toklab.workshop.changes import diff
    from toklab.workshop.coverage import coverage
    from toklab.workshop.embeddings import resize_embeddings
    from toklab.workshop.extending import extend
    from toklab.workshop.lab import load_lab
    from toklab.workshop.merging import merge
    from toklab.workshop.training import train

_HOMES = {
    "Finding": "findings",
    "Token": "tokens",
    "TokenRange": "tokens",
    "Tokenizer": "backends.tokenizer",
    "ToklabError": "errors",
    "ToklabWarning": "errors",
    "audit": "analysis.audit",
    "chat": "analysis.chat",
    "compare": "analysis.comparison",
    "coverage": "workshop.coverage",
    "diff": "workshop.changes",
    "extend": "workshop.extending",
    "load": "backends.sources",
    "load_lab": "workshop.lab",
    "load_result": "stored",
    "merge": "workshop.merging",
    "overlap": "analysis.overlap",
    "read_corpus": "corpus",
    "report": "analysis.report",
    "resize_embeddings": "workshop.embeddings",
    "samples": "corpus",
    "show": "analysis.boundaries",
    "special_tokens": "analysis.special",
    "train": "workshop.training",
    "udhr": "corpus",
}

__all__ = [
    "Finding", "Token", "TokenRange", "Tokenizer", "ToklabError", "ToklabWarning", "audit", "chat",
    "compare", "coverage", "diff", "extend", "load", "load_lab", "load_result", "merge", "overlap",
    "read_corpus", "report", "resize_embeddings", "samples", "show", "special_tokens", "train",
    "udhr",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name == "widgets":
        return import_module("toklab.widgets")
    if name not in _HOMES:
        raise AttributeError(f"module 'toklab' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"toklab.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "widgets"]
