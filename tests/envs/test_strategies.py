"""Strategies of an endgame: their arrays, best responses, values and mixtures, sampled games, and play as agents."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

from fantomes import FantomesError, make_batch, make_game
from fantomes.agents import RandomAgent
from fantomes.geister.endgames import Endgame

REVEALING = "BrR.../R...../b...../b..r../....../...... 0"  # a capture shows a colour, and the game goes on
SECOND_SEAT = "....br/.....R/B...../.....R/....../...... 1"
ENDGAMES = [("small", 5), (REVEALING, 4), (SECOND_SEAT, 4)]
some_endgames = pytest.mark.parametrize(("position", "plies"), ENDGAMES)


def uniform(observations, action_masks):
    return action_masks / action_masks.sum(axis=1, keepdims=True)


def random_array(endgame, seed):
    """A strategy that tells apart all information sets, also those with one observation."""
    legal = endgame.information_sets.legal
    weights = legal * np.random.default_rng(seed).random(legal.shape) ** 4
    return weights / weights.sum(axis=1, keepdims=True)


class Careless:
    """Plays at random, and at each turn an illegal move with this probability."""

    def __init__(self, chance):
        self.chance = chance

    def act(self, observations, action_masks, rng, games=None):
        actions = RandomAgent().act(observations, action_masks, rng)
        return np.where(rng.random(len(actions)) < self.chance, action_masks.argmin(axis=1), actions)


def play_in_a_batch(endgame, first, second, games):
    """The first mover's results in real games, in which each player sees only observations."""
    game = make_game("geister", endgame=endgame.position, max_plies=endgame.plies)
    rng = np.random.default_rng(0)
    states = game.deal(games, rng)
    seat = states.player[0]
    for ply in range(endgame.plies):
        rows = np.flatnonzero(states.ending == 0)
        playing = states.select(rows)
        actions = np.zeros(games, int)
        player = (first, second)[ply % 2]
        actions[rows] = player.act(game.observe(playing), game.action_mask(playing), rng, games=2 * rows + ply % 2)
        states = game.play(states, actions)
    return game.rewards(states)[:, seat]


@some_endgames
def test_the_table_has_what_a_real_game_shows(position, plies):
    endgame = Endgame(position, plies)
    sets = endgame.information_sets
    rng = np.random.default_rng(0)
    found = set()
    for _ in range(40):
        deal = endgame.deal(rng)
        state = endgame.game.parse_position(deal)
        line = []
        while not state.ending[0] and (number := sets.find(deal, line)) is not None:
            mask = endgame.game.action_mask(state)[0]
            assert (sets.ply[number], sets.side[number]) == (len(line), len(line) % 2)
            assert np.array_equal(sets.observations[number], endgame.game.observe(state)[0])
            assert np.array_equal(sets.action_masks[number], mask)
            assert sets.actions[number, sets.legal[number]].tolist() == np.flatnonzero(mask).tolist()
            found.add(number)
            line.append(rng.choice(np.flatnonzero(mask)))
            state = endgame.game.play(state, line[-1:])
    assert len(found) > 30
    assert (np.diff(sets.side.astype(int) * 100 + sets.ply) >= 0).all()


def test_a_policy_and_its_array_are_the_same_player():
    small = Endgame("small")
    array = small.information_sets.legal / small.information_sets.legal.sum(axis=1, keepdims=True)
    assert small.strategy(uniform).array == pytest.approx(array)
    assert small.exploitability(array) == pytest.approx(0.320, abs=5e-4)


@pytest.mark.parametrize(("name", "gap"), [("small", 0.001), ("medium", 0.001), ("large", 0.1)])
def test_the_equilibrium_is_within_its_gap_also_as_an_array(name, gap):
    endgame = Endgame(name)
    best = endgame.solve(gap)
    assert endgame.exploitability(best) == pytest.approx(best.gap / 2, abs=1e-5)
    assert endgame.exploitability(best.array) == pytest.approx(best.gap / 2, abs=1e-5)
    assert endgame.value(best, best) == pytest.approx(best.value, abs=gap)


@some_endgames
def test_a_best_response_is_pure_and_wins_the_exploitability(position, plies):
    endgame = Endgame(position, plies)
    player = random_array(endgame, 0)
    response = endgame.best_response(player)
    assert set(np.unique(response.array)) == {0, 1}
    assert not response.array[~endgame.information_sets.legal].any()
    gains = endgame.value(response, player) - endgame.value(player, response)
    assert gains / 2 == pytest.approx(endgame.exploitability(player), abs=1e-5)


@some_endgames
def test_a_mixture_earns_the_weighted_mean_of_its_players(position, plies):
    endgame = Endgame(position, plies)
    rival = random_array(endgame, 0)
    players = [endgame.best_response(rival), random_array(endgame, 1), uniform, endgame.solve()]
    weights = [0.4, 0.3, 0.2, 0.1]
    mixture = endgame.mix(players, weights)
    as_first = np.dot(weights, [endgame.value(player, rival) for player in players])
    as_second = np.dot(weights, [endgame.value(rival, player) for player in players])
    assert endgame.value(mixture, rival) == pytest.approx(as_first, abs=1e-5)
    assert endgame.value(rival, mixture) == pytest.approx(as_second, abs=1e-5)
    move_by_move = sum(weight * endgame.strategy(p).array for weight, p in zip(weights, players, strict=True))
    assert endgame.value(move_by_move, rival) != pytest.approx(as_first, abs=1e-3)


@some_endgames
def test_reach_and_action_values_say_what_a_change_in_one_information_set_earns(position, plies):
    endgame = Endgame(position, plies)
    sets = endgame.information_sets
    player = random_array(endgame, 0)
    rival = random_array(endgame, 1)
    analysis = endgame.analyse(player, rival)
    visits = analysis.reach * analysis.counterfactual_reach
    gains = visits[:, None] * (analysis.action_values - analysis.values[:, None]) * sets.legal
    for ply in range(plies):
        row, column = np.unravel_index(abs(gains * (sets.ply == ply)[:, None]).argmax(), sets.shape)
        changed = player.copy()
        changed[row] = np.arange(sets.shape[1]) == column
        if ply % 2:
            gain = endgame.value(rival, player) - endgame.value(rival, changed)
        else:
            gain = endgame.value(changed, rival) - endgame.value(player, rival)
        assert gain == pytest.approx(gains[row, column], abs=1e-6)
        assert abs(gain) > 1e-4
    assert abs(analysis.action_values).max() == pytest.approx(1)


@some_endgames
def test_sampled_games_visit_information_sets_as_often_as_their_reach_says(position, plies):
    endgame = Endgame(position, plies)
    sets = endgame.information_sets
    player = random_array(endgame, 0)
    games = 20_000
    decisions = endgame.sample(player, uniform, games, seed=0)
    first = endgame.analyse(player, uniform)
    second = endgame.analyse(uniform, player)
    expected = np.where(sets.side, second.reach * second.counterfactual_reach, first.reach * first.counterfactual_reach)
    assert np.bincount(decisions.information_set, minlength=len(sets)) / games == pytest.approx(expected, abs=0.012)
    assert np.array_equal(sets.actions[decisions.information_set, decisions.column], decisions.action)
    assert np.array_equal(sets.side[decisions.information_set], decisions.side)
    plies_played = sets.ply[decisions.information_set]
    assert np.array_equal(decisions.game[plies_played == 0], np.arange(games))
    assert np.array_equal(np.diff(plies_played) == 1, np.diff(decisions.game) == 0)
    assert decisions.result[plies_played == 0].mean() == pytest.approx(endgame.value(player, uniform), abs=0.02)
    answers = np.flatnonzero(plies_played == 1)
    assert np.array_equal(decisions.result[answers], -decisions.result[answers - 1])
    assert np.array_equal(decisions.action, endgame.sample(player, uniform, games, seed=0).action)


@pytest.mark.parametrize(("position", "plies"), [("medium", 7), *ENDGAMES[1:]])
def test_a_strategy_plays_real_games_with_perfect_recall(position, plies):
    """Two pure strategies play the same line in each deal, so one wrong information set would show."""
    endgame = Endgame(position, plies)
    sets = endgame.information_sets
    rng = np.random.default_rng(0)
    pure = endgame.strategy(np.eye(sets.shape[1])[random_array(endgame, 0).argmax(axis=1)])
    checked = 0
    for _ in range(60):
        deal = endgame.deal(rng)
        state = endgame.game.parse_position(deal)
        side = rng.integers(2)
        line = []
        while not state.ending[0]:
            mask = endgame.game.action_mask(state)
            action = RandomAgent().act(None, mask, rng)[0]
            if len(line) % 2 == side:
                chosen = pure.act(endgame.game.observe(state), mask, rng, games=np.array([7]))[0]
                assert mask[0, chosen]
                if (number := sets.find(deal, line)) is not None:
                    assert chosen == sets.actions[number, pure.array[number].argmax()]
                    checked += 1
            line.append(action)  # often not the move that it chose, as under a wrapper that explores
            state = endgame.game.play(state, [action])
    assert checked > 60


def test_two_strategies_get_their_value_in_real_games():
    medium = Endgame("medium")
    player = medium.strategy(random_array(medium, 0))
    response = medium.best_response(player)
    results = play_in_a_batch(medium, response, player, 4000)
    assert results.mean() == pytest.approx(medium.value(response, player), abs=0.03)


def test_a_best_response_is_an_opponent_in_an_environment():
    small = Endgame("small")
    response = pickle.loads(pickle.dumps(copy.deepcopy(small.best_response(uniform))))
    envs = gymnasium.make_vec("fantomes/Geister-v0", 2000, endgame="small", opponent=response, seat=0)
    rng = np.random.default_rng(0)
    seen, _ = envs.reset(seed=0)
    results = np.zeros(2000)
    playing = np.ones(2000, bool)
    while playing.any():
        seen, rewards, over, *_ = envs.step(RandomAgent().act(None, seen["action_mask"], rng))
        results += rewards * playing
        playing &= ~over
    assert results.mean() == pytest.approx(small.guarantee(uniform), abs=0.04)


@pytest.mark.parametrize("rules", [{}, {"endgame": "medium"}, {"endgame": REVEALING, "max_plies": 5}])
def test_a_strategy_refuses_to_play_another_game(rules):
    step = make_batch("geister", **rules).reset(seed=0)
    with pytest.raises(FantomesError, match=r"plays only with endgame=.*max_plies=5"):
        Endgame("small").solve().act(step.observation, step.action_mask, np.random.default_rng(0), np.array([0]))


def test_an_illegal_move_of_a_sampled_agent_loses_the_game():
    small = Endgame("small")
    assert small.sampled_guarantee(Careless(1), games=100) == pytest.approx(-1)
    assert small.exploitability(Careless(0.3), games=20_000) > small.exploitability(uniform) + 0.2
    careless = small.mix([small.strategy(Careless(0.3), games=2000), uniform])
    rival = small.strategy(random_array(small, 0))
    for first, second in [(careless, rival), (rival, careless), (careless, careless)]:
        decisions = small.sample(first, second, 20_000, seed=0)
        results = decisions.result[small.information_sets.ply[decisions.information_set] == 0]
        assert results.mean() == pytest.approx(small.value(first, second), abs=0.02)
        assert set(decisions.result[decisions.column == -1]) == {-1}
    analysis = small.analyse(careless, rival)
    assert analysis.values[small.information_sets.ply == 0].mean() == pytest.approx(small.value(careless, rival))


def test_an_object_with_only_probabilities_is_a_player():
    class Even:
        def probabilities(self, observations, action_masks):
            return uniform(observations, action_masks)

    small = Endgame("small")
    assert small.exploitability(Even()) == small.exploitability(uniform)


def test_a_strategy_belongs_to_its_position_and_plies():
    small = Endgame("small")
    best = small.solve()
    recoloured = Endgame(small.position.translate(str.maketrans("BRbr", "RBrb")), 5)
    assert recoloured.exploitability(best) == small.exploitability(best)
    mirrored = Endgame("/".join(row[::-1] for row in small.position[:-2].split("/")) + " 0", 5)
    assert mirrored.information_sets.shape == small.information_sets.shape
    for other in (mirrored, Endgame("small", 4)):
        with pytest.raises(FantomesError, match="this strategy is of another endgame"):
            other.best_response(best)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda array: array[:-1], r"has shape \(1924, 8\).*got \(1923, 8\)"),
        (lambda array: array.ravel(), r"has shape \(1924, 8\)"),
        (lambda array: array * 2, "in information set 0 they sum to 2"),
        (lambda array: -array, "must be 0 or more"),
        (lambda array: np.where(array > 0, np.nan, 0), "must be 0 or more"),
        (lambda array: np.full(array.shape, 1 / 8), "row 0 has probability in column 7, but only 7 legal actions"),
        (lambda array: [[1], [1, 2]], "holds numbers"),
        (lambda array: "heuristic", "a player is a function"),
    ],
)
def test_a_bad_array_is_refused(spoil, message):
    small = Endgame("small")
    with pytest.raises(FantomesError, match=message):
        small.value(uniform, spoil(random_array(small, 0)))


@pytest.mark.parametrize(
    ("players", "weights", "message"),
    [
        ([uniform, uniform], [0.5, 0.6], "must sum to 1, but .* sum to 1.1"),
        ([uniform, uniform], [1.5, -0.5], "0 or more"),
        ([uniform, uniform], [np.nan, 1], "0 or more"),
        ([uniform, uniform], [1], "of 2 players takes 2 weights"),
        ([uniform], ["all"], "are numbers"),
        ([], [], "at least one player"),
        (uniform, None, "a list of players"),
    ],
)
def test_bad_weights_are_refused(players, weights, message):
    with pytest.raises(FantomesError, match=message):
        Endgame("small").mix(players, weights)


def test_changing_an_array_afterwards_changes_no_strategy():
    small = Endgame("small")
    array = random_array(small, 0).astype(np.float32)
    strategy = small.strategy(array)
    array[:] = 0
    assert strategy.array.sum() == pytest.approx(len(array))
    with pytest.raises(ValueError, match="read-only"):
        strategy.array[0] = 0
