"""All that a resumed run needs besides its weights, as named tensors: the content of `trainer.safetensors`."""

import json

import numpy as np
import torch
from torch import Tensor

from fantomes.agents import BLOCK, first_game_number
from fantomes_training.ppo.algorithm import SelfPlayPPO
from fantomes_training.ppo.pool import Pool


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def _from(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.partition("/")[2]: tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}/")}


def capture(model: SelfPlayPPO) -> dict[str, Tensor]:
    """Every rank must call this together."""
    versus = model.versus
    arrays = {**vars(versus.states), "learner_sides": versus.sides, "learner_seats": versus.seats}
    arrays["numbers"] = np.append(versus.numbers, versus.next_number) % BLOCK
    own = {name: torch.from_numpy(array) for name, array in arrays.items()}
    own["numpy_rng"] = torch.tensor(list(json.dumps(versus.rng.bit_generator.state).encode()), dtype=torch.uint8)
    own["torch_rng"] = torch.get_rng_state()
    for number, rival in enumerate(model.rivals):
        own |= _under(f"rival{number}", rival.learner.network.state_dict())
        own |= _under(f"rival{number}_optimiser", rival.learner.optimiser.tensors())
    tensors = {"updates": torch.tensor(model._n_updates), **_under("optimiser", model.learner.optimiser.tensors())}
    for rank, games in enumerate(model.ranks.gather({name: tensor.cpu().numpy() for name, tensor in own.items()})):
        tensors |= _under(f"rank{rank}", {name: torch.from_numpy(array) for name, array in games.items()})
    if isinstance(pool := versus.opponent, Pool):
        tensors["next_addition"], tensors["turns"] = torch.tensor(pool.next_addition), torch.tensor(pool.turns)
        for number, member in enumerate(pool.members):
            tensors |= _under(f"pool{number}", member)
    return tensors


def restore(model: SelfPlayPPO, tensors: dict[str, Tensor]) -> None:
    """A rank that the run did not have before keeps its new games, and its rivals start afresh."""
    versus = model.versus
    model._n_updates = int(tensors["updates"])
    model.learner.optimiser.restore(_from("optimiser", tensors))
    if isinstance(pool := versus.opponent, Pool):
        pool.next_addition, pool.turns = int(tensors["next_addition"]), int(tensors.get("turns", 0))
        pool.members.extend(filter(None, (_from(f"pool{number}", tensors) for number in range(pool.config.size))))
    if own := _from(f"rank{model.ranks.rank}", tensors):
        versus.rng.bit_generator.state = json.loads(own.pop("numpy_rng").numpy().tobytes())
        torch.set_rng_state(own.pop("torch_rng"))
        versus.sides, versus.seats = (own.pop(name).numpy().copy() for name in ("learner_sides", "learner_seats"))
        numbers = own.pop("numbers").numpy() + first_game_number()
        versus.numbers, versus.next_number = numbers[:-1], int(numbers[-1])
        versus.states = type(versus.states)(**{name: own[name].numpy().copy() for name in vars(versus.states)})
        versus.legal = versus.game.legal(versus.states)
        for number, rival in enumerate(model.rivals):
            rival.learner.network.load_state_dict(_from(f"rival{number}", own))
            rival.learner.optimiser.restore(_from(f"rival{number}_optimiser", own))
