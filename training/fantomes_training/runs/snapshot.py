"""All that a resumed run needs besides its weights, as named tensors: the content of `trainer.safetensors`.

The names are stored keys, those of the fields of a game's `States` among them.
"""

import json

import numpy as np
import torch
from torch import Tensor

from fantomes.agents import BLOCK, first_game_number
from fantomes.layout import Array
from fantomes_training.games.profile import Saved, from_under, under
from fantomes_training.networks.memory import Memory, memories_in
from fantomes_training.ppo.loop import PPO


def capture(ppo: PPO) -> dict[str, Tensor]:
    """Every rank must call this together."""
    versus = ppo.versus
    arrays = {**vars(versus.states), "learner_sides": versus.sides, "learner_seats": versus.seats}
    arrays["numbers"] = np.append(versus.numbers, versus.next_number) % BLOCK
    arrays |= {name: memory.read(_ids_in_play(ppo)) for name, memory in _memories(ppo).items()}
    own = {name: torch.from_numpy(array) for name, array in arrays.items()}
    own["numpy_rng"] = torch.tensor(list(json.dumps(versus.rng.bit_generator.state).encode()), dtype=torch.uint8)
    own["torch_rng"] = torch.get_rng_state()
    shared = {"updates": torch.tensor(ppo.epochs), **under("optimiser", ppo.learner.optimiser.tensors())}
    ppo.opponent.save(Saved(shared, own))
    for rank, theirs in enumerate(ppo.learner.ranks.gather({name: each.cpu().numpy() for name, each in own.items()})):
        shared |= under(f"rank{rank}", {name: torch.from_numpy(array) for name, array in theirs.items()})
    return shared


def restore(ppo: PPO, tensors: dict[str, Tensor]) -> None:
    """A rank that the run did not have before keeps its new games."""
    versus, own = ppo.versus, from_under(f"rank{ppo.learner.ranks.rank}", tensors)
    ppo.epochs = int(tensors["updates"])
    ppo.learner.optimiser.restore(from_under("optimiser", tensors))
    ppo.opponent.restore(Saved(tensors, own))
    if own:
        versus.rng.bit_generator.state = json.loads(own["numpy_rng"].numpy().tobytes())
        torch.set_rng_state(own["torch_rng"])
        versus.sides, versus.seats = (own[name].numpy().copy() for name in ("learner_sides", "learner_seats"))
        numbers = own["numbers"].numpy() + first_game_number()
        versus.numbers, versus.next_number = numbers[:-1], int(numbers[-1])
        versus.states = type(versus.states)(**{name: own[name].numpy().copy() for name in vars(versus.states)})
        versus.legal = versus.game.legal(versus.states)
        for name, memory in _memories(ppo).items():
            if name in own and own[name].shape[1] == memory.size:  # an opponent's folder may hold another by now
                memory.write(_ids_in_play(ppo), own[name].numpy())


def _memories(ppo: PPO) -> dict[str, Memory]:
    """The learner's, then its opponents'."""
    return {f"memory{n}": memory for n, memory in enumerate([*memories_in(ppo), *memories_in(ppo.opponent)])}


def _ids_in_play(ppo: PPO) -> Array:
    seats = len(ppo.versus.game.agents)
    return (ppo.versus.numbers[:, None] * seats + np.arange(seats)).ravel()
