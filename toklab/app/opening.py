"""The tokenizers that the app opens with, and what stands in for them without a network."""

from concurrent.futures import ThreadPoolExecutor

from toklab.app.shelf import Shelf
from toklab.backends.catalogue import default_sources
from toklab.backends.sources import load
from toklab.backends.tokenizer import Tokenizer
from toklab.errors import ToklabError
from toklab.views import page

_STAND_INS = {"udhr-bpe": "bpe", "udhr-wordpiece": "wordpiece", "udhr-wordlevel": "wordlevel"}
_STAND_IN_SIZE = 8_000


def stock(shelf: Shelf) -> str:
    """Offer the default tokenizers; return a note on those that cannot be had, as markup."""
    sources = list(default_sources())
    with ThreadPoolExecutor() as pool:
        attempts = dict(zip(sources, pool.map(_attempt, sources), strict=True))
    reasons = {source: got for source, got in attempts.items() if isinstance(got, str)}
    shelf.offered = {source: got for source, got in attempts.items() if not isinstance(got, str)}
    if shelf.offered:
        return "".join(page.note(why, "warning", title=name) for name, why in reasons.items())
    shelf.offered = {"bytes": load("bytes"), **_stand_ins()}
    return page.note(
        f"{next(iter(reasons.values()), '')}\nIn their place are bytes and three small tokenizers, "
        "trained just now on the bundled Universal Declaration of Human Rights.",
        "warning",
        title="The default tokenizers cannot be loaded.",
    )


def _attempt(source: str) -> Tokenizer | str:
    try:
        return load(source)
    except ToklabError as error:
        return str(error)


def _stand_ins() -> dict[str, Tokenizer]:
    from toklab.corpus import udhr
    from toklab.workshop.training import train

    return {
        name: train(
            udhr(), model=model, vocab_size=_STAND_IN_SIZE, min_frequency=1, progress=False
        ).with_name(name)
        for name, model in _STAND_INS.items()
    }
