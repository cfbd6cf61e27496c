"""Figures for a paper: PDF, SVG and PNG, drawn by matplotlib with no browser.

This module is all that a result needs, and imports no matplotlib. The others draw.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZIP_DEFLATED, ZipFile

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.files import check_free, read_bytes, scratch_folder, write_file
from toklab.core.progress import Progress, tracking
from toklab.core.sharing import shareable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMN_WIDTH = 3.03
"""In inches: the 7.7 cm column of an ACL paper, which is as narrow as columns come."""

CREATOR = "Drawn by toklab"
"""Each file says so in its metadata, and only such files are replaced."""

_FORMATS = ("pdf", "svg", "png")


@dataclass(frozen=True)
class Drawing:
    """How to draw one figure, given its width. `usual` ones are saved unless others are named."""

    draw: Callable[[float], "Figure"]
    usual: bool = True


class HasFigures:
    """A result that can be drawn for a paper. It defines `_drawings`."""

    def figure(self, name: str | None = None, *, width: float = COLUMN_WIDTH) -> "Figure":
        """One matplotlib figure.

        Args:
            name: Which figure. By default the first that `save_figures` writes.
            width: In inches. By default a column of an ACL paper.
        """
        drawings = self._checked_drawings([] if name is None else [name], width)
        return drawings[name or next(iter(drawings))].draw(width)

    def save_figures(
        self,
        folder: str | os.PathLike[str],
        names: str | Iterable[str] | None = None,
        *,
        width: float = COLUMN_WIDTH,
        quote: bool = False,
        overwrite: bool = False,
    ) -> list[Path]:
        """Write figures as PDF, SVG and PNG, and return their paths.

        Args:
            folder: Where to write. Figures that toklab drew are replaced, and no other file.
            names: Which figures. By default the usual ones.
            width: In inches. By default a column of an ACL paper.
            quote: Also draw the figures that show passages of your own corpus.
            overwrite: Replace any file that has a figure's name.
        """
        folder = Path(folder).expanduser()
        check_free(folder, overwrite=True)
        wanted = [names] if isinstance(names, str) else list(names or ())
        drawings = shareable(self, quote=quote)._checked_drawings(wanted, width)
        wanted = wanted or [name for name, drawing in drawings.items() if drawing.usual]
        paths = [folder / f"{name}.{format}" for name in wanted for format in _FORMATS]
        for path in paths:
            if not overwrite and path.is_file() and CREATOR.encode() not in read_bytes(path):
                raise ToklabError(
                    f"{path} was not drawn by toklab, and would be lost. Name another folder."
                )
        for name in wanted:
            figure = drawings[name].draw(width)
            for format in _FORMATS:
                content = BytesIO()
                figure.savefig(content, format=format)
                write_file(folder / f"{name}.{format}", content.getvalue())
        return paths

    def _drawings(self) -> Mapping[str, Drawing]:
        raise NotImplementedError

    def _checked_drawings(self, names: Iterable[str], width: float) -> Mapping[str, Drawing]:
        check_installed()
        if not isinstance(width, int | float) or not 2.5 <= width <= 20:
            raise ToklabError(f"The width {width!r} will not do. Give inches, from 2.5 to 20.")
        drawings = self._drawings()
        if not drawings:
            raise ToklabError("This result has nothing to draw. Give it more text or tokenizers.")
        for name in names:
            if name not in drawings:
                raise unknown_choice("figure", name, drawings)
        return drawings


def zipped(
    result: HasFigures,
    more: Collection[str] = (),
    *,
    quote: bool = False,
    progress: Progress = False,
) -> bytes:
    """The usual figures as a zip file, and those of `more` that the result has."""
    result = shareable(result, quote=quote)
    drawings = result._checked_drawings([], COLUMN_WIDTH)
    names = [name for name, drawing in drawings.items() if drawing.usual or name in more]
    content = BytesIO()
    with (
        tracking(progress, "Drawing", unit=" figures") as advance,
        scratch_folder() as folder,
        ZipFile(content, "w", ZIP_DEFLATED) as archive,
    ):
        for done, name in enumerate(names):
            advance(done, len(names))
            for file in result.save_figures(folder, name, quote=quote):
                archive.write(file, file.name)
    return content.getvalue()


def check_installed() -> None:
    if find_spec("matplotlib") is None:
        raise ToklabError(
            "Figures need matplotlib, which is not installed. In toklab's folder, run: "
            "pip install '.[figures]'"
        )
