"""The manual's examples run, and it stays in step with the code."""

import doctest
import importlib
import re
from pathlib import Path

import pytest
import typer

import toklab
from tests.support.examples import blocks, run_examples
from tests.support.resources import ROOT
from toklab.cli import build

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = sorted(
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in (ROOT / "toklab").rglob("*.py")
    if ">>> " in file.read_text("utf-8")
)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::toklab.ToklabWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_run(sandbox, page):
    run_examples(page.read_text("utf-8"), page.name)


@pytest.mark.filterwarnings("ignore::toklab.ToklabWarning")
@pytest.mark.parametrize("name", MODULES)
def test_docstrings_show_real_output(request, name):
    module = importlib.import_module(name)
    if re.search(r">>> .*(gpt2|tiktoken:|Smol|bert)", Path(module.__file__).read_text("utf-8")):
        request.getfixturevalue("sandbox")
    outcome = doctest.testmod(module, extraglobs={"toklab": toklab})
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_page_name_and_command_is_documented():
    readme, reference = ((ROOT / n).read_text("utf-8") for n in ("README.md", "docs/reference.md"))
    commands = typer.main.get_command(build()).commands
    assert [page.name for page in PAGES[2:] if f"docs/{page.name}" not in readme] == []
    assert [name for name in toklab.__all__ if f"`{name}" not in reference] == []
    assert [name for name in commands if f"`toklab {name}" not in reference] == []


def test_every_option_is_explained_in_help():
    for name, command in typer.main.get_command(build()).commands.items():
        assert [
            option.name for option in command.params if not (option.help or option.hidden)
        ] == [], name
