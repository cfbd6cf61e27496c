"""Publish a tokenizer to the Hugging Face Hub."""

import os
import re
import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from toklab.core.errors import ToklabError, capture_notices, notice
from toklab.core.files import check_free, new_folder, scratch_folder, write_file
from toklab.core.progress import Progress
from toklab.corpus import CorpusSource
from toklab.features.measure.compare.compare import compare
from toklab.publish.card import MARK, model_card, without_folders
from toklab.publish.receipt import Pushed
from toklab.publish.upload import Destination, NoTokenError, check_repo_id, redacted
from toklab.tokenizer.internals import parts_of
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.saving.save import Saved, write_verified
from toklab.tokenizer.saving.surroundings import WEIGHT_SUFFIXES, Surroundings
from toklab.tokenizer.tokenizer import Tokenizer

_CARD, _CARD_BESIDE_A_MODEL = "README.md", "TOKENIZER.md"


def push(
    tok: Tokenizer,
    repo_id: str,
    *,
    private: bool = True,
    overwrite: bool = False,
    create_pr: bool = False,
    dry_run: bool = False,
    token: str | bool | None = None,
    folder: str | os.PathLike[str] | None = None,
    corpus: CorpusSource | None = None,
    license: str | None = None,
    message: str | None = None,
    progress: Progress = True,
) -> Pushed:
    """Send a verified save and a model card. `Tokenizer.push_to_hub` explains the arguments.

    `progress` is called for the last time just before the first change to the Hub, so a push that
    it cancels has sent nothing.
    """
    check_repo_id(repo_id)
    if license is not None and not re.fullmatch(r"[a-z0-9][a-z0-9.+-]*", str(license).lower()):
        raise ToklabError(f"{license!r} is not a licence id. Give one such as mit or apache-2.0.")
    kept = Path(folder).expanduser() if folder is not None else None

    def last_chance() -> None:
        if callable(progress):
            progress(1, 1)

    with scratch_folder() as scratch:
        # The files are written even if the Hub refuses us, so that the work can be kept.
        destination, there = None, Surroundings()
        refusal = None
        try:
            destination, there = _look_up(repo_id, token, scratch / "cache")
            repo_id = destination.repo_id
        except ToklabError as error:
            refusal = error

        draft = scratch / "tokenizer"
        draft.mkdir()
        saved = Saved(draft, write_verified(_for_sharing(tok), draft, there))
        measured = compare(tok.with_name("this"), corpus, progress=progress)
        card = redacted(model_card(tok, repo_id, saved, measured, license), token)
        write_file(draft / _CARD, card)
        if kept:
            _keep(tok, draft, kept, overwrite)

        files = _listing(draft)
        beside_a_model = any(name.endswith(WEIGHT_SUFFIXES) for name in there.names)
        if beside_a_model:
            files[_CARD_BESIDE_A_MODEL] = files.pop(_CARD)
        receipt = Pushed(repo_id, None, tuple(files), (), card, kept, private, dry_run)
        receipt = replace(receipt, tokenizer=tok.name)
        if destination is None:
            if not dry_run:
                raise _with_place(refusal, kept or _rescue(draft, repo_id)) from None
            if not isinstance(refusal, NoTokenError):
                notice("The dry run could not look at the repo. ", refusal)
            return replace(receipt, repo_seen=False)

        plan = destination.plan(files, there.outdated.__contains__, private)
        receipt = replace(
            receipt, removed=plan.removed, replaced=plan.replaced, private=plan.private
        )
        if dry_run:
            if objection := destination.objection(plan, overwrite, create_pr):
                notice("A push would be refused. ", objection)
            else:
                destination.check_card(card)
            return receipt
        try:
            url = destination.commit(
                plan,
                card=card,
                message=message or "Upload the tokenizer",
                overwrite=overwrite,
                create_pr=create_pr,
                last_chance=last_chance,
            )
        except ToklabError as error:
            raise _with_place(error, kept or _rescue(draft, repo_id)) from None
    if beside_a_model:
        notice(
            f"{repo_id} holds a model, so the card is {_CARD_BESIDE_A_MODEL}. The "
            f"model's embeddings must match the tokenizer: it needs {tok.vocab_size:,} rows."
        )
    return replace(receipt, url=url)


def _for_sharing(tok: Tokenizer) -> Parts:
    """The tokenizer with no folder or token in its history, which tokenizer_config.json holds."""
    parts = parts_of(tok)
    history = tuple(redacted(without_folders(step)) for step in parts.origin.history)
    return replace(parts, origin=replace(parts.origin, history=history))


def _look_up(
    repo_id: str, token: str | bool | None, cache: Path
) -> tuple[Destination, Surroundings]:
    destination = Destination(repo_id, "model", token)
    there = Surroundings.read(destination.files, partial(destination.download, cache=cache))
    return destination, there


def _with_place(error: ToklabError | None, place: Path) -> ToklabError:
    return ToklabError(error, f" The tokenizer stays saved in {place}.")


def _listing(folder: Path) -> dict[str, Path]:
    paths = (path for path in sorted(folder.rglob("*")) if "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}


def _keep(tok: Tokenizer, draft: Path, folder: Path, overwrite: bool) -> None:
    """Copy the draft to `folder`. Pushing the same tokenizer from there again needs no flag."""

    def unchanged(name: str, path: Path) -> bool:
        there = folder / name
        if name == _CARD:
            return not there.is_file() or MARK.encode() in there.read_bytes()
        return there.is_file() and there.read_bytes() == path.read_bytes()

    again = all(unchanged(*file) for file in _listing(draft).items())
    check_free(folder, overwrite or again)
    there = Surroundings.of_folder(folder)
    if there.model_type:  # the copy would lie beside a model too
        with scratch_folder() as scratch, capture_notices():
            write_verified(parts_of(tok), scratch, there)
    stale = there.outdated if overwrite else ()
    with new_folder(
        folder, overwrite=overwrite or again, stale=stale, spared=there.irreplaceable
    ) as target:
        shutil.copytree(draft, target, dirs_exist_ok=True)


def _rescue(draft: Path, repo_id: str) -> Path:
    """Copy the draft beside the Hub cache, which outlives a restart as a temp folder may not."""
    from huggingface_hub import cached_assets_path, constants

    prefix = repo_id.rpartition("/")[2] + "-"
    try:
        home = cached_assets_path("toklab", "unpushed", "", assets_dir=constants.HF_ASSETS_CACHE)
        folder = tempfile.mkdtemp(prefix=prefix, dir=home)
    except OSError:
        folder = tempfile.mkdtemp(prefix=f"toklab-{prefix}")
    draft.chmod(0o700)  # the copy takes this mode, and the tokenizer may be private
    return Path(shutil.copytree(draft, folder, dirs_exist_ok=True))
