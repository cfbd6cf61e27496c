"""`toklab undertrained`: rank the tokens that a model barely learnt."""

from typing import Annotated

import typer

from toklab.cli.options.common import AsJson
from toklab.cli.output import emit


def command(
    model: Annotated[str, typer.Argument(help="A model's folder or Hub id.")],
    as_json: AsJson = False,
) -> None:
    """Rank the tokens that a model barely learnt, from its embedding rows."""
    from toklab.features.finetune.undertrained.undertrained import undertrained

    emit(undertrained(model), as_json=as_json)
