"""Decide what git ignores, one file or folder at a time, on the way down from the top.

pathspec translates the patterns. Its own matching is for one flat list of them, and goes wrong
where a nested .gitignore takes back a rule from above.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from toklab.corpus.readers.streams import read_errors


class Rule(NamedTuple):
    folder: str  # of its .gitignore: absolute, and ending in a separator
    pattern: Any
    only_folders: bool
    anchored: bool  # it has a slash, so it describes a path from `folder`, and not just a name


def rules_above(folder: Path) -> list[Rule]:
    """The repository's rules from above `folder`, unless they ignore it: it was asked for."""
    current = next((above for above in folder.parents if (above / ".git").exists()), None)
    rules: list[Rule] = []
    if current is None:
        return rules
    for name in folder.relative_to(current).parts:
        rules = rules_inside(current, rules)
        current /= name
        if is_ignored(str(current), True, rules):
            return []
    return rules


def rules_inside(folder: Path, outer: list[Rule]) -> list[Rule]:
    """The rules in force inside a folder, the weakest first."""
    own = _read(folder / ".gitignore", folder)
    if (folder / ".git").exists():  # a repository of its own, where outer rules do not reach
        return _read(folder / ".git/info/exclude", folder) + own
    return outer + own


def is_ignored(path: str, is_folder: bool, rules: list[Rule]) -> bool:
    name = path.rpartition(os.sep)[2]
    for rule in reversed(rules):
        if rule.only_folders and not is_folder:
            continue
        subject = path.removeprefix(rule.folder).replace(os.sep, "/") if rule.anchored else name
        found = rule.pattern.match_file(subject)
        if found and not found.match.lastgroup:  # a group captures when only a parent matches
            return rule.pattern.include
    return False


def _read(file: Path, folder: Path) -> list[Rule]:
    if not file.is_file():
        return []
    from pathspec import GitIgnoreSpec

    with read_errors(str(file)):
        lines = file.read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
    prefix, rules = str(folder).rstrip(os.sep) + os.sep, []
    for line in lines:
        only_folders = line.rstrip().endswith("/")
        text = line.rstrip()[:-1] if only_folders else line
        with suppress(ValueError, re.error):  # git passes over a malformed pattern too
            for pattern in GitIgnoreSpec.from_lines([text]).patterns:
                if pattern.include is not None:
                    rules.append(Rule(prefix, pattern, only_folders, anchored="/" in text))
    return rules
