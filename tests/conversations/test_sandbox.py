"""Templates that hang, grow or pry, and the processes that render them."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import toklab
from tests.conversations.samples import ASK, finding, render, say
from tests.support.resources import ROOT
from tests.support.serving import eventually
from toklab.conversations.sandbox import client, processes
from toklab.conversations.sandbox.protocol import RenderRequest

HANGS = "{{ 9**(9**9) }}"
LOOPS = "{% for a in range(99999) %}{% for b in range(99999) %}X{% endfor %}{% endfor %}"
DOUBLES = (
    "{% set n = namespace(s='x') %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}"
)
ECHO = "{{ messages[0].content }}"
posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (HANGS, "ran for more than 2 seconds"),
        (LOOPS.replace("X", ""), "ran for more than 2 seconds"),
        (LOOPS, "wrote more than"),
        (DOUBLES, "more than 512 MB|ran for more"),
        ("{{ 'x' * 10**10 }}", "more than 512 MB|ran for more"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "calls itself"),
    ],
)
@pytest.mark.slow
def test_a_runaway_is_a_clear_error_and_the_next_render_works(source, said):
    with pytest.raises(toklab.ToklabError, match=said):
        render("bytes", ASK, source)
    assert render("bytes", ASK, ECHO).text == "Tea?"


def test_a_broken_template_does_not_cost_the_others_their_results(small):
    tokenizers = [small.with_chat_template(LOOPS), small.with_chat_template("chatml")]
    broken, sound = toklab.chat(tokenizers, ASK)
    assert finding(broken, "template-limit").severity == "error"
    assert "Tea?" in sound.text
    assert finding(toklab.audit(tokenizers[0]), "template-limit").severity == "error"


def test_errors_name_their_line():
    with pytest.raises(toklab.ToklabError, match="syntax error at line 3"):
        render("bytes", ASK, "a\nb\n{% if %}")
    assert render("bytes", ASK, "a\n{{ messages[0].content + 1 }}").error_line == 2
    audited = toklab.audit("bytes", template="a\n{{ b | nope }}")
    assert finding(audited, "template-syntax").example == "{{ b | nope }}"


def test_python_is_out_of_a_templates_reach():
    rendering = render("bytes", ASK, "{{ messages[0].content.__class__.__mro__ }}")
    assert "unsafe" in rendering.error


def test_a_long_conversation_is_not_taken_for_a_runaway():
    text = "word " * 300_000
    [outcome] = client.render(ECHO, [RenderRequest([say("user", text)])], {})
    assert outcome.text == text


def test_a_batch_goes_on_after_a_job_is_killed():
    source = "{{ 9 ** (9 ** messages[0].content | length) }}"
    batch = [RenderRequest([say("user", text)]) for text in ("", "x" * 9, "x")]
    first, second, third = client.render(source, batch, {}, cpu_seconds=0.3)
    assert (first.text, second.cause, third.text) == ("9", "limit", str(9**9))


def test_a_hanging_template_blocks_no_other_thread():
    render("bytes", ASK, ECHO)
    with processes.borrowed() as occupied, ThreadPoolExecutor(4) as pool:
        occupied.send(pickle.dumps((HANGS, {}, [RenderRequest(ASK)], 0)), answers=1)
        texts = [str(number) for number in range(40)]
        assert (
            list(pool.map(lambda t: render("bytes", [say("user", t)], ECHO).text, texts)) == texts
        )
        assert occupied.is_waiting()
    eventually(lambda: not occupied.process.is_running() or occupied.process.status() == "zombie")


@pytest.mark.slow
def test_workers_killed_from_outside_are_replaced():
    with processes.borrowed() as worker:
        victims = [worker.process.parent(), *worker.process.parent().children()]
    if not processes.CAN_FORK:
        victims = [worker.process]
    for victim in victims:
        victim.kill()
    eventually(lambda: all(map(has_ended, victims)))
    assert render("bytes", ASK, ECHO).text == "Tea?"


@pytest.mark.slow
def test_rendering_without_fork():
    pool = processes.Pool(can_fork=False)
    try:
        assert [each.text for each in client.render(ECHO, [RenderRequest(ASK)], {}, pool=pool)] == [
            "Tea?"
        ]
        assert pool.server is None
    finally:
        pool.close()


def test_in_a_large_batch_only_the_request_that_hangs_is_refused():
    source = "{{ 9 ** (9 ** messages[0].content | length) }}"
    batch = [RenderRequest([say("user", "x" * 9 * (number == 20))]) for number in range(40)]
    outcomes = list(client.render(source, batch, {}, cpu_seconds=0.3))
    assert [getattr(each, "text", None) for each in outcomes] == ["9"] * 20 + [None] + ["9"] * 19


@posix
def test_a_socket_is_shared_with_the_worker_and_not_with_its_launcher(tmp_path):
    """On Windows, a virtual environment's python.exe starts the real one as its child."""
    launcher = tmp_path / "python"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    shared_with = []

    class WindowsSocket:
        def share(self, pid):
            shared_with.append(psutil.Process(pid))
            return b"handle"

    with processes.spawn("share", WindowsSocket(), str(launcher)) as child:
        [worker] = shared_with
        parent = worker.ppid()
        worker.kill()
    assert parent == child.pid


@posix
def test_a_socket_stays_open_until_the_server_has_it():
    """macOS loses a descriptor that its sender closes while it is in transit."""
    pool = processes.Pool()
    pool.control, server = socket.socketpair()
    with pool.control, server, ThreadPoolExecutor(1) as threads:
        taking = threads.submit(pool.take)
        [descriptor] = socket.recv_fds(server, 1, 1)[1]
        os.close(descriptor)
        with pytest.raises(TimeoutError):
            taking.result(timeout=0.2)
        server.sendall(b".")
        taking.result().channel.close()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


SCRIPT = f"""
import os, sys, toklab
def text(content, template={ECHO!r}):
    return toklab.chat("bytes", [{{"role": "user", "content": content}}], template=template)[0].text
print(text("ready"), "transformers" in sys.modules, flush=True)
if input() == "hang":
    text("x", {HANGS!r})
if os.fork() == 0:
    print(text("child"), flush=True)
    sys.exit()
os.wait()
print(text("parent"))
"""


@pytest.fixture
def script(tmp_path):
    """A script with no main guard, once it has rendered, and the processes it started."""
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "jinja2.py").write_text("raise SystemExit")
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=tmp_path / "elsewhere",
        env=os.environ | {"HF_TOKEN": "hf_made_up", "PYTHONPATH": str(ROOT)},
    ) as process:
        try:
            assert process.stdout.readline() == "ready False\n"
            yield process, psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()


@posix
@pytest.mark.slow
def test_a_script_with_no_main_guard_forks_and_leaves_nothing_behind(script):
    process, helpers = script
    assert len(helpers) == 2
    assert all("HF_TOKEN" not in helper.environ() for helper in helpers)
    assert process.communicate("\n")[0] == "child\nparent\n"
    eventually(lambda: all(map(has_ended, helpers)))


@posix
@pytest.mark.slow
def test_a_runaway_ends_when_its_caller_is_killed(script):
    process, helpers = script
    print("hang", file=process.stdin, flush=True)
    eventually(lambda: helpers[1].cpu_times().user > 0.3)
    process.send_signal(signal.SIGKILL)
    eventually(lambda: all(map(has_ended, helpers)), 20)


@posix
def test_an_interrupted_render_leaves_no_stale_reply():
    render("bytes", ASK, ECHO)
    main = threading.main_thread().ident
    timer = threading.Timer(0.3, signal.pthread_kill, (main, signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            list(client.render(HANGS, [RenderRequest(ASK)], {}))
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert render("bytes", ASK, ECHO).text == "Tea?"


@pytest.mark.slow
def test_in_a_notebook_kernel():
    import nbformat
    from nbclient import NotebookClient

    cell = f"import toklab; toklab.chat('bytes', {ASK!r}, template='plain')"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    [output] = NotebookClient(notebook, startup_timeout=180).execute().cells[0].outputs
    assert "tl-chat-user" in output.data["text/html"]


@pytest.mark.parametrize("ask", [lambda toks: toklab.chat(toks, ASK), toklab.audit])
def test_the_renders_of_one_call_share_a_budget(monkeypatch, ask):
    renders, receive = [], processes.Worker.receive

    def slow(self, seconds):
        renders.append(receive(self, seconds)[0] | {"seconds": 0.25})
        return renders[-1:]

    base = toklab.load("bytes").add_special_tokens(eos_token="<end>")
    turns = "{% for m in messages %}{{ m.content }}\n{% endfor %}"
    toks = [base.with_chat_template(f"{n}{id(ask)}{turns}") for n in range(8)]
    with monkeypatch.context() as patch:
        patch.setattr(processes.Worker, "receive", slow)
        result = ask(toks)
    assert len(renders) == 60  # which is 15 seconds
    last = result[-1] if hasattr(result, "renderings") else result.tokenizers[-1]
    assert "together taken more than 15 seconds" in finding(last, "template-limit").message
    assert finding(render(toks[1], ASK), "stop-not-eos").severity == "warning"
