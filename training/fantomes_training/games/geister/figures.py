"""How an agent bluffs and how well colours are read: the figures of an evaluation, and their plots in a report."""

from collections import Counter
from typing import Any

import numpy as np

from fantomes.agents import Agent
from fantomes.geister.bitboards import Side, from_lanes
from fantomes.geister.game import Geister
from fantomes.geister.observation import COLOURINGS, possible_colourings
from fantomes.geister.position import name_square
from fantomes.geister.rules import FIRST_SET_UP, HOME, GeisterStates
from fantomes.layout import Array
from fantomes.match import Watcher
from fantomes.records import Records
from fantomes_training.games.charts import Curves, HeatMap

_GUESS_EVERY = 5  # plies; odd, so that both players' turns are sampled


class Bluff(Watcher):
    """Figures for the first agent, and for its beliefs if it has any.

    Only a built-in network is asked from the opponent's seat, since any other agent might keep what it sees there.
    """

    def __init__(self, game: Geister, agent: Agent) -> None:
        self._game = game
        self._reader = agent if agent.has_beliefs and not agent.learns else None
        self._set_ups = np.zeros(len(COLOURINGS))
        self._sums: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()

    def _note(self, name: str, values: Array) -> None:
        """Add values to the mean that becomes the figure `name`."""
        self._sums[name] += values.sum().item()
        self._counts[name] += len(values)

    def watch(self, numbers: Array, states: GeisterStates, actions: Array, by_first: Array) -> None:
        is_set_up = actions >= FIRST_SET_UP
        np.add.at(self._set_ups, actions[by_first & is_set_up] - FIRST_SET_UP, 1)
        own_steps = by_first & ~is_set_up
        self._note_reds(states.select(own_steps), actions[own_steps])
        sampled = ~is_set_up & (states.ply % _GUESS_EVERY == 0)
        if self._reader is not None:
            self._guess(self._reader, states.select(sampled), by_first[sampled])

    def _note_reds(self, states: GeisterStates, actions: Array) -> None:
        """Whether the ghosts that make bold moves are red."""
        before = Side(*states.mover)
        after = Side(*self._game.step(states, actions).waiter)
        direction, square = np.divmod(actions, 36)
        is_red = (before.blues >> square.astype(np.uint64)) & 1 == 0
        advances_to_far_half = (direction == 0) & (square >= 12)  # into it, or within it
        self._note("red_when_sent_forward", is_red[advances_to_far_half])
        self._note("red_when_offered", is_red[after.approaches != before.approaches])

    def _guess(self, reader: Agent, states: GeisterStates, by_first: Array) -> None:
        """The log-loss per hidden ghost, in nats, of the beliefs and of counting captures alone."""
        if not reader.beliefs_are_pure:
            states = states.select(by_first)
            by_first = by_first[by_first]
        if not len(states):
            return
        observations = self._game.observe(states)
        possible = possible_colourings(observations)
        counted = possible @ COLOURINGS.astype(np.float32) / possible.sum(axis=1, keepdims=True)
        enemy = Side(*states.waiter)
        blue = from_lanes(enemy.is_blue) == 1
        hidden = from_lanes(enemy.row) > 0
        for method, blue_probabilities in (("belief", reader.beliefs(observations)), ("counting", counted)):
            loss = -np.log(np.where(blue, blue_probabilities, 1 - blue_probabilities).clip(1e-9))
            self._note(f"enemy_colours_by_{method}", loss[hidden & by_first[:, None]])
            self._note(f"own_colours_by_{method}", loss[hidden & ~by_first[:, None]])

    def figures(self, records: Records) -> dict[str, Any]:
        shares = self._set_ups / max(1, self._set_ups.sum())
        figures: dict[str, Any] = {name: self._sums[name] / count for name, count in self._counts.items() if count}
        if shares.any():  # an endgame has no set-up
            figures["set_up_bits"] = abs(float((shares * np.log2(shares.clip(1e-12))).sum()))
            figures["blue_on_square"] = dict(zip(map(str, HOME), (shares @ COLOURINGS).tolist(), strict=True))
        return {"bluff": figures}


_REDS = {
    "eval/bluff/red_when_sent_forward": "red, of the ghosts sent forward",
    "eval/bluff/red_when_offered": "red, of the ghosts offered for capture",
}
_WHOSE = ("enemy", "own")
CHARTS = (
    HeatMap(
        "set-ups",
        "Set-ups",
        "How often each home square held a blue ghost in the last evaluation, named from player_0's seat, with the "
        "front row on top. At 50% a square gives nothing away.",
        {f"eval/bluff/blue_on_square/{square}": name_square(square, 0) for square in HOME},
        columns=4,
    ),
    Curves(
        "bluff",
        "Bluff",
        "Near 50% red, a ghost's boldness says nothing of its colour.",
        _REDS | {"eval/bluff/set_up_bits": "entropy of the set-ups (bits, up to 6.13)"},
        shares=_REDS,
        maxima={"eval/bluff/set_up_bits": np.log2(len(COLOURINGS))},
    ),
    Curves(
        "reading",
        "Reading colours",
        "The log-loss per hidden ghost, in nats, of the agent's beliefs and of counting captures alone. "
        "Below counting on enemy colours, it reads its opponent; below counting on its own, it can be read.",
        {f"eval/bluff/{whose}_colours_by_belief": f"{whose} colours, by belief" for whose in _WHOSE},
        same_scale=True,
        baselines={f"eval/bluff/{w}_colours_by_belief": f"eval/bluff/{w}_colours_by_counting" for w in _WHOSE},
        baseline_name="by counting alone",
    ),
)
