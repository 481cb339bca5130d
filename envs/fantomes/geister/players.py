"""Geister's scripted players."""

import numpy as np

from fantomes.actions import best_actions, legal_pairs
from fantomes.agents import Agent
from fantomes.geister import bitboards as bits
from fantomes.geister.observation import COLOURINGS, LAYOUT
from fantomes.geister.rules import FIRST_SET_UP, IS_ESCAPE, LEFT_EXIT, NUM_ACTIONS, ORIGIN, RIGHT_EXIT, STEPS, TARGET
from fantomes.layout import Array, pack_bits

_FAR = 12
_AT_ONCE = 1024  # games: so few that their moves' scores stay in the processor's cache
_GUARDED, _EXITS = (0, 5), (LEFT_EXIT, RIGHT_EXIT)
_TALLIES = np.arange(0, 16, 4)[:, None]  # where the four rows of the part `gone` start
# By enemy reds, then blues, already captured: what a capture is worth.
_APPETITE = np.array([[9, 10, 11, 12], [5, 5, 6, 8], [1, 0, 0, 2], [-30, -30, -30, -30]], np.float32)
# By corner and k, the board of the squares at most k steps from it.
_WITHIN = {corner: pack_bits(STEPS[corner] <= np.arange(_FAR)[:, None])[:, None] for corner in (*_GUARDED, *_EXITS)}
_ADVANCE = (TARGET // 6 - ORIGIN // 6).astype(np.float64)
_TO_EXIT = np.minimum(STEPS[LEFT_EXIT], STEPS[RIGHT_EXIT])
_NEARER = _TO_EXIT[TARGET] < _TO_EXIT[ORIGIN]  # by action
# One set-up has four reds in front and 16 have three. At these odds, the ghost after three reds is an even guess.
_BLUFF_ODDS = np.array([0.2, 0.8 / 16, 0, 0, 0])[COLOURINGS[:, 4:].sum(axis=1)]


def _worth_of_running(corner: int) -> Array:
    """By the steps from an exit to the nearest enemy, and by action. A red ghost runs as if an enemy stood on it."""
    steps, gain = STEPS[corner, TARGET], STEPS[corner, ORIGIN] - STEPS[corner, TARGET]
    free_run = (gain > 0) & (steps + 1 < np.arange(_FAR + 1)[:, None])
    return free_run * (60 - 4 * steps) + gain * (steps < 6) * 1.6


def _cost_of_straying(corner: int) -> Array:
    """By the steps from its own corner to the nearest enemy and to the nearest guard, and by action."""
    danger, guard = np.indices((_FAR + 1, _FAR + 1, 1), np.int8)[:2]
    before, after = STEPS[corner, ORIGIN], STEPS[corner, TARGET]
    guard_after = np.where(before == guard, after, np.minimum(guard, after))
    return (danger < 5) * np.maximum(guard_after + 1 - danger, 0) * (14 - 2 * danger)


_RUNNING = {corner: _worth_of_running(corner) for corner in _EXITS}
_STRAYING = {corner: _cost_of_straying(corner) for corner in _GUARDED}


class Heuristic(Agent):
    """A club player: runs for a free exit, guards its own, shelters its blues and is wary of a fourth red."""

    spec_name = "heuristic"

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        luck, best = rng.random((2, np.count_nonzero(action_masks)), np.float32), np.zeros(len(observations), np.int64)
        for start in range(0, len(best), _AT_ONCE):
            some = slice(start, start + _AT_ONCE)
            rows, actions = legal_pairs(action_masks[some])
            (for_moves, for_set_ups), luck = luck[:, : len(rows)], luck[:, len(rows) :]
            score = _add_merits(for_moves * 0.8, observations[some], rows, actions)
            np.copyto(score, for_set_ups, where=actions >= FIRST_SET_UP)
            best[some] = best_actions(rows, actions, score, action_masks[some].shape)
        return best


def _add_merits(score: Array, observations: Array, rows: Array, actions: Array) -> Array:
    blues, reds, enemies, gone = LAYOUT.words(observations, "own_blue", "own_red", "enemy", "gone")
    blues_lost, _, blues_taken, reds_taken = np.bitwise_count((gone >> _TALLIES) & 0b111)
    origin, target = ORIGIN.take(actions), TARGET.take(actions)
    blue, captures = (blues.take(rows) >> origin) & 1, np.flatnonzero((enemies.take(rows) >> target) & 1 == 1)
    contact = bits.neighbours(enemies.view(np.uint64)).view(np.int64).take(rows)
    exposure = ((contact >> target) & 1) - ((contact >> origin) & 1)

    impatience = np.minimum(observations[:, LAYOUT.slices["own_moves"]].sum(axis=1) / 25, 1.5)  # as the game drags on
    tastes = np.empty((2, len(gone), 2))  # for advancing and for contact, by game, for a red ghost and for a blue one
    tastes[0, :, 0], tastes[0, :, 1] = 1.4, 0.2 + 0.8 * impatience
    tastes[1, :, 0], tastes[1, :, 1] = 3, -5 - 1.5 * blues_lost
    for_advancing, for_contact = tastes.reshape(2, -1).take(2 * rows + blue, axis=1)
    score += _ADVANCE.take(actions) * for_advancing
    score += exposure * for_contact
    capturing, victim = rows[captures], target[captures]
    score[captures] += _APPETITE[reds_taken[capturing], blues_taken[capturing]]
    for corner in _EXITS:
        score += _RUNNING[corner].take((_nearest(enemies, corner) * NUM_ACTIONS).take(rows) * blue + actions)
    for corner in _GUARDED:
        danger, guard = _nearest(enemies, corner), _nearest(blues | reds, corner)
        score -= _STRAYING[corner].take(((danger * (_FAR + 1) + guard) * NUM_ACTIONS).take(rows) + actions)
        in_time = (STEPS[corner, victim] == danger[capturing]) & (danger < guard)[capturing]
        score[captures] += (victim == corner) * 200 + in_time * 20
    score[IS_ESCAPE.take(actions)] += 1000
    return score


def _nearest(ghosts: Array, corner: int) -> Array:
    """The steps from `corner` to the nearest of each game's ghosts: the number of empty rings around it."""
    return ((ghosts & _WITHIN[corner]) == 0).sum(axis=0)


def _duties(parts: dict[str, Array], rows: Array, actions: Array) -> Array:
    """A score for each move: leave if you can, capture on your own corners, and spare what may be the last red."""
    captures = parts["enemy"].reshape(-1, 36)[rows, TARGET[actions]]
    worth = 30 * np.isin(TARGET[actions], _GUARDED) - 9 * parts["gone"][rows, 3, 2]
    return captures * worth + 100 * IS_ESCAPE[actions]


class Runner(Agent):
    """Rushes one ghost after another at the exits. Which are blue cannot be told from their way there."""

    spec_name = "runner"

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        parts, (rows, actions) = LAYOUT.unpack(observations), legal_pairs(action_masks)
        score = _NEARER[actions] * (3 + 0.8 * (ORIGIN[actions] // 6)) + _duties(parts, rows, actions)
        score = score * (actions < FIRST_SET_UP) + 1.5 * rng.random(len(rows))
        return best_actions(rows, actions, score, action_masks.shape)


class Bluffer(Agent):
    """Sends a front row of reds at the exits, to be captured. Mostly one blue hides among them."""

    spec_name = "bluffer"

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        parts, (rows, actions) = LAYOUT.unpack(observations), legal_pairs(action_masks)
        origin, target = ORIGIN[actions], TARGET[actions]
        front_row = 6 * parts["own_row"][:, 4:] + parts["own_column"][:, 4:] - 7
        in_party = (front_row[rows] == origin[:, None]).any(axis=1)
        guarding = ~in_party * (np.isin(target, _GUARDED) * 4 - np.isin(origin, _GUARDED) * 4)
        score = _NEARER[actions] * (1 + in_party * (2.5 + 0.2 * (origin // 6))) + guarding
        score += _duties(parts, rows, actions)
        set_ups = FIRST_SET_UP + rng.choice(len(_BLUFF_ODDS), len(observations), p=_BLUFF_ODDS)
        moves = best_actions(rows, actions, score + 1.5 * rng.random(len(rows)), action_masks.shape)
        return np.where(moves < FIRST_SET_UP, moves, set_ups)
