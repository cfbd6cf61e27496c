"""The disk cache: damage is repaired, room is made, and nobody else can plant an entry."""

import os
import shutil
import stat

import numpy as np
import pytest

from toklab.core import cache


@pytest.fixture(autouse=True)
def _empty(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKLAB_CACHE_DIR", str(tmp_path / "cache"))


def entry(kind):
    (path,) = cache.folder().glob(f"{kind}-*")
    return path


def test_a_value_is_derived_once_and_again_after_any_damage():
    calls = []

    def read():
        found = cache.cached("a", b"source", lambda: calls.append(1) or np.arange(50))
        assert (found.tolist(), found.flags.writeable) == (list(range(50)), True)

    read()
    read()
    assert len(calls) == 1
    whole = entry("a").read_bytes()
    flipped = [whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in range(0, len(whole), 7)]
    for damaged in [*flipped, whole[:100], b""]:
        entry("a").write_bytes(damaged)
        read()
    shutil.rmtree(cache.folder())
    read()
    assert len(calls) == 1 + len(flipped) + 3


def test_the_least_recently_used_entries_make_room(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 35_000)
    for age, kind in enumerate("abc"):
        cache.store(kind, "", bytes(10_000))
        os.utime(entry(kind), (age, age))
    cache.load("a", "")
    cache.store("d", "", bytes(10_000))
    assert sorted(path.name[0] for path in cache.folder().iterdir()) == ["a", "c", "d"]


def test_entries_are_private_under_any_umask():
    before = os.umask(0)
    try:
        cache.store("a", "", 1)
    finally:
        os.umask(before)
    paths = (cache.folder().parent, cache.folder(), entry("a"))
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o700, 0o600]


@pytest.mark.parametrize("mode", [0o770, 0o707])
def test_what_others_could_have_written_is_not_read(mode):
    cache.store("a", "", 1)
    for path in (cache.folder(), entry("a")):
        assert cache.load("a", "") == 1
        path.chmod(mode)
        assert cache.load("a", "") is None
        path.chmod(0o700)


def test_another_user_s_cache_is_neither_read_nor_written(monkeypatch):
    cache.store("a", "", 1)
    another = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: another)
    assert (cache.load("a", ""), cache.store("b", "", 2)) == (None, False)


def test_one_entry_cannot_pass_for_another():
    cache.store("a", "", 1)
    cache.store("b", "", 2)
    shutil.copyfile(entry("a"), entry("b"))
    assert cache.load("b", "") is None


def test_an_unwritable_cache_costs_only_time(tmp_path):
    (tmp_path / "cache").touch()
    assert (cache.cached("a", "", lambda: 7), cache.store("a", "", 7)) == (7, False)
