"""Open a written model in transformers, and compare it with the model that it was made from."""

from collections.abc import Mapping
from typing import Any

from toklab.core.errors import ToklabError, native_failures
from toklab.model.checkpoint import Checkpoint
from toklab.model.network import device_for, has_torch, open_network, skeleton
from toklab.tokenizer.internals import engine_of

_PROBE_TOKENS = 12
_TOLERANCE = {"cpu": 1e-3, "cuda": 3e-2}  # of the largest output; a GPU may run in 16 bits


def verify(base: Checkpoint, written: Checkpoint, copied: Mapping[int, int]) -> str:
    """Refuse a written model that does not open, or that reads the same tokens differently.

    `copied` has the new id of each old token whose rows are unchanged. Returns a sentence on how
    far the check went: the original itself may be too large, or unknown to transformers.
    """
    if base.static:
        return ""
    if not has_torch():
        return "It was not opened, because PyTorch is not installed."
    try:
        before = skeleton(base)
    except ToklabError as error:
        return f"It was not opened, because the original cannot be. {error}"
    try:
        _require_resized(before, skeleton(written), base, written)
        return _compare_outputs(base, written, copied)
    except ToklabError as error:
        raise ToklabError(f"{base.name} would be broken, so it was not written. ", error) from error


def _require_resized(before: Any, after: Any, base: Checkpoint, written: Checkpoint) -> None:
    """Each shape that the new config changes must be one that was changed in the weights."""
    resized = {(base.tensors[n].shape, written.tensors[n].shape) for n in base.by_token}
    old_shapes = {name: tuple(tensor.shape) for name, tensor in before.state_dict().items()}
    for name, tensor in after.state_dict().items():
        old, new = old_shapes.get(name), tuple(tensor.shape)
        stored = written.tensors.get(name)
        left_behind = stored is not None and stored.shape == old
        if old != new and (left_behind or (old, new) not in resized):
            raise ToklabError(f"Its {name} depends on the vocabulary in a way unknown to toklab.")


def _compare_outputs(base: Checkpoint, written: Checkpoint, copied: Mapping[int, int]) -> str:
    ordinary = sorted(copied.keys() & engine_of(base.tokenizer).pieces.keys())
    old_ids = ordinary[:: max(1, len(ordinary) // _PROBE_TOKENS)][-_PROBE_TOKENS:]
    try:
        tolerance = _TOLERANCE[device_for(base)]
        network = open_network(base)
    except ToklabError as error:
        return f"Its shapes were checked in transformers, but it was not run. {error}"
    try:
        expected = _outputs(network, old_ids, base.rows)
    except ToklabError:  # it needs more than text, or no row was copied
        expected = None
    del network
    network = open_network(written)
    if expected is None:
        return "It opens in transformers."
    found = _outputs(network, [copied[i] for i in old_ids], written.rows)
    if found.shape != expected.shape or not (
        (found - expected).abs().max() <= tolerance * expected.abs().max()
    ):
        raise ToklabError("Given tokens that both have, it does not give the original's outputs.")
    return "It opens in transformers, and its copied rows give the original's outputs."


def _outputs(network: Any, ids: list[int], rows: int) -> Any:
    """The network's main output on `ids`. Of logits, only those of the same ids are kept."""
    import torch

    if not ids:
        raise ToklabError("There is nothing to run it on.")
    batch = torch.tensor([ids], device=network.device)
    inputs = {"decoder_input_ids": batch} if network.config.is_encoder_decoder else {}
    with native_failures("It does not run"), torch.no_grad(), torch.random.fork_rng():
        torch.manual_seed(0)  # Reformer draws its hash functions at each call
        output = network(input_ids=batch, **inputs)
        values = output[0].float().cpu()
    if not values.isfinite().all():
        raise ToklabError("Its outputs are not finite.")
    are_logits = "last_hidden_state" not in output and values.shape[-1] == rows
    return values[..., ids] if are_logits else values
