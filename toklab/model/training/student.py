"""A frozen language model, run so that it gives the gradients of some of its rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch.nn.functional import cross_entropy

from toklab.core.errors import ToklabError, native_failures
from toklab.model.checkpoint import Checkpoint
from toklab.model.network import open_network
from toklab.model.training.lesson import Passage, Untrainable
from toklab.model.training.optimiser import Evidence

_NO_TARGET = -100


@contextmanager
def _failing_as_untrainable() -> Iterator[None]:
    try:
        with native_failures("The model does not run"):
            yield
    except ToklabError as error:
        raise Untrainable(error) from error


class Cached(NamedTuple):
    """Final hidden states, and for each the log of the summed odds of the rows that stay."""

    states: torch.Tensor
    others: torch.Tensor


class Student:
    """`inputs` and `outputs` are float32 copies of the rows of `ids`: one tensor, if tied.

    The network runs its own forward pass, with hooks on its embedding and its head, so that each
    architecture's scaling and capping apply.
    """

    @_failing_as_untrainable()
    def __init__(self, model: Checkpoint, ids: list[int], start: int) -> None:
        network = open_network(model)
        self._network, self._start = network, start
        self.embedding, self.head = network.get_input_embeddings(), network.get_output_embeddings()
        if not isinstance(self.head, torch.nn.Linear):
            raise ToklabError("The model's output layer is not one matrix.")
        self.ids = torch.tensor(ids, device=network.device)
        self.tied = self.head.weight.data_ptr() == self.embedding.weight.data_ptr()
        self.inputs = self.embedding.weight[self.ids].float()
        self.outputs = self.inputs if self.tied else self.head.weight[self.ids].float()
        self._place = torch.full((len(self.embedding.weight),), -1, device=network.device)
        self._place[self.ids] = torch.arange(len(ids), device=network.device)
        self._logit_scale = 1.0
        self.embedding.register_forward_hook(self._on_embedding)
        self.head.register_forward_hook(self._on_head)

    def load_rows(self) -> None:
        """Copy the rows into the network."""
        for module, rows in ((self.embedding, self.inputs), (self.head, self.outputs)):
            module.weight.data[self.ids] = rows.to(module.weight.dtype)

    @_failing_as_untrainable()
    @torch.no_grad()
    def loss(self, passages: list[Passage]) -> float:
        """In nats, summed."""
        _, targets, logits = self._run(passages)
        return float(_loss(logits, targets))

    @_failing_as_untrainable()
    @torch.enable_grad()
    def learn(self, passages: list[Passage], reading: Evidence, writing: Evidence) -> None:
        """Add what the passages say about the input rows and the output rows."""
        ids, targets, logits = self._run(passages)
        loss = _loss(logits, targets)
        at_inputs, at_logits = torch.autograd.grad(loss, [self._embedded, self._raw_logits])
        if not at_inputs.isfinite().all():
            raise ToklabError("The model's gradients are not finite.")
        real = targets != _NO_TARGET
        read = real & (self._place[ids] >= 0)
        scale = self._embedded.detach().float().norm() / self.embedding.weight[ids].float().norm()
        reading.add_inputs(self._place[ids[read]], scale * at_inputs[read].float())
        writing.add_outputs(self._states[real].float(), at_logits[..., self.ids][real].float())

    @_failing_as_untrainable()
    @torch.no_grad()
    def cache(self, passages: list[Passage]) -> Cached:
        _, targets, logits = self._run(passages)
        real = targets != _NO_TARGET
        self._logit_scale = float(logits[0, 0].float().std() / self._raw_logits[0, 0].float().std())
        others = self._logit_scale * self._raw_logits[real].float()
        others[:, self.ids] = -torch.inf
        return Cached(self._states[real].float(), others.logsumexp(1))

    def leak(self, cached: Cached) -> tuple[torch.Tensor, torch.Tensor]:
        """The nats that the moving rows cost at each cached state, and their logits' gradient."""
        logits = cached.states @ self.outputs.T
        if self.head.bias is not None:
            logits += self.head.bias[self.ids]
        logits *= self._logit_scale
        total = torch.logaddexp(cached.others, logits.logsumexp(1))
        return total - cached.others, self._logit_scale * (logits - total[:, None]).exp()

    def _run(self, passages: list[Passage]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The ids, their targets and the logits. Padding comes last, so it needs no mask."""
        length = max(map(len, passages))
        ids = [[self._start, *p[:-1], *[self._start] * (length - len(p))] for p in passages]
        targets = [[*p, *[_NO_TARGET] * (length - len(p))] for p in passages]
        inputs = self.ids.new_tensor(ids)
        output = self._network(inputs, attention_mask=torch.ones_like(inputs), use_cache=False)
        return inputs, self.ids.new_tensor(targets), output.logits

    def _on_embedding(self, module: Any, arguments: Any, output: torch.Tensor) -> torch.Tensor:
        self._embedded = output.detach().requires_grad_(torch.is_grad_enabled())
        return self._embedded.clone()  # a model may change its embeddings in place

    def _on_head(self, module: Any, arguments: Any, output: torch.Tensor) -> None:
        self._states, self._raw_logits = arguments[0].detach(), output


def _loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return cross_entropy(logits.flatten(0, 1).float(), targets.flatten(), reduction="sum")
