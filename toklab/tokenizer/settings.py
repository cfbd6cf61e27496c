"""What a tokenizer carries besides its vocabulary."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

STANDARD_ROLES = (
    "bos_token",
    "eos_token",
    "pad_token",
    "unk_token",
    "sep_token",
    "cls_token",
    "mask_token",
)
ROLE_NAME = re.compile("(?!add_|_)[a-z0-9_]+_token")  # pad_token, but not add_bos_token


@dataclass(frozen=True)
class Settings:
    """The content of `tokenizer_config.json` and the chat template files."""

    roles: Mapping[str, str] = field(default_factory=dict)  # {"eos_token": "</s>"}, custom too
    chat_templates: Mapping[str, str] = field(default_factory=dict)  # by name; "default" if one
    padding_side: str | None = None
    truncation_side: str | None = None
    model_max_length: int | None = None
    passed_on: Mapping[str, Any] = field(default_factory=dict)  # other keys that a save keeps
    class_name: str | None = None  # of the transformers class that the files were written for
    model_type: str | None = None  # from config.json; it implies a class where none is named


@dataclass(frozen=True)
class Origin:
    """Where a tokenizer came from and what has been done to it."""

    name: str
    source: str | None = None  # what `load` takes to get it again; None if it was made or edited
    revision: str | None = None  # the commit, for a Hub repo
    folder: Path | None = None  # its files on disk, while it is unedited
    model_rows: int | None = None  # `vocab_size` in the model's config.json
    history: tuple[str, ...] = ()  # one sentence a step, for the model card
    grown: bool = False  # whether its vocabulary has changed since it was loaded
    edited_from: Path | None = None  # the `folder` that it had before its first edit
    template_replaced: bool = False  # whether an edit changed the default chat template
    was_sentencepiece: bool = False  # whether it was a SentencePiece model before an edit

    @property
    def model_folder(self) -> Path | None:
        """The folder that it was loaded from, edited or not. Its model's files may lie there."""
        return self.folder or self.edited_from


@dataclass(frozen=True)
class Access:
    """What a load may reach. The default suits a person on their own machine."""

    local_files: bool = True  # if False, a string is never taken for a path
    token: str | bool | None = None  # as in huggingface_hub: None is the stored one, False none
    cache_dir: Path | None = None  # a cache of its own keeps the host's private repos out of reach
    max_bytes: int | None = None  # for the tokenizer files of one repo together
