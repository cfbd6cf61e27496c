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
from toklab.features.finetune.repair.bos import with_bos
from toklab.features.finetune.repair.history import with_stable_history
from toklab.features.finetune.repair.prompt import with_generation_prompt
from toklab.features.finetune.repair.result import Change
from toklab.features.finetune.repair.tags import CannotEdit, tag_faults, with_tags, without_tags

_TRACED_ROWS = 1_000  # these are also checked against a trace, which takes several times as long


class TemplateRepair:
    """`base` is the template whose text training gets, and `final` is that with tags."""

    def __init__(self, renderer: Renderer, *, keep_history: bool, add_bos: bool) -> None:
        self.original = self.base = renderer
        self.problems: list[Finding] = []
        self._tagged: Renderer | None = None
        self._proved_rows = 0
        if keep_history:
            try:
                self.base = with_stable_history(renderer)
            except CannotEdit as reason:
                self._give_up(
                    "history-not-kept", f"Earlier turns are rewritten as before: {reason}"
                )
        self._history_kept = bool(self.text_diff()) if keep_history else False
        self._bos_added = False
        if add_bos and (begun := with_bos(self.base)):
            self.base, self._bos_added = begun, True
        self._prompt_added = False
        if prompted := with_generation_prompt(self.base):
            self.base, self._prompt_added = prompted, True
        self._own_tags = self.base  # what to go back to if the new tags fail on a row
        misplaced = any(f.code == "misplaced-generation-tag" for f in profile(self.base).findings)
        if misplaced or not self.base.tagged:
            try:
                self._tagged = with_tags(self.base)
                self.base = without_tags(self.base)
            except CannotEdit as reason:
                self._give_up("tags-not-added", f"The template was not given tags: {reason}")

    @property
    def final(self) -> Renderer:
        return self._tagged or self.base

    def _give_up(self, code: str, message: str) -> None:
        remedy = "Edit the template by hand."
        if code == "tags-not-added":
            remedy = "Put the tags in by hand, or write the rows with their labels."
        self.problems.append(Finding(code, "warning", f"{message}.", remedy=remedy))

    def prove_on(self, rows: Sequence[DataRow]) -> None:
        """Take the tags out again if they change the text or misplace the mask of any row."""
        if self._tagged is None:
            return
        trace = self._proved_rows < _TRACED_ROWS
        cases = [
            (row.line, request._replace(trace=trace))
            for row in rows
            if row.conversation
            for request in requests_of(row.conversation)
        ]
        faults = tag_faults(self.base, self._tagged, [request for _, request in cases])
        self._proved_rows += len(rows)
        for (line, _), fault in zip(cases, faults, strict=True):
            if fault:
                self._tagged = None
                self.base = self._own_tags
                reason = f"with them, on line {line}, {fault}"
                self._give_up("tags-not-added", f"The template was not given tags: {reason}")
                return

    def changes(self) -> list[Change]:
        what = "template" if self.base.label != "tool_use" else "tool_use template"
        found = []
        if self._bos_added:
            detail = f"It now begins with {self.base.roles['bos_token']}, as every plain text does."
            found.append(Change(what, f"{detail} This changes what the model is given."))
        if self._prompt_added:
            detail = "add_generation_prompt now opens an assistant turn, as a reply begins."
            found.append(Change(what, f"{detail} The text of training is unchanged."))
        if self._history_kept:
            detail = "Earlier turns now keep the text that they had as the last turn."
            found.append(Change(what, f"{detail} This changes what the model is given."))
        if self._tagged is not None:
            probes = len(rendered(self.base, variations(profile(self.base).probes)))
            rows = f" and {self._proved_rows:,} rows" if self._proved_rows else ""
            found.append(
                Change(
                    what,
                    "Put {% generation %} tags around the assistant's replies. They leave the text "
                    f"as it is, and the mask is right, on {probes} probe conversations{rows}.",
                )
            )
        return found

    def source_diff(self) -> str:
        return _diff(with_unix_lines(self.original.source), with_unix_lines(self.final.source))

    def text_diff(self) -> str:
        """How the first of the probes that renders differently now does."""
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
