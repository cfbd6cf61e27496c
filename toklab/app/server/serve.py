"""Start the server, and clean up after it."""

import contextlib
import gc
import ipaddress
import os
import signal
import socket
import sys
import tempfile
import time
import webbrowser
from importlib import import_module
from pathlib import Path
from typing import Any

from toklab.app.server.visitors.limits import read_limits
from toklab.core.errors import ToklabError

_SWEEP_SECONDS = 20


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_public(host: str, asked: bool) -> bool:
    return (
        asked or bool(os.getenv("SPACE_ID") or os.getenv("TOKLAB_PUBLIC")) or not is_loopback(host)
    )


def settle() -> None:
    """Exempt the loaded vocabularies from garbage collection, and collect less often."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(100_000)


def serve(*, host: str | None, port: int | None, public: bool, browser: bool = False) -> None:
    host = host or os.getenv("GRADIO_SERVER_NAME")
    host = host or ("0.0.0.0" if os.getenv("SPACE_ID") else "127.0.0.1")
    limits = read_limits(public=is_public(host, public))
    if port is not None:
        _check_free(host, port)
    with contextlib.suppress(ValueError):  # only the main thread may set a handler
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory(prefix="toklab-", ignore_cleanup_errors=True) as root,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print("Loading the default tokenizers…", file=sys.stderr, flush=True)
        blocks, workspaces = _start(Path(root), limits, host, port)
        settle()
        mode = " in public mode" if limits.public else ""
        # After the #, the key reaches no log and no Referer header.
        link = blocks.local_url + (f"#key={workspaces.key}" if workspaces.key else "")
        print(f"toklab is running{mode} at {link}  (Ctrl-C stops it)", flush=True)
        if browser:
            _open_in_browser(link, Path(root))
        _show_in_notebook(link, blocks.server_port)
        try:
            while True:
                time.sleep(_SWEEP_SECONDS)
                with contextlib.suppress(OSError):  # a file went while it was looked at
                    workspaces.sweep()
        finally:
            workspaces.close()
            blocks.close(verbose=False)


def _start(root: Path, limits: Any, host: str, port: int | None) -> tuple[Any, Any]:
    # Gradio and the Hub client read these when they are imported or built.
    os.environ["GRADIO_TEMP_DIR"] = str(root.resolve() / "served")
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")

    from huggingface_hub.constants import HF_HOME
    from starlette.middleware import Middleware

    from toklab.app import gradio_internals
    from toklab.app.server import receiving, sign_in
    from toklab.app.server.guard import Guard
    from toklab.app.server.visitors.storage import Storage
    from toklab.app.server.visitors.tokenizers import TokenizerStore
    from toklab.app.server.visitors.workspace import Workspaces
    from toklab.app.ui import shell, theme

    gradio_internals.check_version()
    storage = Storage(root)
    workspaces = Workspaces(TokenizerStore(limits, Path(HF_HOME) / "toklab-public"), storage)
    blocks = shell.build(workspaces)
    blocks.queue(api_open=False, max_size=500)
    try:
        blocks.launch(
            server_name=host,
            server_port=port,
            inline=False,
            prevent_thread_lock=True,
            quiet=True,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            pwa=False,
            run_history=False,
            enable_monitoring=False,
            footer_links=[],
            theme=theme.theme(),
            head=theme.head(),
            favicon_path=theme.STATIC / "icon.svg",
            state_session_capacity=300,
            app_kwargs={
                "middleware": [Middleware(Guard, limits=limits, storage=storage)],
                "routes": [receiving.route(workspaces), *sign_in.routes(workspaces)],
            },
            **gradio_internals.WITHOUT_PROBE,
        )
    except OSError as error:
        raise ToklabError(f"Cannot listen on {host}: {error}") from error
    return blocks, workspaces


def _open_in_browser(link: str, root: Path) -> None:
    """By way of a private file, as Jupyter does: other users can read a command line."""
    page = root / "open.html"
    page.write_text(f'<meta http-equiv="refresh" content="0;url={link}">', encoding="utf-8")
    webbrowser.open(page.as_uri())


def _show_in_notebook(link: str, port: int) -> None:
    if "google.colab" in sys.modules:  # its kernel's ports are reached through a proxy
        path = "/" + link.rpartition("/")[2]
        import_module("google.colab.output").serve_kernel_port_as_iframe(port, path=path)
    elif "ipykernel" in sys.modules:
        from IPython.display import IFrame, display

        display(IFrame(link, "100%", 800, extras=['allow="clipboard-write"']))


def _check_free(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host.strip("[]"), port), family=family).close()
    except (OSError, OverflowError) as error:
        raise ToklabError(
            f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}. "
            "Choose another with --host or --port."
        ) from error
