"""A family of scripted players. A style is a vector of weights, and a population has one style in each row.

A style plays the move whose features weigh most, give or take some noise, and leaves the board whenever it can.
It has weights for each colour in each of two plans, and changes plan once enough ghosts are captured.
"""

import numpy as np

from fantomes.agents import BLOCK, best_actions, legal_pairs
from fantomes.geister.colourings import COLOURINGS
from fantomes.geister.heuristic import IS_ESCAPE
from fantomes.geister.state import FIRST_SET_UP, HOME
from fantomes.layout import Array
from fantomes_training.games.geister.styles.features import FEATURES, ROLES, features_of
from fantomes_training.games.geister.styles.moves import Moves

_PLANS = slice(0, 4 * len(FEATURES))
SET_UP = slice(_PLANS.stop, _PLANS.stop + len(HOME))  # the liking for a blue on each home square
PATIENCE = SET_UP.stop  # how late the plan changes
STYLE_SIZE = PATIENCE + 1
_NOISE = 0.2

_USUAL = np.transpose([feature.usual for feature in FEATURES])
_ROLE_WEIGHTS = np.array([[role.get(feature.name, 0) for feature in FEATURES] for role in ROLES.values()])
# By weight, what it is inherited with: the four weights of a feature go together, and so does the set-up.
_GENE = np.concatenate([np.tile(np.arange(len(FEATURES)), 4), np.full(len(HOME), len(FEATURES)), [len(FEATURES) + 1]])


class Styles:
    """A population as one agent. Games 0 and 1 get the first style, 2 and 3 the second, and so on round."""

    def __init__(self, styles: Array) -> None:
        self.styles = np.atleast_2d(styles)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        numbers = np.zeros(len(observations), np.int64) if games is None else game_numbers(games)
        return choose(self.styles[numbers // 2 % len(self.styles)], observations, action_masks, rng)


def game_numbers(games: Array) -> Array:
    """From the ids that `act` is given, each game's number within its match or run."""
    numbers: Array = games // 2 % BLOCK
    return numbers


def choose(styles: Array, observations: Array, action_masks: Array, rng: np.random.Generator) -> Array:
    """The action of each row's own style."""
    rows, actions = legal_pairs(action_masks)
    moves = Moves(observations, rows, actions)
    plan = moves.ghosts_gone >= captures_to_change_plan(styles)[rows]
    weights = plans_of(styles).reshape(-1, len(FEATURES)).take(4 * rows + 2 * plan + moves.blue, axis=0)
    scores = np.einsum("mf,mf->m", weights, features_of(moves).astype(np.float32, order="C"))
    set_ups = np.flatnonzero(actions >= FIRST_SET_UP)
    scores[set_ups] = (styles[rows[set_ups], SET_UP] * COLOURINGS[actions[set_ups] - FIRST_SET_UP]).sum(axis=1)
    scores = np.where(IS_ESCAPE[actions], np.inf, scores + _NOISE * rng.gumbel(size=len(rows)))
    return best_actions(rows, actions, scores, action_masks.shape)


def plans_of(styles: Array) -> Array:
    """A view of the weights as (..., plan, colour, feature), with red first."""
    return styles[..., _PLANS].reshape(*styles.shape[:-1], 2, 2, len(FEATURES))


def captures_to_change_plan(styles: Array) -> Array:
    """The captures, by both sides together, after which the second plan holds."""
    captures: Array = 1 + (3 * abs(styles[..., PATIENCE])).astype(np.int64)
    return captures


def random_styles(count: int, rng: np.random.Generator) -> Array:
    """Each colour gets a role by lot, in half of the styles a new one for the second plan, and then noise."""
    roles = rng.integers(len(ROLES), size=(count, 2, 2))
    roles[:, 1] = np.where(rng.random((count, 1)) < 0.5, roles[:, 0], roles[:, 1])
    styles = np.zeros((count, STYLE_SIZE), np.float32)
    plans_of(styles)[:] = _USUAL + _ROLE_WEIGHTS[roles]
    styles[:, SET_UP] = rng.standard_normal((count, 1)) * (np.array(HOME) >= 6)  # blues in front, or behind
    styles[:, PATIENCE] = rng.standard_normal(count)
    return mutated(styles, 0.25, rng)


def mutated(styles: Array, share: float, rng: np.random.Generator) -> Array:
    """With noise on a `share` of the genes. Part of it is common to both colours or both plans, like a habit."""
    count, features = len(styles), len(FEATURES)
    noise = rng.standard_normal((count, STYLE_SIZE))
    common, by_colour = rng.standard_normal((count, 1, 1, features)), rng.standard_normal((count, 1, 2, features))
    spreads = [feature.spread for feature in FEATURES]
    plans_of(noise)[:] = (0.6 * common + 0.8 * by_colour + 0.5 * plans_of(noise)) * spreads
    mutants: Array = styles + noise * _some_genes(count, share, rng)
    return mutants.astype(np.float32)


def crossed(parents: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` children, each of two parents drawn by lot."""
    mothers, fathers = parents[rng.integers(len(parents), size=(2, count))]
    children: Array = np.where(_some_genes(count, 0.5, rng), mothers, fathers)
    return children


def _some_genes(count: int, share: float, rng: np.random.Generator) -> Array:
    """(count, STYLE_SIZE) bool: the weights of a random `share` of the genes."""
    return rng.random((count, _GENE.max() + 1))[:, _GENE] < share
