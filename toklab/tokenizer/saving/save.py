"""Write a tokenizer's files, reopen them as their users will, and keep them only if they agree."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toklab.core.errors import ToklabError, native_failures, notice
from toklab.core.files import check_free, new_folder, scratch_folder
from toklab.core.findings import Finding
from toklab.tokenizer.editing import garbling
from toklab.tokenizer.loading.folders import open_path
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.saving.config import write_config
from toklab.tokenizer.saving.model_class import GENERIC_CLASS, model_class_keys, rebuilt_differently
from toklab.tokenizer.saving.side_files import write_side_files
from toklab.tokenizer.saving.surroundings import PROCESSOR_TEMPLATE, Surroundings
from toklab.tokenizer.saving.verification import IdCheck, export_findings, require_roles
from toklab.tokenizer.transformers_api import forget_copied_code, is_model_class, transformers


@dataclass(frozen=True)
class Saved:
    """Where a tokenizer went, and what checking it found. It can be used as a path."""

    folder: Path  # or the file, for a format that is one
    findings: tuple[Finding, ...] = ()

    def __fspath__(self) -> str:
        return str(self.folder)


def save(parts: Parts, folder: Path, *, overwrite: bool = False) -> Saved:
    with new_save(folder, overwrite) as (draft, there):
        findings = write_verified(parts, draft, there)
    return Saved(folder, findings)


@contextmanager
def new_save(folder: Path, overwrite: bool) -> Iterator[tuple[Path, Surroundings]]:
    """A draft that replaces the tokenizer in `folder` if the block succeeds, and what is there."""
    check_free(folder, overwrite)
    there = Surroundings.of_folder(folder)
    with new_folder(
        folder, overwrite=overwrite, stale=there.outdated, spared=there.irreplaceable
    ) as draft:
        yield draft, there


def write_verified(parts: Parts, folder: Path, there: Surroundings) -> tuple[Finding, ...]:
    """Write into an empty folder, reopen it both ways, and raise if anything differs.

    `there` is what the files will lie beside. It decides which class AutoTokenizer takes.
    """
    exported, refusal = parts.exported, f"{parts.origin.name} was not saved"
    check = IdCheck(exported.engine)
    left_out = write_side_files(exported, folder)
    with there.imitated_in(folder):
        with native_failures(f"{refusal}, because AutoTokenizer cannot reopen it"):
            opened = _write_and_open(exported, folder, there, check, _auto_tokenizer)
            by_transformers = check.read_by(opened)
        if there.model_type and is_model_class(type(opened)):
            _refuse_forced_class(opened, exported, there, check, refusal)
        by_toklab = check.encoded_by(open_path(folder).engine)
    drift = check.require({"toklab.load": by_toklab, "AutoTokenizer": by_transformers}, refusal)
    require_roles(opened, exported, refusal)
    findings = [*export_findings(parts), *drift, *left_out, *_processor_findings(exported, there)]
    announce(findings)
    return *findings, *garbling(exported.engine)


def to_transformers(parts: Parts) -> Any:
    exported, name = parts.exported, parts.origin.name
    check = IdCheck(exported.engine)

    def open_folder(folder: Path) -> Any:
        if _has_code(folder):  # its class is importable from toklab, so it pickles
            return exported.engine.transformers_class().from_pretrained(folder)
        return _auto_tokenizer(folder)

    with (
        scratch_folder() as scratch,
        native_failures(f"transformers cannot open {name}"),
    ):
        write_side_files(exported, scratch)
        opened = _write_and_open(exported, scratch, Surroundings(), check, open_folder)
        found = check.read_by(opened)
    drift = check.require({"transformers": found}, f"{name} was not converted")
    opened.name_or_path = name
    announce([*export_findings(parts), *drift])
    return opened


def _write_and_open(
    parts: Parts,
    folder: Path,
    there: Surroundings,
    check: IdCheck,
    open_folder: Callable[[Path], Any],
) -> Any:
    """Write the files for the model's class if that changes no id, or else for the generic one."""
    engine_keys = parts.engine.write(folder)
    generic = engine_keys["tokenizer_class"] == GENERIC_CLASS
    if generic and (class_keys := model_class_keys(parts, there.model_type)):
        write_config(folder, parts, there, engine_keys | class_keys)
        with suppress(ToklabError), native_failures("The model's class cannot open it"):
            opened = open_folder(folder)
            require_roles(opened, parts, "The model's class will not do")
            if not _difference(opened, parts, check):
                return opened
    write_config(folder, parts, there, engine_keys)
    return open_folder(folder)


def _has_code(folder: Path) -> bool:
    """The only code in a fresh draft is toklab's own, written for TokenMonster."""
    return any(folder.glob("*.py"))


def _auto_tokenizer(folder: Path) -> Any:
    own_code = _has_code(folder)
    opened = transformers().AutoTokenizer.from_pretrained(folder, trust_remote_code=own_code)
    if own_code:
        forget_copied_code(opened)
    return opened


def _difference(opened: Any, parts: Parts, check: IdCheck) -> str | None:
    wrong = check.differences(check.read_by(opened))
    return wrong[0] if wrong else rebuilt_differently(opened, parts.engine)


def _refuse_forced_class(
    opened: Any, parts: Parts, there: Surroundings, check: IdCheck, refusal: str
) -> None:
    """For some model types, AutoTokenizer ignores the class that a save names."""
    if difference := _difference(opened, parts, check):
        raise ToklabError(
            f"{refusal}, because beside a config.json of model type {there.model_type}, "
            f"AutoTokenizer insists on {type(opened).__name__}, which gives other ids: "
            f"{difference}. Keep that model's own normaliser and pre-tokenizer, or save the "
            "tokenizer in a place of its own."
        )


def _processor_findings(parts: Parts, there: Surroundings) -> list[Finding]:
    template = parts.settings.chat_templates.get("default")
    if there.processor_template in (None, template) or (template and there.shares_template):
        return []
    return [
        Finding(
            "processor-template",
            "warning",
            f"{PROCESSOR_TEMPLATE} belongs to the model's processor and was kept. AutoProcessor "
            "renders with it, and it differs from the tokenizer's template.",
            remedy=f"To have the processor use the tokenizer's, delete {PROCESSOR_TEMPLATE}.",
        )
    ]


def announce(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.severity != "info":
            shows_ids = finding.code in ("format-limit", "conversion-drift")
            example = f" For example, {finding.example}." if shows_ids and finding.example else ""
            notice(finding.message + example)
