"""How the parts of a trainer are saved and restored, on every rank.

A part is any object with `state_dict` and `load_state_dict`. Its tensors are stored in `trainer.safetensors` as
`rank<R>/<part>/<key>`, so the names of parts and their keys belong to the checkpoint format.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Protocol, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.game_ids import BLOCK, first_game_number
from fantomes.layout import Array
from fantomes.memory import Memory
from fantomes.versus import Versus
from fantomes_training.agents.checkpoint import encode_tensors
from fantomes_training.networks.network import load_weights
from fantomes_training.ppo.ranks import Ranks

Tensors: TypeAlias = dict[str, Tensor]

GAMES, RANDOM = "games", "random"  # the two parts that a rank never takes from rank 0


class Stateful(Protocol):
    def state_dict(self) -> Tensors: ...

    def load_state_dict(self, state: Tensors) -> None: ...


def gather_state(parts: Mapping[str, Stateful], ranks: Ranks) -> Tensors:
    """The state of every rank. A part that equals rank 0's is stored only once. All ranks must call this together."""
    states = {name: part.state_dict() for name, part in parts.items()}
    if ranks.count > 1:
        digests = {name: hashlib.sha256(encode_tensors(state)).hexdigest() for name, state in states.items()}
        leaders = ranks.from_leader(lambda: digests)
        if not ranks.leads:
            states = {name: state for name, state in states.items() if digests[name] != leaders[name]}
    own: Tensors = {}
    for name, state in states.items():
        own |= with_prefix(name, state)
    gathered = with_prefix("rank0", own) if ranks.leads else {}
    for rank in range(1, ranks.count):
        gathered |= with_prefix(f"rank{rank}", ranks.tensors_from(rank, own))
    return gathered


def restore_state(parts: Mapping[str, Stateful], stored: Tensors, rank: int) -> None:
    """A rank that the run did not have before keeps its new games, and takes every other part from rank 0."""
    for name, part in parts.items():
        own = under_prefix(f"rank{rank}/{name}", stored)
        if own:
            part.load_state_dict(own)
        elif name not in (GAMES, RANDOM):
            part.load_state_dict(under_prefix(f"rank0/{name}", stored))


def with_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under_prefix(prefix: str, tensors: Tensors) -> Tensors:
    """The tensors that `with_prefix` put under this prefix, by their own names."""
    start = f"{prefix}/"
    return {name.removeprefix(start): tensor for name, tensor in tensors.items() if name.startswith(start)}


class ModuleState:
    """A torch module as a part. `name` is for the error if the stored tensors do not fit it."""

    def __init__(self, module: nn.Module, name: str) -> None:
        self._module = module
        self._name = name

    def state_dict(self) -> Tensors:
        return self._module.state_dict()

    def load_state_dict(self, state: Tensors) -> None:
        load_weights(self._module, state, self._name)


class ArrayState:
    """An object that keeps its state in numpy arrays, as a part."""

    def __init__(self, read: Callable[[], Mapping[str, Array]], write: Callable[[dict[str, Array]], None]) -> None:
        self._read = read
        self._write = write

    def state_dict(self) -> Tensors:
        return {name: torch.from_numpy(array) for name, array in self._read().items()}

    def load_state_dict(self, state: Tensors) -> None:
        self._write({name: tensor.numpy().copy() for name, tensor in state.items()})


class RandomState:
    """The generators that a rank draws from: numpy's for games and moves, and torch's for a network's own noise."""

    def __init__(self, rng: np.random.Generator, device: torch.device) -> None:
        self._rng = rng
        self._device = device

    def state_dict(self) -> Tensors:
        text = json.dumps(self._rng.bit_generator.state).encode()
        state = {"numpy": torch.tensor(list(text), dtype=torch.uint8), "cpu": torch.get_rng_state()}
        if self._device.type != "cpu":
            state[self._device.type] = torch.get_device_module(self._device).get_rng_state(self._device)
        return state

    def load_state_dict(self, state: Tensors) -> None:
        """A run that resumes on another kind of device keeps that device's fresh seed."""
        self._rng.bit_generator.state = json.loads(state["numpy"].numpy().tobytes())
        torch.set_rng_state(state["cpu"])
        if self._device.type != "cpu" and self._device.type in state:
            torch.get_device_module(self._device).set_rng_state(state[self._device.type], self._device)


class GamesInProgress:
    """A rank's unfinished games, what each player remembers of them, and what the opponents have learned."""

    def __init__(self, versus: Versus, learner_memory: Memory) -> None:
        self._versus = versus
        self._learner_memory = learner_memory

    def state_dict(self) -> Tensors:
        versus = self._versus
        arrays = dict(vars(versus.states))
        arrays["learner_sides"] = versus.sides
        arrays["learner_seats"] = versus.seats
        arrays["numbers"] = np.append(versus.numbers, versus.next_number) % BLOCK
        arrays |= {name: memory.read(versus.ids()) for name, memory in self._memories().items()}
        arrays |= self._learned_arrays()
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def load_state_dict(self, state: Tensors) -> None:
        versus = self._versus
        arrays = {name: tensor.numpy().copy() for name, tensor in state.items()}
        versus.states = type(versus.states)(**{name: arrays[name] for name in vars(versus.states)})
        versus.legal = versus.game.legal(versus.states)
        versus.sides = arrays["learner_sides"]
        versus.seats = arrays["learner_seats"]
        numbers = arrays["numbers"] + first_game_number()
        versus.numbers = numbers[:-1]
        versus.next_number = int(numbers[-1])
        for name, memory in self._memories().items():
            memory.write(versus.ids(), arrays[name])
        for name, array in self._learned_arrays().items():
            array[...] = arrays[name]

    def _memories(self) -> dict[str, Memory]:
        """By stored key: the learner's memory, then those of its opponents."""
        memories = [self._learner_memory] if self._learner_memory.size else []
        if self._versus.opponent is not None:
            memories += self._versus.opponent.memories()
        return {f"memory{number}": memory for number, memory in enumerate(memories)}

    def _learned_arrays(self) -> dict[str, Array]:
        """By stored key: the arrays that the opponents play with, and not copies of them."""
        agents = () if self._versus.opponent is None else self._versus.opponent.walk()
        learned = [agent.learned_arrays for agent in agents if agent.learned_arrays]
        return {f"lessons{number}/{name}": arrays[name] for number, arrays in enumerate(learned) for name in arrays}
