"""List the files under a folder, without those that git ignores."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from toklab.corpus.finding.gitignore import is_ignored, rules_above, rules_inside

Gitignore = Literal["all", "own", "none"]
"""Which .gitignore files count: those of the whole repository, those in the folder, or none."""


@dataclass
class Walk:
    """Paths as the user would write them: each begins with the folder as it was given."""

    files: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # a folder ends in a slash
    broken_links: list[str] = field(default_factory=list)
    linked_folders: list[str] = field(default_factory=list)  # those not followed
    unreadable: list[str] = field(default_factory=list)  # folders that cannot be listed


def walk(
    folder: str,
    *,
    gitignore: Gitignore,
    wanted: Callable[[str], bool],
    follow_links: bool,
) -> Walk:
    """Files before folders, each by name. Names that are not `wanted` are passed over unlisted."""
    found, seen = Walk(), set()
    top = os.path.realpath(folder)
    inherited = rules_above(Path(top)) if gitignore == "all" else []
    pending = [(folder, top, inherited)]
    while pending:
        shown, absolute, rules = pending.pop()
        if (real := os.path.realpath(absolute)) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(absolute), key=lambda entry: entry.name)
        except OSError:
            found.unreadable.append(shown)
            continue
        if gitignore != "none":
            rules = rules_inside(Path(absolute), rules)
        folders = []
        for entry in entries:
            if not wanted(entry.name):
                continue
            path = entry.name if shown == "." else os.path.join(shown, entry.name)  # noqa: PTH118
            is_broken = entry.is_symlink() and not os.path.exists(entry.path)  # noqa: PTH110
            is_folder = not is_broken and entry.is_dir()
            if is_ignored(entry.path, is_folder, rules):
                found.ignored.append(path + "/" * is_folder)
            elif is_broken:
                found.broken_links.append(path)
            elif is_folder and entry.is_symlink() and not follow_links:
                found.linked_folders.append(path)
            elif is_folder:
                folders.append((path, entry.path, rules))
            elif entry.is_file():
                found.files.append(path)
        pending += reversed(folders)
    return found
