"""The edits to one chat template, each of which is kept only once it is proved."""

from collections.abc import Sequence
from difflib import unified_diff

from toklab.conversations.renderer import Renderer
from toklab.conversations.template.probes import rendered, variations, with_reasoning
from toklab.conversations.template.profile import profile
from toklab.conversations.template.structure import with_unix_lines
from toklab.core.findings import Finding
from toklab.features.finetune.audit.reading import DataRow
from toklab.features.finetune.audit.rows import requests_of
from toklab.features.finetune.repair.history import with_stable_history
from toklab.features.finetune.repair.result import Change
from toklab.features.finetune.repair.tags import CannotEdit, tag_faults, with_tags, without_tags
from toklab.features.finetune.repair.text import with_bos, with_generation_prompt, with_last_stop

_CHANGES_TEXT = "This changes what the model is given."


class TagsFailed(Exception):
    """New tags go wrong on one of the user's rows. The message says how."""

    def __init__(self, template: "TemplateRepair", reason: str) -> None:
        super().__init__(reason)
        self.template = template


class TemplateRepair:
    """`base` is the template whose text training gets, and `final` is that with tags."""

    def __init__(
        self, renderer: Renderer, *, keep_history: bool, add_bos: bool, needs_weights: bool
    ) -> None:
        self.original = self.base = renderer
        self.problems: list[Finding] = []
        self.proved_rows = 0
        self._edits: list[str] = []
        self._tagged: Renderer | None = None
        if keep_history:
            self._keep_history()
        if add_bos:
            said = f"It now begins with BOS, as every plain text does. {_CHANGES_TEXT}"
            self._take(with_bos(self.base), said)
        said = "add_generation_prompt now opens an assistant turn as a reply begins, and only then."
        self._take(with_generation_prompt(self.base), said)
        said = "The last reply now ends with its stop token, as the others do."
        is_closed_anew = self._take(with_last_stop(self.base), said)

        self._before_tags = self.base
        are_misplaced = any(
            f.code == "misplaced-generation-tag" for f in profile(self.base).findings
        )
        ignore_weights = needs_weights and "weight" not in self.base.source
        if not self.base.tagged or are_misplaced or ignore_weights or is_closed_anew:
            try:
                self._tagged = with_tags(self.base)
                self.base = without_tags(self.base)
            except CannotEdit as reason:
                self.give_up_tags(str(reason))

    @property
    def final(self) -> Renderer:
        return self._tagged or self.base

    def _take(self, edited: Renderer | None, description: str) -> bool:
        if edited is not None:
            self.base = edited
            self._edits.append(description)
        return edited is not None

    def _keep_history(self) -> None:
        try:
            kept = with_stable_history(self.base)
        except CannotEdit as reason:
            message = f"Earlier turns are rewritten as before: {reason}."
            remedy = "Edit the template by hand."
            self.problems.append(Finding("history-not-kept", "warning", message, remedy=remedy))
            return
        if kept is not self.base:
            said = "Earlier turns now keep the text that they had as the last turn."
            self._take(kept, f"{said} {_CHANGES_TEXT}")

    def give_up_tags(self, reason: str) -> None:
        self._tagged, self.base = None, self._before_tags
        message = f"The template was not given tags: {reason}."
        remedy = "Put the tags in by hand, or train on rows that a repair wrote: they get labels."
        self.problems.append(Finding("tags-not-added", "warning", message, remedy=remedy))

    def prove_on(self, rows: Sequence[DataRow], *, trace: bool) -> None:
        """Raise TagsFailed if the tags change the text or misplace the mask of any row."""
        if self._tagged is None:
            return
        cases = [
            (row.line, request._replace(trace=trace))
            for row in rows
            if row.conversation
            for request in requests_of(row.conversation)
        ]
        faults = tag_faults(self.base, self._tagged, [request for _, request in cases])
        for (line, _), fault in zip(cases, faults, strict=True):
            if fault:
                raise TagsFailed(self, f"with them, on line {line}, {fault}")

    def changes(self) -> list[Change]:
        edits = list(self._edits)
        if self._tagged is not None:
            probes = len(rendered(self.base, variations(profile(self.base).probes)))
            rows = f" and {self.proved_rows:,} rows" if self.proved_rows else ""
            edits.append(
                "Put {% generation %} tags around the replies, proved on "
                f"{probes} probe conversations{rows}."
            )
        what = "tool_use template" if self.base.label == "tool_use" else "template"
        return [Change(what, edit) for edit in edits]

    def source_diff(self) -> str:
        return _diff(with_unix_lines(self.original.source), with_unix_lines(self.final.source))

    def text_diff(self) -> str:
        """How the first of the probes that renders differently now does."""
        if not self._edits:
            return ""
        requests = [probe.request for probe in profile(self.original).probes]
        for request in [*map(with_reasoning, requests), *variations(profile(self.original).probes)]:
            request = request._replace(trace=False)
            both = [*rendered(self.original, [request]), *rendered(self.base, [request])]
            if len(both) == 2 and both[0].whole.text != both[1].whole.text:
                return _diff(both[0].whole.text, both[1].whole.text)
        return ""


def _diff(before: str, after: str) -> str:
    lines = unified_diff(before.split("\n"), after.split("\n"), "before", "after", n=2, lineterm="")
    return "\n".join(lines)
