"""Learning from the solver. Solving a deal labels every position in it, so games are dealt from a few at a time."""

import numpy as np
import torch
from torch import Tensor

from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.observation import rebuild
from fantomes.ludicitude.rules import PACMAN, LudicitudeStates
from fantomes.ludicitude.solver import WIN, solver_for
from fantomes_training.config import PPOConfig
from fantomes_training.networks.arrays import to_numpy
from fantomes_training.networks.inference import LegalPolicy

_STREAM = 2**32  # no seed is this large, so no evaluation draws the same stream of deals
_MOST_DEALS = 1024
_DISCOUNT = 0.98  # for each round before the end
_VALUE_WEIGHT = 3


class RollingDeals(Ludicitude):
    """Deals from a window that moves along a seeded stream of deals."""

    def __init__(self, game: Ludicitude, size: int, seed: int) -> None:
        super().__init__(**game.settings())
        self._seed, self._end, self._window = seed, 0, game.deal(size, np.random.default_rng(0))
        self.move_to(0)

    def move_to(self, start: int) -> None:
        size = len(self._window)
        for number in range(max(start, self._end), start + size):
            deal = super().deal(1, np.random.default_rng([_STREAM, self._seed, number]))
            self._window.assign(np.array([number % size]), deal)
        self._end = start + size

    def deal(self, count: int, rng: np.random.Generator) -> LudicitudeStates:
        return self._window.select(rng.integers(len(self._window), size=count))


class SolverTeacher:
    def __init__(self, game: Ludicitude, ppo: PPOConfig, seed: int) -> None:
        if not game.options.fully_visible:
            raise FantomesError("ppo.solver_coef needs everything visible; leave out view_radius and hidden_objectives")
        self._solver = solver_for(game.options)
        size = min(_MOST_DEALS, self._solver.capacity // 2)
        self.game = RollingDeals(game, size, seed)
        # Solving takes about a third of the time at most, and a deal stays in the solver's cache until its games end.
        longest = ppo.num_envs * (3 * game.options.max_rounds + ppo.n_steps)
        self._steps_per_deal = max(4096 if game.options.teleport else 512, longest // (self._solver.capacity - size))

    def before_rollout(self, steps: int) -> None:
        self.game.move_to(steps // self._steps_per_deal)

    def losses(self, observations: Array, policy: LegalPolicy, values: Tensor) -> dict[str, Tensor]:
        """The log-loss of playing any of the best moves, and the squared error of the value."""
        exact, rows = self.move_values(to_numpy(observations)), to_numpy(policy.rows)
        best = np.maximum.reduceat(exact, rows.searchsorted(np.arange(len(observations))))
        is_best, worth = (
            torch.from_numpy(each).to(values)
            for each in (exact == best[rows], np.sign(best) * _DISCOUNT ** (WIN - abs(best)))
        )
        chance_of_best = policy.dense(policy.log_probs().exp() * is_best, 0).sum(dim=1)
        loss = -(chance_of_best + 1e-8).log() + _VALUE_WEIGHT * (values - worth).square()
        return {"solver_loss": loss.mean()}

    def move_values(self, observations: Array) -> Array:
        """The mover's exact value of each legal move, in the order of a `LegalPolicy`."""
        states = rebuild(observations, self.game.options.max_rounds)
        by_deal = np.lexsort([*states.faces, states.open | states.placed])  # the solver is fastest on runs of one deal
        rows, _, values = self._solver.move_values(states.select(by_deal))
        exact: Array = np.where(states.player[by_deal[rows]] == PACMAN, values, -values).astype(np.int64)
        return exact[by_deal[rows].argsort(kind="stable")]
