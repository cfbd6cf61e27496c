"""The `--figures` option."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toklab.cli.output import complain

if TYPE_CHECKING:
    from toklab.display.figures import HasFigures


def _checked(folder: Path | None) -> Path | None:
    """Refuse before the long work, not after it."""
    if folder is not None:
        from toklab.core.files import check_free
        from toklab.display.figures import check_installed

        check_installed()
        check_free(folder, overwrite=True)
    return folder


Figures = Annotated[
    Path | None,
    typer.Option(
        "--figures",
        metavar="FOLDER",
        callback=_checked,
        help="Also write figures for a paper, as PDF, SVG and PNG.",
    ),
]


def write_figures(
    result: "HasFigures", folder: Path | None, *, quote: bool = False, overwrite: bool = False
) -> None:
    if folder is not None:
        paths = result.save_figures(folder, quote=quote, overwrite=overwrite)
        names = dict.fromkeys(path.stem for path in paths)
        complain("note", f"Wrote {', '.join(names)} to {folder}, as PDF, SVG and PNG.")
