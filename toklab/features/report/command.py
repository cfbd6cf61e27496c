"""The command line that makes a report again."""

import shlex
from collections.abc import Iterator

from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.signature import TokenizerSignature
from toklab.features.report.result import Report


def command(result: Report) -> tuple[str, list[str]]:
    """The command, and a sentence for each thing in it that the reader has to supply."""
    signature = result.comparison.signature
    missing = []
    lines: list[list[str]] = [["toklab", "report"], *map(list, result.loading)]

    typed = {}  # each tokenizer's name in the command
    for number, signed in enumerate(() if result.loading else signature.tokenizers, 1):
        typed[signed.name] = _source(signed) or f"FOLDER_{number}"
        lines.append(["-t", typed[signed.name]])
        if signed.source is None:
            missing.append(f"Save {signed.name} to a folder, and name that for FOLDER_{number}.")
        elif signed.source.endswith(".tiktoken"):
            missing.append(f"Add the --pattern that {signed.name} was loaded with.")

    if signature.corpus.arguments is None:
        lines.append(["CORPUS", "--parallel"] if signature.corpus.parallel else ["CORPUS"])
        missing.append(f"For CORPUS, name the files that hold {signature.corpus.name}.")
    else:
        lines.append(list(signature.corpus.arguments))

    if not isinstance(signature.special, str):
        missing.append("Only the special tokens in the signature were parsed, which takes Python.")
    lines.append(_counting_options(result.comparison))
    lines += [list(_rates(result, what, typed)) for what in ("price", "window")]
    lines += map(list, result.aligned_files)
    aligned = {row["subject"] for row in result.alignment.subject_rows} if result.alignment else ()
    for subject in ("morphemes", "code"):
        if subject in aligned and f"--{subject}" not in dict(result.aligned_files):
            missing.append(f"For the alignment with {subject}, name its files with --{subject}.")
    lines += [["--example", text] for text in result.texts or ()]
    lines.append(["--title", result.title, "-o", "report.html"])
    return " \\\n  ".join(shlex.join(line) for line in lines if line), missing


def _counting_options(comparison: Comparison) -> list[str]:
    signature = comparison.signature
    special = signature.special if isinstance(signature.special, str) else "parse"
    options = ["--words", signature.words, "--special", special]
    reference_was_guessed = any(note.code == "no-english" for note in comparison.notes)
    if signature.reference is not None and not reference_was_guessed:
        options += ["--reference", signature.reference]
    options += ["--seed", str(signature.seed)]
    if signature.engine != "auto":
        options += ["--engine", "reference"]
    return options


def _source(signed: TokenizerSignature) -> str | None:
    if signed.source is None or signed.revision is None:
        return signed.source
    repo = "/".join(signed.source.split("/")[3:5]) if "://" in signed.source else signed.source
    return f"{repo.partition('@')[0]}@{signed.revision}"


def _rates(result: Report, what: str, typed: dict[str, str]) -> Iterator[str]:
    given = {row.tokenizer: getattr(row, what) for row in result.cost_rows}
    shared = len(set(given.values())) == 1
    for name, value in list(given.items())[: 1 if shared else None]:
        if value is not None:
            yield from (f"--{what}", str(value) if shared else f"{typed.get(name, name)}={value}")
