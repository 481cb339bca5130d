"""Write the recorded games in docs/recorded, against which a port of the rules and the observation can be tested.

A test fails when one is out of date. The seeds give games that use every part that their options allow.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from fantomes import make_game
from fantomes.layout import Array

FOLDER = Path(__file__).parents[1] / "docs" / "recorded"
# By file name: the game, its options and the seed.
GAMES: dict[str, tuple[str, dict[str, Any], int]] = {
    "geister": ("geister", {}, 32),
    "ludicitude": ("ludicitude", {}, 3),
    "ludicitude-fog": ("ludicitude", {"teleport": True, "view_radius": 2, "hidden_objectives": True}, 12),
}


def digits(entries: Array) -> str:
    return "".join(map(str, entries.tolist()))


def record(name: str, options: dict[str, Any], seed: int) -> dict[str, Any]:
    """One game, in which each move is the heuristic's or, one time in three, a random one."""
    game = make_game(name, **options)
    players = [game.scripted(player) for player in ("heuristic", "heuristic", "random")]
    rng = np.random.default_rng(seed)
    state = game.deal(1, rng)
    start = game.position(state)
    turns: list[dict[str, Any]] = []
    while True:
        masks = game.action_mask(state)
        turn: dict[str, Any] = {"player": None, "action": None, "action_mask": digits(masks[0])}
        turn["observations"] = [digits(game.observe(state, np.array([seat]))[0]) for seat in range(len(game.agents))]
        turns.append(turn)
        if state.ending[0]:
            break
        actions = players[rng.integers(len(players))].act(game.observe(state), masks, rng)
        turn["player"] = int(state.player[0])
        turn["action"] = int(actions[0])
        state = game.play(state, actions)
    return {
        "game": name,
        "options": game.settings(),
        "agents": game.agents,
        "start": start,
        "ending": game.endings[state.ending[0]],
        "rewards": game.rewards(state)[0].tolist(),
        "turns": turns,
    }


def files() -> dict[Path, str]:
    return {FOLDER / f"{file}.json": json.dumps(record(*game), indent=1) + "\n" for file, game in GAMES.items()}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, "utf-8")
