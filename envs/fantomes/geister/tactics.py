"""Short wins and losses that are forced, found by exact search over batches of states."""

import numpy as np

from fantomes.actions import legal_pairs
from fantomes.geister.bitboards import Side
from fantomes.geister.game import Geister
from fantomes.geister.observation import COLOURINGS, possible_colourings, rebuild
from fantomes.geister.rules import LEFT_EXIT, RIGHT_EXIT, STEPS, VICTIM, GeisterStates
from fantomes.geister.searcher import make_red
from fantomes.layout import Array, pack_bits

SURE_MOVES = 3  # a win in this many of one's own moves is always found
MOST_MOVES = 5  # and one in this many, if the budget allows
LOSS_MOVES = 2  # a loss to this many of the enemy's moves is always seen
_NODES = 60_000  # the budget of each move for the longer wins

# By k, the board of the squares at most k steps from an exit.
_WITHIN = pack_bits(STEPS[[LEFT_EXIT, RIGHT_EXIT]].min(axis=0) <= np.arange(MOST_MOVES)[:, None]).astype(np.uint64)


class Tactics:
    """With `purple`, each enemy ghost is red when captured and blue when it leaves, so a win holds for any colours."""

    def __init__(self, game: Geister, purple: bool) -> None:
        self.game = game
        self.purple = purple
        self.nodes_left = np.inf
        self._defender = game.scripted("heuristic")

    def winning_moves(self, states: GeisterStates, moves: int) -> tuple[Array, Array]:
        """The rows and actions that force a win within `moves` of the mover's own."""
        rows, actions = legal_pairs(self.game.action_mask(states))
        if not self._spend(len(rows)):
            return rows[:0], actions[:0]
        before = states.select(rows)
        if self.purple:
            make_red(Side(*before.waiter), VICTIM[actions])
        after = self.game.step(before, actions)
        wins = after.winner == before.player
        if moves > 1:
            hopeful = (after.ending == 0) & self.in_reach(after.waiter, after.mover, moves - 1)
            if self.purple:
                hopeful &= Side(*after.mover).ghosts & _WITHIN[0] == 0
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
        game = self.game
        masks = game.action_mask(states)
        defence = self._defender.act(game.observe(states), masks, np.random.default_rng(0))
        lost = self.is_won(game.step(states, defence), moves)
        rows, actions = legal_pairs(masks * lost[:, None])
        if not self._spend(len(rows)):
            return np.zeros(len(states), bool)
        if len(rows):
            lost[rows[~self.is_won(game.step(states.select(rows), actions), moves)]] = False
        return lost

    def _spend(self, nodes: int) -> bool:
        """Whether the budget pays for this many positions. One batch can be several times the whole of it."""
        self.nodes_left -= nodes
        return self.nodes_left >= 0

    def in_reach(self, us: Array, them: Array, moves: int) -> Array:
        """A win needs a blue near an exit, or few enemy blues left. Nobody is ever forced to take a red."""
        reach = Side(*us).blues & _WITHIN[moves - 1] != 0
        return reach if self.purple else reach | (np.bitwise_count(Side(*them).blues) <= moves)


def _distinct_threats(worlds: GeisterStates) -> GeisterStates:
    """One of each set of colourings that agree on short losses.

    While captures cannot take the enemy's last blue or red in time, only the colours near its exits matter.
    """
    them = Side(*worlds.waiter)
    if np.bitwise_count([them.blues[0], them.ghosts[0] ^ them.blues[0]]).min() <= LOSS_MOVES:
        return worlds
    return worlds.select(np.unique(them.blues & _WITHIN[LOSS_MOVES - 1], return_index=True)[1])


def sound_moves(game: Geister, observation: Array, mask: Array) -> tuple[Array, bool]:
    """For one position in play: the quickest forced wins and True, or else the moves that are not forced losses."""
    colourings = COLOURINGS[possible_colourings(observation[None])[0]]
    worlds = rebuild(np.tile(observation, (len(colourings), 1)), colourings, game.options.max_plies)
    wins = _quickest_wins(Tactics(game, purple=len(colourings) > 1), worlds.select(0))
    if len(wins):
        return wins, True
    return _safest_moves(Tactics(game, purple=False), _distinct_threats(worlds), np.flatnonzero(mask)), False


def _quickest_wins(attack: Tactics, state: GeisterStates) -> Array:
    for moves in range(1, MOST_MOVES + 1):
        if moves == SURE_MOVES + 1:
            attack.nodes_left = _NODES
        if attack.in_reach(state.mover, state.waiter, moves)[0]:
            _, wins = attack.winning_moves(state, moves)
            if len(wins):
                return wins
    return np.zeros(0, np.intp)


def _safest_moves(defence: Tactics, worlds: GeisterStates, actions: Array) -> Array:
    """The actions that do not lose by force in all of `worlds`. If all of them do, those that lose last."""
    trials = [worlds]
    if len(worlds) > 2:
        trials.insert(0, worlds.select([0, -1]))  # two colourings are enough to clear most moves
    for moves in range(1, LOSS_MOVES + 1):
        doomed = actions
        for trial in trials:
            if len(doomed):
                before = trial.select(np.repeat(np.arange(len(trial)), len(doomed)))
                after = defence.game.step(before, np.tile(doomed, len(trial)))
                doomed = doomed[defence.is_won(after, moves).reshape(len(trial), -1).all(axis=0)]
        if len(doomed) == len(actions):
            break
        actions = np.setdiff1d(actions, doomed)
    return actions
