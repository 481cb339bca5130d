"""`opponent: pool`: past selves, fixed agents, rivals and a game's own league share the games."""

import copy
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.agents import Agent, AgentGroup
from fantomes.errors import FantomesError
from fantomes.game_ids import game_numbers, numbers_of, seats_of
from fantomes.layout import Array
from fantomes.memory import Memory
from fantomes.versus import Versus
from fantomes_training.config import Config
from fantomes_training.games import profile_of
from fantomes_training.games.profile import Figures
from fantomes_training.networks.arrays import to_numpy
from fantomes_training.networks.inference import NetworkAgent
from fantomes_training.networks.network import Recall, load_weights, memory_size
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.loop import PPO
from fantomes_training.ppo.rollout import Results, Rollout, advantages_per_game


class Abandoned(Exception):
    """A practice that was given up for a signal, with the run's state as it was."""


class Rival(Agent):
    """It keeps its decisions for one rollout only, so a checkpoint needs none of them."""

    memory: Memory

    def __init__(self, learner: Learner, fresh_network: Callable[[], nn.Module]) -> None:
        self.learner, self._fresh_network = learner, fresh_network
        self.memory = Memory(memory_size(learner.network))
        self._decisions: list[tuple[Array, ...]] = []

    @torch.no_grad()
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        assert games is not None
        recall = Recall(before := self.memory.read(games))
        policy, values, _ = self.learner.predict(observations, action_masks, None, recall)
        self.memory.write(games, recall.after)
        chosen = policy.sample(rng)
        actions, log_probs = to_numpy(policy.actions[chosen]), to_numpy(policy.log_probs()[chosen])
        self._decisions.append((games, before, observations, action_masks, actions, log_probs, values.cpu().numpy()))
        return actions

    def forget(self) -> None:
        """Drop the decisions that it has not learned from."""
        self._decisions.clear()

    def learn(self, results: Results, rng: np.random.Generator) -> float | None:
        """Its score in the games that ended in the rollout, if it had any."""
        if not self._decisions:
            return None
        ids, *others, values = map(np.concatenate, zip(*self._decisions, strict=True))
        config, numbers = self.learner.config, numbers_of(ids, len(self.learner.game.agents))
        rows, advantages = advantages_per_game(numbers, values, *results, config.gamma, config.gae_lambda)
        if len(rows) > 1:
            fields = *(field[rows] for field in (ids, *others, values)), advantages, advantages + values[rows]
            self.learner.update(Rollout(*(field[None] for field in fields)), rng)  # as one step of many games
        own = results.rewards[np.isin(results.numbers, numbers)]
        return float(own.mean() + 1) / 2 if len(own) else None

    def practise(
        self, opponent: NetworkAgent, steps: int, rng: np.random.Generator, must_stop: Callable[[], bool]
    ) -> Figures:
        """Start again from nothing, against an opponent that stands still. An old rival gets stuck in one trick."""
        random_states, old = (rng.bit_generator.state, torch.get_rng_state()), self.learner
        network = self._fresh_network().to(next(old.network.parameters()).device)
        opponent.network.eval()
        versus = Versus(opponent.game, old.config.num_envs, opponent, None)
        versus.rng = rng
        versus.reset()
        ppo = PPO(Learner(network, old.game, old.config, old.bf16, old.ranks), versus)
        while ppo.steps < steps:
            if must_stop():  # a resumed run takes this turn again, from the same random states
                rng.bit_generator.state = random_states[0]
                torch.set_rng_state(random_states[1])
                raise Abandoned
            paid = ppo.play_and_learn(ppo.steps / steps)[1].rewards
        self.learner = Learner(network.eval(), old.game, old.config, old.bf16, old.ranks)  # back at the first rates
        return {"rivals/practice_score": float(1 - paid.mean()) / 2} if len(paid) else {}


_GOLDEN = 0.6180339887498949  # its multiples spread evenly, and share no rhythm with the turns of the other members

Tensors: TypeAlias = dict[str, Tensor]


def under(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def from_under(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(f"{prefix}/"): each for name, each in tensors.items() if name.startswith(f"{prefix}/")}


class Pool(AgentGroup):
    """A game's number picks its member, which it keeps to its end.

    The past selves are one member. One of them, drawn evenly, plays for a whole rollout, since a single batch is much
    faster than several. So a game that outlasts the rollout goes on with another, which inherits any memory of it.
    """

    def __init__(self, config: Config, learner: Learner, agents: Sequence[Agent], rivals: Sequence[Rival]) -> None:
        game, profile = learner.game, profile_of(config.game)
        self._game, self._config, self._rivals = game, config.pool, rivals
        self._current = NetworkAgent(learner.network, game, temperature=config.temperature)
        self._past_self = NetworkAgent(copy.deepcopy(learner.network).eval(), game)
        self._current.bf16 = self._past_self.bf16 = learner.bf16
        self._past_weights: deque[Tensors] = deque(maxlen=config.pool.size)
        self._next_addition = self._practices = 0
        self._league = profile.league(game, self._current, config.pool)
        regulars = [self._past_self, *agents]
        self._regulars_of_side = [
            np.flatnonzero([agent.role_in(game) in (None, role) for agent in regulars])
            for role in game.roles or (None, None)
        ]
        if config.role:  # a past self has not learned the other side
            others = self._regulars_of_side[1 - game.roles.index(config.role)][1:]
            if len(others) < len(agents):
                raise FantomesError(f"pool.agents: one of them plays only {config.role}, which is the learner's role")
            self._regulars_of_side = [others, others]
        self._first_rival = len(regulars)
        members = [*(profile.pool_member(agent, config.pool) for agent in regulars), *rivals]
        super().__init__([*members, self._league] if self._league else members)

    def member_of(self, observations: Array, games: Array | None) -> Array:
        return self.choose(np.asarray(games))

    def choose(self, ids: Array) -> Array:
        """The regulars that can play the side take games in turn. Rivals take every other game, in turn too."""
        numbers, seats = game_numbers(ids, len(self._game.agents)), seats_of(ids, len(self._game.agents))
        turns = numbers // 2 if self._rivals else numbers
        choice = np.choose(self._game.sides[seats], [each[turns % len(each)] for each in self._regulars_of_side])
        if self._rivals:
            choice = np.where(numbers % 2, self._first_rival + turns % len(self._rivals), choice)
        return np.where(numbers * _GOLDEN % 1 < self._config.styles, len(self.members) - 1, choice)

    def before_rollout(self, steps: int, rng: np.random.Generator, must_stop: Callable[[], bool]) -> Figures:
        for rival in self._rivals:
            rival.forget()
        figures = self._league.before_rollout(steps, rng) if self._league else {}
        if steps >= self._next_addition:
            if self._config.practice:
                rival = self._rivals[self._practices % len(self._rivals)]
                figures |= rival.practise(self._current, self._config.practice, rng, must_stop)
                self._practices += 1
            self._past_weights.append(copy.deepcopy(self._current.network.state_dict()))
            self._next_addition = steps + self._config.every
        weights = self._past_weights[int(rng.integers(len(self._past_weights)))]
        load_weights(self._past_self.network, weights, "a past self")
        return figures

    def after_update(self, results: Results, rng: np.random.Generator) -> Figures:
        scores = (rival.learn(results, rng) for rival in self._rivals)
        return {f"rivals/score_{number}": score for number, score in enumerate(scores) if score is not None}

    def save(self, shared: Tensors, own: Tensors) -> None:
        """Add its state to what all ranks share and to this rank's own. The names are stored keys."""
        shared.update(next_addition=torch.tensor(self._next_addition), turns=torch.tensor(self._practices))
        for number, weights in enumerate(self._past_weights):
            shared.update(under(f"pool{number}", weights))
        for number, rival in enumerate(self._rivals):
            own.update(under(f"rival{number}", rival.learner.network.state_dict()))
            own.update(under(f"rival{number}_optimiser", rival.learner.optimiser.tensors()))
        if self._league:
            own.update(under("styles", {name: torch.from_numpy(array) for name, array in self._league.state().items()}))

    def restore(self, shared: Tensors, own: Tensors) -> None:
        """`own` is empty for a rank that the run did not have before."""
        self._next_addition, self._practices = int(shared["next_addition"]), int(shared.get("turns", 0))
        past = (from_under(f"pool{number}", shared) for number in range(self._config.size))
        self._past_weights.extend(filter(None, past))
        for number, rival in enumerate(self._rivals if own else ()):
            load_weights(rival.learner.network, from_under(f"rival{number}", own), f"rival {number}")
            rival.learner.optimiser.restore(from_under(f"rival{number}_optimiser", own))
        if self._league and own:
            self._league.restore({name: each.numpy().copy() for name, each in from_under("styles", own).items()})
