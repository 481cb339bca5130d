"""The Geister network. Besides a policy and a value, it has a belief head, which predicts the enemy's colours.

Its input is `features.py`. With `network.history`, a small network that all ghosts share also reads each one's moves
so far. That gives a guess at the ghost's colour, and a few learned *marks*, which join the input on its square.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.game import Game
from fantomes.geister.bitboards import Side, from_lanes
from fantomes.geister.observation import LAYOUT
from fantomes.geister.rules import FIRST_SET_UP, SET_UPS, GeisterStates
from fantomes.layout import Array
from fantomes_training.config import NetworkConfig
from fantomes_training.games.geister.features import BEHAVIOUR, FEATURES, OFF_BOARD, Encoding, encode, make_tables
from fantomes_training.games.geister.move_kinds import FAMILIES, MoveKinds, classify
from fantomes_training.networks.arrays import Numbers, Tables, pack, precision, spread, take_columns
from fantomes_training.networks.network import Heads, Network
from fantomes_training.networks.recurrence import RecurrentState

_SQUARES = OFF_BOARD + 1
_MARKS = 2  # for each ghost
_MOVES = 4 * 8  # a step in each direction by each ghost
_READER_WIDTH = 16
_HISTORY_WEIGHTS = ("reader.", "marker.", "homes")  # those that only a network with `history` has

_MIRRORED_SQUARES = np.arange(36).reshape(6, 6)[:, ::-1].ravel()
_MIRRORED_STEPS = [36 * direction + square for direction in (0, 3, 2, 1) for square in _MIRRORED_SQUARES]
_MIRRORED_SET_UPS = [FIRST_SET_UP + SET_UPS.index(tuple(sorted(_MIRRORED_SQUARES[list(blues)]))) for blues in SET_UPS]


class GeisterNetwork(Network):
    def __init__(self, game: Game[Any], config: NetworkConfig) -> None:
        marks = 2 * _SQUARES * _MARKS if config.history else 0
        super().__init__(game, config, FEATURES + marks, np.array([np.arange(36), _MIRRORED_SQUARES]))
        self.turns = Tables(actions=np.array([range(game.num_actions), _MIRRORED_STEPS + _MIRRORED_SET_UPS]))
        self.tables: Any = make_tables()
        if config.history:
            self.reader = nn.Linear(len(BEHAVIOUR), _READER_WIDTH)
            self.marker = nn.Linear(_READER_WIDTH, 1 + _MARKS)  # the guess, then the marks
            self.homes = nn.Parameter(torch.randn(4, _READER_WIDTH) * 0.3)  # an embedding of a ghost's home square
        self.belief = nn.Linear(config.width, _SQUARES)
        if config.critic_sees_all:
            self.secrets = nn.Linear(_SQUARES, self.critic.out_features, bias=False)
        self.move_kinds = MoveKinds(config.width) if config.move_kinds else None

    def read(
        self,
        observations: Numbers,
        privileged: Numbers | None = None,
        recurrent: RecurrentState | None = None,
        belief_noise: Numbers | None = None,
    ) -> Heads:
        """`belief_noise`, (batch, 8), shifts its reading of each enemy ghost toward blue."""
        encoding = self._encode(observations)
        features, guesses = self._features_and_guesses(observations, encoding, belief_noise)
        hidden = self.trunk(features, encoding.mirrored, recurrent)
        logits = self.policy(hidden)
        if self.move_kinds is not None:
            logits[:, :FIRST_SET_UP].add_(self._logits_by_kind(self.move_kinds, encoding, hidden, guesses))
        critic = self.critic(hidden)
        if privileged is not None and self.config.critic_sees_all:
            critic = critic + self.secrets(self._true_colours(encoding, privileged))
        if privileged is None or not torch.is_grad_enabled():
            return Heads(logits, critic, encoding.mirrored)

        truth = self.tables.colouring_of[self.index(pack(privileged))]
        colouring_logits = self._colouring_logits(observations, self._blue_logits(encoding, hidden, guesses))
        loss = nn.functional.cross_entropy(colouring_logits, truth, reduction="sum")
        return Heads(logits, critic, encoding.mirrored, {"belief_loss": loss / len(privileged)})

    def privileged_in(self, states: GeisterStates) -> Array:
        """Which enemy ghosts are blue."""
        return from_lanes(Side(*states.waiter).is_blue).view(np.int8)

    def features(self, observations: Numbers) -> tuple[Tensor, Numbers]:
        encoding = self._encode(observations)
        features, _ = self._features_and_guesses(observations, encoding)
        return features, encoding.mirrored

    def colourings(self, observations: Numbers, recurrent: RecurrentState | None = None) -> Tensor:
        """(batch, 70): the probability of each enemy set-up, 0 for those that the captures rule out."""
        return self._colouring_logits(observations, self.blue_logits(observations, recurrent)).softmax(dim=1)

    def blue_logits(self, observations: Numbers, recurrent: RecurrentState | None = None) -> Tensor:
        """(batch, 8): the logit that each enemy ghost is blue, before counting the captured colours."""
        encoding = self._encode(observations)
        features, guesses = self._features_and_guesses(observations, encoding)
        return self._blue_logits(encoding, self.trunk(features, encoding.mirrored, recurrent), guesses)

    def with_missing_parts(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        kinds = {name: zeros for name, zeros in self.state_dict().items() if name.startswith("move_kinds.")}
        return kinds | super().with_missing_parts(self._with_own_history(weights))

    def _with_own_history(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """`weights` with this network's `history`: either dropped, or added with no effect until it is trained."""
        is_geister_network = "belief.weight" in weights
        has_history = "homes" in weights
        if not is_geister_network or has_history == self.config.history:
            return weights
        adapted = {name: tensor for name, tensor in weights.items() if not name.startswith(_HISTORY_WEIGHTS)}
        marks = self.embed.in_features - FEATURES
        adapted["embed.weight"] = nn.functional.pad(weights["embed.weight"][:, :FEATURES], (0, marks))
        if self.config.history:
            own = self.state_dict()
            adapted |= {name: own[name].clone() for name in own if name.startswith(_HISTORY_WEIGHTS)}
            adapted["marker.weight"][0] = 0  # the guess at a colour
            adapted["marker.bias"][0] = 0
        return adapted

    def _encode(self, observations: Numbers) -> Encoding:
        return encode(self.tables.like(observations), observations, self.config.symmetry)

    def _features_and_guesses(
        self, observations: Numbers, encoding: Encoding, belief_noise: Numbers | None = None
    ) -> tuple[Tensor, Tensor | float]:
        """The trunk's input, and for each enemy ghost the logit of being blue that its history suggests."""
        features = self.tensor(encoding.features)
        if not self.config.history:
            return features, 0.0
        games = observations.shape[0]
        readings = self._read_histories(observations, belief_noise)
        places = self.index(encoding.squares)[..., None].expand(-1, -1, -1, _MARKS)
        marks = readings.new_zeros(games, 2, _SQUARES, _MARKS).scatter_add_(2, places, readings[..., 1:])
        return torch.cat([features, marks.flatten(1)], dim=1), readings[:, 1, :, 0]

    def _read_histories(self, observations: Numbers, belief_noise: Numbers | None) -> Tensor:
        """(games, 2, 8, 1 + marks): each ghost's guess, then its marks."""
        behaviour = self.tensor(take_columns(observations, self.tables.like(observations).behaviour))
        homes = self.homes.index_select(0, self.tables.home_kinds).to(behaviour.dtype)
        hidden = self.reader(behaviour.view(-1, len(BEHAVIOUR)) * 0.5)
        hidden = hidden.view(observations.shape[0], 2, 8, _READER_WIDTH) + homes
        readings: Tensor = self.marker(hidden.relu_())
        if belief_noise is not None:
            # The noise acts along the direction in which an approach, the clearest sign of a red, moves a reading.
            effect_of_approach = self.marker.weight @ self.reader.weight[:, BEHAVIOUR.index("approaches")]
            direction = nn.functional.normalize(effect_of_approach, dim=0)
            readings[:, 1] -= self.tensor(belief_noise)[..., None] * direction
        return readings

    def _true_colours(self, encoding: Encoding, is_blue: Numbers) -> Tensor:
        """(games, 37): +1 on the square of an enemy blue, -1 on that of an enemy red, and 0 elsewhere."""
        squares = encoding.squares[:, 1]
        signs = (2 * is_blue - 1) * (squares != OFF_BOARD)
        return self.tensor(spread(signs.T, squares.T, _SQUARES))

    def _logits_by_kind(self, scorer: MoveKinds, encoding: Encoding, hidden: Tensor, guesses: Tensor | float) -> Tensor:
        games = hidden.shape[0]
        squares = self.index(encoding.squares)
        kinds, captured_squares = classify(self.tables.like(encoding.squares), encoding.ghosts)
        kinds = self.index(kinds.reshape(FAMILIES * _MOVES, games).T)
        captured_squares = self.index(captured_squares.reshape(_MOVES, games).T)
        with torch.no_grad():  # only the belief loss shapes the belief
            present = squares[:, 1] != OFF_BOARD
            blue_logits = self._blue_logits(encoding, hidden, guesses) * present
            mean = blue_logits.sum(dim=1, keepdim=True) / present.sum(dim=1, keepdim=True).clamp(min=1)
            centred = (blue_logits - mean) * present
            by_square = centred.new_zeros(games, _SQUARES).scatter_(1, squares[:, 1], centred)
            victims = by_square.gather(1, captured_squares)
        return scorer(hidden, kinds, victims.view(games, 4, 8), squares[:, 0])

    def _blue_logits(self, encoding: Encoding, hidden: Tensor, guesses: Tensor | float) -> Tensor:
        return self.belief(hidden).gather(1, self.index(encoding.squares[:, 1])) + guesses

    def _colouring_logits(self, observations: Numbers, blue_logits: Tensor) -> Tensor:
        """Logits over the 70 colourings: each is the sum of the logits of the ghosts that it makes blue.

        One that contradicts a captured ghost's colour gets -1e9.
        """
        with precision(blue_logits.device, bf16=False):
            known_blue = self.tensor(observations[:, LAYOUT.slices["enemy_is_blue"]])
            row = self.tensor(observations[:, LAYOUT.slices["enemy_row"]])
            is_captured = (row == 0) & row.any(dim=1, keepdim=True)
            known_red = is_captured * (1 - known_blue)
            colourings = self.tensor(self.tables.colourings).T
            contradictions = torch.addmm(known_blue.sum(dim=1, keepdim=True), known_red - known_blue, colourings)
            return torch.addmm(contradictions.clamp_(max=1), blue_logits.float(), colourings, beta=-1e9)
