"""Give a freshly read vocabulary the tokens and settings that its folder names."""

from contextlib import suppress

from toklab.core.errors import ToklabError, notice
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.config import Config
from toklab.tokenizer.formats.format import Opened
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.specs import Spec, check_id
from toklab.tokenizer.layered import LayeredEngine
from toklab.tokenizer.settings import Settings


def configured(
    engine: Engine, config: Config, defaults: Settings | None = None, *, adds_bos: bool = False
) -> Opened:
    """The engine with the tokens that `config` names, and its settings.

    `defaults` and `adds_bos` are the format's own, and hold where `config` is silent.
    """
    if isinstance(engine, HuggingFaceEngine):
        has = engine.token_id
        # In an old vocabulary nothing is marked special yet, so any token may fit a convention.
        marked = engine.special_tokens
        roles = config.roles(lambda text: text in marked if marked else has(text) is not None)
        entries = config.entries(roles)
        try:
            engine = engine.with_entries(entries)
        except ToklabError as error:
            raise ToklabError(f"{config.added_tokens_file}: ", error) from error
    else:
        roles = dict(defaults.roles) if defaults else {}
        roles |= config.roles(lambda text: not defaults and text in engine.special_tokens)
        engine = _with_entries(engine, config.entries(roles))
        if isinstance(engine, LayeredEngine):
            engine = engine.with_frame(*config.frame(roles, adds_bos))
    return Opened(
        engine,
        config.settings(roles),
        config.model_rows,
        config.folder,
        config.history,
        config.template_replaced,
    )


def _with_entries(engine: Engine, entries: list[Spec]) -> Engine:
    """Tokens that have an id go there, and the others after the highest."""
    for special in (True, False):
        placed = {e["content"]: e["id"] for e in entries if "id" in e and e["special"] == special}
        if placed:
            engine = _place(engine, placed, special)
    known = engine.special_tokens
    rest = [e["content"] for e in entries if "id" not in e and e["content"] not in known]
    return engine.with_tokens(rest, special=True) if rest else engine


def _place(engine: Engine, tokens: dict[str, int], special: bool) -> Engine:
    """Wrappers that miscount their vocabulary give added tokens the ids of real ones."""
    with suppress(ToklabError):
        return engine.with_placed(tokens, special=special)
    clashing = []
    for text, token_id in tokens.items():
        try:
            engine = engine.with_placed({text: token_id}, special=special)
        except ToklabError:
            check_id(text, token_id)
            clashing.append(text)
    engine = engine.with_tokens(clashing, special=special)
    moves = ", ".join(f"{t} from {tokens[t]} to {engine.encode(t)[0]}" for t in clashing[:8])
    notice(
        f"The folder lists added tokens at ids that other tokens have, so they were moved: "
        f"{moves}. A model trained with the old ids will not know the new ones."
    )
    return engine
