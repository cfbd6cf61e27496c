"""llama.cpp itself, as outside truth for GGUF. `.ci/llama-cpp` fetches and builds it."""

import os
import subprocess
from pathlib import Path

from tests.support.resources import unavailable

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_HOME = _CACHE / "toklab-llama-cpp" / "0.3.38"


def _built(name):
    if not (_HOME / name).exists():
        unavailable("llama.cpp is not built. Run .ci/llama-cpp")
    return _HOME / name


def source():
    """The folder with its converter, `src/` and `models/templates/`."""
    return _built("source")


def llama_ids(model, texts, generate=0):
    """The ids of each text, special tokens parsed and no BOS; or the ids that the model adds."""
    command = [_built("llama-ids"), model, str(generate)]
    given = b"".join(text.encode() + b"\xff" for text in texts)
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
    return [list(map(int, line.split())) for line in done.stdout.splitlines()]
