"""The games and options that the shared suites run over, and random play."""

import numpy as np
import pytest

from fantomes import geister_v0, ludicitude_v0

OWN_BOARD = {"black": [3, 12, 17, 22], "links": [[3, 15], [12, 8], [17, 20], [22, 10]]}
VARIANTS = {
    "geister": ("geister", {}),
    "geister-short": ("geister", {"max_plies": 21}),
    "geister-full": ("geister", {"observability": "full", "max_plies": 10_000}),
    "geister-endgame": ("geister", {"endgame": "medium"}),
    "ludicitude": ("ludicitude", {}),
    "cross-hard": ("ludicitude", {"board": "cross", "target": 3, "max_rounds": 10_000}),
    "trap": ("ludicitude", {"capture": "trap", "max_rounds": 9}),
    "teleport": ("ludicitude", {"teleport": True}),
    "fog": ("ludicitude", {"view_radius": 2, "hidden_objectives": True}),
    "everything": ("ludicitude", {"board": OWN_BOARD, "teleport": True, "capture": "trap", "view_radius": 3}),
    "hidden-teleport": ("ludicitude", {"teleport": True, "hidden_objectives": True}),
}
GYMNASIUM_IDS = ["fantomes/Geister-v0", "fantomes/Pacman-v0", "fantomes/Ghosts-v0"]

every_variant = pytest.mark.parametrize(("name", "options"), VARIANTS.values(), ids=VARIANTS)
both_games = pytest.mark.parametrize("name", ["geister", "ludicitude"])
every_id = pytest.mark.parametrize("env_id", GYMNASIUM_IDS)


def make_env(name, **options):
    return {"geister": geister_v0, "ludicitude": ludicitude_v0}[name].env(**options)


def random_actions(masks, rng):
    """For one mask or a batch of them."""
    return (rng.random(masks.shape) * masks).argmax(axis=-1)


def play_randomly(env, rng, moves=10**9):
    """Play an AEC environment until the game ends or `moves` are made, yielding each action once it is played."""
    for _ in range(moves):
        if env.terminations[env.agent_selection]:
            return
        action = int(random_actions(env.last()[0]["action_mask"], rng))
        env.step(action)
        yield action


def start_at(name, position, **options):
    env = make_env(name, **options)
    env.reset(seed=0, options={"position": position})
    return env


def legal(env):
    return np.flatnonzero(env.last()[0]["action_mask"]).tolist()


def result(env):
    """How the game ended, and each agent's reward."""
    assert not any(env.truncations.values())
    assert set(env.terminations.values()) == {env.infos[env.agent_selection]["ending"] != 0}
    return env.game.endings[env.infos[env.agent_selection]["ending"]], list(env.rewards.values())
