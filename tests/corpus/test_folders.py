"""Checkouts and folders of data: what is read, what is left out, and what is said about it."""

import gzip
import io
import os
import random
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

import toklab
from tests.corpus.reading import read
from tests.support.resources import unavailable
from toklab import ToklabError, read_corpus
from toklab.corpus import files_of
from toklab.corpus.finding.walking import walk


def tarball():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("empty"))
    return gzip.compress(packed.getvalue())


def test_a_checkout_is_read_to_its_end_and_lists_what_it_left_out(save, tmp_path):
    save(".gitignore", "build/\n*.log\n")
    save("a.json", '{"rows": [{"text": "a"}, {"id": 2}]}')
    save("build/out.py", "ignored")
    save("data.jsonl", '{"text": "a row"}')
    save("dist.tar.gz", tarball())
    save("main.py", "x = 1\n")
    save("prices.csv", "a,b\n1,2\n")
    save("run.log", "ignored")
    (tmp_path / "gone.py").symlink_to("nowhere")
    texts, notes = read(tmp_path)
    assert texts == ['{"rows": [{"text": "a"}, {"id": 2}]}', "a row", "x = 1\n"]
    assert notes.replace(f"{tmp_path}/", "").splitlines() == [
        "Left out, as .gitignore lists them: build/, run.log.",
        "Left out, as they are links to nothing: gone.py.",
        "Read as source code, as they are JSON without rows of text: a.json.",
        "Left out, as they are not text: dist.tar.gz.",
        "Left out, as they cannot be read as documents: prices.csv. "
        "Name one on its own to see why.",
    ]


def test_the_source_of_toklab_is_a_corpus():
    package = Path(toklab.__file__).parent
    assert (package / "corpus/sources.py").read_text() in read(package)[0]


def test_a_bad_table_among_data_is_still_an_error(save, tmp_path):
    save("a.jsonl", '{"text": "a"}')
    save("b.jsonl", '{"text": ')
    with pytest.raises(ToklabError, match=r"b\.jsonl, line 1"):
        read(tmp_path)


def test_data_that_a_project_ignores_is_read_when_its_folder_is_named(save, tmp_path):
    save(".git/HEAD", "")
    save(".gitignore", "*.txt\n")
    for name in ("data/a.txt", "data/README.md", "dvc/b.txt", "src/c.txt", "src/main.py"):
        save(name, name)
    save("dvc/.gitignore", "/b.txt\n")
    assert read(tmp_path / "data")[0] == ["data/a.txt"]
    assert read(tmp_path / "dvc")[0] == ["dvc/b.txt"]
    assert read(tmp_path / "src")[0] == ["src/main.py"]


@pytest.mark.parametrize("seed", range(20))
def test_a_walk_finds_the_files_that_git_does(save, tmp_path, seed):
    if not shutil.which("git"):
        unavailable("git is not installed")
    choose = random.Random(seed)
    folders = ["", "a/", "a/b/", "a/b/a/", "b/", "b/c d/"]
    patterns = ["*.log", "!keep.log", "/x.txt", "b/", "!b/", "a/b", "!a/b", "**/a/*.txt", "b/**"]
    patterns += ["x.*", "!*.txt", "*.tx[t]", "#", "/*.log", "b/*", "!*/", "**/b", "a/**/", "!", "["]
    for folder in folders:
        for name in ("x.txt", "y.txt", "x.log", "keep.log"):
            save(folder + name, "")
        save(folder + ".gitignore", "\r\n".join(choose.sample(patterns, choose.randint(0, 3))))
    git = {"env": os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "XDG_CONFIG_HOME": str(tmp_path)}}
    subprocess.run(["git", "init", "-q", tmp_path], check=True, **git)
    save(".git/info/exclude", "/y.txt")
    for top in (tmp_path, tmp_path / "a"):
        listed = subprocess.check_output(
            ["git", "ls-files", "-oz", "--exclude-standard"], cwd=top, **git
        )
        found = walk(str(top), gitignore="all", wanted=".git".__ne__, follow_links=False)
        expected = {str(top / name) for name in listed.decode().split("\0") if name}
        if top == tmp_path or expected:  # a folder that is itself ignored is read when it is named
            assert set(found.files) == expected


def test_a_suffix_that_is_a_language_and_a_programming_language(save, tmp_path):
    german, czech = save("train.de", "a\nb\n"), save("train.cs", "c\nd\n")
    assert read([german, czech]) == (["a", "b", "c", "d"], "")
    texts, notes = read(czech)
    assert (texts, "--unit line" in notes) == (["c\nd\n"], True)
    assert read([czech, save("build.py", "x\n")]) == (["c\nd\n", "x\n"], "")
    assert files_of(read_corpus({"de": german, "cs": ["c"]})) == [german]
