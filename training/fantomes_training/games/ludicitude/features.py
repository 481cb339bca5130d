"""The Ludicitude network's input: the position in one standard orientation, with the distances between cards.

A set of cards is an integer with one bit for each. This code runs on numpy arrays and on tensors; see
`networks/arrays.py`.
"""

from typing import NamedTuple

import numpy as np

from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS, NOWHERE
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.observation import LAST_SEEN, LAYOUT
from fantomes.ludicitude.rules import GHOST_1, KEYS, PACMAN, SYMBOLS
from fantomes_training.config import NetworkConfig
from fantomes_training.games.ludicitude.tactics import HALF_SETS, TRAITS, CardTraits, look_up_halves
from fantomes_training.networks.arrays import (
    Numbers,
    Tables,
    as_int,
    count_bits,
    library,
    pack,
    pack_parts,
    side_by_side,
    stack,
    take,
    take_columns,
    unpack,
)

TOP = 4  # the value of a flag that is set. A card's nearness is this minus its distance, and at least 0
ENTRIES = LAYOUT.unpack(np.arange(LAYOUT.size))  # by part, its places in an observation

_COPIED = np.concatenate([ENTRIES[name] for name in ("agent", "phase", "jump_offered", "jumps_left")])
_CLOCK_THRESHOLDS = np.array([1, 2, 3, 5, 8, 12])  # rounds left
_DICE_THRESHOLDS = np.array([0, 1])  # dice placed
_AGE_THRESHOLDS = np.array([0, 1, 3])  # rounds since a pawn was seen
_AGE_FEATURES = 3 * len(_AGE_THRESHOLDS)
_KEY_FEATURES = 3 * len(KEYS)
_CARD_PLANES = 12  # three for each pawn, two for the objectives, and one for the key

# The inputs of every network, and those that `network.tactics` and `network.dice` add, in that order.
FEATURES = (
    _CARD_PLANES * CARDS + len(_COPIED) + len(_CLOCK_THRESHOLDS) + len(_DICE_THRESHOLDS) + _AGE_FEATURES + _KEY_FEATURES
)
TACTICS_FEATURES = TRAITS * CARDS
DICE_FEATURES = 2 * CARDS


def picks_key(observations: Numbers) -> Numbers:
    """(games,): 1 where Pacman is to pick his key."""
    return _part(observations, "phase")[:, 1]


class _Oriented(NamedTuple):
    """Positions in their standard orientation."""

    symmetry: Numbers  # (games,) the one that gives it
    chosen: Numbers  # (games,) the same, as an index into a flattened array of (games, symmetries)
    pawns: Numbers  # (3, games) the first ghost, the second, and Pacman
    objectives: Numbers  # (games,)
    ghosts_swapped: Numbers  # (games,)


class Encoder(Tables):
    def __init__(self, game: Ludicitude, config: NetworkConfig, images: Array) -> None:
        """`images`, (symmetries, 24), is where each symmetry takes each card."""
        board = game.board
        nearness = np.maximum(TOP - board.distance, 0)
        pawn_planes = np.hstack([np.eye(CARDS, dtype=np.int8) * TOP, nearness, board.adjacent * np.int8(TOP)])
        never = np.full_like(_CLOCK_THRESHOLDS, -1)
        super().__init__(
            place_images=np.column_stack([images, np.full(len(images), NOWHERE)]).T.copy(),
            set_images=(HALF_SETS @ (1 << images.T).astype(np.float64)).astype(np.int64),
            near=(HALF_SETS[..., None] * nearness).max(axis=2),  # by set: how near each card is to it
            pawn_planes=np.pad(pawn_planes, ((0, 1), (0, 0))),  # by place: its card, nearness, and its neighbours
            has_link=board.adjacent.sum(axis=1) > 2,
            keys=np.arange(len(KEYS), dtype=np.int8)[:, None],
            copied=_COPIED,
            clock=_CLOCK_THRESHOLDS if config.clock else never,
            dice=_DICE_THRESHOLDS,
            ages=_AGE_THRESHOLDS,
        )
        self._tactics = CardTraits(game, TOP) if config.tactics else None
        self._reads_dice = config.dice
        self._teleport = game.options.teleport
        self._jumps_are_hidden = bool(game.options.view_radius)

    def encode(self, observations: Numbers) -> tuple[Numbers, Numbers]:
        """Features from 0 to TOP, and the symmetry that each position was turned by."""
        seen = as_int(observations)
        tables = self.like(seen)
        count = seen.shape[0]
        objectives, placed, rounds_left, key, ages, *last_seen = pack_parts(
            LAYOUT, seen, "open", "placed", "rounds_left", "key", "unseen_for", *LAST_SEEN
        )
        is_pacman = _part(seen, "agent")[:, PACMAN] == 1
        is_ghost_1 = _part(seen, "agent")[:, GHOST_1]

        # The ghost to move comes first.
        places = _swap_ghosts(_only_member(stack(*last_seen), CARDS), is_ghost_1)
        ages = _swap_ghosts(stack(ages & 15, ages >> 4 & 15, ages >> 8), is_ghost_1)  # four bits for each pawn
        oriented = self._orient(places, objectives, is_pacman)
        ages = _swap_ghosts(ages, oriented.ghosts_swapped)
        key_cards = self._turned(self._key_cards(seen, key), oriented) if self._teleport else objectives * 0

        flags = side_by_side(
            unpack(oriented.objectives, CARDS),
            unpack(key_cards, CARDS),
            take_columns(observations, tables.copied),
            rounds_left[:, None] <= tables.clock,
            count_bits(placed, CARDS)[:, None] > tables.dice,
            (ages.T[..., None] > tables.ages).reshape(count, _AGE_FEATURES),
        )
        features = [flags * TOP]
        features += [take(tables.pawn_planes, oriented.pawns[pawn]) for pawn in (2, 0, 1)]
        features += [self._near(oriented.objectives), self._key_features(seen)]
        if self._tactics is not None:
            jumping = _part(seen, "jump_offered")[:, 0] == 1
            may_jump = _part(seen, "jumps_left")[:, 0] == 1
            if self._jumps_are_hidden:  # the ghosts must assume that he can
                may_jump = may_jump | ~is_pacman
            usable_keys = key_cards * may_jump
            traits = self._tactics.of_cards(oriented.pawns, oriented.objectives, usable_keys, is_pacman, jumping)
            features.append(traits.reshape(count, TACTICS_FEATURES))
        if self._reads_dice:
            dice = self._turned(placed, oriented)
            features += [unpack(dice, CARDS) * TOP, self._near(dice)]
        return side_by_side(*features), oriented.symmetry

    def _orient(self, places: Numbers, objectives: Numbers, is_pacman: Numbers) -> _Oriented:
        """The standard orientation gives the lowest card numbers: Pacman's, then the ghosts', then the objectives'."""
        pawn_images = take(self.like(places).place_images, places)  # (3, games, symmetries)
        objective_images = self._images(objectives)
        swap = (pawn_images[0] > pawn_images[1]) & is_pacman[:, None]  # to Pacman the ghosts are alike
        pawn_images = _swap_ghosts(pawn_images, swap)

        pawn_order = (pawn_images[2] * 32 + pawn_images[0]) * 32 + pawn_images[1]
        symmetry = (pawn_order * 2**CARDS + objective_images).argmin(axis=1)
        games = library(places).arange(objectives.shape[0], device=objectives.device)
        chosen = games * objective_images.shape[1] + symmetry
        return _Oriented(
            symmetry=symmetry,
            chosen=chosen,
            pawns=take_columns(pawn_images.reshape(3, -1), chosen),
            objectives=take(objective_images.reshape(-1), chosen),
            ghosts_swapped=swap.reshape(-1)[chosen],
        )

    def _images(self, cards: Numbers) -> Numbers:
        """(games, symmetries): the images of one set of cards per game."""
        low, high = look_up_halves(self.like(cards).set_images, cards)
        return low | high

    def _turned(self, cards: Numbers, oriented: _Oriented) -> Numbers:
        return take(self._images(cards).reshape(-1), oriented.chosen)

    def _near(self, cards: Numbers) -> Numbers:
        """(games, 24): how near each card is to the nearest of a set."""
        return library(cards).maximum(*look_up_halves(self.like(cards).near, cards))

    def _key_cards(self, seen: Numbers, key: Numbers) -> Numbers:
        """The set of cards that bear Pacman's key."""
        number = _only_member(key, len(KEYS))[:, None]
        return pack(_bears(_part(seen, "symbols"), _part(seen, "colours"), number))

    def _key_features(self, seen: Numbers) -> Numbers:
        """`_count_key_cards` where Pacman picks his key, and zeros elsewhere."""
        if self._teleport and library(seen) is not np:  # an exported graph is faster if it picks out no rows
            return self._count_key_cards(seen)
        features = library(seen).zeros((seen.shape[0], _KEY_FEATURES), dtype=seen.dtype, device=seen.device)
        if self._teleport:
            rows = np.flatnonzero(picks_key(seen))
            if len(rows):
                features[rows] = self._count_key_cards(seen[rows])
        return features

    def _count_key_cards(self, seen: Numbers) -> Numbers:
        """For each key on offer: how many of its cards are objectives, are next to one, and have a link."""
        tables = self.like(seen)
        near = self._near(pack(_part(seen, "open")))
        has_link = (near >= 0) & tables.has_link  # the comparison only gives it the shape of `near`
        kinds = pack(stack(near == TOP, near == TOP - 1, has_link)).T
        key_cards = pack(_bears(_part(seen, "symbols")[:, None], _part(seen, "colours")[:, None], tables.keys))
        counts = count_bits(key_cards[:, :, None] & kinds[:, None], CARDS)
        return counts.reshape(-1, _KEY_FEATURES) * picks_key(seen)[:, None]


def _part(observations: Numbers, name: str) -> Numbers:
    return observations[:, LAYOUT.slices[name]]


def _only_member(sets: Numbers, size: int) -> Numbers:
    """The bits below a set's one member count to its number. No member gives `size`."""
    return count_bits((sets - 1) & (1 << size) - 1, size)


def _swap_ghosts(by_pawn: Numbers, swap: Numbers) -> Numbers:
    """Exchange the first two rows where `swap` holds."""
    difference = (by_pawn[1] - by_pawn[0]) * swap
    return stack(by_pawn[0] + difference, by_pawn[1] - difference, by_pawn[2])


def _bears(symbols: Numbers, colours: Numbers, key: Numbers) -> Numbers:
    return (symbols == key) | (colours + len(SYMBOLS) == key)
