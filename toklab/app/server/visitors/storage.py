"""The server's temporary folder."""

import contextlib
import secrets
import shutil
from collections.abc import Callable
from pathlib import Path


class Storage:
    """Each workspace has a folder in `private` and one in `downloads`, which alone is served."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.downloads = self.root / "served" / "downloads"  # inside Gradio's cache
        self.private = self.root / "private"
        for folder in (self.downloads, self.private):
            folder.mkdir(parents=True, exist_ok=True)

    def is_download(self, path: str) -> bool:
        try:
            return Path(path).resolve().is_relative_to(self.downloads)
        except (OSError, ValueError, RuntimeError):
            return False

    def sweep(self, in_use: Callable[[], set[str]]) -> None:
        """Remove what jobs wrote after their workspace was deleted."""
        folders = [*self.downloads.iterdir(), *self.private.iterdir()]
        kept = in_use()  # asked after the listing, so that a newcomer's folder is safe
        for folder in folders:
            if folder.name not in kept:
                shutil.rmtree(folder, ignore_errors=True)


def unguessable(parent: Path) -> Path:
    folder = parent / secrets.token_hex(16)
    folder.mkdir(parents=True)
    return folder


def disk_use(folder: Path) -> int:
    total = 0
    with contextlib.suppress(OSError):  # something was removed meanwhile
        for file in folder.rglob("*"):
            total += file.lstat().st_size
    return total
