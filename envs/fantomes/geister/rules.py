"""The state and the rules of Geister, over a batch of games. The numbers in docstrings are those of docs/geister.md."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fantomes.game import COMMON_ENDINGS, MOVE_LIMIT, NOBODY, States, undecided
from fantomes.geister import bitboards as bits
from fantomes.geister.bitboards import BOARD, EVERY_LANE, ONE, SIX, ZERO, board_of, from_lanes, turn, word
from fantomes.layout import Array, pack_words

HOME = (1, 2, 3, 4, 7, 8, 9, 10)  # ghost k starts on HOME[k]
SET_UPS = tuple(combinations(HOME, 4))  # the blue squares of each set-up action
FIRST_SET_UP = 144
NUM_ACTIONS = FIRST_SET_UP + len(SET_UPS)
DIRECTIONS = {"forward": (1, 0), "right": (0, 1), "back": (-1, 0), "left": (0, -1)}
LEFT_EXIT, RIGHT_EXIT = 30, 35
ESCAPES = (3 * 36 + LEFT_EXIT, 1 * 36 + RIGHT_EXIT)

# By action: the square that it leaves, and the one that it reaches. They are equal unless it is a step on the board.
_DIRECTION, ORIGIN = np.divmod(np.arange(NUM_ACTIONS), 36)
_ROWS, _COLUMNS = np.divmod(ORIGIN, 6) + np.array([*DIRECTIONS.values(), (0, 0), (0, 0)])[_DIRECTION].T
TARGET = np.where(np.isin([_ROWS, _COLUMNS], range(6)).all(axis=0), 6 * _ROWS + _COLUMNS, ORIGIN)
IS_ESCAPE = np.isin(np.arange(NUM_ACTIONS), ESCAPES)
STEPS = np.array([[abs(a // 6 - b // 6) + abs(a % 6 - b % 6) for a in range(36)] for b in range(36)], np.int8)

# An observation shows the plies left, but not the limit. In a state rebuilt from it alone, `ply` counts up to this.
UNKNOWN_LIMIT = 30_000  # so high that no ply of a real game comes near

ENDINGS = (*COMMON_ENDINGS, "escape", "blues_captured", "reds_captured")
ESCAPE, BLUES_CAPTURED, REDS_CAPTURED = range(3, 6)

# A side is one uint64 per name below, all in that side's own frame. First three boards:
GHOSTS, BLUES, ENEMIES = range(3)
# then lanes, which `observation.py` describes. ROW and COLUMN count from 1, and are 0 once a ghost is off the board.
BLUE, ROW, COLUMN, RECENT, HEADING, MOVES, APPROACHES, FLIGHTS, STANDS, CAPTURES, LINGERS = range(3, 14)
SIDE_WORDS = 14
MAX_COUNT = 7


@dataclass
class GeisterStates(States):
    ply: Array  # (games,) plies played; -2 and -1 during the two set-ups; see also UNKNOWN_LIMIT
    mover: Array  # (SIDE_WORDS, games) uint64: the side to move
    waiter: Array  # (SIDE_WORDS, games) uint64: the other side

    def seen_by(self, seats: Array | None) -> tuple[Array, Array]:
        """The side of one seat per game, and its enemy's."""
        if seats is None:
            return self.mover, self.waiter
        rows = np.flatnonzero(seats != self.player)
        us, them = self.mover.copy(), self.waiter.copy()
        us[:, rows], them[:, rows] = them[:, rows], us[:, rows]
        return us, them


def new_games(count: int) -> GeisterStates:
    mover, waiter = np.zeros((2, SIDE_WORDS, count), np.uint64)
    return GeisterStates(np.zeros(count, np.int8), *undecided(count), np.full(count, -2, np.int16), mover, waiter)


def ghost_squares(side: Array) -> Array:
    """(games, 8): each ghost's square in its owner's frame, or -1 off the board."""
    return np.maximum(6 * from_lanes(side[ROW]).astype(np.int64) + from_lanes(side[COLUMN]) - 7, -1)


def fill_boards(side: Array, other: Array) -> None:
    """Derive both sides' boards from their lanes."""
    for ghosts in (side, other):
        squares = ghost_squares(ghosts)
        bits = (ONE << squares.clip(0).astype(np.uint64)) * (squares >= 0)
        ghosts[GHOSTS], ghosts[BLUES] = bits.sum(axis=1), (bits * from_lanes(ghosts[BLUE])).sum(axis=1)
    side[ENEMIES], other[ENEMIES] = turn(other[GHOSTS]), turn(side[GHOSTS])


def destination(action: int) -> int | None:
    """The square that a move ends on, or None if it goes off the board."""
    return None if TARGET[action] == ORIGIN[action] else int(TARGET[action])


# A ghost's place is 6 * ROW + COLUMN: its square plus 7, or 0 off the board. No ghost is ever on _NO_PLACE.
_PLACE_OFFSET, _NO_PLACE = 7, 63
_TO_PLACES = word(_PLACE_OFFSET)
_LEFT_EXIT, _RIGHT_EXIT, _EXITS = word(1 << LEFT_EXIT), word(1 << RIGHT_EXIT), word(board_of([LEFT_EXIT, RIGHT_EXIT]))
_ENEMY_HOME = board_of(35 - square for square in HOME)
_IS_SET_UP = np.arange(NUM_ACTIONS) >= FIRST_SET_UP
_SET_UP_ACTIONS = pack_words(_IS_SET_UP).view(np.uint64)[:, None]
_ENDING_BY_WAY = np.array([ESCAPE, BLUES_CAPTURED, REDS_CAPTURED, MOVE_LIMIT])
_WINNER_BY_WAY = np.array([[0, 1], [0, 1], [1, 0], [NOBODY, NOBODY]])  # and by who moved
_ONE_PLY, _OTHER = np.array(1, np.int16), np.array(1, np.int8)
_TWO, _LOW_TWO_BITS, _MAX_COUNT = word(2), word(3 * EVERY_LANE), np.array(MAX_COUNT, np.uint8)

# The rows of EFFECTS. Boards: the squares left and reached, the one reached, and the first again from the other seat.
# Lanes: the place left, and the place reached as the enemy calls it. Numbers: the steps in row and column, the heading.
PATH, REACHED, THEIR_PATH, ORIGIN_PLACE, VICTIM_PLACE, ROW_STEP, COLUMN_STEP, NEW_HEADING = range(8)


def _effects(action: int) -> list[int]:
    """What an action does to a side's boards and lanes, worked out once so that a step only looks it up."""
    target = destination(action)
    if target is None and not IS_ESCAPE[action]:  # a set-up, or a step off the board, moves nothing
        return [0, 0, 0, _NO_PLACE * EVERY_LANE, _NO_PLACE * EVERY_LANE, 0, 0, 0]
    direction, origin = divmod(action, 36)
    path = [origin] if target is None else [origin, target]
    rows, columns = (-6, -1 - origin % 6) if target is None else list(DIRECTIONS.values())[direction]
    victim_place = _NO_PLACE if target is None else 35 - target + _PLACE_OFFSET
    return [
        board_of(path),
        board_of(path[1:]),
        board_of(35 - square for square in path),
        (origin + _PLACE_OFFSET) * EVERY_LANE,
        victim_place * EVERY_LANE,
        rows % 2**64,  # sums wrap around, so this subtracts when `rows` is negative
        columns % 2**64,
        direction + 1,
    ]


EFFECTS = np.array([_effects(action) for action in range(NUM_ACTIONS)], np.uint64).T.copy()
VICTIM = bits.turn(EFFECTS[REACHED])  # by action, the board of the square that it reaches, from the other seat

SET_UP_SIDES = np.zeros((COLUMN + 1, len(SET_UPS)), np.uint64)  # a side's first words after each set-up
SET_UP_SIDES[GHOSTS] = board_of(HOME)
SET_UP_SIDES[BLUES] = [board_of(blues) for blues in SET_UPS]
SET_UP_SIDES[BLUE] = bits.to_lanes(np.array([np.isin(HOME, blues) for blues in SET_UPS]))
SET_UP_SIDES[ROW], SET_UP_SIDES[COLUMN] = bits.to_lanes(np.array(np.divmod(HOME, 6)) + 1)[:, None]


def legal(states: GeisterStates) -> Array:
    """A ghost may step to any square without a ghost of its own (2); a blue one may leave by a far corner (4)."""
    ghosts, blues = states.mover[GHOSTS], states.mover[BLUES]
    forward, right, back, left = bits.approach(ghosts ^ BOARD)
    right, left = right | (blues & _RIGHT_EXIT), left | (blues & _LEFT_EXIT)
    actions = bits.end_to_end(ghosts & forward, ghosts & right, ghosts & back, ghosts & left)
    if np.count_nonzero(ghosts) < len(ghosts):  # a side with no ghosts has yet to set up (1)
        actions[:, (ghosts == ZERO).nonzero()[0]] = _SET_UP_ACTIONS
    return actions


def step(states: GeisterStates, actions: Array, time_is_up: Array) -> GeisterStates:
    """`time_is_up` says for each ply whether it is the last."""
    us, them, effect = states.mover.copy(), states.waiter.copy(), EFFECTS.take(actions, axis=1)
    _move(us, effect)
    _capture(us, them, effect)
    _set_up(us, them, actions)
    ply = states.ply + _ONE_PLY
    ending, winner = _result(them, actions, states.player, time_is_up.take(ply))
    return GeisterStates(states.player ^ _OTHER, ending, winner, ply, mover=them, waiter=us)


def _set_up(us: Array, them: Array, actions: Array) -> None:
    """1. Each player arranges four blues and four reds on the home squares."""
    games = _IS_SET_UP.take(actions).nonzero()[0]
    if len(games):
        enemies = us[ENEMIES, games]
        us[: COLUMN + 1, games] = SET_UP_SIDES[:, actions[games] - FIRST_SET_UP]
        us[ENEMIES, games], them[ENEMIES, games] = enemies, _ENEMY_HOME


def _move(us: Array, effect: Array) -> None:
    """2 and 4. One ghost goes one square, or off the board."""
    places, path = places_of(us), effect[PATH]
    ghost = bits.lanes_equal(places, effect[ORIGIN_PLACE])
    record_move(us, ghost, places, effect[REACHED], effect[NEW_HEADING])
    us[GHOSTS] = us[GHOSTS] ^ path
    us[BLUES] = us[BLUES] ^ path * bits.any_bit(us[BLUE] & ghost)
    us[ROW : COLUMN + 1] += ghost * effect[ROW_STEP : COLUMN_STEP + 1]


def _capture(us: Array, them: Array, effect: Array) -> None:
    """3. The enemy sees the move, and loses any ghost on the square that it reaches."""
    their_path = effect[THEIR_PATH]
    them[ENEMIES] = them[ENEMIES] ^ their_path
    if np.count_nonzero(them[GHOSTS] & their_path):
        victim = bits.lanes_equal(places_of(them), effect[VICTIM_PLACE])
        us[ENEMIES] = us[ENEMIES] & ~effect[PATH]
        them[GHOSTS : BLUES + 1] &= ~their_path
        them[ROW : COLUMN + 1] &= bits.all_but(victim)


def _result(them: Array, actions: Array, mover: Array, out_of_time: Array) -> tuple[Array, Array]:
    """5. The mover wins by leaving or by taking the last blue, and loses by taking the last red. Or time is up."""
    ending, winner = undecided(len(actions))
    escaped, no_blue, no_red = IS_ESCAPE.take(actions), them[BLUES] == ZERO, them[BLUES] == them[GHOSTS]
    over = (escaped | (no_blue ^ no_red) | out_of_time).nonzero()[0]  # before its set-up a side has neither colour
    if len(over):
        way = np.array([escaped[over], no_blue[over], no_red[over], out_of_time[over]]).argmax(axis=0)
        ending[over], winner[over] = _ENDING_BY_WAY[way], _WINNER_BY_WAY[way, mover[over]]
    return ending, winner


def places_of(side: Array) -> Array:
    """Each ghost's place, in its lane. No lane overflows, so one product and one sum serve all eight."""
    return side[ROW] * SIX + side[COLUMN]


def ghosts_on(board: Array, places: Array) -> Array:
    """1 in the lane of each ghost that stands on a square of `board`."""
    return bits.lanes_on(board << _TO_PLACES, places)


def record_move(us: Array, ghost: Array, places: Array, target: Array, heading: Array) -> None:
    """Add a move to the public history of the mover's ghosts, from the position before it. Colours play no part.

    `ghost` has 1 in the lane of the one that moves to the board `target`.
    """
    beside_enemy = bits.neighbours(us[ENEMIES])
    in_contact = ghosts_on(beside_enemy, places)
    approached, captured = ghost * bits.any_bit(beside_enemy & target), ghost * bits.any_bit(us[ENEMIES] & target)
    moved_from_contact = in_contact & ghost
    fled, stood = moved_from_contact & ~(approached | captured), in_contact ^ moved_from_contact
    us[MOVES:LINGERS] += (ghost, approached, fled, stood, captured)
    if np.count_nonzero(on_exit := us[GHOSTS] & _EXITS):
        rows = ((on_exit != ZERO) & (target != ZERO)).nonzero()[0]
        us[LINGERS, rows] += ghosts_on(on_exit[rows], places[rows])
    _stop_counts_at_their_limit(us[MOVES:])
    us[RECENT] = _one_move_older(us[RECENT]) | (ghost << _TWO)
    us[HEADING] = (us[HEADING] & bits.all_but(ghost)) | (ghost * heading)


def _stop_counts_at_their_limit(lanes: Array) -> None:
    counts = lanes.view(np.uint8)
    counts -= (counts > _MAX_COUNT).view(np.uint8)


def _one_move_older(recent: Array) -> Array:
    """Halve each lane, without the bit that falls in from the next."""
    return (recent >> ONE) & _LOW_TWO_BITS
