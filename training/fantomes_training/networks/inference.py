"""Running a built-in or a user's network on numpy observations."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.agents import legal_pairs
from fantomes.layout import Array
from fantomes_training.networks.legal_policy import LegalPolicy
from fantomes_training.networks.network import Network
from fantomes_training.networks.recurrence import Recall, memory_size


class Prediction(NamedTuple):
    policy: LegalPolicy
    values: Tensor
    losses: Mapping[str, Tensor]


def run_network(
    network: nn.Module,
    observations: Array,
    masks: Array,
    bf16: bool,
    secrets: Array | None = None,
    recall: Recall | None = None,
    **per_row: Array,
) -> Prediction:
    """The results are float32. `per_row` has any further arguments of a game's own `Network.read`.

    A network with memory moves `recall` on. Without one, its memory starts blank.
    """
    device, (rows, actions) = next(network.parameters()).device, legal_pairs(masks)
    if bf16 and secrets is None and not torch.is_grad_enabled():
        observations, per_row = padded(observations), {name: padded(array) for name, array in per_row.items()}
    is_frozen = isinstance(network, Network) and network.is_frozen
    with torch.inference_mode() if is_frozen else torch.autocast(device.type, torch.bfloat16, enabled=bf16):
        if isinstance(network, Network):
            observations = np.require(observations, np.int8, ["C", "W"])
            logits, critic, symmetry, losses = network.read(observations, secrets, recall, **per_row)
            values = network.bounded_value(critic)
            columns = network.turned_actions.take(symmetry.astype(np.intp).take(rows) * masks.shape[1] + actions)
        else:
            logits, values = _run_own(network, observations, recall, device)
            columns, losses = actions, {}
    legal_logits = logits.reshape(-1).gather(0, torch.from_numpy(rows * masks.shape[1] + columns).to(device))
    policy = LegalPolicy(rows, actions, legal_logits.float(), masks.shape)
    return Prediction(policy, values.float().reshape(-1)[: len(masks)], losses)


def _run_own(network: nn.Module, observations: Array, recall: Recall | None, device: torch.device) -> list[Tensor]:
    if not (size := memory_size(network)):
        return list(network(torch.tensor(observations, device=device).float()))
    recall = recall or Recall(torch.zeros(len(observations), size))
    seen = observations if recall.observations is None else recall.observations
    return recall.unroll(network, torch.tensor(seen, device=device).float())


def padded(rows: Array) -> Array:
    """To one of eight sizes per doubling. Torch compiles and keeps a bf16 kernel for each batch size that it meets."""
    step = 1 << max(3, len(rows).bit_length() - 4)
    return np.resize(rows, (-(-len(rows) // step) * step, *np.shape(rows)[1:]))


def fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported())
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
