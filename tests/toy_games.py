"""Games that the package does not know, to show that its generic code needs nothing but a `Game`."""

from dataclasses import dataclass

import numpy as np

from fantomes.game import COMMON_ENDINGS, NOBODY, Game, Options, States
from fantomes.layout import Layout, Part


class Toy(Game):
    """What no test here needs: text, pictures and hidden parts."""

    rules_version = 0
    agents = ("first", "second")
    sides = np.array([0, 1])

    def __init__(self, /, **options):
        self.options = Options.parse(options, f"{self.name} options")

    def scripted_players(self):
        return super().scripted_players() | {"heuristic": LowestAction}

    describe = str
    observation_mask = parse_position = position = draw_text = draw_image = None


class LowestAction:
    def act(self, observations, action_masks, rng, games=None):
        return action_masks.argmax(axis=1)


def new_games(count):
    return np.zeros(count, np.int8), np.zeros(count, np.int8), np.full(count, NOBODY, np.int8)


@dataclass
class Heaps(States):
    stones: np.ndarray


class Nim(Toy):
    """Take one or two of up to five stones. Whoever takes the last one wins. It has five flags and no counters."""

    name = "nim"
    num_actions = 2
    layout = Layout([Part("stones", (5,), "the stones left, as that many ones")], [])
    endings = (*COMMON_ENDINGS, "last_stone")

    def deal(self, count, rng):
        return Heaps(*new_games(count), rng.integers(4, 6, count))

    def legal(self, states):
        return np.where(states.stones > 1, 3, 1)[None]

    def step(self, states, actions):
        stones = np.maximum(states.stones - 1 - actions, 0)
        ending, winner = np.int8(3) * (stones == 0), np.where(stones == 0, states.player, np.int8(NOBODY))
        return Heaps(1 - states.player, ending, winner, stones)

    def observe(self, states, agents=None, *, reveal=False):
        return self.layout.pack({"stones": (1 << states.stones) - 1}, [])


@dataclass
class Waiting(States):
    cue: np.ndarray
    ply: np.ndarray


class Cue(Toy):
    """The first player is shown a cue on its first turn, and wins by repeating it eight turns of its own later."""

    name = "cue"
    num_actions = 2
    layout = Layout([Part("cue", (2,), "on the first turn only"), Part("asked", (1,), "the last turn")], [])
    endings = (*COMMON_ENDINGS, "answered")
    last_ply = 16

    def deal(self, count, rng):
        return Waiting(*new_games(count), rng.integers(2, size=count), np.zeros(count, np.int64))

    def legal(self, states):
        return np.full((1, len(states.ply)), 3)

    def step(self, states, actions):
        over = states.ply == self.last_ply
        winner = np.where(over, actions != states.cue, NOBODY).astype(np.int8)
        return Waiting(1 - states.player, np.int8(3) * over, winner, states.cue, states.ply + 1)

    def observe(self, states, agents=None, *, reveal=False):
        shown, asked = (states.ply == 0) << states.cue, states.ply == self.last_ply
        return self.layout.pack({"cue": shown, "asked": asked.astype(np.int64)}, [])
