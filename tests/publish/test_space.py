from importlib import metadata

import pytest
from huggingface_hub import SpaceCard
from packaging.requirements import Requirement

from tests.support.resources import ROOT
from toklab.publish.space import _pinned


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my-lab"


def test_the_folder_has_front_matter_pins_and_the_whole_package(cli, folder):
    assert cli("space", folder).code == 0
    front = SpaceCard.load(folder / "README.md").data.to_dict()
    assert (front["sdk"], front["app_file"], front["hf_oauth"]) == ("gradio", "app.py", True)
    assert {"write-repos", "contribute-repos", "gated-repos"} <= set(front["hf_oauth_scopes"])
    assert "Qwen/Qwen3-8B tokenizer.json,tokenizer_config.json" in front["preload_from_hub"]
    assert front["sdk_version"] == metadata.version("gradio")
    assert tuple(map(int, front["python_version"].split("."))) >= (3, 11)

    lines = (folder / "requirements.txt").read_text().splitlines()[1:]
    pins = {each.name: str(each.specifier).lstrip("=") for each in map(Requirement, lines)}
    assert f"gradio[oauth]=={front['sdk_version']}" in lines
    assert {"tokenizers", "transformers", "tiktoken"} <= set(pins)
    assert not {"toklab", "tokenizer-lab", "pytest", "torch"} & set(pins)
    for wanted in map(Requirement, metadata.requires("gradio")):
        assert wanted.name not in pins or pins[wanted.name] in wanted.specifier

    assert list((folder / "toklab").rglob("*.xz"))
    assert (folder / "toklab/display/static/base.css").is_file()
    assert not list(folder.rglob("*.pyc"))


def test_other_peoples_files_and_toklab_itself_are_not_overwritten(cli, folder):
    folder.mkdir()
    (folder / "app.py").write_text("mine")
    assert "not empty" in cli("space", folder).err
    assert (folder / "app.py").read_text() == "mine"
    assert "holds toklab itself" in cli("space", ROOT).err
    assert "--push" in cli("space", folder, "alice/lab").err


def test_a_push_uploads_the_space_and_nothing_that_lies_beside_it(hub, cli, folder):
    cli("space", folder)
    (folder / ".env").write_text("SECRET=1")
    (folder / "app.py").write_text("edited")
    pushed = cli("space", folder, "--push")
    assert pushed.code == 0
    assert f"{hub.url}/spaces/alice/my-lab" in pushed.out
    assert hub.repo("alice/my-lab", "space").private
    files = hub.files("alice/my-lab", kind="space")
    assert files["app.py"] == b"edited"
    assert ".env" not in files
    written = {p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()}
    assert set(files) == written - {".env"} | {".gitattributes"}


def test_replacing_a_space_needs_the_flag_and_removes_old_modules(hub, cli, folder):
    hub.seed("alice/lab", {"toklab/gone.py": "", "notes.md": "mine"}, kind="space")
    refused = cli("space", folder, "--push", "alice/lab", "--overwrite")
    assert (refused.code, "exists and is public" in refused.err) == (1, True)
    assert {request.method for request in hub.requests} == {"GET"}
    refused = cli("space", folder, "--push", "alice/lab", "--public")
    assert refused.code == 1
    assert "--overwrite" in refused.err
    assert cli("space", folder, "--push", "alice/lab", "--overwrite", "--public").code == 0
    assert {"toklab/gone.py", "notes.md"} & set(hub.files("alice/lab", kind="space")) == {
        "notes.md"
    }


def test_payment_required_is_explained_and_the_folder_stays(hub, cli, folder):
    hub.fail(402, "/repos/create")
    failed = cli("space", folder, "--push", "alice/lab")
    assert failed.code == 1
    assert "paid plan" in failed.err
    assert "HTTP 402" in failed.err
    assert (folder / "app.py").is_file()


def test_a_pin_keeps_its_marker_and_extras_and_needs_no_package_of_another_platform():
    here = _pinned(Requirement("fsspec[http]>=1; python_version >= '3'"))
    assert here == f'fsspec[http]=={metadata.version("fsspec")}; python_version >= "3"'
    elsewhere = 'not-installed>=2; sys_platform == "other"'
    assert _pinned(Requirement(elsewhere)) == elsewhere
