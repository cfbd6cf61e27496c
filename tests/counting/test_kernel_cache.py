"""The kernels and tables on disk: damage is repaired, and what costs time is told."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.resources import ROOT, unavailable
from toklab.counting.compiled import native

SCRIPT = """
import json, sys
from tests.counting.tuned import compare, engines
result = compare("bytes", ["one two", "three"])
print(json.dumps([engines(result)[0], result.rows()[0].tokens, "numba" in sys.modules]))
"""


def count_in_a_new_process(cache, package_folder=ROOT, **variables):
    """The engine, the tokens, whether Numba was imported, and what was warned of."""
    if not native.available():
        unavailable("Numba is not installed")
    environment = os.environ | {"TOKLAB_CACHE_DIR": str(cache)} | variables
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(
        command, cwd=package_folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return *json.loads(done.stdout), done.stderr


@pytest.mark.slow
def test_damaged_kernels_are_compiled_again_and_then_kept(tmp_path):
    assert count_in_a_new_process(tmp_path) == ("compiled", 12, False, "")
    (stored,) = (tmp_path / "entries").iterdir()
    damaged = bytearray(stored.read_bytes())
    damaged[len(damaged) // 2] ^= 0xFF
    stored.write_bytes(damaged)
    assert count_in_a_new_process(tmp_path) == ("compiled", 12, False, "")
    repaired = stored.stat().st_ino
    assert stored.read_bytes() != damaged
    count_in_a_new_process(tmp_path)
    assert stored.stat().st_ino == repaired


@pytest.mark.slow
def test_an_unwritable_cache_is_told_and_the_fast_path_still_runs(tmp_path):
    (tmp_path / "file").touch()
    *counted, warned = count_in_a_new_process(tmp_path / "file")
    assert counted == ["compiled", 12, False]
    assert "Set TOKLAB_CACHE_DIR" in warned


@pytest.mark.slow
def test_a_broken_numba_is_told_and_the_reference_counts(tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('Numba needs NumPy 9.')")
    search = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    *counted, warned = count_in_a_new_process(tmp_path, PYTHONPATH=search)
    assert counted == ["reference", 12, False]
    assert "several times slower" in warned
    assert "Numba needs NumPy 9." in warned


@pytest.mark.slow
def test_code_that_others_could_have_written_is_not_loaded(tmp_path):
    count_in_a_new_process(tmp_path)
    (stored,) = (tmp_path / "entries").iterdir()
    planted = stored.stat().st_ino
    stored.chmod(0o666)
    stored.parent.chmod(0o777)
    assert count_in_a_new_process(tmp_path) == ("compiled", 12, False, "")
    assert stored.stat().st_ino != planted
    assert not (stored.stat().st_mode | stored.parent.stat().st_mode) & 0o077


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("ids[start - 2**40] = 0", "crashed its process"), ("ids[start] = 1", "self-test")],
)
def test_faulty_machine_code_never_reaches_the_parent(tmp_path, fault, cause):
    shutil.copytree(ROOT / "toklab", tmp_path / "toklab")
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    kernel = tmp_path / "toklab/counting/compiled/kernels/tries.py"
    kernel.write_text(kernel.read_text().replace("ids[words[walking[turn]]] = unknown", fault))
    *counted, warned = count_in_a_new_process(tmp_path, package_folder=tmp_path)
    assert counted == ["reference", 12, False]
    assert cause in warned
    assert not (tmp_path / "entries").exists()
