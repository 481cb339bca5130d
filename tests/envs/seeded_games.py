"""A digest of all that each interface returns in seeded games. Running this file prints the installed version's."""

import hashlib
import json
from functools import partial

import gymnasium
import numpy as np
from variants import VARIANTS, make_env, random_actions

import fantomes

IDS = {"geister": ["Geister"], "ludicitude": ["Pacman", "Ghosts"]}
OPPONENTS = {
    "geister": ["random", "heuristic", "runner", "bluffer"],
    "geister-short": ["random"],
    "ludicitude": ["random", "heuristic", "perfect"],
    "everything": ["random", "heuristic"],
    "fog": ["heuristic"],
}
STEPS = 60
NEWER_KEYS = ("t", "TimeLimit.truncated")  # in SB3's infos, as its own environments have them


def some_actions(masks, rng):
    """One in a hundred is action 0, which is mostly illegal."""
    return random_actions(masks, rng) * (rng.random(masks.shape[:-1]) > 0.01)


def aec(name, options, rng):
    env = make_env(name, **options)
    env.reset(seed=0)
    for _ in range(STEPS):
        observation, _, terminated, *_ = last = env.last()
        yield last, env.agent_selection, [env.observe(agent) for agent in env.agents]
        env.reset() if terminated else env.step(some_actions(observation["action_mask"], rng))


def batch(name, options, rng, games=300):
    games = fantomes.make_batch(name, games, seed=0, **options)
    step = games.reset()
    for _ in range(STEPS):
        step = games.step(some_actions(step.action_mask, rng))
        yield step.observation, step.action_mask, step.player, step.rewards, step.terminated, step.final_observation


def single(env_id, options, rng):
    env = gymnasium.make(env_id, disable_env_checker=True, **options)
    returned = env.reset(seed=0)
    for _ in range(STEPS // 2):
        over = returned[-1]["ending"]
        yield (returned := env.reset() if over else env.step(some_actions(returned[0]["action_mask"], rng)))


def vector(env_id, options, rng, games=24):
    envs = gymnasium.make_vec(env_id, games, **options)
    yield (returned := envs.reset(seed=0))
    for _ in range(STEPS):
        yield (returned := envs.step(some_actions(returned[0]["action_mask"], rng)))


def sb3(env_id, options, rng, games=24):
    envs = fantomes.sb3.make_vec_env(env_id, games, seed=0, **options)
    yield envs.reset()
    for _ in range(STEPS // 2):
        yield envs.step(some_actions(envs.action_masks(), rng))


def cases():
    for variant, (name, options) in VARIANTS.items():
        for door in (aec, batch):
            yield f"{door.__name__} {variant}", partial(door, name, options)
        for role in IDS[name]:
            for opponent in OPPONENTS.get(variant, []):
                for door in (single, vector, sb3):
                    few = {"games": 2} if opponent == "perfect" and door is not single else {}  # it solves each deal
                    play = partial(door, f"fantomes/{role}-v0", options | {"opponent": opponent}, **few)
                    yield f"{door.__name__} {variant} {role} {opponent}", play


def as_bytes(value):
    if isinstance(value, dict):
        return as_bytes([item for item in sorted(value.items()) if item[0] not in NEWER_KEYS])
    if isinstance(value, list | tuple):
        return b",".join(map(as_bytes, value))
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype}{value.shape}".encode() + value.tobytes()
    return repr(value).encode()


def digest(play):
    """Nothing is read until the end, so an array that a later step writes over changes the digest too."""
    return hashlib.sha256(as_bytes(list(play(np.random.default_rng(0))))).hexdigest()[:12]


if __name__ == "__main__":
    print(json.dumps({name: digest(play) for name, play in cases()}, indent=1))
