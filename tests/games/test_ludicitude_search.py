"""`search:SPEC` for Ludicitude, checked against the solver, which it never asks."""

import numpy as np
import pytest

from fantomes import FantomesError, make_batch, make_game
from fantomes.agents import RandomAgent
from fantomes.ludicitude.rules import MOVE_PACMAN, PACMAN
from fantomes.ludicitude.solver import WIN, Retrograde, Solver, solver_for
from fantomes_training import evaluate, load_agent
from fantomes_training.games.ludicitude.search import PROVEN, Lookahead, LudicitudeSearch
from running import UPDATE, train_tiny

RULES = [{}, {"capture": "trap", "board": "cross"}, {"teleport": True}]


class Noting(RandomAgent):
    def act(self, observations, action_masks, rng, games=None):
        self.masks, self.games = action_masks, games
        return super().act(observations, action_masks, rng)


def positions(game, count):
    """From games of one deal between careless players."""
    rng, heuristic = np.random.default_rng(0), game.scripted("heuristic")
    deal, found = game.deal(1, rng), []
    state = deal
    while len(found) < count:
        found.append(state)
        player = heuristic if rng.random() < 0.7 else RandomAgent()
        state = game.play(state, player.act(game.observe(state), game.action_mask(state), rng))
        state = deal if state.ending[0] else state
    return found


def choices(position, budget=2000, **rules):
    game, agent = make_game("ludicitude", **rules), Noting()
    state = game.parse_position(position)
    LudicitudeSearch(agent, game, budget).act(
        game.observe(state), game.action_mask(state), np.random.default_rng(0), games=[7]
    )
    assert agent.games == [7]
    return np.flatnonzero(agent.masks[0]).tolist()


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_it_proves_every_result_within_its_depth_and_nothing_false(rules):
    game, signs = make_game("ludicitude", max_rounds=1000, **rules), set()
    for state in positions(game, 80):
        lookahead = Lookahead(game, state, 3000)
        values, root = lookahead.proofs()[0], lookahead.layers[0]
        _, actions, exact = solver_for(game.options).move_values(state)
        exact = exact[np.isin(actions, root.actions)].astype(int) * (1 if state.player[0] == PACMAN else -1)
        proven = abs(values) > PROVEN
        assert np.array_equal(np.sign(values[proven]), np.sign(exact[proven]))
        rounds = sum(layer.states.phase[0] == MOVE_PACMAN for layer in lookahead.layers)
        assert proven[WIN - abs(exact) < rounds].all()  # the last round may be unfinished
        assert sum(len(layer.rows) for layer in lookahead.layers[1:]) <= 3000
        signs |= set(np.sign(values))
    assert signs == {-1, 0, 1}


def test_pacman_keeps_clear_of_a_ghost_only_if_the_budget_shows_it():
    position = "pawns=3,20,0 open=5,8,17,22"
    assert 2 in choices(position, budget=0)
    assert 2 not in choices(position)


def test_a_win_after_the_round_limit_is_no_win():
    position = "pawns=6,22,0 open=3,8,17 placed=10 round=29"
    assert choices(position, max_rounds=31) == [1, 2, 10, 19]
    assert choices(position, max_rounds=30) == [1, 2, 10, 11, 12, 13, 19]


def test_a_win_at_once_is_the_only_choice():
    assert choices("pawns=6,22,0 open=2,8,17 placed=10", budget=0) == [2]


@pytest.mark.parametrize("role", ["ghosts", "pacman"])
def test_proofs_alone_improve_a_random_player_without_the_solver(role, monkeypatch):
    monkeypatch.delattr(Solver, "values")
    monkeypatch.delattr(Retrograde, "solve")
    agents = "random", load_agent("search:random", "ludicitude", budget=300)
    plain, searching = (evaluate(a, "random", game="ludicitude", role=role, games=120)[0]["score"] for a in agents)
    assert searching > plain + 0.15


def test_the_networks_values_avoid_a_blunder_that_is_too_deep_to_prove():
    search = load_agent("search:pacman-6356888d", budget=10_000)
    game, rng = search.game, np.random.default_rng(0)
    state = game.parse_position("pawns=11,21,17 open=1,8,9,23")
    _, actions, exact = solver_for(game.options).move_values(state)
    results = dict(zip(actions, np.sign(exact), strict=True))
    plain, searching = (a.act(game.observe(state), game.action_mask(state), rng)[0] for a in (search.agent, search))
    assert not Lookahead(game, state, search.budget).proofs()[0][actions == plain]
    assert results[plain] < results[searching]


@pytest.mark.parametrize("game", ["ludicitude", "geister"])
def test_a_network_with_memory_is_asked_only_for_its_real_turns(game, tmp_path):
    run = train_tiny(tmp_path / "run", {"game": game, "network.memory": 8, "total_steps": UPDATE})
    search = load_agent(f"search:{run}", budget=2000)
    search.agent.predict = search.agent.beliefs = lambda *_, **__: pytest.fail("it was read with a blank memory")
    (result,) = evaluate(search, "heuristic", games=2)
    assert "enemy_colours_by_belief" not in result.get("bluff", {})


def test_it_plays_the_game_rules_and_role_of_its_agent():
    search = load_agent("search:ghosts-teleport")
    assert (search.role, search.game.options.teleport) == ("ghosts", True)
    assert load_agent("search:team:ghosts,heuristic").role == "ghosts"
    assert load_agent("search:heuristic").game.name == "geister"
    assert evaluate("pacman", "search:heuristic", games=1)[0]["score_as"].keys() == {"pacman"}


@pytest.mark.parametrize("rules", [{"view_radius": 2}, {"hidden_objectives": True}], ids=str)
def test_it_refuses_a_game_with_anything_hidden(rules):
    with pytest.raises(FantomesError, match="search:heuristic: search needs every pawn and objective visible"):
        load_agent("search:heuristic", "ludicitude", **rules)
    step = make_batch("ludicitude", **rules).reset()
    with pytest.raises(FantomesError, match="made for another board or other rules"):
        load_agent("search:heuristic", "ludicitude").act(step.observation, step.action_mask, np.random.default_rng(0))
