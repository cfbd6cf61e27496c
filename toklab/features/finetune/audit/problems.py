"""The problems that a row can have, and the findings that sum them up."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from itertools import islice
from typing import NamedTuple

from toklab.conversations.checks.rendering import KEEP_HISTORY
from toklab.core.findings import Finding, Severity
from toklab.core.messages import Message, Option
from toklab.core.results import QUOTED
from toklab.features.finetune.audit.result import DatasetAudit

_LINES_NAMED = 8


@dataclass(frozen=True, eq=False)
class RowFinding(Finding):
    """A finding whose example quotes a row. It is stored, and reopened, as an ordinary one."""

    example: str = field(default="", metadata=QUOTED)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Finding) and astuple(self) == astuple(other)

    def __hash__(self) -> int:
        return hash(astuple(self))


class Problem(NamedTuple):
    severity: Severity
    description: str  # follows "3 of 100 rows"
    remedy: str


# In the order of how much they matter, which is the order of the findings.
PROBLEMS = {
    "template-refused": Problem(
        "error", "unreadable, or refused by the template", "Mend or remove these rows."
    ),
    "stale-columns": Problem(
        "error",
        "with a column such as input_ids or labels, which the trainer uses in place of the "
        "conversation",
        "Remove or rename that column.",
    ),
    "empty-message": Problem(
        "error",
        "with a message that has no content, so that the model gets an empty turn",
        "Give each message its text under 'content'.",
    ),
    "message-dropped": Problem(
        "error",
        "with a message that the template leaves out",
        "Use roles and forms of content that the template reads, or another template.",
    ),
    "tools-dropped": Problem(
        "error",
        "with tool definitions that the template leaves out",
        "Use a template that renders tools.",
    ),
    "message-misplaced": Problem(
        "error",
        "in which the template ties a tool's result or other text to the wrong message",
        "Give results in the order of their calls, make one call a message, and put the system "
        "message first. Or use another template.",
    ),
    "marker-not-matched": Problem(
        "error",
        "in which a special token is split into pieces of plain text, and never gets its id",
        'In tokenizer.json, set "normalized" and "single_word" to false for that token.',
    ),
    "nothing-trained": Problem(
        "error",
        "left with no trained token",
        Message(
            "Remove these rows: a batch of them gives a loss of NaN. If they were cut, raise ",
            Option("max_length"),
            ".",
        ),
    ),
    "image-mismatch": Problem(
        "error", "whose images do not match their image parts", "Give one image for each part."
    ),
    "column-clash": Problem(
        "warning",
        "with a column of another form, which makes TRL misread the row",
        "Remove or rename that column.",
    ),
    "null-fields": Problem(
        "warning",
        "with null fields in their tools, arguments or parts, which reach the template",
        "Arrow and Parquet add them. Remove the nulls, and keep the data set as JSON Lines.",
    ),
    "schema-dropped": Problem(
        "warning",
        "with a tool of whose schema the template leaves out a parameter or a part",
        "Write references out, rename the parameter or say it in the tool's description. Or use a "
        "template that writes the schema as JSON.",
    ),
    "unread-field": Problem(
        "warning",
        "with a field that neither the template nor a trainer reads",
        "If it holds text for the model, move that into a message's 'content'. To leave a reply "
        'out of the loss, give it "weight": 0.',
    ),
    "unknown-role": Problem(
        "warning",
        "with a role that the template does not know",
        "Use the roles system, developer, user, assistant and tool.",
    ),
    "arguments-encoded-twice": Problem(
        "warning",
        "whose tool arguments are a JSON string, which the template quotes again",
        "Give the arguments as an object.",
    ),
    "content-mangled": Problem(
        "warning",
        "with content that the template writes in another form",
        "Give the content in the form that the template reads, or correct the template.",
    ),
    "invalid-arguments": Problem(
        "warning",
        "with tool arguments that are invalid",
        "Give the arguments as an object that fits the tool's parameters.",
    ),
    "undefined-tool": Problem(
        "warning", "that call a tool which is not defined", "Define the tool, or correct the name."
    ),
    "tools-missing": Problem(
        "warning", "with a tool call and no tools", "Give their definitions in a 'tools' column."
    ),
    "call-without-result": Problem(
        "warning",
        "with a tool call that has no result",
        "Follow each call with a message of the role 'tool', or end the conversation there.",
    ),
    "result-without-call": Problem(
        "warning",
        "with a tool's result that answers no call",
        "Put the call in the assistant's message before it, with the same id, or remove the row.",
    ),
    "identical-pair": Problem(
        "warning",
        "whose chosen and rejected are the same to the model",
        "Remove them: they hold no preference, so they add to the loss and teach nothing.",
    ),
    "different-prompts": Problem(
        "warning",
        "whose chosen and rejected do not answer the same prompt",
        "Give both sides the same messages before their replies.",
    ),
    "injected-special": Problem(
        "warning",
        "with special-token text in a message",
        "Remove it, or encode with sanitize_control_tokens=True.",
    ),
    "text-changed": Problem(
        "warning",
        "whose ids do not hold all their text or whitespace",
        "Look at the tokenizer's normalizer, at the lstrip and rstrip of its special tokens, and "
        "for characters that it lacks.",
    ),
    "empty-reply": Problem(
        "warning", "with an empty reply", "Remove them: they teach the model to stop at once."
    ),
    "weight-ignored": Problem(
        "warning",
        "with a message of weight 0 that the template's mask trains on",
        "Test message.weight before {% generation %} in the template, or write labels.",
    ),
    "reasoning-dropped": Problem(
        "warning",
        "with reasoning that the template leaves out",
        Message(
            "To train on it, make each reply the last of a row. Or repair the template with ",
            KEEP_HISTORY,
            ".",
        ),
    ),
    "over-length": Problem(
        "warning",
        "over the maximum length",
        Message(
            "Split or remove these rows: a reply that is cut loses its stop token. Or raise ",
            Option("max_length"),
            ".",
        ),
    ),
    "duplicate-row": Problem(
        "warning", "that repeat an earlier row", "Remove them, unless the weighting is intended."
    ),
    "no-mask": Problem(
        "info",
        "without a sound assistant mask, so the assistant's own text was counted as trained",
        "Add {% generation %} tags to the template.",
    ),
    "media-not-counted": Problem(
        "info",
        "with images or audio, which the model's processor makes longer than is counted here",
        "Leave room for those tokens, and do not truncate such rows.",
    ),
}

_FAULTS_OF_FORM = (
    "template-refused",
    "empty-message",
    "message-dropped",
    "tools-dropped",
    "message-misplaced",
    "unknown-role",
    "arguments-encoded-twice",
    "invalid-arguments",
    "undefined-tool",
    "call-without-result",
    "result-without-call",
    "different-prompts",
)
MENDABLE = frozenset([*_FAULTS_OF_FORM, "content-mangled"])
"""The codes on which a repair tries its mends."""

DROPPED_FOR = (
    "mixed-forms",
    *_FAULTS_OF_FORM,
    "image-mismatch",
    "injected-special",
    "empty-reply",
    "nothing-trained",
    "over-length",
    "identical-pair",
    "duplicate-row",
)
"""A row that still has one of these would teach something wrong, so a repair drops it."""

_REPAIRED = {*MENDABLE, *DROPPED_FOR, "stale-columns", "column-clash", "null-fields"}
_REPAIRED = (_REPAIRED | {"weight-ignored", "marker-not-matched"}) - {"over-length"}


def dataset_findings(dataset: DatasetAudit) -> Iterator[Finding]:
    yield from _about_forms(dataset)
    yield from _about_rows(dataset)
    yield from _about_conversions(dataset)


def _about_forms(dataset: DatasetAudit) -> Iterator[Finding]:
    if dataset.mixtures:
        yield Finding(
            "mixed-forms",
            "warning",
            "The rows are in several forms, and TRL reads a whole data set in one. It raises an "
            "error, or the model learns two forms of prompt.",
            "\n".join(dataset.mixtures),
            "Give all rows one form, or each form a file and a run of its own.",
            repairable=True,
        )
    if dataset.unwanted:
        is_kto = dataset.trainer == "KTO"
        yield Finding(
            "unwanted-replies",
            "info" if is_kto else "warning",
            f"{dataset.unwanted:,} of {dataset.rows:,} rows have the label false or 0. If that "
            "marks a bad reply, they are for KTO: supervised fine-tuning would teach them.",
            remedy="Train with TRL's KTOTrainer, on labels that are true or false.",
        )


def _about_rows(dataset: DatasetAudit) -> Iterator[Finding]:
    several_files = len({row.file for row in dataset.problems}) > 1
    for code, (severity, description, remedy) in PROBLEMS.items():
        if not (count := dataset.counts.get(code)):
            continue
        rows = list(islice((row for row in dataset.problems if row.code == code), _LINES_NAMED))
        places = [f"{row.file}:{row.line}" if several_files else str(row.line) for row in rows]
        more = f" and {count - len(rows):,} more" if count > len(rows) else ""
        if code == "reasoning-dropped":
            description += f" ({dataset.reasoning_dropped:,} of {dataset.reasoning:,} blocks)"
        yield RowFinding(
            code,
            severity,
            f"{count:,} of {dataset.rows:,} rows {description}"
            f": line{'s' * (count > 1)} {', '.join(places)}{more}.",
            Message(f"line {places[0]}: ", rows[0].detail),
            remedy,
            repairable=code in _REPAIRED,
        )


def _about_conversions(dataset: DatasetAudit) -> Iterator[Finding]:
    if dataset.converted:
        forms = ", ".join(f"{name} ({count:,})" for name, count in dataset.converted.items())
        yield Finding(
            "converted",
            "info",
            f"Rows were converted to 'role' and 'content' messages from: {forms}. These figures "
            "hold only if the trainer is given them in that form.",
            remedy="Convert them before training.",
            repairable=True,
        )
    if dataset.untemplated:
        yield Finding(
            "not-templated",
            "info",
            f"{dataset.untemplated:,} of {dataset.rows:,} rows are plain strings. They were joined "
            "and given EOS, as TRL does, and went through no chat template.",
            remedy="To apply the template, give each as a list of messages.",
        )
