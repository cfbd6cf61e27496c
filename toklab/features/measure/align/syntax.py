"""The leaves of a source file's syntax tree, by tree-sitter. Its grammars download nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from toklab.core.errors import ToklabError

CATEGORIES = ("identifier", "keyword", "operator", "punctuation", "literal", "comment")


class Grammar(NamedTuple):
    package: str
    suffixes: tuple[str, ...]
    function: str = "language"


GRAMMARS = {
    "C": Grammar("tree_sitter_c", (".c", ".h")),
    "C++": Grammar("tree_sitter_cpp", (".cpp", ".cc", ".cxx", ".hpp", ".hh")),
    "C#": Grammar("tree_sitter_c_sharp", (".cs",)),
    "Go": Grammar("tree_sitter_go", (".go",)),
    "Java": Grammar("tree_sitter_java", (".java",)),
    "JavaScript": Grammar("tree_sitter_javascript", (".js", ".mjs", ".cjs", ".jsx")),
    "Python": Grammar("tree_sitter_python", (".py", ".pyi")),
    "Ruby": Grammar("tree_sitter_ruby", (".rb",)),
    "Rust": Grammar("tree_sitter_rust", (".rs",)),
    "TypeScript": Grammar("tree_sitter_typescript", (".ts", ".mts"), "language_typescript"),
    "TSX": Grammar("tree_sitter_typescript", (".tsx",), "language_tsx"),
}

# A lexer reads each of these as one token, though the grammars give them children.
_QUOTED = frozenset(
    {
        "char_literal",
        "character_literal",
        "heredoc_body",
        "interpolated_string_expression",
        "interpreted_string_literal",
        "raw_string_literal",
        "regex",
        "string",
        "string_literal",
        "template_string",
    }
)
_LITERALS = ("integer", "float", "number", "literal", "symbol", "system_lib_string", "jsx_text")
_NAMES = ("identifier", "constant", "variable")
_PUNCTUATION = frozenset("()[]{},;:.")


class Leaf(NamedTuple):
    start: int  # in code points
    end: int
    category: str


@dataclass(frozen=True)
class Source:
    text: str
    leaves: list[Leaf]
    has_errors: bool


def is_installed() -> bool:
    packages = {"tree_sitter", *(grammar.package for grammar in GRAMMARS.values())}
    return all(map(find_spec, packages))


def parse(text: str, language: str) -> Source:
    data = text.encode()
    from_bytes = _offsets(data)
    root = _parser_maker(language)().parse(data).root_node
    leaves = []
    for node in _leaves(root):
        start, end = from_bytes[node.start_byte], from_bytes[node.end_byte]
        covered = text[start:end]
        if core := covered.strip():
            start = end - len(covered.lstrip())
            leaves.append(Leaf(start, start + len(core), _category(node, core)))
    return Source(text, leaves, root.has_error)


@cache
def _parser_maker(language: str) -> Any:
    """A function that makes a parser. Threads cannot share one."""
    grammar = GRAMMARS[language]
    try:
        tree_sitter = import_module("tree_sitter")
        pointer = getattr(import_module(grammar.package), grammar.function)()
    except ImportError as error:
        raise ToklabError(
            f"Parsing {language} needs tree-sitter, which is not installed. In toklab's folder, "
            "run: pip install '.[code]'"
        ) from error
    compiled = tree_sitter.Language(pointer)
    return lambda: tree_sitter.Parser(compiled)


def _offsets(data: bytes) -> list[int]:
    """For each offset in UTF-8 `data`, the offset in code points."""
    starts_character = (np.frombuffer(data, np.uint8) & 0xC0) != 0x80
    return [0, *np.cumsum(starts_character).tolist()]


def _leaves(root: Any) -> Iterator[Any]:
    stack = [root]
    while stack:
        node = stack.pop()
        if node.type == "line_continuation":
            continue
        if node.child_count == 0 or _is_quoted(node) or node.type.endswith("comment"):
            yield node
        else:
            stack += reversed(node.children)


def _is_quoted(node: Any) -> bool:
    return node.is_named and node.type in _QUOTED  # TypeScript's keyword `string` has no name


def _category(node: Any, text: str) -> str:
    if node.type.endswith("comment"):
        return "comment"
    if node.is_named and node.type.endswith(_NAMES):
        return "identifier"
    if text.lstrip("#@").isidentifier():
        return "keyword"
    if _is_quoted(node) or (node.is_named and node.type.endswith(_LITERALS)):
        return "literal"
    return "punctuation" if text in _PUNCTUATION else "operator"
