"""The rules of Geister over a batch of games. The numbers in the docstrings are those of docs/geister.md."""

import numpy as np

from fantomes.game import MOVE_LIMIT, NOBODY, undecided
from fantomes.geister import bitboards as bits
from fantomes.geister import effects
from fantomes.geister.bitboards import BOARD, ZERO, board_of
from fantomes.geister.history import record_move
from fantomes.geister.state import (
    BLUE,
    BLUES,
    BLUES_CAPTURED,
    COLUMN,
    ENEMIES,
    ESCAPE,
    ESCAPES,
    FIRST_SET_UP,
    GHOSTS,
    HOME,
    LEFT_EXIT,
    NUM_ACTIONS,
    REDS_CAPTURED,
    RIGHT_EXIT,
    ROW,
    GeisterStates,
)
from fantomes.layout import Array

_IS_ESCAPE = np.isin(np.arange(NUM_ACTIONS), ESCAPES)
_IS_SET_UP = np.arange(NUM_ACTIONS) >= FIRST_SET_UP
_SET_UP_ACTIONS = np.frombuffer(board_of(range(FIRST_SET_UP, NUM_ACTIONS)).to_bytes(32, "little"), np.uint64)[:, None]
_ENEMY_HOME = board_of(35 - square for square in HOME)
_LEFT_EXIT, _RIGHT_EXIT = bits.word(1 << LEFT_EXIT), bits.word(1 << RIGHT_EXIT)
_ENDING_BY_WAY = np.array([ESCAPE, BLUES_CAPTURED, REDS_CAPTURED, MOVE_LIMIT])
_WINNER_BY_WAY = np.array([[0, 1], [0, 1], [1, 0], [NOBODY, NOBODY]])  # and by who moved
_ONE_PLY, _OTHER = np.array(1, np.int16), np.array(1, np.int8)


def legal(states: GeisterStates) -> Array:
    """A ghost may step to any square without a ghost of its own (2); a blue one may leave by a far corner (4)."""
    ghosts, blues = states.mover[GHOSTS], states.mover[BLUES]
    forward, right, back, left = bits.approach(ghosts ^ BOARD)
    right, left = right | (blues & _RIGHT_EXIT), left | (blues & _LEFT_EXIT)
    actions = bits.end_to_end(ghosts & forward, ghosts & right, ghosts & back, ghosts & left)
    if np.count_nonzero(ghosts) < len(ghosts):  # a side with no ghosts has yet to set up (1)
        actions[:, (ghosts == ZERO).nonzero()[0]] = _SET_UP_ACTIONS
    return actions


def step(states: GeisterStates, actions: Array, max_plies: int) -> GeisterStates:
    us, them, effect = states.mover.copy(), states.waiter.copy(), effects.EFFECTS.take(actions, axis=1)
    _move(us, effect)
    _capture(us, them, effect)
    _set_up(us, them, actions)
    ply = states.ply + _ONE_PLY
    ending, winner = _result(them, actions, states.player, ply >= max_plies)
    return GeisterStates(states.player ^ _OTHER, ending, winner, ply, mover=them, waiter=us)


def _set_up(us: Array, them: Array, actions: Array) -> None:
    """1. Each player arranges four blues and four reds on the home squares."""
    games = _IS_SET_UP.take(actions).nonzero()[0]
    if len(games):
        enemies = us[ENEMIES, games]
        us[: COLUMN + 1, games] = effects.SET_UP_SIDES[:, actions[games] - FIRST_SET_UP]
        us[ENEMIES, games], them[ENEMIES, games] = enemies, _ENEMY_HOME


def _move(us: Array, effect: Array) -> None:
    """2 and 4. One ghost goes one square, or off the board."""
    places, path = effects.places_of(us), effect[effects.PATH]
    ghost = bits.lanes_equal(places, effect[effects.ORIGIN_PLACE])
    record_move(us, ghost, places, effect[effects.TARGET], effect[effects.NEW_HEADING])
    us[GHOSTS] = us[GHOSTS] ^ path
    us[BLUES] = us[BLUES] ^ path * bits.any_bit(us[BLUE] & ghost)
    us[ROW : COLUMN + 1] += ghost * effect[effects.ROW_STEP : effects.COLUMN_STEP + 1]


def _capture(us: Array, them: Array, effect: Array) -> None:
    """3. The enemy sees the move, and loses any ghost on the square that it reaches."""
    their_path = effect[effects.THEIR_PATH]
    them[ENEMIES] = them[ENEMIES] ^ their_path
    if np.count_nonzero(them[GHOSTS] & their_path):
        victim = bits.lanes_equal(effects.places_of(them), effect[effects.VICTIM_PLACE])
        us[ENEMIES] = us[ENEMIES] & ~effect[effects.PATH]
        them[GHOSTS : BLUES + 1] &= ~their_path
        them[ROW : COLUMN + 1] &= bits.all_but(victim)


def _result(them: Array, actions: Array, mover: Array, out_of_time: Array) -> tuple[Array, Array]:
    """5. The mover wins by leaving or by taking the last blue, and loses by taking the last red. Or time is up."""
    ending, winner = undecided(len(actions))
    escaped, no_blue, no_red = _IS_ESCAPE.take(actions), them[BLUES] == ZERO, them[BLUES] == them[GHOSTS]
    over = (escaped | (no_blue ^ no_red) | out_of_time).nonzero()[0]  # before its set-up a side has neither colour
    if len(over):
        way = np.array([escaped[over], no_blue[over], no_red[over], out_of_time[over]]).argmax(axis=0)
        ending[over], winner[over] = _ENDING_BY_WAY[way], _WINNER_BY_WAY[way, mover[over]]
    return ending, winner
