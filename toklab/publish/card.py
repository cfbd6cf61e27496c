"""The model card: what a tokenizer is, how it was made, how it measures and how to use it."""

import json
import re
from dataclasses import replace
from typing import TYPE_CHECKING

import toklab
from toklab.display.export import markdown_text, to_markdown
from toklab.display.tables import Column, Table
from toklab.display.text import listed, one_line
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.tables import LOSS_NOTE, cautions, metric_cell, metric_column
from toklab.features.measure.compare.view import corpus_line
from toklab.metrics.columns import METRICS
from toklab.tokenizer.internals import origin_of
from toklab.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from toklab.tokenizer.saving.save import Saved

MARK = "<!-- This card was written by toklab. -->"

_MEASURES = ("tokens", "fertility", "bytes_per_token", "lost_share", "round_trip")
_MOST_ROWS = 40
_NAME = r"[^\s/\\,;:()]+"
# The folders of a path that starts at a root. A folder's name may be up to four words long.
_FOLDERS = re.compile(
    rf"""(?<![^\s'"(=])(?:~|\.\.?|[A-Za-z]:|\\)?[/\\](?:{_NAME}(?: {_NAME}){{0,3}}[/\\])+"""
)


def model_card(
    tok: Tokenizer, repo_id: str, saved: "Saved", measured: Comparison, license: str | None
) -> str:
    front = ["library_name: transformers", "tags:", "  - tokenizer", "  - toklab"]
    front += [f"  - {tok.model.lower()}"]
    front += [f"license: {json.dumps(license.lower())}"] if license else []
    steps = [
        f"{n}. {markdown_text(without_folders(s))}" for n, s in enumerate(origin_of(tok).history, 1)
    ]
    caveats = [f"- {markdown_text(without_folders(finding.message))}" for finding in saved.findings]
    blocks = [
        "\n".join(["---", *front, "---"]),
        f"# {markdown_text(repo_id.rpartition('/')[2])}",
        _facts(tok),
        "## Usage",
        _usage(tok, repo_id, saved),
        *(["## How it was made", "\n".join(steps)] if steps else []),
        "## Measurements",
        _measurements(measured),
        *(["## Special tokens", _special_tokens(tok)] if tok.special_tokens else []),
        *(["## Caveats", "\n".join(caveats)] if caveats else []),
        MARK,
    ]
    return "\n\n".join(block.strip("\n") for block in blocks) + "\n"


def without_folders(text: str) -> str:
    """`text` with each local path cut down to its file's name."""
    return _FOLDERS.sub("", text)


def _facts(tok: Tokenizer) -> str:
    model = "byte-level" if tok.model == "bytes" else tok.model
    rows = [
        ["Tokens", f"{tok.base_size:,} base and {tok.added_size:,} added"],
        ["Embedding rows needed", f"{tok.vocab_size:,}"],
        ["Chat template", "yes" if tok.chat_template else "no"],
        ["Maximum length", f"{tok.model_max_length:,}" if tok.model_max_length else "not set"],
        ["Padding side", tok.padding_side],
        ["Truncation side", tok.truncation_side],
    ]
    return (
        f"A {model} tokenizer with {tok.base_size + tok.added_size:,} tokens, published with "
        f"toklab {toklab.__version__}.\n\n"
        + to_markdown(Table("", [Column("Property"), Column("Value")], rows))
    )


def _usage(tok: Tokenizer, repo_id: str, saved: "Saved") -> str:
    config = json.loads((saved.folder / "tokenizer_config.json").read_bytes())
    trust = ", trust_remote_code=True" if "auto_map" in config else ""
    lines = [
        "from transformers import AutoTokenizer",
        "",
        f'tokenizer = AutoTokenizer.from_pretrained("{repo_id}"{trust})',
        'ids = tokenizer.encode("Hello, world!", add_special_tokens=False)',
        f"print(ids)  # {tok.encode('Hello, world!')}",
        "print(tokenizer.decode(ids))",
    ]
    if tok.chat_template:
        lines += [
            "",
            'messages = [{"role": "user", "content": "Hello!"}]',
            "print(tokenizer.apply_chat_template(messages, tokenize=False))",
        ]
    return "\n".join(["```python", *lines, "```"])


def _measurements(measured: Comparison) -> str:
    shown = [METRICS[name] for name in _MEASURES]
    groups = measured.group_rows[:_MOST_ROWS] if len(measured.groups) > 1 else ()
    rows = [*measured.summary_rows, *groups]
    # The notes on reading the corpus name its files, and may quote a row that was skipped.
    about_figures = tuple(note for note in measured.notes if note.code != "corpus")
    notes = list(map(without_folders, cautions(replace(measured, notes=about_figures), _MEASURES)))
    if any(row.lossy for row in rows):
        notes = [LOSS_NOTE, *notes]
    table = Table(
        "",
        [Column("Text"), *map(metric_column, shown)],
        [
            [
                "Whole corpus" if row.group is None else without_folders(row.group),
                *(metric_cell(measured, row, declared) for declared in shown),
            ]
            for row in rows
        ],
        notes,
    )
    corpus = without_folders(corpus_line(measured))
    signature = measured.signature
    scope = (
        f" The first {_MOST_ROWS} groups are shown." if len(measured.groups) > _MOST_ROWS else ""
    )
    return "\n\n".join(
        [
            markdown_text(f"Measured on {corpus}. Brackets hold 95% intervals.{scope}"),
            to_markdown(table).rstrip(),
            "\n".join(f"- {declared.label}: {declared.definition}" for declared in shown[1:]),
            f"    {one_line(without_folders(str(signature)))}",
            signature.corpus.credit or "",
        ]
    )


def _special_tokens(tok: Tokenizer) -> str:
    roles: dict[str, list[str]] = {}
    for role, text in tok.roles.items():
        roles.setdefault(text, []).append(role)
    ordered = sorted(tok.special_tokens.items(), key=lambda item: (item[0] not in roles, item[1]))
    rows = [(text, number, listed(roles.get(text, []))) for text, number in ordered[:_MOST_ROWS]]
    more = [f"There are {len(ordered) - _MOST_ROWS:,} more."] if len(ordered) > _MOST_ROWS else []
    return to_markdown(Table("", [Column("Token"), Column("Id", "d"), Column("Role")], rows, more))
