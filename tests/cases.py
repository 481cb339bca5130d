"""Seeded draws of an agent's form, the rules and a grouping of games. FANTOMES_CASES=50 draws more than CI does."""

import os
import random
from pathlib import Path

import pytest

from fantomes_training import load_agent

SAMPLES = Path(__file__).parent / "samples"

every_case = pytest.mark.parametrize("case", range(int(os.environ.get("FANTOMES_CASES", 2))))
under_any_rules = pytest.mark.filterwarnings("ignore:.*was trained with")


def generator(request):
    """A generator of its own for each test and each of its parameters."""
    return random.Random(request.node.name)


def draw_rules(draw, game, visible=False):
    """Short games. The board and the options that a network is built for stay as they are."""
    if game == "geister":
        return draw.choice([{"max_plies": 12}, {"max_plies": 9}, {"endgame": "small", "max_plies": 3}])
    rules = {"max_rounds": draw.choice([3, 5, 8])}
    hidden = [] if visible else [{"view_radius": 2}, {"hidden_objectives": True}]
    return rules | draw.choice([{}, *hidden])


def draw_grouping(draw):
    return {"games": draw.randint(7, 12), "match_length": draw.choice([None, 1, 2, 3, 4]), "seed": draw.randrange(99)}


class Delegating:
    """A user's wrapper that passes everything on."""

    def __init__(self, agent):
        self.agent = agent

    def __getattr__(self, name):
        if name == "agent" or name.startswith("__"):  # a copy that is being made has no agent yet
            raise AttributeError(name)
        return getattr(self.agent, name)


class ClaimsToLearn(Delegating):
    """It plays as its agent does, but is played in matches, one game after another."""

    learns = True


def forms_of(spec, game, rules):
    """One agent by name, as an object, and in a wrapper."""
    return {
        "name": spec,
        "object": load_agent(spec, game, **rules),
        "wrapped": Delegating(load_agent(spec, game, **rules)),
    }
