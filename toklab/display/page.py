"""The page around a view: its styles and scripts, as a fragment or a whole document.

A view's own styles and script are `static/NAME.css` and `static/NAME.js` in its feature's folder.
`standalone` inlines them when the markup has a class that starts with `tl-NAME`; the app loads all
of them once. Every rule starts with `.toklab`. A script runs once a page, perhaps before its markup
exists, so it listens on `document`. The markup must read well without it.
"""

from functools import cache
from pathlib import Path

from toklab.display.markup import Content, Markup, join, tag

_PACKAGE = Path(__file__).parents[1]
DOCUMENT_START = (
    '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<link rel="icon" href="data:,"><title>'
)
_DOCUMENT = Markup(DOCUMENT_START + "{title}</title></head><body>{body}</body></html>\n")


def scoped(content: Content) -> Markup:
    """`content` inside the element that the styles apply to, for a page that already has them."""
    # The other two classes keep a notebook from typesetting text between dollar signs.
    return tag("div", content, class_="toklab tex2jax_ignore mathjax_ignore")


def standalone(content: Content) -> str:
    """A fragment that brings the styles and scripts it uses.

    It is a plain string, so a caller can add it to HTML of their own.
    """
    markup = join([content])
    style = tag("style", Markup(styles(markup)))
    script = scripts(markup)
    return str(scoped([style, markup, tag("script", Markup(script)) if script else None]))


def document(title: str, content: Content) -> str:
    """A whole page that follows the system's light or dark setting."""
    return str(_DOCUMENT.format(title=title, body=Markup(standalone(content))))


def styles(markup: str | None = None) -> str:
    """The CSS that `markup` needs; without markup, that of every view."""
    return "\n".join(source for _, source in _needed(".css", markup))


def scripts(markup: str | None = None) -> str:
    """The JavaScript that `markup` needs; without markup, that of every view."""
    return "\n".join(
        f'if (!(window.toklabScripts ??= {{}})["{name}"]) {{\n'
        f'window.toklabScripts["{name}"] = true;\n(() => {{\n{source}}})();\n}}'
        for name, source in _needed(".js", markup)
    )


def _needed(suffix: str, markup: str | None) -> list[tuple[str, str]]:
    return [
        (name, source)
        for name, source in _assets(suffix)
        if name == "base" or markup is None or f"tl-{name}" in markup
    ]


@cache
def _assets(suffix: str) -> list[tuple[str, str]]:
    """The name and source of every static file, with `base` first."""
    files = [
        *_PACKAGE.glob(f"display/static/*{suffix}"),
        *_PACKAGE.glob(f"features/**/static/*{suffix}"),
    ]
    files.sort(key=lambda file: (file.stem != "base", file.stem))
    return [(file.stem, file.read_text(encoding="utf-8")) for file in files]
