"""`toklab chat`"""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from toklab.cli.options import common as options
from toklab.cli.options.chat import TEMPLATE_HELP, Variables, template_source, variables_of
from toklab.cli.output import emit
from toklab.core.errors import ToklabError, notice

_MESSAGE = re.compile(r"([\w-]+): ?(.*)", re.DOTALL)


def command(
    file: Annotated[
        Path | None,
        typer.Argument(
            help='A JSON list of messages, or {"messages": ..., "tools": ...}; - is standard input.'
        ),
    ] = None,
    tokenizer: options.Sources = None,
    message: Annotated[
        list[str] | None,
        typer.Option(
            "--message", "-m", metavar="ROLE:TEXT", help="A message, as in 'user: Hi'. Repeatable."
        ),
    ] = None,
    tools: Annotated[
        Path | None, typer.Option("--tools", metavar="FILE", help="Tool definitions, as JSON.")
    ] = None,
    template: Annotated[
        list[str] | None,
        typer.Option(
            "--template",
            metavar="TEMPLATE",
            help=f"{TEMPLATE_HELP} Repeat it to compare; own is each tokenizer's default.",
        ),
    ] = None,
    add_generation_prompt: Annotated[
        bool,
        typer.Option("--add-generation-prompt", help="Open the assistant's turn."),
    ] = False,
    continue_final_message: Annotated[
        bool, typer.Option("--continue-final-message", help="Leave the last message open.")
    ] = False,
    safe: Annotated[
        bool, typer.Option("--safe", help="Encode special-token text in messages as plain text.")
    ] = False,
    variable: Variables = None,
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
    as_json: options.AsJson = False,
) -> None:
    """Render a conversation as each tokenizer's model sees it."""
    from toklab.conversations.sandbox.processes import warm_up

    warm_up()
    from toklab.conversations.reader import parse_tools
    from toklab.core.files import read_text
    from toklab.features.finetune.chat.chat import chat

    messages, definitions = _conversation(file, message or [])
    result = chat(
        options.chosen(tokenizer, lab, pattern),
        messages,
        parse_tools(read_text(tools), tools.name) if tools else definitions,
        [template_source(given) for given in template] if template else None,
        add_generation_prompt,
        continue_final_message=continue_final_message,
        safe=safe,
        variables=variables_of(variable),
    )
    emit(result, as_json=as_json)
    if all(rendering.error for rendering in result):
        remedy = "" if result[0].template else " Give one with --template."
        raise ToklabError(f"Nothing was rendered. {result[0].error}{remedy}")


def _conversation(file: Path | None, typed: list[str]) -> tuple[Any, Any]:
    """The file's messages and tools, with the typed messages after them."""
    from toklab.conversations.reader import SAMPLE, parse_conversation
    from toklab.core.files import decode_text, read_text

    name, text = "Standard input", ""
    if file is not None and str(file) != "-":
        name, text = file.name, read_text(file)
    elif file is not None:
        text = decode_text(sys.stdin.buffer.read(), name)
    elif not typed:
        text = _piped()
        if not text.strip():
            notice("No conversation was given, so this is a sample. Name a JSON file, or use -m.")
            return SAMPLE, None
    messages, tools = parse_conversation(text, name)
    for entry in typed:
        if not (match := _MESSAGE.fullmatch(entry)):
            raise ToklabError(f"-m {entry[:60]!r} has no role. Write it as 'user: {entry[:60]}'.")
        messages = [*messages, {"role": match[1], "content": match[2]}]
    return messages, tools


def _piped() -> str:
    from toklab.core.files import decode_text

    try:
        return "" if sys.stdin.isatty() else decode_text(sys.stdin.buffer.read(), "Standard input")
    except OSError:
        return ""
