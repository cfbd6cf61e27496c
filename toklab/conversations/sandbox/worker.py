"""The inside of a rendering process. Requests are pickles; replies, less trusted, are JSON."""

import gc
import json
import os
import pickle
import signal
import socket
import sys
import time
import traceback
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import jinja2
import psutil

from toklab.conversations.sandbox.compiled import Compiled, TooLong
from toklab.conversations.sandbox.protocol import (
    HEADER,
    MEMORY_BYTES,
    TOO_MUCH_MEMORY,
    RenderRequest,
)
from toklab.tokenizer import transformers_api

_MESSAGE_CHARACTERS = 500
_ORPHAN_CPU_SECONDS = 30

_compiled = lru_cache(maxsize=32)(Compiled)


def _answer(source: str, variables: dict[str, Any], request: RenderRequest) -> dict[str, Any]:
    try:
        compiled = _compiled(source)
        (text,), (generated,) = transformers_api.render_chat_template(
            conversations=[request.messages],
            tools=request.tools,
            chat_template=source,
            return_assistant_tokens_mask=True,
            continue_final_message=request.continue_final_message,
            add_generation_prompt=request.add_generation_prompt,
            **{**variables, **(request.variables or {})},
        )
        return {
            "text": text,
            "generated": generated,
            "runs": compiled.runs(text) if request.trace else [],
            "rounds": compiled.rounds(text),
        }
    except jinja2.TemplateSyntaxError as error:
        return _refusal("syntax", error.message or "", error.lineno)
    except MemoryError as error:
        return _refusal("limit", TOO_MUCH_MEMORY, _line(error))
    except RecursionError as error:
        return _refusal("limit", "it nests too deeply or calls itself without end", _line(error))
    except TooLong as error:
        return _refusal("limit", str(error), None)
    except Exception as error:
        named = "" if isinstance(error, jinja2.TemplateError) else f"{type(error).__name__}: "
        return _refusal("raised", named + str(error), _line(error))


def _refusal(cause: str, message: str, line: int | None) -> dict[str, Any]:
    if len(message) > _MESSAGE_CHARACTERS:
        message = message[:_MESSAGE_CHARACTERS] + "…"
    return {"cause": cause, "message": message, "line": line}


def _line(error: BaseException) -> int | None:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == "<template>"]
    return lines[-1] if lines else None


def _serve(channel: socket.socket) -> None:
    if sys.platform == "linux":  # elsewhere the caller's watch on resident memory is the limit
        import resource

        ceiling = psutil.Process().memory_info().vms + MEMORY_BYTES
        inherited = resource.getrlimit(resource.RLIMIT_AS)[1]
        if inherited == resource.RLIM_INFINITY or ceiling < inherited:
            resource.setrlimit(resource.RLIMIT_AS, (ceiling, ceiling))
    channel.setblocking(True)
    channel.sendall(HEADER.pack(os.getpid()))
    incoming = channel.makefile("rb")
    while header := incoming.read(HEADER.size):
        batch = pickle.loads(incoming.read(*HEADER.unpack(header)))
        for answers in _answers(*batch):
            reply = json.dumps(answers).encode()
            channel.sendall(HEADER.pack(len(reply)) + reply)


def _answers(
    source: str, variables: dict[str, Any], requests: list[Any], group_seconds: float
) -> Iterator[list[dict[str, Any]]]:
    """The answers, in groups that each took about `group_seconds` of CPU time."""
    group: list[dict[str, Any]] = []
    for number, request in enumerate(requests, 1):
        if not group:
            started = time.process_time()
            if sys.platform != "win32":  # ends a runaway even if nobody is left to kill it
                signal.setitimer(signal.ITIMER_PROF, _ORPHAN_CPU_SECONDS)
        group.append(_answer(source, variables, RenderRequest._make(request)))
        seconds = time.process_time() - started
        if seconds >= group_seconds or number == len(requests):
            group[-1]["seconds"] = seconds
            yield group
            group = []


def _fork_workers(control: socket.socket) -> None:
    """Fork a worker for each socket that arrives. When the caller is gone, end them all."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    control.setblocking(True)
    try:
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            control.sendall(b".")  # the caller may now close its copy
            with socket.socket(fileno=descriptors[0]) as channel:
                if os.fork() == 0:
                    try:
                        control.close()
                        _serve(channel)
                    finally:
                        os._exit(0)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)  # only a group that this process leads


def main(mode: str) -> None:
    transformers_api.import_lightly()
    transformers_api.replace_template_compiler(_compiled)
    gc.freeze()  # or every full collection would walk all of transformers
    if sys.platform == "win32":
        _serve(socket.fromshare(bytes.fromhex(sys.stdin.readline())))
    elif mode == "fork":
        _fork_workers(socket.socket(fileno=0))
    else:
        _serve(socket.socket(fileno=0))
