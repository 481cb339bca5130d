"""An endgame's information sets, numbered: the rows of every array that a user reads or writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fantomes.errors import FantomesError
from fantomes.game import PLAYING
from fantomes.geister.endgames.plans import REAL
from fantomes.geister.endgames.tree import NOWHERE, Level, PositionLayer, Tree
from fantomes.geister.rules import NUM_ACTIONS, GeisterStates
from fantomes.layout import Array

NO_ACTION = -1  # fills a row of `InformationSets.actions`
BATCH_SIZE = 4096  # the most rows that a player is asked for at once


@dataclass(frozen=True)
class TurnSets:
    """The information sets of one ply, in order of node and then of colouring."""

    ply: int
    level: Level
    rows: slice  # their numbers
    nodes: Array
    colourings: Array  # the mover's

    def numbers(self, nodes: Array, colourings: Array) -> Array:
        """The information sets at these nodes, in which the mover has these colourings."""
        return self.rows.start + self._keys.searchsorted(nodes * len(self.level.legal) + colourings)

    @cached_property
    def _keys(self) -> Array:
        return self.nodes.astype(np.int64) * len(self.level.legal) + self.colourings


class InformationSets:
    """The decisions of both sides in which somebody can still win in time, as one table.

    An information set is all that the mover has seen: its own colours, every move so far, and each captured colour.
    Row n of the table is information set n. The first mover's come first, and each side's are in order of ply.
    Column k is that information set's k-th legal action, so a row with fewer legal actions ends in unused columns.
    """

    def __init__(self, tree: Tree, plies: int) -> None:
        self.tree = tree
        self.plies = plies
        self.name = f"Endgame({tree.deals.text!r}, {plies})"
        self.endgame = (tree.deals.position(0, 0), plies)  # equal exactly if the table is the same
        self._observations: Array | None = None

    def __len__(self) -> int:
        return self.rows_of(1).stop

    def __repr__(self) -> str:
        return f"<the {len(self):,} information sets of {self.name}>"

    @property
    def shape(self) -> tuple[int, int]:
        """That of a strategy's array: the information sets, and the most legal actions that one has."""
        return len(self), self.actions.shape[1]

    @cached_property
    def ply(self) -> Array:
        """(sets,): the number of moves made before it."""
        plies = np.empty(len(self), np.int16)
        for turn in self.turns:
            plies[turn.rows] = turn.ply
        return read_only(plies)

    @cached_property
    def side(self) -> Array:
        """(sets,): 0 where the first mover decides, and 1 where the other side does."""
        return read_only(self.ply % 2)

    @property
    def actions(self) -> Array:
        """(sets, columns): the legal actions in increasing order, then -1."""
        return self._columns[0]

    @cached_property
    def legal(self) -> Array:
        """(sets, columns) bool: the columns that hold an action."""
        return read_only(self.actions != NO_ACTION)

    @property
    def observations(self) -> Array:
        """(sets, observation size) int8: what a real game shows the mover there."""
        return self.keep_observations()

    @cached_property
    def action_masks(self) -> Array:
        """(sets, the game's actions) int8: the masks that a real game gives there."""
        return read_only(self.masks_at(slice(None))[0])

    def find(self, deal: str, actions: Sequence[int] = ()) -> int | None:
        """The number of the information set after `actions`, or None if nobody can win in time.

        `deal` is the starting position with the colours that were dealt.
        """
        colourings, _ = self.replay(deal, actions)
        number = self.locate(colourings, [np.array([action]) for action in actions])[0]
        return None if number == NOWHERE else int(number)

    # The rest is for this package. It ties the table to the tree.

    @cached_property
    def turns(self) -> list[TurnSets]:
        """By ply."""
        turns = {}
        start = 0
        for side in range(2):
            for ply in range(side, len(self.tree.levels), 2):
                level = self.tree.levels[ply]
                nodes, colourings = np.array(np.nonzero(level.layer.own[level.position]), np.int32)
                turns[ply] = TurnSets(ply, level, slice(start, start + len(nodes)), nodes, colourings)
                start += len(nodes)
        return [turns[ply] for ply in sorted(turns)]

    def rows_of(self, side: int) -> slice:
        start = self.rows_of(0).stop if side else 0
        return slice(start, start + sum(len(turn.nodes) for turn in self.turns[side::2]))

    def replay(self, deal: str, actions: Sequence[int]) -> tuple[Array, GeisterStates]:
        """A deal's two colourings, as (2, 1), and its state after `actions`, which are checked."""
        game = self.tree.deals.game
        colourings = np.array(self.tree.deals.find(deal))[:, None]
        state = self.tree.deals.states(*colourings)
        for ply, action in enumerate(actions, start=1):
            state = game.play(state, [action], strict=True)
            if state.ending[0] != PLAYING:
                raise FantomesError(f"the game is over after {ply} of these actions: {game.status(state)}")
        return colourings, state

    def locate(self, colourings: Array, lines: Sequence[Array]) -> Array:
        """Each game's information set, or NOWHERE. The arguments are those of `Tree.follow`."""
        numbers = self.tree.follow(colourings, lines)
        inside = np.flatnonzero(numbers != NOWHERE)
        if len(inside):
            ply = len(lines)
            numbers[inside] = self.turns[ply].numbers(numbers[inside], colourings[ply % 2, inside])
        return numbers

    def batches(self, side: int) -> Iterator[tuple[TurnSets, slice]]:
        """A side's rows, a few thousand of one ply at a time."""
        for turn in self.turns[side::2]:
            for start in range(turn.rows.start, turn.rows.stop, BATCH_SIZE):
                yield turn, slice(start, min(start + BATCH_SIZE, turn.rows.stop))

    def keep_observations(self) -> Array:
        """Compute all the observations, so that `observations_at` only has to copy them."""
        if self._observations is None:
            observations = np.empty((len(self), self.tree.deals.game.layout.size), np.int8)
            for side in range(2):
                for turn, rows in self.batches(side):
                    observations[rows] = self.observations_at(turn, rows)
            self._observations = read_only(observations)
        return self._observations

    def observations_at(self, turn: TurnSets, rows: slice) -> Array:
        """Those of one batch, as a new array. They come from playing each line with the game's own rules."""
        if self._observations is not None:
            return self._observations[rows].copy()
        deals = self.tree.deals
        within = slice(rows.start - turn.rows.start, rows.stop - turn.rows.start)
        nodes = turn.nodes[within]
        own = turn.colourings[within]
        enemy = turn.level.layer.enemy[turn.level.position[nodes]].argmax(axis=1)  # any that fits looks the same
        states = deals.states(enemy, own) if turn.ply % 2 else deals.states(own, enemy)
        for actions in self.tree.lines(turn.ply, nodes):
            states = deals.game.step(states, actions)
        return deals.game.observe(states)

    def masks_at(self, rows: slice) -> tuple[Array, Array]:
        """Their action masks, and each column's place in the flattened masks. Unused columns repeat column 0."""
        actions = self.actions[rows]
        row_starts = NUM_ACTIONS * np.arange(len(actions))[:, None]
        places = row_starts + np.maximum(actions, actions[:, :1])
        masks = np.zeros((len(actions), NUM_ACTIONS), np.int8)
        masks.reshape(-1)[places] = 1
        return masks, places

    def to_sequences(self, side: int, table: Array) -> Array:
        """A side's rows of a table, as (colourings, sequences). Quiet moves share a sequence, which gets their sum."""
        rows = self.rows_of(side)
        totals = np.zeros((self.tree.deals.counts[side], self.tree.sizes[side]), REAL)
        np.add.at(totals.reshape(-1), self._columns[1][rows].reshape(-1), table[rows].reshape(-1))
        return totals

    def from_sequences(self, by_side: Sequence[Array]) -> Array:
        """The table of each action's entry in its side's (colourings, sequences). Unused columns repeat column 0."""
        places = self._columns[1]
        return np.concatenate([by_side[side].reshape(-1)[places[self.rows_of(side)]] for side in range(2)])

    def edge_fractions(self) -> Array:
        """The table of 1 / n for an action that is one of n on its edge of the tree, as quiet moves are."""
        ones = self.legal.astype(REAL)
        return ones / self.from_sequences([self.to_sequences(side, ones) for side in range(2)])

    @cached_property
    def _columns(self) -> tuple[Array, Array]:
        """Two tables: each column's action, and its place in its side's flattened (colourings, sequences)."""
        width = max(_most_actions(level.layer) for level in self.tree.levels)
        actions = np.empty((len(self), width), np.int16)
        places = np.empty((len(self), width), np.int32)
        for turn in self.turns:
            level = turn.level
            layer_actions, layer_moves = _list_actions(level.layer, width)
            positions = level.position[turn.nodes]
            actions[turn.rows] = layer_actions[positions, turn.colourings]
            colouring_starts = turn.colourings * self.tree.sizes[turn.ply % 2]
            first_places = colouring_starts + level.sequences.start + level.first[turn.nodes]
            places[turn.rows] = layer_moves[positions, turn.colourings]
            places[turn.rows] += first_places[:, None]
        return read_only(actions), places


def _most_actions(layer: PositionLayer) -> int:
    source, _, legal = layer.unmerged
    return max(int(np.bincount(source, is_legal).max()) for is_legal in (legal & layer.own[source]).T)


def _list_actions(layer: PositionLayer, width: int) -> tuple[Array, Array]:
    """Two arrays of (positions, colourings, width): the legal actions, and each one's move within its position."""
    source, action, legal = layer.unmerged
    colourings, moves = np.nonzero((legal & layer.own[source]).T)
    positions = source[moves]
    lists = colourings * len(layer.own) + positions  # in increasing order, and equal for the moves of one list
    columns = np.arange(len(lists)) - lists.searchsorted(lists)
    actions = np.full((*layer.own.shape, width), NO_ACTION, np.int16)
    actions[positions, colourings, columns] = action[moves]
    offsets = np.zeros(actions.shape, np.int16)
    offsets[positions, colourings, columns] = layer.find(positions, action[moves])
    return actions, np.where(actions == NO_ACTION, offsets[:, :, :1], offsets)


def read_only(array: Array) -> Array:
    """For an array that is kept between calls, where a change by its reader would spoil later results."""
    array.flags.writeable = False
    return array
