"""Steps per second of each interface, on one core, beside PettingZoo's, Pgx's and EnvPool's Connect Four.

    python benchmarks/speed.py [--seconds 0.7] [--only REGEX] [--cpu-time]

A step counts the move, any replies of an opponent, the observation, the mask and the reset of a finished game. It does
not count the choice of the action. Its bytes are those of the arrays that it returns. Memory is the most that Python
and numpy hold during a step, observations included. Pgx and EnvPool come with `pip install ".[benchmark]"`.
"""

import argparse
import os
import re
import tempfile
import time
import timeit
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

if hasattr(os, "sched_setaffinity"):  # before any library sizes its thread pool
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import gymnasium
import numpy as np
import rich
from pettingzoo.classic import connect_four_v3
from rich.table import Table

import fantomes
from fantomes import geister_v0, ludicitude_v0
from fantomes.agents import RandomAgent
from fantomes.ludicitude.solver import solver_for

SIZES = (1, 64, 4096, 40960)
ROUNDS = 7
RNG = np.random.default_rng(0)
PETTINGZOO, PGX, ENVPOOL = "Connect Four: PettingZoo", "Connect Four: Pgx", "Connect Four: EnvPool"
FOG = {"teleport": True, "view_radius": 2, "hidden_objectives": True}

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


def openspiel(size: int) -> Stepper:
    """`child` and `legal_actions`, as a search calls them. In place of masks, it gives the list of legal actions."""
    import pyspiel

    import fantomes.openspiel  # noqa: F401

    game = pyspiel.load_game("fantomes_geister")
    state = game.new_initial_state()

    def step(actions: Any) -> Any:
        nonlocal state
        state = state.child(int(actions[0]))
        if state.is_terminal():
            state = game.new_initial_state()
        return state.legal_actions(), None

    return state.legal_actions(), step


def gymnasium_single(env_id: str, options: dict[str, Any], size: int) -> Stepper:
    env = gymnasium.make(env_id, **options)

    def step(actions: Any) -> Any:
        observation, _, terminated, _, _ = env.step(int(actions[0]))
        if terminated:
            observation = env.reset()[0]
        return observation["action_mask"][None], observation

    return env.reset(seed=0)[0]["action_mask"][None], step


def gymnasium_against_onnx(size: int) -> Stepper:
    from fantomes_training import export

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "geister.onnx")
        export("geister", file)
        return gymnasium_single("fantomes/Geister-v0", {"opponent": file}, size)


def parallel(options: dict[str, Any], size: int) -> Stepper:
    """One step moves both ghosts."""
    env = ludicitude_v0.parallel_env(**options)

    def masks(observations: Any) -> Any:
        return [observations[ghost]["action_mask"] for ghost in env.possible_agents]

    def step(actions: Any) -> Any:
        observations = env.step({"ghost_0": int(actions[0]), "ghost_1": int(actions[1])})[0]
        if not env.agents:
            observations = env.reset()[0]
        return tuple(masks(observations)), observations

    return tuple(masks(env.reset(seed=0)[0])), step


def batch(game: str, options: dict[str, Any], size: int) -> Stepper:
    games = fantomes.make_batch(game, size, seed=0, **options)

    def step(actions: Any) -> Any:
        result = games.step(actions)
        return result.action_mask, (result.observation, result.action_mask, result.player, result.rewards)

    return games.reset().action_mask, step


def vector_stepper(envs: Any, observations: Any) -> Stepper:
    def step(actions: Any) -> Any:
        result = envs.step(actions)
        return result[0]["action_mask"], result

    return observations["action_mask"], step


def gymnasium_vector(env_id: str, options: dict[str, Any], size: int) -> Stepper:
    envs = gymnasium.make_vec(env_id, size, **options)
    return vector_stepper(envs, envs.reset(seed=0)[0])


def sb3_vector(env_id: str, options: dict[str, Any], size: int) -> Stepper:
    envs = fantomes.sb3.make_vec_env(env_id, size, seed=0, **options)
    return vector_stepper(envs, envs.reset())


def pgx_connect_four(size: int) -> Stepper:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("connect_four")
    keys = jax.random.split(jax.random.PRNGKey(0), size)
    state = jax.jit(jax.vmap(env.init))(keys)
    advance = jax.jit(jax.vmap(auto_reset(env.step, env.init)))

    def step(actions: Any) -> Any:
        nonlocal state
        state = jax.block_until_ready(advance(state, actions, keys))
        return np.asarray(state.legal_action_mask), vars(state)

    return np.asarray(state.legal_action_mask), step


def envpool_connect_four(size: int) -> Stepper:
    import envpool

    envs = envpool.make_gymnasium("ConnectFour-v1", num_envs=size, num_threads=1, seed=0)

    def step(actions: Any) -> Any:
        result = envs.step(actions)
        return result[4]["legal_action_mask"], result

    return envs.reset()[1]["legal_action_mask"], step


@dataclass(frozen=True)
class Interface:
    name: str
    make: Callable[[int], Stepper]
    sizes: tuple[int, ...] = (1,)


def interfaces() -> Iterator[Interface]:
    yield Interface(PETTINGZOO, partial(aec, connect_four_v3.env))
    if find_spec("pgx"):
        yield Interface(PGX, pgx_connect_four, SIZES)
    if find_spec("envpool"):
        yield Interface(ENVPOOL, envpool_connect_four, SIZES[:3])

    yield Interface("Geister AEC", partial(aec, geister_v0.env))
    yield Interface("Ludicitude AEC", partial(aec, ludicitude_v0.env))
    yield Interface("Ludicitude AEC, fog", partial(aec, partial(ludicitude_v0.env, **FOG)))
    if find_spec("pyspiel"):
        yield Interface("Geister OpenSpiel", openspiel)
    yield Interface("Geister make_batch", partial(batch, "geister", {}), SIZES)
    yield Interface("Ludicitude make_batch", partial(batch, "ludicitude", {}), SIZES)
    yield Interface("Ludicitude make_batch, fog", partial(batch, "ludicitude", FOG), SIZES[1:3])

    for opponent in ("random", "heuristic"):
        plain = {"opponent": opponent}
        for role in ("Geister", "Pacman", "Ghosts"):
            env_id = f"fantomes/{role}-v0"
            yield Interface(f"{role} Gymnasium, {opponent}", partial(gymnasium_single, env_id, plain))
            yield Interface(f"{role} make_vec, {opponent}", partial(gymnasium_vector, env_id, plain), SIZES[1:3])
            yield Interface(f"{role} SB3 VecEnv, {opponent}", partial(sb3_vector, env_id, plain), SIZES[1:3])
        yield Interface(f"Parallel, {opponent}", partial(parallel, plain))

        pacman = "fantomes/Pacman-v0"
        yield Interface(f"Pacman Gymnasium, {opponent}, fog", partial(gymnasium_single, pacman, plain | FOG))
        yield Interface(f"Pacman make_vec, {opponent}, fog", partial(gymnasium_vector, pacman, plain | FOG), SIZES[1:3])
        yield Interface(f"Parallel, {opponent}, fog", partial(parallel, plain | FOG))

    trained = {"opponent": "geister"}
    yield Interface("Geister Gymnasium, trained", partial(gymnasium_single, "fantomes/Geister-v0", trained))
    yield Interface("Geister make_vec, trained", partial(gymnasium_vector, "fantomes/Geister-v0", trained), (64,))
    if find_spec("onnxruntime"):
        yield Interface("Geister Gymnasium, .onnx", gymnasium_against_onnx)


def choose(masks: Any) -> Any:
    """Random legal actions, from an array of masks, a tuple of single masks, or OpenSpiel's list of legal actions."""
    if isinstance(masks, list):
        return RNG.choice(masks, 1)
    masks = np.asarray(masks)
    return RandomAgent().act(masks, masks, RNG)


def bytes_in(result: Any) -> int:
    if isinstance(result, dict):
        return sum(map(bytes_in, result.values()))
    if isinstance(result, tuple):
        return sum(map(bytes_in, result))
    return getattr(result, "nbytes", 0)


class Subject:
    """One interface at one batch size."""

    def __init__(self, interface: Interface, size: int, clock: Callable[[], float]) -> None:
        self.name = interface.name
        self.size = size
        self.rates: list[float] = []
        self._clock = clock
        self._masks, self._step = interface.make(size)
        self.play(steps=60)  # until the games are out of step with each other
        tracemalloc.start()
        self.play(steps=2)
        self.mebibytes = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        self._masks, result = self._step(choose(self._masks))
        self.bytes = bytes_in(result) // size

    def play(self, steps: int, seconds: float = 0) -> float:
        """Steps per second, over at least this many steps and seconds."""
        done = 0
        spent = 0.0
        while done < steps or spent < seconds:
            actions = choose(self._masks)
            started = self._clock()
            self._masks = self._step(actions)[0]
            spent += self._clock() - started
            done += 1
        return done * self.size / spent


def print_speeds(subjects: list[Subject]) -> None:
    """One game is compared with PettingZoo, and a batch with Pgx at the same size, round by round."""
    peers = {subject.size: subject for subject in subjects if subject.name == PGX}
    peers[1] = subjects[0]
    table = Table("interface", "games", "steps/s", "ratio", "bytes a step", "MiB", box=None)
    for subject in subjects:
        ratio = ""
        if subject.size in peers:
            ratio = f"{np.median(np.divide(subject.rates, peers[subject.size].rates)):.2f}"
        memory = "" if subject.name in (PGX, ENVPOOL) else f"{subject.mebibytes:.1f}"  # theirs is not traced
        table.add_row(
            subject.name, str(subject.size), f"{median(subject.rates):,.0f}", ratio, str(subject.bytes), memory
        )
    rich.print(table)
    print("ratio: to PettingZoo for one game, and to Pgx for a batch of the same size")


def maskable_ppo(seconds: float, clock: Callable[[], float]) -> str:
    """Stock MaskablePPO with its defaults, on one environment, as the README's first example runs it."""
    from sb3_contrib import MaskablePPO

    steps = 2048 if seconds > 0.1 else 64
    model = MaskablePPO("MultiInputPolicy", gymnasium.make("fantomes/Geister-v0"), n_steps=steps, seed=0)
    started = clock()
    model.learn(2 * steps)
    return f"{2 * steps / (clock() - started):,.0f} steps/s"


def memcpy(seconds: float, clock: Callable[[], float]) -> str:
    """In blocks about as large as the arrays of 4,096 games."""
    source, target = np.ones((2, 2 * 2**20), np.uint8)
    times = timeit.repeat(lambda: np.copyto(target, source), timer=clock, number=1, repeat=200)
    return f"{source.nbytes / median(times) / 1e9:.1f} GB/s"


def solver(options: dict[str, Any], deals: int, seconds: float, clock: Callable[[], float]) -> str:
    game: Any = fantomes.make_game("ludicitude", **options)
    values = solver_for(game.options).values
    states = game.deal(deals, RNG)
    started = clock()
    values(states)
    return f"{(clock() - started) / deals:.4f} s a deal"


OTHER_FIGURES = {
    "stock MaskablePPO on gymnasium.make": maskable_ppo,
    "memcpy": memcpy,
    "solver": partial(solver, {}, 50),
    "solver, with teleport": partial(solver, {"teleport": True}, 10),
}


def main(seconds: float, only: str, clock: Callable[[], float]) -> None:
    subjects = [
        Subject(interface, size, clock)
        for interface in interfaces()
        for size in interface.sizes
        if interface.name == PETTINGZOO or re.search(only, f"{interface.name} {size}")
    ]
    # All subjects take turns, so that a slow spell of the machine hits them alike.
    for _ in range(ROUNDS):
        for subject in subjects:
            subject.rates.append(subject.play(3, seconds / ROUNDS))
    print_speeds(subjects)
    for name, measure in OTHER_FIGURES.items():
        if re.search(only, name):
            print(f"{name}: {measure(seconds, clock)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=0.7, help="seconds of timed stepping for each figure")
    parser.add_argument("--only", default="", help="a regular expression that a row's name and size must match")
    parser.add_argument("--cpu-time", action="store_true", help="time by the process's CPU time, for a busy machine")
    arguments = parser.parse_args()
    main(arguments.seconds, arguments.only, time.process_time if arguments.cpu_time else time.perf_counter)
