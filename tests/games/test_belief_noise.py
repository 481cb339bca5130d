import numpy as np
import pytest
import torch

from fantomes import FantomesError, make_game
from fantomes.actions import legal_pairs
from fantomes.game_ids import BLOCK
from fantomes.geister.rules import FIRST_SET_UP, TARGET
from fantomes_training import load_agent
from fantomes_training.games.geister.noise import DRAWS, belief_noise, own_logit_noise, tables
from fantomes_training.networks.inference import run_network
from running import UPDATE, train_tiny, weights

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


def test_the_stored_noise_has_a_row_for_each_draw_and_the_stated_distributions():
    assert {len(table) for table in tables()} == {DRAWS}
    for table in (tables().contact, tables().capture, tables().leanings, tables().eagerness):
        assert (table.mean(), table.std()) == pytest.approx((0, 1), abs=0.04)
    gain_per_row = (tables().squares[..., 6:] - tables().squares[..., :-6]).mean(axis=-1)
    assert (gain_per_row.mean(), gain_per_row.std()) == pytest.approx((-0.5, 1), abs=0.04)


def test_hunches_last_for_a_game_and_differ_between_games_and_set_ups(turns):
    games, observations, _ = turns
    first, red = belief_noise(observations[:70], games[:70]), GAME.layout.unpack(observations)["enemy_lingers"] > 0
    assert red.any()
    assert np.array_equal(np.sign(belief_noise(observations, games)), np.where(red, 0, np.sign(first[games])))
    assert len(np.unique(belief_noise(observations[:70], None), axis=0)) == 70
    assert len(np.unique(belief_noise(observations[:1].repeat(70, axis=0), np.arange(70)), axis=0)) == 70
    assert np.array_equal(belief_noise(observations[:70], games[:70] + BLOCK), first)
    assert first.std() == pytest.approx(1.3, abs=0.13)


def test_hunches_fade_with_each_enemy_red_taken(turns):
    games, observations, _ = turns
    taken = GAME.layout.unpack(observations)["gone"][:, 3].sum(axis=1)
    kept = np.abs(belief_noise(observations, games) / belief_noise(observations[:70], games[:70])[games]).max(axis=1)
    assert set(taken) == {0, 1, 2, 3}
    assert all(kept[taken == reds].min() > kept[taken == reds + 1].max() > 0 for reds in range(3))


def test_an_agents_manner_differs_between_games_and_leaves_its_set_up_alone(turns):
    observations, masks = (part[:1].repeat(200, axis=0) for part in turns[1:])
    tilts = own_logit_noise(observations, np.arange(200), *legal_pairs(masks)).reshape(200, -1)
    assert len(np.unique(tilts, axis=0)) == 200
    assert 0.3 < tilts.std() < 0.6
    states = GAME.deal(5, np.random.default_rng(0))
    assert not own_logit_noise(GAME.observe(states), None, *legal_pairs(GAME.action_mask(states))).any()


def test_hunches_vary_the_first_move_when_there_is_no_enemy_to_guess_at(turns):
    observations, masks = (part[:1].repeat(200, axis=0) for part in turns[1:])
    observations[:, GAME.layout.slices["enemy_lingers"]] = 1  # all are known to be red
    agents = (load_agent("geister", temperature=0, hunch=hunch) for hunch in (0, 3))
    plain, swayed = (agent.act(observations, masks, np.random.default_rng(0), np.arange(200)) for agent in agents)
    assert len(set(plain)) == 1 < len(set(swayed))


@pytest.mark.parametrize("bf16", [False, True])
def test_a_hunch_for_blue_makes_a_capture_likelier(turns, bf16):
    """On average, since a trained network may answer otherwise in a single position."""
    _, observations, masks = turns
    parts = GAME.layout.unpack(observations)
    enemy_squares = 42 - 6 * parts["enemy_row"] - parts["enemy_column"]
    rows, actions = legal_pairs(masks[:, :FIRST_SET_UP])
    victims = enemy_squares[rows] == TARGET[actions, None]
    captures = victims.any(axis=1)
    rows, actions, victims = rows[captures], actions[captures], victims[captures].astype(np.float32)
    network, chances = load_agent("geister").network, []
    for hunch in (-2, 0, 2):
        with torch.no_grad():
            policy = run_network(network, observations[rows], masks[rows], bf16, belief_noise=hunch * victims).policy
        chances.append(policy.log_probs()[policy.entries(actions)].exp().mean().item())
    assert 2 * chances[0] < chances[1] < chances[2] / 2


def test_hunches_sway_moves_but_not_the_belief_or_the_policy_that_search_reads(turns):
    _, observations, masks = turns
    plain, swayed = (load_agent("geister", temperature=0, hunch=hunch) for hunch in (0, 1.4))
    before, after = (agent.act(observations, masks, np.random.default_rng(0)) for agent in (plain, swayed))
    assert 0.1 < (before != after).mean() < 0.7
    assert np.array_equal(plain.beliefs(observations), swayed.beliefs(observations))
    assert np.array_equal(plain.predict(observations, masks)[0], swayed.predict(observations, masks)[0])


def test_a_hunch_changes_no_weight_and_may_be_set_on_resume(tmp_path):
    plain, run = train_tiny(tmp_path / "plain"), train_tiny(tmp_path / "run", {"hunch": 3})
    assert weights(run) == weights(plain)
    assert (load_agent(run).hunch, load_agent(run, hunch=0).hunch) == (3, 0)
    assert load_agent(train_tiny(plain, {"hunch": 2, "total_steps": 5 * UPDATE}, resume=True)).hunch == 2


@pytest.mark.parametrize("changes", [{"network.history": False}, {"game": "ludicitude"}])
def test_a_config_with_a_hunch_needs_geisters_history(tmp_path, changes):
    with pytest.raises(FantomesError, match=r"hunch (needs|is for geister)"):
        train_tiny(tmp_path / "run", {"hunch": 1} | changes)


def test_a_hunch_with_a_network_of_ones_own_is_refused_before_training(tmp_path):
    with pytest.raises(FantomesError, match="hunch needs the built-in network"):
        train_tiny(tmp_path / "run", {"hunch": 1}, network=torch.nn.Linear)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("name", "hunch", "cause"),
    [("pacman", 1, "hunch is for geister"), ("geister", -1, "equal to 0"), ("geister", np.nan, "finite")],
)
def test_a_hunch_that_cannot_work_is_refused(name, hunch, cause):
    with pytest.raises(FantomesError, match=cause):
        load_agent(name, hunch=hunch)
