"""Training on the positions that an opponent can lead the learner into.

Before each rollout, the learner plays some deals against every move of the opponent. The solver labels each position
that it meets. Those in which it errs, or nearly does, go into a replay buffer, and each minibatch of PPO is joined by
one from that buffer.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fantomes.agents import legal_pairs
from fantomes.game import PLAYING
from fantomes.layout import Array, pack_bits, unpack_bits
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.rules import NUM_ACTIONS, PACMAN, LudicitudeStates
from fantomes.ludicitude.solver import solver_for
from fantomes_training.config import Config
from fantomes_training.games.ludicitude.lines import Lines, every_deal, exact_results, families, results_in_time
from fantomes_training.games.profile import Figures, Predict
from fantomes_training.networks.arrays import to_numpy

_CAPACITY = 2**18  # positions in the buffer
_MOST_LINES = 20_000  # at one ply; of more, a random sample goes on
_AT_ONCE = 2048  # positions in one call of the network
# A move is followed if its logit is this close to the highest, since another processor may round the two otherwise.
_NEAR_TIE = 0.1
# A position's chance to enter the buffer: a base, and weights for the probabilities of an unsafe and of a slow move.
_BASE_CHANCE = 0.03
_UNSAFE_WEIGHT = 30
_SLOW_WEIGHT = 0.15
_BEST_WEIGHT = 0.4  # in the loss, of a best move beside a safe one


@dataclass
class Labelled:
    """Positions, with the solver's verdict on their moves as sets of actions."""

    states: LudicitudeStates
    safe: Array  # the moves that keep the position's result within the round limit
    best: Array  # the fastest wins, or the moves that keep a draw


class Refutations:
    def __init__(self, game: Ludicitude, config: Config, predict: Predict) -> None:
        self._game = game
        self._ppo = config.ppo
        self._predict = predict
        self._rng = np.random.default_rng(config.seed)
        self._deals = None if game.options.teleport else _distinct_deals(game, config)
        self._waiting = np.zeros(0, np.int64)  # the rows of `_deals` that are still to come in this pass
        blank = game.deal(1, self._rng).select(np.zeros(_CAPACITY, np.intp))
        self._buffer = Labelled(blank, np.zeros(_CAPACITY, np.int64), np.zeros(_CAPACITY, np.int64))
        self._added = 0

    def search(self, rng: np.random.Generator) -> Figures:
        """Play the next deals from both sides, and add to the buffer. `loss` then draws from `rng` too."""
        self._rng = rng
        deals = self._next_deals()
        both = deals.select(np.repeat(np.arange(len(deals)), 2))
        sides = np.tile([0, 1], len(deals))
        due = exact_results(self._game, both, sides)
        lines = Lines(both, np.arange(len(both))).select(np.flatnonzero(due >= 0))
        met = np.zeros(0, np.int64)
        positions = 0
        mistakes = 0
        added_before = self._added
        while len(lines):
            moves = self._game.action_mask(lines.states) != 0
            own = np.flatnonzero(lines.movers == sides[lines.deals])
            for rows in _slices(own):
                moves[rows], errs = self._study(lines.states.select(rows), moves[rows])
                mistakes += int(errs.sum())
            positions += len(own)
            lines = lines.after(self._game, *legal_pairs(moves))
            lines = lines.select(np.flatnonzero(lines.states.ending == PLAYING))
            # To come back to a position is no mistake in a drawn deal. In a won one it uses up rounds.
            keys, rows = np.unique(lines.keys(lines.states.round * due[lines.deals]), return_index=True)
            is_new = ~np.isin(keys, met, assume_unique=True)
            met = np.concatenate([met, keys[is_new & (due[lines.deals[rows]] == 0)]])
            lines = lines.select(self._thinned(rows[is_new]))
        return {
            "refutations/positions": positions,
            "refutations/mistakes": mistakes,
            "refutations/added": self._added - added_before,
        }

    def loss(self) -> Tensor:
        """On a minibatch from the buffer: the log-loss of playing any safe move, and of playing any best one."""
        rows = self._rng.integers(max(1, min(self._added, _CAPACITY)), size=self._ppo.refutation_batch_size)
        states = self._buffer.states.select(rows)
        policy = self._predict(self._game.observe(states), self._game.action_mask(states)).policy
        log_probs = policy.dense(policy.log_probs(), -np.inf)
        safe = _log_chance(log_probs, self._buffer.safe[rows])
        best = _log_chance(log_probs, self._buffer.best[rows])
        return -(safe + _BEST_WEIGHT * best).mean()

    def state_dict(self) -> dict[str, Array]:
        filled = np.arange(min(self._added, _CAPACITY))
        states = {f"states/{name}": field for name, field in vars(self._buffer.states.select(filled)).items()}
        labels = {"safe": self._buffer.safe[filled], "best": self._buffer.best[filled]}
        return states | labels | {"added": np.array(self._added), "waiting": self._waiting}

    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        fields = {name: state[f"states/{name}"] for name in vars(self._buffer.states)}
        self._added = 0
        self._add(Labelled(LudicitudeStates(**fields), state["safe"], state["best"]))
        self._added = int(state["added"])
        self._waiting = state["waiting"].copy()

    def _next_deals(self) -> LudicitudeStates:
        count = self._ppo.refutation_deals
        if self._deals is None:
            return self._game.deal(count, self._rng)
        while len(self._waiting) < count:
            self._waiting = np.concatenate([self._waiting, self._rng.permutation(len(self._deals))])
        rows, self._waiting = np.split(self._waiting, [count])
        deals = self._game.deal(count, self._rng)  # for new faces
        deals.open = self._deals[rows]
        return deals

    def _study(self, states: LudicitudeStates, legal: Array) -> tuple[Array, Array]:
        """Add some of the learner's positions to the buffer. Returns the moves to follow, and where it errs."""
        safe, best = _verdicts(self._game, states)
        with torch.no_grad():
            policy = self._predict(self._game.observe(states), legal.view(np.int8)).policy
            log_probs = to_numpy(policy.dense(policy.log_probs(), -np.inf))
        probs = np.exp(log_probs)
        unsafe = (probs * ~safe).sum(axis=1)
        slow = (probs * ~best).sum(axis=1)
        chance = _BASE_CHANCE + _UNSAFE_WEIGHT * unsafe + _SLOW_WEIGHT * slow
        kept = np.flatnonzero(self._rng.random(len(states)) < chance)
        self._add(Labelled(states.select(kept), pack_bits(safe[kept]), pack_bits(best[kept])))

        favourites = _near_highest(log_probs)
        errs = (favourites & ~safe).any(axis=1)
        corrected = _near_highest(np.where(best, log_probs, -np.inf))
        return np.where(errs[:, None], corrected, favourites), errs

    def _add(self, new: Labelled) -> None:
        """The oldest positions make room."""
        rows = (self._added + np.arange(len(new.states))) % _CAPACITY
        self._buffer.states.assign(rows, new.states)
        self._buffer.safe[rows] = new.safe
        self._buffer.best[rows] = new.best
        self._added += len(rows)

    def _thinned(self, rows: Array) -> Array:
        if len(rows) <= _MOST_LINES:
            return rows
        return rows[np.sort(self._rng.choice(len(rows), _MOST_LINES, replace=False))]


def _distinct_deals(game: Ludicitude, config: Config) -> Array:
    """The sets of objectives. A network that turns each position to one orientation needs only one of each family."""
    objectives: Array = every_deal(game, np.random.default_rng(0)).open
    if config.network.symmetry and config.network_name is None:
        return np.unique(families(game, objectives))
    return objectives


def _verdicts(game: Ludicitude, states: LudicitudeStates) -> tuple[Array, Array]:
    """(positions, actions): which moves are safe, and which are best."""
    rows, actions, for_pacman = solver_for(game.options).move_values(states)
    values = np.full((len(states), NUM_ACTIONS), -127, np.int8)
    values[rows, actions] = np.where(states.player[rows] == PACMAN, for_pacman, -for_pacman)
    results = np.where(values == -127, -2, results_in_time(game, states, values.T).T)
    safe = results == results.max(axis=1, keepdims=True)
    best = values == values.max(axis=1, keepdims=True)
    return safe, best


def _near_highest(log_probs: Array) -> Array:
    return log_probs >= log_probs.max(axis=1, keepdims=True) - _NEAR_TIE


def _log_chance(log_probs: Tensor, moves: Array) -> Tensor:
    """The log of the probability of playing any move of a set."""
    is_member = torch.from_numpy(unpack_bits(moves[None], NUM_ACTIONS) != 0).to(log_probs.device)
    return log_probs.masked_fill(~is_member, -1e4).logsumexp(dim=1)


def _slices(rows: Array) -> Iterator[Array]:
    for start in range(0, len(rows), _AT_ONCE):
        yield rows[start : start + _AT_ONCE]
