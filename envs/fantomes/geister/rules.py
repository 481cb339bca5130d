"""The rules of Geister over a batch of games, and the public history that each move leaves."""

import numpy as np

from fantomes.game import MOVE_LIMIT, NOBODY
from fantomes.geister import bitboards as bits
from fantomes.geister.bitboards import BOARD, EVERY_LANE, FULL_LANE, ONE, SIX, board_of, word
from fantomes.geister.state import (
    BLUE,
    BLUES,
    BLUES_CAPTURED,
    COLUMN,
    DIRECTIONS,
    ENEMIES,
    ESCAPE,
    ESCAPES,
    FIRST_SET_UP,
    GHOSTS,
    HEADING,
    HOME,
    LEFT_EXIT,
    LINGERS,
    MAX_COUNT,
    MOVES,
    NUM_ACTIONS,
    RECENT,
    REDS_CAPTURED,
    RIGHT_EXIT,
    ROW,
    SET_UPS,
    GeisterStates,
    destination,
)
from fantomes.layout import Array

# A ghost's place is 6 * ROW + COLUMN: its square plus 7, or 0 off the board. No ghost is ever on NO_PLACE.
PLACE_OFFSET, NO_PLACE = 7, 63


def _effects(action: int) -> list[int]:
    """What `step` needs to know of an action. A set-up, or a step off the board that is no escape, moves nothing."""
    target = destination(action) if action < FIRST_SET_UP else None
    if target is None and action not in ESCAPES:
        return [0, 0, 0, NO_PLACE * EVERY_LANE, NO_PLACE * EVERY_LANE, 0, 0, 0]
    direction, origin = divmod(action, 36)
    path = [origin] if target is None else [origin, target]
    rows, columns = (-6, -1 - origin % 6) if target is None else list(DIRECTIONS.values())[direction]
    victim_place = NO_PLACE if target is None else 35 - target + PLACE_OFFSET
    return [
        board_of(path),
        board_of(path[1:]),
        board_of(35 - square for square in path),
        (origin + PLACE_OFFSET) * EVERY_LANE,
        victim_place * EVERY_LANE,
        rows % 2**64,  # sums wrap around, so this subtracts when `rows` is negative
        columns % 2**64,
        direction + 1,
    ]


_PATH, _TARGET, _THEIR_PATH, _PLACE, _VICTIM_PLACE, _ROWS, _COLUMNS, _HEADING = range(8)
_EFFECTS = np.array([_effects(action) for action in range(NUM_ACTIONS)], np.uint64).T.copy()
_IS_ESCAPE = np.isin(np.arange(NUM_ACTIONS), ESCAPES)
_IS_SET_UP = np.arange(NUM_ACTIONS) >= FIRST_SET_UP
_ENDING_BY_WAY = np.array([ESCAPE, BLUES_CAPTURED, REDS_CAPTURED, MOVE_LIMIT])
_WINNER_BY_WAY = np.array([[0, 1], [0, 1], [1, 0], [NOBODY, NOBODY]])  # and by who moved
_SET_UP_SIDES = np.zeros((COLUMN + 1, len(SET_UPS)), np.uint64)
_SET_UP_SIDES[GHOSTS] = board_of(HOME)
_SET_UP_SIDES[BLUES] = [board_of(blues) for blues in SET_UPS]
_SET_UP_SIDES[BLUE] = bits.to_lanes(np.array([np.isin(HOME, blues) for blues in SET_UPS]))
_SET_UP_SIDES[ROW], _SET_UP_SIDES[COLUMN] = bits.to_lanes(np.array(np.divmod(HOME, 6)) + 1)[:, None]
_SET_UP_ACTIONS = np.frombuffer(board_of(range(FIRST_SET_UP, NUM_ACTIONS)).to_bytes(32, "little"), np.uint64)[:, None]
_ENEMY_HOME = board_of(35 - square for square in HOME)
_EXIT_BY_DIRECTION = np.array([[0], [1 << RIGHT_EXIT], [0], [1 << LEFT_EXIT]], np.uint64)
_EXITS = word(board_of([LEFT_EXIT, RIGHT_EXIT]))
_ZERO, _TWO, _OFFSET, _LOW_TWO_BITS = map(word, (0, 2, PLACE_OFFSET, 3 * EVERY_LANE))
_8, _20, _28, _36, _44 = map(word, (8, 20, 28, 36, 44))
_MAX_COUNT, _ONE_PLY, _OTHER = np.array(MAX_COUNT, np.uint8), np.array(1, np.int16), np.array(1, np.int8)


def legal(states: GeisterStates) -> Array:
    """A ghost may step to any square without a ghost of its own; a blue one may leave by a far corner."""
    ghosts, blues = states.mover[GHOSTS], states.mover[BLUES]
    moves = (ghosts & bits.approach(ghosts ^ BOARD)) | (blues & _EXIT_BY_DIRECTION)
    forward, right, back, left = moves[0], moves[1], moves[2], moves[3]
    words = np.zeros((4, len(ghosts)), np.uint64)
    words[0] = forward | (right << _36)  # four boards of 36 bits, end to end across words of 64
    words[1] = (right >> _28) | (back << _8) | (left << _44)
    words[2] = left >> _20
    if np.count_nonzero(ghosts) < len(ghosts):  # a side with no ghosts has yet to set up
        words[:, ghosts == _ZERO] = _SET_UP_ACTIONS
    return words


def step(states: GeisterStates, actions: Array, max_plies: int) -> GeisterStates:
    effects = _EFFECTS.take(actions, axis=1)
    us, them = states.mover.copy(), states.waiter.copy()
    places = us[ROW] * SIX + us[COLUMN]
    ghost = bits.lanes_equal(places, effects[_PLACE])
    _record(us, ghost, places, effects[_TARGET], effects[_HEADING])

    path, their_path = effects[_PATH], effects[_THEIR_PATH]
    us[GHOSTS] = us[GHOSTS] ^ path
    us[BLUES] = us[BLUES] ^ path * _any(us[BLUE] & ghost)
    us[ENEMIES] = us[ENEMIES] & ~path
    us[ROW : COLUMN + 1] += ghost * effects[_ROWS : _COLUMNS + 1]
    them[ENEMIES] = them[ENEMIES] ^ their_path
    if np.count_nonzero(them[GHOSTS] & their_path):  # a capture
        victim = bits.lanes_equal(them[ROW] * SIX + them[COLUMN], effects[_VICTIM_PLACE])
        them[GHOSTS : BLUES + 1] &= ~their_path
        them[ROW : COLUMN + 1] &= ~(victim * FULL_LANE)

    setting_up = _IS_SET_UP.take(actions).nonzero()[0]
    if len(setting_up):
        us[: COLUMN + 1, setting_up] = _SET_UP_SIDES[:, actions[setting_up] - FIRST_SET_UP]
        us[ENEMIES, setting_up] = states.mover[ENEMIES, setting_up]
        them[ENEMIES, setting_up] = _ENEMY_HOME

    count, ply, opponent = len(actions), states.ply + _ONE_PLY, states.player ^ _OTHER
    ending, winner = np.zeros(count, np.int8), np.full(count, NOBODY, np.int8)
    escaped, no_blue, no_red = _IS_ESCAPE.take(actions), them[BLUES] == _ZERO, them[BLUES] == them[GHOSTS]
    over = (escaped | (no_blue ^ no_red) | (ply >= max_plies)).nonzero()[0]  # before its set-up a side has neither
    if len(over):
        way = np.array([escaped[over], no_blue[over], no_red[over], np.ones(len(over), bool)]).argmax(axis=0)
        ending[over], winner[over] = _ENDING_BY_WAY[way], _WINNER_BY_WAY[way, states.player[over]]
    return GeisterStates(opponent, ending, winner, ply, mover=them, waiter=us)


def _any(board: Array) -> Array:
    """1 where any bit is set, else 0."""
    ones: Array = np.minimum(board, ONE)
    return ones


def _record(us: Array, ghost: Array, places: Array, target: Array, heading: Array) -> None:
    """Add a move to the history of the mover's ghosts, from the position before it. Colours play no part."""
    beside_enemy = bits.neighbours(us[ENEMIES])
    in_contact = bits.lanes_on(beside_enemy << _OFFSET, places)
    approached, captured = ghost * _any(beside_enemy & target), ghost * _any(us[ENEMIES] & target)
    moved_from_contact = in_contact & ghost
    fled, stood = moved_from_contact & ~(approached | captured), in_contact ^ moved_from_contact
    us[MOVES:LINGERS] += (ghost, approached, fled, stood, captured)
    if np.count_nonzero(on_exit := us[GHOSTS] & _EXITS):
        rows = ((on_exit != _ZERO) & (target != _ZERO)).nonzero()[0]
        us[LINGERS, rows] += bits.lanes_on(_EXITS << _OFFSET, places[rows])
    counts = us[MOVES:].view(np.uint8)
    counts -= (counts > _MAX_COUNT).view(np.uint8)
    us[RECENT] = ((us[RECENT] >> ONE) & _LOW_TWO_BITS) | (ghost << _TWO)
    us[HEADING] = (us[HEADING] & ~(ghost * FULL_LANE)) | (ghost * heading)
