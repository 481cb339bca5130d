"""Short wins and losses that are forced, found by exact search over batches of states."""

import numpy as np

from fantomes.agents import legal_pairs
from fantomes.geister.game import Geister
from fantomes.geister.observation import COLOURINGS, possible_colourings, rebuild
from fantomes.geister.rules import BLUES, GHOSTS, LEFT_EXIT, RIGHT_EXIT, STEPS, VICTIM, GeisterStates
from fantomes.layout import Array, pack_bits

SURE_MOVES, MOST_MOVES = 3, 5  # wins in so many of one's own moves are always found; found if the budget allows
LOSS_MOVES = 2  # losses to so many of the enemy's moves are always seen
_NODES = 60_000  # the budget of each move for the longer wins

# By k, the board of the squares at most k steps from an exit.
_WITHIN = pack_bits(STEPS[[LEFT_EXIT, RIGHT_EXIT]].min(axis=0) <= np.arange(MOST_MOVES)[:, None]).astype(np.uint64)


class Tactics:
    """With `purple`, each enemy ghost is red when captured and blue when it leaves, so a win holds for any colours."""

    def __init__(self, game: Geister, purple: bool) -> None:
        self.game, self.purple, self.nodes_left = game, purple, np.inf
        self._defender = game.scripted("heuristic")

    def winning_moves(self, states: GeisterStates, moves: int) -> tuple[Array, Array]:
        """The rows and actions that force a win within `moves` of the mover's own."""
        rows, actions = legal_pairs(self.game.action_mask(states))
        if not self._spend(len(rows)):
            return rows[:0], actions[:0]
        before = states.select(rows)
        if self.purple:
            _make_red(before.waiter, VICTIM[actions])
        after = self.game.step(before, actions)
        wins = after.winner == before.player
        if moves > 1:
            hopeful = (after.ending == 0) & self.in_reach(after.waiter, after.mover, moves - 1)
            if self.purple:
                hopeful &= after.mover[GHOSTS] & _WITHIN[0] == 0
            wins[hopeful] = self._is_lost(after.select(hopeful), moves - 1)
        return rows[wins], actions[wins]

    def is_won(self, states: GeisterStates, moves: int) -> Array:
        """Whether each game is won by the player to move, already or by force within `moves`."""
        won = states.winner == states.player
        rows = np.flatnonzero((states.ending == 0) & self.in_reach(states.mover, states.waiter, moves))
        if len(rows) and self.nodes_left > 0:
            won[rows[self.winning_moves(states.select(rows), moves)[0]]] = True
        return won

    def _is_lost(self, states: GeisterStates, moves: int) -> Array:
        """Whether every move of the defender loses. One good defence is tried first, and it usually settles it."""
        if not len(states) or not self._spend(len(states)):
            return np.zeros(len(states), bool)
        game, masks = self.game, self.game.action_mask(states)
        defence = self._defender.act(game.observe(states), masks, np.random.default_rng(0))
        lost = self.is_won(game.step(states, defence), moves)
        rows, actions = legal_pairs(masks * lost[:, None])
        if not self._spend(len(rows)):
            return np.zeros(len(states), bool)
        if len(rows):
            lost[rows[~self.is_won(game.step(states.select(rows), actions), moves)]] = False
        return lost

    def _spend(self, nodes: int) -> bool:
        """Whether the budget pays for so many positions. One batch can be several times the whole of it."""
        self.nodes_left -= nodes
        return self.nodes_left >= 0

    def in_reach(self, us: Array, them: Array, moves: int) -> Array:
        """A win needs a blue near an exit, or few enemy blues left. Nobody is ever forced to take a red."""
        reach = us[BLUES] & _WITHIN[moves - 1] != 0
        return reach if self.purple else reach | (np.bitwise_count(them[BLUES]) <= moves)


def _make_red(side: Array, ghost: Array) -> None:
    """Where `ghost` is blue, swap its colour with a red one's."""
    reds = side[GHOSTS] ^ side[BLUES]
    lowest_red = reds & (~reds + 1)
    side[BLUES] ^= (ghost | lowest_red) * (side[BLUES] & ghost != 0)


def _distinct_threats(worlds: GeisterStates) -> GeisterStates:
    """One of each set of colourings that agree on short losses.

    While captures cannot take the enemy's last blue or red in time, only the colours near its exits matter.
    """
    ghosts, blues = worlds.waiter[GHOSTS], worlds.waiter[BLUES]
    if np.bitwise_count([blues[0], ghosts[0] ^ blues[0]]).min() <= LOSS_MOVES:
        return worlds
    return worlds.select(np.unique(blues & _WITHIN[LOSS_MOVES - 1], return_index=True)[1])


def sound_moves(game: Geister, observation: Array, mask: Array) -> tuple[Array, bool]:
    """For one position in play: the quickest forced wins and True, or else the moves that are not forced losses."""
    colourings = COLOURINGS[possible_colourings(observation[None])[0]]
    worlds = rebuild(np.tile(observation, (len(colourings), 1)), colourings, game.options.max_plies)
    attack, state = Tactics(game, purple=len(colourings) > 1), worlds.select(0)
    for moves in range(1, MOST_MOVES + 1):
        if moves == SURE_MOVES + 1:
            attack.nodes_left = _NODES
        if attack.in_reach(state.mover, state.waiter, moves)[0] and len(wins := attack.winning_moves(state, moves)[1]):
            return wins, True

    defence, best = Tactics(game, purple=False), np.flatnonzero(mask)
    worlds = _distinct_threats(worlds)
    # Most moves are cleared by two colourings.
    trials = (worlds.select([0, -1]), worlds) if len(worlds) > 2 else (worlds,)
    for moves in range(1, LOSS_MOVES + 1):  # if every move loses, keep those that lose last
        doomed = best
        for trial in trials:
            if len(doomed):
                after = game.step(
                    trial.select(np.repeat(np.arange(len(trial)), len(doomed))), np.tile(doomed, len(trial))
                )
                doomed = doomed[defence.is_won(after, moves).reshape(len(trial), -1).all(axis=0)]
        if len(doomed) == len(best):
            break
        best = np.setdiff1d(best, doomed)
    return best, False
