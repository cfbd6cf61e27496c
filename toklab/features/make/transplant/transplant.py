"""Give a model another model's tokenizer, for a draft model or for distillation."""

import os
from dataclasses import replace
from typing import NamedTuple

from toklab.core.messages import Message, Option
from toklab.core.progress import Progress
from toklab.corpus import CorpusSource
from toklab.features.make.embeddings.resize import resize_embeddings
from toklab.features.make.embeddings.result import Resized
from toklab.model.configs import configured_rows, read_configs, stop_ids
from toklab.tokenizer.internals import edited, engine_of, exported, origin_of, settings_of
from toklab.tokenizer.loading.sources import TokenizerSource, load
from toklab.tokenizer.tokenizer import Tokenizer

KEEP_TEMPLATE = Option("keep_template", python="keep_template=True")


class Transplanted(NamedTuple):
    tokenizer: Tokenizer
    notes: tuple[str, ...]  # on the chat template and the stop tokens


def transplant(
    model: TokenizerSource,
    tokenizer: TokenizerSource,
    output: str | os.PathLike[str],
    corpus: CorpusSource | None = None,
    *,
    held_out: CorpusSource | None = None,
    train_minutes: float | None = None,
    keep_template: bool = False,
    overwrite: bool = False,
    progress: Progress = True,
) -> Resized:
    """Write a copy of a model that reads and writes the ids of another tokenizer.

    Shared tokens keep their rows, and special tokens map by role. If the tokenizer comes with a
    model, the other rows are predicted from that donor's embeddings, and the copy gets the donor's
    vocabulary size, so that it can be the donor's `assistant_model` in transformers.

    Args:
        model: A folder or Hub id with safetensors weights and their tokenizer.
        tokenizer: The tokenizer to give it, best as the folder or Hub id of the donor.
        output: The folder to write.
        corpus: Text to train the new rows on, which needs PyTorch.
        held_out: Text to measure the model on, before and after.
        train_minutes: The longest that the training may take; 10 by default, and 0 for none.
        keep_template: Add the markers of the model's chat template even if the vocabulary then
            outgrows the donor's.
        overwrite: Replace the files of a folder that is not empty.
        progress: True for a bar, False for none, or a callback that may raise to cancel.
    """
    base, donor = load(model), load(tokenizer)
    new, notes = transplanted(base, donor, keep_template=keep_template)
    written = resize_embeddings(
        base,
        new,
        output,
        corpus=corpus,
        held_out=held_out,
        train_minutes=train_minutes,
        donor=donor,
        overwrite=overwrite,
        progress=progress,
    )
    return replace(written, notes=(*written.notes, *notes))


def transplanted(base: Tokenizer, donor: Tokenizer, *, keep_template: bool) -> Transplanted:
    """The donor's tokenizer, with as many of the base's settings as it can take."""
    new, about_template = _with_template(
        base, exported(donor), configured_rows(donor), keep_template
    )
    settings = replace(settings_of(new), model_max_length=base.model_max_length)
    new = edited(new, f"Transplanted into {base.name}.", settings=settings)
    return Transplanted(new, tuple(filter(None, [about_template, _about_stops(base, new)])))


def _with_template(
    base: Tokenizer, new: Tokenizer, rows: int | None, forced: bool
) -> tuple[Tokenizer, str]:
    """The model's own template comes along if its markers are there, or there are rows to spare."""
    templates = settings_of(base).chat_templates
    if not templates:
        return new, ""
    source, there = "".join(templates.values()), _markers(new)
    missing = [text for text in _markers(base) if text in source and text not in there]
    if not forced and rows and missing and new.vocab_size + len(missing) > rows:
        instead = (
            "keeps the donor's, which it was not trained on" if new.chat_template else "has none"
        )
        return new, Message(
            f"The chat template did not come along, and the model {instead}: with "
            f"{', '.join(missing)} added, the vocabulary would outgrow the donor's {rows:,} rows, "
            "and it could not be the donor's draft model. To add them anyway, give ",
            KEEP_TEMPLATE,
            ".",
        )
    special = [text for text in missing if text in base.special_tokens]
    if ordinary := [text for text in missing if text not in special]:
        new = new.add_tokens(ordinary)
    if special:
        new = new.add_special_tokens(special)
    roles = dict(new.roles)
    if (eos := base.roles.get("eos_token")) in new.special_tokens:  # the model ends its turns so
        roles["eos_token"] = str(eos)
    settings = replace(settings_of(new), chat_templates=templates, roles=roles)
    added = f", with {', '.join(missing)} added" if missing else ""
    new = edited(new, f"Took the chat template of {base.name}.", settings=settings)
    return new, f"The chat template came along{added}."


def _about_stops(base: Tokenizer, new: Tokenizer) -> str:
    configs = read_configs(origin_of(base).model_folder).values()
    spellings = engine_of(base).spellings
    stops = {spellings[i] for config in configs for i in stop_ids(config) if i in spellings}
    if not (lost := sorted(stops.difference(_markers(new), engine_of(new).spellings.values()))):
        return ""
    eos = new.roles.get("eos_token")
    instead = f"Generation stops at {eos}." if eos else "It has no EOS token to stop at."
    return f"The new tokenizer lacks the stop token {', '.join(lost)}. {instead}"


def _markers(tokenizer: Tokenizer) -> dict[str, int]:
    return {
        t: i for t, i in (tokenizer.special_tokens | tokenizer.added_tokens).items() if t.strip()
    }
