"""The form of each row. A trainer reads a whole data set in the form of its first row."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from toklab.conversations.checks.messages import meant_role
from toklab.conversations.messages import (
    Conversation,
    is_missing,
    is_part_list,
    media_parts,
    plain_data,
)

Trainer = Literal["SFT", "DPO", "KTO"]

LABEL_COLUMNS = ("label", "kto_tag")
MESSAGES, COMPLETION = "'messages'", "'prompt' and 'completion'"
PAIR, PAIR_WITHOUT_PROMPT = "a pair and its 'prompt'", "a pair without a 'prompt'"
NESTED_TOOLS, BARE_TOOLS = "tools nested under 'function'", "bare tools"


class Form(NamedTuple):
    columns: str
    templated: bool
    label: Literal["", "true", "false", "1", "0", "other"]
    has_variables: bool
    tools: frozenset[str]
    contents: frozenset[Literal["string", "parts", "media"]]
    has_weights: bool  # whether some reply must be left out of the loss

    @property
    def is_pair(self) -> bool:
        return self.columns in (PAIR, PAIR_WITHOUT_PROMPT)

    def trainer(self, labels_are_preferences: bool) -> Trainer:
        if self.is_pair:
            return "DPO"
        return "KTO" if labels_are_preferences and self.label not in ("", "other") else "SFT"


def form_of(cells: Mapping[Any, Any], conversation: Conversation) -> Form:
    columns = COMPLETION if conversation.prompt_size else MESSAGES
    if conversation.rejected is not None:
        columns = PAIR_WITHOUT_PROMPT if is_missing(cells.get("prompt")) else PAIR
    contents: set[Any] = set()
    has_weights = False
    for number, message in enumerate(conversation.messages):
        content = message.get("content")
        if type(content) is str:
            contents.add("string")
        elif is_part_list(content):
            contents.add("media" if media_parts(message) else "parts")
        if number < conversation.prompt_size or message.get("weight") == 0:
            has_weights |= meant_role(message["role"]) == "assistant"
    return Form(
        columns,
        conversation.templated,
        _label(cells),
        conversation.variables is not None,
        frozenset(map(_tool_form, conversation.tools or ())),
        frozenset(contents),
        has_weights,
    )


def _tool_form(tool: Any) -> str:
    return BARE_TOOLS if isinstance(tool, dict) and "function" not in tool else NESTED_TOOLS


def _label(cells: Mapping[Any, Any]) -> Any:
    for column in LABEL_COLUMNS:
        if column in cells and not is_missing(cells[column]):
            text = str(plain_data(cells[column])).strip().lower().removesuffix(".0")
            return text if text in ("true", "false", "1", "0") else "other"
    return ""


class FormTally:
    """How many rows have each form."""

    def __init__(self) -> None:
        self.counts: Counter[Form] = Counter()

    def add(self, cells: Mapping[Any, Any], conversation: Conversation) -> None:
        self.counts[form_of(cells, conversation)] += 1

    @property
    def unwanted(self) -> int:
        """How many rows are labelled as a bad reply, if the labels are preferences."""
        labelled = [form for form in self.counts if form.label and not form.is_pair]
        labels = {form.label for form in labelled}
        if "other" in labels and "false" not in labels:
            return 0  # they are classes
        return sum(self.counts[form] for form in labelled if form.label in ("false", "0"))

    @property
    def is_kto(self) -> bool:
        """Beside `messages`, 0 and 1 are as likely to be classes, so they do not count."""
        is_sure = (
            form.label == "false" or (form.label == "0" and form.columns == COMPLETION)
            for form in self.counts
            if not form.is_pair
        )
        return self.unwanted > 0 and any(is_sure)

    def trainer(self) -> Trainer:
        """The trainer that most rows are for."""
        votes: Counter[Trainer] = Counter()
        is_kto = self.is_kto
        for form, count in self.counts.items():
            votes[form.trainer(is_kto)] += count
        return votes.most_common(1)[0][0] if votes else "SFT"

    def mixtures(self) -> Iterator[str]:
        """Each way in which the rows differ, with the counts, as in "3 with A, 1 with B"."""
        traits: dict[str, Counter[str]] = {}
        is_kto = self.is_kto
        for form, count in self.counts.items():
            for name, trait in _traits(form, is_kto):
                traits.setdefault(name, Counter())[trait] += count
        for counts in traits.values():
            if len(counts) > 1:
                yield ", ".join(f"{count:,} with {trait}" for trait, count in counts.most_common())


def _traits(form: Form, is_kto: bool) -> Iterator[tuple[str, str]]:
    yield "columns", form.columns
    yield "text", "lists of messages" if form.templated else "plain strings"
    yield "variables", "no " * (not form.has_variables) + "'chat_template_kwargs'"
    if is_kto:
        yield "label", "a 'label'" if form.label else "no 'label'"
    for tools in sorted(form.tools):
        yield "tools", tools
