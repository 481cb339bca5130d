"""The rules of Geister over a batch of games, and the public history that each move leaves."""

import numpy as np

from fantomes.game import MOVE_LIMIT, NOBODY
from fantomes.geister import bitboards as bits
from fantomes.geister.bitboards import BOARD, EVERY_LANE, FULL_LANE, ONE, SIX, board_of, word
from fantomes.geister.state import (
    APPROACHES,
    BLUE,
    BLUES,
    BLUES_CAPTURED,
    CAPTURES,
    COLUMN,
    DIRECTIONS,
    ENEMIES,
    ESCAPE,
    ESCAPES,
    FIRST_SET_UP,
    FLIGHTS,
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
    STANDS,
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
        1 << origin,
        board_of(path[1:]),
        board_of(35 - square for square in path),
        (origin + PLACE_OFFSET) * EVERY_LANE,
        victim_place * EVERY_LANE,
        rows % 2**64,  # sums wrap around, so this subtracts when `rows` is negative
        columns % 2**64,
        direction + 1,
    ]


_EFFECTS = np.array([_effects(action) for action in range(NUM_ACTIONS)], np.uint64).T.copy()
_IS_ESCAPE = np.isin(np.arange(NUM_ACTIONS), ESCAPES)
_SET_UP_SIDES = np.zeros((COLUMN + 1, len(SET_UPS)), np.uint64)
_SET_UP_SIDES[GHOSTS] = board_of(HOME)
_SET_UP_SIDES[BLUES] = [board_of(blues) for blues in SET_UPS]
_SET_UP_SIDES[BLUE] = bits.to_lanes(np.array([np.isin(HOME, blues) for blues in SET_UPS]))
_SET_UP_SIDES[ROW], _SET_UP_SIDES[COLUMN] = bits.to_lanes(np.array(np.divmod(HOME, 6)) + 1)[:, None]
_SET_UP_ACTIONS = np.frombuffer(board_of(range(FIRST_SET_UP, NUM_ACTIONS)).to_bytes(32, "little"), np.uint64)[:, None]
_ENEMY_HOME = board_of(35 - square for square in HOME)
_LEFT_EXIT, _RIGHT_EXIT = word(1 << LEFT_EXIT), word(1 << RIGHT_EXIT)
_EXIT_PLACES = word(board_of([LEFT_EXIT + PLACE_OFFSET, RIGHT_EXIT + PLACE_OFFSET]))
_ZERO, _TWO, _OFFSET, _LOW_TWO_BITS = map(word, (0, 2, PLACE_OFFSET, 3 * EVERY_LANE))
_8, _20, _28, _36, _44 = map(word, (8, 20, 28, 36, 44))


def legal(states: GeisterStates) -> Array:
    """A ghost may step to any square without a ghost of its own; a blue one may leave by a far corner."""
    ghosts, blues = states.mover[GHOSTS], states.mover[BLUES]
    free = ghosts ^ BOARD
    forward = ghosts & bits.back(free)
    right = (ghosts & bits.left(free)) | (blues & _RIGHT_EXIT)
    back = ghosts & (free << SIX)
    left = (ghosts & bits.right(free)) | (blues & _LEFT_EXIT)
    words = _SET_UP_ACTIONS * (states.ply < 0)
    words[0] = forward | (right << _36)  # four boards of 36 bits, end to end across words of 64
    words[1] = (right >> _28) | (back << _8) | (left << _44)
    words[2] |= left >> _20
    return words


def step(states: GeisterStates, actions: Array, max_plies: int) -> GeisterStates:
    origin, target, their_path, place, victim_place, rows, columns, heading = _EFFECTS.take(actions, axis=1)
    us, them = states.mover.copy(), states.waiter.copy()
    ours, theirs = list(us), list(them)  # views of the rows: `ours[k] ^= x` works in place, with no copy back
    places = ours[ROW] * SIX + ours[COLUMN]
    ghost = bits.lanes_equal(places, place)
    victim = bits.lanes_equal(theirs[ROW] * SIX + theirs[COLUMN], victim_place)
    captured = victim != _ZERO
    _record(ours, ghost, places, target, captured, heading)
    counts = us[MOVES:].view(np.uint8)
    counts -= counts > MAX_COUNT

    path = origin | target
    ours[GHOSTS] ^= path
    ours[BLUES] ^= path * ((ours[BLUES] & origin) != _ZERO)
    ours[ENEMIES] &= ~target
    ours[ROW] += ghost * rows
    ours[COLUMN] += ghost * columns
    them[:ENEMIES] &= ~their_path
    theirs[ENEMIES] ^= their_path
    them[ROW : COLUMN + 1] &= ~(victim * FULL_LANE)

    setting_up = (actions >= FIRST_SET_UP).nonzero()[0]
    if len(setting_up):
        us[: COLUMN + 1, setting_up] = _SET_UP_SIDES[:, actions[setting_up] - FIRST_SET_UP]
        us[ENEMIES, setting_up] = states.mover[ENEMIES, setting_up]
        them[ENEMIES, setting_up] = _ENEMY_HOME

    count, ply, opponent = len(actions), states.ply + 1, states.player ^ 1
    ending, winner = np.zeros(count, np.int8), np.full(count, NOBODY, np.int8)
    escaped, no_blue, no_red = _IS_ESCAPE.take(actions), theirs[BLUES] == _ZERO, theirs[BLUES] == theirs[GHOSTS]
    over = (escaped | (captured & (no_blue | no_red)) | (ply >= max_plies)).nonzero()[0]
    if len(over):
        ways = [escaped[over], no_blue[over], no_red[over]]
        ending[over] = np.select(ways, [ESCAPE, BLUES_CAPTURED, REDS_CAPTURED], MOVE_LIMIT)
        winner[over] = np.select(ways, [states.player[over], states.player[over], opponent[over]], NOBODY)
    return GeisterStates(opponent, ending, winner, ply, mover=them, waiter=us)


def _record(ours: list[Array], ghost: Array, places: Array, target: Array, captured: Array, heading: Array) -> None:
    """Add a move to the history of the mover's ghosts, from the position before it. Colours play no part."""
    beside_enemy = bits.neighbours(ours[ENEMIES])
    in_contact = bits.lanes_on(beside_enemy << _OFFSET, places)
    ends_in_contact = (beside_enemy & target) != _ZERO
    ours[MOVES] += ghost
    ours[APPROACHES] += ghost * ends_in_contact
    ours[FLIGHTS] += (ghost & in_contact) * ~(ends_in_contact | captured)
    ours[STANDS] += in_contact & ~ghost
    ours[CAPTURES] += ghost * captured
    if np.count_nonzero(on_exit := ours[GHOSTS] & (_LEFT_EXIT | _RIGHT_EXIT)):
        rows = ((on_exit != _ZERO) & (target != _ZERO)).nonzero()[0]
        ours[LINGERS][rows] += bits.lanes_on(_EXIT_PLACES, places[rows])
    ours[RECENT][:] = ((ours[RECENT] >> ONE) & _LOW_TWO_BITS) | (ghost << _TWO)
    ours[HEADING] &= ~(ghost * FULL_LANE)
    ours[HEADING] |= ghost * heading
