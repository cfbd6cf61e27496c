"""For tests that run a model."""

from importlib.util import find_spec

from tests.support.resources import unavailable


def needs_torch():
    if not find_spec("torch"):
        unavailable("PyTorch is not installed: it is the torch extra")
