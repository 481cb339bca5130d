"""Steps per second and memory of each interface, on one core, beside PettingZoo's, Pgx's and EnvPool's Connect Four.

    python benchmarks/speed.py [--seconds 1]

A step counts the move, the observation and the mask, but not the choice of the action. Its bytes are those of the
arrays that it returns. Memory is the most that Python and numpy hold during a step, observations included.
Pgx and EnvPool come with `pip install ".[benchmark]"`.
"""

import argparse
import os
import time
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from statistics import median
from typing import Any

if hasattr(os, "sched_setaffinity"):  # before any library sizes its thread pool
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import gymnasium
import numpy as np
from pettingzoo.classic import connect_four_v3

import fantomes
from fantomes.agents import RandomAgent
from fantomes.ludicitude.solver import solver_for
from fantomes_training.cli.options import print_table

SIZES, ROUNDS = (1, 64, 4096, 40960), 7
IDS = {"geister": ["Geister"], "ludicitude": ["Pacman", "Ghosts"]}
RNG = np.random.default_rng(0)

PEERS = ("Pgx", "EnvPool")

# The first masks, and a function from actions to the next masks and all that the step returns.
Stepper = tuple[Any, Callable[[Any], tuple[Any, Any]]]


def aec(make: Callable[[], Any], size: int) -> Stepper:
    env = make()
    env.reset(seed=0)

    def step(actions: Any) -> Any:
        env.step(int(actions[0]))
        observation, _, terminated, _, _ = env.last()
        if terminated:
            env.reset()
            observation = env.last()[0]
        return observation["action_mask"][None], observation

    return env.last()[0]["action_mask"][None], step


def batch(game: str, size: int) -> Stepper:
    games = fantomes.make_batch(game, size, seed=0)

    def step(actions: Any) -> Any:
        result = games.step(actions)
        return result.action_mask, (result.observation, result.action_mask, result.player, result.rewards)

    return games.reset().action_mask, step


def gymnasium_vector(env_id: str, opponent: str, size: int) -> Stepper:
    envs = gymnasium.make_vec(env_id, size, opponent=opponent)
    return envs.reset(seed=0)[0]["action_mask"], lambda a: ((result := envs.step(a))[0]["action_mask"], result)


def sb3(env_id: str, opponent: str, size: int) -> Stepper:
    envs = fantomes.sb3.make_vec_env(env_id, size, seed=0, opponent=opponent)
    return envs.reset()["action_mask"], lambda a: ((result := envs.step(a))[0]["action_mask"], result)


def pgx_connect_four(size: int) -> Stepper:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, keys = pgx.make("connect_four"), jax.random.split(jax.random.PRNGKey(0), size)
    state, advance = jax.jit(jax.vmap(env.init))(keys), jax.jit(jax.vmap(auto_reset(env.step, env.init)))

    def step(actions: Any) -> Any:
        nonlocal state
        state = jax.block_until_ready(advance(state, actions, keys))
        return np.asarray(state.legal_action_mask), vars(state)

    return np.asarray(state.legal_action_mask), step


def envpool_connect_four(size: int) -> Stepper:
    import envpool

    envs = envpool.make_gymnasium("ConnectFour-v1", num_envs=size, num_threads=1, seed=0)
    return envs.reset()[1]["legal_action_mask"], lambda a: ((result := envs.step(a))[4]["legal_action_mask"], result)


def bytes_in(result: Any) -> int:
    if isinstance(result, dict | tuple):
        return sum(map(bytes_in, result.values() if isinstance(result, dict) else result))
    return getattr(result, "nbytes", 0)


class Subject:
    """One interface at one batch size."""

    def __init__(self, make: Callable[[int], Stepper], size: int) -> None:
        self.size, (self.masks, self.step) = size, make(size)
        self.play(steps=60)  # until the games are out of step with each other
        tracemalloc.start()
        self.play(steps=2)
        self.mebibytes = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        self.masks, result = self.step(RandomAgent().act(self.masks, self.masks, RNG))
        self.bytes = bytes_in(result) // size

    def play(self, steps: int = 1, seconds: float = 0) -> float:
        """Steps per second, over at least so many steps and seconds."""
        done, spent = 0, 0.0
        while done < steps or spent < seconds:
            actions = RandomAgent().act(self.masks, self.masks, RNG)
            started = time.perf_counter()
            self.masks = self.step(actions)[0]
            done, spent = done + 1, spent + time.perf_counter() - started
        return done * self.size / spent


def interfaces() -> dict[str, tuple[Callable[[int], Stepper], tuple[int, ...]]]:
    rows: dict[str, Any] = {"PettingZoo": (partial(aec, connect_four_v3.env), (1,))}
    for peer, make in zip(PEERS, (pgx_connect_four, envpool_connect_four), strict=True):
        if find_spec(peer.lower()):
            rows[peer] = make, SIZES
    for game, roles in IDS.items():
        rows[f"{game} AEC"] = partial(aec, getattr(fantomes, f"{game}_v0").env), (1,)
        rows[f"{game} make_batch"] = partial(batch, game), SIZES
        for role, opponent in product(roles, ("random", "heuristic")):
            for door, make in (("make_vec", gymnasium_vector), ("SB3 VecEnv", sb3)):
                rows[f"{role} {door}, {opponent}"] = partial(make, f"fantomes/{role}-v0", opponent), SIZES[1:3]
    return rows


def main(seconds: float) -> None:
    rows = interfaces()
    subjects = {(name, size): Subject(make, size) for name, (make, sizes) in rows.items() for size in sizes}
    # All subjects take turns, so that a slow spell of the machine hits them alike.
    rounds = [{key: each.play(3, seconds / ROUNDS) for key, each in subjects.items()} for _ in range(ROUNDS)]
    speed = {name: {size: median(r[name, size] for r in rounds) for size in sizes} for name, (_, sizes) in rows.items()}

    def cell(name: str, size: int) -> str:
        if size not in speed[name]:
            return ""
        memory = "" if name in PEERS else f" ({subjects[name, size].mebibytes:.1f})"  # theirs is not traced
        return f"{speed[name][size]:,.0f}{memory}"

    cells = ([name, subjects[name, rows[name][1][-1]].bytes, *(cell(name, size) for size in SIZES)] for name in rows)
    print_table(["steps/s (MiB)", "bytes a step", *map(str, SIZES)], cells)
    print()
    ratios, copied = [], memcpy_rate()
    for game in IDS:
        ours, limit = speed[f"{game} make_batch"][4096], copied / subjects[f"{game} make_batch", 4096].bytes
        others = {f"{peer} at its best": max(speed[peer].values()) for peer in PEERS if peer in speed}
        ratios += [
            [f"{game} make_batch at 4096 / {name}", ours / n] for name, n in (others | {"memcpy": limit}).items()
        ]
        ratios.append([f"{game} AEC / PettingZoo", speed[f"{game} AEC"][1] / speed["PettingZoo"][1]])
    print_table(["ratio", ""], ratios)
    print(f"\nmemcpy: {copied / 1e9:.1f} GB/s")
    print(
        f"solver: {solver_seconds({}, 50):.4f} s a deal; {solver_seconds({'teleport': True}, 10):.3f} s with teleport"
    )


def memcpy_rate() -> float:
    """Bytes a second, in blocks about as large as the arrays of 4,096 games."""
    source, target = np.ones((2, 2 * 2**20), np.uint8)
    return source.nbytes / median(timeit.repeat(lambda: np.copyto(target, source), number=1, repeat=200))


def solver_seconds(options: dict[str, Any], deals: int) -> float:
    game: Any = fantomes.make_game("ludicitude", **options)
    solver, states, started = solver_for(game.options), game.deal(deals, RNG), time.perf_counter()
    solver.values(states)
    return (time.perf_counter() - started) / deals


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="timed stepping for each figure")
    main(parser.parse_args().seconds)
