"""The Ludicitude network: the position in one standard orientation, with distances spelt out."""

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.ludicitude.board import CARDS, NOWHERE, members
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.observation import LAST_SEEN, LAYOUT
from fantomes.ludicitude.rules import FIRST_KEY, GHOST_1, KEYS, MOVE_PACMAN, NUM_ACTIONS, PACMAN, PLACES, SYMBOLS
from fantomes_training.config import NetworkConfig
from fantomes_training.networks.arrays import (
    Numbers,
    Tables,
    count_bits,
    library,
    pack,
    pack_parts,
    padded,
    rows_with,
    side_by_side,
    stack,
    take,
    take_columns,
    unpack,
    whole,
)
from fantomes_training.networks.network import Heads, Network, Recall

TRAITS = 14  # of each card
_HALVES = members(np.arange(1 << 12) << np.array([[0], [12]]))  # sets of cards are looked up twelve cards at a time


def _by_halves(table: Numbers, cards: Numbers) -> tuple[Numbers, Numbers]:
    return take(table[0], cards & 0xFFF), take(table[1], cards >> 12)


class CardTraits(Tables):
    """What each card means for the next round, so that a lesson learned on one card holds on all."""

    def __init__(self, game: Ludicitude, top: int) -> None:
        """`top` is the value of a trait that holds."""
        near = game.board.within(1)
        super().__init__(
            within_two=np.bitwise_or.reduce(_HALVES * game.board.within(2)[:CARDS], axis=-1).astype(np.int32),
            moves=game.rules.moves[MOVE_PACMAN].astype(np.int32).ravel(),  # by the three pawns' places
            threats=(near[:, None] | near).astype(np.int32).ravel(),  # by the two ghosts'
            cards=np.arange(CARDS, dtype=np.int32),
        )
        self._top = top

    def of_cards(
        self, pawns: Numbers, objectives: Numbers, key_cards: Numbers, is_pacman: Numbers, jumping: Numbers
    ) -> Numbers:
        """(games, TRAITS, 24). `pawns` has the ghost to move first, and `key_cards` is empty once no jump is left."""
        xp, tables = library(pawns), self.like(pawns)
        pawns, objectives, key_cards = (whole(each, np.int32) for each in (pawns, objectives, key_cards))
        first, second, pacman = pawns[0], pawns[1], pawns[2]
        places, landings = (first * PLACES + second) * PLACES + pacman, key_cards & ~objectives
        moves, threats = take(tables.moves, places), take(tables.threats, places // PLACES)
        jumps = landings * (((moves & key_cards) != 0) | jumping)
        safe = (moves | jumps) & ~threats
        sets = stack(
            *(threats, moves, jumps, safe, self._around(safe), objectives),
            *(key_cards, self._around(key_cards), landings & self._around(objectives)),
            key_cards * ((landings & ~threats) != 0),
        )

        # What Pacman could do next, were the mover on each card.
        stride, own = whole(xp.where(is_pacman, 1, PLACES**2), np.int32), xp.where(is_pacman, pacman, first)
        after = (places - own * stride)[:, None] + tables.cards * stride[:, None]
        moves = take(tables.moves, after)
        reaches_key = (moves & key_cards[:, None]) != 0
        safe = (moves | landings[:, None] * reaches_key) & ~take(tables.threats, after // PLACES)
        chances = (safe & objectives[:, None] != 0, moves & objectives[:, None] != 0, reaches_key)
        ahead = stack(count_bits(safe, CARDS).clip(0, 6), *(whole(each) * self._top for each in chances))
        return xp.concatenate([unpack(sets.T, CARDS) * self._top, ahead.swapaxes(0, 1)], axis=1)

    def _around(self, cards: Numbers) -> Numbers:
        """The cards within one of Pacman's moves."""
        low, high = _by_halves(self.like(cards).within_two, cards)
        return low | high


_NEAR = 4  # a nearness is this minus a distance, and at least 0
_ENTRIES = LAYOUT.unpack(np.arange(LAYOUT.size))
_PLAIN = np.concatenate([_ENTRIES[name] for name in ("agent", "phase", "jump_offered", "jumps_left")])
_PACKED = ("open", "placed", "rounds_left", "key", "unseen_for", *LAST_SEEN)
_KEY_FEATURES = 3
_KEY_SHARPNESS = 8  # at first, the logits that a key gains for each unit of its value
_FEATURES = 12 * CARDS + len(_PLAIN) + 6 + 2 + 3 * 3 + len(KEYS) * _KEY_FEATURES
_TACTICS, _DICE = TRAITS * CARDS, 2 * CARDS  # the features that these options add


def _part(observations: Numbers, name: str) -> Numbers:
    return observations[:, LAYOUT.slices[name]]


def _only_member(sets: Numbers, size: int) -> Numbers:
    """The bits below a set's one member count to its number. No member gives `size`."""
    return count_bits((sets - 1) & (1 << size) - 1, size)


def _swap_ghosts(pawns: Numbers, swap: Numbers) -> Numbers:
    difference = (pawns[1] - pawns[0]) * swap
    return stack(pawns[0] + difference, pawns[1] - difference, pawns[2])


class LudicitudeNetwork(Network):
    def __init__(self, game: Ludicitude, config: NetworkConfig) -> None:
        board = game.board
        images = board.symmetries if config.symmetry else np.arange(CARDS)[None]
        super().__init__(game, config, _FEATURES + config.tactics * _TACTICS + config.dice * _DICE, images)
        self.fixed_rules = ("board", "teleport")
        if config.tactics:
            self.fixed_rules += ("capture", "view_radius")
        self._tactics = CardTraits(game, _NEAR) if config.tactics else None
        if config.tactics:  # the trunk gives each trait of a card a logit
            self.traits, self.key_trust = nn.Linear(config.width, TRAITS), nn.Parameter(torch.ones(()))
            nn.init.zeros_(self.traits.weight)
            nn.init.zeros_(self.traits.bias)
        self._teleport, self._jumps_are_hidden = game.options.teleport, bool(game.options.view_radius)
        keys = np.tile(np.arange(FIRST_KEY, NUM_ACTIONS), (len(images), 1))
        self.turns = Tables(actions=np.column_stack([images, keys]))
        nearness = np.maximum(_NEAR - board.distance, 0)
        pawn = np.hstack([np.eye(CARDS, dtype=np.int8) * _NEAR, nearness, board.adjacent * np.int8(_NEAR)])
        picks = np.zeros((len(KEYS), LAYOUT.size), np.int8)
        picks[:, _ENTRIES["phase"]], picks[:, _ENTRIES["key"]] = [0, -1, 1], np.eye(len(KEYS))
        self.tables = Tables(
            places=np.column_stack([images, np.full(len(images), NOWHERE)]).T.copy(),  # a place's images
            images=(_HALVES @ (1 << images.T).astype(np.float64)).astype(np.int64),  # a set's images
            near=(_HALVES[..., None] * nearness).max(axis=2),  # how near each card is to a set
            pawn=np.pad(pawn, ((0, 1), (0, 0))),  # its card, how near each card is to it, and the cards one link away
            has_link=board.adjacent.sum(axis=1) > 2,
            picks=picks,  # what picking each key adds to an observation
            keys=np.arange(len(KEYS), dtype=np.int8)[:, None],
            plain=_PLAIN,
            clock=np.array([1, 2, 3, 5, 8, 12]) if config.clock else np.full(6, -1),  # rounds left
            dice=np.arange(2),
            ages=np.array([0, 1, 3]),
        )

    def with_missing_parts(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """The inputs of `dice` come last, so they are either dropped, or added with no effect as yet."""
        if abs(missing := self.embed.in_features - weights["embed.weight"].shape[1]) == _DICE:
            weights = weights | {"embed.weight": nn.functional.pad(weights["embed.weight"], (0, missing))}
        return super().with_missing_parts(weights)

    def read(self, observations: Numbers, privileged: Numbers | None = None, recall: Recall | None = None) -> Heads:
        if self._tactics is None:
            return super().read(observations, privileged, recall)
        features, symmetry = self.features(observations)
        hidden = self.trunk(features, symmetry, recall)
        cards = (self.traits(hidden)[:, None] @ features.narrow(1, _FEATURES, _TACTICS).view(-1, TRAITS, CARDS))[:, 0]
        keys = _KEY_SHARPNESS * self.key_trust * self._values_of_keys(observations)
        logits = self.policy(hidden) + torch.cat([cards, keys.to(cards)], dim=1)
        return Heads(logits, self.critic(hidden), symmetry)

    @torch.no_grad()
    def _values_of_keys(self, observations: Numbers) -> Tensor:
        """(batch, keys): where Pacman picks a key, the network's own value of the position that each gives."""
        values, picks = self.key_trust.new_zeros(observations.shape[0], len(KEYS)), _part(observations, "phase")[:, 1]
        if not self._teleport or not (isinstance(picks, Tensor) or picks.any()):
            return values
        rows = rows_with(picks)
        after = observations[rows, None] + self.tables.like(rows).picks * picks[rows, None, None]
        after = after.reshape(-1, LAYOUT.size)
        hidden = self.trunk(*self.features(padded(after)), None)[: after.shape[0]]
        worth = self.bounded_value(self.critic(hidden)).view(-1, len(KEYS)) * self.tensor(picks[rows, None])
        return values.index_put((self.index(rows),), worth)

    def features(self, observations: Numbers) -> tuple[Tensor, Numbers]:
        features, symmetry = self._encode(observations)
        return self.tensor(features) / _NEAR, symmetry

    def _encode(self, observations: Numbers) -> tuple[Numbers, Numbers]:
        """Features from 0 to _NEAR, and the symmetry that each position was turned by."""
        xp, tables, seen = library(observations), self.tables.like(observations), whole(observations)
        count, agent = seen.shape[0], _part(seen, "agent")
        objectives, placed, rounds, key, ages, *last_seen = pack_parts(LAYOUT, seen, *_PACKED)
        places = _only_member(stack(*last_seen), CARDS)
        places, ages = (  # the ghost to move comes first
            _swap_ghosts(each, agent[:, GHOST_1]) for each in (places, stack(ages & 15, ages >> 4 & 15, ages >> 8))
        )

        # The standard orientation gives the lowest card numbers: Pacman's, the ghosts', the objectives'.
        images, turned, is_pacman = take(tables.places, places), self._turn(objectives), agent[:, PACMAN] == 1
        swap = (images[0] > images[1]) & is_pacman[:, None]  # to Pacman the ghosts are alike
        images = _swap_ghosts(images, swap)
        symmetry = (((images[2] * 32 + images[0]) * 32 + images[1]) * 2**CARDS + turned).argmin(axis=1)
        chosen = xp.arange(count, device=seen.device) * turned.shape[1] + symmetry
        pawns, turned = take_columns(images.reshape(3, -1), chosen), take(turned.reshape(-1), chosen)
        ages = _swap_ghosts(ages, swap.reshape(-1)[chosen])

        key_cards = xp.zeros_like(objectives)
        keys = xp.zeros((count, len(KEYS) * _KEY_FEATURES), dtype=seen.dtype, device=seen.device)
        if self._teleport:
            key = _only_member(key, len(KEYS))[:, None]
            bearing = pack(_bears(_part(seen, "symbols"), _part(seen, "colours"), key))
            key_cards = take(self._turn(bearing).reshape(-1), chosen)
            if isinstance(seen, Tensor):  # it costs a graph less than to pick out the rows
                keys = self._weigh_keys(seen)
            elif len(picking := np.flatnonzero(_part(seen, "phase")[:, 1])):
                keys[picking] = self._weigh_keys(seen[picking])
        flags = side_by_side(
            unpack(turned, CARDS),
            unpack(key_cards, CARDS),
            take_columns(observations, tables.plain),
            rounds[:, None] <= tables.clock,
            count_bits(placed, CARDS)[:, None] > tables.dice,
            (ages.T[..., None] > tables.ages).reshape(count, 3 * 3),
        )
        graded = [*(take(tables.pawn, pawns[pawn]) for pawn in (2, 0, 1)), self._near(turned), keys]
        if self._tactics is not None:
            jumping, may_jump = (_part(seen, name)[:, 0] == 1 for name in ("jump_offered", "jumps_left"))
            may_jump = may_jump | ~is_pacman if self._jumps_are_hidden else may_jump
            traits = self._tactics.of_cards(pawns, turned, key_cards * may_jump, is_pacman, jumping)
            graded.append(traits.reshape(count, _TACTICS))
        if self.config.dice:
            dice = take(self._turn(placed).reshape(-1), chosen)
            graded += [unpack(dice, CARDS) * _NEAR, self._near(dice)]
        return side_by_side(flags * _NEAR, *graded), symmetry

    def _turn(self, cards: Numbers) -> Numbers:
        """(games, symmetries): the images of one set of cards per game."""
        low, high = _by_halves(self.tables.like(cards).images, cards)
        return low | high

    def _near(self, cards: Numbers) -> Numbers:
        return library(cards).maximum(*_by_halves(self.tables.like(cards).near, cards))

    def _weigh_keys(self, seen: Numbers) -> Numbers:
        """For each key on offer: how many of its cards are objectives, are next to one, and have a link."""
        tables, near = self.tables.like(seen), self._near(pack(_part(seen, "open")))
        bearing = pack(_bears(_part(seen, "symbols")[:, None], _part(seen, "colours")[:, None], tables.keys))
        traits = pack(stack(near == _NEAR, near == _NEAR - 1, (near >= 0) & tables.has_link)).T
        counts = count_bits(bearing[:, :, None] & traits[:, None], CARDS)
        return counts.reshape(-1, len(KEYS) * _KEY_FEATURES) * _part(seen, "phase")[:, 1:2]


def _bears(symbols: Numbers, colours: Numbers, key: Numbers) -> Numbers:
    return (symbols == key) | (colours + len(SYMBOLS) == key)
