"""Learning from the solver. Solving a deal labels every position in it, so games are dealt from a few at a time."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from fantomes.layout import Array
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.observation import rebuild
from fantomes.ludicitude.rules import PACMAN, LudicitudeStates
from fantomes.ludicitude.solver import WIN, solver_for
from fantomes_training.config import Config
from fantomes_training.games.ludicitude.refutations import Refutations
from fantomes_training.games.profile import Figures, Predict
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
        self._seed = seed
        self._end = 0
        self._window = game.deal(size, np.random.default_rng(0))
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
    """Gives the loss of `ppo.solver_coef` on PPO's own games, and that of `ppo.refutation_coef`."""

    def __init__(self, game: Ludicitude, config: Config, predict: Predict) -> None:
        ppo = config.ppo
        capacity = solver_for(game.options).capacity
        size = min(_MOST_DEALS, capacity // 2)
        self._window = RollingDeals(game, size, config.seed) if ppo.solver_coef else None
        self.game = self._window or game
        self._refutations = Refutations(game, config, predict) if ppo.refutation_coef else None
        # Solving takes about a third of the time at most, and a deal stays in the solver's cache until its games end.
        longest = ppo.num_envs * (3 * game.options.max_rounds + ppo.n_steps)
        self._steps_per_deal = max(4096 if game.options.teleport else 512, longest // (capacity - size))

    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures:
        if self._window:
            self._window.move_to(steps // self._steps_per_deal)
        return self._refutations.search(rng) if self._refutations else {}

    def losses(self, observations: Array, policy: LegalPolicy, values: Tensor) -> dict[str, Tensor]:
        losses = {}
        if self._window:
            losses["solver_loss"] = _solver_loss(self.game, observations, policy, values)
        if self._refutations:
            losses["refutation_loss"] = self._refutations.loss()
        return losses

    def state_dict(self) -> dict[str, Array]:
        """The window of deals follows from the steps, so only the buffer is saved."""
        return self._refutations.state_dict() if self._refutations else {}

    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        if self._refutations:
            self._refutations.load_state_dict(state)


def _solver_loss(game: Ludicitude, observations: Array, policy: LegalPolicy, values: Tensor) -> Tensor:
    """The log-loss of playing any of the best moves, and the squared error of the value."""
    exact = move_values(game, to_numpy(observations))
    rows = to_numpy(policy.rows)
    best = np.maximum.reduceat(exact, rows.searchsorted(np.arange(len(observations))))
    is_best = torch.from_numpy(exact == best[rows]).to(values)
    worth = torch.from_numpy(np.sign(best) * _DISCOUNT ** (WIN - abs(best))).to(values)
    chance_of_best = policy.dense(policy.log_probs().exp() * is_best, 0).sum(dim=1)
    loss = -(chance_of_best + 1e-8).log() + _VALUE_WEIGHT * (values - worth).square()
    return loss.mean()


def move_values(game: Ludicitude, observations: Array) -> Array:
    """The mover's exact value of each legal move, in the order of a `LegalPolicy`."""
    states = rebuild(observations, game.options.max_rounds)
    by_deal = np.lexsort([*states.faces, states.open | states.placed])  # the solver is fastest on runs of one deal
    sorted_rows, _, values = solver_for(game.options).move_values(states.select(by_deal))
    rows = by_deal[sorted_rows]
    exact: Array = np.where(states.player[rows] == PACMAN, values, -values).astype(np.int64)
    return exact[rows.argsort(kind="stable")]
