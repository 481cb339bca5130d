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

SIZES = (1, 64, 4096, 40960)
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


def measure(make: Callable[[int], Stepper], size: int, seconds: float) -> tuple[float, float]:
    """Steps per second in the best of three spells, once the games are out of step, and MiB."""

    def play(enough: Callable[[int, float], bool]) -> float:
        nonlocal masks
        steps, spent = 0, 0.0
        while not enough(steps, spent):
            actions = RandomAgent().act(masks, masks, RNG)
            started = time.perf_counter()
            masks = step(actions)
            steps, spent = steps + 1, spent + time.perf_counter() - started
        return steps * size / spent

    masks, step = make(size)
    play(lambda steps, _: steps >= 60)
    speed = max(play(lambda _, spent: spent >= seconds / 3) for _ in range(3))
    tracemalloc.start()
    play(lambda steps, _: steps >= 2)
    memory = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return speed, memory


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
    found = {name: {size: measure(make, size, seconds) for size in sizes} for name, (make, sizes) in rows.items()}

    def cell(name: str, size: int) -> str:
        if size not in found[name]:
            return ""
        speed, memory = found[name][size]
        return f"{speed:,.0f}" if name.startswith("Pgx") else f"{speed:,.0f} ({memory:.1f})"  # JAX's is not traced

    print_table(["steps/s (MiB)", *map(str, SIZES)], ([name, *(cell(name, size) for size in SIZES)] for name in found))
    print()
    print_table(["ratio", ""], ratios({name: {s: m[0] for s, m in row.items()} for name, row in found.items()}))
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
