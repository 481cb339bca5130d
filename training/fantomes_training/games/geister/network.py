"""The Geister network: the board and the races to the corners, a reading of each ghost's history, and a belief."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.game import Game
from fantomes.geister.bitboards import from_lanes
from fantomes.geister.observation import COLOURINGS, GHOST_PARTS, GHOST_TABLES, LAYOUT, possible_colourings
from fantomes.geister.rules import BLUE, DIRECTIONS, FIRST_SET_UP, SET_UPS, GeisterStates
from fantomes.layout import Array, pack_bits
from fantomes_training.config import NetworkConfig
from fantomes_training.networks.network import Heads, Network, Recall

_KINDS = 32  # in each of three families: fighting, racing and guarding
_ROW_STEPS, _COLUMN_STEPS = np.array(list(DIRECTIONS.values()), np.int8).T[:, :, None, None]
# Cells number an 8 by 8 board with the 6 by 6 one in its middle, so that no step wraps around.
_BIT = np.uint64(1) << np.arange(64, dtype=np.uint64)
_SQUARE = np.pad(np.arange(36).reshape(6, 6), 1, constant_values=36).ravel()


def to_corners(row: Array, column: Array) -> Array:
    """Steps to the two exits, then to the two home corners."""
    return np.array([5 - row + column, 10 - row - column, row + column, 5 + row - column])


def _around(boards: Array) -> Array:
    return boards << 1 | boards >> 1 | boards << 8 | boards >> 8


def _number(*flags: Array) -> Array:
    number = np.zeros(np.broadcast_shapes(*(flag.shape for flag in flags)), np.int8)
    for flag in flags:
        number += number + flag
    return number


def classify(row: Array, column: Array, blue: Array, present: Array) -> tuple[Array, Array]:
    """For each step of each own ghost: its kinds, (3, 4, 8, games), and the square that it captures on, or 36.

    A kind is such as "a red steps next to an enemy", so that a lesson learned on one square holds on all.
    The arguments are (side, ghost, game), in the mover's frame.
    """
    to_row, to_column = row[0] + _ROW_STEPS, column[0] + _COLUMN_STEPS
    ghosts, cells = _BIT.take(8 * row + column + 9) * present.view(np.uint8), (8 * to_row + to_column + 9) & 63
    (own, enemy), target = ghosts.sum(axis=1), _BIT.take(cells)
    captures, contact = target & enemy != 0, _around(enemy)
    backed = _around(target) & (own ^ ghosts[0]) != 0
    fighting = _number(blue[0], captures, ghosts[0] & contact != 0, target & contact != 0, backed)

    steps, after = to_corners(row, column) + 20 * (1 - present), to_corners(to_row, to_column)
    before, (ours, theirs) = steps[:, 0], steps.min(axis=2).transpose(1, 0, 2)[:, :, None, None]
    to_exit = before[:2].min(axis=0)
    nearer, leads = after[:2].min(axis=0) < to_exit, to_exit == to_exit.min(axis=0)
    racing = _number(blue[0], nearer, leads, (after[:2] + 1 < theirs[:2]).any(axis=0), _ROW_STEPS > 0)

    guards, danger = before[2:, None] == ours[2:], np.where(theirs[2:] < 5, theirs[2:], np.int8(20))
    others = np.where(guards, np.int8(20), before[2:, None]).min(axis=2, keepdims=True)
    alone = guards & (guards.sum(axis=2, keepdims=True, dtype=np.int8) == 1)
    guarded = np.minimum(np.where(alone, others, ours[2:]), after[2:])
    late_before, late_after = ((guard - danger).max(axis=0).clip(-2, 1) + 2 for guard in (ours[2:], guarded))
    guarding = 8 * late_before + 2 * late_after + (captures & (after[2:] == danger).any(axis=0))
    kinds = np.array([fighting, racing + _KINDS, guarding + 2 * _KINDS])
    return kinds, np.where(captures, _SQUARE.take(cells), 36)


class MoveKinds(nn.Module):
    """The trunk gives each kind a logit, and weighs the belief in a victim's colour. All start at zero."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(3 * _KINDS + 1, width))
        self.bias = nn.Parameter(torch.zeros(3 * _KINDS + 1))

    def forward(self, hidden: Tensor, kinds: Tensor, victims: Tensor, squares: Tensor) -> Tensor:
        """(games, 144) to add to the logits. `victims` is (games, 4, 8), the logit that a captured ghost is blue."""
        worth, count = nn.functional.linear(hidden, self.weight.to(hidden), self.bias.to(hidden)), len(hidden)
        steps = worth.gather(1, kinds).view(count, 3, 4, 8).sum(dim=1) + worth[:, -1, None, None] * victims
        board = steps.new_zeros(count, 4, 37).scatter(2, squares[:, None].expand(-1, 4, -1), steps)
        return board[:, :, :36].reshape(count, FIRST_SET_UP)


_MIRROR = np.arange(36).reshape(6, 6)[:, ::-1].ravel()
_MIRRORED_ACTIONS = [36 * direction + square for direction in (0, 3, 2, 1) for square in _MIRROR] + [
    FIRST_SET_UP + SET_UPS.index(tuple(sorted(_MIRROR[list(blues)]))) for blues in SET_UPS
]
_ACTIONS = np.array([range(len(_MIRRORED_ACTIONS)), _MIRRORED_ACTIONS])
_FIELD = {part.name: index for index, part in enumerate(GHOST_PARTS)}
_BEHAVIOUR = [
    _FIELD[name] for name in ("row", "recent", "moves", "approaches", "flights", "stands", "captures", "lingers")
]
_APPROACHES = _BEHAVIOUR.index(_FIELD["approaches"])
_HOME_KINDS = np.array([0, 1, 1, 0, 2, 3, 3, 2])  # by ghost: mirror images share a kind
_OFF_BOARD = 36
_RACE_STEPS = (np.arange(64)[:, None] <= np.array([0, 1, 2, 3, 4, 6])).astype(np.int8)  # a distance, as six flags
_CLOCK = (np.arange(2**14)[:, None] <= np.array([2, 4, 8, 16, 32, 64, 128])).astype(np.int8)  # plies left, likewise
_FEATURES = 3 * 36 + 10 * 6 + 16 + 7 + 1
_MARKS = 2  # learned numbers per ghost, laid on its square
_HISTORY = ("reader.", "marker.", "homes")  # the weights that only `history` has


class _Position(NamedTuple):
    features: Array  # (games, _FEATURES)
    squares: Array  # (games, 2, 8): each ghost's square as the network sees it, or _OFF_BOARD
    mirrored: Array  # (games,) 0 or 1
    ghosts: tuple[Array, Array, Array, Array]  # row, column, blue and present, each (2, 8, games)


def _encode(observations: Array, symmetry: bool) -> _Position:
    count, part = len(observations), LAYOUT.slices
    # As (side, field, ghost, game), so that each operation runs along all the games.
    ghosts = np.ascontiguousarray(
        observations[:, GHOST_TABLES].reshape(count, 2, -1, 8)[:, :, :3].transpose(1, 2, 3, 0)
    )
    blue, row, column = ghosts[:, 0], ghosts[:, 1] - 1, ghosts[:, 2] - 1
    present = (row >= 0).view(np.int8)
    row[1], column[1] = 5 - row[1], 5 - column[1]
    lean = ((2 * column - 5) * present * (1 + 2 * blue)).sum(axis=(0, 1), dtype=np.int16)
    mirrored = ((lean < 0) & symmetry).view(np.int8)
    column += (5 - 2 * column) * mirrored
    squares = (6 * row + column - _OFF_BOARD) * present + _OFF_BOARD

    steps = to_corners(row, column) + 20 * (1 - present)
    to_exits, to_homes = steps[:2, 0], steps[2:, 0]
    races = np.concatenate([to_exits + 20 * (1 - blue[0]), to_exits + 20 * blue[0], to_homes, steps[:, 1]]).min(axis=1)

    features = np.zeros((count, _FEATURES), np.int8)
    planes = np.array([1 - blue[0], 2 + 0 * blue[1]]) * 36  # own blue, own red, enemy
    # A ghost off the board lands on the first entry after the planes, which is overwritten below.
    entries = np.where(present, planes + squares, 3 * 36) + np.arange(count) * _FEATURES
    features.reshape(-1)[entries] = (
        1 + blue * np.array([0, 1], np.int8)[:, None, None]
    )  # an enemy known to be blue is 2
    features[:, 108:168] = _RACE_STEPS.take(races.T, axis=0).reshape(count, -1)
    features[:, 168:184] = observations[:, part["gone"]]
    features[:, 184:191] = _CLOCK.take(pack_bits(observations[:, part["plies_left"]]), axis=0)
    features[:, 191:] = observations[:, part["set_up"]]
    return _Position(
        features, np.ascontiguousarray(squares.transpose(2, 0, 1), np.int64), mirrored, (row, column, blue, present)
    )


class GeisterNetwork(Network):
    def __init__(self, game: Game[Any], config: NetworkConfig) -> None:
        inputs = _FEATURES + config.history * 2 * (_OFF_BOARD + 1) * _MARKS
        super().__init__(game, config, inputs, np.array([np.arange(36), _MIRROR]))
        self.turned_actions = _ACTIONS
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
        observations: Array,
        privileged: Array | None = None,
        recall: Recall | None = None,
        belief_noise: Array | None = None,
    ) -> Heads:
        """`belief_noise`, (batch, 8), leans its reading of each enemy ghost toward blue."""
        position = _encode(observations, self.config.symmetry)
        features, guesses = self._features_and_guesses(observations, position, belief_noise)
        hidden = self.trunk(features, position.mirrored, recall)
        logits = self.policy(hidden)
        if self.move_kinds is not None:
            logits[:, :FIRST_SET_UP] += self._by_kind(self.move_kinds, position, hidden, guesses)
        critic = self.critic(hidden)
        if privileged is not None and self.config.critic_sees_all:  # +1 for a blue, -1 for a red, and 0 if unseen
            board, squares = np.zeros((len(privileged), _OFF_BOARD + 1), np.int8), position.squares[:, 1]
            np.put_along_axis(board, squares, (2 * privileged - 1) * (squares != _OFF_BOARD), axis=1)
            critic = critic + self.secrets(self.tensor(board))
        if privileged is None or not torch.is_grad_enabled():
            return Heads(logits, critic, position.mirrored)
        truth = self.index(_COLOURING_OF[pack_bits(privileged)])
        colourings = self._colouring_logits(observations, self._by_ghost(position, hidden, guesses))
        loss = nn.functional.cross_entropy(colourings, truth, reduction="sum")
        return Heads(logits, critic, position.mirrored, {"belief_loss": loss / len(privileged)})

    def privileged_in(self, states: GeisterStates) -> Array:
        """Which enemy ghosts are blue."""
        return from_lanes(states.waiter[BLUE]).view(np.int8)

    def features(self, observations: Array) -> tuple[Tensor, Array]:
        position = _encode(observations, self.config.symmetry)
        return self._features_and_guesses(observations, position)[0], position.mirrored

    def colourings(self, observations: Array, recall: Recall | None = None) -> Tensor:
        """(batch, 70): the probability of each enemy set-up, 0 for those that the captures rule out."""
        return self._colouring_logits(observations, self.blue_logits(observations, recall)).softmax(dim=1)

    def blue_logits(self, observations: Array, recall: Recall | None = None) -> Tensor:
        """(batch, 8): how blue each enemy ghost looks, before counting the colours."""
        position = _encode(observations, self.config.symmetry)
        features, guesses = self._features_and_guesses(observations, position)
        return self._by_ghost(position, self.trunk(features, position.mirrored, recall), guesses)

    def _features_and_guesses(
        self, observations: Array, position: _Position, belief_noise: Array | None = None
    ) -> tuple[Tensor, Tensor | float]:
        """The trunk's input, and for each enemy ghost the logit of being blue that its history suggests."""
        features, count, squares = self.tensor(position.features), len(observations), self.index(position.squares)
        guesses: Tensor | float = 0.0
        if self.config.history:
            behaviour = self.tensor(observations.take(_BEHAVIOUR_ENTRIES, axis=1)).view(count * 16, -1)
            homes = self.homes.index_select(0, self.index(_HOME_KINDS)).to(behaviour.dtype)
            signs = self.reader(behaviour * 0.5).view(count, 2, 8, -1) + homes
            readings = self.marker(signs.relu_())
            if belief_noise is not None:  # along the line on which an approach, the clearest tell, moves a reading
                boldness = nn.functional.normalize(self.marker.weight @ self.reader.weight[:, _APPROACHES], dim=0)
                readings[:, 1] -= self.tensor(belief_noise)[..., None] * boldness
            places = squares[..., None].expand(-1, -1, -1, _MARKS)
            boards = readings.new_zeros(count, 2, _OFF_BOARD + 1, _MARKS).scatter_add_(2, places, readings[..., 1:])
            features, guesses = torch.cat([features, boards.view(count, -1)], dim=1), readings[:, 1, :, 0]
        return features, guesses

    def _by_kind(self, scorer: MoveKinds, position: _Position, hidden: Tensor, guesses: Tensor | float) -> Tensor:
        count, squares = len(hidden), self.index(position.squares)
        kinds, targets = (
            self.index(np.ascontiguousarray(part.reshape(-1, count).T, np.int64)) for part in classify(*position.ghosts)
        )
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

    def _colouring_logits(self, observations: Array, by_ghost: Tensor) -> Tensor:
        """Logits over the 70 colourings: each is the sum of the logits of the ghosts that it makes blue."""
        with torch.autocast(by_ghost.device.type, enabled=False):
            ruled_out = self.tensor((~possible_colourings(observations)).view(np.int8))
            return torch.addmm(ruled_out, by_ghost.float(), self.tensor(COLOURINGS).T, beta=-1e9)


_BEHAVIOUR_ENTRIES = np.arange(LAYOUT.size)[GHOST_TABLES].reshape(2, -1, 8)[:, _BEHAVIOUR].transpose(0, 2, 1).ravel()
_COLOURING_OF = np.full(256, -100)  # cross_entropy ignores -100: an enemy that has not set up has no colouring
_COLOURING_OF[pack_bits(COLOURINGS)] = np.arange(len(COLOURINGS))
