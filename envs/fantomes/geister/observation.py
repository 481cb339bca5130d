"""What a Geister player sees from its own seat, and the colourings of the enemy's ghosts that agree with it."""

from functools import lru_cache

import numpy as np

from fantomes.errors import FantomesError
from fantomes.game import PLAYING
from fantomes.geister import bitboards as bits
from fantomes.geister import rules
from fantomes.geister.rules import BLUE, BLUES, ENEMIES, GHOSTS, HOME, MAX_COUNT, ROW, SET_UPS, GeisterStates
from fantomes.layout import Array, Layout, Part, pack_bits

# One entry per ghost, in the order of the lanes in `rules.py`. Ghost k is the one that started on its k-th home square.
GHOST_PARTS = (
    Part("is_blue", (8,), "1 for a blue ghost; an enemy's is hidden until it is off the board"),
    Part("row", (8,), "its row plus 1, in its owner's frame; 0 once it is off the board", 6),
    Part("column", (8,), "its column plus 1, in its owner's frame; 0 once it is off the board", 6),
    Part("recent", (8,), "4 if it made its side's last move, plus 2 for the one before, plus 1 for the third last", 7),
    Part("heading", (8,), "the direction of its last move plus 1; 0 if it has not moved", 4),
    Part("moves", (8,), "its moves", MAX_COUNT),
    Part("approaches", (8,), "its moves that ended next to an enemy", MAX_COUNT),
    Part("flights", (8,), "its moves from next to an enemy to next to none, captures aside", MAX_COUNT),
    Part("stands", (8,), "turns on which it stayed next to an enemy, neither capturing nor fleeing", MAX_COUNT),
    Part("captures", (8,), "the ghosts that it captured", MAX_COUNT),
    Part("lingers", (8,), "turns on which it stood on an exit and nobody left", MAX_COUNT),
)
LAYOUT = Layout(
    flags=[
        Part("own_blue", (6, 6), "the squares of your blue ghosts, by row and column"),
        Part("plies_left", (14,), "the plies before the draw, in binary, lowest bit first"),
        Part("set_up", (1,), "1 until both players have set up"),
        Part("to_move", (1,), "1 on your turn"),
        Part("own_red", (6, 6), "the squares of your red ghosts"),
        Part("enemy", (6, 6), "the squares of the enemy's ghosts"),
        Part("gone", (4, 4), "ghosts off the board, as that many ones: your blues, your reds, enemy blues, enemy reds"),
        Part("enemy_blue", (6, 6), "the squares of the enemy's blue ghosts; hidden"),
    ],
    counters=[Part(f"{side}_{p.name}", p.shape, p.meaning, p.high) for side in ("own", "enemy") for p in GHOST_PARTS],
)
GHOST_TABLES = slice(LAYOUT.slices["own_is_blue"].start, LAYOUT.size)
COLOURINGS = np.array([np.isin(HOME, blues) for blues in SET_UPS], np.int8)  # (70, 8): 1 where ghost k is blue
_BLUE_SETS = pack_bits(COLOURINGS).astype(np.uint8)


def _tally(ghosts: int, blues: int) -> int:
    """Two rows of `gone` for a side with so many left on the board. One that has not set up has lost none."""
    return (15 >> blues) | (15 >> max(ghosts - blues, 0)) << 4 if ghosts else 0


_TALLIES = np.array([_tally(ghosts, blues) for ghosts in range(9) for blues in range(9)], np.uint64)
_GONE = (_TALLIES[:, None] | _TALLIES << 8).ravel()
_BASE_NINE = 9 ** np.arange(4)[::-1]
_NO_ROW, _PLAYING = np.zeros(1, np.uint8), np.array(PLAYING, np.int8)


def _gone(us: Array, them: Array) -> Array:
    """Looked up by four digits: the numbers of our ghosts, our blues, their ghosts and their blues."""
    counts = np.bitwise_count(np.concatenate([us[GHOSTS : BLUES + 1], them[GHOSTS : BLUES + 1]]))
    return _GONE.take(_BASE_NINE @ counts)


@lru_cache(maxsize=16)
def make_clock(max_plies: int) -> Array:
    """By ply, counted from the end for the two set-ups: the parts `plies_left` and `set_up`."""
    plies = np.r_[: rules.UNKNOWN_LIMIT + 2, -2, -1]
    limits = np.where(plies > max_plies + 1, rules.UNKNOWN_LIMIT, max_plies)
    return np.array([(limits - plies.clip(0)).clip(0), plies < 0], np.uint64)


def observe(states: GeisterStates, seats: Array | None, clock: Array, reveal: bool) -> Array:
    us, them = states.seen_by(seats)
    time = clock.take(states.ply, axis=1)
    to_move = states.ending == _PLAYING if seats is None else (states.ending == _PLAYING) & (states.player == seats)
    flags = {
        "own_blue": us[BLUES],
        "plies_left": time[0],
        "set_up": time[1],
        "to_move": to_move.astype(np.uint64),
        "own_red": us[GHOSTS] ^ us[BLUES],
        "enemy": us[ENEMIES],
        "gone": _gone(us, them),
    }
    if reveal:
        flags["enemy_blue"] = bits.turn(them[BLUES])
    colours = them[BLUE] if reveal else them[BLUE] & bits.lanes_equal(them[ROW], _NO_ROW)
    return LAYOUT.pack(flags, [us[BLUE:], colours[None], them[ROW:]])


def partial_mask(states: GeisterStates, seats: Array) -> Array:
    mask = np.ones((len(states), LAYOUT.size), np.int8)
    mask[:, LAYOUT.slices["enemy_blue"]] = 0
    mask[:, LAYOUT.slices["enemy_is_blue"]] = bits.from_lanes(states.seen_by(seats)[1][ROW]) == 0
    return mask


def rebuild(observations: Array, enemy_is_blue: Array, max_plies: int) -> GeisterStates:
    """The states behind observations of players to move, given the enemy's colours as (games, 8)."""
    parts, count = LAYOUT.unpack(observations), len(observations)
    states = rules.new_games(count)
    us, them = states.mover, states.waiter
    us[BLUE:], them[BLUE:] = bits.to_lanes(observations[:, GHOST_TABLES].reshape(count, 2, -1, 8)).transpose(1, 2, 0)
    them[BLUE] = bits.to_lanes(enemy_is_blue)
    rules.fill_boards(us, them)
    set_up = parts["set_up"][:, 0] == 1
    states.ply[:] = np.where(set_up, (them[GHOSTS] != 0) - 2, max_plies - pack_bits(parts["plies_left"]))
    states.player[:] = states.ply % 2
    return states


def possible_colourings(observations: Array) -> Array:
    """(games, 70) bool: the rows of `COLOURINGS` that agree with every colour that the player has seen."""
    parts = LAYOUT.unpack(observations)
    blues = pack_bits(parts["enemy_is_blue"]).astype(np.uint8)[:, None]
    gone = pack_bits((parts["enemy_row"] == 0) & parts["enemy_row"].any(axis=1, keepdims=True)).astype(np.uint8)
    return _BLUE_SETS & (gone[:, None] | blues) == blues


def sample_states(
    observations: Array, rng: np.random.Generator, weights: Array | None = None, max_plies: int | None = None
) -> GeisterStates:
    """For each observation of a player to move, a full state that would give it. Pass them to `Batch.set_state`.

    The hidden colours are drawn evenly, or by `weights` of shape (games, 70) over the enemy's set-ups. The states
    have the observations' plies left, in a game with any move limit. The seat is not observed, so it may be the
    other one, which changes nothing in the play. It is the true one given the game's `max_plies`, unless the game
    began from a position text.
    """
    observations = np.atleast_2d(observations)
    parts, limit = LAYOUT.unpack(observations), rules.UNKNOWN_LIMIT if max_plies is None else max_plies
    if not parts["to_move"].all():
        raise FantomesError("sample_states takes observations of the player to move")
    if (pack_bits(parts["plies_left"]) > limit).any():
        raise FantomesError(f"these observations have more than {limit} plies left; leave max_plies out")
    totals = np.cumsum(possible_colourings(observations) * (1.0 if weights is None else weights), axis=1)
    if not (totals[:, -1] > 0).all():
        raise FantomesError("the weights rule out every colouring that agrees with an observation")
    picks = (totals <= rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)
    has_set_up = parts["enemy_row"].any(axis=1, keepdims=True)
    return rebuild(observations, COLOURINGS[picks] * has_set_up, limit)
