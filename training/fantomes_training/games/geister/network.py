"""The Geister network: the board and the races to the corners, a reading of each ghost's history, and a belief."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.game import Game
from fantomes.geister.bitboards import from_lanes
from fantomes.geister.observation import COLOURINGS, GHOST_PARTS, GHOST_TABLES, LAYOUT
from fantomes.geister.rules import BLUE, DIRECTIONS, FIRST_SET_UP, SET_UPS, GeisterStates
from fantomes.layout import Array, pack_bits
from fantomes_training.config import NetworkConfig
from fantomes_training.networks.arrays import (
    Numbers,
    Tables,
    library,
    pack,
    precision,
    side_by_side,
    spread,
    stack,
    take,
    take_columns,
    whole,
)
from fantomes_training.networks.network import Heads, Network, Recall

_KINDS = 32  # in each of three families: fighting, racing and guarding
_OFF_BOARD = 36
_MIRROR = np.arange(36).reshape(6, 6)[:, ::-1].ravel()
_MIRRORED_ACTIONS = [36 * direction + square for direction in (0, 3, 2, 1) for square in _MIRROR] + [
    FIRST_SET_UP + SET_UPS.index(tuple(sorted(_MIRROR[list(blues)]))) for blues in SET_UPS
]
_FIELD = {part.name: index for index, part in enumerate(GHOST_PARTS)}
_BEHAVIOUR = [
    _FIELD[name] for name in ("row", "recent", "moves", "approaches", "flights", "stands", "captures", "lingers")
]
_APPROACHES = _BEHAVIOUR.index(_FIELD["approaches"])
_FEATURES = 3 * 36 + 10 * 6 + 16 + 7 + 1
_MARKS = 2  # learned numbers per ghost, laid on its square
_HISTORY = ("reader.", "marker.", "homes")  # the weights that only `history` has


def make_tables() -> Tables:
    """Cells number an 8 by 8 board with the 6 by 6 one in its middle, so that no step wraps around."""
    bit = np.pad(1 << np.arange(36).reshape(6, 6), 1).ravel()
    row_steps, column_steps = np.array(list(DIRECTIONS.values()), np.int8).T[:, :, None, None]
    colouring_of = np.full(256, -100)  # cross_entropy ignores -100: an enemy that has not set up has no colouring
    colouring_of[pack_bits(COLOURINGS)] = np.arange(len(COLOURINGS))
    return Tables(
        square=np.pad(np.arange(36).reshape(6, 6), 1, constant_values=_OFF_BOARD).ravel(),  # by cell, as are these two
        bit=bit,
        around=np.roll(bit, 1) | np.roll(bit, -1) | np.roll(bit, 8) | np.roll(bit, -8),
        row_steps=row_steps,
        column_steps=column_steps,
        race_flags=(np.arange(64)[:, None] <= np.array([0, 1, 2, 3, 4, 6])).astype(np.int8),  # by distance
        clock=np.array([2, 4, 8, 16, 32, 64, 128]),  # plies left
        behaviour=np.arange(LAYOUT.size)[GHOST_TABLES].reshape(2, -1, 8)[:, _BEHAVIOUR].transpose(0, 2, 1).ravel(),
        home_kinds=np.array([0, 1, 1, 0, 2, 3, 3, 2]),  # by ghost: mirror images share a kind
        colourings=COLOURINGS,
        colouring_of=colouring_of,
    )


def to_corners(row: Numbers, column: Numbers) -> Numbers:
    """Steps to the two exits, then to the two home corners."""
    return stack(5 - row + column, 10 - row - column, row + column, 5 + row - column)


def _number(*flags: Numbers) -> Numbers:
    return reduce(lambda number, digit: number + number + digit, map(whole, flags))


def classify(tables: Any, row: Numbers, column: Numbers, blue: Numbers, present: Numbers) -> tuple[Numbers, Numbers]:
    """For each step of each own ghost: its kinds, (3, 4, 8, games), and the square that it captures on, or 36.

    A kind is such as "a red steps next to an enemy", so that a lesson learned on one square holds on all.
    The ghosts are (side, ghost, game), in the mover's frame.
    """
    xp, to_row, to_column = library(row), row[0] + tables.row_steps, column[0] + tables.column_steps
    cells, targets = 8 * row + column + 9, whole((8 * to_row + to_column + 9) & 63, np.intp)
    ghosts, around = take(tables.bit, cells) * present, take(tables.around, targets)
    own, enemy = ghosts[0].sum(axis=0), ghosts[1].sum(axis=0)
    captures, in_contact = take(tables.bit, targets) & enemy != 0, take(tables.around, cells[0]) & enemy != 0
    fighting = _number(blue[0], captures, in_contact, around & enemy != 0, around & (own - ghosts[0]) != 0)

    steps, after = to_corners(row, column) + 20 * (1 - present), to_corners(to_row, to_column)
    before, nearest = steps[:, 0], xp.amin(steps, axis=2)[:, :, None, None]
    ours, theirs, to_exit = nearest[:, 0], nearest[:, 1], xp.minimum(before[0], before[1])
    nearer, leads = xp.minimum(after[0], after[1]) < to_exit, to_exit == xp.amin(to_exit, axis=0)
    racing = _number(blue[0], nearer, leads, (after[:2] + 1 < theirs[:2]).any(axis=0), to_row > row[0])

    guards, danger = before[2:, None] == ours[2:], xp.where(theirs[2:] < 5, theirs[2:], 20)
    others = xp.amin(xp.where(guards, 20, before[2:, None]), axis=2, keepdims=True)
    alone = guards & (guards.sum(axis=2, keepdims=True) == 1)
    guarded = xp.minimum(xp.where(alone, others, ours[2:]), after[2:])
    late_before, late_after = (xp.amax(guard - danger, axis=0).clip(-2, 1) + 2 for guard in (ours[2:], guarded))
    guarding = 8 * late_before + 2 * late_after + whole(captures & (after[2:] == danger).any(axis=0))
    kinds = stack(fighting, racing + _KINDS, guarding + 2 * _KINDS)
    return kinds, xp.where(captures, take(tables.square, targets), _OFF_BOARD)


class MoveKinds(nn.Module):
    """The trunk gives each kind a logit, and weighs the belief in a victim's colour. All start at zero."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(3 * _KINDS + 1, width))
        self.bias = nn.Parameter(torch.zeros(3 * _KINDS + 1))

    def forward(self, hidden: Tensor, kinds: Tensor, victims: Tensor, squares: Tensor) -> Tensor:
        """(games, 144) to add to the logits. `victims` is (games, 4, 8), the logit that a captured ghost is blue."""
        worth, count = nn.functional.linear(hidden, self.weight.to(hidden), self.bias.to(hidden)), hidden.shape[0]
        steps = worth.gather(1, kinds).view(count, 3, 4, 8).sum(dim=1) + worth[:, -1, None, None] * victims
        board = steps.new_zeros(count, 4, 37).scatter(2, squares[:, None].expand(-1, 4, -1), steps)
        return board[:, :, :36].reshape(count, FIRST_SET_UP)


class _Position(NamedTuple):
    features: Numbers  # (games, _FEATURES)
    squares: Numbers  # (games, 2, 8): each ghost's square as the network sees it, or _OFF_BOARD
    mirrored: Numbers  # (games,) 0 or 1
    ghosts: tuple[Numbers, Numbers, Numbers, Numbers]  # row, column, blue and present, each (2, 8, games)


def _encode(tables: Any, observations: Numbers, symmetry: bool) -> _Position:
    xp, count, part = library(observations), observations.shape[0], LAYOUT.slices
    fields = observations[:, GHOST_TABLES].reshape(count, 2, len(GHOST_PARTS), 8)[:, :, :3]
    ghosts = whole(fields.swapaxes(0, 3).swapaxes(0, 2))  # (field, side, ghost, game): operations run along the games
    blue, present = ghosts[0], whole(ghosts[1] > 0)
    row, column = (stack(each[0] - 1, 6 - each[1]) for each in (ghosts[1], ghosts[2]))
    lean = ((2 * column - 5) * present * (1 + 2 * blue)).sum(axis=(0, 1))
    mirrored = whole(lean < 0) * int(symmetry)
    column = column + (5 - 2 * column) * mirrored
    squares = (6 * row + column - _OFF_BOARD) * present + _OFF_BOARD

    steps = to_corners(row, column) + 20 * (1 - present)
    to_exits, to_homes = steps[:2, 0], steps[2:, 0]
    races = xp.concatenate([to_exits + 20 * (1 - blue[0]), to_exits + 20 * blue[0], to_homes, steps[:, 1]])

    # The planes are own blue, own red and enemy, where one that is known to be blue is 2.
    entries = xp.where(present == 1, squares + stack(36 - 36 * blue[0], 72 + 0 * blue[1]), 3 * 36)
    planes = spread(stack(present[0], 1 + blue[1]).reshape(16, count), entries.reshape(16, count), 3 * 36 + 1)
    features = side_by_side(
        planes[:, :-1],
        take(tables.race_flags, xp.amin(races, axis=1).T).reshape(count, 10 * 6),
        observations[:, part["gone"]],
        pack(observations[:, part["plies_left"]])[:, None] <= tables.clock,
        observations[:, part["set_up"]],
    )
    by_game = whole(squares.reshape(16, count).T, np.int64).reshape(count, 2, 8)
    return _Position(features, by_game, mirrored, (row, column, blue, present))


class GeisterNetwork(Network):
    def __init__(self, game: Game[Any], config: NetworkConfig) -> None:
        inputs = _FEATURES + config.history * 2 * (_OFF_BOARD + 1) * _MARKS
        super().__init__(game, config, inputs, np.array([np.arange(36), _MIRROR]))
        self.turns = Tables(actions=np.array([range(game.num_actions), _MIRRORED_ACTIONS]))
        self.tables: Any = make_tables()
        if config.history:  # the same for every ghost of either side: marks for its square, and a guess at its colour
            self.reader, self.marker = nn.Linear(len(_BEHAVIOUR), 16), nn.Linear(16, _MARKS + 1)
            self.homes = nn.Parameter(torch.randn(4, 16) * 0.3)
        self.belief = nn.Linear(config.width, _OFF_BOARD + 1)
        if config.critic_sees_all:
            self.secrets = nn.Linear(_OFF_BOARD + 1, self.critic.out_features, bias=False)
        self.move_kinds = MoveKinds(config.width) if config.move_kinds else None

    def with_missing_parts(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        kinds = {name: zeros for name, zeros in self.state_dict().items() if name.startswith("move_kinds.")}
        return kinds | super().with_missing_parts(self._with_own_history(weights))

    def _with_own_history(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """`weights` with this network's `history`: either dropped, or added with no effect as yet."""
        if "belief.weight" not in weights or ("homes" in weights) == self.config.history:
            return weights
        inputs = nn.functional.pad(weights["embed.weight"][:, :_FEATURES], (0, self.embed.in_features - _FEATURES))
        added = {name: tensor.clone() for name, tensor in self.state_dict().items() if name.startswith(_HISTORY)}
        if added:
            added["marker.weight"][0] = added["marker.bias"][0] = 0  # the guess at a colour
        kept = {name: tensor for name, tensor in weights.items() if not name.startswith(_HISTORY)}
        return kept | added | {"embed.weight": inputs}

    def read(
        self,
        observations: Numbers,
        privileged: Numbers | None = None,
        recall: Recall | None = None,
        belief_noise: Numbers | None = None,
    ) -> Heads:
        """`belief_noise`, (batch, 8), leans its reading of each enemy ghost toward blue."""
        position = self._position(observations)
        features, guesses = self._features_and_guesses(observations, position, belief_noise)
        hidden = self.trunk(features, position.mirrored, recall)
        logits = self.policy(hidden)
        if self.move_kinds is not None:
            logits[:, :FIRST_SET_UP].add_(self._by_kind(self.move_kinds, position, hidden, guesses))
        critic = self.critic(hidden)
        if privileged is not None and self.config.critic_sees_all:  # +1 for a blue, -1 for a red, and 0 if unseen
            squares = position.squares[:, 1]
            board = spread(((2 * privileged - 1) * (squares != _OFF_BOARD)).T, squares.T, _OFF_BOARD + 1)
            critic = critic + self.secrets(self.tensor(board))
        if privileged is None or not torch.is_grad_enabled():
            return Heads(logits, critic, position.mirrored)
        truth = self.tables.colouring_of[self.index(pack(privileged))]
        colourings = self._colouring_logits(observations, self._by_ghost(position, hidden, guesses))
        loss = nn.functional.cross_entropy(colourings, truth, reduction="sum")
        return Heads(logits, critic, position.mirrored, {"belief_loss": loss / len(privileged)})

    def privileged_in(self, states: GeisterStates) -> Array:
        """Which enemy ghosts are blue."""
        return from_lanes(states.waiter[BLUE]).view(np.int8)

    def features(self, observations: Numbers) -> tuple[Tensor, Numbers]:
        position = self._position(observations)
        return self._features_and_guesses(observations, position)[0], position.mirrored

    def colourings(self, observations: Numbers, recall: Recall | None = None) -> Tensor:
        """(batch, 70): the probability of each enemy set-up, 0 for those that the captures rule out."""
        return self._colouring_logits(observations, self.blue_logits(observations, recall)).softmax(dim=1)

    def blue_logits(self, observations: Numbers, recall: Recall | None = None) -> Tensor:
        """(batch, 8): how blue each enemy ghost looks, before counting the colours."""
        position = self._position(observations)
        features, guesses = self._features_and_guesses(observations, position)
        return self._by_ghost(position, self.trunk(features, position.mirrored, recall), guesses)

    def _position(self, observations: Numbers) -> _Position:
        return _encode(self.tables.like(observations), observations, self.config.symmetry)

    def _features_and_guesses(
        self, observations: Numbers, position: _Position, belief_noise: Numbers | None = None
    ) -> tuple[Tensor, Tensor | float]:
        """The trunk's input, and for each enemy ghost the logit of being blue that its history suggests."""
        features, count, squares = self.tensor(position.features), observations.shape[0], self.index(position.squares)
        guesses: Tensor | float = 0.0
        if self.config.history:
            behaviour = self.tensor(take_columns(observations, self.tables.like(observations).behaviour))
            homes = self.homes.index_select(0, self.tables.home_kinds).to(behaviour.dtype)
            signs = self.reader(behaviour.view(-1, len(_BEHAVIOUR)) * 0.5).view(count, 2, 8, -1) + homes
            readings = self.marker(signs.relu_())
            if belief_noise is not None:  # along the line on which an approach, the clearest tell, moves a reading
                boldness = nn.functional.normalize(self.marker.weight @ self.reader.weight[:, _APPROACHES], dim=0)
                readings[:, 1] -= self.tensor(belief_noise)[..., None] * boldness
            places = squares[..., None].expand(-1, -1, -1, _MARKS)
            boards = readings.new_zeros(count, 2, _OFF_BOARD + 1, _MARKS).scatter_add_(2, places, readings[..., 1:])
            features, guesses = torch.cat([features, boards.view(count, -1)], dim=1), readings[:, 1, :, 0]
        return features, guesses

    def _by_kind(self, scorer: MoveKinds, position: _Position, hidden: Tensor, guesses: Tensor | float) -> Tensor:
        count, squares = hidden.shape[0], self.index(position.squares)
        moves = classify(self.tables.like(position.squares), *position.ghosts)
        kinds, targets = (self.index(part.reshape(-1, count).T) for part in moves)
        with torch.no_grad():  # only the belief loss shapes the belief
            present = squares[:, 1] != _OFF_BOARD
            by_ghost = self._by_ghost(position, hidden, guesses) * present
            by_ghost = (
                by_ghost - by_ghost.sum(dim=1, keepdim=True) / present.sum(dim=1, keepdim=True).clamp(min=1)
            ) * present
            victims = by_ghost.new_zeros(count, _OFF_BOARD + 1).scatter_(1, squares[:, 1], by_ghost).gather(1, targets)
        return scorer(hidden, kinds, victims.view(count, 4, 8), squares[:, 0])

    def _by_ghost(self, position: _Position, hidden: Tensor, guesses: Tensor | float) -> Tensor:
        return self.belief(hidden).gather(1, self.index(position.squares[:, 1])) + guesses

    def _colouring_logits(self, observations: Numbers, by_ghost: Tensor) -> Tensor:
        """Logits over the 70 colourings: each is the sum of the logits of the ghosts that it makes blue."""
        with precision(by_ghost.device, bf16=False):
            blue, row = (self.tensor(observations[:, LAYOUT.slices[name]]) for name in ("enemy_is_blue", "enemy_row"))
            red = ((row == 0) & row.any(dim=1, keepdim=True)) * (1 - blue)  # captured, and not blue
            colourings = self.tensor(self.tables.colourings).T
            contradictions = torch.addmm(blue.sum(dim=1, keepdim=True), red - blue, colourings)
            return torch.addmm(contradictions.clamp_(max=1), by_ghost.float(), colourings, beta=-1e9)
