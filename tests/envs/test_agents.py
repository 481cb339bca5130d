"""The agent interface, its wrapper, and the adapter for users' objects."""

import gymnasium
import numpy as np
import pytest
import scipy

from fantomes import FantomesError, make_game
from fantomes.actions import best_actions, legal_pairs
from fantomes.agents import Agent, AgentWrapper, RandomAgent
from fantomes.game_ids import BLOCK, first_game_number, game_numbers, ids_of, numbers_of, seats_of
from fantomes.ludicitude.players import GhostTeam
from fantomes.user_agents import as_agent

ROWS = 6000


@pytest.mark.parametrize("actions", [1, 34, 63, 64, 65, 214, 700])
@pytest.mark.parametrize("share", [0.05, 0.5, 1])
def test_random_agent_plays_every_legal_action_equally_often_and_no_other(actions, share):
    rng = np.random.default_rng(0)
    mask = rng.random(actions) < share
    mask[[0, -1]] = True
    masks = np.tile(mask.astype(np.int8), (20 * actions, 1))
    counts = np.bincount(RandomAgent().act(None, masks, rng), minlength=actions)
    assert np.array_equal(counts > 0, mask)
    assert actions == 1 or scipy.stats.chisquare(counts[mask]).pvalue > 1e-3


def test_best_action_is_the_first_of_the_highest_that_are_legal():
    masks = np.array([[0, 1, 1, 1], [0, 0, 0, 0], [1, 0, 1, 0], [0, 0, 1, 1]])
    scores = np.array([-3, -1, -1, 0, 2, -np.inf, -np.inf])
    assert best_actions(*legal_pairs(masks), scores, masks.shape).tolist() == [2, 0, 2, 2]


def test_an_id_gives_back_its_game_and_seat():
    numbers = first_game_number() + np.array([0, 5, BLOCK - 1])
    ids = ids_of(numbers, np.array([2, 0, 1], np.int8), 3)
    assert np.array_equal(numbers_of(ids, 3), numbers)
    assert seats_of(ids, 3).tolist() == [2, 0, 1]
    assert game_numbers(ids, 3).tolist() == [0, 5, BLOCK - 1]


def rising(observations, action_masks):
    weights = action_masks * np.cumsum(action_masks, axis=1)
    return weights / weights.sum(axis=1, keepdims=True)


class Rising:
    def probabilities(self, observations, action_masks):
        return rising(observations, action_masks)


class RisingAgent(Rising, Agent):
    pass


@pytest.mark.parametrize("player", [rising, Rising(), Rising().probabilities, RisingAgent()])
def test_a_policy_alone_is_an_agent_that_draws_from_it(player):
    agent = as_agent(player)
    masks = np.tile(np.int8([1, 0, 1, 1]), (ROWS, 1))
    actions = agent.act(masks, masks, np.random.default_rng(0))
    assert np.bincount(actions) / ROWS == pytest.approx([1 / 6, 0, 2 / 6, 3 / 6], abs=0.02)
    assert agent.has_probabilities
    assert agent.is_stateless
    gymnasium.make("fantomes/Geister-v0", opponent=player, seat=1).reset(seed=0)


@pytest.mark.parametrize(
    ("player", "cause"),
    [
        (Rising, r"Rising\(\)"),
        (lambda: None, "an agent is"),
        (lambda observations: None, "an agent is"),
        (3, "an agent is"),
        (lambda observations, masks: masks, "sum to 1"),
        (lambda observations, masks: masks[0], "shape"),
    ],
)
def test_what_is_no_agent_or_no_policy_is_refused(player, cause):
    with pytest.raises(FantomesError, match=cause):
        gymnasium.make("fantomes/Geister-v0", opponent=player, seat=1).reset(seed=0)


class FirstLegal:
    game = "geister"
    memory = ("a", "list", "of", "its", "own")
    role = 7

    def act(self, observations, action_masks, rng, games=None):
        return action_masks.argmax(axis=1)


def test_an_object_needs_only_act_and_its_own_attributes_are_not_mistaken_for_ours():
    agent = as_agent(FirstLegal())
    assert (agent.game, agent.role, agent.memories(), agent.learned()) == (None, None, [], None)
    assert not any([agent.learns, agent.needs_finish, agent.has_probabilities, agent.has_values, agent.has_beliefs])
    assert agent.for_matches(2, np.zeros_like) is agent


def test_a_subclass_that_replaces_only_act_has_no_probabilities():
    class Stubborn(FirstLegal, RandomAgent):
        pass

    assert RandomAgent().has_probabilities
    assert not Stubborn().has_probabilities


class Counter:
    """Learns in `act`, and has no `finish`."""

    learns = True

    def __init__(self):
        self.calls = 0

    def act(self, observations, action_masks, rng, games=None):
        self.calls += 1
        return np.full(len(observations), self.calls - 1)


@pytest.mark.parametrize("wrap", [lambda agent: agent, AgentWrapper, lambda agent: GhostTeam(agent, RandomAgent())])
def test_an_agent_that_learns_is_copied_for_each_match_however_it_is_wrapped(wrap):
    game, rng = make_game("ludicitude"), np.random.default_rng(0)
    states = game.deal(1, rng)
    seen = game.observe(states), game.action_mask(states)
    learner = Counter()
    wrapped = wrap(as_agent(learner))
    players = wrapped.for_matches(2, lambda ids: ids)
    assert [players.act(*seen, rng, games=np.array([match]))[0] for match in (0, 0, 1)] == [0, 1, 0]
    assert learner.calls == 0
    assert wrapped.learns
    assert not wrapped.is_stateless
    plain = wrap(RandomAgent())
    assert plain.for_matches(2, lambda ids: ids) is plain
    assert plain.is_stateless
