"""`exploit --with solver`, and the same figure in a run."""

import numpy as np
import pytest

from fantomes import FantomesError, ludicitude_v0, make_game
from fantomes.ludicitude.observation import rebuild
from fantomes.ludicitude.rules import GHOST_SIDE, MOVE_PACMAN, PACMAN_SIDE
from fantomes.replay import read_replays
from fantomes.user_agents import as_agent
from fantomes_training import exploit, load_agent
from fantomes_training.games.ludicitude import best_response as searching
from fantomes_training.games.ludicitude import exploitability
from fantomes_training.games.ludicitude.best_response import best_response
from running import UPDATE, in_process, metrics, train_tiny

PPO_GHOSTS = "ghosts-6356888d"  # trained without the solver


def solved(agent, **arguments):
    return exploit(agent, method="solver", game="ludicitude", progress=False, **arguments)


class FirstBest:
    """The first of the solver's best moves. As a user's agent, it has only `act`."""

    def __init__(self, game):
        self.perfect = game.scripted("perfect")

    def act(self, observations, action_masks, rng, games=None):
        return self.perfect.probabilities(observations, action_masks).argmax(axis=1)


class Planted(FirstBest):
    """Makes an illegal move whenever it is Pacman's second move and he stands on card 12."""

    def errs_in(self, states):
        return (states.phase == MOVE_PACMAN) & (states.round == 1) & (states.pawns[2] == 12)

    def act(self, observations, action_masks, rng, games=None):
        errs = self.errs_in(rebuild(observations, self.perfect.game.options.max_rounds))
        return np.where(errs, 12, super().act(observations, action_masks, rng))


class FirstLegal:
    def act(self, observations, action_masks, rng, games=None):
        return action_masks.argmax(axis=1)


def every_line(game, agent, side, states):
    """The positions of each ply, with no merging and no pruning."""
    while len(states):
        yield states
        states = states.select(states.ending == 0)
        moves = game.action_mask(states)
        own = game.sides[states.player] == side
        if own.any():
            actions = agent.act(game.observe(states.select(own)), moves[own], None)
            moves[own] = np.eye(game.num_actions)[actions]
        rows, actions = moves.nonzero()
        states = game.step(states.select(rows), actions)


@pytest.mark.parametrize("role", ["pacman", "ghosts"])
@pytest.mark.parametrize(
    ("rules", "deals"),
    [({"max_rounds": 5}, 12), ({"max_rounds": 3, "capture": "trap"}, 3), ({"max_rounds": 2, "teleport": True}, 1)],
    ids=str,
)
def test_perfect_keeps_everything(role, rules, deals):
    result = solved("perfect", role=role, rules=rules, games=deals)
    assert result["refuted_deals"] == 0
    assert result["value_kept"] == (1 if result["won_deals"] + result["drawn_deals"] else None)


def test_a_planted_mistake_is_caught_in_exactly_the_deals_that_can_reach_it():
    game = make_game("ludicitude", max_rounds=6)
    deals = game.deal(40, np.random.default_rng(0))
    found = best_response(game, as_agent(Planted(game)), PACMAN_SIDE, deals)
    reachable = []
    for deal in np.flatnonzero(found.due >= 0):
        plies = every_line(game, FirstBest(game), PACMAN_SIDE, deals.select(deal))
        second_move = [next(plies) for _ in range(7)][-1]
        if (Planted(game).errs_in(second_move) & (second_move.ending == 0)).any():
            reachable.append(deal)
    assert 0 < len(reachable) < (found.due >= 0).sum()
    assert sorted(found.refutations) == reachable


@pytest.mark.parametrize("side", [GHOST_SIDE, PACMAN_SIDE])
@pytest.mark.parametrize("rules", [{}, {"teleport": True}], ids=str)
def test_each_refutation_is_as_short_as_a_plain_search_finds(side, rules, monkeypatch):
    monkeypatch.setattr(searching, "_MOST_LINES", 20)  # so that the search is split between its deals
    game = make_game("ludicitude", max_rounds=3, **rules)
    deals = game.deal(3 if rules else 10, np.random.default_rng(1))
    found = best_response(game, as_agent(FirstLegal()), side, deals)
    shortest = {}
    for deal in np.flatnonzero(found.due >= 0):
        for length, states in enumerate(every_line(game, FirstLegal(), side, deals.select(deal))):
            results = game.rewards(states)[:, 2 * side]
            if ((states.ending != 0) & (results < found.due[deal])).any():
                shortest[deal] = length
                break
    assert shortest
    assert {deal: len(actions) for deal, actions in found.refutations.items()} == shortest


def test_each_saved_refutation_replays_to_less_than_the_deals_value(tmp_path):
    path = tmp_path / "refutations.json"
    result = in_process("exploit", PPO_GHOSTS, "--with", "solver", "--games", 30, "--replays", path, "--json")
    replays = read_replays(path)
    assert len(replays) == result["refuted_deals"] > 0
    assert len(replays[0].actions) == result["shortest_refutation"] == min(len(each.actions) for each in replays)
    env = ludicitude_v0.env(**result["rules"])
    agent = load_agent(PPO_GHOSTS)
    for replay in replays:
        assert replay.players == [PPO_GHOSTS, "best response"]
        winner = in_process("solve", "--position", replay.start, "--json")["winner"]
        env.reset(options={"position": replay.start})
        for action in replay.actions:
            seen = env.last()[0]
            if env.agent_selection != "pacman_0":
                assert agent.probabilities(seen["observation"][None], seen["action_mask"][None])[0, action] == 1
            env.step(action)
        assert all(env.terminations.values()) or all(env.truncations.values())
        assert env.rewards["ghost_0"] < {"ghosts": 1, "draw": 0}[winner]


def test_the_round_limit_decides_what_is_due():
    short, long = (solved(FirstLegal(), role="pacman", rules={"max_rounds": n}, games=30) for n in (1, 30))
    assert (short["won_deals"], short["value_kept"] is None) == (0, False)
    assert long["won_deals"] > 0


def test_enough_games_are_every_deal():
    result = solved(FirstLegal(), role="pacman", rules={"max_rounds": 1, "board": "cross"}, games=1)
    assert (result["games"], result["every_deal"]) == (1, False)
    deals, is_every_deal = exploitability._deals(make_game("ludicitude"), 20_000, 0)
    assert (len(deals), len(set(deals.open)), is_every_deal) == (10_446, 10_446, True)


@pytest.mark.parametrize(
    ("agent", "rules", "message"),
    [
        ("pacman@temperature=100", {}, "@temperature=0"),
        ("heuristic", {}, "at random"),
        ("random", {}, "at random"),
        ("heuristic", {"view_radius": 2}, "visible"),
    ],
)
def test_what_has_no_exact_figure_is_refused(agent, rules, message):
    with pytest.raises(FantomesError, match=message):
        solved(agent, role="pacman", rules=rules, games=10)


def test_an_agent_that_learns_is_refused():
    agent = FirstLegal()
    agent.learns = True
    with pytest.raises(FantomesError, match="only on the position"):
        solved(agent, role="pacman", games=10)


MEASURED = {"game": "ludicitude", "temperature": 0, "evaluation.games": 4, "evaluation.solver_deals": 40}


def test_a_run_logs_the_figure_of_exploit_and_picks_best_by_it(tmp_path):
    run = train_tiny(tmp_path / "run", MEASURED | {"rules.max_rounds": 2, "checkpoint_every": UPDATE})
    kept = {int(row["steps"]): float(row["eval/best_response/value_kept"]) for row in metrics(run)}
    assert len(set(kept.values())) > 1
    sides = [solved(run / "best", role=role, games=40) for role in ("pacman", "ghosts")]
    due = sum(side["won_deals"] + side["drawn_deals"] for side in sides)
    assert 1 - sum(side["refuted_deals"] for side in sides) / due == pytest.approx(max(kept.values()), 1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"temperature": 1}, "temperature"), ({"network.memory": 8}, "memory"), ({"rules.view_radius": 2}, "visible")],
)
def test_a_run_that_cannot_have_the_figure_is_refused_at_once(change, message, tmp_path):
    with pytest.raises(FantomesError, match=f"solver_deals.*{message}"):
        train_tiny(tmp_path / "run", MEASURED | change)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["pacman", "ghosts", "ghosts-hard", "pacman-trap"])
def test_no_opponent_beats_a_shipped_agent(name):
    result = exploit(name, method="solver", games=100, seed=3, progress=False)
    assert (result["value_kept"], result["refuted_deals"]) == (1, 0)


def test_the_commands_say_what_the_figures_mean():
    assert "--with solver" in in_process("evaluate", "pacman", "--against", "perfect", "--games", 8)
    assert "no opponent can force" in " ".join(
        in_process("exploit", "ghosts", "--with", "solver", "--games", 8).split()
    )
    assert "no value to keep" in in_process("exploit", "pacman-hard", "--with", "solver", "--games", 8)
