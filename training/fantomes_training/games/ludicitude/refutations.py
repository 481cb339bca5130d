"""Training on the positions that an opponent can lead the learner into.

Before each rollout, the learner plays some deals against every move of the opponent. The solver labels each position
that it meets. Those in which it errs, or nearly does, go into a replay buffer, and each minibatch of PPO is joined by
one from that buffer.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fantomes.actions import legal_pairs
from fantomes.game import PLAYING
from fantomes.layout import Array, pack_bits, unpack_bits
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.rules import NUM_ACTIONS, PACMAN, LudicitudeStates
from fantomes.ludicitude.solver import solver_for
from fantomes_training.config import Config
from fantomes_training.games.ludicitude.lines import Lines, every_deal, exact_results, families, results_in_time, slices
from fantomes_training.games.profile import Figures, Predict
from fantomes_training.networks.arrays import to_numpy

_CAPACITY = 2**18  # positions in the buffer
_DEALS_AT_ONCE = 16
_LEAST_COST = 4096  # what a search costs, in positions, even if its deals are all lost
_MOST_LINES = 20_000  # at one ply; of more, a random sample goes on
_NEAR_TIE = 0.1  # a move whose logit is this close to the highest may be the favourite on another processor
_ILLEGAL = -127  # below every value of the solver
_BEST_WEIGHT = 0.4  # in the loss, of playing a best move beside playing a safe one

# A position's chance to enter the buffer grows from `ppo.refutation_keep` with the probabilities of two kinds of move.
_UNSAFE_WEIGHT = 50
_NOT_BEST_WEIGHT = 3.75  # as a multiple of `ppo.refutation_keep`


@dataclass
class Labelled:
    """Positions, with the solver's verdict on their moves as sets of actions."""

    states: LudicitudeStates
    safe: Array  # the moves that keep the deal's exact result within the round limit
    best: Array  # the fastest wins, or else the moves that keep a draw


class Refutations:
    """The search for the learner's mistakes, and the buffer of positions that it fills."""

    def __init__(self, game: Ludicitude, config: Config, predict: Predict) -> None:
        self._game = game
        self._ppo = config.ppo
        self._predict = predict
        self._rng = np.random.default_rng(config.seed)
        self._sides = [side for side, role in enumerate(game.roles) if config.role in (None, role)]
        self._objectives = None if game.options.teleport else _distinct_objectives(game, config)
        self._waiting = [np.zeros(0, np.int64)] * 2  # by side, the sets of objectives that are left in this pass
        self._credit = np.zeros(2, np.int64)  # by side, the positions that it may still search
        blank = game.deal(1, self._rng).select(np.zeros(_CAPACITY, np.intp))
        self._buffer = Labelled(blank, np.zeros(_CAPACITY, np.int64), np.zeros(_CAPACITY, np.int64))
        self._added = 0

    def search(self, rng: np.random.Generator) -> Figures:
        """Search the next deals, with as many positions for one side as for the other. `loss` draws from `rng` too."""
        self._rng = rng
        added_before = self._added
        figures = {"refutations/positions": 0.0, "refutations/mistakes": 0.0}
        for side in self._sides:
            self._credit[side] += max(1, self._ppo.refutation_positions // len(self._sides))
            while self._credit[side] > 0:
                positions, mistakes = self._search_deals(self._next_deals(side), side)
                self._credit[side] -= max(positions, _LEAST_COST)
                figures["refutations/positions"] += positions
                figures["refutations/mistakes"] += mistakes
        return figures | {"refutations/added": self._added - added_before}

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
        waiting = {f"waiting{side}": objectives for side, objectives in enumerate(self._waiting)}
        return states | labels | waiting | {"added": np.array(self._added), "credit": self._credit}

    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        fields = {name: state[f"states/{name}"] for name in vars(self._buffer.states)}
        self._added = 0
        self._add(Labelled(LudicitudeStates(**fields), state["safe"], state["best"]))
        self._added = int(state["added"])
        self._waiting = [state[f"waiting{side}"].copy() for side in range(2)]
        self._credit = state["credit"].copy()

    def _next_deals(self, side: int) -> LudicitudeStates:
        """Without teleport, each side goes through all the sets of objectives, in a new order in each pass."""
        deals = self._game.deal(_DEALS_AT_ONCE, self._rng)
        if self._objectives is not None:
            while len(self._waiting[side]) < len(deals):
                self._waiting[side] = np.concatenate([self._waiting[side], self._rng.permutation(self._objectives)])
            deals.open, self._waiting[side] = np.split(self._waiting[side], [len(deals)])
        return deals

    def _search_deals(self, deals: LudicitudeStates, side: int) -> tuple[int, int]:
        """Play the deals that are not lost against every move. Returns the learner's positions, and its mistakes."""
        due = exact_results(self._game, deals, side)
        lines = Lines(deals, np.arange(len(deals))).select(np.flatnonzero(due >= 0))
        seen_in_draws = np.zeros(0, np.int64)
        positions = 0
        mistakes = 0
        while len(lines):
            moves = self._game.action_mask(lines.states)
            for rows in slices(np.flatnonzero(lines.movers == side)):
                moves[rows], errs = self._study(lines.states.select(rows), moves[rows], due[lines.deals[rows]])
                positions += len(rows)
                mistakes += int(errs.sum())
            lines = lines.after(self._game, *legal_pairs(moves))
            lines = lines.select(np.flatnonzero(lines.states.ending == PLAYING))

            # A drawn deal's position is followed once, whatever the round. In a won deal, a repetition uses up rounds.
            is_drawn = due[lines.deals] == 0
            keys, rows = np.unique(lines.keys(np.where(is_drawn, 0, lines.states.round)), return_index=True)
            is_new = ~np.isin(keys, seen_in_draws, assume_unique=True)
            seen_in_draws = np.concatenate([seen_in_draws, keys[is_new & is_drawn[rows]]])
            lines = lines.select(self._thinned(rows[is_new]))
        return positions, mistakes

    def _study(self, states: LudicitudeStates, masks: Array, due: Array) -> tuple[Array, Array]:
        """Add some of the learner's positions to the buffer. Returns the moves to follow, and where it errs."""
        safe, best = _verdicts(self._game, states, due)
        with torch.no_grad():
            policy = self._predict(self._game.observe(states), masks).policy
            log_probs = to_numpy(policy.dense(policy.log_probs(), -np.inf))
        probs = np.exp(log_probs)
        unsafe = (probs * ~safe).sum(axis=1)
        not_best = (probs * ~best).sum(axis=1)
        chance = self._ppo.refutation_keep * (1 + _NOT_BEST_WEIGHT * not_best) + _UNSAFE_WEIGHT * unsafe
        kept = np.flatnonzero(self._rng.random(len(states)) < chance)
        self._add(Labelled(states.select(kept), pack_bits(safe[kept]), pack_bits(best[kept])))

        favourites = _near_highest(log_probs)
        errs = np.any(favourites & ~safe, axis=1)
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


def _distinct_objectives(game: Ludicitude, config: Config) -> Array:
    """The sets of objectives. A network that turns each position to one orientation needs only one of each family."""
    objectives: Array = every_deal(game, np.random.default_rng(0)).open
    if config.network.symmetry and config.network_name is None:
        return np.unique(families(game, objectives))
    return objectives


def _verdicts(game: Ludicitude, states: LudicitudeStates, due: Array) -> tuple[Array, Array]:
    """(positions, actions): which moves keep a result of at least `due`, and which are best."""
    rows, actions, for_pacman = solver_for(game.options).move_values(states)
    values = np.full((len(states), NUM_ACTIONS), _ILLEGAL, np.int8)
    values[rows, actions] = np.where(states.player[rows] == PACMAN, for_pacman, -for_pacman)
    results = results_in_time(game, states, values.T).T
    safe = results >= due[:, None]
    best = values == values.max(axis=1, keepdims=True)
    return safe, best


def _near_highest(log_probs: Array) -> Array:
    return log_probs >= log_probs.max(axis=1, keepdims=True) - _NEAR_TIE


def _log_chance(log_probs: Tensor, moves: Array) -> Tensor:
    """The log of the probability of playing any move of a set."""
    is_member = torch.from_numpy(unpack_bits(moves[None], NUM_ACTIONS) != 0).to(log_probs.device)
    return log_probs.masked_fill(~is_member, -1e4).logsumexp(dim=1)
