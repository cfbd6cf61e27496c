"""A public server, by way of the routes that its page and gradio_client use."""

import gzip
import json
import lzma
import re
from types import SimpleNamespace

import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

import toklab
from tests.support.loopback_hub import ALICE, LoopbackHub
from tests.support.serving import serving
from tests.support.visiting import Caller

pytestmark = pytest.mark.slow

SECRET = "swordfish"


@pytest.fixture(scope="module")
def site(tmp_path_factory, words):
    """The host is alice. She has a token, a private repo in her cache, and files of her own."""
    folder = tmp_path_factory.mktemp("public")
    (folder / "acme/private").mkdir(parents=True)
    tokenizer = folder / "acme/private/tokenizer.json"
    tokenizer.write_text(words(SECRET))
    (folder / "notes.txt").write_text(SECRET)
    limits = {"TEXT_CHARACTERS": 5000, "UPLOAD_MB": 1, "CORPUS_MB": 40, "DOWNLOAD_MB": 0.1}
    with LoopbackHub(folder) as hub:
        hub.seed("alice/private", {"tokenizer.json": words(SECRET)}, private=True)
        hub.seed("bob/open", {"tokenizer.json": words("tea", "pot")})
        hub.seed("bob/huge", {"tokenizer.json": words(*map(str, range(20_000)))})
        with pytest.MonkeyPatch.context() as patch:
            hub.connect(patch, token=ALICE)
            assert toklab.load("alice/private").encode(SECRET) == [1]
        hub.requests.clear()
        env = hub.env(token=ALICE) | {f"TOKLAB_MAX_{name}": n for name, n in limits.items()}
        with serving(folder, "--public", env=env | {"TOKLAB_TOKENIZERS": "bytes"}) as server:
            yield SimpleNamespace(server=server, url=server.url, hub=hub, folder=folder)


@pytest.fixture
def visitor(site):
    with Caller(site.url) as caller:
        yield caller


@pytest.fixture(scope="module")
def client(site):
    client = Client(site.url, verbose=False, token=False)
    yield client
    client.close()


def test_only_the_three_routes_are_named(client):
    described = client.view_api(return_format="dict", all_endpoints=True)
    assert set(described["named_endpoints"]) == {"/tokenize", "/compare", "/chat"}
    assert not described["unnamed_endpoints"]


def test_the_routes_give_the_results_of_the_library(client):
    def same(reply, result):
        return reply == json.loads(result.to_json())

    assert same(client.predict("né", api_name="/tokenize"), toklab.show("bytes", "né"))
    messages = [{"role": "user", "content": "Tea?"}]
    reply = client.predict(messages, ["bytes"], template="chatml", api_name="/chat")
    assert same(reply, toklab.chat("bytes", messages, template="chatml"))
    reply = client.predict(languages=["en", "Thai"], api_name="/compare")
    expected = json.loads(toklab.compare("bytes", toklab.udhr(["en", "Thai"])).to_json())
    assert reply["by_group"] == expected["by_group"]
    reply = client.predict(["bob/open"], texts=["tea pot", "tea"], api_name="/compare")
    assert reply["summary"][0]["tokens"] == 3


@pytest.mark.parametrize(
    ("route", "arguments", "message"),
    [
        ("/tokenize", {"text": "x" * 5001}, "5,001 characters"),
        ("/tokenize", {"text": "x", "tokenizers": [f"a/{n}" for n in range(9)]}, "up to 8"),
        ("/tokenize", {"text": "x", "tokenizers": [3]}, "list of strings"),
        ("/tokenize", {"text": "x", "tokenizers": ["bob/huge"]}, "MB"),
        ("/compare", {"texts": ["x" * 3000] * 2}, "6,000 characters"),
        ("/compare", {"texts": "x", "languages": ["en"]}, "Give one"),
        ("/compare", {"languages": ["Klingon"]}, "Klingon"),
        ("/chat", {"messages": "notes.txt"}, "list of objects"),
    ],
)
def test_a_route_refuses_with_a_reason(client, route, arguments, message):
    with pytest.raises(AppError, match=message):
        client.predict(**arguments, api_name=route)


@pytest.mark.parametrize(
    "name",
    [
        "{folder}/acme/private",
        "{folder}/acme/private/tokenizer.json",
        "acme/private",
        "./acme/private",
        "acme/../acme/private",
        "file://{folder}/acme/private",
        "tokenmonster:../acme/private",
        "alice/private",
        "name={folder}/acme/private",
        "ollama:private",
    ],
)
def test_neither_a_path_nor_a_repo_of_the_host_opens(site, visitor, name):
    shown = visitor.type(SECRET, name.format(folder=site.folder), "bob/open")
    assert shown.count('class="tl-card"') == 1
    assert 'role="alert"' in shown
    assert {request.token for request in site.hub.requests} == {None}


@pytest.mark.parametrize(
    "name",
    ["https://hf.co/bob/open", "huggingface.co/bob/open/blob/main/tokenizer.json?library=x"],
)
def test_a_pasted_address_opens(visitor, name):
    assert "<b>2</b> tokens" in visitor.type("tea pot", name)


def test_an_address_names_its_revision_or_fails(visitor):
    shown = visitor.type("tea", "https://huggingface.co/bob/open/tree/no-such-branch")
    assert "tl-card" not in shown
    assert "no-such-branch" in shown


def test_an_uploaded_adapter_opens_no_path_or_repo_of_the_host(site, visitor):
    for base in (str(site.folder / "acme/private"), "alice/private"):
        config = json.dumps({"base_model_name_or_path": base, "peft_type": "LORA"})
        news = visitor.add_tokenizer({"adapter_config.json": config, "README.txt": ""})
        assert news["error"]
        assert not news["kept"]


def test_no_field_of_any_task_reads_a_file(site, visitor):
    paths = [str(site.folder / "notes.txt"), str(site.folder / "acme/private")]
    tried = 0
    for path in paths:
        for name, event in visitor.events.items():
            if event["api_visibility"] != "private":
                continue
            with Caller(site.url) as caller:
                caller.picks["picked"] = [path, "bytes"]
                fields = [visitor.components[number] for number in event["inputs"]]
                controls = {field["props"].get("label"): _filled(field, path) for field in fields}
                request = {"job": "one", "command": "start", "event": {"files": [path]}}
                answer = caller.ask(name, controls, **request)
                if answer.news.get("running"):
                    answer = caller.finish(name, controls, job="one")
            assert SECRET not in json.dumps(answer), name
            tried += 1
    assert tried >= 30
    assert all(SECRET.encode() not in file.read_bytes() for file in site.server.files())


def _filled(field, path):
    props = field["props"]
    if field["type"] in ("textbox", "code") or props.get("allow_custom_value"):
        return [path] if props.get("multiselect") else path
    if "tl-files" in props.get("html_template", ""):
        return [path]
    return "upload" if ["Your files", "upload"] in props.get("choices", ()) else props.get("value")


def test_only_listed_routes_are_open(site, visitor):
    notes, own_address = str(site.folder / "notes.txt"), f"{site.url}config"
    closed = [f"file={notes}", "file=notes.txt", f"file={own_address}", f"proxy={own_address}"]
    for route in (*closed, "deep_link", "runs", "user", "upload_progress", "new_route"):
        assert visitor.http.get(f"gradio_api/{route}").status_code == 403, route
    assert visitor.http.get("", params={"deep_link": "any"}).status_code == 403
    for route in ("upload", "component_server", "api/predict", "call/playground_update"):
        assert visitor.http.post(f"gradio_api/{route}", json={}).status_code == 403, route
    for path in (notes, own_address):
        file = {"path": path, "meta": {"_type": "gradio.FileData"}}
        assert visitor.post("tokenize", [file, None, "parse"]).status_code == 403


def test_a_route_answers_plain_http(visitor):
    started = visitor.http.post("gradio_api/call/tokenize", json={"data": ["né", None, "parse"]})
    events = visitor.http.get(f"gradio_api/call/tokenize/{started.json()['event_id']}").text
    result = json.loads(events.rpartition("data: ")[2])[0]
    assert [token["id"] for token in result["rows"][0]["tokens"]] == list("né".encode())


def test_visitors_share_nothing_and_work_outlasts_a_page(site, words):
    before = set(site.server.files())
    with Caller(site.url) as owner, Caller(site.url) as other:
        assert owner.add_tokenizer({"mine.json": words("tea")})["kept"] == ["mine"]
        diary = owner.on_upload("diary.txt", "dear diary\n")
        owner.pick("mine")
        assert owner.finish("compare_count", diary).news["ok"]

        with Caller(site.url, owner.secret) as reloaded:
            assert reloaded.pick("mine")["own"] == ["mine"]
            assert "diary.txt" in reloaded.ask("compare_answer", diary).text
            download = reloaded.press("compare_export", diary).news["file"]
        assert "mine" in owner.http.get(download).text

        assert "tl-card" not in other.type("tea", "mine")
        assert other.pick("bytes")["files"] == {}
        assert "Upload it again" in other.finish("compare_count", diary).text
        assert "no result" in other.press("compare_export", diary).text

        owner.ask("clear_data")
        assert set(site.server.files()) == before
        assert other.http.get(download).status_code == 403
        assert "mine is no longer on the server" in owner.type("tea", "mine")


def test_a_result_can_be_had_only_for_its_own_inputs(visitor):
    visitor.pick("bytes")
    english = {"Languages": ["English"]}
    first = visitor.finish("compare_count", english).news["job"]
    assert visitor.press("compare_export", english).news["file"]
    for changed in ({"Words by": "whitespace"}, {"Languages": ["Thai"]}):
        assert "no result" in visitor.press("compare_export", english | changed).text
        assert visitor.ask("compare_draw", english | changed).news["missing"]
    unused = english | {"Text column": "not used for languages"}
    assert visitor.ask("compare_count", unused).news["job"] == first
    visitor.pick("bytes", "bob/open")
    assert "no result" in visitor.press("compare_export", english).text


def test_what_is_too_large_is_refused(visitor):
    assert "5,001 characters" in visitor.type("x" * 5001, "bytes")
    assert visitor.post("tokenize", ["x" * 2_000_000, None, "parse"]).status_code == 413
    _, refusal = visitor.put("big.txt", b"x" * 1_200_000)
    assert "1.2 MB, and this server takes uploads of up to 1 MB" in refusal
    bomb = visitor.on_upload("bomb.txt.gz", gzip.compress(b"x" * 50_000_000))
    assert "40 MB" in visitor.finish("compare_count", bomb).text


@pytest.mark.parametrize("name", ["..", "../notes.txt", "a\\b", "", "x" * 300])
def test_an_upload_needs_a_plain_name(site, visitor, name):
    before = set(site.server.files())
    assert visitor.put(name, b"text")[1]
    assert set(site.server.files()) == before


def test_long_work_holds_up_nobody_and_can_be_cancelled(site):
    lines = "".join(f"line {number} é\n" for number in range(2_000)) * 1_200
    packed = lzma.compress(lines.encode(), preset=1)
    with Caller(site.url) as one, Caller(site.url) as two, Caller(site.url) as other:
        running = []
        for caller in (one, two):
            caller.pick("bytes", "bob/open")
            controls = caller.on_upload("long.txt.xz", packed)
            answer = caller.ask("compare_count", controls)
            assert "<progress" in answer.text
            running.append((caller, controls, answer.news["job"]))
        assert "<b>5</b> tokens" in other.type("hello", "bytes")
        assert other.finish("compare_count", {"Languages": ["English"]}).news["ok"]
        assert other.press("compare_export", {"Languages": ["English"]}).news["file"]
        for caller, controls, job in running:
            for command in ("cancel", ""):  # asking again does not start it again
                answer = caller.ask("compare_count", controls, job=job, command=command)
                assert "Comparing was cancelled" in answer.text


def test_messages_speak_of_the_tabs_own_controls_and_not_of_code(visitor):
    uploads = [{"a.model": b"\n\x02ab"}, {"a.gguf": b"GGUF"}, {"a.vocab": b"\0"}, {"a.json": "[]"}]
    said = [visitor.add_tokenizer(files)["error"] for files in uploads]
    said += visitor.pick("./folder", "nobody/nothing", "tiktoken:none")["failures"].values()
    visitor.pick("bytes")
    table = visitor.upload("rows.csv", "a,b\n1,2\n")
    audited = {
        "Chat data set": [table],
        "Chat template": "plain",
        "Tokenizer to fine-tune": "bytes",
    }
    said.append(visitor.finish("finetune_audit", audited).text)
    assert "Text column" not in said[-1]
    said.append(visitor.finish("compare_count", {"Corpus": "upload", "Corpus files": [table]}).text)
    assert "“Text column”" in said[-1]
    for text in said:
        assert text
        assert not re.search(r"None|pathlib|\.cc\b|\w=True|--[a-z]|toklab-\w+/", text), text
