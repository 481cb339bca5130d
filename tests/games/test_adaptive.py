"""`adaptive:SPEC` learns its opponent from game to game."""

import numpy as np
import pytest

from fantomes import FantomesError, make_game
from fantomes.agents import RandomAgent
from fantomes.geister.observation import COLOURINGS
from fantomes.geister.rules import FIRST_SET_UP
from fantomes.match import play_match
from fantomes_training import evaluate, load_agent
from fantomes_training.agents.specs import read_spec
from running import UPDATE, StopAt, in_process, train_tiny, weights

GAME = make_game("geister")


class Stubborn:
    """`geister`, with one set-up in every game."""

    def __init__(self, set_up):
        self.set_up, self.player = set_up, load_agent("geister")

    def act(self, observations, action_masks, rng, games=None):
        moves = self.player.act(observations, action_masks, rng)
        return np.where(moves < FIRST_SET_UP, moves, FIRST_SET_UP + self.set_up)


def opened(*set_ups):
    """A game for each of the second player's set-ups."""
    states = GAME.deal(len(set_ups), np.random.default_rng(0))
    return GAME.play(GAME.play(states, [FIRST_SET_UP] * len(set_ups)), FIRST_SET_UP + np.array(set_ups))


def lose_three_times(agent, states):
    games = np.arange(len(states))
    for _ in range(3):
        agent.act(GAME.observe(states), GAME.action_mask(states), np.random.default_rng(0), games)
        agent.finish(GAME.observe(states, reveal=True), -np.ones(len(states)), games)


@pytest.fixture(scope="module")
def taught():
    play_match(GAME, agent := load_agent("adaptive:geister"), GAME.scripted("bluffer"), None, 40, seed=0)
    return agent


@pytest.mark.parametrize("name", ["geister", "geister-wary"])
def test_its_first_game_is_the_plain_agents(name):
    first, second = (
        play_match(GAME, load_agent(spec), GAME.scripted("bluffer"), None, 1, 0) for spec in (name, f"adaptive:{name}")
    )
    assert GAME.position(first.final) == GAME.position(second.final)


def test_it_learns_a_tell_says_so_and_keeps_no_finished_game(taught):
    assert load_agent("adaptive:geister").learned() == "nothing yet"
    habits_of_its_reds = ("ghosts that come from the front row are red ", "ghosts that move often are red ")
    assert taught.learned().startswith(habits_of_its_reds)
    assert "counting only those whose colours it has found out" in taught.learned()
    assert len(taught.memory) == 0


@pytest.mark.parametrize(("logit", "reaches_the_network"), [(0.4, False), (4, True)])
def test_only_a_strong_correction_reaches_the_network(logit, reaches_the_network):
    agent, plain = load_agent("adaptive:geister"), load_agent("geister")
    agent.tells.trust[:] = 6
    agent.tells.set_up_logits[:] = logit * COLOURINGS[:, 5]
    observations, masks = GAME.observe(opened(0)), GAME.action_mask(opened(0))
    assert agent.beliefs(observations)[0, 5] > plain.beliefs(observations)[0, 5] + 0.05
    change = agent.predict(observations, masks)[0] - plain.predict(observations, masks)[0]
    assert (abs(change).max() > 1e-6) == reaches_the_network


def test_it_predicts_the_policy_that_it_plays():
    agent, rng = load_agent("adaptive:geister@temperature=0"), np.random.default_rng(0)
    agent.reader.bf16 = False
    agent.tells.trust[:] = 6
    agent.tells.set_up_logits[:] = 0.9 * COLOURINGS[:, 5] - 0.9 * COLOURINGS[:, 6]
    states = opened(*range(70))
    for _ in range(30):
        observations, masks = GAME.observe(states), GAME.action_mask(states)
        policy, _ = agent.predict(observations, masks)
        assert policy.sum(axis=1) == pytest.approx(1, abs=1e-5)
        played = agent.act(observations, masks, rng)
        assert policy[np.arange(len(states)), played] == pytest.approx(policy.max(axis=1), abs=1e-4)
        states = GAME.play(states, RandomAgent().act(observations, masks, rng))
        states = states.select(np.flatnonzero(states.ending == 0))
    masks[0] = 0
    policy, _ = agent.predict(observations, masks)
    assert not policy[0].any()


def test_it_finds_no_tell_in_random_play():
    play_match(GAME, agent := load_agent("adaptive:geister"), RandomAgent(), None, 40, seed=0)
    assert agent.learned().startswith("nothing yet, as no habit stands out")
    assert abs(agent.beliefs(GAME.observe(opened(0))) - 0.5).max() < 0.25


def test_matches_side_by_side_each_learn_their_own_opponent(taught):
    lose_three_times(agent := taught.for_matches(2, lambda ids: ids % 2), states := opened(3, 40))
    assert agent.colourings(GAME.observe(states), np.arange(2)).argmax(axis=1).tolist() == [3, 40]
    assert agent.learned() == "the set-up is usually the same"
    assert "set-up" not in taught.learned()


def test_it_soon_drops_a_habit_that_its_opponent_has_dropped():
    agent = load_agent("adaptive:geister")
    for _ in range(8):
        lose_three_times(agent, opened(3))
    lose_three_times(agent, opened(40))
    assert agent.colourings(GAME.observe(opened(0))).argmax() == 40


def players(agent, games):
    """The network that `agent` asks in each of these games."""
    states, asked = opened(3), []
    for game in games:
        arguments = GAME.observe(states), GAME.action_mask(states)
        value = agent.predict(*arguments, np.array([game]))[1]
        asked.append(np.argmin([abs(member.predict(*arguments)[1] - value) for member in agent.members]))
    return asked


def end_games(agent, rewards, game=0):
    """They reveal nothing, so the reading stays as it was."""
    for reward in rewards:
        agent.finish(GAME.observe(opened(3)), [reward], [game])


@pytest.mark.parametrize(
    ("rewards", "player"),
    [([-1] * 2, 0), ([-1] * 3, 1), ([-1] * 3 + [1] * 60, 1), ([-1] * 4, 1), ([-1] * 5, 0), ([1, -1] * 20, 0)],
)
def test_the_reserve_plays_while_its_form_is_the_better(rewards, player):
    end_games(agent := load_agent("adaptive:geister"), rewards)
    assert players(agent, [0]) == [player]


def test_a_game_keeps_its_network_and_a_match_its_own_form():
    agent, states = load_agent("adaptive:geister").for_matches(2, lambda ids: ids % 2), opened(3)
    agent.act(GAME.observe(states), GAME.action_mask(states), np.random.default_rng(0), [2])
    end_games(agent, [-1] * 3)
    assert players(agent, [0, 1, 2]) == [1, 0, 0]


def test_each_game_of_a_batch_is_played_by_its_own_network():
    agent = load_agent("adaptive:geister,geister-classic", temperature=0)
    end_games(agent := agent.for_matches(2, lambda ids: ids % 2), [-1] * 3, game=1)
    states, rng = opened(*range(40)), np.random.default_rng(0)
    for _ in range(8):
        states = GAME.play(states, RandomAgent().act(GAME.observe(states), GAME.action_mask(states), rng))
    arguments, games = (GAME.observe(states), GAME.action_mask(states), rng), np.arange(40)
    first, reserve = (member.act(*arguments) for member in agent.members)
    assert (first != reserve).sum() > 10
    assert agent.act(*arguments, games).tolist() == np.where(games % 2, reserve, first).tolist()


@pytest.mark.parametrize(
    ("spec", "networks"),
    [
        ("adaptive:geister", ["geister", "geister-reserve"]),
        ("adaptive:search:geister@temperature=1", ["geister", "geister-reserve"]),
        ("search:adaptive:geister-wary,geister", ["geister-wary", "geister"]),
        ("adaptive:geister,geister", ["geister"]),
        ("adaptive:geister-classic", ["geister-classic"]),
    ],
)
def test_only_geister_has_a_reserve_by_default_and_results_name_it(spec, networks):
    assert list(read_spec(spec).weights) == networks


def test_it_takes_one_reserve_at_most():
    with pytest.raises(FantomesError, match="at most one reserve"):
        load_agent("adaptive:geister,geister,geister")


@pytest.mark.filterwarnings("ignore:.*other rules")
def test_it_beats_its_own_network_once_it_knows_the_set_up():
    game, agent = make_game("geister", max_plies=120), load_agent("adaptive:geister")
    *_, late = (play_match(game, agent, Stubborn(21), None, games, seed=0) for games in (12, 60))
    assert late.results.mean() > 0.35


@pytest.mark.parametrize("spec", ["search:adaptive:geister", "adaptive:search:geister"])
def test_it_combines_with_a_search(spec):
    agent = load_agent(spec, budget=24)
    play_match(make_game("geister", max_plies=2), agent, RandomAgent(), None, 4, seed=0, length=2)
    assert not agent.agent.tells.set_ups.any()
    lose_three_times(agent, opened(3))
    assert agent.learned() == "the set-up is usually the same"
    assert agent.beliefs(GAME.observe(opened(3)))[0].round().tolist() == COLOURINGS[3].tolist()


@pytest.mark.filterwarnings("ignore:.*other rules")
def test_an_evaluation_plays_fresh_matches_and_repeats(taught):
    arguments = {"rules": {"max_plies": 16}, "games": 6, "match_length": 3}
    used, new = (evaluate(agent, "bluffer", **arguments)[0] for agent in (taught, "adaptive:geister"))
    assert (used["bluff"], used["score_by_game"]) == (new["bluff"], new["score_by_game"])
    words = ("evaluate", "random", "--against", "adaptive:geister", "--rule", "max_plies=1", "--games", 51)
    assert "in matches of 50" in in_process(*words)


@pytest.mark.filterwarnings("ignore:.*other rules")
@pytest.mark.parametrize(
    "keys", [{"opponent": "adaptive:geister"}, {"pool": {"agents": ["adaptive:geister"], "share": 1}}]
)
def test_a_run_against_it_resumes_exactly(tmp_path, keys):
    keys = keys | {"rules.max_plies": 12, "total_steps": 3 * UPDATE}
    whole = train_tiny(tmp_path / "whole", keys)
    train_tiny(tmp_path / "parts", keys, callbacks=StopAt(UPDATE))
    assert weights(train_tiny(tmp_path / "parts", keys, resume=True)) == weights(whole)


@pytest.mark.parametrize("spec", ["adaptive:heuristic", "adaptive:geister,bluffer", "adaptive:search:adaptive:geister"])
def test_it_needs_a_network_with_beliefs(spec):
    with pytest.raises(FantomesError, match="only the built-in Geister network"):
        load_agent(spec)


def test_it_names_a_checkpoint_of_the_other_game():
    with pytest.raises(FantomesError, match="pacman is a checkpoint for another game"):
        load_agent("adaptive:pacman")
