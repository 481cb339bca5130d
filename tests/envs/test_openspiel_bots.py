"""Our agents as OpenSpiel's bots, and its bots as our agents."""

from collections import Counter

import numpy as np
import pyspiel
import pytest

from fantomes import FantomesError, make_game
from fantomes.openspiel import AgentBot, BotAgent


@pytest.mark.parametrize(("name", "seats"), [("geister", [0]), ("ludicitude", [0, 1])])
def test_our_heuristic_beats_openspiels_random_bot_there(name, seats):
    game, ours = pyspiel.load_game(f"fantomes_{name}"), make_game(name).scripted("heuristic")
    bots = [
        AgentBot(ours, seed) if seed in seats else pyspiel.make_uniform_random_bot(seed, seed)
        for seed in range(game.num_players())
    ]
    results = Counter(pyspiel.evaluate_bots(game.new_initial_state(), bots, seed)[0] for seed in range(10))
    assert results[1] >= 7


def test_an_agent_gets_one_id_for_each_game_and_seat():
    class Noting:
        def __init__(self):
            self.ids = []

        def act(self, observations, action_masks, rng, games=None):
            self.ids.append(int(games[0]))
            return action_masks.argmax(axis=1)

    game, bot = pyspiel.load_game("fantomes_geister", {"max_plies": 4}), AgentBot(agent := Noting())
    for _ in range(2):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(bot.step(state))
    assert list(Counter(agent.ids).values()) == [3] * 4


class Peeking(pyspiel.Bot):
    """Plays at random, and keeps the states that it is given."""

    def __init__(self):
        super().__init__()
        self.states, self.rng = [], np.random.default_rng(0)

    def step(self, state):
        self.states.append(state)
        return self.rng.choice(state.legal_actions())


@pytest.mark.parametrize(("name", "options"), [("geister", {"max_plies": 16}), ("ludicitude", {"view_radius": 2})])
def test_a_bot_is_given_states_that_look_true_and_are_not(name, options):
    rng, bot, rules = np.random.default_rng(0), Peeking(), make_game(name, **options)
    agent, states, untrue = BotAgent(pyspiel.load_game(f"fantomes_{name}", options), bot), rules.deal(2, rng), 0
    for _ in range(12):
        states = states.select(states.ending == 0)
        if len(states) < 2:
            break
        observations = rules.observe(states)
        actions = agent.act(observations, rules.action_mask(states), rng, games=np.array([0, 3]) + states.player)
        assert [given.observation_tensor() for given in bot.states[-2:]] == observations.tolist()
        untrue += str(bot.states[-1]) != rules.position(states.select(1))
        states = rules.play(states, actions, strict=True)
    assert untrue


def test_a_bot_under_other_rules_says_so():
    rules, rng = make_game("geister", max_plies=50), np.random.default_rng(0)
    agent, states = BotAgent(pyspiel.load_game("fantomes_geister"), Peeking()), rules.deal(1, rng)
    with pytest.raises(FantomesError, match="rules of the match"):
        agent.act(rules.observe(states), rules.action_mask(states), rng, games=np.array([0]))


def test_the_wrong_kind_of_thing_is_refused():
    with pytest.raises(FantomesError, match="takes an agent"):
        AgentBot("geister")
    with pytest.raises(FantomesError, match="takes a fantomes game"):
        BotAgent(pyspiel.load_game("kuhn_poker"), Peeking())
