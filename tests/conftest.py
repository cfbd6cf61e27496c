"""Real data and real tokenizers for the tests.

With TOKLAB_TEST_DATA set, everything must be there and nothing skips. Without it, a test that
needs the reference data, the Hub or a browser skips and says why.
"""

import functools
import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from tests.support.resources import DATA, GPT2, unavailable
from toklab.cli.interpreter import skip_address_grammar

os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # PyTorch's threads spin when tests share the cores
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
skip_address_grammar()

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of reference data."""
    if DATA is None:
        unavailable("TOKLAB_TEST_DATA does not name the reference data")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def _tiktoken_cache():
    """A writable copy of the OpenAI encodings, so that no test downloads them."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        if DATA is not None:
            for file in (DATA / "tiktoken-cache").iterdir():
                shutil.copyfile(file, f"{folder}/{file.name}")
        patch.setenv("TIKTOKEN_CACHE_DIR", folder)
        yield


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Tests neither read nor fill the user's own cache of tables and figures."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOKLAB_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real():
    """`real(source)` is a Hub or `tiktoken:` tokenizer, loaded once."""
    import toklab

    @functools.cache
    def attempt(source):
        if source.startswith("tiktoken:") and DATA is None:
            return "TOKLAB_TEST_DATA does not name the reference data"
        try:
            return toklab.load(source)
        except toklab.ToklabError as error:
            return str(error)

    def load(source):
        loaded = attempt(source)
        if isinstance(loaded, str):
            unavailable(f"{source} cannot be had: {loaded}")
        return loaded

    return load


@pytest.fixture
def sandbox(real, tmp_path, monkeypatch):
    """An empty folder, where the Hub and the OpenAI encodings are known to be in reach."""
    real(GPT2)
    real("tiktoken:gpt2")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def cli(capfd):
    """`cli("show", "-t", "bytes", "hi")` runs a command here and gives its code, out and err."""
    from toklab.cli import main

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run
