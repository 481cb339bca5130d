"""An agent with memory: its state is its own seat's, and it plays everywhere."""

import copy

import gymnasium
import numpy as np
import pytest
import torch

from fantomes import FantomesError, make_batch, make_game
from fantomes.agents import RandomAgent
from fantomes.game_ids import ids_of
from fantomes.memory import Memory
from fantomes.replay import read_replays
from fantomes_training import load_agent
from fantomes_training.config import NetworkConfig
from fantomes_training.games import profile_of
from fantomes_training.web.menu import present
from fantomes_training.web.review import review
from fantomes_training.web.roster import Roster
from fantomes_training.web.table import Table
from running import UPDATE, in_process, train_tiny

RNG = np.random.default_rng(0)
POSITION = "B...R./...rb./....../....../....../...... 0"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = {"total_steps": UPDATE, "network.memory": 64, "rules.max_plies": 12, "hunch": 1, "evaluation.games": 2}
    return train_tiny(tmp_path_factory.mktemp("memory") / "run", settings)


def in_fp32(agent):
    agent.bf16 = False
    return agent


def test_a_state_depends_only_on_what_was_shown_under_its_id(run):
    together, alone, batch = in_fp32(load_agent(run)), in_fp32(load_agent(run)), make_batch("geister", 8, seed=0)
    step = batch.reset()
    for _ in range(8):
        ids, order = 2 * np.arange(8) + step.player, RNG.permutation(8)
        together.act(step.observation[order], step.action_mask[order], RNG, games=ids[order])
        together.beliefs(step.observation, ids)
        if ids[3] == 6:
            alone.act(step.observation[3:4], step.action_mask[3:4], RNG, games=ids[3:4])
        step = batch.step(RandomAgent().act(step.observation, step.action_mask, RNG))
    states = together.memory.read(np.array([6, 7, 8]))
    np.testing.assert_allclose(alone.memory.read(np.array([6])), states[:1], atol=1e-5)
    assert np.abs(states[1:] - states[0]).max(axis=1).min() > 0.01


def test_it_needs_an_id_for_each_row(run):
    agent, step = load_agent(run), make_batch("geister", 2).reset()
    for games in (None, [1]):
        with pytest.raises(FantomesError, match="one id per row"):
            agent.act(step.observation, step.action_mask, RNG, games=games)
    assert not load_agent(run, hunch=0).has_probabilities  # so `solve` samples whole games


def test_the_ids_that_were_unused_longest_make_room():
    memory, slow = Memory(1), np.array([-1])
    memory.write(slow, np.full((1, 1), 7))
    for start in range(0, 40_000, 1000):
        memory.write(ids := np.arange(start, start + 1000), ids[:, None] + 1)
        memory.write(slow, memory.read(slow))
    assert len(memory) == 2**15
    assert memory.read(np.array([-1, 0, 10_000, 39_999, 10**15]))[:, 0].tolist() == [7, 0, 10_001, 40_000, 0]


def test_a_game_and_its_mirror_image_are_remembered_alike_though_the_standard_orientation_flips():
    network = profile_of("geister").network(make_game("geister"), NetworkConfig(width=16, memory=64, history=False))
    rows = ["B...../.R..../....../....../..r.../...b..", ".....B/.R..../....../....../..r.../...b.."]
    states, turns = torch.zeros(2, 64), []
    for text in rows:
        images = (text, "/".join(row[::-1] for row in text.split("/")))
        seen = np.vstack(
            [make_batch("geister").reset(options={"position": f"{each} 0"}).observation for each in images]
        )
        _, values, states = network(torch.tensor(seen), states)
        turns.append(network.features(seen)[1].tolist())
        torch.testing.assert_close(values[0], values[1])
    assert turns[0] == turns[1][::-1] != turns[1]
    torch.testing.assert_close(states[0, :36].view(6, 6), states[1, :36].view(6, 6).flip(1))


@pytest.mark.filterwarnings("ignore:.*other rules")
def test_it_plays_in_every_command_and_environment(run, tmp_path):
    replays = tmp_path / "games.json"
    in_process("evaluate", run, "--against", f"search:{run}", "--games", 2, "--replays", replays)
    assert len(read_replays(replays)) == 2
    assert len(in_process("tournament", run, "random", "--games", 2, "--json")) == 2
    small = ("--set", "total_steps=64", "--set", "ppo.num_envs=8", "--set", "evaluation.games=0")
    assert in_process("exploit", run, *small, "--set", "network.memory=8", "--games", 2, "--json")["games"] == 2
    env = gymnasium.make("fantomes/Geister-v0", opponent=copy.deepcopy(load_agent(run)))
    games = []
    for _ in range(2):
        seen = env.reset(seed=0)[0]
        for _ in range(4):
            seen = env.step(seen["action_mask"].argmax())[0]
        games.append(seen["observation"].tolist())
    assert games[0] == games[1]


@pytest.mark.filterwarnings("ignore:.*other rules")
def test_at_the_page_only_its_own_turns_move_its_state_and_it_catches_up_with_a_game_that_it_joins(run):
    roster, game = Roster([str(run)]), make_game("geister", max_plies=4)
    table = Table(present(game), [str(run), None], roster)
    agent, states = table.agents[0], []
    while (now := table.now).mover is not None:
        if now.mover == 0:
            table.advance(now.stamp)
            states.append(agent.memory.read(ids_of(table._game_number, np.array([0]), 2)))
        else:
            table.play(now.stamp, table.hint(now.stamp)[1])
    (curve,) = review(table)["curves"]
    assert len(curve["points"]) == len(states) == 3
    assert not agent.memory.read(ids_of(table._game_number, np.array([0]), 2)).any()  # it forgot the game at its end
    joined = Table(table.presenter, table.players, roster, table.replay_until(4))
    assert (joined.agents[0].memory.read(ids_of(joined._game_number, np.array([0]), 2)) == states[1]).all()


def test_it_is_never_read_with_a_blank_memory(run):
    agent, step = in_fp32(load_agent(run)), make_batch("geister").reset(options={"position": POSITION})
    seen, ids = step.observation, np.array([0])
    for ask in (
        agent.beliefs,
        lambda _: agent.predict(seen, step.action_mask),
        lambda _: agent.network(torch.tensor(seen)),
    ):
        with pytest.raises(FantomesError, match="has memory"):
            ask(seen)
    first = agent.beliefs(seen, ids)
    agent.act(seen, step.action_mask, RNG, games=ids)
    assert not np.array_equal(agent.beliefs(seen, ids), first)
