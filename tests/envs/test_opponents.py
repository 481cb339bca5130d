"""Every environment takes as its opponent whatever the commands take, and any wrapper of an agent."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import fantomes
from fantomes import FantomesError, ludicitude_v0, make_game
from fantomes.match import play_match
from fantomes.user_agents import as_agent
from fantomes_training import load_agent

PACMAN, GHOSTS = "fantomes/Pacman-v0", "fantomes/Ghosts-v0"
CHECKPOINTS = Path(__file__).parents[2] / "checkpoints"
FIRST_SIGHT = {
    "single": lambda opponent: gymnasium.make(PACMAN, opponent=opponent).reset(seed=0)[0],
    "vector": lambda opponent: gymnasium.make_vec(PACMAN, 8, opponent=opponent).reset(seed=0)[0],
    "sb3": lambda opponent: fantomes.sb3.make_vec_env(PACMAN, 8, seed=0, opponent=opponent).reset(),
}


@pytest.mark.parametrize("first_sight", FIRST_SIGHT.values(), ids=FIRST_SIGHT)
@pytest.mark.parametrize("spec", ["ghosts", "team:ghosts,random"])
def test_a_spec_plays_as_its_agent_does(first_sight, spec):
    assert np.array_equal(first_sight(spec)["observation"], first_sight(load_agent(spec))["observation"])


def test_a_folder_is_an_opponent_and_comes_before_a_scripted_name_in_another_case(tmp_path, monkeypatch):
    shutil.copytree(CHECKPOINTS / "pacman", tmp_path / "Random")
    monkeypatch.chdir(tmp_path)
    for spec in ("Random", Path("Random")):
        assert ludicitude_v0.parallel_env(spec)._versus.opponent.network


@pytest.mark.parametrize(
    ("opponent", "cause"), [("heuristik", "did you mean 'heuristic'"), ("geister", "not ludicitude"), (3, "`act`")]
)
def test_an_opponent_that_cannot_play_is_refused(opponent, cause):
    with pytest.raises(FantomesError, match=cause):
        gymnasium.make(GHOSTS, opponent=opponent)


class Wrapper:
    def __init__(self, agent):
        self.agent = agent

    def __getattr__(self, name):
        return getattr(self.agent, name)


def test_a_wrapper_that_delegates_has_all_that_its_agent_has():
    class Careful:
        game, role, games_at_once, has_beliefs, beliefs = make_game("ludicitude"), "pacman", 3, True, None

        def act(self, observations, action_masks, rng, games=None):
            assert len(observations) <= 3
            return action_masks.argmax(axis=1)

    wrapped, game = Wrapper(Careful()), Careful.game
    agent = as_agent(wrapped)
    assert (agent.game, agent.role, agent.has_beliefs) == (game, "pacman", True)
    play_match(game, agent, game.scripted("random"), 1, 10, seed=0)
    gymnasium.make(GHOSTS, opponent=wrapped).reset()
    with pytest.raises(FantomesError, match="plays only pacman"):
        gymnasium.make(PACMAN, opponent=wrapped)
