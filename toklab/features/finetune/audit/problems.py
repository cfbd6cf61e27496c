"""The problems that a row can have, and the findings that sum them up."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from toklab.conversations.checks.rendering import KEEP_HISTORY
from toklab.core.findings import Finding, Severity
from toklab.core.messages import Message, Option
from toklab.features.finetune.audit.result import DatasetAudit

_LINES_NAMED = 8


class Problem(NamedTuple):
    severity: Severity
    description: str  # follows "3 of 100 rows"
    remedy: str


# In the order of how much they matter, which is the order of the findings.
PROBLEMS = {
    "template-refused": Problem(
        "error", "unreadable, or refused by the template", "Mend or remove these rows."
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


def dataset_findings(dataset: DatasetAudit) -> Iterator[Finding]:
    several_files = len({row.file for row in dataset.problems}) > 1
    for code, (severity, description, remedy) in PROBLEMS.items():
        if not (count := dataset.counts.get(code)):
            continue
        rows = list(islice((row for row in dataset.problems if row.code == code), _LINES_NAMED))
        places = [f"{row.file}:{row.line}" if several_files else str(row.line) for row in rows]
        more = f" and {count - len(rows):,} more" if count > len(rows) else ""
        if code == "reasoning-dropped":
            description += f" ({dataset.reasoning_dropped:,} of {dataset.reasoning:,} blocks)"
        yield Finding(
            code,
            severity,
            f"{count:,} of {dataset.rows:,} rows {description}"
            f": line{'s' * (count > 1)} {', '.join(places)}{more}.",
            Message(f"line {places[0]}: ", rows[0].detail),
            remedy,
        )
    if dataset.converted:
        forms = ", ".join(f"{name} ({count:,})" for name, count in dataset.converted.items())
        yield Finding(
            "converted",
            "info",
            f"Rows were converted to 'role' and 'content' messages from: {forms}. These figures "
            "hold only if the trainer is given them in that form.",
            remedy="Convert them before training. A repair can write the converted data set.",
        )
    if dataset.untemplated:
        yield Finding(
            "not-templated",
            "info",
            f"{dataset.untemplated:,} of {dataset.rows:,} rows are plain strings. They were joined "
            "and given EOS, as TRL does, and went through no chat template.",
            remedy="To apply the template, give each as a list of messages.",
        )
