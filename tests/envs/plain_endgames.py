"""A Geister endgame as a linear program over the plain rules, deal by deal, to check the solver against."""

import copy
from collections import defaultdict
from itertools import combinations, product

import numpy as np
from plain_geister import Ghost, PlainGeister, across
from scipy import optimize, sparse


class PlainEndgame(PlainGeister):
    def remember(self, *move):
        """Only observations need the history."""

    def after(self, action):
        game = copy.copy(self)
        game.ghosts = [[Ghost(ghost.at, ghost.blue, counts=None) for ghost in side] for side in self.ghosts]
        game.play(action)
        return game


def deals(position, plies):
    rows, player = position.split()
    board = {(5 - r, c): letter for r, row in enumerate(rows.split("/")) for c, letter in enumerate(row)}
    sides = []
    for letters, frame in (("BR", tuple), ("br", across)):
        squares = [frame(at) for at, letter in board.items() if letter in letters]
        choices = combinations(squares, rows.count(letters[0]))
        sides.append([[Ghost(at, at in blues) for at in squares] for blues in choices])
    for ghosts in product(*sides):
        game = PlainEndgame(max_plies=plies)
        game.ghosts, game.player = list(ghosts), int(player)
        yield game


class SequenceForm:
    """Koller, Megiddo and von Stengel's program. Side 0 moves first."""

    def __init__(self, position, plies):
        self.sequences, self.information_sets = [{(): 0}, {(): 0}], [{}, {}]
        self.payoffs = defaultdict(float)
        games = list(deals(position, plies))
        self.first, self.chance = games[0].player, 1 / len(games)
        for game in games:
            self.walk(game, (), [0, 0])

    def walk(self, game, public, played):
        if game.ending:
            if game.winner is not None:
                self.payoffs[tuple(played)] += self.chance if game.winner == self.first else -self.chance
            return
        side, shown = game.player ^ self.first, tuple(g.blue for ghosts in game.ghosts for g in ghosts if not g.at)
        known, numbers = (tuple(g.blue for g in game.ghosts[game.player]), public, shown), self.sequences[side]
        options = {action: numbers.setdefault((known, action), len(numbers)) for action in game.legal()}
        self.information_sets[side][known] = (played[side], list(options.values()))
        for action, number in options.items():
            self.walk(
                game.after(action), (*public, shown, action), [played[0], number] if side else [number, played[1]]
            )

    def flow(self, side):
        """Row 0 says that the empty sequence is played; each other, that an information set's options sum to it."""
        entries = {(0, 0): 1}
        for row, (before, options) in enumerate(self.information_sets[side].values(), start=1):
            entries |= {(row, before): -1} | {(row, option): 1 for option in options}
        return matrix(entries, (1 + len(self.information_sets[side]), len(self.sequences[side])))

    def value(self, pure=False):
        """The most that side 0 can be sure of. The unknowns are its plan, then a value for each enemy flow row."""
        own, enemy = self.flow(0), self.flow(1)
        payoffs = matrix(self.payoffs, (own.shape[1], enemy.shape[1]))
        in_plan = np.arange(own.shape[1] + enemy.shape[0]) < own.shape[1]
        root = np.arange(own.shape[0]) == 0
        result = optimize.milp(
            -1.0 * (np.arange(len(in_plan)) == own.shape[1]),
            integrality=in_plan * pure,
            bounds=optimize.Bounds(np.where(in_plan, 0, -np.inf), np.where(in_plan, 1, np.inf)),
            constraints=[
                (sparse.hstack([own, sparse.coo_array((own.shape[0], enemy.shape[0]))]), 1.0 * root, 1.0 * root),
                (sparse.hstack([-payoffs.T, enemy.T]), -np.inf, 0),
            ],
        )
        assert result.success
        return -result.fun


def matrix(entries, shape):
    return sparse.coo_array((list(entries.values()), np.array(list(entries), int).reshape(-1, 2).T), shape, float)
