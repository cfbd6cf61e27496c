"""Open a model in PyTorch, which is imported only on use. No code of the model's folder is run."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import psutil

from toklab.core.errors import ToklabError, native_failures
from toklab.model.checkpoint import Checkpoint
from toklab.model.configs import text_config
from toklab.tokenizer.transformers_api import transformers

INSTALL_TORCH = 'In the toklab folder, run: pip install ".[torch]"'

_CAUSAL = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
_HEADROOM = 1.3  # for activations and the loader's copies


def has_torch() -> bool:
    return find_spec("torch") is not None


def is_causal(model: Checkpoint) -> bool:
    """transformers would open BERT as a causal model too, and it would see what it predicts."""
    if model.static or model.config.get("is_encoder_decoder"):
        return False
    if kinds := model.config.get("architectures"):
        return str(kinds[0]).endswith(_CAUSAL)
    return not any(name.endswith("word_embeddings.weight") for name in model.by_token)


def context_of(model: Checkpoint) -> int | None:
    """The most tokens that it can read at once, if its config says."""
    config = text_config(model.config)
    context = config.get("max_position_embeddings") or config.get("n_positions")
    return context if isinstance(context, int) and context > 0 else None


def start_token(model: Checkpoint) -> str:
    """The token that the first of a passage is predicted from."""
    roles = model.tokenizer.roles
    text = roles.get("bos_token") or roles.get("eos_token")
    if text is None:
        raise ToklabError(f"{model.name} has no BOS or EOS token to start a text with. Set one.")
    return text


def start_id(model: Checkpoint) -> int:
    return model.tokenizer.special_tokens[start_token(model)]


def skeleton(model: Checkpoint) -> Any:
    """The network that its config describes, with no weights and so in no memory."""
    import torch

    with _quiet(), native_failures(f"transformers cannot build {model.name}"):
        config = transformers().AutoConfig.from_pretrained(model.folder, trust_remote_code=False)
        named = getattr(transformers(), str((config.architectures or ["-"])[0]), None)
        auto = transformers().AutoModelForCausalLM if is_causal(model) else transformers().AutoModel
        with torch.device("meta"):
            network = named(config) if named else auto.from_config(config, trust_remote_code=False)
    # The loader would make up the missing weights, and a default config has billions.
    if network.num_parameters() > 2 * model.parameters + 1_000_000:
        raise ToklabError(f"The config.json of {model.name} describes more weights than it has.")
    return network


def device_for(model: Checkpoint) -> str:
    """A GPU if the model fits there, or else the CPU, where it runs in float32."""
    import torch

    if torch.cuda.is_available() and _HEADROOM * model.size_with({}) < torch.cuda.mem_get_info()[0]:
        return "cuda"
    needed, free = _HEADROOM * 4 * model.parameters, psutil.virtual_memory().available
    if needed > free:
        raise ToklabError(
            f"{model.name} needs about {needed / 1e9:,.1f} GB of memory to run, and "
            f"{free / 1e9:,.1f} GB are free."
        )
    return "cpu"


def open_network(model: Checkpoint) -> Any:
    """The model with its weights, frozen. A weight of the wrong shape is an error."""
    import torch

    kind, device = type(skeleton(model)), device_for(model)
    with _quiet(), native_failures(f"transformers cannot open {model.name}"):
        dtype = torch.float32 if device == "cpu" else "auto"
        network = kind.from_pretrained(model.folder, dtype=dtype, use_safetensors=True)
        return network.to(device).eval().requires_grad_(False)


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the loader's bar and its report of unused weights."""
    logging = transformers().utils.logging
    had_bars, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
