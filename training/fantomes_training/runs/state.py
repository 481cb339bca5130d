"""A run's state: built from its config, saved in a checkpoint, and restored from one.

The names of the tensors in `trainer.safetensors` are stored keys, those of the fields of a game's `States` among them.
"""

import json
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.agents import BLOCK, Agent, first_game_number, role_of, warn_of_other_rules
from fantomes.errors import FantomesError, errors_of
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.memory import Memory, agents_in, memories_in
from fantomes.versus import Versus
from fantomes_training.agents.checkpoint import TRAINER, WEIGHTS, Checkpoint, Manifest, encode, encode_tensors
from fantomes_training.agents.specs import Source, side_of
from fantomes_training.agents.trained import build_network, fill, network_maker, start_from
from fantomes_training.config import Config, Play, PPOConfig
from fantomes_training.games import profile_of
from fantomes_training.networks.inference import NetworkAgent, fast_bf16, run_network
from fantomes_training.networks.network import load_weights, module_versions
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.loop import PPO
from fantomes_training.ppo.pool import Pool, Rival, from_under, under
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.runs.folder import RunFolder
from fantomes_training.runs.machine import check_memory, find_device
from fantomes_training.runs.origin import Given

_LIBRARIES = ("fantomes", "numpy", "torch", "stable-baselines3", "sb3-contrib", "safetensors")


def assemble(config: Config, given: Given, agents: Mapping[str, Source], ranks: Ranks) -> tuple[PPO, Agent]:
    """The loop, and the opponent of its evaluations. `agents` has the specs that the config names."""
    game, device = config.make_game(), find_device(config.device, ranks)
    config.check(game.name, None if given.network else config.network)
    check_memory(config, game, ranks.on_this_machine)
    ranks.use(device)
    torch.manual_seed(config.seed)
    bf16 = fast_bf16(device) if config.precision == "auto" else config.precision == "bf16"
    network = build_network(game, config.network, given.network.factory if given.network else None).to(device)
    teacher = profile_of(game.name).teacher(game, config, partial(run_network, network, bf16=bf16))
    learner = Learner(network, game, config.ppo, bf16, ranks, teacher)

    def load(key: str, spec: str) -> Agent:
        with errors_of(key):
            agent = agents[spec].load(game)
        for each in agents_in(agent):  # the run's precision holds for the networks that it meets too
            if isinstance(each, NetworkAgent) and config.precision != "auto":
                each.bf16 = bf16
        return agent

    opponent: Agent | None = None
    self_play = 0.0
    if given.opponent:
        opponent = given.opponent.load(game)
    elif config.opponent == "self":
        self_play = 1.0
    elif config.opponent == "pool":
        members = [load("pool.agents", spec) for spec in config.pool.agents]
        rivals = [_rival(agents[spec], learner, given) for spec in config.pool.rivals]
        opponent, self_play = Pool(config, learner, members, rivals), 0 if config.role else 1 - config.pool.share
    else:
        opponent = load("opponent", config.opponent)
    if config.role is None and (role := role_of(opponent, game)):
        raise FantomesError(f"the opponent plays only {role}; set role to {game.roles[1 - game.roles.index(role)]}")
    side = None if config.role is None else game.roles.index(config.role)
    versus = Versus(teacher.game if teacher else game, config.ppo.num_envs, opponent, side, self_play)
    evaluator = opponent if given.opponent and opponent else load("evaluation.opponent", config.evaluation.opponent)
    side_of(game, config.role, None, evaluator)  # refuses one that plays only the learner's role
    ppo = PPO(learner, versus, config.draw_reward, given.reward)
    ppo.weights_stand_still = not (given.reward or given.opponent)
    return ppo, evaluator


def checkpoint_of(source: Source, game: Game[Any]) -> Checkpoint:
    if source.checkpoint is None:
        raise FantomesError(f"{source.name} is not a checkpoint, a run or a shipped name")
    source.check_game(game.name)
    return source.checkpoint


def _rival(source: Source, learner: Learner, given: Given) -> Rival:
    """Each rank has its own, which learns alone with the settings that it was trained with."""
    with errors_of("pool.rivals"):
        checkpoint = checkpoint_of(source, learner.game)
        if (role := checkpoint.manifest.role) is not None:
            raise FantomesError(f"{source.name} plays only {role}, and a rival must play both sides")
        config = PPOConfig.parse(checkpoint.manifest.config.get("ppo", {}), source.name)
        fresh_network = network_maker(checkpoint, learner.game, given.networks)
        network = fill(fresh_network(), checkpoint).eval().to(next(learner.network.parameters()).device)
    return Rival(Learner(network, learner.game, config, learner.bf16, Ranks({})), fresh_network)


class Start(NamedTuple):
    steps: int
    seconds: float
    trainer: dict[str, Tensor]


def read_start(ppo: PPO, last: Checkpoint | None, init_from: Source | None) -> Start | None:
    """On rank 0: load the weights of the run's last checkpoint and return the rest of it, or load the first weights."""
    if last:
        fill(ppo.learner.network, last)
        return Start(last.manifest.steps, last.manifest.seconds, last.tensors(TRAINER))
    if init_from:
        with errors_of("init_from"):
            start_from(checkpoint_of(init_from, ppo.learner.game), ppo.learner.network, init_from.name)
        warn_of_other_rules(init_from.rules, ppo.learner.game, init_from.name)
    return None


def begin(ppo: PPO, seed: int, start: Start | None, loss: Any) -> float:
    """Every rank takes rank 0's weights and `start`, and deals its games. Returns the seconds trained so far."""
    network, ranks = ppo.learner.network, ppo.learner.ranks
    load_weights(network, ranks.tensors_from(0, network.state_dict()), "rank 0")
    ppo.learner.add_losses(loss)
    ppo.steps, seconds = ranks.from_leader(lambda: (start.steps, start.seconds) if start else (0, 0.0))
    # The step count is part of the seed, for a rank that joins a resumed run.
    ppo.versus.rng = np.random.default_rng([seed, ranks.rank, ppo.steps])
    ppo.versus.reset()
    if trainer := ranks.tensors_from(0, start.trainer if start else {}):
        _restore(ppo, trainer)
    return seconds


def save(ppo: PPO, folder: RunFolder, given: Given, seconds: float, metrics: Mapping[str, float]) -> None:
    """Every rank must call this together."""
    trainer, config, game, network = _capture(ppo), folder.config, ppo.learner.game, ppo.learner.network
    if not ppo.learner.ranks.leads:
        return
    manifest = Manifest(
        game=game.name,
        rules_version=game.rules_version,
        options=config.rules,
        role=config.role,
        layout=game.layout.signature(),
        network=None if given.network else config.network,
        network_name=given.network.name if given.network else None,
        module_versions=module_versions(network) if given.network else {},
        steps=ppo.steps,
        seconds=seconds,
        seed=config.seed,
        score=metrics.get("eval/score"),
        exploitability=None if given.opponent else metrics.get("eval/exploitability"),  # a response seeks the score
        config=config.model_dump(mode="json"),
        custom=given.arguments(),
        versions={name: version(name) for name in _LIBRARIES},
        files={},
        **config.model_dump(include=set(Play.model_fields)),
    )
    files = {WEIGHTS: encode_tensors(network.state_dict()), TRAINER: encode_tensors(trainer)}
    folder.save(ppo.steps, encode(manifest, files))


def _capture(ppo: PPO) -> dict[str, Tensor]:
    versus = ppo.versus
    arrays = {**vars(versus.states), "learner_sides": versus.sides, "learner_seats": versus.seats}
    arrays["numbers"] = np.append(versus.numbers, versus.next_number) % BLOCK
    arrays |= {name: memory.read(versus.ids()) for name, memory in _memories(ppo).items()}
    own = {name: torch.from_numpy(array) for name, array in (arrays | _lessons(ppo)).items()}
    if teacher := ppo.learner.teacher:
        own |= under("teacher", {name: torch.from_numpy(array) for name, array in teacher.state_dict().items()})
    own["numpy_rng"] = torch.tensor(list(json.dumps(versus.rng.bit_generator.state).encode()), dtype=torch.uint8)
    own["torch_rng"] = torch.get_rng_state()
    shared = {"updates": torch.tensor(ppo.epochs), **under("optimiser", ppo.learner.optimiser.tensors())}
    shared |= under("loss", _losses_with_state(ppo).state_dict())
    if isinstance(versus.opponent, Pool):
        versus.opponent.save(shared, own)
    for rank in range(ppo.learner.ranks.count):
        shared |= under(f"rank{rank}", ppo.learner.ranks.tensors_from(rank, own))
    return shared


def _restore(ppo: PPO, tensors: dict[str, Tensor]) -> None:
    """A rank that the run did not have before keeps its new games."""
    versus, own = ppo.versus, from_under(f"rank{ppo.learner.ranks.rank}", tensors)
    ppo.epochs = int(tensors["updates"])
    ppo.learner.optimiser.restore(from_under("optimiser", tensors))
    load_weights(_losses_with_state(ppo), from_under("loss", tensors), "the saved state of the loss")
    if isinstance(versus.opponent, Pool):
        versus.opponent.restore(tensors, own)
    if own:
        versus.rng.bit_generator.state = json.loads(own["numpy_rng"].numpy().tobytes())
        torch.set_rng_state(own["torch_rng"])
        versus.sides, versus.seats = (own[name].numpy().copy() for name in ("learner_sides", "learner_seats"))
        numbers = own["numbers"].numpy() + first_game_number()
        versus.numbers, versus.next_number = numbers[:-1], int(numbers[-1])
        versus.states = type(versus.states)(**{name: own[name].numpy().copy() for name in vars(versus.states)})
        versus.legal = versus.game.legal(versus.states)
        for name, memory in _memories(ppo).items():
            memory.write(versus.ids(), own[name].numpy())
        for name, array in _lessons(ppo).items():
            array[...] = own[name].numpy()
        if teacher := ppo.learner.teacher:
            teacher.load_state_dict({name: tensor.numpy() for name, tensor in from_under("teacher", own).items()})


def _losses_with_state(ppo: PPO) -> nn.Module:
    return nn.ModuleDict({name: loss for name, loss in ppo.learner.added.items() if isinstance(loss, nn.Module)})


def _memories(ppo: PPO) -> dict[str, Memory]:
    """The learner's, then its opponents'."""
    memories = [*memories_in(ppo), *memories_in(ppo.versus.opponent)]
    return {f"memory{number}": memory for number, memory in enumerate(memories)}


def _lessons(ppo: PPO) -> dict[str, Array]:
    """What its opponents have learned: by name, the very arrays that they play with."""
    learned = filter(None, (getattr(each, "learned_arrays", None) for each in agents_in(ppo.versus.opponent)))
    return {f"lessons{number}/{name}": each[name] for number, each in enumerate(learned) for name in each}
