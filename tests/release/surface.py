"""What a release promises, as plain data. `python tests/release/surface.py` prints it for the installed version."""

import dataclasses
import inspect
import json
import pkgutil

import gymnasium
import numpy as np
from typer.main import get_command

import fantomes
from fantomes_training import load_agent, shipped
from fantomes_training.cli import app
from fantomes_training.config import load_config

NAMES = {
    "fantomes": "Agent FantomesError IllegalMoveError geister_v0 ludicitude_v0 make_batch make_game sb3",
    "fantomes.agents": "Agent RandomAgent",
    "fantomes.geister_v0": "env layout sample_states",
    "fantomes.layout": "Array Layout Part",
    "fantomes.ludicitude_v0": "GhostTeam env layout",
    "fantomes.game": "Game Options States",
    "fantomes.adapters.pettingzoo": "GameEnv",
    "fantomes.registry": "GAMES",
    "fantomes.replay": "MAX_BYTES MAX_GAMES REPLAY_FORMAT Replay dumps read_replays",
    "fantomes.sb3": "make_vec_env",
    "fantomes_training": "evaluate exploit load_agent solve tournament train",
    "fantomes_training.cli": "app main",
    "fantomes_training.config": "Config NetworkConfig PPOConfig load_config",
    "fantomes_training.errors": "Interrupted TrainingError",
    "fantomes_training.playback": "Playback",
    "fantomes_training.ppo.rewards": "Reward Transition",
    "fantomes_training.reports.page": "write_report",
}


def parameters(function):
    """Each parameter's name, kind and default, in order."""
    found = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, "required" if p.default is p.empty else shown(p.default)] for p in found]


def shown(default):
    return "a function" if callable(default) else repr(default)


def functions():
    found = {}
    for module, names in NAMES.items():
        for name in names.split():
            value = pkgutil.resolve_name(f"{module}:{name}")
            is_ours = inspect.isclass(value) and "__init__" in vars(value) and not getattr(value, "_is_protocol", False)
            found[f"{module}:{name}"] = parameters(value) if inspect.isfunction(value) or is_ours else []
    return found


def objects():
    """The attributes that the manual shows of the objects that those functions return."""
    batch, vector = fantomes.make_batch("geister"), "game layout action_masks reset step render close"
    return {
        "aec": (
            fantomes.geister_v0.env(),
            "game layout full_observation observation_mask state position information_state render",
        ),
        "single": (gymnasium.make("fantomes/Pacman-v0").unwrapped, vector),
        "vector": (gymnasium.make_vec("fantomes/Ghosts-v0"), vector),
        "sb3": (fantomes.sb3.make_vec_env("fantomes/Geister-v0"), vector),
        "batch": (batch, "game layout num_envs possible_agents reset step get_state set_state"),
        "step": (batch.reset(), "observation action_mask player rewards terminated final_observation"),
        "states": (batch.get_state(), "select"),
        "game": (batch.game, "deal play observe action_mask rewards describe status sides endings scripted settings"),
        "layout": (batch.layout, "unpack high size"),
        "agent": (
            load_agent("geister"),
            "act predict beliefs colourings has_beliefs network game role temperature hunch",
        ),
        "pacman": (load_agent("pacman"), "act predict has_beliefs network game role temperature"),
        "search": (load_agent("search:geister"), "act beliefs has_beliefs agent game budget"),
        "replay": (pkgutil.resolve_name("fantomes.replay:Replay")(batch.game, "", [], []), "states players game"),
        "playback": (pkgutil.resolve_name("fantomes_training.playback:Playback"), "texts write_gif"),
    }


def methods():
    found = {}
    for kind, (value, names) in objects().items():
        for name in names.split():
            member = getattr(value, name)
            found[f"{kind}.{name}"] = parameters(member) if inspect.isroutine(member) else []
    return found


def commands():
    """Each argument's and flag's spelling, with whether it is required and may be repeated."""
    return {
        name: {
            spelling if spelling.startswith("-") else f"argument {place}": [each.required, each.multiple]
            for place, each in enumerate(command.params)
            for spelling in each.opts
        }
        for name, command in get_command(app).commands.items()
    }


def moves(agent):
    """The actions of two seeded games in which `agent` plays every seat, in fp32."""
    agent.bf16, game, rng, played = False, agent.game, np.random.default_rng(0), []
    states = game.deal(2, rng)
    for _ in range(30):
        ids = np.arange(2) * len(game.agents) + states.player
        actions = agent.act(game.observe(states), game.action_mask(states), rng, games=ids)
        states = game.play(states, actions)
        played += actions.tolist()
    return played


def surface():
    return {
        "functions": functions(),
        "methods": methods(),
        "commands": commands(),
        "configs": {name: load_config(name).model_dump(mode="json") for name in shipped.configs()},
        "moves": {name: moves(load_agent(name)) for name in shipped.checkpoints()},
        "state_fields": {
            name: [field.name for field in dataclasses.fields(fantomes.make_batch(name).get_state())]
            for name in ("geister", "ludicitude")
        },
    }


if __name__ == "__main__":
    sections = (
        f' "{name}": {{\n' + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in section.items()) + "\n }"
        for name, section in surface().items()
    )
    print("{\n" + ",\n".join(sections) + "\n}")
