"""A replaced file stays as private as it was, and a stopped process leaves no copy behind."""

import os
import signal
import stat
import subprocess
import sys

import pytest

from toklab.core.files import new_file, new_folder, write_file


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("old", [0o600, 0o640, 0o664])
def test_a_replaced_file_keeps_its_mode(tmp_path, old):
    file = tmp_path / "data"
    file.touch()
    file.chmod(old)
    write_file(file, "one")
    assert (file.read_text(), mode(file)) == ("one", old)
    with new_file(file, overwrite=True) as stream:
        stream.write("two")
        assert [mode(draft) for draft in tmp_path.glob(".*")] == [0o600]
    assert (file.read_text(), mode(file)) == ("two", old)
    with new_folder(tmp_path, overwrite=True) as draft:
        (draft / "data").write_text("three")
        assert mode(draft) == 0o700
    assert (file.read_text(), mode(file)) == ("three", old)


def test_a_new_file_has_the_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    write_file(tmp_path / "new", "text")
    assert mode(tmp_path / "new") == mode(tmp_path / "usual")


@pytest.mark.parametrize(
    "block",
    [
        "from toklab.corpus import *\nwith replayable(read_corpus(iter(['secret']))):",
        "from toklab.core.files import scratch_folder\nwith scratch_folder():",
    ],
)
def test_sigterm_leaves_no_copy(tmp_path, block):
    script = f"import os, time\n{block}\n os.kill(os.getpid(), 15); time.sleep(60)"
    run = subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert (run.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])
