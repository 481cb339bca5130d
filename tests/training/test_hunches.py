import numpy as np
import pytest
from running import train_tiny

from fantomes import FantomesError, make_game
from fantomes.geister.heuristic import IS_ESCAPE, TARGET
from fantomes.geister.state import FIRST_SET_UP
from fantomes_training import load_agent
from fantomes_training.geister.hunches import hunches

GAME = make_game("geister")


@pytest.fixture(scope="module")
def turns():
    """The first player's observations and masks in 70 games, one for each of its set-ups."""
    agent, rng, seen = load_agent("geister"), np.random.default_rng(0), []
    states = GAME.play(GAME.deal(70, rng), FIRST_SET_UP + np.arange(70))
    for _ in range(40):
        observations, masks = GAME.observe(states), GAME.action_mask(states)
        if (rows := np.flatnonzero((states.player == 0) & (states.ending == 0))).size:
            seen.append((rows, observations[rows], masks[rows]))
        states = GAME.play(states, agent.act(observations, masks, rng))
    return [np.concatenate(part) for part in zip(*seen, strict=True)]


def test_hunches_last_for_a_game_and_differ_between_set_ups(turns):
    games, observations, _ = turns
    first, red = hunches(observations[:70]), GAME.layout.unpack(observations)["enemy_lingers"] > 0
    assert red.any()
    assert np.array_equal(hunches(observations), np.where(red, 0, first[games]))
    assert len(np.unique(first, axis=0)) == 70
    assert np.abs(first.mean(axis=0)).max() < 0.3


def test_hunches_sway_captures_and_nothing_else(turns):
    _, observations, masks = turns
    plain, swayed = (load_agent("geister", temperature=0, hunch=hunch) for hunch in (0, 2))
    before, after = (agent.act(observations, masks, np.random.default_rng(0)) for agent in (plain, swayed))
    enemies, rows = GAME.layout.unpack(observations)["enemy"].reshape(-1, 36), np.flatnonzero(before != after)
    captures = [(enemies[rows, TARGET[moves[rows]]] > 0) & ~IS_ESCAPE[moves[rows]] for moves in (before, after)]
    assert len(rows) > 30
    assert (captures[0] | captures[1]).all()
    assert np.array_equal(plain.beliefs(observations), swayed.beliefs(observations))
    assert np.array_equal(plain.predict(observations, masks)[0], swayed.predict(observations, masks)[0])


def test_a_checkpoint_keeps_its_hunch(tmp_path):
    run = train_tiny(tmp_path / "run", {"hunch": 1.5, "network.move_kinds": True, "total_steps": 1})
    assert (load_agent(run).hunch, load_agent(run, hunch=0).hunch) == (1.5, 0)


@pytest.mark.parametrize("changes", [{}, {"game": "ludicitude", "network.move_kinds": True}])
def test_a_config_with_a_hunch_needs_geisters_move_kinds(tmp_path, changes):
    with pytest.raises(FantomesError, match="hunch needs"):
        train_tiny(tmp_path / "run", {"hunch": 1} | changes)


@pytest.mark.parametrize(
    ("name", "hunch", "cause"),
    [("pacman", 1, "cannot have a hunch"), ("geister", -1, "from 0 to 100"), ("geister", np.nan, "from 0 to 100")],
)
def test_a_hunch_that_cannot_work_is_refused(name, hunch, cause):
    with pytest.raises(FantomesError, match=cause):
        load_agent(name, hunch=hunch)
