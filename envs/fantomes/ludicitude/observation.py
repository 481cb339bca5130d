"""What a Ludicitude agent sees. Card numbers are the same for all three."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fantomes.game import PLAYING, undecided
from fantomes.layout import Array, Layout, Part
from fantomes.ludicitude.board import ALL_CARDS, CARDS
from fantomes.ludicitude.rules import (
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
    LudicitudeStates,
    Rules,
    cards_bearing,
    pack_faces,
)
from fantomes.words import ARRAYS, INTEGERS, Word, Words

MAX_AGE = 15
PAWNS = ("ghost_0", "ghost_1", "pacman")
LAST_SEEN = tuple(f"{pawn}_last_seen" for pawn in PAWNS)
LAYOUT = Layout(
    flags=[
        Part("ghost_0", (CARDS,), "ghost_0's card, if it is in view"),
        Part("ghost_1", (CARDS,), "ghost_1's card, if it is in view"),
        Part("rounds_left", (14,), "`max_rounds` minus the rounds completed, in binary"),
        Part(
            "jumps_left", (2,), "Pacman's jumps left: 1 1 for two, 1 0 for one; hidden from the ghosts by `view_radius`"
        ),
        Part("pacman", (CARDS,), "Pacman's card, if he is in view"),
        Part("open", (CARDS,), "the objectives still without a die; hidden from the ghosts by `hidden_objectives`"),
        Part("agent", (3,), "which agent you are: ghost_0, ghost_1, Pacman"),
        Part("to_move", (3,), "whose turn it is, in the same order; all 0 once the game is over"),
        Part("phase", (3,), "placing the pawns, picking the key, playing the rounds (also once the game is over)"),
        Part(
            "jump_offered",
            (1,),
            "1 while Pacman decides on a jump; hidden from the ghosts by `view_radius` or `hidden_objectives`",
        ),
        Part("view_radius", (4,), "the option, up to 15, in binary; 0 for no limit"),
        Part("placed", (CARDS,), "the cards with a die on them"),
        Part("key", (len(KEYS),), "Pacman's key once he has picked it, in the order of actions 24 to 33"),
        Part(
            "unseen_for", (3, 4), f"a row for each pawn: the rounds since your side saw it, up to {MAX_AGE}, in binary"
        ),
        Part("rules", (4,), "whether `target` is 3, `teleport` is on, `capture` is `trap`, `hidden_objectives` is on"),
        *(Part(name, (CARDS,), f"where your side last saw {p}") for name, p in zip(LAST_SEEN, PAWNS, strict=True)),
        Part(
            "links",
            (4, CARDS),
            "a row for each black card, in card order: the cards one link away, on its own track too",
        ),
    ],
    counters=[
        Part("symbols", (CARDS,), "each card's symbol: 0 triangle, 1 square, 2 cross, 3 circle, 4 target", 4),
        Part("colours", (CARDS,), "each card's colour: 0 green, 1 blue, 2 yellow, 3 magenta, 4 black", 4),
    ],
)

SETTING_UP, PICKING_KEY, PLAYING_ROUNDS = range(3)  # the entries of the part `phase`
_STAGE_OF = [SETTING_UP] * 3 + [PICKING_KEY] + [PLAYING_ROUNDS] * 4  # by phase
# By stage and player, the phase. JUMP comes straight after MOVE_PACMAN.
_PHASE_OF = np.array(
    [[PLACE_GHOST_0, PLACE_GHOST_1, PLACE_PACMAN], [PICK_KEY] * 3, [MOVE_GHOST_0, MOVE_GHOST_1, MOVE_PACMAN]]
)
_AGE_BITS = 4  # for each pawn, in the part `unseen_for`


@dataclass(frozen=True, slots=True)
class _Turn:
    """The parts that depend on the phase alone."""

    to_move: Word
    phase: Word
    jump_offered: Word


_TURNS = [
    _Turn(to_move=1 << int(PLAYER_OF[phase]), phase=1 << _STAGE_OF[phase], jump_offered=int(phase == JUMP))
    for phase in range(len(PHASES))
]


class Observer:
    """Makes observations, on the kind of word that its `rules` use."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._options = options = rules.options
        self._words = words = rules.words
        self._hides = not options.fully_visible
        self._pack: Any = LAYOUT.pack_single if words is INTEGERS else LAYOUT.pack
        self._playing = words.constant(PLAYING, np.int8)
        self._turns = words.records(_TURNS, np.int64)
        self._all_for_pacman = words.table(np.array([0, 0, ALL_CARDS]))  # by agent
        self._as_ones = words.table(np.array([0b00, 0b01, 0b11]))
        self._key_bit = words.table(np.append(1 << np.arange(len(KEYS)), 0))

        switches = [options.target == 3, options.teleport, options.capture == "trap", options.hidden_objectives]
        links = rules.board.neighbours[list(rules.board.black)].tolist()
        self._constants = {
            "view_radius": min(options.view_radius or 0, 15),  # no two cards are ever 15 links apart
            "rules": sum(switch << bit for bit, switch in enumerate(switches)),
            "links": sum(cards << CARDS * row for row, cards in enumerate(links)),
        }
        self._shared_flags = LAYOUT.join(self._constants)

    def observe(self, state: LudicitudeStates, agent: Word | None, reveal: bool) -> Array:
        options = self._options
        card = self.rules.card
        if agent is None:
            agent = state.player
        ghost_0, ghost_1, pacman = state.pawns
        turn = self._turns(state.phase)
        flags = {
            "ghost_0": card[ghost_0],
            "ghost_1": card[ghost_1],
            "pacman": card[pacman],
            "rounds_left": self.rules.max_rounds - state.round,
            "open": state.open,
            "agent": card[agent],
            "to_move": turn.to_move * (state.ending == self._playing),
            "phase": turn.phase,
            "placed": state.placed,
        }
        if options.teleport:
            flags["jump_offered"] = turn.jump_offered
            flags["jumps_left"] = self._as_ones[state.jumps]
            flags["key"] = self._key_bit[state.key]
        if options.view_radius:
            self._add_sightings(flags, state, agent)
        else:
            flags["ghost_0_last_seen"] = flags["ghost_0"]
            flags["ghost_1_last_seen"] = flags["ghost_1"]
            flags["pacman_last_seen"] = flags["pacman"]
        if self._hides and not reveal:
            for name, entries in self.visible(state, agent).items():
                if name in flags:
                    flags[name] = flags[name] & entries
        return self._pack(flags, (state.faces,), self._shared_flags)

    def _add_sightings(self, flags: dict[str, Word], state: LudicitudeStates, agent: Word) -> None:
        """Where and when the agent's side last saw each pawn. It always sees its own."""
        words = self._words
        is_pacman = agent == PACMAN
        ages = 0
        for pawn, is_enemy in enumerate((is_pacman, is_pacman, agent != PACMAN)):
            flags[LAST_SEEN[pawn]] = self.rules.card[words.where(is_enemy, state.seen[pawn], state.pawns[pawn])]
            age = words.minimum(state.round - state.seen_round[pawn], MAX_AGE)
            ages |= age * is_enemy << _AGE_BITS * pawn
        flags["unseen_for"] = ages

    def visible(self, state: LudicitudeStates, agent: Word) -> dict[str, Word]:
        """For each part that the options can hide, the set of its entries that the agent sees."""
        visible: dict[str, Word] = {}
        all_for_pacman = self._all_for_pacman[agent]
        if self._options.view_radius:
            all_for_ghosts = ALL_CARDS ^ all_for_pacman
            ghost_0, ghost_1, pacman = self.rules.watched(state)
            visible["ghost_0"] = ghost_0 | all_for_ghosts
            visible["ghost_1"] = ghost_1 | all_for_ghosts
            visible["pacman"] = pacman | all_for_pacman
            visible["jumps_left"] = all_for_pacman
            visible["jump_offered"] = all_for_pacman
        if self._options.hidden_objectives:
            visible["open"] = all_for_pacman
            visible["jump_offered"] = all_for_pacman  # whether a jump is offered depends on where the objectives are
        return visible

    def mask(self, states: LudicitudeStates, agents: Array) -> Array:
        """For a batch, 1 for each entry of the observation that the agent may see."""
        mask = np.ones((len(states), LAYOUT.size), np.int8)
        for name, entries in self.visible(states, agents).items():
            part = mask[:, LAYOUT.slices[name]]
            part[:] = (entries[:, None] >> np.arange(part.shape[1])) & 1
        return mask

    def made_here(self, observations: Array) -> bool:
        """Whether observations come from this board and these rules. The round limit may differ."""
        for name, bits in self._constants.items():
            shown = observations[:, LAYOUT.slices[name]]
            if (shown != [bits >> entry & 1 for entry in range(shown.shape[1])]).any():
                return False
        return True


def only_member(members: Word, size: int, words: Words = ARRAYS) -> Word:
    """The number of the one member of a set, or `size` if it is empty.

    A set of one is a power of two, so one less has as many bits as the member's number.
    """
    return words.count_bits((members - 1) & (1 << size) - 1)


def rebuild(observations: Array, max_rounds: int) -> LudicitudeStates:
    """The states behind observations of agents to move, as far as they know them."""
    count = len(observations)
    names = ("agent", "phase", "jump_offered", "rounds_left", "open", "placed", "key", "jumps_left", "unseen_for")
    parts = dict(zip(names + LAST_SEEN, LAYOUT.words(observations, *names, *LAST_SEEN), strict=True))
    player = only_member(parts["agent"], len(PAWNS)).astype(np.int8)
    stage = only_member(parts["phase"], len(_PHASE_OF))
    pawns = only_member(np.array([parts[name] for name in LAST_SEEN]), CARDS)
    rounds = max_rounds - parts["rounds_left"]
    ages = parts["unseen_for"] >> _AGE_BITS * np.arange(len(PAWNS))[:, None] & MAX_AGE
    states = LudicitudeStates(
        player,
        *undecided(count),
        phase=_PHASE_OF[stage, player] + parts["jump_offered"],
        pawns=pawns.astype(np.int64),
        open=parts["open"],
        placed=parts["placed"],
        round=rounds,
        key=only_member(parts["key"], len(KEYS)).astype(np.int8),
        key_cards=np.zeros(count, np.int64),
        jumps=np.bitwise_count(parts["jumps_left"]).astype(np.int8),
        seen=pawns.astype(np.int8),
        seen_round=(rounds - ages).astype(np.int16),
        faces=pack_faces(observations[:, LAYOUT.slices["symbols"]], observations[:, LAYOUT.slices["colours"]]),
    )
    if np.count_nonzero(parts["key"]):
        states.key_cards = cards_bearing(states, states.key)
    return states
