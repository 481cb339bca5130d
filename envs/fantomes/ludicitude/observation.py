"""What a Ludicitude agent sees. Card numbers are the same for all three."""

import numpy as np

from fantomes.game import NOBODY, PLAYING
from fantomes.layout import Array, Layout, Part
from fantomes.ludicitude.board import ALL_CARDS, CARDS
from fantomes.ludicitude.rules import (
    CARD,
    JUMP,
    KEYS,
    MOVE_GHOST_0,
    MOVE_GHOST_1,
    MOVE_PACMAN,
    PACMAN,
    PHASES,
    PICK_KEY,
    PLACE_GHOST_0,
    PLACE_GHOST_1,
    PLACE_PACMAN,
    PLAYER_OF,
    SIDES,
    LudicitudeStates,
    Rules,
    cards_bearing,
    pack_faces,
)

MAX_AGE = 15
PAWNS = ("ghost_0", "ghost_1", "pacman")
LAST_SEEN = tuple(f"{pawn}_last_seen" for pawn in PAWNS)
LAYOUT = Layout(
    flags=[
        Part("ghost_0", (CARDS,), "ghost_0's card, if it is in view"),
        Part("ghost_1", (CARDS,), "ghost_1's card, if it is in view"),
        Part("rounds_left", (14,), "the rounds before the draw, this one included, in binary, lowest bit first"),
        Part("jumps_left", (2,), "Pacman's jumps left, as that many ones; hidden from the ghosts by `view_radius`"),
        Part("pacman", (CARDS,), "Pacman's card, if he is in view"),
        Part("open", (CARDS,), "the objectives still without a die; hidden from the ghosts by `hidden_objectives`"),
        Part("agent", (3,), "which pawn you are: ghost_0, ghost_1, Pacman"),
        Part("to_move", (3,), "whose turn it is; nobody's once the game is over"),
        Part("phase", (3,), "placing a pawn, picking the key, playing the rounds"),
        Part("jump_offered", (1,), "1 while Pacman decides on a jump; hidden from the ghosts by either option"),
        Part("view_radius", (4,), "the option in binary, lowest bit first; 0 for no limit"),
        Part("placed", (CARDS,), "the cards with a die on them"),
        Part("key", (len(KEYS),), "Pacman's key, in the order of actions 24 to 33"),
        Part("unseen_for", (3, 4), f"rounds since your side saw each pawn, up to {MAX_AGE}, in binary"),
        Part("rules", (4,), "three dice, teleport, trap, hidden objectives"),
        *(Part(name, (CARDS,), f"where your side last saw {p}") for name, p in zip(LAST_SEEN, PAWNS, strict=True)),
        Part("links", (4, CARDS), "for each black card, in card order, the cards one link away"),
    ],
    counters=[
        Part("symbols", (CARDS,), "each card's symbol: triangle, square, cross, circle, target", 4),
        Part("colours", (CARDS,), "each card's colour: green, blue, yellow, magenta, black", 4),
    ],
)

_STAGE = np.array([0, 0, 0, 1, 2, 2, 2, 2])  # by phase, the entry of the part `phase`
_ONES = np.array([0b00, 0b01, 0b11])
_KEY_BIT = np.append(1 << np.arange(len(KEYS)), 0)
_AGE_SHIFTS = np.array([[0], [4], [8]])
# By phase, the parts `to_move`, `phase` and `jump_offered`.
_TURN = np.array([1 << PLAYER_OF.astype(np.int64), 1 << _STAGE, np.arange(len(PHASES)) == JUMP])
# By stage and player, the phase; JUMP comes straight after MOVE_PACMAN.
_PHASE_OF = np.array(
    [[PLACE_GHOST_0, PLACE_GHOST_1, PLACE_PACMAN], [PICK_KEY] * 3, [MOVE_GHOST_0, MOVE_GHOST_1, MOVE_PACMAN]]
)
_REBUILT = ("agent", "phase", "jump_offered", "rounds_left", "open", "placed", "key", "jumps_left", "unseen_for")


class Observer:
    def __init__(self, rules: Rules) -> None:
        self.rules, options = rules, rules.options
        switches = [options.target == 3, options.teleport, options.capture == "trap", options.hidden_objectives]
        links = rules.board.neighbours[list(rules.board.black)].tolist()
        self._constants = {
            "view_radius": min(options.view_radius or 0, 15),  # no two cards are ever 15 links apart
            "rules": sum(switch << bit for bit, switch in enumerate(switches)),
            "links": sum(cards << CARDS * row for row, cards in enumerate(links)),
        }
        self._constant_words = LAYOUT.constant_flags(self._constants)

    def observe(self, states: LudicitudeStates, agents: Array | None, reveal: bool) -> Array:
        options, agents = self.rules.options, states.player if agents is None else agents
        pawns, (to_move, stage, jump_offered) = CARD.take(states.pawns), _TURN.take(states.phase, axis=1)
        flags = {
            "rounds_left": options.max_rounds - states.round,
            "open": states.open,
            "agent": CARD.take(agents),
            "to_move": to_move * (states.ending == PLAYING),
            "phase": stage,
            "placed": states.placed,
        }
        last_seen = pawns
        if options.teleport:
            flags.update(jump_offered=jump_offered, jumps_left=_ONES.take(states.jumps), key=_KEY_BIT.take(states.key))
        if options.view_radius:
            enemy = SIDES[:, None] != SIDES[agents]
            last_seen = np.where(enemy, CARD.take(states.seen), pawns)
            ages = np.minimum(states.round - states.seen_round, MAX_AGE) * enemy
            flags["unseen_for"] = (ages << _AGE_SHIFTS).sum(axis=0)
        flags.update(zip(PAWNS + LAST_SEEN, [*pawns, *last_seen], strict=True))
        if not (reveal or options.fully_visible):
            flags.update(
                {name: flags[name] & seen for name, seen in self.visible(states, agents).items() if name in flags}
            )
        return LAYOUT.pack(flags, [states.faces], self._constant_words)

    def visible(self, states: LudicitudeStates, agents: Array) -> dict[str, Array]:
        """For each part that the options can hide, the set of its entries that the agent sees."""
        options = self.rules.options
        visible: dict[str, Array] = {}
        pacman_only = (agents == PACMAN) * ALL_CARDS
        if options.view_radius:
            in_view = np.where(SIDES[:, None] != SIDES[agents], self.rules.watched(states), ALL_CARDS)
            visible.update(zip(PAWNS, in_view, strict=True), jumps_left=pacman_only, jump_offered=pacman_only)
        if options.hidden_objectives:  # whether a jump is offered depends on where the objectives are
            visible.update(open=pacman_only, jump_offered=pacman_only)
        return visible

    def mask(self, states: LudicitudeStates, agents: Array) -> Array:
        mask = np.ones((len(states), LAYOUT.size), np.int8)
        for name, seen in self.visible(states, agents).items():
            part = mask[:, LAYOUT.slices[name]]
            part[:] = (seen[:, None] >> np.arange(part.shape[1])) & 1
        return mask

    def made_here(self, observations: Array) -> bool:
        """Whether observations come from this board and these rules. The round limit may differ."""
        shown = {name: observations[:, LAYOUT.slices[name]] for name in self._constants}
        return all(
            (bits == [self._constants[name] >> bit & 1 for bit in range(bits.shape[1])]).all()
            for name, bits in shown.items()
        )


def _only_member(sets: Array, size: int) -> Array:
    """A set of one is a power of two, so one less has as many bits as the member's number. No member gives `size`."""
    return np.bitwise_count((sets - 1) & (1 << size) - 1).astype(np.int64)


def rebuild(observations: Array, max_rounds: int) -> LudicitudeStates:
    """The states behind observations of agents to move, as far as they know them."""
    count, words = len(observations), LAYOUT.words(observations, *_REBUILT, *LAST_SEEN)
    parts = dict(zip(_REBUILT + LAST_SEEN, words, strict=True))
    player, key = _only_member(parts["agent"], len(PAWNS)), _only_member(parts["key"], len(KEYS)).astype(np.int8)
    phase = _PHASE_OF[_only_member(parts["phase"], len(_PHASE_OF)), player] + parts["jump_offered"]
    pawns = _only_member(np.array([parts[name] for name in LAST_SEEN]), CARDS)
    rounds = max_rounds - parts["rounds_left"]
    states = LudicitudeStates(
        player=player.astype(np.int8),
        ending=np.zeros(count, np.int8),
        winner=np.full(count, NOBODY, np.int8),
        phase=phase,
        pawns=pawns,
        open=parts["open"],
        placed=parts["placed"],
        round=rounds,
        key=key,
        key_cards=np.zeros(count, np.int64),
        jumps=np.bitwise_count(parts["jumps_left"]).view(np.int8),
        seen=pawns.astype(np.int8),
        seen_round=(rounds - ((parts["unseen_for"] >> _AGE_SHIFTS) & MAX_AGE)).astype(np.int16),
        faces=pack_faces(*(observations[:, LAYOUT.slices[name]] for name in ("symbols", "colours"))),
    )
    if np.count_nonzero(parts["key"]):
        states.key_cards = cards_bearing(states, key)
    return states
