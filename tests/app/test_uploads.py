import base64
import io
import json
import lzma
import re
import zipfile

import pytest

from tests.support.resources import BERT, SMOL, T5
from toklab import ToklabError, load
from toklab.app.server.visitors.uploads import add_upload
from toklab.app.server.visitors.visitor import Visitor
from toklab.tokenizer.internals import origin_of


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture
def upload(workspaces):
    def add(files, *options, **limits):
        visitor = Visitor(workspaces(**limits).get("a"))
        folder = visitor.new_folder(private=True)
        for name, content in files.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return visitor.tokenizer(add_upload(visitor, [folder / name for name in files], *options))

    return add


def test_a_zipped_folder_loads_with_its_settings(upload, words, tmp_path):
    members = {
        "my-model/tokenizer.json": words("tea", "</s>"),
        "my-model/tokenizer_config.json": json.dumps({"eos_token": "</s>"}),
        "my-model/model.safetensors": b"\0" * 3_000_000,
        "__MACOSX/my-model/._tokenizer.json": b"\0",
        "../../../../../escaped.json": "{}",
    }
    tok = upload({"tuned.zip": zipped(members)}, upload_mb=1)
    assert (tok.name, tok.encode("tea"), tok.roles["eos_token"]) == ("tuned", [1], "</s>")
    assert not list(tmp_path.parent.rglob("escaped.json"))


def test_a_rank_file_takes_the_pattern_and_special_tokens_given(upload):
    ranks = "".join(f"{base64.b64encode(bytes([n])).decode()} {n}\n" for n in range(256))
    tok = upload({"small.tiktoken": ranks}, "gpt2", "<|end|> <|c:{i}|>*2")
    assert tok.encode("a<|end|><|c:1|>") == [97, 256, 258]


@pytest.mark.slow
def test_files_that_are_all_called_alike_are_named_after_what_they_hold(workspaces, words):
    visitor = Visitor(workspaces().get("a"))

    def name_of(file_name, *vocabulary):
        file = visitor.new_folder(private=True) / file_name
        file.write_text(words(*vocabulary))
        return add_upload(visitor, [file])

    assert name_of("tokenizer.json", "tea") == "WordLevel 2"
    assert re.fullmatch("WordLevel 2 [0-9a-f]{4}", name_of("tokenizer.json", "pot"))
    assert name_of("gpt2.json", "tea") == "gpt2.json"


@pytest.mark.slow
def test_real_tokenizers_pass_the_trial(upload, data, real):
    files = [
        data / "vocabularies/mistral-v1.model",
        min((data / "tokenmonster").rglob("*.vocab")),
        *(origin_of(real(source)).folder / "tokenizer.json" for source in (T5, SMOL, BERT)),
    ]
    for file in files:
        tok = upload({file.name: file.read_bytes()})
        assert tok.encode("A pot of tea") == load(file).encode("A pot of tea")


@pytest.mark.slow
def test_a_gguf_file_and_a_tekken_file_upload(upload, data):
    for name in ("gguf/gpt-2.gguf", "vocabularies/tekken.json"):
        content = lzma.decompress((data / f"{name}.xz").read_bytes())
        tok = upload({"model.zip": zipped({name: content})})
        assert tok.decode(tok.encode("A pot of tea")) == "A pot of tea"
        assert len(tok.encode("A pot of tea")) == 4


def splitting(pattern):
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    return {"pre_tokenizer": split | {"invert": False}}


@pytest.mark.slow
def test_what_would_harm_the_server_is_refused(upload, words):
    doubling = {"type": "Replace", "pattern": {"String": "ж"}, "content": "ж" * 10}
    vast = {"type": "WordLevel", "vocab": {"<unk>": 0, "a": 4_000_000_000}, "unk_token": "<unk>"}
    cases = [
        ({"tokenizer.json": "{"}, "not a valid tokenizer.json"),
        ({"t.zip": b"PK not a zip"}, "cannot be unpacked"),
        ({"t.zip": zipped({"a.bin": "x"})}, "holds 0 files"),
        (
            {"t.zip": zipped({"tokenizer.json": " " * 3_000_000})},
            "3.0 MB, and this server takes uploads of up to 1 MB",
        ),
        ({"t.json": words(*map(str, range(200)))}, "201 tokens"),
        ({"t.json": words(model=vast)}, "4000000000"),
        ({"t.json": words(**splitting("(?:q+)+(?:q+)+$"))}, "nested repetition|retry-limit"),
        (
            {"t.json": words(normalizer={"type": "Sequence", "normalizers": [doubling] * 12})},
            "longer",
        ),
    ]
    for files, message in cases:
        with pytest.raises(ToklabError, match=message) as refusal:
            upload(files, upload_mb=1, vocabulary=100, regex_seconds=1)
        assert "/server/" not in str(refusal.value)
