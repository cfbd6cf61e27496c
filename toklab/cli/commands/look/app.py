"""`toklab app`"""

from typing import Annotated

import typer


def command(
    host: Annotated[
        str | None,
        typer.Option(help="The address to listen on.", show_default="127.0.0.1"),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="The port.", show_default="the first free from 7860"),
    ] = None,
    public: Annotated[
        bool,
        typer.Option(
            "--public",
            help="Have no owner: nobody gets paths or your Hub token, and limits apply. "
            "Automatic on a Space and beyond loopback.",
        ),
    ] = False,
    browser: Annotated[bool, typer.Option("--open", help="Open the app in a browser.")] = False,
) -> None:
    """Open the lab in a browser, by the link that is printed.

    The link holds the owner's key; whoever comes without it is a public visitor.
    TOKLAB_TOKENIZERS sets the tokenizers that the page starts with.
    """
    from toklab.app.server.serve import serve

    serve(host=host, port=port, public=public, browser=browser)
