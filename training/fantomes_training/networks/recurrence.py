"""Networks with memory: the recurrent state of a batch, and the built-in network's GRU."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.layout import Array
from fantomes_training.networks.arrays import Numbers, as_tensor, precision

_LEAST_GRU_INPUTS = 64  # so that a small memory does not also get a narrow view of the position


def memory_size(network: nn.Module) -> int:
    """The size of a built-in or a user's network's recurrent state; 0 if it has none."""
    return getattr(network, "memory_size", 0)


class RecurrentState:
    """The recurrent state that a batch of decisions starts from. Running a network advances it.

    In play, each decision has a state of its own. In training, the decisions lie along sequences, each of one seat in
    one game, and only a sequence's first has a state. They are laid out as in torch's `PackedSequence`: the first
    decision of each sequence, longest sequence first, then the second of each, and so on.
    """

    def __init__(
        self,
        before: Array | Tensor,
        counts: Sequence[int] | None = None,
        observations: Numbers | None = None,
        wanted: Array | None = None,
    ) -> None:
        """`before` has the state at the start of each sequence, and `counts` the number of sequences at each step.

        If the batch skips some decisions of its sequences, `observations` has all of them, and `wanted` has the
        places of the batch's own among those.
        """
        self.before = before
        self.counts = counts
        self.observations = observations
        self.wanted = wanted
        self.last = as_tensor(before)  # the state after the last step so far

    @property
    def after(self) -> Array:
        """In play: each decision's state once the network has run."""
        return self.last.cpu().numpy()

    def unroll(self, step: Callable[..., tuple[Tensor, ...]], *inputs: Tensor) -> list[Tensor]:
        """Run along the sequences, and return the batch's outputs.

        `step` maps one step's inputs and the state to that step's outputs and the next state.
        """
        state = as_tensor(self.before).to(inputs[0].device)
        counts = list(self.counts or state.shape[:1])
        split_inputs = [torch.split(tensor[: sum(counts)], counts) for tensor in inputs]
        outputs_by_step = []
        # Each step has another number of rows, and torch would compile and keep a bf16 kernel for each.
        with precision(state.device, bf16=False):
            for step_inputs in zip(*split_inputs, strict=True):
                sequences = step_inputs[0].shape[0]
                *step_outputs, state = step(*step_inputs, state[:sequences])
                outputs_by_step.append(step_outputs)
        self.last = state
        outputs = [torch.cat(parts) for parts in zip(*outputs_by_step, strict=True)]
        if self.wanted is None:
            return outputs
        return [output[as_tensor(self.wanted).to(output.device)] for output in outputs]


class Recurrence(nn.Module):
    """A GRU on the features, whose output is added to the input of the residual blocks.

    A network turns each position by a symmetry of the board, which may differ from move to move. So up to three
    quarters of the state are maps, with a unit for each place of the board. They are stored unturned, and turned like
    the position for each step.
    """

    order: Tensor  # (symmetries, size): the permutation that turns the state
    inverse: Tensor

    def __init__(self, inputs: int, size: int, width: int, turned_places: Array) -> None:
        """`turned_places`, (symmetries, places), is where each symmetry takes each place."""
        super().__init__()
        # Checkpoints store the layers under these names.
        self.notice = nn.Linear(inputs, max(size, _LEAST_GRU_INPUTS))  # from the features to the GRU's input
        self.cell = nn.GRUCell(self.notice.out_features, size)
        self.tell = nn.Linear(size, width)  # from the state to the trunk
        with torch.no_grad():  # the update gates start with time scales from 2 to 20 turns
            self.cell.bias_hh[size : 2 * size] = 3 * torch.rand(size)

        symmetries, places = turned_places.shape
        turned = np.tile(np.arange(size), (symmetries, 1))
        maps = 3 * size // 4 // places
        for start in range(0, maps * places, places):
            turned[:, start : start + places] = start + turned_places
        self.register_buffer("order", torch.from_numpy(turned.argsort(axis=1)), persistent=False)
        self.register_buffer("inverse", torch.from_numpy(turned), persistent=False)

    def forward(self, features: Tensor, symmetry: Numbers, recurrent: RecurrentState, rows: int) -> Tensor:
        """(rows, width), where `rows` counts any padding of the batch."""
        symmetries = as_tensor(symmetry).to(features.device, torch.int64)
        (states,) = recurrent.unroll(self._step, self.notice(features).relu_().float(), symmetries)
        return self.tell(nn.functional.pad(states, (0, 0, 0, rows - states.shape[0])))

    def _step(self, inputs: Tensor, symmetries: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The next state, turned like the position, and unturned."""
        turned = self.cell(inputs, state.gather(1, self.order.index_select(0, symmetries)))
        return turned, turned.gather(1, self.inverse.index_select(0, symmetries))
