"""`opponent: pool`: past selves, fixed agents, rivals, strangers and a game's own league share the games."""

import copy
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
import torch

from fantomes.agents import Agent, AgentGroup
from fantomes.errors import FantomesError
from fantomes.game_ids import game_numbers, seats_of
from fantomes.layout import Array
from fantomes_training.config import Config
from fantomes_training.games import profile_of
from fantomes_training.games.profile import Figures
from fantomes_training.networks.inference import NetworkAgent
from fantomes_training.networks.network import load_weights
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.rivals import Rival
from fantomes_training.ppo.rollout import Results
from fantomes_training.ppo.state import ArrayState, Stateful, Tensors, under_prefix, with_prefix
from fantomes_training.ppo.strangers import Strangers

_GOLDEN = 0.6180339887498949  # its multiples spread evenly over 0 to 1, whatever the number of members


class Pool(AgentGroup):
    """The opponents of a run. A game's number picks its member, which plays it to its end.

    The members are, in order: the past self, the fixed agents, the rivals, the strangers and the league.

    All past selves count as one member. One of them, drawn uniformly, plays for a whole rollout, since one batch is
    much faster than several. A game that outlasts the rollout goes on with another, which inherits its memory.
    """

    def __init__(self, config: Config, learner: Learner, agents: Sequence[Agent], rivals: Sequence[Rival]) -> None:
        game = learner.game
        profile = profile_of(config.game)
        self._game = game
        self._config = config.pool
        self._rivals = rivals
        self._current = NetworkAgent(learner.network, game, temperature=config.temperature)
        self._past_self = NetworkAgent(copy.deepcopy(learner.network).eval(), game)
        self._current.bf16 = self._past_self.bf16 = learner.bf16
        self._past_weights: deque[Tensors] = deque(maxlen=config.pool.size)
        self._next_addition = 0  # the step at which the next past self joins
        self._practices = 0
        self._league = profile.league(game, self._current, config.pool)
        self._strangers = Strangers(config, learner) if config.pool.strangers else None

        frozen = [self._past_self, *agents]
        self._frozen_of_side = self._by_side(frozen, config.role)
        self._first_rival = len(frozen)
        members = [profile.pool_member(agent, config.pool) for agent in frozen]
        members += rivals
        if self._strangers:
            members.append(self._strangers)
        if self._league:
            members.append(self._league)
        super().__init__(members)

    def _by_side(self, frozen: Sequence[Agent], learners_role: str | None) -> list[Array]:
        """For each side, the indices of the past self and the fixed agents that can play it."""
        roles = [agent.role_in(self._game) for agent in frozen]
        if learners_role is None:
            sides = self._game.roles or (None, None)
            return [np.flatnonzero([role in (None, side) for role in roles]) for side in sides]
        if learners_role in roles:
            name = self._config.agents[roles[1:].index(learners_role)]
            raise FantomesError(f"pool.agents: {name} plays only {learners_role}, the learner's role; remove it")
        return [np.arange(1, len(frozen))] * 2  # a past self has not learned the other side

    def member_of(self, observations: Array, games: Array | None) -> Array:
        return self.choose(np.asarray(games))

    def choose(self, ids: Array) -> Array:
        """The member for each game id. The league and the strangers take their shares, and rivals half of the rest."""
        seat_count = len(self._game.agents)
        numbers = game_numbers(ids, seat_count)
        sides = self._game.sides[seats_of(ids, seat_count)]
        turns = numbers // 2 if self._rivals else numbers
        choice = np.choose(sides, [frozen[turns % len(frozen)] for frozen in self._frozen_of_side])
        if self._rivals:
            choice = np.where(numbers % 2, self._first_rival + turns % len(self._rivals), choice)
        lots = numbers * _GOLDEN % 1
        choice = np.where(lots >= 1 - self._config.strangers, self._first_rival + len(self._rivals), choice)
        return np.where(lots < self._config.styles, len(self.members) - 1, choice)

    def before_rollout(self, steps: int, rng: np.random.Generator, must_stop: Callable[[], bool]) -> Figures:
        """Add a past self if one is due, and draw the one that plays next. `must_stop` can end a practice."""
        for rival in self._rivals:
            rival.before_rollout()
        figures = self._league.before_rollout(steps, rng) if self._league else {}
        if self._strangers:
            self._strangers.before_rollout(steps, rng, must_stop)
        if steps >= self._next_addition:
            if self._config.practice:
                rival = self._rivals[self._practices % len(self._rivals)]
                figures |= rival.practise(self._current, self._config.practice, rng, must_stop)
                self._practices += 1
            self._past_weights.append(copy.deepcopy(self._current.network.state_dict()))
            self._next_addition = steps + self._config.every
            for spec, rival in zip(self._config.rivals, self._rivals, strict=True):
                if spec == "self":
                    rival.restart(self._past_weights[0])
        weights = self._past_weights[int(rng.integers(len(self._past_weights)))]
        load_weights(self._past_self.network, weights, "a past self")
        return figures

    def after_update(self, results: Results, rng: np.random.Generator) -> Figures:
        """Let each rival learn from the rollout."""
        scores = [rival.learn(results, rng) for rival in self._rivals]
        return {f"rivals/score_{number}": score for number, score in enumerate(scores) if score is not None}

    def parts(self) -> dict[str, Stateful]:
        """What a checkpoint saves of it."""
        parts: dict[str, Stateful] = {"pool": self}
        parts |= {f"rival{number}": rival for number, rival in enumerate(self._rivals)}
        if self._strangers:
            parts["strangers"] = self._strangers
        if self._league:
            parts["league"] = ArrayState(self._league.state, self._league.restore)
        return parts

    def state_dict(self) -> Tensors:
        state = {"next_addition": torch.tensor(self._next_addition), "practices": torch.tensor(self._practices)}
        for number, weights in enumerate(self._past_weights):
            state |= with_prefix(f"past{number}", weights)
        return state

    def load_state_dict(self, state: Tensors) -> None:
        self._next_addition = int(state["next_addition"])
        self._practices = int(state["practices"])
        stored = [under_prefix(f"past{number}", state) for number in range(self._config.size)]
        self._past_weights.extend(weights for weights in stored if weights)
