"""Geister's scripted players. Each scores every legal move, mostly from tables, and plays the best."""

from functools import cache
from typing import Any

import numpy as np

from fantomes.agents import Agent
from fantomes.geister.bitboards import ARRAY_BITS, INTEGER_BITS, MAX_COUNT, PLACE_OFFSET, board_of
from fantomes.geister.observation import COLOURINGS, LAYOUT
from fantomes.geister.rules import FIRST_SET_UP, IS_ESCAPE, LEFT_EXIT, NUM_ACTIONS, ORIGIN, RIGHT_EXIT, STEPS, TARGET
from fantomes.layout import Array, pack_bits
from fantomes.legal_moves import LegalMoves, legal_moves
from fantomes.words import INTEGERS, Word, Words

_FAR = 12  # the steps from a corner to the nearest ghost, if there is none
_GAMES_AT_ONCE = 2048  # few enough that their moves' scores stay in the processor's cache
_EXITS = (LEFT_EXIT, RIGHT_EXIT)
_GUARDED = (0, 5)  # the enemy's exits
_BLUE_COLUMNS = np.array(NUM_ACTIONS)  # where they start in a table from `_by_colour`
_EXIT_BOARD = board_of(_EXITS)


def _by_colour(red: Any, blue: Any) -> Array:
    """A table whose columns are the actions of a red ghost, and then those of a blue one."""
    return np.concatenate(np.broadcast_arrays(red, blue), axis=-1)


def _worth_of_advancing() -> Array:
    """By the moves made so far, and by colour and action. A blue ghost grows bolder as the game drags on."""
    impatience = np.minimum(np.arange(8 * MAX_COUNT + 1)[:, None] / 25, 1.5)
    rows_gained = TARGET // 6 - ORIGIN // 6
    return _by_colour(rows_gained * 1.4, rows_gained * (0.2 + 0.8 * impatience))


def _worth_of_running(corner: int) -> Array:
    """By the steps from an exit to the nearest enemy, and by colour and action. Only a blue has a free run."""
    steps = STEPS[corner, TARGET]
    gain = STEPS[corner, ORIGIN] - steps
    free_run = (gain > 0) & (steps + 1 < np.arange(_FAR + 1)[:, None])
    approach = gain * (steps < 6) * 1.6
    return _by_colour(approach, free_run * (60 - 4 * steps) + approach)


# The lines of the next two tables: the steps from a guarded corner to the nearest enemy, and to the nearest own ghost.
_DANGER, _GUARD = np.divmod(np.arange((_FAR + 1) ** 2)[:, None], _FAR + 1)


def _cost_of_straying(corner: int) -> Array:
    """By action: the cost of leaving an enemy nearer to the corner than any guard."""
    before = STEPS[corner, ORIGIN]
    after = STEPS[corner, TARGET]
    guard_after = np.where(before == _GUARD, after, np.minimum(_GUARD, after))
    cost = (_DANGER < 5) * np.maximum(guard_after + 1 - _DANGER, 0) * (14 - 2 * _DANGER)
    # In int8, the cost wraps around for a guard nine steps from an enemy on the corner. Seeded games depend on that.
    return cost.astype(np.int8).astype(np.float32)


def _worth_of_stopping(corner: int) -> Array:
    """By action, if it is a capture: the worth of taking an enemy that is on the corner, or would get there first."""
    in_time = (STEPS[corner, TARGET] == _DANGER) & (_DANGER < _GUARD)
    return ((corner == TARGET) * 200 + in_time * 20).astype(np.float32)


_ADVANCING = _worth_of_advancing()
_RUNNING = [_worth_of_running(corner) for corner in _EXITS]
_STRAYING = [_cost_of_straying(corner) for corner in _GUARDED]
_STOPPING = [_worth_of_stopping(corner) for corner in _GUARDED]
# By own blues lost, and by colour: the worth of standing next to an enemy.
_CONTACT = np.array([[3, -5 - 1.5 * blues_lost] for blues_lost in range(4)])
# By enemy reds, then blues, already captured: the worth of a capture.
_APPETITE = np.array([[9, 10, 11, 12], [5, 5, 6, 8], [1, 0, 0, 2], [-30, -30, -30, -30]], np.float32)


@cache
def _reach_tables(words: Words) -> list[Any]:
    """For each third of the board, by its ghosts: 12 bits for each corner. Bit k is set if one is within k steps."""
    within = STEPS[[*_EXITS, *_GUARDED]].T[..., None] <= np.arange(_FAR)
    tables = []
    for squares in pack_bits(within.reshape(36, -1)).reshape(3, 12):
        table = np.zeros(1, np.int64)
        for reach in squares:  # each square doubles the table: first without a ghost there, then with one
            table = np.concatenate([table, table | reach])
        tables.append(words.table(table))
    return tables


def steps_to_corners(words: Words, ghosts: Word) -> list[Word]:
    """From the two exits, then the two guarded corners, to the nearest of `ghosts`."""
    near, middle, far = _reach_tables(words)
    out_of_reach = ~(near[ghosts & 0xFFF] | middle[ghosts >> 12 & 0xFFF] | far[ghosts >> 24])
    count = words.count_bits
    return [
        count(out_of_reach & 0xFFF),
        count(out_of_reach >> 12 & 0xFFF),
        count(out_of_reach >> 24 & 0xFFF),
        count(out_of_reach >> 36 & 0xFFF),
    ]


def _neighbours(words: Words, board: Word) -> Word:
    if words is INTEGERS:
        return INTEGER_BITS.neighbours(board)
    return ARRAY_BITS.neighbours(board.view(np.uint64)).view(np.int64)


class Heuristic(Agent):
    """A club player: runs for a free exit, guards its own, shelters its blues and is wary of a fourth red."""

    spec_name = "heuristic"

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        luck = rng.random((2, np.count_nonzero(action_masks)), np.float32)
        if len(observations) <= _GAMES_AT_ONCE:
            moves = legal_moves(LAYOUT, observations, action_masks)
            return moves.best(_scores(moves, luck))
        best = []
        for start in range(0, len(observations), _GAMES_AT_ONCE):
            some = slice(start, start + _GAMES_AT_ONCE)
            moves = legal_moves(LAYOUT, observations[some], action_masks[some])
            own_luck, luck = np.split(luck, [len(moves.actions)], axis=1)
            best.append(moves.best(_scores(moves, own_luck)))
        return np.concatenate(best)


def _scores(moves: LegalMoves, luck: Array) -> Array:
    """The heuristic's. They are float32, so adding the terms in another order would change some seeded games."""
    words = moves.words
    actions = moves.actions
    blues, reds, enemies, gone = moves.flags("own_blue", "own_red", "enemy", "gone")
    own = blues | reds
    origin = ORIGIN.take(actions)
    target = TARGET.take(actions)
    is_blue = moves.has_bit(blues, origin)
    coloured_actions = is_blue * _BLUE_COLUMNS + actions
    scores = luck[0] * 0.8

    scores += moves.look_up(_ADVANCING, moves.total("own_moves"), coloured_actions)

    beside_enemy = _neighbours(words, enemies)
    exposure = moves.has_bit(beside_enemy, target) - moves.has_bit(beside_enemy, origin)
    scores += exposure * moves.look_up(_CONTACT, words.count_bits(gone & 0b111), is_blue)

    can_capture = words.anywhere(beside_enemy & own)
    if can_capture:
        capturing = moves.has_bit(enemies, target).astype(bool).nonzero()[0]
        captures = moves.select(capturing)
        appetite = _APPETITE[words.count_bits(gone >> 12 & 0b111), words.count_bits(gone >> 8 & 0b111)]
        scores[capturing] += captures.per_move(appetite)

    enemy_steps = steps_to_corners(words, enemies)
    for running, steps in zip(_RUNNING, enemy_steps[:2], strict=True):
        scores += moves.look_up(running, steps, coloured_actions)

    own_steps = steps_to_corners(words, own)
    for straying, stopping, danger, guard in zip(_STRAYING, _STOPPING, enemy_steps[2:], own_steps[2:], strict=True):
        line = danger * (_FAR + 1) + guard
        if words.anywhere(danger < 5):
            scores -= moves.look_up(straying, line, actions)
        if can_capture:
            scores[capturing] += captures.look_up(stopping, line, captures.actions)

    if words.anywhere(blues & _EXIT_BOARD):
        scores[IS_ESCAPE.take(actions)] += 1000
    if words.anywhere(own == 0):
        np.copyto(scores, luck[1], where=actions >= FIRST_SET_UP)
    return scores


_TO_EXIT = np.minimum(STEPS[LEFT_EXIT], STEPS[RIGHT_EXIT])
# By action.
_NEARER = _TO_EXIT[TARGET] < _TO_EXIT[ORIGIN]
_TO_GUARDED = np.isin(TARGET, _GUARDED)
_GUARDING = 4 * _TO_GUARDED - 4 * np.isin(ORIGIN, _GUARDED)
_RUSHING = _NEARER * (3 + 0.8 * (ORIGIN // 6))
_RAIDING = _NEARER * (1 + (2.5 + 0.2 * (ORIGIN // 6)))
# One set-up has four reds in front and 16 have three. At these odds, the ghost after three reds is an even guess.
_BLUFF_ODDS = np.array([0.2, 0.8 / 16, 0, 0, 0])[COLOURINGS[:, 4:].sum(axis=1)]


def _duties(moves: LegalMoves) -> Array:
    """A score for each move: leave if you can, capture on your own corners, and spare what may be the last red."""
    actions = moves.actions
    enemies, gone = moves.flags("enemy", "gone")
    three_reds_taken = gone >> 14 & 1
    worth = 30 * _TO_GUARDED[actions] - 9 * moves.per_move(three_reds_taken)
    return moves.has_bit(enemies, TARGET[actions]) * worth + 100 * IS_ESCAPE[actions]


class Runner(Agent):
    """Rushes one ghost after another at the exits. Which are blue cannot be told from their way there."""

    spec_name = "runner"

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        moves = legal_moves(LAYOUT, observations, action_masks)
        scores = (_RUSHING[moves.actions] + _duties(moves)) * (moves.actions < FIRST_SET_UP)
        return moves.best(scores + 1.5 * rng.random(len(scores)))


class Bluffer(Agent):
    """Sends a front row of reds at the exits, to be captured. Mostly one blue hides among them."""

    spec_name = "bluffer"

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        moves = legal_moves(LAYOUT, observations, action_masks)
        actions = moves.actions
        rows = observations[:, LAYOUT.slices["own_row"]]
        columns = observations[:, LAYOUT.slices["own_column"]]
        raiders = 6 * rows[:, 4:] + columns[:, 4:] - PLACE_OFFSET  # the squares of the ghosts that began in front
        is_raider = (raiders[moves.rows] == ORIGIN[actions, None]).any(axis=1)
        scores = np.where(is_raider, _RAIDING[actions], _NEARER[actions] + _GUARDING[actions]) + _duties(moves)
        set_ups = FIRST_SET_UP + rng.choice(len(_BLUFF_ODDS), len(observations), p=_BLUFF_ODDS)
        best = moves.best(scores + 1.5 * rng.random(len(scores)))
        return np.where(best < FIRST_SET_UP, best, set_ups)
