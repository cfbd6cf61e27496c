"""Choose the one form in which a data set is written, and bring each row into it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from toklab.conversations.checks.messages import meant_role
from toklab.conversations.dialects import as_function_tool, other_columns
from toklab.conversations.messages import Conversation, Message, is_plain
from toklab.conversations.nulls import without_nulls
from toklab.conversations.template.turns import shared_length
from toklab.features.finetune.audit.columns import TOKEN_COLUMNS, clashing_columns
from toklab.features.finetune.audit.forms import (
    COMPLETION,
    LABEL_COLUMNS,
    NESTED_TOOLS,
    FormTally,
    Trainer,
    form_of,
)
from toklab.features.finetune.audit.reading import DataRow
from toklab.features.finetune.repair.mends import AS_PARTS, AS_STRINGS, MENDS, on_both_sides

Step = Callable[[Conversation], Conversation]


class OtherForm(Exception):
    """Why a row cannot be given the form of the others."""


@dataclass(frozen=True)
class Target:
    """The form of every written row. Where rows differ, it is one that can hold them all."""

    trainer: Trainer = "SFT"
    is_kto: bool = False  # whether a row's `label` says if its reply is wanted
    has_prompts: bool = False  # for SFT: `prompt` and `completion`, not `messages`
    templated: bool = True
    variables: Mapping[str, Any] | None = None  # the caller's; None if no row needs the column
    has_tools: bool = False
    nests_tools: bool = False
    content: str | None = None  # the mend that gives all messages strings, or all lists of parts
    has_media: bool = False
    has_weights: bool = False

    @classmethod
    def choose(cls, tally: FormTally, variables: Mapping[str, Any]) -> "Target":
        trainer, is_kto = tally.trainer(), tally.is_kto
        forms = [form for form in tally.counts if form.trainer(is_kto) == trainer]
        templated = any(form.templated for form in forms)
        has_prompts = trainer != "SFT" or all(form.columns == COMPLETION for form in forms)
        has_variables = templated and (variables or any(form.has_variables for form in forms))
        contents = {kind for form in forms for kind in form.contents}
        # `datasets` reads a mixture of strings and lists as JSON, which turns "42" into 42.
        content = AS_PARTS if "media" in contents else AS_STRINGS
        return cls(
            trainer,
            is_kto=is_kto,
            has_prompts=has_prompts,
            templated=templated,
            variables=variables if has_variables else None,
            has_tools=any(form.tools for form in forms),
            nests_tools=any(NESTED_TOOLS in form.tools for form in forms),
            content=content if "string" in contents and len(contents) > 1 else None,
            has_media="media" in contents,
            has_weights=not has_prompts and any(form.has_weights for form in forms),
        )

    def conformed(self, row: DataRow) -> tuple[DataRow, list[str]]:
        """The row in this form, with only its other columns as cells, and what was changed."""
        conversation = row.conversation
        assert conversation is not None
        form = form_of(row.cells, conversation)
        if (trainer := form.trainer(self.is_kto)) != self.trainer:
            raise OtherForm(f"it is a row for {trainer}, and most rows are for {self.trainer}")
        reasons = [f"converted from {conversation.dialect}"] if conversation.dialect else []
        cells = _other_cells(row.cells, conversation, reasons)
        if trainer == "KTO":
            cells = {key: cell for key, cell in cells.items() if key not in LABEL_COLUMNS}
            cells["label"] = form.label in ("true", "1")
        for reason, step in self._steps(conversation):
            if (changed := step(conversation)) != conversation:
                conversation = changed
                reasons.append(reason)
        variables = None
        if self.variables is not None:
            variables = {**self.variables, **(conversation.variables or {})}
        conversation = replace(conversation, dialect="", unread=(), variables=variables)
        return row._replace(cells=cells, conversation=conversation), reasons

    def _steps(self, conversation: Conversation) -> Iterator[tuple[str, Step]]:
        is_pair = conversation.rejected is not None
        if not conversation.templated and is_pair:
            yield "prompt split from the pair", self._with_plain_prompt
        if self.templated and not conversation.templated:
            yield "plain strings made messages", lambda row: replace(row, templated=True)
        if conversation.prompt_size:
            yield "repeated prompt removed", _without_repeated_prompt
        if self.trainer == "KTO" and not conversation.prompt_size:
            yield "last reply made the completion", _with_completion
        if conversation.prompt_size and not self.has_prompts:
            yield "prompt and completion joined into messages", _as_messages
        is_ordinary = all(map(is_plain, conversation.messages + (conversation.rejected or [])))
        if conversation.tools or conversation.variables or not is_ordinary:
            yield "null fields removed", without_nulls
        if conversation.tools and (self.nests_tools or conversation.dialect):
            yield "tools nested under 'function'", with_nested_tools
        if self.content:
            yield self.content, on_both_sides(MENDS[self.content])

    def _with_plain_prompt(self, pair: Conversation) -> Conversation:
        """Two whole texts share their prompt, up to the space before they differ."""
        assert pair.rejected is not None
        if pair.messages[0]["content"]:
            return pair
        if self.templated:
            raise OtherForm("it is two plain texts, and the other pairs are lists of messages")
        texts = [side[1]["content"] for side in (pair.messages, pair.rejected)]
        prompt = texts[0][: shared_length(*texts)].removesuffix(" ")
        if texts[0] == texts[1] or prompt in texts:
            prompt = prompt.rpartition(" ")[0]
        if not prompt:
            raise OtherForm("its two texts begin with no common prompt")
        chosen, rejected = (
            [{"role": "user", "content": prompt}, {"role": "assistant", "content": rest}]
            for rest in (text.removeprefix(prompt) for text in texts)
        )
        return replace(pair, messages=chosen, rejected=rejected)


def _other_cells(
    cells: Mapping[Any, Any], conversation: Conversation, reasons: list[str]
) -> dict[str, Any]:
    """Old tokens are removed. Any other column that a trainer would misread gets a new name."""
    kept = {str(key): cell for key, cell in other_columns(cells, conversation).items()}
    if not kept:
        return kept
    old_tokens = TOKEN_COLUMNS.intersection(kept)
    if "input_ids" not in kept:
        old_tokens -= {"labels"}  # without ids, they are tags of the user's own
    if old_tokens:
        kept = {key: cell for key, cell in kept.items() if key not in old_tokens}
        reasons.append("old token columns removed")
    misread = {"labels", *conversation.unread, *clashing_columns(cells, conversation)}
    for key in [key for key in kept if key in misread]:
        kept[f"original_{key}"] = kept.pop(key)
        reasons.append(f"column {key} renamed to original_{key}")
    return kept


def _without_repeated_prompt(conversation: Conversation) -> Conversation:
    """Some data sets have a `prompt`, and begin each completion with it again."""
    size, rejected = conversation.prompt_size, conversation.rejected

    def once(side: list[Message]) -> list[Message]:
        return side[size:] if side[:size] == side[size : 2 * size] else side

    return replace(
        conversation, messages=once(conversation.messages), rejected=rejected and once(rejected)
    )


def _with_completion(conversation: Conversation) -> Conversation:
    roles = [message["role"] for message in conversation.messages]
    if len(roles) < 2:
        raise OtherForm("KTO needs a prompt and a reply")
    return replace(conversation, prompt_size=len(roles) - 1)


def _as_messages(conversation: Conversation) -> Conversation:
    """Replies within the prompt stay out of the loss."""
    size = conversation.prompt_size
    messages = [
        message | {"weight": 0}
        if number < size and meant_role(message["role"]) == "assistant"
        else message
        for number, message in enumerate(conversation.messages)
    ]
    return replace(conversation, messages=messages, prompt_size=0)


def with_nested_tools(conversation: Conversation) -> Conversation:
    tools = conversation.tools
    return replace(conversation, tools=tools and list(map(as_function_tool, tools)))
