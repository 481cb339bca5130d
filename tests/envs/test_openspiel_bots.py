"""Our agents as OpenSpiel's bots, and its bots as our agents."""

from collections import Counter, defaultdict

import numpy as np
import pyspiel
import pytest

from fantomes import FantomesError, make_game
from fantomes.ludicitude.players import GhostTeam
from fantomes.openspiel import AgentBot, BotAgent
from fantomes_training import evaluate


@pytest.mark.parametrize(("name", "seats"), [("geister", [0]), ("ludicitude", [0, 1])])
def test_our_heuristic_beats_openspiels_random_bot_there(name, seats):
    game, ours = pyspiel.load_game(f"fantomes_{name}"), make_game(name).scripted("heuristic")
    bots = [
        AgentBot(ours, seed) if seed in seats else pyspiel.make_uniform_random_bot(seed, seed)
        for seed in range(game.num_players())
    ]
    results = Counter(pyspiel.evaluate_bots(game.new_initial_state(), bots, seed)[0] for seed in range(10))
    assert results[1] >= 7


class Noting:
    """Plays its first legal action, and keeps what it is shown under each id."""

    def __init__(self):
        self.seen = defaultdict(list)

    def act(self, observations, action_masks, rng, games=None):
        self.seen[int(games[0])].append(observations[0].tolist())
        return action_masks.argmax(axis=1)


def test_an_agent_gets_one_id_for_each_game_and_seat():
    game, bot = pyspiel.load_game("fantomes_geister", {"max_plies": 4}), AgentBot(agent := Noting())
    for _ in range(2):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(bot.step(state))
    assert list(map(len, agent.seen.values())) == [3] * 4


def test_an_agent_that_joins_a_game_late_or_goes_back_in_it_is_shown_each_of_its_turns_once():
    game, bot = pyspiel.load_game("fantomes_geister"), AgentBot(agent := Noting())
    history = [144, 150, 7, 7, 8, 8]
    for steps in (6, 4, 4):
        bot.step(game.state_after(history[:steps]))
    turns = [game.state_after(history[:steps]).observation_tensor() for steps in (0, 2, 4, 6)]
    assert list(agent.seen.values()) == [turns, turns[:3], turns[:3]]


def test_an_agent_is_refused_another_game_and_the_other_sides_seat():
    team = GhostTeam(*[make_game("ludicitude").scripted("heuristic")] * 2)
    with pytest.raises(FantomesError, match="plays only ghosts, and player 2 is pacman_0"):
        pyspiel.evaluate_bots(pyspiel.load_game("fantomes_ludicitude").new_initial_state(), [AgentBot(team)] * 3, 0)
    team.game = make_game("ludicitude")
    with pytest.raises(FantomesError, match="plays ludicitude, not geister"):
        AgentBot(team).step(pyspiel.load_game("fantomes_geister").new_initial_state())


def test_bots_in_cpp_that_hold_one_seat_and_follow_the_game_play_both_seats():
    game = pyspiel.load_game("fantomes_geister", {"max_plies": 10})
    agent = BotAgent(game, [pyspiel.make_stateful_random_bot(game, player, 0) for player in range(2)])
    [result] = evaluate(agent, "random", games=4)
    assert result["draws"] == 4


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
    agent = BotAgent(pyspiel.load_game(f"fantomes_{name}", options), [bot] * len(rules.agents))
    states, untrue = rules.deal(2, rng), 0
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
    agent, states = BotAgent(pyspiel.load_game("fantomes_geister"), [Peeking()] * 2), rules.deal(1, rng)
    with pytest.raises(FantomesError, match="rules of the match"):
        agent.act(rules.observe(states), rules.action_mask(states), rng, games=np.array([0]))


def test_the_wrong_kind_of_thing_is_refused():
    with pytest.raises(FantomesError, match="takes an agent"):
        AgentBot("geister")
    with pytest.raises(FantomesError, match="takes a fantomes game"):
        BotAgent(pyspiel.load_game("kuhn_poker"), [Peeking()] * 2)
    with pytest.raises(FantomesError, match="list of 2 bots"):
        BotAgent(pyspiel.load_game("fantomes_geister"), pyspiel.make_uniform_random_bot(0, 0))
    search = pyspiel.ISMCTSBot(0, pyspiel.RandomRolloutEvaluator(1, 0), 1.4, 5)
    with pytest.raises(FantomesError, match="searches crash"):
        BotAgent(pyspiel.load_game("fantomes_geister"), [search] * 2)
    following = type("Following", (Peeking,), {"inform_action": lambda *_: None})
    with pytest.raises(FantomesError, match="needs `restart_at`"):
        BotAgent(pyspiel.load_game("fantomes_geister"), [following()] * 2)
