"""Steps per second and memory of each interface, on one core, beside PettingZoo's and Pgx's Connect Four.

    python benchmarks/speed.py [--seconds 1]

A step counts the move, the observation and the mask, but not the choice of the action. Memory is the most that
Python and numpy hold during a step, observations included. Pgx comes with `pip install ".[benchmark]"`.
"""

import argparse
import os
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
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
from fantomes_training.cli.printing import print_table

SIZES, ROUNDS = (1, 64, 4096, 40960), 7
IDS = {"geister": ["Geister"], "ludicitude": ["Pacman", "Ghosts"]}
RNG = np.random.default_rng(0)

Stepper = tuple[Any, Callable[[Any], Any]]  # the first masks, and a function from actions to the next masks


def aec(make: Callable[[], Any], size: int) -> Stepper:
    env = make()
    env.reset(seed=0)

    def step(actions: Any) -> Any:
        env.step(int(actions[0]))
        observation, _, terminated, _, _ = env.last()
        if terminated:
            env.reset()
            observation = env.last()[0]
        return observation["action_mask"][None]

    return env.last()[0]["action_mask"][None], step


def batch(game: str, size: int) -> Stepper:
    games = fantomes.make_batch(game, size, seed=0)
    return games.reset().action_mask, lambda actions: games.step(actions).action_mask


def gymnasium_vector(env_id: str, mode: str, size: int) -> Stepper:
    envs = gymnasium.make_vec(env_id, size, vectorization_mode=mode, opponent="random")
    return envs.reset(seed=0)[0]["action_mask"], lambda actions: envs.step(actions)[0]["action_mask"]


def sb3(env_id: str, size: int) -> Stepper:
    envs = fantomes.sb3.make_vec_env(env_id, size, seed=0, opponent="random")
    return envs.reset()["action_mask"], lambda actions: envs.step(actions)[0]["action_mask"]


def pgx_connect_four(size: int) -> Stepper:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, keys = pgx.make("connect_four"), jax.random.split(jax.random.PRNGKey(0), size)
    state, advance = jax.jit(jax.vmap(env.init))(keys), jax.jit(jax.vmap(auto_reset(env.step, env.init)))

    def step(actions: Any) -> Any:
        nonlocal state
        state = jax.block_until_ready(advance(state, actions, keys))
        return np.asarray(state.legal_action_mask)

    return np.asarray(state.legal_action_mask), step


class Subject:
    """One interface at one batch size."""

    def __init__(self, make: Callable[[int], Stepper], size: int) -> None:
        self.size, (self.masks, self.step) = size, make(size)
        self.play(steps=60)  # until the games are out of step with each other
        tracemalloc.start()
        self.play(steps=2)
        self.mebibytes = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()

    def play(self, steps: int = 1, seconds: float = 0) -> float:
        """Steps per second, over at least so many steps and seconds."""
        done, spent = 0, 0.0
        while done < steps or spent < seconds:
            actions = RandomAgent().act(self.masks, self.masks, RNG)
            started = time.perf_counter()
            self.masks = self.step(actions)
            done, spent = done + 1, spent + time.perf_counter() - started
        return done * self.size / spent


def main(seconds: float) -> None:
    rows: dict[str, tuple[Callable[[int], Stepper], tuple[int, ...]]] = {}
    rows["PettingZoo connect_four_v3"] = partial(aec, connect_four_v3.env), (1,)
    if find_spec("pgx"):
        rows["Pgx connect_four"] = pgx_connect_four, SIZES
    for game, roles in IDS.items():
        rows[f"{game} AEC"] = partial(aec, getattr(fantomes, f"{game}_v0").env), (1,)
        rows[f"{game} make_batch"] = partial(batch, game), SIZES
        for role in roles:
            env_id = f"fantomes/{role}-v0"
            rows[f"{role} SyncVectorEnv"] = partial(gymnasium_vector, env_id, "sync"), (1, 64)
            rows[f"{role} make_vec"] = partial(gymnasium_vector, env_id, "vector_entry_point"), SIZES
            rows[f"{role} SB3 VecEnv"] = partial(sb3, env_id), SIZES
    subjects = {(name, size): Subject(make, size) for name, (make, sizes) in rows.items() for size in sizes}
    # All subjects take turns, so that a slow spell of the machine hits them alike.
    rounds = [{key: each.play(3, seconds / ROUNDS) for key, each in subjects.items()} for _ in range(ROUNDS)]
    speed = {name: {size: median(r[name, size] for r in rounds) for size in sizes} for name, (_, sizes) in rows.items()}

    def cell(name: str, size: int) -> str:
        if size not in speed[name]:
            return ""
        memory = "" if name.startswith("Pgx") else f" ({subjects[name, size].mebibytes:.1f})"  # JAX's is not traced
        return f"{speed[name][size]:,.0f}{memory}"

    print_table(["steps/s (MiB)", *map(str, SIZES)], ([name, *(cell(name, size) for size in SIZES)] for name in rows))
    print()
    print_table(["ratio", ""], ratios(speed))
    print(
        f"\nsolver: {solver_seconds({}, 50):.4f} s a deal; {solver_seconds({'teleport': True}, 10):.3f} s with teleport"
    )


def ratios(speed: dict[str, dict[int, float]]) -> list[list[str]]:
    zoo, found = speed["PettingZoo connect_four_v3"][1], {}
    for game, roles in IDS.items():
        found[f"{game} make_batch at 4096 / PettingZoo"] = speed[f"{game} make_batch"][4096] / zoo
        if pgx := speed.get("Pgx connect_four"):
            found[f"{game} make_batch at 4096 / Pgx at its best"] = speed[f"{game} make_batch"][4096] / max(
                pgx.values()
            )
        found[f"{game} AEC / PettingZoo"] = speed[f"{game} AEC"][1] / zoo
        for name in (f"{role} {kind}" for role in roles for kind in ("make_vec", "SB3 VecEnv")):
            found[f"{name} at 4096 / SyncVectorEnv at 64"] = (
                speed[name][4096] / speed[f"{name.split()[0]} SyncVectorEnv"][64]
            )
    for name, row in speed.items():
        if 40960 in row and not name.startswith("Pgx"):
            found[f"{name}: cost of a step at 40960 / at 4096"] = row[4096] / row[40960]
    return [[name, f"{ratio:.2f}"] for name, ratio in found.items()]


def solver_seconds(options: dict[str, Any], deals: int) -> float:
    game: Any = fantomes.make_game("ludicitude", **options)
    solver, states, started = solver_for(game.options), game.deal(deals, RNG), time.perf_counter()
    solver.values(states)
    return (time.perf_counter() - started) / deals


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="timed stepping for each figure")
    main(parser.parse_args().seconds)
