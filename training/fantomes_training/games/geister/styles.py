"""Styles: a family of scripted players. A style is a vector of weights, and a population has one in each row.

A style scores each move by a weighted sum of its features plus Gumbel noise, and plays the best. It always escapes
when it can. It has weights for each colour in each of two *plans*, and changes plan once enough ghosts are captured.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fantomes.actions import best_actions, legal_pairs
from fantomes.agents import Agent
from fantomes.game_ids import game_numbers
from fantomes.geister.observation import COLOURINGS, LAYOUT
from fantomes.geister.position import name_square
from fantomes.geister.rules import FIRST_SET_UP, HOME, IS_ESCAPE, LEFT_EXIT, ORIGIN, RIGHT_EXIT, STEPS, TARGET
from fantomes.layout import Array

FORWARD, RIGHT, BACK, LEFT = range(4)
_EXITS = [LEFT_EXIT, RIGHT_EXIT]
_CORNERS = [0, 5]  # our home corners, by which the enemy leaves
_ENEMY_HALF = 18  # its first square
_OFF_BOARD = 36
_STEPS_FROM = np.vstack([STEPS, np.full(36, 12, np.int8)])  # a ghost off the board is far from every square
_NOISE = 0.2  # the scale of the Gumbel noise
_WEIGHTS_DESCRIBED = 6
_MOST_CAPTURES = 12  # in a game that goes on


class Moves:
    """The facts that features are made of, for the pairs of `legal_pairs`. The last axis of each runs over them."""

    def __init__(self, observations: Array, rows: Array, actions: Array) -> None:
        parts = LAYOUT.unpack(observations)
        own = _squares(parts, "own")
        enemies = _squares(parts, "enemy")
        enemies = np.where(enemies == _OFF_BOARD, _OFF_BOARD, 35 - enemies)  # in our frame
        self.origin = ORIGIN[actions]
        self.target = TARGET[actions]
        self.direction = actions // 36
        # The ghost that moves and the one that it would capture, as indices into a flattened (games, 8) part.
        mover = 8 * rows + _ghost_on(own).take(37 * rows + self.origin)
        victim = 8 * rows + _ghost_on(enemies).take(37 * rows + self.target)

        self.blue = parts["own_is_blue"].take(mover)
        self.moved_last = parts["own_recent"].take(mover) >= 4
        self.reverses = parts["own_heading"].take(mover) - 1 == (self.direction + 2) % 4  # heading 0: it never moved
        self.victim_approached = parts["enemy_approaches"].take(victim) > 0
        self.victim_fled = parts["enemy_flights"].take(victim) > 0
        self.reds_taken = parts["gone"][:, 3].sum(axis=1)[rows]
        self.ghosts_gone = parts["gone"].sum(axis=(1, 2))[rows]

        # (games, 36): the steps from each square to a side's nearest ghost.
        to_enemy = _STEPS_FROM[enemies.T].min(axis=0)
        to_own = _STEPS_FROM[own.T].min(axis=0)
        self.enemy_before = to_enemy[rows, self.origin]
        self.enemy_after = to_enemy[rows, self.target]
        self.captures = self.enemy_after == 0
        self.friends_after = (_STEPS_FROM == 1)[own.T].sum(axis=0, dtype=np.int8)[rows, self.target] - 1

        # Steps to each of two squares, as (2, moves).
        self.exits_before = STEPS[_EXITS].take(self.origin, axis=1)
        self.exits_after = STEPS[_EXITS].take(self.target, axis=1)
        self.corners_before = STEPS[_CORNERS].take(self.origin, axis=1)
        self.corners_after = STEPS[_CORNERS].take(self.target, axis=1)
        self.enemy_to_exits = to_enemy.T[_EXITS].take(rows, axis=1)
        self.enemy_to_corners = to_enemy.T[_CORNERS].take(rows, axis=1)
        self.own_to_corners = to_own.T[_CORNERS].take(rows, axis=1)


def _squares(parts: dict[str, Array], side: str) -> Array:
    """(games, 8): each ghost's square in its owner's frame."""
    row = parts[f"{side}_row"]
    column = parts[f"{side}_column"]
    return np.where(row > 0, 6 * row + column - 7, _OFF_BOARD)


def _ghost_on(squares: Array) -> Array:
    """(games, 37): the number of the ghost on each square, and 0 where there is none."""
    ghosts = np.zeros((len(squares), _OFF_BOARD + 1), np.int8)
    np.put_along_axis(ghosts, squares, np.arange(8), axis=1)
    return ghosts


class Feature(NamedTuple):
    """A property of a move, which a style has weights for. `docs/evaluation.md` puts each into words."""

    name: str
    holds: Callable[[Moves], Array | np.bool]
    usual: tuple[float, float] = (0, 0)  # the weights for reds and blues that random styles lie around
    spread: float = 1  # the scale of a mutation of its weights


def _nears_exit(moves: Moves) -> Array:
    return moves.exits_after.min(axis=0) < moves.exits_before.min(axis=0)


def _runs_free(moves: Moves) -> Array:
    """Whether the move nears an exit that no enemy can reach in time."""
    return ((moves.exits_after < moves.exits_before) & (moves.exits_after + 1 < moves.enemy_to_exits)).any(axis=0)


def _threatened_guard(moves: Moves) -> Array:
    """(2, moves): whether the mover is the nearest ghost to a corner that an enemy is about to win the race to."""
    nearest = moves.corners_before == moves.own_to_corners
    return nearest & (moves.enemy_to_corners <= np.minimum(moves.own_to_corners + 1, 4))


FEATURES = (
    Feature("move", lambda m: m.origin >= 0, spread=3),
    Feature("advance", lambda m: m.direction == FORWARD),
    Feature("retreat", lambda m: m.direction == BACK),
    Feature("left", lambda m: m.direction == LEFT),
    Feature("right", lambda m: m.direction == RIGHT),
    Feature("rush", _nears_exit, spread=1.5),
    Feature("finish", lambda m: _nears_exit(m) & (m.origin >= _ENEMY_HALF)),
    Feature("free run", _runs_free, (0, 8), 2),
    Feature("cross", lambda m: m.target >= _ENEMY_HALF),
    Feature("develop", lambda m: (m.origin < 6) & (m.target >= 6)),
    Feature("persist", lambda m: m.moved_last),
    Feature("wait", lambda m: m.moved_last & m.reverses),
    Feature("feint", lambda m: (m.enemy_before == 1) & (m.direction == BACK) & m.reverses & ~m.captures),
    Feature("hunt", lambda m: m.enemy_after < m.enemy_before),
    Feature("contact", lambda m: m.enemy_after == 1),
    Feature("flee", lambda m: (m.enemy_before == 1) & (m.enemy_after > 1)),
    Feature("escort", lambda m: m.friends_after > 0),
    Feature("capture", lambda m: m.captures, (2, 2), 3),
    Feature("take bold", lambda m: m.captures & m.victim_approached),
    Feature("take timid", lambda m: m.captures & m.victim_fled),
    Feature("gamble", lambda m: m.captures & (m.reds_taken == 3), (-6, -6), 3),
    Feature("intercept", lambda m: m.captures & (m.corners_after.min(axis=0) <= 1), (3, 3), 2),
    Feature("save", lambda m: m.captures & (m.corners_after.min(axis=0) == 0), (12, 12)),
    Feature("guard", lambda m: (m.corners_after.min(axis=0) <= 1) & (m.corners_before.min(axis=0) > 1)),
    Feature("cover", lambda m: (_threatened_guard(m) & (m.corners_after < m.corners_before)).any(axis=0), (1, 1)),
    Feature("desert", lambda m: (_threatened_guard(m) & (m.corners_after > m.corners_before)).any(axis=0), (-2, -2)),
)

# What the ghosts of one colour may be for, as additions to the usual weights. Random styles start from these.
ROLES: dict[str, dict[str, float]] = {
    "runner": {"rush": 3, "finish": 1, "persist": 0.5},
    "raider": {"rush": 2, "contact": 2, "capture": 3},
    "hunter": {"hunt": 2, "advance": 1, "capture": 4},
    "bait": {"advance": 1, "hunt": 1, "contact": 2, "capture": -4},
    "sneak": {"rush": 1.5, "contact": -3, "flee": 3},
    "keeper": {"move": -4, "capture": 7, "guard": 1},
    "hider": {"move": -4, "contact": -2, "flee": 7, "intercept": 4},
}

# The parts of a style's vector.
_PLANS = slice(0, 4 * len(FEATURES))
SET_UP = slice(_PLANS.stop, _PLANS.stop + len(HOME))  # a weight for a blue on each home square
PATIENCE = SET_UP.stop  # how late the plan changes
STYLE_SIZE = PATIENCE + 1

_USUAL = np.transpose([feature.usual for feature in FEATURES])
_ROLE_WEIGHTS = np.array([[role.get(feature.name, 0) for feature in FEATURES] for role in ROLES.values()])

# The gene of each entry of a style. A feature's four weights are inherited together, and so is the set-up.
_GENE = np.empty(STYLE_SIZE, np.int64)
_GENE[_PLANS] = np.tile(np.arange(len(FEATURES)), 4)
_GENE[SET_UP] = len(FEATURES)
_GENE[PATIENCE] = len(FEATURES) + 1


class Styles(Agent):
    """A population as one agent. Games 0 and 1 get the first style, 2 and 3 the second, and so on in a cycle."""

    def __init__(self, styles: Array) -> None:
        self.styles = np.atleast_2d(styles)

    @property
    def is_stateless(self) -> bool:
        return len(self.styles) == 1

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        numbers = np.zeros(len(observations), np.int64) if games is None else game_numbers(games, 2)
        return choose(self.styles[numbers // 2 % len(self.styles)], observations, action_masks, rng)


def features_of(moves: Moves) -> Array:
    """(moves, features) bool."""
    return np.array([feature.holds(moves) for feature in FEATURES]).T


def choose(styles: Array, observations: Array, action_masks: Array, rng: np.random.Generator) -> Array:
    """The action of each row's own style."""
    rows, actions = legal_pairs(action_masks)
    moves = Moves(observations, rows, actions)
    plan = moves.ghosts_gone >= captures_to_change_plan(styles)[rows]
    by_plan_and_colour = plans_of(styles).reshape(-1, len(FEATURES))
    weights = by_plan_and_colour.take(4 * rows + 2 * plan + moves.blue, axis=0)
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
    return 1 + (3 * abs(styles[..., PATIENCE])).astype(np.int64)


def describe(style: Array) -> list[str]:
    """Its favourite set-up, and the largest weights of each colour in each plan."""
    blue_ghosts = np.sort(np.argsort(-style[SET_UP])[:4])
    blues = ", ".join(name_square(HOME[ghost], 0) for ghost in blue_ghosts)
    sentences = [f"As player_0 it likes its blues on {blues}."]
    captures = captures_to_change_plan(style)
    phases = [f"Before capture {captures}", f"After capture {captures}"] if captures <= _MOST_CAPTURES else ["All game"]
    for when, plan in zip(phases, plans_of(style), strict=False):
        for colour, weights in zip(("reds", "blues"), plan, strict=True):
            largest = np.argsort(-abs(weights), kind="stable")[:_WEIGHTS_DESCRIBED]
            named = ", ".join(f"{FEATURES[feature].name} {weights[feature]:+.1f}" for feature in largest)
            sentences.append(f"{when}, its {colour}: {named}.")
    return sentences


def random_styles(count: int, rng: np.random.Generator) -> Array:
    """Each colour gets a random role, in half of the styles a new one for the second plan, and then noise."""
    roles = rng.integers(len(ROLES), size=(count, 2, 2))
    roles[:, 1] = np.where(rng.random((count, 1)) < 0.5, roles[:, 0], roles[:, 1])
    styles = np.zeros((count, STYLE_SIZE), np.float32)
    plans_of(styles)[:] = _USUAL + _ROLE_WEIGHTS[roles]
    styles[:, SET_UP] = rng.standard_normal((count, 1)) * (np.array(HOME) >= 6)  # blues in front, or behind
    styles[:, PATIENCE] = rng.standard_normal(count)
    return mutated(styles, 0.25, rng)


def mutated(styles: Array, share: float, rng: np.random.Generator) -> Array:
    """With noise on a `share` of the genes. Part of it is common to both plans, and part also to both colours."""
    count = len(styles)
    features = len(FEATURES)
    noise = rng.standard_normal((count, STYLE_SIZE))
    common = rng.standard_normal((count, 1, 1, features))
    by_colour = rng.standard_normal((count, 1, 2, features))
    spreads = [feature.spread for feature in FEATURES]
    plans_of(noise)[:] = (0.6 * common + 0.8 * by_colour + 0.5 * plans_of(noise)) * spreads
    return (styles + noise * _some_genes(count, share, rng)).astype(np.float32)


def crossed(parents: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` children, each of two random parents."""
    mothers, fathers = parents[rng.integers(len(parents), size=(2, count))]
    return np.where(_some_genes(count, 0.5, rng), mothers, fathers)


def _some_genes(count: int, share: float, rng: np.random.Generator) -> Array:
    """(count, STYLE_SIZE) bool: the weights of a random `share` of the genes."""
    return rng.random((count, _GENE.max() + 1))[:, _GENE] < share
