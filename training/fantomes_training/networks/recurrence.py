"""Carrying a recurrent state along sequences of decisions, and the built-in networks' recurrent layer."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.layout import Array

_LEAST_NOTICED = 64  # so that a small memory does not also get a narrow view of the position


def memory_size(network: nn.Module) -> int:
    return getattr(network, "memory_size", 0)


class Recall:
    """The past that a batch of decisions is read with. In play, that is one state for each decision.

    In training, the decisions lie along sequences, each of one seat in one game. They are laid out as in torch's
    `PackedSequence`: the first of each sequence, longest sequence first, then the second of each, and so on.
    """

    def __init__(
        self,
        before: Array | Tensor,
        counts: Sequence[int] | None = None,
        observations: Array | None = None,
        wanted: Array | None = None,
    ) -> None:
        """`before` has the state at the start of each sequence, and `counts` the sequences at each step.

        Where the batch skips some decisions, `observations` has them all, and `wanted` the places of the batch's own.
        """
        self.before, self.counts, self.observations, self.wanted = before, counts or [len(before)], observations, wanted
        self.last = torch.as_tensor(before)

    @property
    def after(self) -> Array:
        """In play: the states once the network has run."""
        return self.last.cpu().numpy()

    def unroll(self, step: Callable[..., tuple[Tensor, ...]], *inputs: Tensor) -> list[Tensor]:
        """`step` maps a step's inputs and the state to outputs and the next state. Returns the batch's outputs."""
        state, outputs = torch.as_tensor(self.before, device=inputs[0].device), []
        # Each step has another number of rows, and torch would compile and keep a bf16 kernel for each.
        with torch.autocast(state.device.type, enabled=False):
            steps = (torch.split(each[: sum(self.counts)], list(self.counts)) for each in inputs)
            for parts in zip(*steps, strict=True):
                *output, state = step(*parts, state[: len(parts[0])])
                outputs.append(output)
        self.last, joined = state, [torch.cat(each) for each in zip(*outputs, strict=True)]
        return joined if self.wanted is None else [each[torch.from_numpy(self.wanted)] for each in joined]


class Recurrence(nn.Module):
    """A GRU on the features, whose output joins the input of the residual blocks.

    A network's standard orientation changes from move to move. So up to three quarters of the state are maps, with a
    unit for each place of the board, which are kept as the game lies and turned with each position.
    """

    order: Tensor
    inverse: Tensor

    def __init__(self, inputs: int, size: int, width: int, turned_places: Array) -> None:
        """`turned_places`, (symmetries, places), is where each symmetry takes each place."""
        super().__init__()
        self.notice = nn.Linear(inputs, max(size, _LEAST_NOTICED))
        self.cell, self.tell = nn.GRUCell(self.notice.out_features, size), nn.Linear(size, width)
        with torch.no_grad():  # the update gates start with spans from 2 to 20 turns
            self.cell.bias_hh[size : 2 * size] = 3 * torch.rand(size)
        symmetries, places = turned_places.shape
        turned = np.tile(np.arange(size), (symmetries, 1))
        for start in range(0, 3 * size // 4 - places + 1, places):
            turned[:, start : start + places] = start + turned_places
        self.register_buffer("order", torch.from_numpy(turned.argsort(axis=1)), persistent=False)
        self.register_buffer("inverse", torch.from_numpy(turned), persistent=False)

    def forward(self, features: Tensor, symmetry: Array, recall: Recall, rows: int) -> Tensor:
        """(rows, width), where `rows` counts any padding of the batch."""
        turns = torch.from_numpy(symmetry).to(features.device, torch.int64)
        (states,) = recall.unroll(self._step, self.notice(features).relu_().float(), turns)
        return self.tell(nn.functional.pad(states, (0, 0, 0, rows - len(states))))

    def _step(self, noticed: Tensor, turns: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        turned = self.cell(noticed, state.gather(1, self.order.index_select(0, turns)))
        return turned, turned.gather(1, self.inverse.index_select(0, turns))
