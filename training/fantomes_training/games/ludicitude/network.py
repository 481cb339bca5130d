"""The Ludicitude network: the position in one standard orientation, with distances spelt out."""

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.layout import Array, pack_bits
from fantomes.ludicitude.board import CARDS, NOWHERE, members
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.observation import LAYOUT, known_places
from fantomes.ludicitude.rules import FIRST_KEY, GHOST_1, KEYS, MOVE_PACMAN, NUM_ACTIONS, PACMAN, PLACES, SYMBOLS
from fantomes_training.config import NetworkConfig
from fantomes_training.networks.inference import padded
from fantomes_training.networks.network import Heads, Network, Recall

TRAITS = 14  # of each card
_CARDS = np.arange(CARDS, dtype=np.int32)


class CardTraits:
    """What each card means for the next round, so that a lesson learned on one card holds on all."""

    def __init__(self, game: Ludicitude, top: int) -> None:
        """`top` is the value of a trait that holds."""
        halves, near = members(np.arange(1 << 12) << np.array([[0], [12]])), game.board.within(1)
        self._top = np.int8(top)
        self._within_two = np.bitwise_or.reduce(halves * game.board.within(2)[:CARDS], axis=-1).astype(np.int32)
        self._moves = game.rules.moves[MOVE_PACMAN].astype(np.int32).ravel()  # by the three pawns' places
        self._threats = (near[:, None] | near).astype(np.int32).ravel()  # by the two ghosts'

    def of_cards(self, pawns: Array, objectives: Array, key_cards: Array, is_pacman: Array, jumping: Array) -> Array:
        """(games, TRAITS, 24). `pawns` has the ghost to move first, and `key_cards` is empty once no jump is left."""
        first, second, pacman = pawns.astype(np.int32)
        objectives, key_cards = objectives.astype(np.int32), key_cards.astype(np.int32)
        places, landings = (first * PLACES + second) * PLACES + pacman, key_cards & ~objectives
        moves, threats = self._moves.take(places), self._threats.take(places // PLACES)
        jumps = landings * (((moves & key_cards) != 0) | jumping)
        safe = (moves | jumps) & ~threats
        sets = [
            *(threats, moves, jumps, safe, self._around(safe), objectives),
            *(key_cards, self._around(key_cards), landings & self._around(objectives)),
            key_cards * ((landings & ~threats) != 0),
        ]
        traits = np.empty((len(places), TRAITS, CARDS), np.int8)
        octets = np.stack(sets, axis=1).view(np.uint8).reshape(-1, len(sets), 4)
        traits[:, : len(sets)] = np.unpackbits(octets, axis=2, count=CARDS, bitorder="little") * self._top

        # What Pacman could do next, were the mover on each card.
        stride, own = np.where(is_pacman, np.int32(1), np.int32(PLACES**2)), np.where(is_pacman, pacman, first)
        after = (places - own * stride)[:, None] + _CARDS * stride[:, None]
        moves = self._moves.take(after)
        reaches_key = (moves & key_cards[:, None]) != 0
        safe = (moves | landings[:, None] * reaches_key) & ~self._threats.take(after // PLACES)
        traits[:, -4] = np.minimum(np.bitwise_count(safe), 6)
        traits[:, -3] = ((safe & objectives[:, None]) != 0) * self._top
        traits[:, -2] = ((moves & objectives[:, None]) != 0) * self._top
        traits[:, -1] = reaches_key * self._top
        return traits

    def _around(self, cards: Array) -> Array:
        """The cards within one of Pacman's moves."""
        return self._within_two[0].take(cards & 0xFFF) | self._within_two[1].take(cards >> 12)


_NEAR = 4  # a nearness is this minus a distance, and at least 0
_CLOCK = (np.arange(2**14)[:, None] <= np.array([1, 2, 3, 5, 8, 12])).astype(np.int8)  # rounds left, as flags
_PLAIN = np.concatenate(
    [np.arange(LAYOUT.size)[LAYOUT.slices[n]] for n in ("agent", "phase", "jump_offered", "jumps_left")]
)
_KEY_FEATURES = 3
_KEY_SHARPNESS = 8  # at first, the logits that a key gains for each unit of its value
_FEATURES = 12 * CARDS + len(_PLAIN) + 6 + 2 + 3 * 3 + len(KEYS) * _KEY_FEATURES


class LudicitudeNetwork(Network):
    def __init__(self, game: Ludicitude, config: NetworkConfig) -> None:
        board = game.board
        images = board.symmetries if config.symmetry else np.arange(CARDS)[None]
        super().__init__(game, config, _FEATURES + config.tactics * TRAITS * CARDS, images)
        self._tactics = CardTraits(game, _NEAR) if config.tactics else None
        if config.tactics:  # the trunk gives each trait of a card a logit
            self.traits, self.key_trust = nn.Linear(config.width, TRAITS), nn.Parameter(torch.ones(()))
            nn.init.zeros_(self.traits.weight)
            nn.init.zeros_(self.traits.bias)
        self._teleport, self._jumps_are_hidden = game.options.teleport, bool(game.options.view_radius)
        self._places = np.column_stack([images, np.full(len(images), NOWHERE)])
        self.turned_actions = np.column_stack([images, np.tile(np.arange(FIRST_KEY, NUM_ACTIONS), (len(images), 1))])
        # Sets of cards are looked up twelve cards at a time: their images, and how near each card is to them.
        halves = members(np.arange(1 << 12) << np.array([[0], [12]]))
        nearness = np.maximum(_NEAR - board.distance, 0)
        self._images = (halves @ (1 << images.T).astype(np.float64)).astype(np.int64)
        self._near_set = (halves[..., None] * nearness).max(axis=2)
        # For a pawn: its card, how near each card is to it, and the cards one link away.
        pawn = np.hstack([np.eye(CARDS, dtype=np.int8) * _NEAR, nearness, board.adjacent * np.int8(_NEAR)])
        self._pawn = np.pad(pawn, ((0, 1), (0, 0)))
        self._neighbour_counts = board.adjacent.sum(axis=1) - 2

    def read(self, observations: Array, privileged: Array | None = None, recall: Recall | None = None) -> Heads:
        if self._tactics is None:
            return super().read(observations, privileged, recall)
        features, symmetry = self.features(observations)
        hidden = self.trunk(features, symmetry, recall)
        cards = (self.traits(hidden)[:, None] @ features[:, _FEATURES:].view(-1, TRAITS, CARDS))[:, 0]
        keys = _KEY_SHARPNESS * self.key_trust * self._values_of_keys(observations)
        logits = self.policy(hidden) + torch.cat([cards, keys.to(cards)], dim=1)
        return Heads(logits, self.critic(hidden), symmetry)

    @torch.no_grad()
    def _values_of_keys(self, observations: Array) -> Tensor:
        """(batch, keys): where Pacman picks a key, the network's own value of the position that each gives."""
        values = self.key_trust.new_zeros(len(observations), len(KEYS))
        if len(picking := np.flatnonzero(observations[:, LAYOUT.slices["phase"]][:, 1])):
            after = observations[picking].repeat(len(KEYS), axis=0)
            after[:, LAYOUT.slices["phase"]] = [0, 0, 1]
            after[:, LAYOUT.slices["key"]] = np.tile(np.eye(len(KEYS), dtype=np.int8), (len(picking), 1))
            hidden = self.trunk(*self.features(padded(after)), None)[: len(after)]
            values[self.index(picking)] = self.bounded_value(self.critic(hidden)).view(-1, len(KEYS))
        return values

    def features(self, observations: Array) -> tuple[Tensor, Array]:
        features, symmetry = self._encode(observations)
        return self.tensor(features) / _NEAR, symmetry

    def _encode(self, observations: Array) -> tuple[Array, Array]:
        """Features from 0 to _NEAR, and the symmetry that each position was turned by."""
        parts, count = LAYOUT.unpack(observations), len(observations)
        places, ages, objectives = known_places(parts), pack_bits(parts["unseen_for"]).T, pack_bits(parts["open"])
        order = np.where(parts["agent"][:, GHOST_1], [[1], [0], [2]], [[0], [1], [2]])  # the ghost to move comes first
        places, ages = (np.take_along_axis(values, order, axis=0) for values in (places, ages))

        # The standard orientation gives the lowest card numbers: Pacman's, the ghosts', the objectives'.
        first, second, pacman = self._places.T.take(places, axis=0)
        swap = (first > second) & (parts["agent"][:, PACMAN, None] == 1)  # to Pacman the ghosts are alike
        first, second = np.where(swap, second, first), np.where(swap, first, second)
        turned = self._turn(objectives)
        symmetry = (pacman << 34 | first << 29 | second << 24 | turned).argmin(axis=1)
        chosen = (np.arange(count), symmetry)
        ages[:2] = np.where(swap[chosen], ages[1::-1], ages[:2])

        key_cards, keys = np.zeros(count, np.int64), np.zeros((count, len(KEYS) * _KEY_FEATURES), np.int8)
        if self._teleport:
            key = np.where(parts["key"].any(axis=1), parts["key"].argmax(axis=1), -1).astype(np.int8)[:, None]
            bearing = (parts["symbols"] == key) | (parts["colours"] + len(SYMBOLS) == key)
            key_cards = self._turn(pack_bits(bearing))[chosen]
            picking = np.flatnonzero(parts["phase"][:, 1])
            keys[picking] = self._weigh_keys(observations[picking])
        flags = [
            members(turned[chosen]),
            members(key_cards),
            observations[:, _PLAIN],
            _CLOCK.take(pack_bits(parts["rounds_left"]), axis=0),
            np.bitwise_count(pack_bits(parts["placed"]))[:, None] > np.arange(2),
            (ages.T[..., None] > np.array([0, 1, 3])).reshape(count, -1),
        ]
        pawns = np.array([first[chosen], second[chosen], pacman[chosen]])
        graded = [*(self._pawn.take(pawns[pawn], axis=0) for pawn in (2, 0, 1)), self._near(turned[chosen]), keys]
        if self._tactics is not None:
            is_pacman, jumping = parts["agent"][:, PACMAN] == 1, parts["jump_offered"][:, 0] == 1
            may_jump = (parts["jumps_left"][:, 0] == 1) | (self._jumps_are_hidden & ~is_pacman)
            traits = self._tactics.of_cards(pawns, turned[chosen], key_cards * may_jump, is_pacman, jumping)
            graded.append(traits.reshape(count, TRAITS * CARDS))
        return np.hstack([np.hstack(flags) * np.int8(_NEAR), *graded]), symmetry

    def _turn(self, cards: Array) -> Array:
        """(games, symmetries): the images of one set of cards per game."""
        return self._images[0].take(cards & 0xFFF, axis=0) | self._images[1].take(cards >> 12, axis=0)

    def _near(self, cards: Array) -> Array:
        return np.maximum(self._near_set[0].take(cards & 0xFFF, axis=0), self._near_set[1].take(cards >> 12, axis=0))

    def _weigh_keys(self, observations: Array) -> Array:
        """For each key, how many of its cards are objectives, are next to one, and have a link."""
        parts, kinds = LAYOUT.unpack(observations), np.arange(len(SYMBOLS))[:, None]
        bearing = np.concatenate([parts[name][:, None] == kinds for name in ("symbols", "colours")], axis=1)
        near = self._near(pack_bits(parts["open"]))
        traits = np.stack([near == _NEAR, near == _NEAR - 1, (near >= 0) & (self._neighbour_counts > 0)], axis=2)
        counts: Array = bearing.astype(np.int8) @ traits.astype(np.int8)
        return counts.reshape(len(observations), len(KEYS) * _KEY_FEATURES)
