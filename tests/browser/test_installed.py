"""The three ways toklab leaves the clone, each in a new environment and run from another folder."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.loopback_hub import ALICE, LoopbackHub
from tests.support.resources import ROOT, unavailable
from tests.support.serving import Server, _stop, eventually

pytestmark = pytest.mark.slow

CLEAN = {
    **{k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")},
    "TOKLAB_TOKENIZERS": "bytes",
}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=CLEAN, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def installed(folder, *requirements):
    """The scripts folder of a new environment. uv makes one in seconds, and pip in minutes."""
    scripts = folder / "environment" / ("Scripts" if os.name == "nt" else "bin")
    if uv := shutil.which("uv"):
        run(uv, "venv", "--python", sys.executable, scripts.parent, cwd=folder)
        installer = [uv, "pip", "install", "--python", scripts / "python"]
    else:
        run(sys.executable, "-m", "venv", scripts.parent, cwd=folder)
        installer = [scripts / "python", "-m", "pip", "install"]
    run(*installer, *requirements, cwd=folder)
    return scripts


@contextmanager
def started(command, cwd, env=CLEAN):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (cwd / "log").open("wb") as log:
        process = subprocess.Popen(
            command, cwd=cwd, stdout=log, stderr=log, env=env | {"GRADIO_SERVER_PORT": str(port)}
        )
    server = Server(f"http://127.0.0.1:{port}/", process, cwd)
    try:
        eventually(lambda: "is running" in server.log or process.poll() is not None, 600)
        assert process.poll() is None, server.log
        yield server
    finally:
        _stop(process)


def drive(visit, server):
    page = visit(server, text="start")
    page.locator("#tl-text textarea").fill("naïve")
    expect(page.locator("#tl-tokens .tl-card .tl-stat b")).to_have_text(["6"])
    page = visit(server, tab="compare", corpus_language=["English", "Thai"])
    expect(page.locator("#tl-compare-answer")).to_contain_text("2 groups, 60 documents")
    expect(page.locator("#tl-compare-bars .tl-bars-line")).to_have_count(1)
    return page


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a repository of its own, so that uncommitted work is what is tested."""
    if not os.getenv("TOKLAB_TEST_DATA") or not shutil.which("git"):
        unavailable("installing into new environments is part of the full test set-up, with git")
    clone = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / "toklab", clone / "toklab", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run("git", *step, cwd=clone)
    return clone


@pytest.fixture(scope="module")
def from_wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    installer = ["--installer", "uv"] if shutil.which("uv") else []
    run(sys.executable, "-m", "build", *installer, "--wheel", "-o", folder, clone, cwd=folder)
    return installed(folder, *folder.glob("*.whl"))


@pytest.fixture
def from_git(clone, tmp_path_factory):
    return installed(tmp_path_factory.mktemp("git"), f"git+{clone.as_uri()}")


@pytest.mark.parametrize("install", ["from_wheel", "from_git"])
def test_an_install_compares_and_serves_from_another_folder(install, request, visit, tmp_path):
    scripts = request.getfixturevalue(install)
    home = run(scripts / "python", "-c", "import toklab; print(toklab.__file__)", cwd=tmp_path)
    assert home.startswith(str(scripts.parent))
    (tmp_path / "mine.txt").write_text("naïve cat\n", encoding="utf-8")
    printed = run(scripts / "toklab", "compare", "-t", "bytes", "mine.txt", "--json", cwd=tmp_path)
    assert json.loads(printed)["summary"][0]["fertility"] == 5
    with started([scripts / "toklab", "app"], tmp_path) as server:
        drive(visit, server)


def test_a_pushed_space_runs_from_its_own_files_alone(from_wheel, visit, tmp_path):
    with LoopbackHub(tmp_path) as hub:
        command = [from_wheel / "toklab", "space", "written", "--push", "alice/lab"]
        env = hub.env(ALICE) | {"PYTHONPATH": ""}
        subprocess.run(command, cwd=tmp_path, env=env, check=True)
    space = tmp_path / "space"
    for name, content in hub.files("alice/lab", kind="space").items():
        (space / name).parent.mkdir(parents=True, exist_ok=True)
        (space / name).write_bytes(content)

    version = re.search(r'sdk_version: "(.*)"', (space / "README.md").read_text("utf-8"))[1]
    what_spaces_add = f"gradio[oauth,mcp]=={version}"
    scripts = installed(tmp_path, "-r", space / "requirements.txt", what_spaces_add)
    assert not (scripts / "toklab").exists()
    with started([scripts / "python", "app.py"], space, CLEAN | {"TOKLAB_PUBLIC": "1"}) as server:
        assert "in public mode" in server.log
        page = drive(visit, server)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the report").click()
        assert ">Audit findings<" in download.value.path().read_text(encoding="utf-8")
